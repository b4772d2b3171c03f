/* Attention, spelled out as the attention pass then finds it, and the rotary embedding of its queries and
 * keys. */
#include <inttypes.h>
#include <math.h>

#include "core/import/translators.h"
#include "core/ops/common.h"
#include "core/ops/normalize.h"
#include "core/ops/pad.h"
#include "core/ops/reduce.h"

enum {
    QUERY,
    KEY,
    VALUE,
    MASK,
    PAST_KEY,
    PAST_VALUE,
    KEY_COUNTS
};

enum {
    SHOWN_SCORES = 3 /* among the outputs */
};

/* The dimensions of an operand. Scores have the keys in place of the width. */
enum {
    BATCH,
    HEADS,
    LENGTH,
    WIDTH
};

/* The stages of the scores, in the order of qk_matmul_output_mode. */
enum {
    SCALED,
    CAPPED,
    BIASED,
    WEIGHTS,
    STAGE_COUNT
};

static as_value *swap_heads_and_length(as_ir *ir, as_value *x) {
    return as_ir_transpose(ir, x, (as_order){{BATCH, LENGTH, HEADS, WIDTH, 4, 5}});
}

/* An input of three dimensions has its heads side by side in the last, and the attribute counts them. */
static as_value *split_heads(const as_translation *t, as_value *x, const char *attribute) {
    as_ir *ir = t->ir;
    if (!as_check_rank(ir, x, 3, 4) || !as_check_float(ir, x) || x->rank == 4) {
        return x;
    }
    int64_t heads = as_integer_attribute(t, attribute, 0);
    int64_t width = as_fixed_length(ir, x, 2, "the width of the heads");
    if (heads < 1 || width % heads != 0) {
        as_invalid(ir, "%s is %" PRId64 "; it must divide the width, %" PRId64, attribute, heads, width);
        return x;
    }
    x = as_ir_reshape(ir, x, &(as_shape){4, {x->dims[0], x->dims[1], heads, width / heads}});
    return as_failed(ir) ? x : swap_heads_and_length(ir, x);
}

/* Undoes split_heads of the first input. */
static as_value *join_heads(const as_translation *t, as_value *x) {
    if (t->inputs[0]->rank == 4 || as_failed(t->ir)) {
        return x;
    }
    as_shape joined = {
        3, {x->dims[BATCH], x->dims[LENGTH], as_mul(&t->ir->sizes, x->dims[HEADS], x->dims[WIDTH])}};
    return as_ir_reshape(t->ir, swap_heads_and_length(t->ir, x), &joined);
}

static as_value *after_past(const as_translation *t, int32_t index, int32_t past_index) {
    as_value *own = split_heads(t, t->inputs[index], "kv_num_heads");
    as_value *past = as_input(t, past_index);
    if (!past || !as_check_rank(t->ir, past, 4, 4)) {
        return own;
    }
    return as_ir_concat(t->ir, (as_value *[]){past, own}, 2, LENGTH);
}

/*
 * Splits the heads into one group for each head of the keys, which then broadcast without being copied. A
 * value that has no heads, or one for all, broadcasts too.
 */
static as_value *in_groups(as_ir *ir, as_value *x, as_size groups) {
    int32_t heads = x->rank - 3;
    if (heads < 0 || as_failed(ir)) {
        return x;
    }
    as_shape shape = as_shape_with_axis(x->shape, heads, x->dims[heads] == 1 ? 1 : groups);
    shape.dims[heads + 1] = x->dims[heads] == 1 ? 1 : as_div_down(&ir->sizes, x->dims[heads], groups);
    return as_ir_reshape(ir, x, &shape);
}

static as_value *out_of_groups(as_ir *ir, as_value *x, const as_value *q) {
    as_shape shape = q->shape;
    shape.dims[WIDTH] = x->dims[x->rank > 0 ? x->rank - 1 : 0];
    return as_ir_reshape(ir, x, &shape);
}

static as_value *minus_infinity(as_ir *ir) {
    return as_ir_scalar(ir, AS_F32, -INFINITY);
}

