#include "core/ops/indexing.h"

#include <math.h>

#include "core/base/dtype.h"
#include "core/base/integer.h"
#include "core/ops/common.h"
#include "core/ops/lowering.h"

int64_t as_indexed_place(const int64_t *sizes, int64_t position, const int64_t *tuple, int64_t depth) {
    int64_t place = 0;
    for (int64_t j = 0; j < depth; j++) {
        int64_t limit = sizes[AS_INDEXING_LIMIT + j];
        if (tuple[j] < -limit || tuple[j] >= limit) {
            return -1;
        }
        place = place * limit + tuple[j] + (tuple[j] < 0 ? limit : 0);
    }
    place *= sizes[AS_INDEXING_STEP];
    for (int d = AS_MAX_RANK - 1; d >= 0; d--) {
        int64_t length = sizes[AS_INDEXING_LENGTH + d];
        if (length > 1) {
            place += position % length * sizes[AS_INDEXING_STRIDE + d];
            position /= length;
        }
    }
    return place;
}

static as_interval allowed(const as_layer *layer, int attribute) {
    (void)layer;
    return attribute == AS_INDEXING_DEPTH ? (as_interval){1, AS_MAX_RANK} : (as_interval){0, AS_SCATTER_MIN};
}

as_status as_indexing_validate(const as_layer *layer, as_error *error) {
    AS_TRY(as_layer_check_attributes(layer, allowed, error));
    for (int i = 0; i < AS_OPERAND_COUNT; i++) {
        AS_TRY(layer->op->operands[i] ? as_layer_check_present(layer, i, error) : AS_OK);
    }
    return as_layer_check_type(layer, AS_OPERAND_INDICES, as_dtype_is_integer, "an integer", error);
}

double as_indexing_extent(const as_layer *layer, const int64_t *sizes) {
    (void)layer;
    return fmax(as_extent_elements(sizes, 0, AS_MAX_RANK),
                as_extent_elements(sizes, AS_INDEXING_PLACES, AS_INDEXING_INNER)) *
           as_extent_elements(sizes, AS_INDEXING_INNER, AS_INDEXING_SIZE_COUNT);
}

void as_indexing_test_inputs(const as_layer *layer, const int64_t *sizes, int operand,
                             as_test_values *values) {
    if (operand != AS_OPERAND_INDICES) {
        return;
    }
    int64_t least = sizes[AS_INDEXING_LIMIT];
    for (int64_t j = 1; j < layer->attributes[AS_INDEXING_DEPTH]; j++) {
        least = as_min(least, sizes[AS_INDEXING_LIMIT + j]);
    }
    values->low = -least;
    values->high = least - 1;
}

/* The graph halves. */

static const char *const form_names[] = {"slices", "elements", "tuples", NULL};
static const char *const mode_names[] = {"none", "add", "mul", "max", "min", NULL};

const as_op_field as_indexing_fields[] = {{AS_FIELD(as_indexing, form), .choices = form_names},
                                          {AS_FIELD(as_indexing, axis)},
                                          {AS_FIELD(as_indexing, mode), .choices = mode_names},
                                          {0}};

static void append_dims(as_ir *ir, as_shape *shape, const as_value *from, int64_t first, int64_t end) {
    for (int64_t d = first; d < end && as_fits_rank(ir, shape->rank + 1); d++) {
        shape->dims[shape->rank++] = from->dims[d];
    }
}

static as_shape shape_by_elements(as_ir *ir, const as_value *x, const as_value *indices, int64_t axis) {
    if (indices->rank != x->rank) {
        as_invalid(ir, "its data and indices have %d and %d dimensions", x->rank, indices->rank);
    }
    for (int32_t d = 0; d < x->rank && !as_failed(ir); d++) {
        if (d != axis) {
            as_require_at_least(ir, x->dims[d], indices->dims[d],
                                "off their axis, the indices must be no longer than the data");
        }
    }
    return indices->shape;
}

static int32_t tuple_depth(as_ir *ir, const as_value *indices) {
    return (int32_t)as_fixed_length(ir, indices, indices->rank - 1, "the last length of its indices");
}

