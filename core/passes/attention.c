/*
 * Finds attention, however an exporter spells it: a product with the softmax of another product. On the way
 * from one to the other there may be scales, sums, masks and casts in any order, and a guard that turns NaN
 * into 0.
 */
#include "core/ops/attention.h"

#include <math.h>

#include "core/base/dtype.h"
#include "core/base/integer.h"
#include "core/ops/ops.h"
#include "core/ops/reduce.h"
#include "core/passes/masks.h"
#include "core/passes/passes.h"

enum {
    MAX_STEPS_FROM_PRODUCT = 6,
    MAX_NESTED_SUMS = 3
};

typedef struct finder {
    int32_t *read_counts; /* by value */
    int32_t value_count;  /* that have one */
    as_mask_reader *masks;
} finder;

/* The scores so far are (keep ? scale * product : 0) + bias_scale * bias. */
typedef struct terms {
    const as_ir_node *product;
    as_value *bias, *keep; /* or NULL */
    double scale, bias_scale;
} terms;

static bool is_read(const finder *state, const as_value *value, int32_t times) {
    return value->id < state->value_count && state->read_counts[value->id] == times;
}

static as_value *operand(const as_value *value, int32_t index) {
    return value->producer->inputs[index];
}

/* The value that this one is a fixed multiple above 0 of, or NULL. */
static as_value *before_scaling(const as_value *value, double *factor) {
    for (int32_t i = 0; as_operation_of(value) == AS_EW_MUL && i < 2; i++) {
        as_value *other = operand(value, 1 - i);
        if (as_value_is_scalar(operand(value, i), factor) && *factor > 0 &&
            as_shapes_are_identical(&other->shape, &value->shape)) {
            return other;
        }
    }
    return NULL;
}

static as_value *unscaled(as_value *value, double *scale) {
    double factor;
    as_value *inner = before_scaling(value, &factor);
    *scale *= inner ? factor : 1;
    return inner ? inner : value;
}

static bool is_float_cast(const as_value *value) {
    return as_made_by(value, &as_cast_op) && as_dtype_is_float(operand(value, 0)->dtype);
}

/* The operand of the value's node through which the product of queries and keys comes, or AS_NONE. */
static int32_t way_to_product(const as_value *value, int steps_left);

static bool leads_to_product(const as_value *value, const as_shape *shape, int steps_left) {
    return as_shapes_are_identical(&value->shape, shape) &&
           (as_made_by(value, &as_matmul_op) || way_to_product(value, steps_left) != AS_NONE);
}

static int32_t way_to_product(const as_value *value, int steps_left) {
    double factor;
    const as_value *scaled = before_scaling(value, &factor);
    as_elementwise op = as_operation_of(value);
    for (int32_t i = 0; steps_left > 0 && value->producer && i < value->producer->input_count; i++) {
        bool passes = is_float_cast(value) || op == AS_EW_ADD || (op == AS_EW_MASK && i == 1) ||
                      (scaled && operand(value, i) == scaled);
        if (passes && leads_to_product(operand(value, i), &value->shape, steps_left - 1)) {
            return i;
        }
    }
    return AS_NONE;
}

static void add_bias(as_ir *ir, terms *found, as_value *bias) {
    if (!found->bias) {
        found->bias_scale = 1;
        as_value *source = as_before_reshapes(bias);
        as_value *inner = unscaled(source, &found->bias_scale);
        found->bias = inner == source ? bias : as_ir_reshape(ir, inner, &bias->shape);
        return;
    }
    as_value *earlier = found->bias_scale == 1
                            ? found->bias
                            : as_ir_with_scalar(ir, AS_EW_MUL, found->bias, found->bias_scale);
    found->bias = as_ir_binary(ir, AS_EW_ADD, earlier, bias);
    found->bias_scale = 1;
}

/* The value leads to a product. This adds the nodes that join several biases or masks into one of each. */
static terms gather_terms(as_ir *ir, const as_value *value, int steps_left) {
    if (as_made_by(value, &as_matmul_op)) {
        return (terms){.product = value->producer, .scale = 1, .bias_scale = 1};
    }
    int32_t way = way_to_product(value, steps_left);
    terms found = gather_terms(ir, operand(value, way), steps_left - 1);
    double factor;
    if (before_scaling(value, &factor)) {
        found.scale *= factor;
        found.bias_scale *= factor;
    } else if (as_operation_of(value) == AS_EW_ADD) {
        add_bias(ir, &found, operand(value, 1 - way));
    } else if (as_operation_of(value) == AS_EW_MASK) {
        as_value *keep = operand(value, 0);
        found.keep = found.keep ? as_ir_binary(ir, AS_EW_MIN, found.keep, keep) : keep;
        found.bias = found.bias ? as_ir_binary(ir, AS_EW_MASK, keep, found.bias) : NULL;
    }
    return found;
}

