// What the kernels of batched products share. A block of 256 threads makes a tile of 64 by 64, from slabs of
// DEPTH steps of the sum, and fetches each slab into registers while it multiplies the one before.
// With a split, blocks leave the tile's parts in the workspace, and matmul_join adds them in their order.
#pragma once

#include "matmul_tiles.cuh"
#include "parts.cuh"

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

struct Part {
    float sums[TILE][TILE];
};

// Sums holds a thread's 4 by 4 values, of which the i-th is at row(i) and column(i) of the tile. Its put()
// stores a fetched slab in shared memory, and its add() multiplies the two that are there.
template <typename Sums>
DEVICE void multiply_tiles(const Arguments &arguments, typename Sums::Shared &shared) {
    const Epilogue epilogue(arguments);
    const Product<TILE> product(arguments);
    const int parts = count_parts(arguments, product.tiles);
    const i64 part_terms = parts == 1 ? product.k : round_up(ceil_div(product.k, parts), DEPTH);
    begin_layer();
    for (i64 index = arguments.block; index < product.tiles * parts; index += arguments.blocks) {
        const Tile tile = product.tile(arguments, parts == 1 ? index : static_cast<int>(index) / parts);
        const i64 start = parts == 1 ? 0 : static_cast<int>(index) % parts * part_terms;
        const i64 k = lesser(start + part_terms, product.k);
        FactorA a(tile.a);
        FactorB b(tile.b);
        Sums sums = {};
        a.fetch(start, k);
        b.fetch(start, k);
        for (i64 first = start; first < k; first += DEPTH) {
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
            const float sum = sums.values[i / 4][i % 4];
            if (row < a.width && column < b.width && parts > 1) {
                arguments.workspace<Part>()[index].sums[row][column] = sum;
            } else if (row < a.width && column < b.width) {
                epilogue.finish_one(sum, tile.offset + row * product.n + column,
                                    static_cast<int>(tile.left + column));
            }
        }
    }
}

// A block takes a row of a tile, and a quarter of its threads every fourth part.
KERNEL(THREADS) matmul_join(const Launch launch) {
    constexpr int QUARTERS = THREADS / TILE;
    const Arguments arguments(launch);
    __shared__ float quarters[QUARTERS][TILE];
    const Epilogue epilogue(arguments);
    const Product<TILE> product(arguments);
    const int parts = count_parts(arguments, product.tiles);
    const int column = threadIdx.x % TILE;
    begin_layer();
    for (i64 index = arguments.block; parts > 1 && index < product.tiles * TILE; index += arguments.blocks) {
        const Tile tile = product.tile(arguments, index / TILE);
        const int row = index % TILE;
        const bool exists = row < tile.a.width && column < tile.b.width;
        const Part *own = arguments.workspace<Part>() + index / TILE * parts;
        float sum = 0;
#pragma unroll 16
        for (int part = threadIdx.x / TILE; part < (exists ? parts : 0); part += QUARTERS) {
            sum += own[part].sums[row][column];
        }
        quarters[threadIdx.x / TILE][column] = sum;
        __syncthreads();
        if (exists && threadIdx.x < TILE) {
#pragma unroll
            for (int i = 1; i < QUARTERS; i++) {
                sum += quarters[i][column];
            }
            epilogue.finish_one(sum, tile.offset + row * product.n + column,
                                static_cast<int>(tile.left + column));
        }
        __syncthreads();
    }
}
