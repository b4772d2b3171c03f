// The steps of an RNN, a linear GRU or an LSTM in f16 or bf16, with the recurrent weights on chip.
//
// A cluster of CLUSTER blocks takes 8 items in one direction through all steps. A warp owns 8 units, and
// keeps their weights as fragments of mma's first factor: two gates make a tile of 16 rows. The first
// REGISTER_SLABS slabs of 32 terms stay in registers, and the others in shared memory. The product leaves all
// gates of one unit and two items in the same thread, which keeps those states in f32.
//
// So a step only exchanges the hidden state, rounded to 16 bits. Each block has all of it, twice, for
// alternate rounds. A warp can publish round r + 1 only after all warps have published round r, and they do
// that after reading round r - 1: one wait for each step is enough. Blocks wait only for their own cluster,
// which the hardware makes resident as a whole.
//
// In a ragged batch, the clusters of every eighth item take the next seven along, and the others end at once.
#include "ptx_cluster.cuh"
#include "ptx_mma.cuh"
#include "recurrence_cell.cuh"

constexpr int ITEMS = 8;
constexpr int WARP_UNITS = 8;
constexpr int SLAB_TERMS = 32;
constexpr int UNITS = CLUSTER * NUM_WARPS * WARP_UNITS;
constexpr int SLABS = ceil_div(WIDTH, SLAB_TERMS);
constexpr int SHARED_SLABS = SLABS - REGISTER_SLABS;
// A slab has two halves of 16 terms for each tile.
constexpr int FRAGMENTS = 2 * ceil_div(GATES, 2);
static_assert(MODE != GRU && UNITS >= SLABS * SLAB_TERMS && SHARED_SLABS >= 0);

using Words = Vector<u32, 4>;

// The prepared weights have one for each direction and each block of a cluster.
struct BlockWeights {
    Words fragments[SLABS][FRAGMENTS][THREADS];
};

struct Shared {
    Words hidden[2][UNITS]; // a unit's 8 items
    Mailbox mailboxes[2];
    Words fragments[greater(SHARED_SLABS * FRAGMENTS * THREADS, 1)];
};
static_assert(sizeof(Shared) <= SHARED_BYTES);

DEVICE int own_unit(int rank) {
    return rank * NUM_WARPS * WARP_UNITS + threadIdx.x / 4;
}

// Two neighbouring terms of a row, with zeros outside the matrix.
DEVICE u32 weight_pair(const TypeB *weights, int gate, int unit, int term) {
    u32 pair = 0;
#pragma unroll
    for (int i = 0; i < 2; i++) {
        if (gate < GATES && unit < WIDTH && term + i < WIDTH) {
            pair |= u32{weights[(gate * WIDTH + unit) * WIDTH + term + i].bits} << 16 * i;
        }
    }
    return pair;
}

// A tile is a slab of one block's weights.
KERNEL(THREADS) recurrence_mma_pack(const Launch launch) {
    const Arguments arguments(launch);
    begin_layer();
    for (int tile = arguments.block; tile < DIRECTIONS * CLUSTER * SLABS; tile += arguments.blocks) {
        const int slab = tile % SLABS;
        const int block = tile / SLABS;
        const TypeB *weights = arguments.b() + block / CLUSTER * GATES * WIDTH * WIDTH;
        for (int fragment = 0; fragment < FRAGMENTS; fragment++) {
            Words words;
#pragma unroll
            for (int i = 0; i < 4; i++) {
                const int gate = fragment / 2 * 2 + i % 2;
                const int term = slab * SLAB_TERMS + fragment % 2 * 16 + i / 2 * 8 + threadIdx.x % 4 * 2;
                words.items[i] = weight_pair(weights, gate, own_unit(block % CLUSTER), term);
            }
            arguments.prepared<BlockWeights>()[block].fragments[slab][fragment][threadIdx.x] = words;
        }
    }
}

// A thread's weights. It reads only the shared memory that it wrote itself.
struct Weights {
    Words held[REGISTER_SLABS][FRAGMENTS];

    DEVICE static Words &in_shared(int slab, int fragment) {
        const int index = (slab - REGISTER_SLABS) * FRAGMENTS + fragment;
        return dynamic_shared<Shared>().fragments[index * THREADS + threadIdx.x];
    }

    DEVICE void load(const BlockWeights &prepared) {
#pragma unroll
        for (int i = REGISTER_SLABS * FRAGMENTS; i < SLABS * FRAGMENTS; i++) {
            copy_async<16>(&in_shared(i / FRAGMENTS, i % FRAGMENTS),
                           &prepared.fragments[i / FRAGMENTS][i % FRAGMENTS][threadIdx.x]);
        }
        commit_copies();
#pragma unroll
        for (int i = 0; i < REGISTER_SLABS * FRAGMENTS; i++) {
            held[i / FRAGMENTS][i % FRAGMENTS] =
                prepared.fragments[i / FRAGMENTS][i % FRAGMENTS][threadIdx.x];
        }
        wait_for_copies<0>();
    }

