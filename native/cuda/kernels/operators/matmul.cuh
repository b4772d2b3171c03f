// What the kernels of batched products share. A block of 256 threads makes a tile of 64 by 64, from slabs of
// DEPTH steps of the sum, and fetches each slab into registers while it multiplies the one before.
#pragma once

#include "matmul_tiles.cuh"

constexpr int THREADS = 256;
constexpr int TILE = 64;
constexpr int ITEMS = TILE * DEPTH / THREADS;
static_assert(THREADS == 32 * NUM_WARPS);

// Neighbouring threads fetch neighbours in memory, whichever of the two axes that means.
template <typename Lines>
struct Factor : Lines {
    using Lines::across, Lines::along, Lines::corner, Lines::PACKED_ALONG, Lines::width;
    typename Lines::Type held[ITEMS];

    DEVICE explicit Factor(const Lines &lines) : Lines(lines) {
    }

    DEVICE static int index_across(int item) {
        return PACKED_ALONG ? item * (THREADS / DEPTH) + threadIdx.x / DEPTH : threadIdx.x % TILE;
    }

    DEVICE static int index_along(int item) {
        return PACKED_ALONG ? threadIdx.x % DEPTH : item * (THREADS / TILE) + threadIdx.x / TILE;
    }

    DEVICE void fetch(i64 first, i64 k) {
        const int depth = static_cast<int>(lesser(k - first, DEPTH));
        const auto *slab = corner + first * along;
#pragma unroll
        for (int item = 0; item < ITEMS; item++) {
            held[item] = typename Lines::Type{};
            if (index_across(item) < width && index_along(item) < depth) {
                held[item] = slab[index_across(item) * across + index_along(item) * along];
            }
        }
    }
};

using FactorA = Factor<LinesOfA>;
using FactorB = Factor<LinesOfB>;

// Sums holds a thread's 4 by 4 values, of which the i-th is at row(i) and column(i) of the tile. Its put()
// stores a fetched slab in shared memory, and its add() multiplies the two that are there.
template <typename Sums>
DEVICE void multiply_tiles(const Arguments &arguments, typename Sums::Shared &shared) {
    const Epilogue epilogue(arguments);
    const Product<TILE> product(arguments);
    const i64 k = product.k;
    begin_layer();
    for (i64 index = arguments.block; index < product.tiles; index += arguments.blocks) {
        const Tile tile = product.tile(arguments, index);
        FactorA a(tile.a);
        FactorB b(tile.b);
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
                epilogue.finish_one(sums.values[i / 4][i % 4], tile.offset + row * product.n + column,
                                    static_cast<int>(tile.left + column));
            }
        }
    }
}
