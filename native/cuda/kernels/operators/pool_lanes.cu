// LANES threads for each window, which take its taps in turn: a few long windows then still fill the GPU.
#include "pool.cuh"

KERNEL(THREADS) pool_lanes(const Launch launch) {
    const u32 lanes = ~0u >> (32 - LANES) << (threadIdx.x % 32 / LANES * LANES);
    pool_windows<LANES>(Arguments(launch), [&](const Window &window, float(&values)[COUNT]) {
#pragma unroll 4
        for (int tap = threadIdx.x % LANES; tap < R * S; tap += LANES) {
            window.add_tap(values, tap / S, tap % S);
        }
#pragma unroll
        for (int distance = LANES / 2; distance > 0; distance /= 2) {
#pragma unroll
            for (int i = 0; i < COUNT; i++) {
                values[i] = join(values[i], __shfl_xor_sync(lanes, values[i], distance));
            }
        }
    });
}
