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

// A thread's unit and its two items. Those outside the layer read the last one's data, and store nothing.
struct Lane {
    int unit, read_unit;
    Sequence sequences[2];
    bool stores[2];

    DEVICE Lane(const Operands &operands, int rank, int direction, i64 first_item)
        : unit(own_unit(rank)), read_unit(lesser(unit, WIDTH - 1)) {
#pragma unroll
        for (int i = 0; i < 2; i++) {
            const i64 item = first_item + threadIdx.x % 4 * 2 + i;
            sequences[i] = operands.sequence(direction, lesser(item, operands.batch - 1));
            stores[i] = unit < WIDTH && item < operands.batch;
        }
    }
};

// The input's products for a step. They stay bits until that step, since converting would wait for the loads.
struct Inputs {
    u32 bits[2][GATES];

    DEVICE Inputs(const Operands &operands, const Lane &lane, i64 step) {
#pragma unroll
        for (int i = 0; i < 2; i++) {
            const TypeA *row =
                operands.a + operands.row(lane.sequences[i], step) * (GATES * WIDTH) + lane.read_unit;
#pragma unroll
            for (int gate = 0; gate < GATES; gate++) {
                bits[i][gate] = row[gate * WIDTH].bits;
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

DEVICE void run_steps(const Operands &operands, const Lane &lane, const Weights &weights, Exchange &exchange,
                      State (&states)[2]) {
    const Unit unit = operands.unit(lane.sequences[0].direction, lane.read_unit);
    Inputs inputs(operands, lane, 0);
    exchange.publish(lane.unit, states);
#pragma unroll 1
    for (i64 step = 0; step < operands.steps; step++) {
        const Inputs next(operands, lane, lesser(step + 1, operands.steps - 1));
        float sums[2][MAX_GATES] = {};
        weights.multiply(exchange.receive(), sums);
        bool runs[2];
#pragma unroll
        for (int i = 0; i < 2; i++) {
            float products[MAX_GATES] = {};
            inputs.convert(i, products);
            const State advanced = unit.advance(states[i], products, sums[i]);
            runs[i] = !HAS<OPERAND_LENGTHS> || step < lane.sequences[i].length;
            states[i] = {runs[i] ? advanced.hidden : states[i].hidden,
                         runs[i] ? advanced.cell : states[i].cell};
        }
        exchange.publish(lane.unit, states);
#pragma unroll
        for (int i = 0; i < 2; i++) {
            if (lane.stores[i]) {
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
    const Operands operands(arguments);
    const i64 tiles = ceil_div(operands.batch, ITEMS) * DIRECTIONS;
    Exchange exchange;
    Exchange::open();
    begin_layer();
    for (i64 tile = arguments.block / CLUSTER; tile < tiles; tile += arguments.blocks / CLUSTER) {
        const int direction = tile % DIRECTIONS;
        const Lane lane(operands, arguments.block % CLUSTER, direction, tile / DIRECTIONS * ITEMS);
        State states[2] = {operands.initial_state(lane.sequences[0], lane.read_unit),
                           operands.initial_state(lane.sequences[1], lane.read_unit)};
        if (operands.steps > 0) {
            Weights weights;
            weights.load(
                arguments.prepared<const BlockWeights>()[direction * CLUSTER + arguments.block % CLUSTER]);
            run_steps(operands, lane, weights, exchange, states);
        }
#pragma unroll
        for (int i = 0; i < 2; i++) {
            if (lane.stores[i]) {
                operands.store_final_state(lane.sequences[i], lane.unit, states[i]);
            }
        }
    }
    Exchange::close();
}
