// The k best of each line, by one block. A radix selection finds the worst element that is chosen, a byte at
// a time: first of its score, and then of its index if scores tie there. The chosen go to the workspace in
// any order, and a bitonic network sorts them. No two elements rank equally, so the result is always the
// same.
#include "ranking.cuh"

constexpr int THREADS = 32 * NUM_WARPS;
constexpr int BUCKETS = 256;

struct Selection {
    u64 counts[BUCKETS];
    u64 wanted; // of the elements that match the digits so far
    u64 chosen_count;
    u32 digit;
    bool is_settled; // all that match are wanted
};

// An element's digits. The earlier of two elements has the higher `earliness`.
struct Digits {
    u64 score, earliness;
};

struct Candidates {
    const TypeA *first;
    i64 step, length;

    DEVICE Digits at(i64 i) const {
        return {score_of(key_of(first[i * step])), static_cast<u64>(length - 1 - i)};
    }
};

DEVICE void choose_digit(Selection &shared) {
    int digit = BUCKETS - 1;
    u64 wanted = shared.wanted;
    for (; digit > 0 && shared.counts[digit] < wanted; digit--) {
        wanted -= shared.counts[digit];
    }
    shared.digit = digit;
    shared.wanted = wanted;
    shared.is_settled = shared.counts[digit] == wanted;
}

// Counts the elements that match `bound` under `mask` by their next byte, and extends both by that byte.
template <bool OF_SCORE>
DEVICE bool select_byte(Selection &shared, const Candidates &line, int shift, Digits &bound, Digits &mask) {
    for (int i = threadIdx.x; i < BUCKETS; i += THREADS) {
        shared.counts[i] = 0;
    }
    __syncthreads();
    for (i64 i = threadIdx.x; i < line.length; i += THREADS) {
        const Digits own = line.at(i);
        if ((own.score & mask.score) == bound.score && (own.earliness & mask.earliness) == bound.earliness) {
            atomicAdd(&shared.counts[(OF_SCORE ? own.score : own.earliness) >> shift & 0xFF], 1ull);
        }
    }
    __syncthreads();
    if (threadIdx.x == 0) {
        choose_digit(shared);
    }
    __syncthreads();
    (OF_SCORE ? bound.score : bound.earliness) |= static_cast<u64>(shared.digit) << shift;
    (OF_SCORE ? mask.score : mask.earliness) |= 0xFFull << shift;
    return shared.is_settled;
}

// Exactly `shared.wanted` elements are at or above the result.
DEVICE Digits find_bound(Selection &shared, const Candidates &line) {
    Digits bound = {0, 0};
    Digits mask = {0, 0};
    bool is_settled = false;
    for (int shift = KEY_BITS - 8; shift >= 0 && !is_settled; shift -= 8) {
        is_settled = select_byte<true>(shared, line, shift, bound, mask);
    }
    for (int shift = 56; shift >= 0 && !is_settled; shift -= 8) {
        if ((line.length - 1) >> shift != 0) {
            is_settled = select_byte<false>(shared, line, shift, bound, mask);
        }
    }
    return bound;
}

DEVICE void collect(Selection &shared, const Candidates &line, Digits bound, Ranked *chosen) {
    for (i64 i = threadIdx.x; i < line.length; i += THREADS) {
        const Digits own = line.at(i);
        if (own.score > bound.score || (own.score == bound.score && own.earliness >= bound.earliness)) {
            chosen[atomicAdd(&shared.chosen_count, 1ull)] = Ranked{own.score, i};
        }
    }
    __syncthreads();
}

// Puts the better first in each pair of items i and i ^ partner_bits.
DEVICE void order_pairs(Ranked *items, i64 count, i64 partner_bits) {
    for (i64 i = threadIdx.x; i < count; i += THREADS) {
        const i64 partner = i ^ partner_bits;
        if (partner > i && partner < count) {
            const Ranked a = items[i];
            const Ranked b = items[partner];
            if (b.score > a.score || (b.score == a.score && b.index < a.index)) {
                items[i] = b;
                items[partner] = a;
            }
        }
    }
    __syncthreads();
}

// All comparisons go the same way, so the count need not be a power of two.
DEVICE void sort_best_first(Ranked *items, i64 count) {
    for (i64 run = 1; run < count; run *= 2) {
        order_pairs(items, count, 2 * run - 1);
        for (i64 distance = run / 2; distance > 0; distance /= 2) {
            order_pairs(items, count, distance);
        }
    }
}

template <typename Out>
DEVICE Out converted(TypeA element) {
    if constexpr (is_float<Out>) {
        return from_float<Out>(to_float(element));
    } else {
        return from_integer<Out>(to_integer(element));
    }
}

KERNEL(THREADS) top_k(const Arguments arguments) {
    __shared__ Selection shared;
    const i64 length = arguments.size(SIZE_LENGTH);
    const i64 inner = arguments.size(SIZE_INNER);
    const i64 k = arguments.size(SIZE_K);
    const i64 lines = k > 0 ? arguments.size(SIZE_OUTER) * inner : 0;
    const TypeA *a = arguments.a();
    TypeOut *out = arguments.operand<OPERAND_OUT, TypeOut>();
    TypeIndices *indices = arguments.operand<OPERAND_INDICES, TypeIndices>();
    begin_layer();
    for (i64 number = blockIdx.x; number < lines; number += gridDim.x) {
        const Candidates line = {a + number / inner * length * inner + number % inner, inner, length};
        Ranked *chosen = arguments.workspace<Ranked>() + number * k;
        if (threadIdx.x == 0) {
            shared.wanted = k;
            shared.chosen_count = 0;
        }
        collect(shared, line, find_bound(shared, line), chosen);
        sort_best_first(chosen, k);
        for (i64 rank = threadIdx.x; rank < k; rank += THREADS) {
            const i64 to = (number / inner * k + rank) * inner + number % inner;
            out[to] = converted<TypeOut>(line.first[chosen[rank].index * inner]);
            indices[to] = from_integer<TypeIndices>(chosen[rank].index);
        }
    }
}
