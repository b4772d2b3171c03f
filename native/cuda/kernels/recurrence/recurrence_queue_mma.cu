// The queue of recurrence_queue.cuh in f16 or bf16, on tensor cores. Each warp multiplies all rows of the
// tile by its 32 terms of each piece, and the warps' sums meet in shared memory.
//
// Two gates of the 8 units make mma's first factor, and 8 items its second. A lane loads 8 neighbouring terms
// of an item, which serve two products, and the weights are packed in the matching order.
#include "ptx_mma.cuh"
#include "recurrence_queue.cuh"

constexpr int OCTETS = ceil_div(ITEMS, 8);
constexpr int GATE_PAIRS = VECTORS / 2;
static_assert(NUM_WARPS == 8);

struct Product {
    // With a gap, so that the lanes of a fragment write to different banks.
    struct Shared {
        float sums[NUM_WARPS][GATES][NUM_WARPS][8 * (OCTETS | 1)];
    };
    static_assert(sizeof(Shared) <= SHARED_BYTES);

    DEVICE static int first_term() {
        return threadIdx.x / 32 * 32 + threadIdx.x % 4 * 8;
    }

    DEVICE static Origin origin(int vector, int i) {
        return {vector / 2 * 2 + i / 2 % 2, static_cast<int>(threadIdx.x % 32 / 4),
                first_term() + vector % 2 * 4 + i / 4 * 2 + i % 2};
    }

    DEVICE static void multiply(const Weights &weights, const TypeB *factor, float (&own)[MAX_GATES]) {
        const int lane = threadIdx.x % 32;
        u64 factors[OCTETS];
#pragma unroll
        for (int octet = 0; octet < OCTETS; octet++) {
            factors[octet] = __shfl_sync(~0u, reinterpret_cast<u64>(factor), 8 * octet + lane / 4);
        }
        float sums[OCTETS][GATE_PAIRS][4] = {};
        weights.for_each_piece([&](const Words(&rows)[VECTORS], int piece) {
#pragma unroll
            for (int octet = 0; octet < OCTETS; octet++) {
                Words terms = {};
                if (factors[octet]) {
                    terms =
                        global_pointer<const Words>(factors[octet])[(piece * PIECE_TERMS + first_term()) / 8];
                }
#pragma unroll
                for (int i = 0; i < VECTORS; i++) {
                    multiply_add(sums[octet][i / 2], rows[i].items,
                                 {terms.items[i % 2 * 2], terms.items[i % 2 * 2 + 1]}, TypeB{});
                }
            }
        });

        Shared &shared = dynamic_shared<Shared>();
#pragma unroll
        for (int i = 0; i < OCTETS * GATES; i++) {
            const int octet = i / GATES, gate = i % GATES;
            const float *pair = &sums[octet][gate / 2][gate % 2 * 2];
            store_floats<2>(&shared.sums[threadIdx.x / 32][gate][lane / 4][8 * octet + lane % 4 * 2],
                            {pair[0], pair[1]});
        }
        __syncthreads();
#pragma unroll
        for (int i = 0; i < NUM_WARPS * GATES; i++) {
            own[i % GATES] += shared.sums[i / GATES][i % GATES][threadIdx.x / 32][lane % ITEMS];
        }
    }
};

KERNEL(THREADS) recurrence_queue_pack(const Launch launch) {
    pack_weights<Product>(Arguments(launch));
}

KERNEL(THREADS, ITEMS <= 8 && !PER_ITEM ? 2 : 1) recurrence_queue_mma(const Launch launch) {
    run_queue<Product>(Arguments(launch));
}
