// What the dense kernels share: a block sums a TILE_M by TILE_N tile of a matrix product, DEPTH terms a step.
//
// Each factor's part lies in shared memory the way it lies in global memory, so that it can be copied
// without passing through registers, and the arithmetic reads either way round.
#pragma once

#include "conv.cuh"

constexpr int THREADS = NUM_WARPS * 32;
constexpr int WARPS_N = NUM_WARPS / WARPS_M;
constexpr int WARP_M = TILE_M / WARPS_M;
constexpr int WARP_N = TILE_N / WARPS_N;
constexpr bool ON_TENSOR_CORES = PRECISION != PRECISION_F32;
constexpr int CHUNK = 16 / sizeof(Element); // the elements in the widest access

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

// A finished tile on its way out, turned so that neighbours here are neighbours in the output.
template <bool IS_ALONG_N>
struct alignas(16) Results {
    static constexpr bool ALONG_N = IS_ALONG_N;
    static constexpr int ROWS = ALONG_N ? TILE_M : TILE_N;
    static constexpr int WIDTH = ALONG_N ? TILE_N : TILE_M;

    float rows[ROWS][WIDTH + (ALONG_N ? 8 : 4)];

    DEVICE float *at(int m, int n) {
        return ALONG_N ? &rows[m][n] : &rows[n][m];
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

// Divides numbers from 0 to 2^31 - 1 by one multiplication.
struct Divisor {
    int value;
    u32 shift, factor;

    DEVICE explicit Divisor(int divisor)
        : value(greater(divisor, 1)), shift(32 - __clz(value - 1)),
          factor(static_cast<u32>((1ull << (31 + shift)) / static_cast<u32>(value)) + 1) {
    }

    DEVICE int quotient(int number) const {
        return __umulhi(2u * number, factor) >> shift;
    }
};

// The pixels of a batch, numbered image by image and row by row.
struct PixelGrid {
    struct Point {
        int image, row, column;
    };

    Divisor rows, columns;
    int count;

    DEVICE PixelGrid(int images, int row_count, int column_count)
        : rows(row_count), columns(column_count), count(images * row_count * column_count) {
    }

    DEVICE Point point(int pixel) const {
        const int line = columns.quotient(pixel);
        const int image = rows.quotient(line);
        return {image, line - image * rows.value, pixel - line * columns.value};
    }
};