    // Each fragment of a slab has sums of its own, so that consecutive products do not wait for each other.
    DEVICE void multiply(const Words *hidden, float (&sums)[2][MAX_GATES]) const {
        float parts[FRAGMENTS][4] = {};
#pragma unroll
        for (int slab = 0; slab < SLABS; slab++) {
            u32 terms[4];
            load_matrices<true>(terms, &hidden[slab * SLAB_TERMS + threadIdx.x % 32]);
#pragma unroll
            for (int fragment = 0; fragment < FRAGMENTS; fragment++) {
                const Words rows = slab < REGISTER_SLABS ? held[lesser(slab, REGISTER_SLABS - 1)][fragment]
                                                         : in_shared(slab, fragment);
                const u32 half[2] = {terms[fragment % 2 * 2], terms[fragment % 2 * 2 + 1]};
                multiply_add(parts[fragment], rows.items, half, TypeB{});
            }
        }
#pragma unroll
        for (int gate = 0; gate < GATES; gate++) {
#pragma unroll
            for (int i = 0; i < 2; i++) {
                sums[i][gate] =
                    parts[gate / 2 * 2][gate % 2 * 2 + i] + parts[gate / 2 * 2 + 1][gate % 2 * 2 + i];
            }
        }
    }
};

// Passes the hidden state from the threads that make it to all blocks. Calls of publish and receive
// alternate.
struct Exchange {
    u32 round = 0;

    // No block may be sent anything before its mailboxes are ready.
    DEVICE static void open() {
        if constexpr (CLUSTER > 1) {
            if (threadIdx.x < 2) {
                mailbox_init(&dynamic_shared<Shared>().mailboxes[threadIdx.x]);
            }
            sync_cluster();
        }
    }

    DEVICE static void close() {
        if constexpr (CLUSTER > 1) {
            sync_cluster();
        }
    }

    // Four neighbouring lanes hold a unit's items. Each collects all of those, and serves every fourth block.
    DEVICE void publish(int unit, const State (&states)[2]) const {
        Shared &shared = dynamic_shared<Shared>();
        Words &row = shared.hidden[round % 2][unit];
        const u32 pair = unit < WIDTH ? pack<TypeB>(states[0].hidden, states[1].hidden) : 0;
        if constexpr (CLUSTER == 1) {
            row.items[threadIdx.x % 4] = pair;
        } else {
            u32 words[4];
#pragma unroll
            for (int i = 0; i < 4; i++) {
                words[i] = __shfl_sync(~0u, pair, i, 4);
            }
#pragma unroll
            for (int first = 0; first < CLUSTER; first += 4) {
                if (first + threadIdx.x % 4 < CLUSTER) {
                    send_to_block(first + threadIdx.x % 4, &row, words, &shared.mailboxes[round % 2]);
                }
            }
            if (threadIdx.x == 0) {
                mailbox_expect(&shared.mailboxes[round % 2], sizeof shared.hidden[0]);
            }
        }
    }

    DEVICE const Words *receive() {
        Shared &shared = dynamic_shared<Shared>();
        if constexpr (CLUSTER == 1) {
            __syncthreads();
        } else {
            mailbox_wait(&shared.mailboxes[round % 2], round / 2 % 2);
            __syncwarp();
        }
        return shared.hidden[round++ % 2];
    }
};

// Which of a cluster's 8 items a thread has.
DEVICE int own_place(int i) {
    return threadIdx.x % 4 * 2 + i;
}

DEVICE Operands operands_at(const Arguments &arguments, int place) {
    return Operands(PER_ITEM ? arguments.of_item(lesser(arguments.item + place, arguments.item_count - 1))
                             : arguments);
}

// The largest among a cluster's items, of which a thread has two.
DEVICE i64 most_of_items(i64 first, i64 second) {
    if constexpr (PER_ITEM) {
        int most = greater(first, second);
        most = greater(most, __shfl_xor_sync(~0u, most, 1));
        return greater(most, __shfl_xor_sync(~0u, most, 2));
    }
    return first;
}

// A thread's unit and its two items. Those outside the layer store nothing. They read the last one's data, or
// in a ragged batch none.
struct Lane {
    const Operands (&operands)[2];
    int unit, read_unit;
    Sequence sequences[2];
    bool exists[2], stores[2];

