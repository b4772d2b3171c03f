// A tile's sums in strict f32. A warp is 8 by 4 lanes.
#pragma once

#include "dense_lanes.cuh"
#include "dense_tile.cuh"

template <bool A_K_MAJOR, bool B_K_MAJOR>
class FmaSums {
    using LinesA = LaneLines<WARP_M / 8, 8, A_K_MAJOR>;
    using LinesB = LaneLines<WARP_N / 4, 4, B_K_MAJOR>;
    // About 1,024 multiplications in the loop's body keep it in the instruction cache.
    static constexpr int UNROLL = lesser(DEPTH / 4, greater(1, 256 / (LinesA::COUNT * LinesB::COUNT)));

    LaneSums<LinesA, LinesB> sums;

  public:
    DEVICE FmaSums()
        : sums(LinesA(warp_first_m(), (threadIdx.x & 1) | (threadIdx.x >> 1 & 6)),
               LinesB(warp_first_n(), (threadIdx.x >> 1 & 1) | (threadIdx.x >> 3 & 2))) {
    }

    template <typename Meanwhile>
    DEVICE void add(const Stage<A_K_MAJOR, B_K_MAJOR> &stage, Meanwhile meanwhile) {
        meanwhile();
#pragma unroll UNROLL
        for (int term = 0; term < DEPTH; term += 4) {
            sums.add_four_terms(stage.a, stage.b, term);
        }
    }

    template <typename To>
    DEVICE void write(To &results) const {
        sums.write(results);
    }
};
