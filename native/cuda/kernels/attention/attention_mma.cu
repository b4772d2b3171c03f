// Attention by mma.sync, from sm_80 on, for 16-bit types and any alignment. A warp has ROW_BLOCKS blocks of
// queries. While it works on one step, the whole block copies the next into shared memory. There, heads are
// padded to a multiple of 16, and each row by 16 more bytes, so that ldmatrix meets no bank twice.
#include "attention_tiles.cuh"
#include "ptx_mma.cuh"

constexpr int THREADS = 32 * NUM_WARPS;
constexpr int TILE_QUERIES = 16 * NUM_WARPS * ROW_BLOCKS;
constexpr int DEPTH = round_up(HEAD, 16);
constexpr bool HOLDS_QUERIES = DEPTH <= 128; // in registers, and otherwise they are read again in each step

using Work = Tile<Index, TILE_QUERIES>;
using Queries = u32[ROW_BLOCKS][HOLDS_QUERIES ? DEPTH / 16 : 1][4];

template <int ROWS, int ELEMENTS>
struct alignas(16) PaddedRows {
    static constexpr int HEIGHT = ROWS, WIDTH = ELEMENTS;
    TypeA elements[HEIGHT][WIDTH + 8];

    DEVICE TypeA *at(int row, int column) {
        return &elements[row][column];
    }
};

struct Shared {
    PaddedRows<TILE_QUERIES, DEPTH> queries;
    PaddedRows<KEYS, DEPTH> keys[NUM_STAGES];
    PaddedRows<KEYS, COLUMNS> values[NUM_STAGES];
};
static_assert(NUM_STAGES == 2 && sizeof(Shared) == SHARED_BYTES);

DEVICE int first_row(int block) {
    return (threadIdx.x / 32 * ROW_BLOCKS + block) * 16;
}

// Starts to copy rows to a Rows::HEIGHT by Rows::WIDTH array, with zeros past `rows` rows and `columns`
// columns.
template <typename Rows>
DEVICE void copy_rows(Rows &to, const Matrix<const TypeA, Index> &from, Index first_row, Index rows,
                      int first_column, int columns) {
    constexpr int RUN = ALIGNED ? 8 : 1;
    constexpr int RUNS = Rows::WIDTH / RUN;
    constexpr int COUNT = Rows::HEIGHT * RUNS;
    // Where the threads make whole rows, a thread keeps its column, and its addresses differ by constants.
    constexpr bool EVEN = THREADS % RUNS == 0;
    const int thread = threadIdx.x;
#pragma unroll(ALIGNED ? lesser(ceil_div(COUNT, THREADS), 16) : 8)
    for (int first = 0; first < COUNT; first += THREADS) {
        const int row = EVEN ? first / RUNS + thread / RUNS : (first + thread) / RUNS;
        const int column = (EVEN ? thread : first + thread) % RUNS * RUN;
        if (COUNT % THREADS != 0 && row >= Rows::HEIGHT) {
            break;
        }
        const bool valid = first_row + row < rows && first_column + column < columns;
        const TypeA *source =
            from.start + (valid ? (first_row + row) * from.row_stride + first_column + column : 0);
        if constexpr (ALIGNED) {
            copy_async<16>(to.at(row, column), source, valid);
        } else {
            *to.at(row, column) = read_if(valid, source);
        }
    }
}

DEVICE void copy_step(Shared &shared, const Work &tile, Index step) {
    copy_rows(shared.keys[step % NUM_STAGES], tile.k, step * KEYS, tile.keys, 0, HEAD);
    copy_rows(shared.values[step % NUM_STAGES], tile.v, step * KEYS, tile.keys, tile.first_column,
              VALUE_HEAD);
    commit_copies();
}

// Adds to the sums of two neighbouring blocks of 8 columns.
template <int COUNT>
DEVICE void multiply(float (&sums)[COUNT], int first, const u32 (&a)[4], const u32 (&b)[4]) {
#pragma unroll
    for (int half = 0; half < 2; half++) {
        float *own = &sums[first + 4 * half];
        float four[4] = {own[0], own[1], own[2], own[3]};
        multiply_add(four, a, {b[2 * half], b[2 * half + 1]}, TypeA{});
#pragma unroll
        for (int i = 0; i < 4; i++) {
            own[i] = four[i];
        }
    }
}

