// The maximum or mean of a window. MODE is an as_pool_mode.
#pragma once

#include "plane.cuh"

enum {
    MAX,
    MEAN,
    MEAN_WITH_PADDING
};

DEVICE float nothing() {
    return MODE == MAX ? negative_infinity() : 0.0f;
}

DEVICE float join(float a, float b) {
    return MODE == MAX ? elementwise_max(a, b, 0.0f, 0.0f) : a + b;
}

struct Window {
    const Plane &plane;
    Index y, x;

    DEVICE void add_tap(float (&values)[COUNT], int r, int s) const {
        float tap[COUNT];
        plane.load_or(tap, y + r * DILATION_H, x + s * DILATION_W, nothing());
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            values[i] = join(values[i], tap[i]);
        }
    }
};

// How many of a window's taps are from `low` up to `end`.
template <int TAPS, int DILATION>
DEVICE int count_taps(Index first, Index low, Index end) {
    const Index skipped = ceil_div(greater(low - first, 0), DILATION);
    return static_cast<int>(greater(lesser(ceil_div(greater(end - first, 0), DILATION), TAPS) - skipped, 0));
}

// join_taps(window, values) joins all of a window's taps into `values`.
template <int PIXEL_LANES, typename JoinTaps>
DEVICE void pool_windows(const Arguments &arguments, JoinTaps join_taps) {
    const Index top = arguments.size(SIZE_TOP);
    const Index left = arguments.size(SIZE_LEFT);
    const Index bottom = arguments.size(SIZE_BOTTOM);
    const Index right = arguments.size(SIZE_RIGHT);
    for_each_pixel<PIXEL_LANES>(arguments, [&](const Plane &plane, Index row, Index column,
                                               float(&values)[COUNT]) {
        const Index y = row * STRIDE_H - top;
        const Index x = column * STRIDE_W - left;
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            values[i] = nothing();
        }
        join_taps(Window{plane, y, x}, values);
        if constexpr (MODE != MAX) {
            constexpr int PADDED = MODE == MEAN_WITH_PADDING;
            const int taps = count_taps<R, DILATION_H>(y, -top * PADDED, plane.h + bottom * PADDED) *
                             count_taps<S, DILATION_W>(x, -left * PADDED, plane.w + right * PADDED);
            const float share = taps == R * S ? 1.0f / (R * S) : 1.0f / static_cast<float>(greater(taps, 1));
#pragma unroll
            for (int i = 0; i < COUNT; i++) {
                values[i] *= share;
            }
        }
    });
}
