// What the kernels of batched products share. A block of 256 threads makes a tile of 64 by 64, from slabs of
// DEPTH steps of the sum, and fetches each slab into registers while it multiplies the one before.
#pragma once

#include "epilogue.cuh"

constexpr int THREADS = 256;
constexpr int TILE = 64;
constexpr int ITEMS = TILE * DEPTH / THREADS;
static_assert(THREADS == 32 * NUM_WARPS);

// A factor whose sizes start at FIRST. ACROSS and ALONG are its axes that make the result and the sum.
// Neighbouring threads fetch neighbours in memory, whichever of the two that means.
template <typename T, int FIRST, int ACROSS, int ALONG>
struct Factor {
    static constexpr bool PACKED_ALONG =
        (FIXED_SIZES >> (FIRST + 1 + ALONG) & 1) && fixed_size(FIRST + 1 + ALONG) == 1;
    const T *corner;
    i64 across, along;
    int width;
    T held[ITEMS];

    DEVICE Factor(const Arguments &arguments, const T *data, i64 batch, i64 start, i64 length)
        : across(arguments.size(FIRST + 1 + ACROSS)), along(arguments.size(FIRST + 1 + ALONG)),
          width(static_cast<int>(lesser(length - start, TILE))) {
        corner = data + arguments.size(FIRST) + start * across;
#pragma unroll
        for (int d = 3; d >= 0; d--) {
            corner += batch % arguments.size(d) * arguments.size(FIRST + 1 + d);
            batch /= arguments.size(d);
        }
    }

    DEVICE static int index_across(int item) {
        return PACKED_ALONG ? item * (THREADS / DEPTH) + threadIdx.x / DEPTH : threadIdx.x % TILE;
    }

    DEVICE static int index_along(int item) {
        return PACKED_ALONG ? threadIdx.x % DEPTH : item * (THREADS / TILE) + threadIdx.x / TILE;
    }

    DEVICE void fetch(i64 first, i64 k) {
        const int depth = static_cast<int>(lesser(k - first, DEPTH));
        const T *slab = corner + first * along;
#pragma unroll
        for (int item = 0; item < ITEMS; item++) {
            held[item] = T{};
            if (index_across(item) < width && index_along(item) < depth) {
                held[item] = slab[index_across(item) * across + index_along(item) * along];
            }
        }
    }
};

using FactorA = Factor<TypeA, SIZE_A_OFFSET, 4, 5>;
using FactorB = Factor<TypeB, SIZE_B_OFFSET, 5, 4>;

// Sums holds a thread's 4 by 4 values, of which the i-th is at row(i) and column(i) of the tile. Its put()
// stores a fetched slab in shared memory, and its add() multiplies the two that are there.
template <typename Sums>
DEVICE void multiply_tiles(const Arguments &arguments, typename Sums::Shared &shared) {
    const Epilogue epilogue(arguments);
    const i64 m = arguments.size(SIZE_M);
    const i64 n = arguments.size(SIZE_N);
    const i64 k = arguments.size(SIZE_K);
    const i64 down = ceil_div(m, TILE);
    const i64 across = ceil_div(n, TILE);
    const i64 tiles =
        arguments.size(0) * arguments.size(1) * arguments.size(2) * arguments.size(3) * down * across;
    begin_layer();
    for (i64 tile = arguments.block; tile < tiles; tile += arguments.blocks) {
        const i64 batch = tile / across / down;
        const i64 top = tile / across % down * TILE;
        const i64 left = tile % across * TILE;
        FactorA a(arguments, arguments.a(), batch, top, m);
        FactorB b(arguments, arguments.b(), batch, left, n);
        Sums sums = {};
        a.fetch(0, k);
        b.fetch(0, k);
        for (i64 first = 0; first < k; first += DEPTH) {
            Sums::put(shared.a, a);
            Sums::put(shared.b, b);
            __syncthreads();
            a.fetch(first + DEPTH, k);
            b.fetch(first + DEPTH, k);
            sums.add(shared);
            __syncthreads();
        }
#pragma unroll
        for (int i = 0; i < 16; i++) {
            const int row = Sums::row(i);
            const int column = Sums::column(i);
            if (row < a.width && column < b.width) {
                epilogue.finish_one(sums.values[i / 4][i % 4], (batch * m + top + row) * n + left + column,
                                    static_cast<int>(left + column));
            }
        }
    }
}
