// The k best of each line, by one block. A radix selection finds the worst element that is chosen, a byte at
// a time: first of its score, and then of its index if scores tie there. The chosen are collected in any
// order, and a bitonic network sorts them, in shared memory if they fit. No two elements rank equally, so the
// result is always the same.
//
// With a split, a first launch chooses k from each part of a line, and the second chooses among those. The
// workspace has k items for each line, and then k for each part.
//
// With MERGES, the block leaves the chosen in the workspace. Further launches sort runs of them on chip, and
// find each one's rank by a search in every run.
#include "index_type.cuh"
#include "ranking.cuh"

constexpr int THREADS = 32 * NUM_WARPS;
constexpr int BUCKETS = 256;
constexpr int IN_FLIGHT = 4;
constexpr int SORTED_ON_CHIP = lesser(4 * THREADS, 2048);
constexpr int RUN = 2 * THREADS;

// The bucket that holds the worst element that is wanted.
struct Bucket {
    Unsigned count, count_above;
    u32 digit;
};

struct Selection {
    Unsigned counts[BUCKETS];
    Bucket bucket;
    Unsigned chosen_count;
};

// An element's digits. The earlier of two elements has the higher `earliness`.
struct Digits {
    u64 score, earliness;
};

// Elements `begin` up to `end` of a line or, if `listed` is not null, of that list.
struct Candidates {
    const TypeA *line;
    Index step, length;
    const Ranked *listed;
    i64 begin, end;

    DEVICE Ranked at(i64 i) const {
        return listed ? listed[i] : Ranked{score_of(key_of(line[static_cast<Index>(i) * step])), i};
    }

    template <typename Work>
    DEVICE void for_each(Work work) const {
        for (i64 first = begin + threadIdx.x; first < end; first += IN_FLIGHT * THREADS) {
            Ranked items[IN_FLIGHT];
#pragma unroll
            for (int i = 0; i < IN_FLIGHT; i++) {
                items[i] = at(lesser(first + i * THREADS, end - 1));
            }
#pragma unroll
            for (int i = 0; i < IN_FLIGHT; i++) {
                if (first + i * THREADS < end) {
                    work(items[i], Digits{items[i].score, static_cast<u64>(length - items[i].index)});
                }
            }
        }
    }
};

// By the first warp. Each lane takes a run of buckets, and learns how many elements the higher lanes have.
DEVICE void find_bucket(Selection &shared, Unsigned wanted) {
    constexpr int OWN = BUCKETS / 32;
    const u32 first = threadIdx.x * OWN;
    Unsigned total = 0;
#pragma unroll
    for (int i = 0; i < OWN; i++) {
        total += shared.counts[first + i];
    }
    Unsigned above = 0;
#pragma unroll
    for (int distance = 1; distance < 32; distance *= 2) {
        const Unsigned other = __shfl_xor_sync(~0u, total, distance);
        above += threadIdx.x & distance ? 0 : other;
        total += other;
    }
#pragma unroll
    for (int i = OWN - 1; i >= 0; i--) {
        const Unsigned count = shared.counts[first + i];
        if (above < wanted && wanted <= above + count) {
            shared.bucket = Bucket{count, above, first + i};
        }
        above += count;
    }
}

// The elements that match `bound` under `mask` are undecided, and `wanted` of them are still to be chosen.
struct Search {
    Digits bound, mask;
    Unsigned wanted;
    bool is_settled; // all that match are wanted

    template <bool OF_SCORE>
    DEVICE void add_byte(Selection &shared, const Candidates &candidates, int shift) {
        for (int i = threadIdx.x; i < BUCKETS; i += THREADS) {
            shared.counts[i] = 0;
        }
        __syncthreads();
        candidates.for_each([&](Ranked, Digits own) {
            if ((own.score & mask.score) == bound.score &&
                (own.earliness & mask.earliness) == bound.earliness) {
                atomicAdd(&shared.counts[(OF_SCORE ? own.score : own.earliness) >> shift & 0xFF],
                          Unsigned{1});
            }
        });
        __syncthreads();
        if (threadIdx.x < 32) {
            find_bucket(shared, wanted);
        }
        __syncthreads();
        const Bucket bucket = shared.bucket;
        (OF_SCORE ? bound.score : bound.earliness) |= static_cast<u64>(bucket.digit) << shift;
        (OF_SCORE ? mask.score : mask.earliness) |= 0xFFull << shift;
        wanted -= bucket.count_above;
        is_settled = bucket.count == wanted;
    }
};