static as_value *bias_against(as_ir *ir, as_value *hidden) {
    return as_ir_binary(ir, AS_EW_MASK, hidden, minus_infinity(ir));
}

/* `sum` may be NULL. */
static as_value *plus(as_ir *ir, as_value *sum, as_value *term) {
    return sum ? as_ir_binary(ir, AS_EW_ADD, sum, term) : term;
}

/* From opset 24 on, a mask may be too short, and then hides the keys after its end. */
static as_value *mask_bias(const as_translation *t, as_value *mask, const as_value *k) {
    as_ir *ir = t->ir;
    as_size keys = k->dims[LENGTH];
    as_check_rank(ir, mask, 0, 4);
    mask = in_groups(ir, mask, k->dims[HEADS]);
    as_value *bias = mask->dtype == AS_BOOL ? bias_against(ir, as_ir_not(ir, mask))
                                            : as_ir_cast(ir, mask, t->inputs[QUERY]->dtype);
    if (t->opset < 24 || mask->rank == 0 || mask->dims[mask->rank - 1] == 1) {
        return bias;
    }
    as_size before[AS_MAX_RANK] = {0};
    as_size after[AS_MAX_RANK] = {0};
    as_size length = mask->dims[mask->rank - 1];
    as_require_at_least(ir, keys, length, "the mask must not be longer than the keys");
    after[mask->rank - 1] = as_settled(&ir->sizes, as_sub(&ir->sizes, keys, length));
    return as_ir_pad(ir, bias, before, after, AS_PAD_CONSTANT, minus_infinity(ir));
}

/* The last key that each causal query sees. Queries follow the past, or else end with the counted keys. */
static as_value *last_seen_keys(const as_translation *t, as_size queries, as_value *counts) {
    as_ir *ir = t->ir;
    const as_value *past = as_input(t, PAST_KEY);
    as_size first = past ? past->dims[LENGTH] : counts ? as_mul(&ir->sizes, queries, -1) : 0;
    as_value *places = as_ir_unsqueeze(ir, as_ir_iota(ir, AS_I64, first, 1, queries), 1);
    return plus(ir, past ? NULL : counts, places);
}

/* All that is added to the grouped scores, or NULL. */
static as_value *read_bias(const as_translation *t, as_size queries, const as_value *k) {
    as_ir *ir = t->ir;
    as_size keys = k->dims[LENGTH];
    as_value *bias = as_input(t, MASK) ? mask_bias(t, t->inputs[MASK], k) : NULL;
    as_value *counts = as_input(t, KEY_COUNTS) ? as_along_axis(ir, t->inputs[KEY_COUNTS], BATCH, 5) : NULL;
    if (counts) {
        as_value *hidden = as_ir_binary(ir, AS_EW_LESS, counts, as_ir_iota(ir, AS_I64, 1, 1, keys));
        bias = plus(ir, bias, bias_against(ir, hidden));
    }
    if (as_integer_attribute(t, "is_causal", 0)) {
        as_value *last_seen = last_seen_keys(t, queries, counts);
        as_value *hidden = as_ir_binary(ir, AS_EW_LESS, last_seen, as_ir_iota(ir, AS_I64, 0, 1, keys));
        bias = plus(ir, bias, bias_against(ir, hidden));
    }
    return bias;
}

/* The softmax of a query that sees no key is NaN. PyTorch gives zeros there. */
static as_value *weights_of(const as_translation *t, as_value *scores) {
    as_ir *ir = t->ir;
    unsigned keys = 1U << (scores->rank - 1);
    as_value *weights = as_ir_normalize(ir, scores, AS_NORMALIZE_SOFTMAX, keys, 0);
    if (!as_input(t, MASK) && !as_input(t, KEY_COUNTS)) {
        return weights;
    }
    as_value *most = as_ir_reduce(ir, scores, NULL, (as_reduction){AS_REDUCE_MAX, keys, 1});
    as_value *all_hidden = as_ir_binary(ir, AS_EW_EQUAL, most, minus_infinity(ir));
    return as_ir_binary(ir, AS_EW_MASK, as_ir_not(ir, all_hidden), weights);
}

