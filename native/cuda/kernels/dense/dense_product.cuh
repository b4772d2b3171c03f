// The pipeline that sums one tile.
#pragma once

#include "dense_fma.cuh"
#include "dense_mma.cuh"

// Sums steps `first` to `last` - 1 into memory.results. Factors has, for a stage by its number:
//   open(first, count)          waits for the inputs; before that it may start constants for the first steps
//   start(stage, step, opened)  begins the copies of a step; `opened` if that was one of those steps
//   land(stage)                 follows each start, after a step's work
//   await(stage)                does what it takes, besides wait_for_copies and a barrier, to read the stage
template <bool B_ROUNDED, bool A_K_MAJOR, bool B_K_MAJOR, typename ResultsType, typename Factors,
          typename Step>
DEVICE void sum_tile(TileMemory<Stage<A_K_MAJOR, B_K_MAJOR>, ResultsType> &memory, Factors &factors,
                     Step first, Step last) {
    constexpr int AHEAD = NUM_STAGES - 1;
    if constexpr (WARPGROUPS) {
        fence_async_proxy();
    }
    __syncthreads(); // the last tile's results have been read
    factors.open(first, lesser(AHEAD, last - first));
#pragma unroll 1
    for (int i = 0; i < AHEAD; i++) {
        if (first + i < last) {
            factors.start(i, first + i, true);
            factors.land(i);
        }
        commit_copies();
    }
    auto sums = [] {
        if constexpr (ON_TENSOR_CORES) {
            return MmaSums<A_K_MAJOR, B_K_MAJOR, B_ROUNDED>();
        } else {
            return FmaSums<A_K_MAJOR, B_K_MAJOR>();
        }
    }();
    int reading = 0;
    int writing = AHEAD;
#pragma unroll 1
    for (Step step = first; step < last; step++) {
        wait_for_copies<AHEAD - 1>();
        factors.await(reading);
        __syncthreads();
        const bool more = step + AHEAD < last;
        sums.add(memory.stages[reading], [&] {
            if (more) {
                factors.start(writing, step + AHEAD, false);
            }
            commit_copies();
        });
        if (more) {
            factors.land(writing);
        }
        writing = reading;
        reading = reading == AHEAD ? 0 : reading + 1;
    }
    let_next_launch_start();
    __syncthreads();
    sums.write(memory.results);
    __syncthreads();
}
