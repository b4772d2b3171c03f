/* Softmax and the normalizations. */
#include <inttypes.h>

#include "core/import/translators.h"
#include "core/ir/host.h"
#include "core/ops/common.h"
#include "core/ops/conv.h"
#include "core/ops/normalize.h"
#include "core/ops/pool.h"
#include "core/ops/reduce.h"

static as_value *reduce(as_ir *ir, as_value *x, as_reduce_mode mode, unsigned axis_bits) {
    return as_ir_reduce(ir, x, NULL, (as_reduction){mode, axis_bits, 1});
}

static unsigned read_softmax_axes(const as_translation *t) {
    int32_t rank = t->inputs[0]->rank;
    bool flattens = t->opset < 13;
    int32_t axis = as_axis_attribute(t, "axis", flattens && rank > 1 ? 1 : -1, rank);
    return as_axis_range(axis, flattens ? rank : axis + 1);
}

void as_translate_softmax(const as_translation *t) {
    t->outputs[0] = as_ir_normalize(t->ir, t->inputs[0], AS_NORMALIZE_SOFTMAX, read_softmax_axes(t), 0);
}

/* The logarithm of a softmax would be minus infinity wherever that underflows. */
void as_translate_log_softmax(const as_translation *t) {
    as_ir *ir = t->ir;
    as_value *x = t->inputs[0];
    unsigned axis_bits = read_softmax_axes(t);
    as_value *shifted = as_ir_binary(ir, AS_EW_SUB, x, reduce(ir, x, AS_REDUCE_MAX, axis_bits));
    as_value *sum = reduce(ir, as_ir_unary(ir, AS_EW_EXP, shifted), AS_REDUCE_SUM, axis_bits);
    t->outputs[0] = as_ir_binary(ir, AS_EW_SUB, shifted, as_ir_unary(ir, AS_EW_LOG, sum));
}

/* Places count down to 1, so the first maximum has the highest. NaN counts as a maximum. */
void as_translate_hardmax(const as_translation *t) {
    as_ir *ir = t->ir;
    as_value *x = t->inputs[0];
    unsigned axis_bits = read_softmax_axes(t);
    as_shape row = x->shape;
    for (int32_t d = 0; d < x->rank; d++) {
        row.dims[d] = axis_bits >> d & 1 ? x->dims[d] : 1;
    }
    as_size count = as_element_count(&ir->sizes, &row);
    as_value *places = as_ir_reshape(ir, as_ir_iota(ir, AS_I64, count, -1, count), &row);
    as_value *is_most = as_ir_binary(ir, AS_EW_EQUAL, x, reduce(ir, x, AS_REDUCE_MAX, axis_bits));
    is_most = as_ir_binary(ir, AS_EW_MAX, is_most, as_ir_unary(ir, AS_EW_IS_NAN, x));
    as_value *first = reduce(ir, as_ir_binary(ir, AS_EW_MASK, is_most, places), AS_REDUCE_MAX, axis_bits);
    t->outputs[0] = as_ir_cast(ir, as_ir_binary(ir, AS_EW_EQUAL, places, first), x->dtype);
}

static float read_epsilon(const as_translation *t) {
    return as_real_attribute(t, "epsilon", 1e-5F);
}

/* An epsilon stays in f32, whatever type the model has. */
static as_value *deviation(const as_translation *t, as_value *variance) {
    return as_ir_unary(t->ir, AS_EW_SQRT, as_ir_with_scalar(t->ir, AS_EW_ADD, variance, read_epsilon(t)));
}

static as_value *inverse_deviation(const as_translation *t, as_value *variance) {
    return as_ir_unary(t->ir, AS_EW_RECIPROCAL, deviation(t, variance));
}

/* Before opset 14, further outputs are what asks for training. */
static bool is_training(const as_translation *t) {
    bool trains = as_integer_attribute(t, "training_mode", 0) != 0;
    for (int32_t i = 1; i < t->node->output_count; i++) {
        trains = trains || as_wants_output(t, i);
    }
    return trains;
}

