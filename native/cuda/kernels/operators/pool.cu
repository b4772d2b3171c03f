// A thread for each window. A small window is unrolled, so all its loads are in flight at once; neighbouring
// windows find what they share in the L1 cache.
#include "pool.cuh"

constexpr int UNROLLED_ROWS = R * S <= 25 ? R : 1;
constexpr int UNROLLED_COLUMNS = lesser(S, 8);

KERNEL(THREADS) pool(const Launch launch) {
    pool_windows<1>(Arguments(launch), [](const Window &window, float(&values)[COUNT]) {
#pragma unroll UNROLLED_ROWS
        for (int r = 0; r < R; r++) {
#pragma unroll UNROLLED_COLUMNS
            for (int s = 0; s < S; s++) {
                window.add_tap(values, r, s);
            }
        }
    });
}
