/* Operators that follow indices, or find them. */
#include "core/base/dtype.h"
#include "core/import/translators.h"
#include "core/ir/host.h"
#include "core/ops/common.h"

enum {
    MAX_LISTED_INDICES = 1 << 12,
    MAX_JOINED_SLICES = 4 /* copies of so few keep the layout, and may fuse */
};

/* The distance between neighbours, if they are evenly spaced and it is fixed, and otherwise 0. */
static int64_t even_step(as_sizes *sizes, as_list indices) {
    as_size step = indices.count > 1 ? as_sub(sizes, indices.items[1], indices.items[0]) : 1;
    for (int32_t i = 2; i < indices.count; i++) {
        step = as_sub(sizes, indices.items[i], indices.items[i - 1]) == step ? step : 0;
    }
    return as_is_fixed(step) ? step : 0;
}

/* Indices that the host knows, counted from the start. Rules keep them inside. */
static as_list checked_indices(const as_translation *t, as_size length) {
    as_sizes *sizes = &t->ir->sizes;
    as_list indices = as_input_list(t, 1);
    for (int32_t i = 0; i < indices.count; i++) {
        as_size index = indices.items[i];
        index = indices.items[i] = as_add(sizes, index, as_mul(sizes, length, as_is_less(sizes, index, 0)));
        as_require_at_least(t->ir, index, 0, "an index must be inside the tensor");
        as_require_at_least(t->ir, length, as_add(sizes, index, 1),
                            "the tensor must be longer than an index");
    }
    return indices;
}

/* These two give the slices one after another along the axis, or NULL if they need a gather. */

static as_value *slice_by_list(const as_translation *t, int32_t axis) {
    as_ir *ir = t->ir;
    as_value *x = t->inputs[0];
    const as_value *chosen = t->inputs[1];
    if (!chosen->known || !as_has_data(ir, &chosen->view) ||
        as_fixed_count(&chosen->shape) > MAX_LISTED_INDICES) {
        return NULL;
    }
    as_list indices = checked_indices(t, x->dims[axis]);
    int64_t step = even_step(&ir->sizes, indices);
    if (step != 0) {
        return as_ir_slice(ir, x, axis, indices.count > 0 ? indices.items[0] : 0, indices.count, step);
    }
    if (indices.count > MAX_JOINED_SLICES) {
        return NULL;
    }
    as_value *parts[MAX_JOINED_SLICES];
    for (int32_t i = 0; i < indices.count; i++) {
        parts[i] = as_ir_slice(ir, x, axis, indices.items[i], 1, 1);
    }
    return as_ir_concat(ir, parts, indices.count, axis);
}

static as_value *slice_by_range(const as_translation *t, int32_t axis) {
    as_sizes *sizes = &t->ir->sizes;
    const as_iota *range = as_made_by(as_before_reshapes(t->inputs[1]), &as_iota_op);
    if (!range || !as_dtype_is_integer((as_dtype)range->dtype) || range->step < 1 ||
        range->step > AS_MAX_AXIS_LENGTH || !as_proves_at_most(sizes, 0, range->start)) {
        return NULL;
    }
    as_size last = as_add(sizes, range->start, as_mul(sizes, as_sub(sizes, range->count, 1), range->step));
    as_size end = as_add(sizes, last, 1);
    if (range->start != 0) { /* an empty range may start anywhere */
        end = as_mul(sizes, end, as_is_less(sizes, 0, range->count));
    }
    as_require_at_least(t->ir, t->inputs[0]->dims[axis], end, "the tensor must be longer than an index");
    return as_ir_slice(t->ir, t->inputs[0], axis, range->start, range->count, range->step);
}

