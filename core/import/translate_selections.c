/* Operators that keep some of their input, so that the data decide the length of their results. */
#include <math.h>

#include "core/import/data_sizes.h"
#include "core/import/translators.h"
#include "core/ops/reduce.h"

enum {
    MAX_SORTED_COLUMNS = 64 /* each costs a sort */
};

static as_value *flattened(as_ir *ir, as_value *x) {
    return as_ir_reshape(ir, x, &(as_shape){1, {as_element_count(&ir->sizes, &x->shape)}});
}

static as_value *size_value(as_ir *ir, as_size size) {
    return as_ir_iota(ir, AS_I64, size, 0, 1);
}

static as_value *take(as_ir *ir, as_value *x, as_value *indices) {
    return as_ir_gather(ir, x, indices, AS_BY_SLICES, 0);
}

/* The places of the elements that are not 0, in the packed array. A stage ends here. */
static as_value *find_places(as_ir *ir, as_value *x) {
    as_value *count;
    as_value *places = as_ir_nonzero(ir, x, &count);
    return as_ir_slice(ir, places, 0, 0, as_read_count(ir, count, places->dims[0]), 1);
}

/* The index along dimension d of each place in a packed array of this shape. */
static as_value *index_along(as_ir *ir, as_value *places, const as_shape *shape, int32_t d) {
    as_size stride = as_greater(&ir->sizes, as_product_of(&ir->sizes, shape, d + 1, shape->rank), 1);
    as_value *index = stride == 1 ? places : as_ir_binary(ir, AS_EW_DIV, places, size_value(ir, stride));
    as_size length = as_greater(&ir->sizes, shape->dims[d], 1);
    return d == 0 ? index : as_ir_binary(ir, AS_EW_FMOD, index, size_value(ir, length));
}

/* A scalar has no indices, as in PyTorch and ONNX's text. ONNX Runtime gives it one. */
void as_translate_nonzero(const as_translation *t) {
    as_ir *ir = t->ir;
    as_value *x = t->inputs[0];
    as_value *places = find_places(ir, x);
    if (x->rank == 0) {
        t->outputs[0] = as_ir_expand(ir, as_ir_scalar(ir, AS_I64, 0), &(as_shape){2, {0, places->dims[0]}});
        return;
    }
    as_value *rows[AS_MAX_RANK];
    for (int32_t d = 0; d < x->rank; d++) {
        rows[d] = as_ir_unsqueeze(ir, index_along(ir, places, &x->shape, d), 0);
    }
    t->outputs[0] = as_failed(ir) ? x : as_ir_concat(ir, rows, x->rank, 0);
}

void as_translate_compress(const as_translation *t) {
    as_ir *ir = t->ir;
    as_value *x = as_has_attribute(t, "axis") ? t->inputs[0] : flattened(ir, t->inputs[0]);
    int32_t axis = as_axis_attribute(t, "axis", 0, x->rank);
    if (t->inputs[1]->rank != 1) {
        as_invalid(ir, "its condition must have 1 dimension");
    }
    t->outputs[0] = as_ir_gather(ir, x, find_places(ir, t->inputs[1]), AS_BY_SLICES, axis);
}

static as_value *threshold(const as_translation *t, int32_t input, double absent) {
    return as_input(t, input) ? as_to_scalar(t->ir, t->inputs[input]) : as_ir_scalar(t->ir, AS_F32, absent);
}

void as_translate_suppression(const as_translation *t) {
    as_ir *ir = t->ir;
    as_list most = as_input_list(t, 2);
    if (most.count > 1) {
        as_invalid(ir, "its max_output_boxes_per_class must be one number");
    }
    as_suppression own = {most.count > 0 ? most.items[0] : 0,
                          as_integer_attribute(t, "center_point_box", 0) != 0};
    as_value *max_overlap = threshold(t, 3, 0);
    as_value *kept = as_ir_suppress(ir, t->inputs[1], t->inputs[0], max_overlap, threshold(t, 4, NAN), own);
    as_value *places = find_places(ir, as_ir_with_scalar(ir, AS_EW_ADD, kept, 1));
    as_value *columns[3];
    for (int32_t d = 0; d < 3 && !as_failed(ir); d++) {
        as_value *column =
            d < 2 ? index_along(ir, places, &kept->shape, d) : take(ir, flattened(ir, kept), places);
        columns[d] = as_ir_unsqueeze(ir, column, 1);
    }
    t->outputs[0] = as_failed(ir) ? kept : as_ir_concat(ir, columns, 3, 1);
}

