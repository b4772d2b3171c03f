// The steps of an RNN, a GRU or an LSTM of any width and type, each spread over the whole GPU.
//
// A tile is one round of NUM_WARPS units, for up to ITEMS items in one direction. A round is a step, or half
// of one for a GRU that resets its state before the product. Blocks take tiles from a queue, in the order of
// the rounds. A block fetches its tile's weights, and only then waits until the round before is done. All
// tiles that it waits for were taken earlier, by blocks that are running, so no grid can deadlock.
//
// A warp owns a unit, and its lanes share the terms. Lane i then advances item i. The states lie in the
// workspace, in f32. In a ragged batch, the blocks of ITEMS neighbouring items share the first one's queue.
#include "recurrence_cell.cuh"

constexpr int VECTOR = 16 / sizeof(TypeB);
constexpr int PIECE_TERMS = 32 * VECTOR;
constexpr int PIECES = ceil_div(WIDTH, PIECE_TERMS);
constexpr int TERMS = PIECES * PIECE_TERMS;
constexpr int HELD_PIECES = lesser(PIECES, 16 / GATES);
constexpr int CHUNKS = ceil_div(WIDTH, NUM_WARPS);
constexpr int PHASES = MODE == GRU ? 2 : 1;
static_assert(32 % ITEMS == 0);

using Words = Vector<u32, 4>;
using Floats = Vector<float, 4>;

// The prepared weights have one for each direction and unit, with zeros past the width.
struct UnitWeights {
    Words pieces[PIECES][GATES][32];
};

// Of a lane's i-th weight in a piece. Neighbouring lanes so read neighbouring vectors of the factor.
DEVICE int term_at(int piece, int i) {
    return piece * PIECE_TERMS + i / 4 * 128 + threadIdx.x % 32 * 4 + i % 4;
}

// One item in one direction, with zeros past the width. Steps alternate between the two hidden states.
struct alignas(16) States {
    float hidden[2][TERMS];
    float cell[TERMS];        // of a GRU: the hidden state times the reset gate
    float update_sums[TERMS]; // of a GRU, between its two rounds
};

struct Queue {
    alignas(128) u64 taken;
    alignas(128) u64 done;
};

struct Shared {
    float factors[ITEMS][TERMS + 4];
    u64 tile;
};
static_assert(sizeof(Shared) <= SHARED_BYTES);

// The states follow the queue.
DEVICE States &states_of(const Arguments &arguments, const Sequence &own) {
    return reinterpret_cast<States *>(arguments.workspace<Queue>() +
                                      1)[own.item * DIRECTIONS + own.direction];
}

// A tile is a chunk of one direction's units.
KERNEL(THREADS) recurrence_queue_pack(const Launch launch) {
    const Arguments arguments(launch);
    begin_layer();
    for (int tile = arguments.block; tile < DIRECTIONS * CHUNKS; tile += arguments.blocks) {
        const int direction = tile / CHUNKS;
        const int unit = tile % CHUNKS * NUM_WARPS + threadIdx.x / 32;
#pragma unroll 1
        for (int at = 0; at < PIECES * GATES && unit < WIDTH; at++) {
            const TypeB *row = arguments.b() + (i64{direction * GATES + at % GATES} * WIDTH + unit) * WIDTH;
            Vector<TypeB, VECTOR> weights;
#pragma unroll
            for (int i = 0; i < VECTOR; i++) {
                const int term = term_at(at / GATES, i);
                weights.items[i] = read_if(term < WIDTH, row + term);
            }
            UnitWeights &packed = arguments.prepared<UnitWeights>()[direction * WIDTH + unit];
            *reinterpret_cast<Vector<TypeB, VECTOR> *>(
                &packed.pieces[at / GATES][at % GATES][threadIdx.x % 32]) = weights;
        }
    }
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
            states.hidden[0][unit] = states.hidden[1][unit] = state.hidden;
            states.cell[unit] = state.cell;
            if (unit < WIDTH && own.length == 0) {
                operands.store_final_state(own, unit, state);
            }
        }
    }
}

