// The steps of an RNN, a GRU or an LSTM of any width, each spread over the whole GPU.
//
// A tile is one round of NUM_WARPS units, for up to ITEMS items in one direction. A round is a step, or half
// of one for a GRU that resets its state before the product. Blocks take tiles from a queue, in the order of
// the rounds. A block fetches its tile's weights, and only then waits until the round before is done. All
// tiles that it waits for were taken earlier, by blocks that are running, so no grid can deadlock.
//
// After the product, lane i of warp w advances unit w of item i. The states lie in the workspace. In a ragged
// batch, the blocks of ITEMS neighbouring items share the first one's queue.
#pragma once

#include "recurrence_cell.cuh"

// A piece is as many terms as a warp loads at once.
constexpr int PIECE_TERMS = 32 * 16 / sizeof(TypeB);
constexpr int PIECES = ceil_div(WIDTH, PIECE_TERMS);
constexpr int TERMS = PIECES * PIECE_TERMS;
constexpr int CHUNKS = ceil_div(WIDTH, NUM_WARPS);
constexpr int PHASES = MODE == GRU ? 2 : 1;
static_assert(32 % ITEMS == 0);

// What a thread fetches of a piece of the weights, 16 bytes at a time.
constexpr int VECTORS = same_type<TypeB, float> ? GATES : round_up(GATES, 2);
constexpr int HELD_PIECES = lesser(PIECES, 16 / VECTORS);
using Packed = Vector<TypeB, 16 / sizeof(TypeB)>;
using Words = Vector<u32, 4>;

// The prepared weights have one for each direction and chunk of units, with zeros outside the matrix.
struct ChunkWeights {
    Words pieces[PIECES][VECTORS][THREADS];
};

// One item in one direction, with zeros past the width.
struct alignas(16) States {
    TypeB factors[2][TERMS]; // of the products, in alternate rounds
    float hidden[TERMS];
    float cell[TERMS]; // of a GRU: its update gate's product, between the two rounds
};

// The states follow it.
struct Queue {
    alignas(128) u64 taken;
    alignas(128) u64 done;
};

DEVICE States &states_of(const Arguments &arguments, const Sequence &own) {
    return reinterpret_cast<States *>(arguments.workspace<Queue>() +
                                      1)[own.item * DIRECTIONS + own.direction];
}

// Empties the queue and sets the states. A tile is one item in one direction.
KERNEL(THREADS) recurrence_queue_start(const Launch launch) {
    const Arguments arguments(launch);
    const Operands operands(arguments);
    begin_layer();
    if (arguments.block == 0 && threadIdx.x == 0) {
        arguments.workspace<Queue>()->taken = arguments.workspace<Queue>()->done = 0;
    }
    for (i64 tile = arguments.block; tile < operands.batch * DIRECTIONS; tile += arguments.blocks) {
        const Sequence own = operands.sequence(tile % DIRECTIONS, tile / DIRECTIONS);
        States &states = states_of(arguments, own);
        for (int unit = threadIdx.x; unit < TERMS; unit += THREADS) {
            const State state = unit < WIDTH ? operands.initial_state(own, unit) : State{};
            states.factors[0][unit] = states.factors[1][unit] = from_float<TypeB>(state.hidden);
            states.hidden[unit] = state.hidden;
            states.cell[unit] = state.cell;
            if (unit < WIDTH && own.length == 0) {
                operands.store_final_state(own, unit, state);
            }
        }
    }
}

// Where a packed weight is from. The unit counts from its chunk's first, and the term from its piece's.
struct Origin {
    int gate, unit, term;
};

// Product::origin(vector, i) places the thread's weights. A tile is a piece of a chunk.
template <typename Product>
DEVICE void pack_weights(const Arguments &arguments) {
    begin_layer();
    for (int tile = arguments.block; tile < DIRECTIONS * CHUNKS * PIECES; tile += arguments.blocks) {
        const int piece = tile % PIECES;
        const int chunk = tile / PIECES;
        const TypeB *weights = arguments.b() + i64{chunk / CHUNKS} * GATES * WIDTH * WIDTH;
#pragma unroll 1
        for (int vector = 0; vector < VECTORS; vector++) {
            Packed packed;
#pragma unroll
            for (int i = 0; i < PIECE_TERMS / 32; i++) {
                const Origin from = Product::origin(vector, i);
                const int unit = chunk % CHUNKS * NUM_WARPS + from.unit;
                const int term = piece * PIECE_TERMS + from.term;
                packed.items[i] = read_if(from.gate < GATES && unit < WIDTH && term < WIDTH,
                                          weights + (i64{from.gate} * WIDTH + unit) * WIDTH + term);
            }
            Words &place = arguments.prepared<ChunkWeights>()[chunk].pieces[piece][vector][threadIdx.x];
            reinterpret_cast<Packed &>(place) = packed;
        }
    }
}

// A thread's weights. The first pieces are in registers, and the others come as they are needed.
struct Weights {
    const ChunkWeights &prepared;
    Words held[HELD_PIECES][VECTORS];

    DEVICE explicit Weights(const ChunkWeights &given) : prepared(given) {
#pragma unroll
        for (int piece = 0; piece < HELD_PIECES; piece++) {
            fetch(held[piece], piece);
        }
    }

    DEVICE void fetch(Words (&vectors)[VECTORS], int piece) const {
#pragma unroll
        for (int i = 0; i < VECTORS; i++) {
            vectors[i] = prepared.pieces[piece][i][threadIdx.x];
        }
    }

    template <typename Visit>
    DEVICE void for_each_piece(Visit visit) const {
#pragma unroll
        for (int piece = 0; piece < HELD_PIECES; piece++) {
            visit(held[piece], piece);
        }
#pragma unroll 4
        for (int piece = HELD_PIECES; piece < PIECES; piece++) {
            Words vectors[VECTORS];
            fetch(vectors, piece);
            visit(vectors, piece);
        }
    }
};

