// Samples channels-last images at the places that a grid gives. A thread makes COUNT neighbouring channels of
// one pixel. Every index is brought inside the image before it is used, whatever the coordinates are.
#include "filters.cuh"

enum {
    ZEROS,
    BORDER,
    REFLECTION
};

constexpr int TAPS = MODE == NEAREST ? 1 : 2 * MODE;
constexpr int MARGIN = 2 * CUBIC; // so far outside, no tap is inside
constexpr float CUBIC_A = -0.75f;

DEVICE i64 reflection_period(i64 length) {
    return 2 * (length - ALIGN_CORNERS);
}

// A coordinate in pixels, brought near the image in a way that does not change what is sampled.
DEVICE float to_pixels(float coordinate, i64 length) {
    const float shifted = isnan(coordinate) ? 0.0f : coordinate + 1;
    const float place = ALIGN_CORNERS ? shifted / 2 * static_cast<float>(length - 1)
                                      : (shifted * static_cast<float>(length) - 1) / 2;
    if (PADDING != REFLECTION) {
        return fminf(fmaxf(place, -MARGIN), static_cast<float>(length + MARGIN));
    }
    const i64 period = reflection_period(length);
    return isfinite(place) && period > 0 ? fmodf(place, static_cast<float>(period)) : 0.0f;
}

DEVICE Index padded_index(i64 index, i64 length) {
    if (PADDING != REFLECTION || inside(index, length)) {
        return static_cast<Index>(lesser(greater(index, 0), length - 1));
    }
    const i64 period = greater(reflection_period(length), 1);
    const i64 phase = floor_mod(index, period);
    return static_cast<Index>(phase < length ? phase : period - phase - !ALIGN_CORNERS);
}

struct Taps {
    Index indices[TAPS];
    float weights[TAPS];

    DEVICE Taps(float coordinate, i64 length) {
        const float place = to_pixels(coordinate, length);
        const float whole = MODE == NEAREST ? rintf(place) : floorf(place);
#pragma unroll
        for (int i = 0; i < TAPS; i++) {
            const int tap = MODE == NEAREST ? 0 : i + 1 - MODE;
            const i64 index = static_cast<i64>(whole) + tap;
            const float weight = MODE == NEAREST ? 1.0f : filter_weight(tap - (place - whole), CUBIC_A);
            indices[i] = padded_index(index, length);
            weights[i] = PADDING != ZEROS || inside(index, length) ? weight : 0.0f;
        }
    }
};

// An operand's offset and strides, which start at the size `first`.
struct Strides {
    Index offset, image, row, column;

    DEVICE Strides(const Arguments &arguments, int first)
        : offset(arguments.size(first)), image(arguments.size(first + 1)), row(arguments.size(first + 2)),
          column(arguments.size(first + 3)) {
    }
};

DEVICE void sample(float (&values)[COUNT], const TypeA *image, const Strides &by, const Taps &x,
                   const Taps &y) {
#pragma unroll
    for (int r = 0; r < TAPS; r++) {
#pragma unroll
        for (int s = 0; s < TAPS; s++) {
            float pixel[COUNT];
            load_floats(pixel, image + (y.indices[r] * by.row + x.indices[s] * by.column));
            add_weighted(values, pixel, y.weights[r] * x.weights[s]);
        }
    }
}

KERNEL(THREADS) grid_sample(const Launch launch) {
    const Arguments arguments(launch);
    const Epilogue epilogue(arguments);
    const Strides pixels(arguments, SIZE_A_OFFSET);
    const Strides places(arguments, SIZE_GRID_OFFSET);
    const TypeA *images = arguments.a() + pixels.offset;
    const TypeB *grid = arguments.b() + places.offset;
    const Index coordinate_stride = arguments.size(SIZE_GRID_COORDINATE);
    const Index h = arguments.size(SIZE_H);
    const Index w = arguments.size(SIZE_W);
    const Unsigned p = arguments.size(SIZE_P);
    const Unsigned q = arguments.size(SIZE_Q);
    const Unsigned pixel_runs = arguments.size(SIZE_INNER) / COUNT;
    const u64 runs = static_cast<u64>(arguments.size(SIZE_OUTER)) * p * q * pixel_runs;
    begin_layer();
    for (u64 run = u64{arguments.block} * THREADS + threadIdx.x; run < runs;
         run += u64{arguments.blocks} * THREADS) {
        const Unsigned pixel = static_cast<Unsigned>(run) / pixel_runs;
        const Index channel = (static_cast<Unsigned>(run) - pixel * pixel_runs) * COUNT;
        const Unsigned line = pixel / q;
        const Index image = line / p;
        const Index row = line - image * p;
        const Index column = pixel - line * q;
        const TypeB *place = grid + (image * places.image + row * places.row + column * places.column);
        float values[COUNT] = {};
        sample(values, images + (image * pixels.image + channel), pixels, Taps(to_float(place[0]), w),
               Taps(to_float(place[coordinate_stride]), h));
        epilogue.finish<true>(values, static_cast<i64>(run) * COUNT, static_cast<int>(channel));
    }
}