/* Replaces the mean and variance with the batch's own, and gives the running ones as outputs 1 and 2. */
static void use_batch_statistics(const as_translation *t, as_value **statistics) {
    as_ir *ir = t->ir;
    as_value *x = t->inputs[0];
    bool by_channel = as_integer_attribute(t, "spatial", 1) != 0;
    unsigned axis_bits = by_channel ? as_axis_range(0, x->rank) & ~2U : 1;
    double momentum = as_real_attribute(t, "momentum", 0.9F);
    as_value *mean = reduce(ir, x, AS_REDUCE_MEAN, axis_bits);
    as_value *own[] = {mean, as_ir_reduce(ir, x, mean, (as_reduction){AS_REDUCE_VARIANCE, axis_bits, 1})};
    for (int32_t i = 0; i < 2; i++) {
        as_value *kept = as_ir_with_scalar(ir, AS_EW_MUL, statistics[i], momentum);
        statistics[i] = as_ir_reshape(ir, own[i], &statistics[i]->shape);
        if (as_wants_output(t, 1 + i)) {
            as_value *added = as_ir_with_scalar(ir, AS_EW_MUL, statistics[i], 1 - momentum);
            t->outputs[1 + i] = as_ir_binary(ir, AS_EW_ADD, kept, added);
        }
    }
}

/* Before opset 9, parameters may be for each element. */
void as_translate_batch_norm(const as_translation *t) {
    as_ir *ir = t->ir;
    as_value *x = t->inputs[0];
    as_value *statistics[] = {t->inputs[3], t->inputs[4]};
    if (as_check_rank(ir, x, 1, AS_MAX_RANK) && is_training(t)) {
        use_batch_statistics(t, statistics);
    }
    as_value *scale = as_ir_binary(ir, AS_EW_DIV, t->inputs[1], deviation(t, statistics[1]));
    as_value *shift =
        as_ir_binary(ir, AS_EW_SUB, t->inputs[2], as_ir_binary(ir, AS_EW_MUL, statistics[0], scale));
    if (as_integer_attribute(t, "spatial", 1) != 0 || scale->rank == 1) {
        scale = as_along_axis(ir, scale, 1, x->rank);
        shift = as_along_axis(ir, shift, 1, x->rank);
    }
    t->outputs[0] = as_ir_binary(ir, AS_EW_ADD, as_ir_binary(ir, AS_EW_MUL, x, scale), shift);
}

static unsigned read_trailing_axes(const as_translation *t) {
    int32_t rank = t->inputs[0]->rank;
    return as_axis_range(as_axis_attribute(t, "axis", -1, rank), rank);
}

void as_translate_layer_norm(const as_translation *t) {
    as_ir *ir = t->ir;
    as_value *x = t->inputs[0];
    unsigned axis_bits = read_trailing_axes(t);
    as_value *out =
        as_ir_binary(ir, AS_EW_MUL, as_ir_normalize(ir, x, AS_NORMALIZE_STANDARD, axis_bits, read_epsilon(t)),
                     t->inputs[1]);
    t->outputs[0] = as_input(t, 2) ? as_ir_binary(ir, AS_EW_ADD, out, t->inputs[2]) : out;
    if (t->node->output_count > 1) {
        t->outputs[1] = reduce(ir, x, AS_REDUCE_MEAN, axis_bits);
    }
    if (t->node->output_count > 2) {
        t->outputs[2] = inverse_deviation(
            t, as_ir_reduce(ir, x, t->outputs[1], (as_reduction){AS_REDUCE_VARIANCE, axis_bits, 1}));
    }
}

