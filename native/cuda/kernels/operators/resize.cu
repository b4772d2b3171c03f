// Nearest and linear resizing of two dimensions. MODE is an as_resize_mode. Positions are exact fractions.
#include "plane.cuh"

enum {
    FLOOR,
    FLOOR_F32,
    LINEAR
};

// An input index, and the weight of the one after it.
struct Tap {
    Index index;
    float fraction;
};

struct Axis {
    i64 step, start, unit;

    DEVICE Tap tap(Index output, Index length) const {
        if constexpr (MODE == FLOOR_F32) {
            const float scale = static_cast<float>(step) / static_cast<float>(unit);
            return {lesser(static_cast<Index>(static_cast<float>(output) * scale), length - 1), 0.0f};
        }
        const u64 position = greater(output * step + start, 0);
        const u64 whole = position / unit;
        if (whole >= static_cast<u64>(length - 1)) {
            return {length - 1, 0.0f};
        }
        return {static_cast<Index>(whole),
                static_cast<float>(position - whole * unit) / static_cast<float>(unit)};
    }
};

// A neighbour with a weight of 0 is left out, since 0 times infinity would spread NaN.
DEVICE void blend(float (&values)[COUNT], const float (&next)[COUNT], float fraction) {
#pragma unroll
    for (int i = 0; i < COUNT; i++) {
        values[i] = fraction > 0 ? (1 - fraction) * values[i] + fraction * next[i] : values[i];
    }
}

DEVICE void load_between(float (&values)[COUNT], const Plane &plane, Index row, Tap x) {
    float next[COUNT];
    plane.load(values, row, x.index);
    plane.load(next, row, x.index + (x.fraction > 0));
    blend(values, next, x.fraction);
}

KERNEL(THREADS) resize(const Launch launch) {
    const Arguments arguments(launch);
    const Axis rows = {arguments.size(SIZE_STEP_H), arguments.size(SIZE_START_H),
                       arguments.size(SIZE_UNIT_H)};
    const Axis columns = {arguments.size(SIZE_STEP_W), arguments.size(SIZE_START_W),
                          arguments.size(SIZE_UNIT_W)};
    for_each_pixel(arguments, [&](const Plane &plane, Index row, Index column, float(&values)[COUNT]) {
        const Tap y = rows.tap(row, plane.h);
        const Tap x = columns.tap(column, plane.w);
        if constexpr (MODE == LINEAR) {
            float below[COUNT];
            load_between(values, plane, y.index, x);
            load_between(below, plane, y.index + (y.fraction > 0), x);
            blend(values, below, y.fraction);
        } else {
            plane.load(values, y.index, x.index);
        }
    });
}