// Puts the k best into `chosen` in any order, or all if there are no more.
DEVICE void choose(Selection &shared, const Candidates &candidates, Index k, Ranked *chosen) {
    Search search = {{0, 0}, {0, 0}, static_cast<Unsigned>(k), candidates.end - candidates.begin <= k};
    if (threadIdx.x == 0) {
        shared.chosen_count = 0;
    }
    __syncthreads();
    for (int shift = KEY_BITS - 8; shift >= 0 && !search.is_settled; shift -= 8) {
        search.add_byte<true>(shared, candidates, shift);
    }
    for (int shift = 8 * sizeof(Index) - 8; shift >= 0 && !search.is_settled; shift -= 8) {
        if (candidates.length >> shift != 0) {
            search.add_byte<false>(shared, candidates, shift);
        }
    }
    const Digits bound = search.bound;
    candidates.for_each([&](Ranked item, Digits own) {
        if (own.score > bound.score || (own.score == bound.score && own.earliness >= bound.earliness)) {
            chosen[atomicAdd(&shared.chosen_count, Unsigned{1})] = item;
        }
    });
    __syncthreads();
}

DEVICE bool is_better(Ranked a, Ranked b) {
    return a.score > b.score || (a.score == b.score && a.index < b.index);
}

// Puts the better first in each pair of items i and i ^ partner_bits.
DEVICE void order_pairs(Ranked *items, Index count, Index partner_bits) {
    for (Index i = threadIdx.x; i < count; i += THREADS) {
        const Index partner = i ^ partner_bits;
        if (partner > i && partner < count) {
            const Ranked a = items[i];
            const Ranked b = items[partner];
            if (is_better(b, a)) {
                items[i] = b;
                items[partner] = a;
            }
        }
    }
    __syncthreads();
}