// A lane's part of a unit's rows. The first pieces are in registers, and the others come as they are needed.
struct Weights {
    const UnitWeights &prepared;
    Words held[HELD_PIECES][GATES];

    DEVICE explicit Weights(const UnitWeights &given) : prepared(given) {
#pragma unroll
        for (int piece = 0; piece < HELD_PIECES; piece++) {
            fetch(held[piece], piece);
        }
    }

    DEVICE void fetch(Words (&rows)[GATES], int piece) const {
#pragma unroll
        for (int gate = 0; gate < GATES; gate++) {
            rows[gate] = prepared.pieces[piece][gate][threadIdx.x % 32];
        }
    }

    template <typename T = TypeB>
    DEVICE static float weight_at(const Words &words, int i) {
        if constexpr (same_type<T, float>) {
            return __uint_as_float(words.items[i]);
        } else {
            return to_float(T{static_cast<u16>(words.items[i / 2] >> (i % 2 * 16))});
        }
    }

    DEVICE static void add_piece(float (&sums)[ITEMS][GATES], const Words (&rows)[GATES], int piece,
                                 u32 items) {
#pragma unroll
        for (int first = 0; first < VECTOR; first += 4) {
#pragma unroll
            for (int item = 0; item < ITEMS; item++) {
                if (ITEMS == 1 || items >> item & 1) {
                    float factors[4];
                    load_floats(factors, &dynamic_shared<Shared>().factors[item][term_at(piece, first)]);
#pragma unroll
                    for (int i = 0; i < 4 * GATES; i++) {
                        sums[item][i % GATES] +=
                            weight_at(rows[i % GATES], first + i / GATES) * factors[i / GATES];
                    }
                }
            }
        }
    }

    // `items` has a bit for each that needs sums. A lane gets those of its own.
    DEVICE void multiply(u32 items, float (&own)[MAX_GATES]) const {
        float sums[ITEMS][GATES] = {};
#pragma unroll
        for (int piece = 0; piece < HELD_PIECES; piece++) {
            add_piece(sums, held[piece], piece, items);
        }
#pragma unroll 4
        for (int piece = HELD_PIECES; piece < PIECES; piece++) {
            Words rows[GATES];
            fetch(rows, piece);
            add_piece(sums, rows, piece, items);
        }
#pragma unroll
        for (int gate = 0; gate < GATES; gate++) {
            own[gate] = sum_over_lanes(sums, gate);
        }
    }

