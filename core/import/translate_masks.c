/* Operators that are comparisons of counts. */
#include "core/import/translators.h"
#include "core/ops/common.h"

/* Counts from `start` along that axis of a tensor of this rank. */
static as_value *count_along(as_ir *ir, as_size start, as_size count, int32_t axis, int32_t rank) {
    return as_along_axis(ir, as_ir_iota(ir, AS_I64, start, 1, count), axis, rank);
}

/* For the last two dimensions: column minus row, the number of each element's diagonal. */
static as_value *diagonals(as_ir *ir, const as_value *x) {
    as_value *rows = count_along(ir, 0, x->dims[x->rank - 2], 0, 2);
    return as_ir_binary(ir, AS_EW_SUB, count_along(ir, 0, x->dims[x->rank - 1], 1, 2), rows);
}

void as_translate_trilu(const as_translation *t) {
    as_ir *ir = t->ir;
    as_value *x = t->inputs[0];
    if (!as_check_rank(ir, x, 2, AS_MAX_RANK)) {
        return;
    }
    as_value *k = as_input(t, 1) ? as_to_scalar(ir, t->inputs[1]) : as_ir_scalar(ir, AS_I64, 0);
    as_value *own = diagonals(ir, x);
    as_value *dropped = as_integer_attribute(t, "upper", 1) ? as_ir_binary(ir, AS_EW_LESS, own, k)
                                                            : as_ir_binary(ir, AS_EW_LESS, k, own);
    t->outputs[0] = as_ir_select(ir, dropped, as_ir_scalar(ir, x->dtype, 0), x);
}

void as_translate_eye_like(const as_translation *t) {
    as_ir *ir = t->ir;
    const as_value *x = t->inputs[0];
    if (!as_check_rank(ir, x, 2, 2)) {
        return;
    }
    as_size k = as_constant(&ir->sizes, as_integer_attribute(t, "k", 0));
    as_value *own = diagonals(ir, x);
    as_value *is_one = as_ir_binary(ir, AS_EW_EQUAL, own, as_sizes_value(ir, &k, 1));
    t->outputs[0] = as_ir_cast(ir, is_one, as_type_attribute(t, "dtype", x->dtype));
}

/* An index from -depth to -1 counts from the end, and one out of range is in no class. */
void as_translate_one_hot(const as_translation *t) {
    as_ir *ir = t->ir;
    int32_t rank = t->inputs[0]->rank + 1;
    int32_t axis = as_axis_attribute(t, "axis", -1, rank);
    as_list depths = as_known_list(t, as_ir_cast(ir, t->inputs[1], AS_I64), "its depth");
    as_value *values = as_ir_reshape(ir, t->inputs[2], &(as_shape){1, {2}});
    if (depths.count != 1) {
        as_invalid(ir, "its depth must be one number");
    }
    if (depths.count != 1 || !as_fits_rank(ir, rank) || as_failed(ir)) {
        return;
    }
    as_size depth = depths.items[0];
    as_require_at_least(ir, depth, 1, "the depth must be at least 1");
    as_value *indices = as_ir_unsqueeze(ir, as_ir_cast(ir, t->inputs[0], AS_I64), axis);
    as_value *from_start = as_ir_binary(ir, AS_EW_EQUAL, indices, count_along(ir, 0, depth, axis, rank));
    as_value *from_end = as_ir_binary(ir, AS_EW_EQUAL, indices,
                                      count_along(ir, as_sub(&ir->sizes, 0, depth), depth, axis, rank));
    as_value *is_on = as_ir_binary(ir, AS_EW_MAX, from_start, from_end);
    as_value *off = as_ir_slice(ir, values, 0, 0, 1, 1);
    t->outputs[0] = as_ir_select(ir, is_on, as_ir_slice(ir, values, 0, 1, 1, 1), off);
}
