// Attention in f32 arithmetic, for any type, alignment and size. A block takes 64 queries and 64 keys at a
// time. A thread has 4 queries, and of each 4 scores and COLUMNS / 16 results, 16 columns apart. Factors pass
// through shared memory in slabs of 16 terms, and so do the weights between the two products.
#include "attention.cuh"

constexpr int THREADS = 32 * NUM_WARPS;
constexpr int QUERIES = 64;
constexpr int SLAB = 16;
constexpr int LANES = 16;
constexpr int ROWS = 4;
static_assert(THREADS == 256 && KEYS == 64 && COLUMNS % LANES == 0);

using Work = Tile<i64, QUERIES>;

struct Shared {
    float queries[QUERIES][SLAB + 1], keys[KEYS][SLAB + 1];
    float weights[QUERIES][KEYS + 1];
    float values[SLAB][COLUMNS];
};

// What lies past `rows` rows or `columns` columns is 0.
template <int WIDTH, int HEIGHT, int PITCH>
DEVICE void load_slab(float (&to)[HEIGHT][PITCH], const Matrix<const TypeA, i64> &from, i64 first_row,
                      i64 rows, int first_column, int columns) {
    for (int i = threadIdx.x; i < HEIGHT * WIDTH; i += THREADS) {
        const i64 row = first_row + i / WIDTH;
        const int column = first_column + i % WIDTH;
        to[i / WIDTH][i % WIDTH] = to_float(read_if(row < rows && column < columns, from.row(row) + column));
    }
}

DEVICE int own_row(int i) {
    return threadIdx.x / LANES * ROWS + i;
}

DEVICE int own_column(int j) {
    return j * LANES + threadIdx.x % LANES;
}

DEVICE void multiply_keys(float (&scores)[ROWS][KEYS / LANES], const Work &tile, i64 first_key,
                          Shared &shared) {
    for (int first = 0; first < HEAD; first += SLAB) {
        __syncthreads();
        load_slab<SLAB>(shared.queries, tile.q, tile.first_query, tile.queries, first, HEAD);
        load_slab<SLAB>(shared.keys, tile.k, first_key, tile.keys, first, HEAD);
        __syncthreads();
#pragma unroll
        for (int d = 0; d < SLAB; d++) {
#pragma unroll
            for (int i = 0; i < ROWS; i++) {
#pragma unroll
                for (int j = 0; j < KEYS / LANES; j++) {
                    scores[i][j] += shared.queries[own_row(i)][d] * shared.keys[own_column(j)][d];
                }
            }
        }
    }
}

// Writes a row's weights, and gives the factor for its earlier results.
DEVICE float weigh_row(float (&scores)[KEYS / LANES], float *weights, Softmax &softmax, const Work &tile,
                       i64 query, i64 first_key) {
    float largest = negative_infinity();
#pragma unroll
    for (int j = 0; j < KEYS / LANES; j++) {
        const i64 key = first_key + own_column(j);
        scores[j] = key < tile.keys ? tile.score<false>(scores[j], query, key) : negative_infinity();
        largest = fmaxf(largest, scores[j]);
    }
    const float kept = softmax.advance(largest_of_row<LANES>(largest));
#pragma unroll
    for (int j = 0; j < KEYS / LANES; j++) {
        const float weight = softmax.weight(scores[j]);
        softmax.sum += weight;
        weights[own_column(j)] = weight;
    }
    return kept;
}

DEVICE void multiply_values(float (&results)[ROWS][COLUMNS / LANES], const Work &tile, i64 first_key,
                            Shared &shared) {
    for (int first = 0; first < KEYS; first += SLAB) {
        __syncthreads();
        load_slab<COLUMNS>(shared.values, tile.v, first_key + first, tile.keys, tile.first_column,
                           VALUE_HEAD);
        __syncthreads();
#pragma unroll
        for (int d = 0; d < SLAB; d++) {
#pragma unroll
            for (int i = 0; i < ROWS; i++) {
#pragma unroll
                for (int j = 0; j < COLUMNS / LANES; j++) {
                    results[i][j] += shared.weights[own_row(i)][first + d] * shared.values[d][own_column(j)];
                }
            }
        }
    }
}

DEVICE void attend(const Work &tile, Shared &shared) {
    Softmax softmax[ROWS];
    float results[ROWS][COLUMNS / LANES] = {};
    const Range<i64> steps = tile.steps();
    for (i64 first_key = steps.first * KEYS; first_key < steps.end * KEYS; first_key += KEYS) {
        float scores[ROWS][KEYS / LANES] = {};
        multiply_keys(scores, tile, first_key, shared);
#pragma unroll
        for (int i = 0; i < ROWS; i++) {
            const i64 query = lesser(tile.first_query + own_row(i), tile.queries - 1);
            const float kept =
                weigh_row(scores[i], shared.weights[own_row(i)], softmax[i], tile, query, first_key);
#pragma unroll
            for (float &result : results[i]) {
                result *= kept;
            }
        }
        multiply_values(results, tile, first_key, shared);
    }
#pragma unroll
    for (int i = 0; i < ROWS; i++) {
        const Divisor divided(sum_of_row<LANES>(softmax[i].sum), tile.keys > 0);
        const i64 query = tile.first_query + own_row(i);
#pragma unroll
        for (int j = 0; j < COLUMNS / LANES; j++) {
            const int column = tile.first_column + own_column(j);
            if (query < tile.queries && column < VALUE_HEAD) {
                tile.out.row(query)[column] = from_float<TypeA>(divided(results[i][j]));
            }
        }
    }
}

KERNEL(THREADS) attention(const Launch launch) {
    const Arguments arguments(launch);
    __shared__ Shared shared;
    const u64 count = Work::count(arguments);
    begin_layer();
    for (u64 number = arguments.block; number < count; number += arguments.blocks) {
        attend(Work(arguments, number), shared);
    }
}
