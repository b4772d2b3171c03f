// DEPTH terms of SIDE lines of a 16-bit factor, in shared memory. They lie as they do in global memory, and
// ldmatrix transposes them where needed.
#pragma once

#include "matmul_tiles.cuh"
#include "ptx_mma.cuh"

template <typename Lines, int SIDE>
struct alignas(16) Slab {
    static constexpr bool PACKED_ALONG = Lines::PACKED_ALONG;
    static constexpr int ROWS = PACKED_ALONG ? SIDE : DEPTH;
    static constexpr int COLUMNS = PACKED_ALONG ? DEPTH : SIDE;
    TypeA values[ROWS][COLUMNS + 8];

    // Four 8 by 8 matrices. The lane gives the corner of matrix lane / 8.
    DEVICE void load(u32 (&to)[4], int across, int along) const {
        const int line = threadIdx.x % 8;
        if constexpr (PACKED_ALONG) {
            load_matrices(to, &values[across + line][along]);
        } else {
            load_matrices<true>(to, &values[along + line][across]);
        }
    }
};
