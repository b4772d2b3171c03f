// What pad, pool and resize share: a thread makes COUNT neighbours along the inner dimension of one pixel.
#pragma once

#include "epilogue.cuh"
#include "index_type.cuh"

constexpr int THREADS = 32 * NUM_WARPS;

// One image of the input, at a thread's place along the inner dimension.
struct Plane {
    const TypeA *origin;
    Index h, w, pitch;

    DEVICE void load(float (&to)[COUNT], Index row, Index column) const {
        load_floats(to, origin + (row * w + column) * pitch);
    }

    DEVICE void load_or(float (&to)[COUNT], Index row, Index column, float outside) const {
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            to[i] = outside;
        }
        if (inside(row, h) && inside(column, w)) {
            load(to, row, column);
        }
    }
};

// Calls compute(plane, row, column, values) for each pixel of the output, and stores the values.
template <typename Compute>
DEVICE void for_each_pixel(const Arguments &arguments, Compute compute) {
    const Epilogue epilogue(arguments);
    constexpr Slice SLICE = slice_of(OPERAND_A);
    const Index inner = arguments.size(SIZE_INNER);
    const Plane first = {arguments.a() + SLICE.start, static_cast<Index>(arguments.size(SIZE_H)),
                         static_cast<Index>(arguments.size(SIZE_W)), SLICE.length ? SLICE.pitch : inner};
    const Unsigned p = arguments.size(SIZE_P);
    const Unsigned q = arguments.size(SIZE_Q);
    const Unsigned pixel_runs = inner / COUNT;
    const Unsigned runs = static_cast<Unsigned>(arguments.size(SIZE_OUTER)) * p * q * pixel_runs;
    begin_layer();
    for (u64 wide = u64{arguments.block} * THREADS + threadIdx.x; wide < runs;
         wide += u64{arguments.blocks} * THREADS) {
        const Unsigned run = static_cast<Unsigned>(wide);
        const Unsigned pixel = run / pixel_runs;
        const Index channel = (run - pixel * pixel_runs) * COUNT;
        const Unsigned line = pixel / q;
        const Unsigned image = line / p;
        Plane plane = first;
        plane.origin += static_cast<Index>(image) * first.h * first.w * first.pitch + channel;
        float values[COUNT];
        compute(plane, static_cast<Index>(line - image * p), static_cast<Index>(pixel - line * q), values);
        epilogue.finish<true>(values, static_cast<i64>(run) * COUNT, static_cast<int>(channel));
    }
}