// All comparisons go the same way, so the count need not be a power of two.
DEVICE void sort_best_first(Ranked *items, Index count) {
    for (Index run = 1; run < count; run *= 2) {
        order_pairs(items, count, 2 * run - 1);
        for (Index distance = run / 2; distance > 0; distance /= 2) {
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

struct Lines {
    const TypeA *a;
    Index length, inner, k;
    i64 count, split;
    Ranked *workspace;
    TypeOut *out;
    TypeIndices *indices;

    DEVICE explicit Lines(const Arguments &arguments)
        : a(arguments.a()), length(arguments.size(SIZE_LENGTH)), inner(arguments.size(SIZE_INNER)),
          k(arguments.size(SIZE_K)), count(k > 0 ? arguments.size(SIZE_OUTER) * inner : 0),
          split(arguments.split), workspace(arguments.workspace<Ranked>()),
          out(arguments.operand<OPERAND_OUT, TypeOut>()),
          indices(arguments.operand<OPERAND_INDICES, TypeIndices>()) {
    }

    DEVICE Candidates whole(i64 line) const {
        return {a + line / inner * length * inner + line % inner, inner, length, nullptr, 0, length};
    }

    DEVICE Ranked *best_of_part(i64 line, i64 part) const {
        return workspace + (count + line * split + part) * k;
    }

    DEVICE void store(i64 line, Index rank, i64 index) const {
        const i64 to = (line / inner * k + rank) * inner + line % inner;
        out[to] = converted<TypeOut>(whole(line).line[index * inner]);
        indices[to] = from_integer<TypeIndices>(index);
    }
};

// A part with fewer than k elements is filled up with items that every element beats.
KERNEL(THREADS) top_k_parts(const Launch launch) {
    const Arguments arguments(launch);
    __shared__ Selection shared;
    const Lines lines(arguments);
    begin_layer();
    for (i64 tile = arguments.block; tile < lines.count * lines.split; tile += arguments.blocks) {
        const i64 part = tile % lines.split;
        Candidates candidates = lines.whole(tile / lines.split);
        candidates.begin = lines.length * part / lines.split;
        candidates.end = lines.length * (part + 1) / lines.split;
        Ranked *chosen = lines.best_of_part(tile / lines.split, part);
        choose(shared, candidates, lines.k, chosen);
        for (i64 i = candidates.end - candidates.begin + threadIdx.x; i < lines.k; i += THREADS) {
            chosen[i] = Ranked{0, lines.length};
        }
    }
}

KERNEL(THREADS) top_k(const Launch launch) {
    const Arguments arguments(launch);
    __shared__ Selection shared;
    __shared__ Ranked on_chip[SORTED_ON_CHIP];
    const Lines lines(arguments);
    const Index k = lines.k;
    begin_layer();
    for (i64 line = arguments.block; line < lines.count; line += arguments.blocks) {
        Candidates candidates = lines.whole(line);
        if (lines.split > 1) {
            candidates.listed = lines.best_of_part(line, 0);
            candidates.end = lines.split * k;
        }
        Ranked *chosen = k <= SORTED_ON_CHIP && !MERGES ? on_chip : lines.workspace + line * k;
        choose(shared, candidates, k, chosen);
        if constexpr (!MERGES) {
            sort_best_first(chosen, k);
            for (Index rank = threadIdx.x; rank < k; rank += THREADS) {
                lines.store(line, rank, chosen[rank].index);
            }
        }
    }
}

// A tile is a run of a line's chosen items.
KERNEL(THREADS) top_k_runs(const Launch launch) {
    const Arguments arguments(launch);
    __shared__ Ranked on_chip[RUN];
    const Lines lines(arguments);
    const i64 runs = ceil_div(i64{lines.k}, RUN);
    begin_layer();
    for (i64 tile = arguments.block; tile < lines.count * runs; tile += arguments.blocks) {
        Ranked *items = lines.workspace + tile / runs * lines.k + tile % runs * RUN;
        const int count = static_cast<int>(lesser(lines.k - tile % runs * RUN, RUN));
        for (int i = threadIdx.x; i < count; i += THREADS) {
            on_chip[i] = items[i];
        }
        __syncthreads();
        sort_best_first(on_chip, count);
        for (int i = threadIdx.x; i < count; i += THREADS) {
            items[i] = on_chip[i];
        }
    }
}

// How many items of the sorted runs from `first` on beat `own`, for IN_FLIGHT runs at once.
DEVICE Index count_better(const Ranked *items, i64 first, i64 k, Ranked own) {
    int better[IN_FLIGHT] = {};
#pragma unroll 1
    for (int step = RUN; step > 0; step /= 2) {
#pragma unroll
        for (int i = 0; i < IN_FLIGHT; i++) {
            const i64 at = first + i * RUN + better[i] + step - 1;
            const bool is_beaten = is_better(items[lesser(at, k - 1)], own);
            better[i] += is_beaten && at < k && better[i] + step <= RUN ? step : 0;
        }
    }
    Index total = 0;
#pragma unroll
    for (int i = 0; i < IN_FLIGHT; i++) {
        total += better[i];
    }
    return total;
}

// A thread ranks one item.
KERNEL(THREADS) top_k_merge(const Launch launch) {
    const Arguments arguments(launch);
    const Lines lines(arguments);
    begin_layer();
    for (i64 at = i64{arguments.block} * THREADS + threadIdx.x; at < lines.count * lines.k;
         at += i64{arguments.blocks} * THREADS) {
        const i64 line = at / lines.k;
        const Ranked own = lines.workspace[at];
        Index rank = 0;
        for (i64 first = 0; first < lines.k; first += IN_FLIGHT * RUN) {
            rank += count_better(lines.workspace + line * lines.k, first, lines.k, own);
        }
        lines.store(line, rank, own.index);
    }
}
