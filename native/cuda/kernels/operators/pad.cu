// Pads or crops two dimensions. MODE is an as_pad_mode, and VALUE the bits of the constant.
#include "padding.cuh"
#include "plane.cuh"

KERNEL(THREADS) pad(const Launch launch) {
    const Arguments arguments(launch);
    const i64 top = arguments.size(SIZE_TOP);
    const i64 left = arguments.size(SIZE_LEFT);
    for_each_pixel(arguments, [&](const Plane &plane, Index row, Index column, float(&values)[COUNT]) {
        plane.load_or(values, pad_source(row - top, plane.h), pad_source(column - left, plane.w),
                      __uint_as_float(static_cast<u32>(VALUE)));
    });
}
