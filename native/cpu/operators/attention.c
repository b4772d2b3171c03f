/* Attention with a running softmax: each block of keys is converted once, and then meets all of a tile's
 * queries. */
#include "core/families/attention/attention.h"

#include <math.h>
#include <string.h>

#include "core/base/integer.h"
#include "native/cpu/operators/products.h"

as_cpu_kernel as_cpu_attention;

enum {
    QUERIES = AS_CPU_ATTENTION_QUERIES,
    KEYS = AS_CPU_ATTENTION_KEYS,
    ROW_STRIDE = 1 + AS_ATTENTION_BATCH_RANK,
    COLUMN_STRIDE
};

typedef struct key_range {
    int64_t first, end;
} key_range;

typedef struct tile {
    const as_simd *simd;
    const as_cpu_call *call;
    int64_t batch, first_query, head, value_head, pitch;
    float *keys, *values; /* a block of each, packed */
    float *scores;        /* QUERIES by KEYS */
    float *results;       /* QUERIES by pitch, not yet divided by the sums */
    float *queries;       /* QUERIES by head */
    float largest[QUERIES], sums[QUERIES];
} tile;

/* Where an element of the tile's head is in the operand whose sizes start at `at`. */
static int64_t place(const tile *own, int at, int64_t row, int64_t column) {
    const int64_t *sizes = own->call->sizes;
    int64_t offset = sizes[at] + row * sizes[at + ROW_STRIDE] + column * sizes[at + COLUMN_STRIDE];
    int64_t rest = own->batch;
    for (int d = AS_ATTENTION_BATCH_RANK - 1; d >= 0; d--) {
        offset += rest % sizes[d] * sizes[at + 1 + d];
        rest /= sizes[d];
    }
    return offset;
}

static void load(const tile *own, int operand, int64_t offset, int64_t step, int64_t count, float *to) {
    as_cpu_load(to, own->call->operands[operand], own->call->layer->dtypes[operand], offset, step, count);
}

/* The tile's head of the operand whose sizes start at `at`, from a row on. Its columns are neighbours. */
static as_cpu_matrix head_from(const tile *own, int operand, int at, int64_t row) {
    const as_cpu_call *call = own->call;
    return (as_cpu_matrix){call->operands[operand], call->layer->dtypes[operand], place(own, at, row, 0),
                           call->sizes[at + ROW_STRIDE], 1};
}

static void load_block(tile *own, int64_t first_key, int64_t count) {
    as_cpu_matrix keys = head_from(own, AS_OPERAND_B, AS_ATTENTION_K_AT, first_key);
    as_cpu_matrix transposed = {keys.data, keys.dtype, keys.at, keys.column_step, keys.row_step};
    as_cpu_matrix values = head_from(own, AS_ATTENTION_V, AS_ATTENTION_V_AT, first_key);
    as_pack_factor(own->keys, &transposed, (as_cpu_extent){own->head, count});
    as_pack_factor(own->values, &values, (as_cpu_extent){count, own->value_head});
}

static key_range band_of(const tile *own, int64_t query) {
    const int64_t *sizes = own->call->sizes;
    int64_t start = query - sizes[AS_ATTENTION_QUERIES];
    if (!own->call->layer->attributes[AS_ATTENTION_BANDED]) {
        return (key_range){0, sizes[AS_ATTENTION_KEYS]};
    }
    return (key_range){as_max(start + sizes[AS_ATTENTION_BAND_FIRST], 0),
                       as_min(start + sizes[AS_ATTENTION_BAND_END], sizes[AS_ATTENTION_KEYS])};
}

static float fill_of(const as_layer *layer) {
    return as_attribute_to_float(layer->attributes[AS_ATTENTION_FILL]);
}

static void hide_scores(const tile *own, int64_t query, int64_t first_key, int64_t count, float *scores) {
    const as_layer *layer = own->call->layer;
    bool has_keep = layer->operands[AS_ATTENTION_KEEP] != AS_NONE;
    if (!has_keep && !layer->attributes[AS_ATTENTION_BANDED]) {
        return;
    }
    float keep[KEYS];
    if (has_keep) {
        load(own, AS_ATTENTION_KEEP, place(own, AS_ATTENTION_KEEP_AT, query, first_key),
             own->call->sizes[AS_ATTENTION_KEEP_AT + COLUMN_STRIDE], count, keep);
    }
    key_range band = band_of(own, query);
    float fill = fill_of(layer);
    bool replaces = layer->attributes[AS_ATTENTION_REPLACES] || fill == -INFINITY;
    for (int64_t j = 0; j < count; j++) {
        if (first_key + j < band.first || first_key + j >= band.end || (has_keep && keep[j] == 0)) {
            scores[j] = fill + (replaces ? 0 : scores[j]);
        }
    }
}

/* From a query's products with a block of keys to its scores. */
static void finish_scores(const tile *own, int64_t query, int64_t first_key, int64_t count, float *scores) {
    const as_layer *layer = own->call->layer;
    own->simd->row_rescale(scores, scores, count, 0,
                           as_attribute_to_float(layer->attributes[AS_ATTENTION_SCALE]));
    hide_scores(own, query, first_key, count, scores);
    if (layer->operands[AS_ATTENTION_BIAS] != AS_NONE) {
        float bias[KEYS];
        load(own, AS_ATTENTION_BIAS, place(own, AS_ATTENTION_BIAS_AT, query, first_key),
             own->call->sizes[AS_ATTENTION_BIAS_AT + COLUMN_STRIDE], count, bias);
        own->simd->row_rescale(bias, bias, count, 0,
                               as_attribute_to_float(layer->attributes[AS_ATTENTION_BIAS_SCALE]));
        as_simd_apply_row(own->simd, (as_operation){.op = AS_EW_ADD}, scores, scores, bias, count);
    }
}

