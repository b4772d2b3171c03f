// The places of the true elements, in three launches: each block counts a run of them, one block sums those
// counts, and each block then lists its run. A false element writes one of the zeros after the list.
#include "layer.cuh"

constexpr int THREADS = 32 * NUM_WARPS;
constexpr int RUN = THREADS * ITEMS;

// Gives the sum over the threads before this one, and sets `total` to that over all.
DEVICE i64 scan_block(i64 own, i64 &total) {
    __shared__ i64 sums[THREADS];
    const int thread = threadIdx.x;
    i64 sum = own;
    for (int distance = 1; distance < THREADS; distance *= 2) {
        sums[thread] = sum;
        __syncthreads();
        sum += thread >= distance ? sums[thread - distance] : 0;
        __syncthreads();
    }
    sums[thread] = sum;
    __syncthreads();
    total = sums[THREADS - 1];
    __syncthreads();
    return sum - own;
}

// A bit for each of the ITEMS elements from `first` on.
DEVICE u32 load_truths(const unsigned char *truths, i64 first, i64 length) {
    u32 bits = 0;
#pragma unroll
    for (int i = 0; i < ITEMS; i++) {
        bits |= static_cast<u32>(first + i < length && truths[first + i] != 0) << i;
    }
    return bits;
}

KERNEL(THREADS) nonzero_count(const Launch launch) {
    const Arguments arguments(launch);
    const auto *truths = arguments.operand<OPERAND_A, const unsigned char>();
    const i64 length = arguments.size(SIZE_LENGTH);
    begin_layer();
    for (i64 run = arguments.block; run * RUN < length; run += arguments.blocks) {
        i64 total;
        scan_block(__popc(load_truths(truths, run * RUN + threadIdx.x * ITEMS, length)), total);
        if (threadIdx.x == 0) {
            arguments.workspace<i64>()[run] = total;
        }
    }
}

// Replaces each run's count by the sum of those before it.
KERNEL(THREADS) nonzero_scan(const Launch launch) {
    const Arguments arguments(launch);
    const i64 runs = (arguments.size(SIZE_LENGTH) + RUN - 1) / RUN;
    i64 *counts = arguments.workspace<i64>();
    i64 *count = arguments.operand<OPERAND_COUNT, i64>();
    begin_layer();
    if (arguments.block > 0) {
        return;
    }
    i64 carried = 0;
    for (i64 first = 0; first < runs; first += THREADS) {
        const i64 run = first + threadIdx.x;
        i64 total;
        const i64 before = scan_block(run < runs ? counts[run] : 0, total);
        if (run < runs) {
            counts[run] = carried + before;
        }
        carried += total;
    }
    if (threadIdx.x == 0) {
        *count = carried;
    }
}

KERNEL(THREADS) nonzero(const Launch launch) {
    const Arguments arguments(launch);
    const auto *truths = arguments.operand<OPERAND_A, const unsigned char>();
    i64 *places = arguments.operand<OPERAND_OUT, i64>();
    const i64 length = arguments.size(SIZE_LENGTH);
    begin_layer();
    for (i64 run = arguments.block; run * RUN < length; run += arguments.blocks) {
        const i64 first = run * RUN + threadIdx.x * ITEMS;
        const u32 bits = load_truths(truths, first, length);
        i64 total;
        i64 listed = arguments.workspace<i64>()[run] + scan_block(__popc(bits), total);
        for (int i = 0; i < ITEMS && first + i < length; i++) {
            const bool is_true = bits >> i & 1;
            const i64 falses_before = first + i - listed;
            places[is_true ? listed : length - 1 - falses_before] = is_true ? first + i : 0;
            listed += is_true;
        }
    }
}
