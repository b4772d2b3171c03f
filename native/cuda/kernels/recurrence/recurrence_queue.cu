// The queue of recurrence_queue.cuh in f32. A warp multiplies its own unit's rows, and its lanes share the
// terms.
#include "recurrence_queue.cuh"

struct Product {
    using Floats = Vector<float, 4>;

    struct Shared {
        float factors[ITEMS][TERMS + 4];
    };
    static_assert(sizeof(Shared) <= SHARED_BYTES);

    DEVICE static Origin origin(int vector, int i) {
        return {vector, static_cast<int>(threadIdx.x / 32), static_cast<int>(threadIdx.x % 32 * 4 + i)};
    }

    // Threads that have the same item copy its factor together.
    DEVICE static void share(const float *factor) {
        Floats *to = reinterpret_cast<Floats *>(dynamic_shared<Shared>().factors[threadIdx.x % ITEMS]);
#pragma unroll 8
        for (int first = 0; first < TERMS / 4; first += THREADS / ITEMS) {
            const int at = first + threadIdx.x / ITEMS;
            if (factor && at < TERMS / 4) {
                to[at] = reinterpret_cast<const Floats *>(factor)[at];
            }
        }
        __syncthreads();
    }

    // Each exchange halves the items that a lane has left, until that is its own alone.
    DEVICE static float sum_over_lanes(float (&sums)[ITEMS]) {
#pragma unroll
        for (int apart = ITEMS / 2; apart > 0; apart /= 2) {
            const bool is_upper = threadIdx.x & apart;
#pragma unroll
            for (int i = 0; i < apart; i++) {
                const float lower = sums[i], upper = sums[i + apart];
                sums[i] = (is_upper ? upper : lower) + __shfl_xor_sync(~0u, is_upper ? lower : upper, apart);
            }
        }
#pragma unroll
        for (int apart = ITEMS; apart < 32; apart *= 2) {
            sums[0] += __shfl_xor_sync(~0u, sums[0], apart);
        }
        return sums[0];
    }

    DEVICE static void multiply(const Weights &weights, const float *factor, float (&own)[MAX_GATES]) {
        share(factor);
        const u32 items = __ballot_sync(~0u, factor != nullptr);
        float sums[GATES][ITEMS] = {};
        weights.for_each_piece([&](const Words(&rows)[GATES], int piece) {
#pragma unroll
            for (int item = 0; item < ITEMS; item++) {
                if (ITEMS == 1 || items >> item & 1) {
                    float terms[4];
                    load_floats(
                        terms,
                        &dynamic_shared<Shared>().factors[item][piece * PIECE_TERMS + origin(0, 0).term]);
#pragma unroll
                    for (int i = 0; i < 4 * GATES; i++) {
                        sums[i % GATES][item] +=
                            __uint_as_float(rows[i % GATES].items[i / GATES]) * terms[i / GATES];
                    }
                }
            }
        });
#pragma unroll
        for (int gate = 0; gate < GATES; gate++) {
            own[gate] = sum_over_lanes(sums[gate]);
        }
    }
};

KERNEL(THREADS) recurrence_queue_pack(const Launch launch) {
    pack_weights<Product>(Arguments(launch));
}

KERNEL(THREADS, ITEMS == 1 ? 2 : 1) recurrence_queue(const Launch launch) {
    run_queue<Product>(Arguments(launch));
}