void as_translate_rms_norm(const as_translation *t) {
    as_ir *ir = t->ir;
    as_value *x = t->inputs[0];
    as_value *factor = inverse_deviation(t, reduce(ir, x, AS_REDUCE_VARIANCE, read_trailing_axes(t)));
    t->outputs[0] = as_ir_binary(ir, AS_EW_MUL, as_ir_binary(ir, AS_EW_MUL, x, factor), t->inputs[1]);
}

/* A norm of 0 gives 0. */
void as_translate_lp_norm(const as_translation *t) {
    as_ir *ir = t->ir;
    as_value *x = t->inputs[0];
    unsigned axis_bits = 1U << as_axis_attribute(t, "axis", -1, x->rank);
    int64_t p = as_integer_attribute(t, "p", 2);
    if (p != 1 && p != 2) {
        as_invalid(ir, "p is %" PRId64 "; it must be 1 or 2", p);
    }
    as_value *norm = p == 1 ? reduce(ir, as_ir_unary(ir, AS_EW_ABS, x), AS_REDUCE_SUM, axis_bits)
                            : as_ir_unary(ir, AS_EW_SQRT, reduce(ir, x, AS_REDUCE_SUM_SQUARES, axis_bits));
    t->outputs[0] = as_ir_binary(ir, AS_EW_MASK, norm, as_ir_binary(ir, AS_EW_DIV, x, norm));
}

/* The channels are pooled as a signal is. The cast up keeps the squares out of 16 bits. */
void as_translate_local_response_norm(const as_translation *t) {
    as_ir *ir = t->ir;
    as_value *x = t->inputs[0];
    int64_t size = as_integer_attribute(t, "size", 0);
    if (size < 1 || size > AS_MAX_WINDOW) {
        as_invalid(ir, "its size is %" PRId64 "; it must be from 1 to %d", size, AS_MAX_WINDOW);
    }
    if (!as_check_rank(ir, x, 2, AS_MAX_RANK) || !as_check_float(ir, x) || as_failed(ir)) {
        return;
    }
    const as_window window = {
        {1, size}, {1, 1}, {1, 1}, .before = {0, (size - 1) / 2}, .after = {0, size / 2}};
    as_value *wide = as_ir_cast(ir, x, AS_F64);
    as_value *squares =
        as_ir_transpose(ir, as_ir_binary(ir, AS_EW_MUL, wide, wide), as_channels_last(x->rank));
    as_shape rows = {3, {x->dims[0], as_product_of(&ir->sizes, &x->shape, 2, x->rank), x->dims[1]}};
    as_value *means =
        as_ir_pool(ir, as_ir_reshape(ir, squares, &rows), &window, AS_POOL_MEAN_WITH_PADDING, false);
    means = as_ir_transpose(ir, as_ir_reshape(ir, means, &squares->shape),
                            as_order_move(as_plain_order(), x->rank - 1, 1));
    as_value *base = as_ir_with_scalar(ir, AS_EW_MUL, means, as_real_attribute(t, "alpha", 1e-4F));
    base = as_ir_with_scalar(ir, AS_EW_ADD, base, as_real_attribute(t, "bias", 1));
    as_value *factor = as_ir_with_scalar(ir, AS_EW_POW, base, -as_real_attribute(t, "beta", 0.75F));
    t->outputs[0] = as_ir_cast(ir, as_ir_binary(ir, AS_EW_MUL, wide, factor), x->dtype);
}

void as_translate_mean_variance_norm(const as_translation *t) {
    as_ir *ir = t->ir;
    as_value *x = t->inputs[0];
    as_list axes = as_attribute_list(t, "axes");
    unsigned axis_bits =
        as_axis_bits(t, axes.given ? axes : (as_list){true, 3, (as_size[]){0, 2, 3}}, x->rank);
    as_value *mean = reduce(ir, x, AS_REDUCE_MEAN, axis_bits);
    as_value *variance = as_ir_reduce(ir, x, mean, (as_reduction){AS_REDUCE_VARIANCE, axis_bits, 1});
    as_value *spread = as_ir_with_scalar(ir, AS_EW_ADD, as_ir_unary(ir, AS_EW_SQRT, variance), 1e-9);
    t->outputs[0] = as_ir_binary(ir, AS_EW_DIV, as_ir_binary(ir, AS_EW_SUB, x, mean), spread);
}