/* The indices that sort the rows, as a dictionary does. Equal ones keep their order. */
static as_value *order_of_rows(as_ir *ir, as_value *rows) {
    as_value *order = NULL;
    for (as_size column = rows->dims[1] - 1; column >= 0; column--) {
        as_value *keys = flattened(ir, as_ir_slice(ir, rows, 1, column, 1, 1));
        as_value *moves = as_ir_rising_order(ir, order ? take(ir, keys, order) : keys);
        order = order ? take(ir, order, moves) : moves;
    }
    return order;
}

/* The list that has values[i] at order[i]. */
static as_value *put(as_ir *ir, as_value *values, as_value *order) {
    return as_ir_scatter(ir, values, order, values, (as_indexing){AS_BY_ELEMENTS, 0, AS_SCATTER_REPLACE});
}

/* 1 for each sorted row that differs from the one before it, and else 0. */
static as_value *mark_new_rows(as_ir *ir, as_value *sorted) {
    as_value *numbers = as_ir_iota(ir, AS_I64, 0, 1, sorted->dims[0]);
    as_value *before = as_ir_with_scalar(ir, AS_EW_MAX, as_ir_with_scalar(ir, AS_EW_SUB, numbers, 1), 0);
    as_value *differs = as_ir_not(ir, as_ir_binary(ir, AS_EW_EQUAL, sorted, take(ir, sorted, before)));
    as_value *any =
        as_ir_reduce(ir, as_ir_cast(ir, differs, AS_I64), NULL, (as_reduction){AS_REDUCE_MAX, 1 << 1, 1});
    as_value *is_first = as_ir_cast(ir, as_ir_with_scalar(ir, AS_EW_EQUAL, numbers, 0), AS_I64);
    return as_ir_binary(ir, AS_EW_MAX, flattened(ir, any), is_first);
}

/* The slices along the axis, each as a row. */
static as_value *rows_along(as_ir *ir, as_value *x, int32_t axis) {
    x = as_ir_transpose(ir, x, as_order_move(as_plain_order(), axis, 0));
    as_size columns = as_settled(&ir->sizes, as_product_of(&ir->sizes, &x->shape, 1, x->rank));
    if (columns < 1 || columns > MAX_SORTED_COLUMNS) {
        as_unsupported(ir, "the slices that it compares must have a fixed size, from 1 to %d",
                       MAX_SORTED_COLUMNS);
    }
    return as_ir_reshape(ir, x, &(as_shape){2, {x->dims[0], columns}});
}

void as_translate_unique(const as_translation *t) {
    as_ir *ir = t->ir;
    as_value *x = as_has_attribute(t, "axis") ? t->inputs[0] : flattened(ir, t->inputs[0]);
    int32_t axis = as_axis_attribute(t, "axis", 0, x->rank);
    as_value *rows = as_failed(ir) ? x : rows_along(ir, x, axis);
    if (as_failed(ir)) {
        return;
    }
    as_value *order = order_of_rows(ir, rows);
    as_value *marks = mark_new_rows(ir, take(ir, rows, order));
    as_value *starts = find_places(ir, marks);
    as_size count = starts->dims[0];
    as_value *bounds = as_ir_concat(ir, (as_value *[]){starts, size_value(ir, rows->dims[0])}, 2, 0);
    as_value *counts = as_ir_binary(ir, AS_EW_SUB, as_ir_slice(ir, bounds, 0, 1, count, 1), starts);
    as_value *firsts = take(ir, order, starts);
    as_value *inverse = put(ir, as_ir_with_scalar(ir, AS_EW_SUB, as_ir_cumsum(ir, marks, 0), 1), order);
    if (as_integer_attribute(t, "sorted", 1) == 0) {
        as_value *by_place = as_ir_rising_order(ir, firsts);
        firsts = take(ir, firsts, by_place);
        counts = take(ir, counts, by_place);
        inverse = take(ir, put(ir, as_ir_iota(ir, AS_I64, 0, 1, count), by_place), inverse);
    }
    as_value *results[] = {as_ir_gather(ir, x, firsts, AS_BY_SLICES, axis), firsts, inverse, counts};
    for (int32_t i = 0; i < t->node->output_count && i < (int32_t)AS_COUNT(results); i++) {
        t->outputs[i] = results[i];
    }
}