/* Whether a term of the bias can be the layer's mask, given that which replaces products, if any. */
static bool can_be_mask(const as_mask *term, const as_mask *replacing, double scale) {
    return replacing->count == 0 ||
           (as_mask_includes(term, replacing) &&
            (term->count == replacing->count || scale * term->outside <= AS_OVERWHELMING_FILL));
}

/* Takes one term that is a mask out of a sum, which becomes NULL if nothing is left. */
static bool take_mask(as_ir *ir, const finder *state, as_value **sum, double scale, as_mask *mask,
                      int depth) {
    as_mask term;
    if (as_read_mask(state->masks, *sum, 0, &term) && can_be_mask(&term, mask, scale)) {
        *mask = term;
        mask->outside *= scale;
        *sum = NULL;
        return true;
    }
    if (depth == MAX_NESTED_SUMS || as_operation_of(*sum) != AS_EW_ADD) {
        return false;
    }
    /* A causal or windowed term comes first, as it is the one that grows with the square of the length. */
    bool second_is_band =
        as_read_mask(state->masks, operand(*sum, 1), 0, &term) && as_mask_has_diagonal(&term);
    for (int32_t i = 0; i < 2; i++) {
        as_value *part = operand(*sum, i ^ second_is_band);
        as_value *other = operand(*sum, !(i ^ second_is_band));
        if (take_mask(ir, state, &part, scale, mask, depth + 1)) {
            *sum = part ? as_ir_binary(ir, AS_EW_ADD, part, other) : other;
            return true;
        }
    }
    return false;
}

static void add_diagonal(as_sizes *sizes, const as_condition *condition, as_attention *attention) {
    if (condition->negated) {
        as_size first = as_add(sizes, condition->last_diagonal, 1);
        attention->first = attention->has_first ? as_greater(sizes, attention->first, first) : first;
        attention->has_first = true;
    } else {
        as_size last = condition->last_diagonal;
        attention->last = attention->has_last ? as_lesser(sizes, attention->last, last) : last;
        attention->has_last = true;
    }
}

/* Moves what it can of the terms' masks into the attention's band and fill. */
static void read_masks(as_ir *ir, const finder *state, terms *found, as_attention *attention) {
    as_mask mask = {0};
    if (found->keep && !as_read_mask(state->masks, found->keep, 1, &mask)) {
        mask = (as_mask){{{.truth = found->keep}}, 1, 0};
    }
    attention->replaces = mask.count > 0;
    if (found->bias) {
        take_mask(ir, state, &found->bias, found->bias_scale, &mask, 0);
    }
    attention->fill = mask.count > 0 ? mask.outside : 0;
    found->keep = NULL;
    for (int32_t i = 0; i < mask.count; i++) {
        as_value *truth = mask.conditions[i].truth;
        if (truth) {
            truth = mask.conditions[i].negated ? as_ir_not(ir, truth) : truth;
            found->keep = found->keep ? as_ir_binary(ir, AS_EW_MIN, found->keep, truth) : truth;
        } else {
            add_diagonal(&ir->sizes, &mask.conditions[i], attention);
        }
    }
}

/* If the value is `x == number`, gives x. Otherwise NULL, also for NULL. */
static as_value *compared_with(const as_value *value, double number) {
    double scalar;
    return value && as_operation_of(value) == AS_EW_EQUAL && as_value_is_scalar(operand(value, 1), &scalar) &&
                   scalar == number
               ? operand(value, 0)
               : NULL;
}

/* For Where(condition, 0, x) as as_ir_select spells it, or its mask alone, gives x. Otherwise NULL. */
static as_value *before_zeroing(const as_value *value, const as_value **condition) {
    double scalar;
    if (as_operation_of(value) == AS_EW_ADD && as_operation_of(operand(value, 0)) == AS_EW_MASK &&
        as_value_is_scalar(operand(operand(value, 0), 1), &scalar) && scalar == 0 &&
        as_shapes_are_identical(&operand(value, 1)->shape, &value->shape)) {
        value = operand(value, 1);
    }
    *condition = as_operation_of(value) == AS_EW_MASK ? compared_with(operand(value, 0), 0) : NULL;
    return *condition && as_shapes_are_identical(&operand(value, 1)->shape, &value->shape) ? operand(value, 1)
                                                                                           : NULL;
}

static bool is_softmax(const as_value *value) {
    return as_softmax_axes(value) == 1U << (value->rank - 1);
}