static bool is_all(as_ir *ir, const as_value *values, double wanted) {
    as_walk walk;
    bool all = values->storage == AS_STORAGE_CONSTANT && as_walk_start(ir, &values->view, &walk) &&
               as_spend(ir, walk.count);
    for (int64_t i = 0; all && i < walk.count; i++, as_walk_next(&walk)) {
        all = as_literal_real(&values->view.buffer->literal, walk.at) == wanted;
    }
    return all;
}

/* Applies input 1 as a scale or input 2 as a shift. It has a value for each channel, or for each group. */
static as_value *apply_parameter(const as_translation *t, as_value *x, int32_t index, int64_t group) {
    as_ir *ir = t->ir;
    as_value *values = t->inputs[index];
    if (values->rank == 1 && group > 1 && values->dims[0] != x->dims[1]) {
        if (is_all(ir, values, index == 1)) {
            return x;
        }
        as_require_equal(ir, x->dims[1], as_mul(&ir->sizes, values->dims[0], group),
                         "there must be a value for each channel or group");
        as_value *repeated = as_ir_expand(ir, as_ir_unsqueeze(ir, values, 1), &(as_shape){1, {group}});
        values = as_ir_reshape(ir, repeated, &(as_shape){1, {x->dims[1]}});
    }
    return as_ir_binary(ir, index == 1 ? AS_EW_MUL : AS_EW_ADD, x, as_along_axis(ir, values, 1, x->rank));
}

/* `group` is the number of channels that share their statistics. */
static as_value *group_norm(const as_translation *t, as_value *x, int64_t group) {
    as_ir *ir = t->ir;
    as_reduction reduction = {AS_REDUCE_MEAN, as_axis_range(2, x->rank), group};
    as_value *mean = as_ir_reduce(ir, x, NULL, reduction);
    reduction.mode = AS_REDUCE_VARIANCE;
    as_value *factor = inverse_deviation(t, as_ir_reduce(ir, x, mean, reduction));
    /* The scale joins the statistics, which leaves the last layer a side for a residual. */
    factor = apply_parameter(t, factor, 1, group);
    as_value *out = as_ir_binary(ir, AS_EW_MUL, as_ir_binary(ir, AS_EW_SUB, x, mean), factor);
    return apply_parameter(t, out, 2, group);
}

/* PyTorch writes a group norm as an instance norm of batch by groups by the rest, between two Reshapes. */
void as_translate_instance_norm(const as_translation *t) {
    as_value *x = t->inputs[0];
    as_value *image = as_before_reshapes(x);
    as_check_rank(t->ir, x, 3, AS_MAX_RANK);
    as_size groups = x->dims[1];
    as_size channels = image->dims[1];
    bool was_reshaped = image->rank >= 3 && image->dims[0] == x->dims[0] && as_is_fixed(channels) &&
                        groups >= 1 && channels >= groups && channels % groups == 0;
    as_value *out = was_reshaped ? group_norm(t, image, channels / groups) : group_norm(t, x, 1);
    t->outputs[0] = as_ir_reshape(t->ir, out, &x->shape);
}

void as_translate_group_norm(const as_translation *t) {
    as_value *x = t->inputs[0];
    as_check_rank(t->ir, x, 2, AS_MAX_RANK);
    int64_t channels = as_fixed_length(t->ir, x, 1, "the number of channels");
    int64_t groups = as_integer_attribute(t, "num_groups", 0);
    if (groups < 1 || channels % groups != 0) {
        as_invalid(t->ir, "%" PRId64 " groups do not divide %" PRId64 " channels", groups, channels);
        return;
    }
    t->outputs[0] = group_norm(t, x, channels / groups);
}
