// What the kernels of attention on tensor cores share. A warp has blocks of 16 queries, and meets KEYS keys
// in a step. Scores and results stay in registers, where the weights that come of the first product are
// already laid out as the left factor of the second.
//
// Element i of a thread's sums is in row lane / 4 + i / 2 % 2 * 8 and column own_column(i) of the block.
#pragma once

#include "attention.cuh"
#include "index_type.cuh"

using Scores = float[KEYS / 2];
using Weights = u32[KEYS / 16][4];
using Results = float[COLUMNS / 2];

DEVICE int own_column(int i) {
    return i / 4 * 8 + threadIdx.x % 4 * 2 + i % 2;
}

// A thread's part of a block of queries: the row `query`, and that 8 further.
struct Block {
    Index query;
    Softmax rows[2];
    float kept[2];
    Results results = {};

    template <bool IS_INNER, typename Work>
    DEVICE void finish_scores(Scores &scores, const Work &tile, Index first_key) const {
#pragma unroll
        for (int i = 0; i < KEYS / 2; i++) {
            const Index key = first_key + own_column(i);
            const Index row = lesser(query + i / 2 % 2 * 8, tile.queries - 1);
            const float score =
                tile.template score<IS_INNER>(scores[i], row, IS_INNER ? key : lesser(key, tile.keys - 1));
            scores[i] = IS_INNER || key < tile.keys ? score : negative_infinity();
        }
    }

    // Turns a step's products into weights. It leaves the results alone, so a product may be adding to them.
    template <typename Work>
    DEVICE void weigh(Scores &scores, const Work &tile, Index step) {
        if (tile.is_inner(step)) {
            finish_scores<true>(scores, tile, step * KEYS);
        } else {
            finish_scores<false>(scores, tile, step * KEYS);
        }
        float largest[2] = {negative_infinity(), negative_infinity()};
#pragma unroll
        for (int i = 0; i < KEYS / 2; i++) {
            largest[i / 2 % 2] = fmaxf(largest[i / 2 % 2], scores[i]);
        }
#pragma unroll
        for (int half = 0; half < 2; half++) {
            kept[half] = rows[half].advance(largest_of_row<4>(largest[half]));
        }
#pragma unroll
        for (int i = 0; i < KEYS / 2; i++) {
            scores[i] = rows[i / 2 % 2].weight(scores[i]);
            rows[i / 2 % 2].sum += scores[i];
        }
    }

    // Rounds what weigh() made, and scales the earlier results to match.
    DEVICE void prepare_product(Weights &weights, const Scores &scores) {
#pragma unroll
        for (int i = 0; i < KEYS / 2; i += 2) {
            weights[i / 8][i / 2 % 4] = pack<TypeA>(scores[i], scores[i + 1]);
        }
#pragma unroll
        for (int i = 0; i < COLUMNS / 2; i++) {
            results[i] *= kept[i / 2 % 2];
        }
    }

    DEVICE void divide_results(bool has_keys) {
#pragma unroll
        for (int half = 0; half < 2; half++) {
            const Divisor divided(sum_of_row<4>(rows[half].sum), has_keys);
#pragma unroll
            for (int i = 2 * half; i < COLUMNS / 2; i += 4) {
                results[i] = divided(results[i]);
                results[i + 1] = divided(results[i + 1]);
            }
        }
    }
};