// The blocks that share a queue, and a thread's item among theirs.
struct Team {
    const Operands operands;
    Queue &queue;
    const bool has_item;
    u64 round_tiles, tiles;

    DEVICE static u32 item_at(const Arguments &arguments, int place) {
        return PER_ITEM ? arguments.item / ITEMS * ITEMS + place : 0;
    }

    DEVICE explicit Team(const Arguments &arguments)
        : operands(
              arguments.of_item(lesser(item_at(arguments, threadIdx.x % ITEMS), arguments.item_count - 1))),
          queue(*arguments.of_item(item_at(arguments, 0)).workspace<Queue>()),
          has_item(item_at(arguments, threadIdx.x % ITEMS) < arguments.item_count) {
        i64 batch = operands.batch, steps = operands.steps;
#pragma unroll
        for (int apart = 1; apart < ITEMS && PER_ITEM; apart *= 2) {
            batch = greater(batch, __shfl_xor_sync(~0u, batch, apart));
            steps = greater(steps, __shfl_xor_sync(~0u, steps, apart));
        }
        round_tiles = (PER_ITEM ? batch : ceil_div(batch, ITEMS)) * DIRECTIONS * CHUNKS;
        tiles = round_tiles * steps * PHASES;
    }

    // All threads of the block call these. Taking a tile says that the block's last one is done.
    DEVICE u64 take_tile(bool is_first) const {
        __shared__ u64 tile;
        __syncthreads();
        if (threadIdx.x == 0) {
            if (!is_first) {
                __threadfence();
                atomicAdd(&queue.done, u64{1});
            }
            tile = atomicAdd(&queue.taken, u64{1});
        }
        __syncthreads();
        return tile;
    }

    // A block that is several rounds ahead looks seldom, so as not to delay the others.
    DEVICE void wait_for(u64 round) const {
        if (threadIdx.x == 0) {
            for (u64 done; (done = *static_cast<volatile u64 *>(&queue.done)) < round * round_tiles;) {
                __nanosleep(done + round_tiles < round * round_tiles ? 500 : 0);
            }
            __threadfence();
        }
        __syncthreads();
    }
};

// What a thread does in a tile.
struct Task {
    u64 round;
    i64 step;
    Sequence own;
    int chunk;
    bool has_row; // an item that is past its length still has rows, of zeros

    DEVICE Task(const Team &team, u64 tile) : round(tile / team.round_tiles), step(round / PHASES) {
        const u64 place = tile - round * team.round_tiles;
        const int direction = place / CHUNKS % DIRECTIONS;
        const i64 run = place / CHUNKS / DIRECTIONS;
        const i64 item = PER_ITEM ? run : run * ITEMS + threadIdx.x % ITEMS;
        chunk = place % CHUNKS;
        has_row = team.has_item && item < team.operands.batch && step < team.operands.steps;
        own = has_row ? team.operands.sequence(direction, item) : Sequence{direction, 0, 0};
    }
};

// Product::multiply(weights, factor, sums) gives each thread the sums of its unit and item. `factor` is that
// item's, or null if it needs none.
template <typename Product>
DEVICE void run_tile(const Arguments &arguments, const Team &team, const Task &task) {
    const Operands &operands = team.operands;
    const Weights weights(arguments.prepared<const ChunkWeights>()[task.own.direction * CHUNKS + task.chunk]);
    const int wanted_unit = task.chunk * NUM_WARPS + threadIdx.x / 32;
    const int unit = lesser(wanted_unit, WIDTH - 1);
    const bool runs = task.step < task.own.length;
    const bool stores = task.has_row && wanted_unit < WIDTH && threadIdx.x % 32 < ITEMS;
    const i64 row = operands.row(task.own, task.step);
    const Unit parameters = operands.unit(task.own.direction, unit);
    float inputs[MAX_GATES] = {};
#pragma unroll
    for (int gate = 0; gate < GATES; gate++) {
        inputs[gate] = to_float(read_if(stores, operands.a + (row * GATES + gate) * WIDTH + unit));
    }

    team.wait_for(task.round);
    States &states = states_of(operands.arguments, task.own);
    State state = {read_if(stores, &states.hidden[unit]), read_if(stores, &states.cell[unit])};
    float sums[MAX_GATES] = {};
    Product::multiply(weights, runs ? states.factors[task.round % 2] : nullptr, sums);

    TypeB &next_factor = states.factors[(task.round + 1) % 2][unit];
    if (stores && task.round % PHASES + 1 < PHASES) {
        next_factor = from_float<TypeB>(gate_value(inputs[GRU_RESET] + sums[GRU_RESET]) * state.hidden);
        states.cell[unit] = sums[GRU_UPDATE];
    } else if (stores) {
        if constexpr (MODE == GRU) {
            sums[GRU_UPDATE] = state.cell;
        }
        state = parameters.advance(state, inputs, sums);
        next_factor = from_float<TypeB>(state.hidden);
        states.hidden[unit] = state.hidden;
        states.cell[unit] = state.cell;
        operands.out[row * WIDTH + unit] = from_float<TypeOut>(runs ? state.hidden : 0.0f);
        if (task.step + 1 == task.own.length) {
            operands.store_final_state(task.own, unit, state);
        }
    }
}

template <typename Product>
DEVICE void run_queue(const Arguments &arguments) {
    const Team team(arguments);
    begin_layer();
    for (u64 tile = team.take_tile(true); tile < team.tiles; tile = team.take_tile(false)) {
        run_tile<Product>(arguments, team, Task(team, tile));
    }
}