void as_translate_gather(const as_translation *t) {
    as_ir *ir = t->ir;
    as_value *x = t->inputs[0];
    as_value *chosen = t->inputs[1];
    int32_t axis = as_axis_attribute(t, "axis", 0, x->rank);
    if (!as_fits_rank(ir, x->rank - 1 + chosen->rank) || as_failed(ir)) {
        return;
    }
    as_value *slices = slice_by_list(t, axis);
    slices = slices ? slices : slice_by_range(t, axis);
    if (!slices) {
        t->outputs[0] = as_ir_gather(ir, x, chosen, AS_BY_SLICES, axis);
        return;
    }
    as_shape shape = as_shape_without_axes(x->shape, 1U << axis);
    for (int32_t d = 0; d < chosen->rank; d++) {
        shape = as_shape_with_axis(shape, axis + d, chosen->dims[d]);
    }
    t->outputs[0] = as_ir_reshape(ir, slices, &shape);
}

/* The variant is an as_index_form. */
static int32_t first_indexed_axis(const as_translation *t) {
    if (t->variant == AS_BY_TUPLES && as_integer_attribute(t, "batch_dims", 0) < 0) {
        as_invalid(t->ir, "its batch_dims must not be negative");
    }
    return as_axis_attribute(t, t->variant == AS_BY_TUPLES ? "batch_dims" : "axis", 0, t->inputs[0]->rank);
}

void as_translate_gather_by(const as_translation *t) {
    t->outputs[0] =
        as_ir_gather(t->ir, t->inputs[0], t->inputs[1], (as_index_form)t->variant, first_indexed_axis(t));
}

void as_translate_scatter(const as_translation *t) {
    static const char *const reductions[] = {"none", "add", "mul", "max", "min", NULL};
    as_indexing indexing = {.form = t->variant, .axis = first_indexed_axis(t)};
    indexing.mode = as_choice_attribute(t, "reduction", reductions);
    t->outputs[0] = as_ir_scatter(t->ir, t->inputs[0], t->inputs[1], t->inputs[2], indexing);
}

/* A length above the steps is an index out of range. */
void as_translate_reverse_sequence(const as_translation *t) {
    as_ir *ir = t->ir;
    int64_t time_axis = as_integer_attribute(t, "time_axis", 0);
    if ((time_axis != 0 && time_axis != 1) || as_integer_attribute(t, "batch_axis", 1) != 1 - time_axis) {
        as_invalid(ir, "its time_axis and batch_axis must be 0 and 1, in either order");
    }
    if (!as_check_rank(ir, t->inputs[0], 2, AS_MAX_RANK) || !as_check_rank(ir, t->inputs[1], 1, 1) ||
        as_failed(ir)) {
        return;
    }
    const as_order batch_first = as_order_move(as_plain_order(), 1 - (int32_t)time_axis, 0);
    as_value *x = as_ir_transpose(ir, t->inputs[0], batch_first);
    as_value *steps = as_ir_iota(ir, AS_I64, 0, 1, x->dims[1]);
    as_value *lengths = as_ir_unsqueeze(ir, as_ir_cast(ir, t->inputs[1], AS_I64), 1);
    as_value *mirrored = as_ir_binary(ir, AS_EW_SUB, as_ir_with_scalar(ir, AS_EW_SUB, lengths, 1), steps);
    as_value *indices = as_ir_select(ir, as_ir_binary(ir, AS_EW_LESS, steps, lengths), mirrored, steps);
    t->outputs[0] = as_ir_transpose(ir, as_ir_gather(ir, x, as_ir_unsqueeze(ir, indices, 2), AS_BY_TUPLES, 1),
                                    batch_first);
}

/* The variant says whether it looks for the largest. */
void as_translate_arg_extreme(const as_translation *t) {
    int32_t axis = as_axis_attribute(t, "axis", 0, t->inputs[0]->rank);
    bool last = as_integer_attribute(t, "select_last_index", 0) != 0;
    as_value *found = as_ir_arg_extreme(t->ir, t->inputs[0], axis, t->variant, last);
    t->outputs[0] = as_integer_attribute(t, "keepdims", 1) ? found : as_drop_axes(t->ir, found, 1U << axis);
}
