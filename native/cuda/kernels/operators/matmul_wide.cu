// Large batched products of two matrices of one 16-bit type, on tensor cores. Each has a stride of 1 along
// one axis.
//
// A block makes a tile of 128 by 128, and a warp 64 by 32 of it. Slabs of DEPTH terms come through a ring of
// NUM_STAGES, 16 bytes at a time by cp.async, and lie in shared memory as they do in global memory. The
// results pass through shared memory too, so that a warp stores whole lines of the cache. Strides are known
// only at run time, so that is when each operand's alignment decides how wide its accesses are.
#include "matmul_slab.cuh"

constexpr int THREADS = 256;
constexpr int TILE = 128;
constexpr int VECTOR = 8;
static_assert(THREADS == 32 * NUM_WARPS);

template <typename Lines>
struct WideSlab : Slab<Lines, TILE> {
    using Base = Slab<Lines, TILE>;
    using Base::COLUMNS, Base::PACKED_ALONG, Base::ROWS, Base::values;

    // The terms from `first` on, with zeros past the factor's ends.
    DEVICE void fetch(const Lines &lines, i64 first, i64 k) {
        const i64 pitch = PACKED_ALONG ? lines.across : lines.along;
        const int depth = static_cast<int>(lesser(k - first, DEPTH));
        const int column = threadIdx.x % (COLUMNS / VECTOR) * VECTOR;
        // The subtraction comes last, since ptxas 12.9 to 13.4 turns max(a - b, 0) into max(b - a, 0) where
        // it finds late that a is a constant, as the depth of a sum with one slab is.
        const int left =
            lesser(greater(PACKED_ALONG ? depth : lines.width, column), column + VECTOR) - column;
        const bool is_aligned = (reinterpret_cast<u64>(lines.corner) | static_cast<u64>(pitch) * 2) % 16 == 0;
        constexpr int ROWS_AT_ONCE = THREADS / (COLUMNS / VECTOR);
#pragma unroll
        for (int top = 0; top < ROWS; top += ROWS_AT_ONCE) {
            const int row = top + threadIdx.x / (COLUMNS / VECTOR);
            const int count = row < (PACKED_ALONG ? lines.width : depth) ? left : 0;
            const TypeA *from = lines.corner + first * lines.along + row * pitch + column;
            if (is_aligned) {
                copy_async_part<16>(&values[row][column], count > 0 ? from : lines.corner, count * 2);
            } else {
                Vector<TypeA, VECTOR> singles;
#pragma unroll
                for (int i = 0; i < VECTOR; i++) {
                    singles.items[i] = read_if(i < count, from + i);
                }
                *reinterpret_cast<Vector<TypeA, VECTOR> *>(&values[row][column]) = singles;
            }
        }
    }
};

struct Stage {
    WideSlab<LinesOfA> a;
    WideSlab<LinesOfB> b;
};

union Shared {
    Stage stages[NUM_STAGES];
    float results[TILE][TILE + 8];
};
static_assert(sizeof(Shared) <= SHARED_BYTES);

// A warp's part of the tile, as 4 by 4 products of 16 by 8.
struct Sums {
    float values[4][4][4];

    DEVICE static int top() {
        return threadIdx.x / 128 * 64;
    }

    DEVICE static int left() {
        return threadIdx.x / 32 % 4 * 32;
    }

    DEVICE void add(const Stage &stage) {
        const int odd = threadIdx.x / 8 % 2 * 8;
        const int late = threadIdx.x / 16 % 2 * 8;
#pragma unroll
        for (int step = 0; step < DEPTH; step += 16) {
            u32 b[2][4];
            stage.b.load(b[0], left() + late, step + odd);
            stage.b.load(b[1], left() + 16 + late, step + odd);
#pragma unroll
            for (int i = 0; i < 4; i++) {
                u32 a[4];
                stage.a.load(a, top() + i * 16 + odd, step + late);
#pragma unroll
                for (int j = 0; j < 4; j++) {
                    multiply_add(values[i][j], a, {b[j / 2][j % 2 * 2], b[j / 2][j % 2 * 2 + 1]}, TypeA{});
                }
            }
        }
    }

