// Pads or crops two dimensions. MODE is an as_pad_mode, and VALUE the bits of the constant.
#include "plane.cuh"

enum {
    CONSTANT,
    REFLECT,
    EDGE,
    WRAP
};

// The input index that stands at `index`, or -1 for the constant.
DEVICE Index source(i64 index, Index length) {
    if (inside(index, static_cast<i64>(length))) {
        return static_cast<Index>(index);
    }
    if (MODE == CONSTANT || MODE == EDGE) {
        return MODE == CONSTANT ? -1 : index < 0 ? 0 : length - 1;
    }
    const i64 period = MODE == WRAP ? length : greater(2 * static_cast<i64>(length) - 2, 1);
    const i64 phase = floor_mod(index, period);
    return static_cast<Index>(phase < length ? phase : period - phase);
}

KERNEL(THREADS) pad(const Launch launch) {
    const Arguments arguments(launch);
    const i64 top = arguments.size(SIZE_TOP);
    const i64 left = arguments.size(SIZE_LEFT);
    for_each_pixel(arguments, [&](const Plane &plane, Index row, Index column, float(&values)[COUNT]) {
        plane.load_or(values, source(row - top, plane.h), source(column - left, plane.w),
                      __uint_as_float(static_cast<u32>(VALUE)));
    });
}