static void check_operands(const as_translation *t, const as_value *q, const as_value *k, const as_value *v) {
    as_ir *ir = t->ir;
    if (!as_input(t, PAST_KEY) != !as_input(t, PAST_VALUE)) {
        as_invalid(ir, "past_key and past_value must be given together");
    }
    as_require_equal(ir, k->dims[HEADS], v->dims[HEADS], "keys and values must have equally many heads");
    as_require_at_least(ir, k->dims[HEADS], 1, "the keys must have a head");
    as_require_equal(ir, 0, as_mod(&ir->sizes, q->dims[HEADS], k->dims[HEADS]),
                     "the number of key heads must divide that of query heads");
    as_require_equal(ir, q->dims[BATCH], k->dims[BATCH], "queries and keys must have one batch");
    as_require_equal(ir, q->dims[BATCH], v->dims[BATCH], "queries and values must have one batch");
}

static as_value *scaled_scores(const as_translation *t, as_value *q, as_value *k) {
    as_ir *ir = t->ir;
    double scale = as_has_attribute(t, "scale")
                       ? as_real_attribute(t, "scale", 1)
                       : 1 / sqrt((double)as_fixed_length(ir, q, WIDTH, "the width of a head"));
    as_value *columns = as_ir_transpose(ir, k, (as_order){{BATCH, HEADS, WIDTH, LENGTH, 4, 5}});
    as_value *product =
        as_ir_matmul(ir, in_groups(ir, q, k->dims[HEADS]), as_ir_unsqueeze(ir, columns, HEADS + 1));
    return as_ir_with_scalar(ir, AS_EW_MUL, product, scale);
}

static as_value *capped(const as_translation *t, as_value *scores) {
    float cap = as_real_attribute(t, "softcap", 0);
    if (cap > 0) {
        as_value *share = as_ir_unary(t->ir, AS_EW_TANH, as_ir_with_scalar(t->ir, AS_EW_DIV, scores, cap));
        return as_ir_with_scalar(t->ir, AS_EW_MUL, share, cap);
    }
    return scores;
}

/* Until ONNX 1.21 the mask came before the cap, also in this numbering. A file does not say which it means.
 */
static void check_shown_stage(const as_translation *t, int64_t shown, bool is_capped, bool is_biased) {
    bool is_wanted = as_wants_output(t, SHOWN_SCORES);
    if (is_wanted && (shown == CAPPED ? is_capped || is_biased : shown == BIASED && is_capped && is_biased)) {
        as_unsupported(t->ir,
                       "its output qk_matmul_output in mode %" PRId64
                       " has one meaning up to ONNX 1.21 and another since; leave it out, or use mode 0 or 3",
                       shown);
    }
}

/* A softmax always computes in f32, so softmax_precision changes nothing. */
void as_translate_attention(const as_translation *t) {
    as_ir *ir = t->ir;
    as_value *q = split_heads(t, t->inputs[QUERY], "q_num_heads");
    as_value *k = after_past(t, KEY, PAST_KEY);
    as_value *v = after_past(t, VALUE, PAST_VALUE);
    int64_t shown = as_integer_attribute(t, "qk_matmul_output_mode", SCALED);
    if (shown < 0 || shown >= STAGE_COUNT) {
        as_invalid(ir, "qk_matmul_output_mode is %" PRId64 "; it must be from 0 to 3", shown);
        return;
    }
    check_operands(t, q, k, v);
    if (as_failed(ir)) {
        return;
    }
    as_value *bias = read_bias(t, q->dims[LENGTH], k);
    as_value *scores[STAGE_COUNT];
    scores[SCALED] = scaled_scores(t, q, k);
    scores[CAPPED] = capped(t, scores[SCALED]);
    scores[BIASED] = bias ? plus(ir, scores[CAPPED], bias) : scores[CAPPED];
    check_shown_stage(t, shown, scores[CAPPED] != scores[SCALED], bias != NULL);
    if (as_failed(ir)) {
        return;
    }
    scores[WEIGHTS] = weights_of(t, scores[BIASED]);
    as_value *out = as_ir_matmul(ir, scores[WEIGHTS], as_ir_unsqueeze(ir, v, HEADS + 1));
    as_value *results[] = {join_heads(t, out_of_groups(ir, out, q)), k, v,
                           out_of_groups(ir, scores[shown], q)};
    for (int32_t i = 0; i < t->node->output_count && i < (int32_t)AS_COUNT(results); i++) {
        t->outputs[i] = as_ir_cast(ir, results[i], i == VALUE ? v->dtype : q->dtype);
    }
}

