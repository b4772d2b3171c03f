// Attention by wgmma, for 16-bit types with aligned rows. The producer warpgroup copies queries, keys and
// values into rings, and runs ahead into the next tile. Each consumer warpgroup has 64 queries. It starts a
// step's product with the keys and the last step's product with the values together, so the second runs under
// the softmax of the first. Consumers never wait for each other, so their products and softmaxes overlap too.
#include "attention_tiles.cuh"
#include "hopper_pipeline.cuh"

constexpr int PANEL = 64;
constexpr int DEPTH = round_up(HEAD, PANEL);
constexpr int TILE_QUERIES = 64 * CONSUMERS;
constexpr int COPIERS = 32 * PRODUCER_WARPS;
static_assert(ALIGNED && COLUMNS % PANEL == 0);

using Work = Tile<Index, TILE_QUERIES>;
using Budget = Registers<232>;

// Panels of 64 columns, each a swizzled matrix.
template <int ROWS, int ELEMENTS>
struct alignas(1024) Panels {
    static constexpr int HEIGHT = ROWS, WIDTH = ELEMENTS;
    static constexpr int PANEL_BYTES = Swizzled<PANEL>::bytes(HEIGHT);
    u8 bytes[WIDTH / PANEL][PANEL_BYTES];

    // The producers copy rows, with zeros past `rows` rows and `columns` columns. A thread keeps its place in
    // the swizzle, so it has few registers to carry through the loop.
    DEVICE void copy(const Matrix<const TypeA, Index> &from, Index first_row, Index rows, int first_column,
                     int columns) {
        constexpr int PASS_ROWS = COPIERS / Swizzled<PANEL>::VECTORS;
        const int row = threadIdx.x % COPIERS / Swizzled<PANEL>::VECTORS;
        const int vector = threadIdx.x % Swizzled<PANEL>::VECTORS;
        const int column = first_column + vector * VECTOR;
        const Index rows_left = rows - first_row - row;
        u8 *to = &bytes[0][Swizzled<PANEL>::offset(row, vector)];
        Unsigned index = static_cast<Unsigned>(first_row + row) * from.row_stride + column;
#pragma unroll 2
        for (int done = 0; done < HEIGHT; done += PASS_ROWS) {
#pragma unroll
            for (int panel = 0; panel < WIDTH / PANEL; panel++) {
                const bool valid = done < rows_left && column + panel * PANEL < columns;
                if constexpr (LONG_INDICES) {
                    copy_async<16>(to + panel * PANEL_BYTES, from.start + (valid ? index + panel * PANEL : 0),
                                   valid);
                } else {
                    copy_indexed_async<2>(to + panel * PANEL_BYTES, from.start,
                                          valid ? index + panel * PANEL : -1);
                }
            }
            to += PASS_ROWS * Swizzled<PANEL>::ROW_BYTES;
            index += static_cast<Unsigned>(from.row_stride) * PASS_ROWS;
        }
    }

    // Of the matrix from a row that is a multiple of 8 and a column that is one of 16.
    DEVICE u64 descriptor(int row, int column) const {
        const int offset_bytes = column / PANEL * PANEL_BYTES + (row * PANEL + column % PANEL) * 2;
        return Swizzled<PANEL>::descriptor(shared_address(bytes), offset_bytes, PANEL_BYTES);
    }
};

struct Shared {
    Panels<TILE_QUERIES, DEPTH> queries;
    Panels<KEYS, DEPTH> keys[NUM_STAGES];
    Panels<KEYS, COLUMNS> values[NUM_STAGES];
    Ring<1> query_ring;
    Ring<NUM_STAGES> key_ring, value_ring;
};
static_assert(sizeof(Shared) == SHARED_BYTES);

// Where a producer or a consumer is in the rings. A tile without steps uses none of them.
struct Cursors {
    Cursor<1> queries;
    Cursor<NUM_STAGES> keys, values;
};

template <int SLOTS, typename Rows>
DEVICE void fill(Ring<SLOTS> &ring, Cursor<SLOTS> &cursor, Rows *slots,
                 const Matrix<const TypeA, Index> &from, Index first_row, Index rows, int first_column,
                 int columns) {
    ring.wait_until_empty(cursor);
    slots[cursor.slot].copy(from, first_row, rows, first_column, columns);
    barrier_arrive_after_copies(&ring.full[cursor.slot]);
    cursor.advance();
}

// The first keys come before the queries, whose only slot is the last to be free.
DEVICE void produce(const Work &tile, Shared &shared, Cursors &at) {
    const Range<Index> steps = tile.steps();
    for (Index step = steps.first; step < steps.end; step++) {
        fill(shared.key_ring, at.keys, shared.keys, tile.k, step * KEYS, tile.keys, 0, HEAD);
        if (step == steps.first) {
            fill(shared.query_ring, at.queries, &shared.queries, tile.q, tile.first_query, tile.queries, 0,
                 HEAD);
        }
        fill(shared.value_ring, at.values, shared.values, tile.v, step * KEYS, tile.keys, tile.first_column,
             VALUE_HEAD);
    }
}

template <typename T, int COUNT>
DEVICE void pin_all(T (&items)[COUNT]) {
#pragma unroll
    for (int i = 0; i < COUNT; i++) {
        pin(items[i]);
    }
}

