// What pad, pool and resize share: a thread makes COUNT neighbours along the inner dimension of one pixel.
// Where those are few bytes, it does so for ITEMS pixels, and starts all their loads before its first store.
#pragma once

#include "divider.cuh"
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

// Divides by a size. A Divider pays only if it is used several times.
struct Quotient {
    Unsigned divisor;
    Divider divider;

    DEVICE explicit Quotient(Unsigned size)
        : divisor(size), divider(ITEMS > 1 ? static_cast<Index>(size) : 1) {
    }

    DEVICE Unsigned operator()(Unsigned value) const {
        return ITEMS > 1 ? divider.quotient(value) : value / divisor;
    }
};

// Calls compute(plane, row, column, values) for each pixel of the output, and stores the values. So many
// neighbouring threads call it for the same pixel, and the first one stores.
template <int PIXEL_LANES = 1, typename Compute>
DEVICE void for_each_pixel(const Arguments &arguments, Compute compute) {
    static_assert(PIXEL_LANES == 1 || ITEMS == 1);
    constexpr int BLOCK_RUNS = THREADS * ITEMS / PIXEL_LANES;
    const Epilogue epilogue(arguments);
    constexpr Slice SLICE = slice_of(OPERAND_A);
    const Index inner = arguments.size(SIZE_INNER);
    const Plane first = {arguments.a() + SLICE.start, static_cast<Index>(arguments.size(SIZE_H)),
                         static_cast<Index>(arguments.size(SIZE_W)), SLICE.length ? SLICE.pitch : inner};
    const Unsigned p = arguments.size(SIZE_P);
    const Unsigned q = arguments.size(SIZE_Q);
    const Unsigned pixel_runs = inner / COUNT;
    const Unsigned runs = static_cast<Unsigned>(arguments.size(SIZE_OUTER)) * p * q * pixel_runs;
    const Quotient by_width(q), by_height(p);
    begin_layer();
    for (u64 wide = u64{arguments.block} * BLOCK_RUNS + threadIdx.x / PIXEL_LANES; wide < runs;
         wide += u64{arguments.blocks} * BLOCK_RUNS) {
        float values[ITEMS][COUNT];
#pragma unroll
        for (int item = 0; item < ITEMS; item++) {
            const Unsigned run =
                static_cast<Unsigned>(wide) + (wide + item * THREADS < runs ? item * THREADS : 0);
            const Unsigned pixel = run / pixel_runs;
            const Index channel = (run - pixel * pixel_runs) * COUNT;
            const Unsigned line = by_width(pixel);
            const Unsigned image = by_height(line);
            Plane plane = first;
            plane.origin += static_cast<Index>(image) * first.h * first.w * first.pitch + channel;
            compute(plane, static_cast<Index>(line - image * p), static_cast<Index>(pixel - line * q),
                    values[item]);
        }
#pragma unroll
        for (int item = 0; item < ITEMS; item++) {
            const Unsigned run = static_cast<Unsigned>(wide) + item * THREADS;
            if (run < runs && threadIdx.x % PIXEL_LANES == 0) {
                epilogue.finish<true>(values[item], static_cast<i64>(run) * COUNT,
                                      static_cast<int>(run % pixel_runs * COUNT));
            }
        }
    }
}