static as_shape shape_by_tuples(as_ir *ir, const as_value *x, const as_value *indices, int64_t batch_dims) {
    as_shape shape = {0};
    if (batch_dims < 0 || batch_dims >= indices->rank || batch_dims + tuple_depth(ir, indices) > x->rank) {
        as_invalid(ir, "its indices and batch_dims do not fit data of %d dimensions", x->rank);
        return shape;
    }
    for (int64_t d = 0; d < batch_dims; d++) {
        as_require_equal(ir, x->dims[d], indices->dims[d],
                         "the data and the indices must have the same batch");
    }
    append_dims(ir, &shape, indices, 0, indices->rank - 1);
    append_dims(ir, &shape, x, batch_dims + tuple_depth(ir, indices), x->rank);
    return shape;
}

as_shape as_indexed_shape(as_ir *ir, const as_ir_node *node) {
    const as_indexing *own = node->attributes;
    const as_value *x = node->inputs[0];
    const as_value *indices = node->inputs[1];
    if (!as_dtype_is_integer(indices->dtype)) {
        as_invalid(ir, "its indices must be integers, not %s", as_dtype_name(indices->dtype));
    }
    if (own->form != AS_BY_SLICES) {
        return (own->form == AS_BY_ELEMENTS ? shape_by_elements : shape_by_tuples)(ir, x, indices, own->axis);
    }
    as_shape shape = {0};
    append_dims(ir, &shape, x, 0, own->axis);
    append_dims(ir, &shape, indices, 0, indices->rank);
    append_dims(ir, &shape, x, own->axis + 1, x->rank);
    return shape;
}

/* A loop for each dimension of the indices. */
static void loop_over_elements(as_sizes *table, const as_value *x, const as_value *indices, int32_t axis,
                               as_size *sizes) {
    for (int32_t d = 0; d < x->rank; d++) {
        sizes[AS_INDEXING_LENGTH + d] = indices->dims[d];
        sizes[d == axis ? AS_INDEXING_STEP : AS_INDEXING_STRIDE + d] =
            as_product_of(table, &x->shape, d + 1, x->rank);
    }
}

as_ir_step as_indexing_step(as_ir *ir, const as_ir_node *node) {
    const as_indexing *own = node->attributes;
    const as_value *x = node->inputs[0];
    const as_value *indices = node->inputs[1];
    as_sizes *table = &ir->sizes;
    bool by_tuples = own->form == AS_BY_TUPLES;
    int32_t axis = (int32_t)own->axis;
    int32_t depth = by_tuples ? tuple_depth(ir, indices) : 1;
    int32_t first_inner = own->form == AS_BY_ELEMENTS ? x->rank : axis + depth;
    as_ir_step step = {.attributes = {own->mode, depth}};
    as_size *sizes = step.sizes;
    for (int32_t d = 0; d < AS_MAX_RANK; d++) {
        sizes[AS_INDEXING_LENGTH + d] = 1;
        sizes[AS_INDEXING_LIMIT + d] = d < depth ? x->dims[axis + d] : 1;
    }
    sizes[AS_INDEXING_TUPLES] = as_product_of(table, &indices->shape, 0, indices->rank - by_tuples);
    sizes[AS_INDEXING_PLACES] = as_product_of(table, &x->shape, 0, first_inner);
    sizes[AS_INDEXING_INNER] = as_product_of(table, &x->shape, first_inner, x->rank);
    if (own->form == AS_BY_ELEMENTS) {
        loop_over_elements(table, x, indices, axis, sizes);
        return step;
    }
    /* One loop over the dimensions before the indexed ones, and one over the tuples for each of those. */
    sizes[AS_INDEXING_LENGTH] = as_product_of(table, &x->shape, 0, axis);
    sizes[AS_INDEXING_STRIDE] = as_product_of(table, &x->shape, axis, first_inner);
    sizes[AS_INDEXING_LENGTH + 1] =
        as_product_of(table, &indices->shape, by_tuples ? axis : 0, indices->rank - by_tuples);
    sizes[AS_INDEXING_STEP] = 1;
    return step;
}

as_view as_indexing_operand(as_ir *ir, const as_value *value) {
    return as_operand_in(ir, as_view_in_memory(ir, value), as_plain_order());
}
