// What the Hopper kernels share: ring buffers, the layout of a matrix in shared memory, and warp
// specialisation.
#pragma once

#include "layer.cuh"
#include "ptx_hopper.cuh"

constexpr int VECTOR = 8; // elements in 16 bytes

// The last warpgroup of a block is the producer, which loads. The others are consumers, which multiply.
constexpr int THREADS = NUM_WARPS * 32;
constexpr int PRODUCER_WARPS = 4;
constexpr int CONSUMER_WARPS = NUM_WARPS - PRODUCER_WARPS;
constexpr int CONSUMERS = CONSUMER_WARPS / 4;

// Where an even share of the registers is less than a consumer wants, the producer warps give up part of
// theirs (setmaxnreg).
template <int WANTED>
struct Registers {
    static constexpr int EVEN = lesser(65536 / (THREADS * BLOCKS_PER_UNIT) / 8 * 8, 232);
    static constexpr bool MOVED = WANTED > EVEN;
    static constexpr int PRODUCER = BLOCKS_PER_UNIT > 2 ? 48 : 56;
    static constexpr int CONSUMER = MOVED ? (EVEN + (EVEN - PRODUCER) / CONSUMERS) / 8 * 8 : EVEN;

    DEVICE static void become_producer() {
        if constexpr (MOVED) {
            shrink_registers<PRODUCER>();
        }
    }

    DEVICE static void become_consumer() {
        if constexpr (MOVED) {
            grow_registers<CONSUMER>();
        }
    }
};

DEVICE int lane_index() {
    return threadIdx.x % 32;
}

// For a value that the whole warp has: lets the compiler keep it in uniform registers, where wgmma wants it.
DEVICE int uniform(int value) {
    return __shfl_sync(~0u, value, 0);
}

DEVICE int warp_index() {
    return uniform(threadIdx.x / 32);
}

// A position in a ring buffer. The producers and the consumers each keep their own.
template <int SLOTS>
struct Cursor {
    int slot = 0;
    u32 parity = 0;

    DEVICE void advance() {
        if (++slot == SLOTS) {
            slot = 0;
            parity ^= 1;
        }
    }
};

// One thread initialises all the barriers. With a barrier for each lane the instructions would be serialised
// anyway, at some 50 cycles each.
template <int COUNT>
DEVICE void init_barriers(Barrier (&barriers)[COUNT], int warp, int arrivals) {
    if (threadIdx.x == warp * 32) {
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            barrier_init(&barriers[i], arrivals);
        }
    }
}

// The barriers of SLOTS buffers that producers fill and consumer warps read.
template <int SLOTS>
struct Ring {
    Barrier full[SLOTS], empty[SLOTS];

    // The whole block calls it, and then __syncthreads(). Warps `warp` and `warp` + 1 do the work.
    DEVICE void init(int warp, int producer_arrivals, int reading_warps) {
        init_barriers(full, warp, producer_arrivals);
        init_barriers(empty, warp + 1, reading_warps);
    }

    DEVICE void wait_until_empty(const Cursor<SLOTS> &at) {
        barrier_wait(&empty[at.slot], at.parity ^ 1);
    }

    DEVICE void wait_until_full(const Cursor<SLOTS> &at) {
        barrier_wait(&full[at.slot], at.parity);
    }

    // A slot below 0 stands for none.
    DEVICE void release(int slot) {
        if (slot >= 0 && lane_index() == 0) {
            barrier_arrive(&empty[slot]);
        }
    }
};

// Rows of WIDTH elements (16, 32 or 64) in a buffer that is aligned to 1024 bytes, with the 16-byte vectors
// swizzled as wgmma expects. The swizzle is a function of the address alone, so a matrix may start at any
// row.
template <int WIDTH>
struct Swizzled {
    static constexpr int ROW_BYTES = WIDTH * 2;
    static constexpr int VECTORS = WIDTH / VECTOR;

    DEVICE static constexpr int bytes(int rows) {
        return round_up(rows * ROW_BYTES, 1024);
    }

    DEVICE static constexpr int offset(int row, int vector) {
        const int plain = row * ROW_BYTES + vector * 16;
        return plain ^ (plain >> 7 & (VECTORS - 1)) << 4;
    }

    // Of the matrix at `address` + `offset_bytes`. If it is transposed and wider than a row, its next columns
    // lie `next_columns_bytes` further on.
    DEVICE static u64 descriptor(u32 address, int offset_bytes, int next_columns_bytes = 16) {
        constexpr u32 mode = WIDTH == 64 ? 1 : WIDTH == 32 ? 2 : 3;
        constexpr u32 high = mode << 30 | 8 * ROW_BYTES / 16;
        return static_cast<u64>(high) << 32 |
               (address / 16 + (offset_bytes / 16 + (next_columns_bytes / 16 << 16)));
    }
};

// An accumulator fragment: what a thread holds of 8 columns of a product. That is two neighbouring columns,
// of two rows that are 8 apart.
using Fragment = Vector<float, 4>;

DEVICE Fragment fragment_at(const float *sums) {
    return {{sums[0], sums[1], sums[2], sums[3]}};
}

// Transposes fragments among four neighbouring lanes. Lane i ends with each lane's fragments[i], which
// together are 8 neighbouring columns.
DEVICE void transpose(Fragment (&fragments)[4]) {
#pragma unroll
    for (int distance = 1; distance <= 2; distance *= 2) {
        const bool upper = lane_index() & distance;
#pragma unroll
        for (int i = 0; i < 8; i++) {
            const int first = i / 4 * (3 - distance);
            float &low = fragments[first].items[i % 4];
            float &high = fragments[first + distance].items[i % 4];
            const float taken = __shfl_xor_sync(~0u, upper ? low : high, distance);
            low = upper ? taken : low;
            high = upper ? high : taken;
        }
    }
}

template <int ROWS, int COUNT>
DEVICE void clear(float (&sums)[ROWS][COUNT]) {
#pragma unroll
    for (int i = 0; i < ROWS * COUNT; i++) {
        sums[i / COUNT][i % COUNT] = 0.0f;
        pin(sums[i / COUNT][i % COUNT]);
    }
}

template <int ROWS, int COUNT>
DEVICE void wait_for_sums(float (&sums)[ROWS][COUNT]) {
    wait_for_products<0>();
#pragma unroll
    for (int i = 0; i < ROWS * COUNT; i++) {
        pin(sums[i / COUNT][i % COUNT]);
    }
}