    DEVICE void put(Shared &shared) const {
#pragma unroll
        for (int i = 0; i < 32; i++) {
            const float *own = &values[i / 8][i / 2 % 4][i % 2 * 2];
            const float pair[2] = {own[0], own[1]};
            const int row = top() + i / 8 * 16 + i % 2 * 8 + threadIdx.x % 32 / 4;
            store_floats(&shared.results[row][left() + i / 2 % 4 * 8 + threadIdx.x % 4 * 2], pair);
        }
    }
};

// COUNT divides n. A thread fetches the sides of a few rows before it stores the first.
template <int COUNT>
DEVICE void store_tile(const Epilogue &epilogue, const Shared &shared, const Tile &tile, i64 n) {
    constexpr int DOWN = THREADS / (TILE / COUNT);
    constexpr int BATCH = COUNT == VECTOR ? 2 : 4;
    const int column = threadIdx.x % (TILE / COUNT) * COUNT;
    const int channel = static_cast<int>(tile.left + column);
    const int rows = column < tile.b.width ? tile.a.width : 0;
#pragma unroll 1
    for (int first = threadIdx.x / (TILE / COUNT); first < rows; first += BATCH * DOWN) {
        const i64 offset = tile.offset + first * n + column;
        Sides<COUNT> sides[BATCH];
#pragma unroll
        for (int i = 0; i < BATCH; i++) {
            sides[i] =
                epilogue.fetch<COUNT, true>(offset + (first + i * DOWN < rows ? i * DOWN * n : 0), channel);
        }
#pragma unroll
        for (int i = 0; i < BATCH; i++) {
            if (first + i * DOWN < rows) {
                float sums[COUNT];
                load_floats(sums, &shared.results[first + i * DOWN][column]);
                epilogue.store(sums, sides[i], offset + i * DOWN * n);
            }
        }
    }
}

DEVICE void multiply(Shared &shared, const Tile &tile, i64 k) {
    const auto fetch = [&](i64 first, int stage) {
        if (first < k) {
            shared.stages[stage].a.fetch(tile.a, first, k);
            shared.stages[stage].b.fetch(tile.b, first, k);
        }
        commit_copies();
    };
#pragma unroll 1
    for (int stage = 0; stage < NUM_STAGES - 1; stage++) {
        fetch(stage * DEPTH, stage);
    }
    Sums sums = {};
    int stage = 0;
#pragma unroll 1
    for (i64 first = 0; first < k; first += DEPTH) {
        wait_for_copies<NUM_STAGES - 2>();
        __syncthreads();
        fetch(first + (NUM_STAGES - 1) * DEPTH, (stage + NUM_STAGES - 1) % NUM_STAGES);
        sums.add(shared.stages[stage]);
        stage = (stage + 1) % NUM_STAGES;
    }
    wait_for_copies<0>();
    __syncthreads();
    sums.put(shared);
}

KERNEL(THREADS, 2) matmul_wide(const Launch launch) {
    const Arguments arguments(launch);
    Shared &shared = dynamic_shared<Shared>();
    const Product<TILE> product(arguments);
    begin_layer();
    for (i64 index = arguments.block; index < product.tiles; index += arguments.blocks) {
        const Tile tile = product.tile(arguments, index);
        multiply(shared, tile, product.k);
        const Epilogue epilogue(arguments);
        __syncthreads();
        if (product.n % VECTOR == 0) {
            store_tile<VECTOR>(epilogue, shared, tile, product.n);
        } else if (product.n % 2 == 0) {
            store_tile<2>(epilogue, shared, tile, product.n);
        } else {
            store_tile<1>(epilogue, shared, tile, product.n);
        }
        __syncthreads();
    }
}
