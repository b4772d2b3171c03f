// Greedy non-maximum suppression. A block takes one class of one item, and makes one pass over its boxes for
// each that it keeps: the pass takes out those that overlap the last kept box, and finds the best of the
// rest. So nothing is sorted, and the time grows with the boxes that are kept, which are usually few.
#include "layer.cuh"

constexpr int THREADS = 32 * NUM_WARPS;

struct Box {
    float low[2], high[2];

    // Not fused with the sum that follows, so that an overlap at the threshold falls as on the CPU.
    DEVICE float area() const {
        return __fmul_rn(high[0] - low[0], high[1] - low[1]);
    }
};

DEVICE Box load_box(const float *numbers) {
    Box own;
#pragma unroll
    for (int d = 0; d < 2; d++) {
        const float a = numbers[d];
        const float b = numbers[2 + d];
        own.low[d] = CENTERED ? a - b / 2 : a < b ? a : b;
        own.high[d] = CENTERED ? a + b / 2 : a < b ? b : a;
    }
    return own;
}

DEVICE bool overlaps(const Box &a, const Box &b, float max_overlap) {
    Box common;
#pragma unroll
    for (int d = 0; d < 2; d++) {
        common.low[d] = a.low[d] > b.low[d] ? a.low[d] : b.low[d];
        common.high[d] = a.high[d] < b.high[d] ? a.high[d] : b.high[d];
        if (common.high[d] <= common.low[d]) {
            return false;
        }
    }
    const float shared = common.area();
    return __fdiv_rn(shared, a.area() + b.area() - shared) > max_overlap;
}

struct Candidate {
    float score;
    i64 box; // -1 for none
};

DEVICE Candidate better(Candidate a, Candidate b) {
    const bool wins = a.score > b.score || (a.score == b.score && a.box < b.box);
    return b.box < 0 || (a.box >= 0 && wins) ? a : b;
}

// Every thread gets the result.
DEVICE i64 best_of_block(Candidate best) {
    __shared__ Candidate bests[NUM_WARPS];
    for (int distance = 16; distance > 0; distance /= 2) {
        best = better(best,
                      {__shfl_xor_sync(~0u, best.score, distance), __shfl_xor_sync(~0u, best.box, distance)});
    }
    if (threadIdx.x % 32 == 0) {
        bests[threadIdx.x / 32] = best;
    }
    __syncthreads();
    for (int warp = 0; warp < NUM_WARPS; warp++) {
        best = better(best, bests[warp]);
    }
    __syncthreads();
    return best.box;
}

// A thread looks after every THREADS-th box. A score of NaN marks one that is out of play.
DEVICE i64 next_box(const float *boxes, float *scores, i64 count, i64 last, float max_overlap) {
    const Box kept = last < 0 ? Box{} : load_box(boxes + 4 * last);
    Candidate best = {0, -1};
    for (i64 i = threadIdx.x; i < count; i += THREADS) {
        const float score = scores[i];
        if (score != score) {
            continue;
        }
        if (i == last || (last >= 0 && overlaps(kept, load_box(boxes + 4 * i), max_overlap))) {
            scores[i] = __uint_as_float(~0u);
        } else {
            best = better(best, {score, i});
        }
    }
    return best_of_block(best);
}

KERNEL(THREADS) suppress(const Launch launch) {
    const Arguments arguments(launch);
    const i64 classes = arguments.size(SIZE_CLASSES);
    const i64 count = arguments.size(SIZE_BOXES);
    const i64 most = arguments.size(SIZE_MOST);
    const i64 tiles = most > 0 ? arguments.size(SIZE_ITEMS) * classes : 0;
    begin_layer();
    const float max_overlap = *arguments.operand<OPERAND_MAX_OVERLAP, const float>();
    const float min_score = *arguments.operand<OPERAND_MIN_SCORE, const float>();
    for (i64 tile = arguments.block; tile < tiles; tile += arguments.blocks) {
        const float *given = arguments.a() + tile * count;
        const float *boxes = arguments.b() + tile / classes * count * 4;
        float *scores = arguments.workspace<float>() + tile * count;
        i64 *kept = arguments.operand<OPERAND_OUT, i64>() + tile * most;
        for (i64 i = threadIdx.x; i < count; i += THREADS) {
            scores[i] = given[i] <= min_score ? __uint_as_float(~0u) : given[i];
        }
        i64 listed = 0;
        for (i64 last = -1; listed < most; listed++) {
            last = next_box(boxes, scores, count, last, max_overlap);
            if (last < 0) {
                break;
            }
            if (threadIdx.x == 0) {
                kept[listed] = last;
            }
        }
        for (i64 i = listed + threadIdx.x; i < most; i += THREADS) {
            kept[i] = -1;
        }
    }
}