struct Consumer {
    Shared &shared;
    Cursors &at;
    int first_row; // of its queries in the tile
    // As one object, these would be too large for the compiler to keep in registers.
    Block &block;
    Scores &scores;
    Weights &weights;

    DEVICE void start_keys() {
        const auto &keys = shared.keys[at.keys.slot];
        shared.key_ring.wait_until_full(at.keys);
        pin_all(scores);
        begin_products();
        start_product<TypeA, false, false, false>(scores, shared.queries.descriptor(first_row, 0),
                                                  keys.descriptor(0, 0));
#pragma unroll
        for (int term = 16; term < HEAD; term += 16) {
            start_product<TypeA, false, false>(scores, shared.queries.descriptor(first_row, term),
                                               keys.descriptor(0, term));
        }
        commit_products();
    }

    template <int PENDING>
    DEVICE void finish_keys(bool is_last) {
        wait_for_products<PENDING>();
        pin_all(scores);
        shared.key_ring.release(at.keys.slot);
        shared.query_ring.release(is_last ? 0 : -1);
        at.keys.advance();
    }

    DEVICE void start_values() {
        pin_all(block.results);
#pragma unroll
        for (int i = 0; i < KEYS / 16; i++) {
            pin_all(weights[i]);
        }
        begin_products();
#pragma unroll
        for (int key = 0; key < KEYS; key += 16) {
            start_product_from_registers<TypeA>(block.results, weights[key / 16],
                                                shared.values[at.values.slot].descriptor(key, 0));
        }
        commit_products();
    }

    DEVICE void finish_values() {
        wait_for_products<0>();
        pin_all(block.results);
        shared.value_ring.release(at.values.slot);
        at.values.advance();
    }

    // The wait for the step's values is a loop, which also keeps the assembler from moving the wait for the
    // running product ahead of the exponentials.
    DEVICE void weigh(const Work &tile, Index step, const Cursor<NUM_STAGES> &values) {
        block.weigh(scores, tile, step);
        pin_all(scores);
        shared.value_ring.wait_until_full(values);
    }

    DEVICE void run(const Work &tile, Range<Index> steps) {
        shared.query_ring.wait_until_full(at.queries);
        at.queries.advance();
        start_keys();
        finish_keys<0>(steps.first + 1 == steps.end);
        weigh(tile, steps.first, at.values);
        block.prepare_product(weights, scores);
        for (Index step = steps.first + 1; step < steps.end; step++) {
            start_keys();
            start_values();
            finish_keys<1>(step + 1 == steps.end);
            Cursor<NUM_STAGES> next_values = at.values;
            next_values.advance();
            weigh(tile, step, next_values);
            finish_values();
            block.prepare_product(weights, scores);
        }
        start_values();
        finish_values();
    }
};

// After the exchange among four lanes, each stores 16 bytes of both its rows.
DEVICE void store(const Block &block, const Work &tile) {
#pragma unroll
    for (int first = 0; first < COLUMNS; first += 32) {
        Fragment parts[4];
#pragma unroll
        for (int i = 0; i < 4; i++) {
            parts[i] = fragment_at(&block.results[first / 2 + 4 * i]);
        }
        transpose(parts);
        const int column = tile.first_column + first + lane_index() % 4 * VECTOR;
#pragma unroll
        for (int half = 0; half < 2; half++) {
            float row[VECTOR];
#pragma unroll
            for (int i = 0; i < VECTOR; i++) {
                row[i] = parts[i / 2].items[2 * half + i % 2];
            }
            if (block.query + 8 * half < tile.queries && column < VALUE_HEAD) {
                store_results(tile.out.row(block.query + 8 * half) + column, row);
            }
        }
    }
}

DEVICE void consume(const Work &tile, Shared &shared, Cursors &at, int warp) {
    Block block = {tile.first_query + warp * 16 + lane_index() / 4};
    const Range<Index> steps = tile.steps();
    if (steps.first < steps.end) {
        Scores scores;
        Weights weights;
        Consumer{shared, at, warp / 4 * 64, block, scores, weights}.run(tile, steps);
    }
    block.divide_results(tile.keys > 0);
    store(block, tile);
}

KERNEL(THREADS, BLOCKS_PER_UNIT) attention_hopper(const Launch launch) {
    const Arguments arguments(launch);
    Shared &shared = dynamic_shared<Shared>();
    shared.query_ring.init(0, COPIERS, CONSUMER_WARPS);
    shared.key_ring.init(2, COPIERS, CONSUMER_WARPS);
    shared.value_ring.init(4, COPIERS, CONSUMER_WARPS);
    const Index count = Work::count(arguments);
    const int warp = warp_index();
    Cursors at;
    __syncthreads();
    begin_layer();
    if (warp >= CONSUMER_WARPS) {
        Budget::become_producer();
        for (Index number = arguments.block; number < count; number += arguments.blocks) {
            produce(Work(arguments, number), shared, at);
        }
        commit_copies();
        wait_for_copies<0>();
    } else {
        Budget::become_consumer();
        for (Index number = arguments.block; number < count; number += arguments.blocks) {
            consume(Work(arguments, number), shared, at, warp);
        }
    }
}
