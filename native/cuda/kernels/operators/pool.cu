// The maximum or mean of a window. MODE is an as_pool_mode. A small window is unrolled, so all its loads are
// in flight at once; neighbouring windows find what they share in the L1 cache.
#include "plane.cuh"

enum {
    MAX,
    MEAN,
    MEAN_WITH_PADDING
};
constexpr int UNROLLED_ROWS = R * S <= 25 ? R : 1;
constexpr int UNROLLED_COLUMNS = lesser(S, 8);

// How many of a window's taps are from `low` up to `end`.
template <int TAPS, int DILATION>
DEVICE int count_taps(Index first, Index low, Index end) {
    const Index skipped = ceil_div(greater(low - first, 0), DILATION);
    return static_cast<int>(greater(lesser(ceil_div(greater(end - first, 0), DILATION), TAPS) - skipped, 0));
}

KERNEL(THREADS) pool(const Launch launch) {
    const Arguments arguments(launch);
    const Index top = arguments.size(SIZE_TOP);
    const Index left = arguments.size(SIZE_LEFT);
    const Index bottom = arguments.size(SIZE_BOTTOM);
    const Index right = arguments.size(SIZE_RIGHT);
    const float nothing = MODE == MAX ? negative_infinity() : 0.0f;
    for_each_pixel(arguments, [&](const Plane &plane, Index row, Index column, float(&values)[COUNT]) {
        const Index y = row * STRIDE_H - top;
        const Index x = column * STRIDE_W - left;
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            values[i] = nothing;
        }
#pragma unroll UNROLLED_ROWS
        for (int r = 0; r < R; r++) {
#pragma unroll UNROLLED_COLUMNS
            for (int s = 0; s < S; s++) {
                float tap[COUNT];
                plane.load_or(tap, y + r * DILATION_H, x + s * DILATION_W, nothing);
#pragma unroll
                for (int i = 0; i < COUNT; i++) {
                    values[i] =
                        MODE == MAX ? elementwise_max(values[i], tap[i], 0.0f, 0.0f) : values[i] + tap[i];
                }
            }
        }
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