/* What zeroing the weights on this condition guards against. */
static as_attention_guard guard_of(const as_value *condition, const as_value *weights) {
    if (as_operation_of(condition) == AS_EW_IS_NAN && operand(condition, 0) == weights) {
        return AS_GUARD_NAN;
    }
    const as_value *most = compared_with(condition, -INFINITY);
    const as_reduction *reduction = most ? as_made_by(most, &as_reduce_op) : NULL;
    bool tests_row = reduction && is_softmax(weights) && reduction->mode == AS_REDUCE_MAX &&
                     reduction->axis_bits == as_softmax_axes(weights) &&
                     operand(most, 0) == operand(weights, 0);
    return tests_row ? AS_GUARD_EMPTY : AS_GUARD_NONE;
}

/* The scores whose softmax along the last axis these weights are, or NULL, also if others read the weights.
 */
static as_value *find_scores(const finder *state, as_value *weights, as_attention *attention) {
    int32_t reads = 1;
    for (int i = 0; i < MAX_STEPS_FROM_PRODUCT && is_read(state, weights, reads); i++) {
        if (is_softmax(weights)) {
            return operand(weights, 0);
        }
        const as_value *condition;
        as_value *unguarded = before_zeroing(weights, &condition);
        as_attention_guard guard = unguarded ? guard_of(condition, unguarded) : AS_GUARD_NONE;
        if (guard == AS_GUARD_NONE && !is_float_cast(weights)) {
            break;
        }
        attention->guard = as_max(attention->guard, guard);
        weights = unguarded ? unguarded : operand(weights, 0);
        reads = guard == AS_GUARD_NAN ? 2 : 1;
    }
    return NULL;
}

static bool is_head(as_size length) {
    return length >= 1 && length <= AS_MAX_HEAD;
}

/* The keys by rows, from the right factor of the product. A scale may stand on either side of its transpose.
 */
static as_value *find_keys(as_ir *ir, as_value *factor, double *scale) {
    factor = unscaled(factor, scale);
    as_order order;
    if (as_transpose_order(factor, &order)) {
        factor = as_ir_transpose(ir, unscaled(operand(factor, 0), scale), order);
    }
    return as_ir_transpose(ir, factor, as_order_move(as_plain_order(), factor->rank - 1, factor->rank - 2));
}

static as_value *find_attention(as_ir *ir, const as_ir_node *node, void *context) {
    const as_value *out = node->outputs[0];
    as_attention attention = {0};
    if (!as_made_by(out, &as_matmul_op) || out->rank > AS_ATTENTION_BATCH_RANK + 2 ||
        !is_head(out->dims[out->rank - 1])) {
        return NULL;
    }
    const as_value *scores = find_scores(context, node->inputs[0], &attention);
    as_origin *origin = scores && leads_to_product(scores, &scores->shape, MAX_STEPS_FROM_PRODUCT)
                            ? as_ir_allocate(ir, 1, sizeof *origin)
                            : NULL;
    if (!origin) {
        return NULL;
    }
    terms found = gather_terms(ir, scores, MAX_STEPS_FROM_PRODUCT);
    as_value *const *factors = found.product->inputs;
    as_value *q = unscaled(factors[0], &found.scale);
    as_value *k = find_keys(ir, factors[1], &found.scale);
    /* Products with weights are faster as convolutions. */
    bool has_weights =
        factors[1]->storage == AS_STORAGE_CONSTANT || node->inputs[1]->storage == AS_STORAGE_CONSTANT;
    if (as_failed(ir) || has_weights || !is_head(q->dims[q->rank - 1]) || !isnormal((float)found.scale) ||
        !isnormal((float)found.bias_scale)) {
        return NULL;
    }
    *origin = (as_origin){.op = "Attention", .name = node->origin->name};
    ir->origin = origin;
    read_masks(ir, context, &found, &attention);
    attention.scale = found.scale;
    attention.bias_scale = found.bias_scale;
    return as_ir_attention(ir, (as_value *[]){q, k, node->inputs[1], found.bias, found.keep}, attention);
}

void as_pass_attention(as_ir *ir) {
    finder state = {as_ir_allocate(ir, ir->value_count, sizeof *state.read_counts), ir->value_count,
                    as_mask_reader_create(ir)};
    for (int32_t i = 0; state.read_counts && i < ir->node_count; i++) {
        for (int32_t j = 0; j < ir->nodes[i]->input_count; j++) {
            state.read_counts[ir->nodes[i]->inputs[j] ? ir->nodes[i]->inputs[j]->id : 0]++;
        }
    }
    for (int32_t i = 0; state.read_counts && i < ir->output_count; i++) {
        state.read_counts[ir->outputs[i].value->id]++;
    }
    as_ir_rewrite(ir, find_attention, &state);
    as_pass_prune(ir);
}
