// The pipeline that sums one tile.
#pragma once

#include "dense_fma.cuh"
#include "dense_mma.cuh"

// Sums steps `first` to `last` - 1 into memory.results. Factors has start(stage, step), which begins the
// copies of a step, and land(stage); and open(stages, first, count), which may copy constants for the first
// steps before it waits for the inputs. `start` is told whether `open` saw its step.
template <bool B_ROUNDED, bool A_DEEP, bool B_DEEP, typename ResultsType, typename Factors>
DEVICE void sum_tile(TileMemory<Stage<A_DEEP, B_DEEP>, ResultsType> &memory, Factors &factors, int first,
                     int last) {
    constexpr int AHEAD = NUM_STAGES - 1;
    __syncthreads(); // the last tile's results have been read
    factors.open(memory.stages, first, lesser(AHEAD, last - first));
#pragma unroll 1
    for (int i = 0; i < AHEAD; i++) {
        if (first + i < last) {
            factors.start(memory.stages[i], first + i, true);
            factors.land(memory.stages[i]);
        }
        commit_copies();
    }
    auto sums = [] {
        if constexpr (ON_TENSOR_CORES) {
            return MmaSums<A_DEEP, B_DEEP, B_ROUNDED>();
        } else {
            return FmaSums<A_DEEP, B_DEEP>();
        }
    }();
    int reading = 0;
    int writing = AHEAD;
#pragma unroll 1
    for (int step = first; step < last; step++) {
        wait_for_copies<AHEAD - 1>();
        if constexpr (WARPGROUPS) {
            fence_async_proxy();
        }
        __syncthreads();
        const bool more = step + AHEAD < last;
        sums.add(memory.stages[reading], [&] {
            if (more) {
                factors.start(memory.stages[writing], step + AHEAD, false);
            }
            commit_copies();
        });
        if (more) {
            factors.land(memory.stages[writing]);
        }
        writing = reading;
        reading = reading == AHEAD ? 0 : reading + 1;
    }
    if constexpr (!EARLY) {
        let_next_launch_start();
    }
    __syncthreads();
    sums.write(memory.results);
    __syncthreads();
}