    // `run` counts the runs of 8 along the batch, or in a ragged one single places of each item's batch.
    DEVICE Lane(const Arguments &arguments, const Operands (&given)[2], int direction, i64 run)
        : operands(given), unit(own_unit(arguments.block % CLUSTER)), read_unit(lesser(unit, WIDTH - 1)) {
#pragma unroll
        for (int i = 0; i < 2; i++) {
            const i64 item = PER_ITEM ? run : run * ITEMS + own_place(i);
            const bool is_real = item < operands[i].batch &&
                                 (!PER_ITEM || arguments.item + own_place(i) < arguments.item_count);
            exists[i] = !PER_ITEM || is_real;
            stores[i] = unit < WIDTH && is_real;
            sequences[i] = exists[i] ? operands[i].sequence(direction, lesser(item, operands[i].batch - 1))
                                     : Sequence{direction, 0, 0};
        }
    }

    DEVICE bool has_row(int i, i64 step) const {
        return !PER_ITEM || (exists[i] && step < operands[i].steps);
    }

    DEVICE State initial_state(int i) const {
        return exists[i] ? operands[i].initial_state(sequences[i], read_unit) : State{};
    }
};

// The input's products for a step. They stay bits until that step, since converting would wait for the loads.
struct Inputs {
    u32 bits[2][GATES];

    DEVICE Inputs(const Lane &lane, i64 step) {
#pragma unroll
        for (int i = 0; i < 2; i++) {
            const Operands &operands = lane.operands[i];
            const TypeA *row =
                operands.a + operands.row(lane.sequences[i], step) * (GATES * WIDTH) + lane.read_unit;
#pragma unroll
            for (int gate = 0; gate < GATES; gate++) {
                bits[i][gate] = lane.has_row(i, step) ? row[gate * WIDTH].bits : 0;
            }
        }
    }

    DEVICE void convert(int item, float (&to)[MAX_GATES]) const {
#pragma unroll
        for (int gate = 0; gate < GATES; gate++) {
            to[gate] = to_float(TypeA{static_cast<u16>(bits[item][gate])});
        }
    }
};

DEVICE void run_steps(i64 steps, const Lane &lane, const Weights &weights, Exchange &exchange,
                      State (&states)[2]) {
    const Unit unit = lane.operands[0].unit(lane.sequences[0].direction, lane.read_unit);
    Inputs inputs(lane, 0);
    exchange.publish(lane.unit, states);
#pragma unroll 1
    for (i64 step = 0; step < steps; step++) {
        const Inputs next(lane, lesser(step + 1, steps - 1));
        float sums[2][MAX_GATES] = {};
        weights.multiply(exchange.receive(), sums);
        bool runs[2];
#pragma unroll
        for (int i = 0; i < 2; i++) {
            float products[MAX_GATES] = {};
            inputs.convert(i, products);
            const State advanced = unit.advance(states[i], products, sums[i]);
            runs[i] = (!HAS<OPERAND_LENGTHS> && !PER_ITEM) || step < lane.sequences[i].length;
            states[i] = {runs[i] ? advanced.hidden : states[i].hidden,
                         runs[i] ? advanced.cell : states[i].cell};
        }
        exchange.publish(lane.unit, states);
#pragma unroll
        for (int i = 0; i < 2; i++) {
            const Operands &operands = lane.operands[i];
            if (lane.stores[i] && lane.has_row(i, step)) {
                operands.out[operands.row(lane.sequences[i], step) * WIDTH + lane.unit] =
                    from_float<TypeOut>(runs[i] ? states[i].hidden : 0.0f);
            }
        }
        inputs = next;
    }
    exchange.receive();
}

// All blocks of a cluster take the same tiles, and make the same number of rounds.
KERNEL(THREADS, 1) IN_CLUSTERS_OF(CLUSTER) recurrence_mma(const Launch launch) {
    const Arguments arguments(launch);
    if (arguments.item % ITEMS != 0) {
        begin_layer();
        return;
    }
    const Operands operands[2] = {operands_at(arguments, own_place(0)), operands_at(arguments, own_place(1))};
    const i64 batch = most_of_items(operands[0].batch, operands[1].batch);
    const i64 steps = most_of_items(operands[0].steps, operands[1].steps);
    const i64 tiles = (PER_ITEM ? batch : ceil_div(batch, ITEMS)) * DIRECTIONS;
    Exchange exchange;
    Exchange::open();
    begin_layer();
    for (i64 tile = arguments.block / CLUSTER; tile < tiles; tile += arguments.blocks / CLUSTER) {
        const int direction = tile % DIRECTIONS;
        const Lane lane(arguments, operands, direction, tile / DIRECTIONS);
        State states[2] = {lane.initial_state(0), lane.initial_state(1)};
        if (steps > 0) {
            Weights weights;
            weights.load(
                arguments.prepared<const BlockWeights>()[direction * CLUSTER + arguments.block % CLUSTER]);
            run_steps(steps, lane, weights, exchange, states);
        }
#pragma unroll
        for (int i = 0; i < 2; i++) {
            if (lane.stores[i]) {
                operands[i].store_final_state(lane.sequences[i], lane.unit, states[i]);
            }
        }
    }
    Exchange::close();
}
