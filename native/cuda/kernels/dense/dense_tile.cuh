// What the dense kernels share: a block sums a TILE_M by TILE_N tile of a matrix product, DEPTH terms a step.
//
// Each factor's part lies in shared memory the way it lies in global memory, so that it can be copied
// without passing through registers, and the arithmetic reads either way round.
#pragma once

#include "dense_results.cuh"

constexpr int WARPS_N = NUM_WARPS / WARPS_M;
constexpr int WARP_M = TILE_M / WARPS_M;
constexpr int WARP_N = TILE_N / WARPS_N;
constexpr bool ON_TENSOR_CORES = PRECISION != PRECISION_F32;

// LENGTH lines of one factor by DEPTH terms. If DEEP, a line's terms are neighbours; otherwise lines are.
// The padding spreads the rows over the banks. core/families/dense/dense.c counts the same bytes.
template <int LENGTH, bool IS_DEEP>
struct alignas(16) Factor {
    static constexpr bool DEEP = IS_DEEP;
    static constexpr int ROWS = DEEP ? LENGTH : DEPTH;
    static constexpr int WIDTH = DEEP ? DEPTH : LENGTH;
    static constexpr int PITCH = WIDTH + (DEEP ? CHUNK : ON_TENSOR_CORES ? 8 : 0);

    Element rows[ROWS][PITCH];

    DEVICE const Element *at(int line, int term) const {
        return DEEP ? &rows[line][term] : &rows[term][line];
    }
};

template <bool A_DEEP, bool B_DEEP>
struct Stage {
    Factor<TILE_M, A_DEEP> a;
    Factor<TILE_N, B_DEEP> b;
};

template <typename StageType, typename ResultsType>
union TileMemory {
    StageType stages[NUM_STAGES];
    ResultsType results;
};

DEVICE int warp_first_m() {
    return threadIdx.x / 32 % WARPS_M * WARP_M;
}

DEVICE int warp_first_n() {
    return threadIdx.x / 32 / WARPS_M * WARP_N;
}