    // Each exchange halves the items that a lane has left, until that is its own alone.
    DEVICE static float sum_over_lanes(float (&sums)[ITEMS][GATES], int gate) {
#pragma unroll
        for (int apart = ITEMS / 2; apart > 0; apart /= 2) {
            const bool is_upper = threadIdx.x & apart;
#pragma unroll
            for (int i = 0; i < apart; i++) {
                const float lower = sums[i][gate], upper = sums[i + apart][gate];
                sums[i][gate] =
                    (is_upper ? upper : lower) + __shfl_xor_sync(~0u, is_upper ? lower : upper, apart);
            }
        }
#pragma unroll
        for (int apart = ITEMS; apart < 32; apart *= 2) {
            sums[0][gate] += __shfl_xor_sync(~0u, sums[0][gate], apart);
        }
        return sums[0][gate];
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
        Shared &shared = dynamic_shared<Shared>();
        __syncthreads();
        if (threadIdx.x == 0) {
            if (!is_first) {
                __threadfence();
                atomicAdd(&queue.done, u64{1});
            }
            shared.tile = atomicAdd(&queue.taken, u64{1});
        }
        __syncthreads();
        return shared.tile;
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

// Threads that have the same item copy its factor together.
DEVICE void share_factor(const float *factor, bool runs) {
    Floats *to = reinterpret_cast<Floats *>(dynamic_shared<Shared>().factors[threadIdx.x % ITEMS]);
#pragma unroll 8
    for (int first = 0; first < TERMS / 4; first += THREADS / ITEMS) {
        const int at = first + threadIdx.x / ITEMS;
        if (runs && at < TERMS / 4) {
            to[at] = reinterpret_cast<const Floats *>(factor)[at];
        }
    }
    __syncthreads();
}

// What a thread does in a tile.
struct Task {
    Sequence own;
    i64 step;
    int phase, unit;
    bool has_row, runs; // an item that is past its length still has rows of zeros
};

DEVICE Task task_in(const Team &team, u64 round, u64 place) {
    const Operands &operands = team.operands;
    const int direction = place / CHUNKS % DIRECTIONS;
    const i64 run = place / CHUNKS / DIRECTIONS;
    const i64 item = PER_ITEM ? run : run * ITEMS + threadIdx.x % ITEMS;
    const i64 step = round / PHASES;
    const bool has_row = team.has_item && item < operands.batch && step < operands.steps;
    const Sequence own = has_row ? operands.sequence(direction, item) : Sequence{direction, 0, 0};
    const int unit = place % CHUNKS * NUM_WARPS + threadIdx.x / 32;
    return {own, step, static_cast<int>(round % PHASES), unit, has_row, step < own.length};
}

DEVICE void run_tile(const Arguments &arguments, const Team &team, u64 round, const Task &task) {
    const Operands &operands = team.operands;
    const int unit = lesser(task.unit, WIDTH - 1);
    const Weights weights(arguments.prepared<const UnitWeights>()[task.own.direction * WIDTH + unit]);
    const bool stores = task.has_row && task.unit < WIDTH && threadIdx.x % 32 < ITEMS;
    const i64 row = operands.row(task.own, task.step);
    const Unit parameters = operands.unit(task.own.direction, unit);
    float inputs[MAX_GATES] = {};
#pragma unroll
    for (int gate = 0; gate < GATES; gate++) {
        inputs[gate] = to_float(read_if(stores, operands.a + (row * GATES + gate) * WIDTH + unit));
    }

    team.wait_for(round);
    States &states = states_of(operands.arguments, task.own);
    const float *hidden = states.hidden[task.step % 2];
    State state = {};
    if (stores) {
        state = {hidden[unit], MODE == LSTM ? states.cell[unit] : 0.0f};
    }
    share_factor(task.phase == 0 ? hidden : states.cell, task.runs);
    float sums[MAX_GATES] = {};
    weights.multiply(__ballot_sync(~0u, task.runs), sums);

    if (stores && task.phase + 1 < PHASES) {
        states.cell[unit] = gate_value(inputs[GRU_RESET] + sums[GRU_RESET]) * state.hidden;
        states.update_sums[unit] = sums[GRU_UPDATE];
    } else if (stores) {
        if constexpr (MODE == GRU) {
            sums[GRU_UPDATE] = states.update_sums[unit];
        }
        state = parameters.advance(state, inputs, sums);
        states.hidden[(task.step + 1) % 2][unit] = state.hidden;
        if constexpr (MODE == LSTM) {
            states.cell[unit] = state.cell;
        }
        operands.out[row * WIDTH + unit] = from_float<TypeOut>(task.runs ? state.hidden : 0.0f);
        if (task.step + 1 == task.own.length) {
            operands.store_final_state(task.own, unit, state);
        }
    }
}

KERNEL(THREADS, ITEMS == 1 ? 2 : 1) recurrence_queue(const Launch launch) {
    const Arguments arguments(launch);
    const Team team(arguments);
    begin_layer();
    for (u64 tile = team.take_tile(true); tile < team.tiles; tile = team.take_tile(false)) {
        const u64 round = tile / team.round_tiles;
        run_tile(arguments, team, round, task_in(team, round, tile - round * team.round_tiles));
    }
}
