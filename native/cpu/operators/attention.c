/* Attention with a running softmax: each block of keys is converted once, and then meets all of a tile's
 * queries. */
#include "core/families/attention/attention.h"

#include <math.h>
#include <string.h>

#include "core/base/integer.h"
#include "native/cpu/kernel.h"

as_cpu_kernel as_cpu_attention;

enum {
    QUERIES = AS_CPU_ATTENTION_QUERIES,
    KEYS = AS_CPU_ATTENTION_KEYS,
    COLUMNS = AS_CPU_ATTENTION_COLUMNS,
    ROW_STRIDE = 1 + AS_ATTENTION_BATCH_RANK,
    COLUMN_STRIDE
};

typedef struct key_range {
    int64_t first, end;
} key_range;

typedef struct tile {
    const as_cpu_call *call;
    int64_t batch, first_query, head, value_head, pitch;
    float *keys;    /* head by KEYS */
    float *values;  /* KEYS by pitch */
    float *results; /* QUERIES by pitch, not yet divided by the sums */
    float *queries; /* QUERIES by head */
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

/* What lies past the last key or column is 0. */
static void load_block(tile *own, int64_t first_key, int64_t count) {
    const int64_t *sizes = own->call->sizes;
    int64_t keys = place(own, AS_ATTENTION_K_AT, first_key, 0);
    int64_t values = place(own, AS_ATTENTION_V_AT, first_key, 0);
    memset(own->keys, 0, (size_t)(KEYS * (own->head + own->pitch)) * sizeof(float));
    for (int64_t d = 0; d < own->head; d++) {
        load(own, AS_OPERAND_B, keys + d, sizes[AS_ATTENTION_K_AT + ROW_STRIDE], count, own->keys + d * KEYS);
    }
    for (int64_t j = 0; j < count; j++) {
        load(own, AS_ATTENTION_V, values + j * sizes[AS_ATTENTION_V_AT + ROW_STRIDE], 1, own->value_head,
             own->values + j * own->pitch);
    }
}

/* to[j] = kept * to[j] + the sum of factors[d] * rows[d][j], for COLUMNS columns, which stay in registers. */
static void add_rows(float *to, float kept, const float *factors, const float *rows, int64_t pitch,
                     int64_t count) {
    float sums[COLUMNS] = {0};
    for (int64_t d = 0; d < count; d++) {
#pragma GCC unroll 16
        for (int j = 0; j < COLUMNS; j++) {
            sums[j] += factors[d] * rows[d * pitch + j];
        }
    }
    for (int j = 0; j < COLUMNS; j++) {
        to[j] = kept * to[j] + sums[j];
    }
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

static void find_scores(const tile *own, int64_t query, int64_t first_key, int64_t count, float *scores) {
    const as_layer *layer = own->call->layer;
    const int64_t *sizes = own->call->sizes;
    float scale = as_attribute_to_float(layer->attributes[AS_ATTENTION_SCALE]);
    float bias_scale = as_attribute_to_float(layer->attributes[AS_ATTENTION_BIAS_SCALE]);
    float other[KEYS];
    for (int j = 0; j < count; j += COLUMNS) {
        add_rows(scores + j, 0, own->queries + query * own->head, own->keys + j, KEYS, own->head);
    }
    for (int j = 0; j < KEYS; j++) {
        scores[j] *= scale;
    }
    hide_scores(own, own->first_query + query, first_key, count, scores);
    if (layer->operands[AS_ATTENTION_BIAS] != AS_NONE) {
        load(own, AS_ATTENTION_BIAS, place(own, AS_ATTENTION_BIAS_AT, own->first_query + query, first_key),
             sizes[AS_ATTENTION_BIAS_AT + COLUMN_STRIDE], count, other);
        for (int64_t j = 0; j < count; j++) {
            scores[j] += bias_scale * other[j];
        }
    }
}

static void attend(tile *own, int64_t query, int64_t first_key, int64_t count) {
    float scores[KEYS] = {0};
    find_scores(own, query, first_key, count, scores);
    float largest = own->largest[query];
    for (int64_t j = 0; j < count; j++) {
        largest = scores[j] > largest ? scores[j] : largest;
    }
    /* While all scores are minus infinity, taking that off would give NaN. */
    float shift = largest == -INFINITY ? 0 : largest;
    float kept = expf(own->largest[query] - shift);
    float sum = 0;
    for (int64_t j = 0; j < count; j++) {
        scores[j] = expf(scores[j] - shift);
        sum += scores[j];
    }
    own->largest[query] = largest;
    own->sums[query] = kept * own->sums[query] + sum;
    for (int64_t j = 0; j < own->pitch; j += COLUMNS) {
        add_rows(own->results + query * own->pitch + j, kept, scores, own->values + j, own->pitch, count);
    }
}

static void store_row(const tile *own, int64_t query) {
    const as_cpu_call *call = own->call;
    float *row = own->results + query * own->pitch;
    int64_t guard = call->layer->attributes[AS_ATTENTION_GUARD];
    float sum = own->sums[query];
    bool is_zero = call->sizes[AS_ATTENTION_KEYS] == 0 || (guard != AS_GUARD_NONE && sum == 0) ||
                   (guard == AS_GUARD_NAN && isnan(sum));
    for (int64_t j = 0; j < own->value_head; j++) {
        row[j] = is_zero ? 0 : row[j] / sum;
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
    for (int64_t i = 0; i < count; i++) {
        load(own, AS_OPERAND_A, place(own, AS_ATTENTION_Q_AT, own->first_query + i, 0), 1, own->head,
             own->queries + i * own->head);
        own->largest[i] = -INFINITY;
        own->sums[i] = 0;
    }
    key_range visited = keys_to_visit(own, count);
    for (int64_t first_key = visited.first; first_key < visited.end; first_key += KEYS) {
        int64_t keys = as_min(KEYS, visited.end - first_key);
        load_block(own, first_key, keys);
        for (int64_t i = 0; i < count; i++) {
            attend(own, i, first_key, keys);
        }
    }
    for (int64_t i = 0; i < count; i++) {
        store_row(own, i);
    }
}

void as_cpu_attention(const as_cpu_call *call, int64_t first, int64_t end, void *scratch) {
    tile own = {
        .call = call,
        .head = call->layer->attributes[AS_ATTENTION_HEAD],
        .value_head = call->layer->attributes[AS_ATTENTION_VALUE_HEAD],
        .keys = scratch,
    };
    own.pitch = as_round_up(own.value_head, COLUMNS);
    own.values = own.keys + KEYS * own.head;
    own.results = own.values + KEYS * own.pitch;
    own.queries = own.results + QUERIES * own.pitch;
    int64_t tiles_of_head = as_ceil_div(call->sizes[AS_ATTENTION_QUERIES], QUERIES);
    for (int64_t index = first; index < end; index++) {
        own.batch = index / tiles_of_head;
        own.first_query = index % tiles_of_head * QUERIES;
        run_tile(&own);
    }
}