DEVICE void multiply_keys(Scores (&scores)[ROW_BLOCKS], Queries &queries, Shared &shared, Index step,
                          bool is_first) {
    const int lane = threadIdx.x % 32;
#pragma unroll
    for (int term = 0; term < DEPTH; term += 16) {
        const int held = HOLDS_QUERIES ? term / 16 : 0;
#pragma unroll
        for (int block = 0; block < ROW_BLOCKS; block++) {
            if (!HOLDS_QUERIES || is_first) {
                load_matrices(queries[block][held],
                              shared.queries.at(first_row(block) + lane % 16, term + lane / 16 * 8));
            }
        }
#pragma unroll
        for (int key = 0; key < KEYS; key += 16) {
            u32 b[4];
            load_matrices(b, shared.keys[step % NUM_STAGES].at(key + lane / 16 * 8 + lane % 8,
                                                               term + lane / 8 % 2 * 8));
#pragma unroll
            for (int block = 0; block < ROW_BLOCKS; block++) {
                multiply(scores[block], key / 2, queries[block][held], b);
            }
        }
    }
}

DEVICE void multiply_values(Block (&blocks)[ROW_BLOCKS], const Weights (&weights)[ROW_BLOCKS],
                            PaddedRows<KEYS, COLUMNS> &values) {
    const int lane = threadIdx.x % 32;
#pragma unroll
    for (int key = 0; key < KEYS; key += 16) {
#pragma unroll
        for (int column = 0; column < COLUMNS; column += 16) {
            u32 b[4];
            load_matrices<true>(b, values.at(key + lane % 16, column + lane / 16 * 8));
#pragma unroll
            for (int block = 0; block < ROW_BLOCKS; block++) {
                multiply(blocks[block].results, column / 2, weights[block][key / 16], b);
            }
        }
    }
}

DEVICE void store(const Block &block, const Work &tile) {
#pragma unroll
    for (int i = 0; i < COLUMNS / 2; i += 2) {
        const Index query = block.query + i / 2 % 2 * 8;
        const int column = tile.first_column + own_column(i);
        const float pair[2] = {block.results[i], block.results[i + 1]};
        if (query >= tile.queries || column >= VALUE_HEAD) {
            continue;
        }
        TypeA *to = tile.out.row(query) + column;
        if constexpr (ALIGNED) {
            store_floats(to, pair);
        } else {
            to[0] = from_float<TypeA>(pair[0]);
            if (column + 1 < VALUE_HEAD) {
                to[1] = from_float<TypeA>(pair[1]);
            }
        }
    }
}

DEVICE void attend(const Work &tile, Shared &shared) {
    const Range<Index> steps = tile.steps();
    Queries queries;
    Block blocks[ROW_BLOCKS];
#pragma unroll
    for (int block = 0; block < ROW_BLOCKS; block++) {
        blocks[block].query = tile.first_query + first_row(block) + threadIdx.x % 32 / 4;
    }
    if (steps.first < steps.end) {
        copy_rows(shared.queries, tile.q, tile.first_query, tile.queries, 0, HEAD);
        copy_step(shared, tile, steps.first);
    }
    for (Index step = steps.first; step < steps.end; step++) {
        // After this barrier the step's copies have landed, and no warp still reads the other stage.
        wait_for_copies<0>();
        __syncthreads();
        if (step + 1 < steps.end) {
            copy_step(shared, tile, step + 1);
        }
        Scores scores[ROW_BLOCKS] = {};
        Weights weights[ROW_BLOCKS];
        multiply_keys(scores, queries, shared, step, step == steps.first);
#pragma unroll
        for (int block = 0; block < ROW_BLOCKS; block++) {
            blocks[block].weigh(scores[block], tile, step);
            blocks[block].prepare_product(weights[block], scores[block]);
        }
        multiply_values(blocks, weights, shared.values[step % NUM_STAGES]);
    }
#pragma unroll
    for (Block &block : blocks) {
        block.divide_results(tile.keys > 0);
        store(block, tile);
    }
}

KERNEL(THREADS, BLOCKS_PER_UNIT) attention_mma(const Launch launch) {
    const Arguments arguments(launch);
    const Index count = Work::count(arguments);
    begin_layer();
    for (Index number = arguments.block; number < count; number += arguments.blocks) {
        attend(Work(arguments, number), dynamic_shared<Shared>());
        __syncthreads();
    }
}
