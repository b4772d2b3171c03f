/* Reductions. */
#include <float.h>

#include "core/base/dtype.h"
#include "core/import/translators.h"
#include "core/ops/common.h"
#include "core/ops/reduce.h"

void as_translate_global_pool(const as_translation *t) {
    as_value *x = t->inputs[0];
    as_check_rank(t->ir, x, 2, AS_MAX_RANK);
    t->outputs[0] = as_ir_reduce(t->ir, x, NULL, (as_reduction){t->variant, as_axis_range(2, x->rank), 1});
}

static unsigned read_axes(const as_translation *t) {
    as_list list = as_either_list(t, "axes", 1);
    list.given = list.count > 0 || as_integer_attribute(t, "noop_with_empty_axes", 0);
    return as_axis_bits(t, list, t->inputs[0]->rank);
}

static as_value *reduce(const as_translation *t, as_value *x, as_reduce_mode mode) {
    unsigned axis_bits = read_axes(t);
    if (axis_bits == 0 && mode != AS_REDUCE_SUM_SQUARES) {
        return x;
    }
    return as_ir_reduce(t->ir, x, NULL, (as_reduction){mode, axis_bits, 1});
}

/* The result has the input's type, also where floats were needed on the way. */
static void give(const as_translation *t, as_value *result) {
    result = as_integer_attribute(t, "keepdims", 1) ? result : as_drop_axes(t->ir, result, read_axes(t));
    t->outputs[0] = as_ir_cast(t->ir, result, t->inputs[0]->dtype);
}

static as_value *in_floats(as_ir *ir, as_value *x) {
    return as_dtype_is_float(x->dtype) ? x : as_ir_cast(ir, x, AS_F64);
}

static as_value *sum_of_squares(const as_translation *t) {
    as_value *x = t->inputs[0];
    if (as_dtype_is_float(x->dtype)) {
        return reduce(t, x, AS_REDUCE_SUM_SQUARES);
    }
    as_value *wide = as_ir_cast(t->ir, x, AS_I64);
    return reduce(t, as_ir_binary(t->ir, AS_EW_MUL, wide, wide), AS_REDUCE_SUM);
}

void as_translate_reduce(const as_translation *t) {
    give(t, reduce(t, t->inputs[0], (as_reduce_mode)t->variant));
}

void as_translate_reduce_l1(const as_translation *t) {
    give(t, reduce(t, as_ir_unary(t->ir, AS_EW_ABS, t->inputs[0]), AS_REDUCE_SUM));
}

void as_translate_reduce_l2(const as_translation *t) {
    give(t, as_ir_unary(t->ir, AS_EW_SQRT, in_floats(t->ir, sum_of_squares(t))));
}

void as_translate_reduce_sum_square(const as_translation *t) {
    give(t, sum_of_squares(t));
}

void as_translate_reduce_log_sum(const as_translation *t) {
    give(t, as_ir_unary(t->ir, AS_EW_LOG, in_floats(t->ir, reduce(t, t->inputs[0], AS_REDUCE_SUM))));
}

/* The largest element is taken out first, made finite so that infinities do not meet. */
void as_translate_reduce_log_sum_exp(const as_translation *t) {
    as_ir *ir = t->ir;
    as_value *x = in_floats(ir, t->inputs[0]);
    as_value *largest = as_ir_unary_with(ir, AS_EW_CLIP, reduce(t, x, AS_REDUCE_MAX), -FLT_MAX, FLT_MAX);
    as_value *sum =
        reduce(t, as_ir_unary(ir, AS_EW_EXP, as_ir_binary(ir, AS_EW_SUB, x, largest)), AS_REDUCE_SUM);
    give(t, as_ir_binary(ir, AS_EW_ADD, as_ir_unary(ir, AS_EW_LOG, sum), largest));
}