/* What a Gather along the first axis gives. */
static as_value *gather_rows(const as_translation *t, as_value *table, as_value *indices) {
    as_value *rows = &t->ir->placeholder;
    as_translation gather = *t;
    gather.inputs = (as_value *[]){table, indices, NULL, NULL};
    gather.outputs = &rows;
    as_translate_gather(&gather);
    return rows;
}

/* The cosines or sines of input `index`, as batch by 1 by length by `pairs`. */
static as_value *read_angles(const as_translation *t, int32_t index, int64_t pairs) {
    as_ir *ir = t->ir;
    as_value *angles = t->inputs[index];
    if (as_input(t, 3) && as_check_rank(ir, angles, 2, 2) && as_check_rank(ir, t->inputs[3], 2, 2)) {
        angles = gather_rows(t, angles, t->inputs[3]);
    }
    if (as_check_rank(ir, angles, 3, 3)) {
        as_require_equal(ir, pairs, angles->dims[2], "there must be an angle for each rotated pair");
    }
    return as_ir_unsqueeze(ir, angles, HEADS);
}

/* Rotates the first `pairs` pairs of each head. A pair is two neighbours, or one element of each half. */
static as_value *rotate(const as_translation *t, as_value *x, int64_t pairs) {
    as_ir *ir = t->ir;
    bool interleaved = as_integer_attribute(t, "interleaved", 0) != 0;
    as_value *cosines = read_angles(t, 1, pairs);
    as_value *sines = read_angles(t, 2, pairs);
    as_value *real = as_ir_slice(ir, x, WIDTH, 0, pairs, 1 + interleaved);
    as_value *imaginary = as_ir_slice(ir, x, WIDTH, interleaved ? 1 : pairs, pairs, 1 + interleaved);
    as_value *parts[2];
    for (int i = 0; i < 2; i++) {
        as_value *first = as_ir_binary(ir, AS_EW_MUL, real, i == 0 ? cosines : sines);
        as_value *second = as_ir_binary(ir, AS_EW_MUL, imaginary, i == 0 ? sines : cosines);
        as_value *part = as_ir_binary(ir, i == 0 ? AS_EW_SUB : AS_EW_ADD, first, second);
        parts[i] = as_ir_unsqueeze(ir, part, WIDTH + interleaved);
    }
    as_shape shape = x->shape;
    shape.dims[WIDTH] = 2 * pairs;
    return as_ir_reshape(ir, as_ir_concat(ir, parts, 2, WIDTH + interleaved), &shape);
}

void as_translate_rotary_embedding(const as_translation *t) {
    as_ir *ir = t->ir;
    as_value *x = split_heads(t, t->inputs[0], "num_heads");
    int64_t width = as_fixed_length(ir, x, WIDTH, "the width of a head");
    int64_t rotated = as_integer_attribute(t, "rotary_embedding_dim", 0);
    rotated = rotated == 0 ? width : rotated;
    if (rotated < 0 || rotated > width || rotated % 2 != 0) {
        as_invalid(
            ir, "it rotates %" PRId64 " elements; that must be even, and at most the %" PRId64 " of a head",
            rotated, width);
    }
    if (as_failed(ir)) {
        return;
    }
    as_value *parts[] = {rotate(t, x, rotated / 2), NULL};
    parts[1] = as_ir_slice(ir, x, WIDTH, rotated, width - rotated, 1);
    t->outputs[0] = join_heads(t, as_ir_concat(ir, parts, rotated < width ? 2 : 1, WIDTH));
}