/* Turns a query's scores into weights, and scales its earlier results to match them. */
static void weigh(tile *own, int64_t query, int64_t count, float *scores) {
    float largest = own->simd->row_largest(scores, count, own->largest[query]);
    /* While all scores are minus infinity, taking that off would give NaN. */
    float shift = largest == -INFINITY ? 0 : largest;
    if (largest != own->largest[query] && own->largest[query] != -INFINITY) {
        float kept = expf(own->largest[query] - shift);
        float *results = own->results + query * own->pitch;
        own->simd->row_rescale(results, results, own->value_head, 0, kept);
        own->sums[query] *= kept;
    }
    own->largest[query] = largest;
    own->sums[query] += (float)own->simd->row_exponentials(scores, scores, count, shift);
}

static void attend(tile *own, int64_t queries, int64_t first_key, int64_t keys) {
    as_float_rows scores = {own->scores, KEYS};
    as_multiply_packed(scores, false, (as_float_rows){own->queries, own->head}, queries, own->keys,
                       (as_cpu_extent){own->head, keys});
    for (int64_t i = 0; i < queries; i++) {
        finish_scores(own, own->first_query + i, first_key, keys, own->scores + i * KEYS);
        weigh(own, i, keys, own->scores + i * KEYS);
    }
    as_multiply_packed((as_float_rows){own->results, own->pitch}, true, scores, queries, own->values,
                       (as_cpu_extent){keys, own->value_head});
}

static void store_row(const tile *own, int64_t query) {
    const as_cpu_call *call = own->call;
    float *row = own->results + query * own->pitch;
    int64_t guard = call->layer->attributes[AS_ATTENTION_GUARD];
    float sum = own->sums[query];
    bool is_zero = call->sizes[AS_ATTENTION_KEYS] == 0 || (guard != AS_GUARD_NONE && sum == 0) ||
                   (guard == AS_GUARD_NAN && isnan(sum));
    if (is_zero) {
        memset(row, 0, (size_t)own->value_head * sizeof *row);
    } else {
        own->simd->row_rescale(row, row, own->value_head, 0, 1.0 / sum);
    }
    as_cpu_store(call->operands[AS_OPERAND_OUT], call->layer->dtypes[AS_OPERAND_OUT],
                 place(own, AS_ATTENTION_OUT_AT, own->first_query + query, 0), 1, row, own->value_head);
}

/* The keys that can change the results of the tile's `count` queries. */
static key_range keys_to_visit(const tile *own, int64_t count) {
    const as_layer *layer = own->call->layer;
    key_range top = band_of(own, own->first_query);
    key_range bottom = band_of(own, own->first_query + count - 1);
    bool skips = layer->attributes[AS_ATTENTION_SKIPS] &&
                 (fill_of(layer) == -INFINITY || (top.first < top.end && bottom.first < bottom.end));
    return skips ? (key_range){top.first, bottom.end} : (key_range){0, own->call->sizes[AS_ATTENTION_KEYS]};
}

static void run_tile(tile *own) {
    const int64_t *sizes = own->call->sizes;
    int64_t count = as_min(QUERIES, sizes[AS_ATTENTION_QUERIES] - own->first_query);
    memset(own->results, 0, (size_t)(count * own->pitch) * sizeof(float));
    as_cpu_matrix queries = head_from(own, AS_OPERAND_A, AS_ATTENTION_Q_AT, own->first_query);
    as_cpu_matrix_copy((as_float_rows){own->queries, own->head}, &queries, (as_cpu_extent){count, own->head});
    for (int64_t i = 0; i < count; i++) {
        own->largest[i] = -INFINITY;
        own->sums[i] = 0;
    }
    key_range visited = keys_to_visit(own, count);
    for (int64_t first_key = visited.first; first_key < visited.end; first_key += KEYS) {
        int64_t keys = as_min(KEYS, visited.end - first_key);
        load_block(own, first_key, keys);
        attend(own, count, first_key, keys);
    }
    for (int64_t i = 0; i < count; i++) {
        store_row(own, i);
    }
}

void as_cpu_attention(const as_cpu_call *call, int64_t first, int64_t end, void *scratch) {
    tile own = {
        .simd = as_simd_best(),
        .call = call,
        .head = call->layer->attributes[AS_ATTENTION_HEAD],
        .value_head = call->layer->attributes[AS_ATTENTION_VALUE_HEAD],
        .keys = scratch,
    };
    own.pitch = as_round_up(own.value_head, AS_CPU_ATTENTION_COLUMNS);
    own.values = own.keys + KEYS * own.head;
    own.scores = own.values + KEYS * own.pitch;
    own.results = own.scores + QUERIES * KEYS;
    own.queries = own.results + QUERIES * own.pitch;
    int64_t tiles_of_head = as_ceil_div(call->sizes[AS_ATTENTION_QUERIES], QUERIES);
    for (int64_t index = first; index < end; index++) {
        own.batch = index / tiles_of_head;
        own.first_query = index % tiles_of_head * QUERIES;
        run_tile(&own);
    }
}
