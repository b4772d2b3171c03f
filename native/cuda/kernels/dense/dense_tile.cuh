// What the dense kernels share: a block sums a TILE_M by TILE_N tile of a matrix product, DEPTH terms a step.
//
// A factor's part is copied to shared memory without passing through registers. As a rule it lies there the
// way it lies in global memory, and the arithmetic reads either way round.
#pragma once

#include "dense_results.cuh"

constexpr int WARPS_N = NUM_WARPS / WARPS_M;
constexpr int WARP_M = TILE_M / WARPS_M;
constexpr int WARP_N = TILE_N / WARPS_N;
constexpr bool ON_TENSOR_CORES = PRECISION != PRECISION_F32;

// LENGTH lines of one factor by DEPTH terms. If K_MAJOR (the GEMM's K, not the filter count), a line's terms
// are neighbours in memory; otherwise lines are. Bank conflicts are avoided by padding or, if SWIZZLED, by
// the swizzle of 16-byte chunks that wgmma expects. core/families/dense/dense.c counts the same bytes.
template <int LENGTH, bool IS_K_MAJOR, bool SWIZZLED = false>
struct alignas(SWIZZLED ? 1024 : 16) Factor {
    static constexpr bool K_MAJOR = IS_K_MAJOR;
    static constexpr int ROWS = K_MAJOR ? LENGTH : DEPTH;
    static constexpr int WIDTH = K_MAJOR ? DEPTH : LENGTH;
    static constexpr int PITCH = WIDTH + (SWIZZLED ? 0 : K_MAJOR ? CHUNK : ON_TENSOR_CORES ? 8 : 4);
    static_assert(!SWIZZLED || (K_MAJOR && (WIDTH == 4 * CHUNK || WIDTH == 8 * CHUNK)));

    Element rows[ROWS][PITCH];

    DEVICE static u32 place_in_row(u32 row, u32 column) {
        return SWIZZLED ? column ^ row % 8 / (8 * CHUNK / WIDTH) * CHUNK : column;
    }

    DEVICE Element *cell(u32 row, u32 column) {
        return &rows[row][place_in_row(row, column)];
    }

    DEVICE const Element *at(int line, int term) const {
        static_assert(!SWIZZLED);
        return K_MAJOR ? &rows[line][term] : &rows[term][line];
    }

    // For wgmma: all lines, from this term on.
    DEVICE u64 descriptor(int term) const {
        constexpr u64 ROW_BYTES = WIDTH * sizeof(Element);
        constexpr u64 LAYOUT_BITS =
            (ROW_BYTES == 128 ? 1ull : 2ull) << 62 | 8 * ROW_BYTES / 16 << 32 | 1 << 16;
        return LAYOUT_BITS | ((shared_address(rows) >> 4 & 0x3fff) + term / CHUNK);
    }
};

template <bool K_MAJOR>
using FactorB = Factor<TILE_N, K_MAJOR, WARPGROUPS != 0>;

template <bool A_K_MAJOR, bool B_K_MAJOR>
struct Stage {
    FactorB<B_K_MAJOR> b;
    Factor<TILE_M, A_K_MAJOR> a;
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
