/* The same elements in the same sequence, under another shape. It is a view where strides allow. */
#include "core/ir/host.h"
#include "core/ops/flow.h"
#include "core/ops/lowering.h"
#include "core/ops/ops.h"

enum {
    MAX_RESHAPES_IN_A_RUN = 16
};

typedef struct attributes {
    as_size rank, dims[AS_MAX_RANK];
} attributes;

static void infer(as_ir *ir, const as_ir_node *node) {
    const attributes *target = node->attributes;
    as_value *out = node->outputs[0];
    out->dtype = node->inputs[0]->dtype;
    out->rank = (int32_t)target->rank;
    for (int32_t d = 0; d < out->rank; d++) {
        out->dims[d] = target->dims[d];
    }
    as_require_equal(ir, as_element_count(&ir->sizes, &node->inputs[0]->shape),
                     as_element_count(&ir->sizes, &out->shape),
                     "the new shape must have as many elements as the old");
}

/* A dimension carries over where it has the same length, and the same number of elements inside it. */
static void dim_map(as_ir *ir, const as_ir_node *node, int32_t input, int32_t *map) {
    const as_value *x = node->inputs[input];
    const as_value *out = node->outputs[0];
    for (int32_t d = 0; d < out->rank; d++) {
        for (int32_t e = 0; e < x->rank && out->dims[d] != 1; e++) {
            if (x->dims[e] == out->dims[d] && as_product_of(&ir->sizes, &x->shape, e + 1, x->rank) ==
                                                  as_product_of(&ir->sizes, &out->shape, d + 1, out->rank)) {
                map[d] = e;
            }
        }
    }
}

static bool fold(as_ir *ir, const as_ir_node *node) {
    as_view view = node->inputs[0]->view;
    as_value *out = node->outputs[0];
    if (!as_try_reshape(ir, &view, &out->shape)) {
        as_view copy = as_new_host_result(ir, out->dtype, &view.shape, &view, 1);
        as_host_copy(ir, copy, view);
        view = as_packed(ir, (as_view){.buffer = copy.buffer, .shape = out->shape}, as_plain_order());
    }
    out->view = view;
    return true;
}

as_value *as_before_reshapes(as_value *x) {
    for (int i = 0; i < MAX_RESHAPES_IN_A_RUN && as_made_by(x, &as_reshape_op); i++) {
        x = x->producer->inputs[0];
    }
    return x;
}

/* A copy goes straight into the order that the result is to have, if its strides can stand for the source's.
 */
static as_view copy_reshaped(as_ir *ir, as_view source, const as_value *out) {
    as_view result = as_new_temporary(ir, out->stored, &out->shape, as_wanted_order(out));
    as_view target = result;
    if (as_try_reshape(ir, &target, &source.shape)) {
        as_add_copy(ir, target, source, true);
        return result;
    }
    result.buffer = as_copy_of(ir, source, out->stored, as_plain_order()).buffer;
    return as_packed(ir, result, as_plain_order());
}

/* A shape on the way may need a copy that the last shape does not. That copy is then left unread. */
static void lower(as_ir *ir, const as_ir_node *node) {
    as_value *out = node->outputs[0];
    as_view first = as_before_reshapes(node->inputs[0])->view;
    as_view last = node->inputs[0]->view;
    out->view = as_try_reshape(ir, &first, &out->shape)  ? first
                : as_try_reshape(ir, &last, &out->shape) ? last
                                                         : copy_reshaped(ir, last, out);
}

/* The dimensions before the streamed one must hold the same elements. Then it may merge or split columns. */
static void stream(as_ir *ir, const as_ir_node *node) {
    as_sizes *sizes = &ir->sizes;
    attributes target = *(const attributes *)node->attributes;
    const as_shape *from = &node->inputs[0]->shape;
    const as_shape *to = &node->outputs[0]->shape;
    const as_flow *x = node->inputs[0]->flow;
    int32_t d = as_streamed_dimension(ir, to);
    as_size old_column = as_product_of(sizes, from, x->dimension + 1, from->rank);
    as_size new_column = as_product_of(sizes, to, d + 1, to->rank);
    as_stencil stencil = {.step = 1, .unit = 1, .reach = 1};
    if (d == AS_NONE ||
        !as_proves_equal(sizes, as_product_of(sizes, from, 0, x->dimension),
                         as_product_of(sizes, to, 0, d)) ||
        !(as_try_divide(sizes, new_column, old_column, &stencil.step) ||
          as_try_divide(sizes, old_column, new_column, &stencil.unit)) ||
        !as_is_fixed(stencil.step) || !as_is_fixed(stencil.unit) || stencil.step < 1 || stencil.unit < 1) {
        as_cannot_stream(ir, "it mixes %s with other dimensions", ir->stream.axis);
    } else if (stencil.step == stencil.unit) {
        target.dims[d] = x->chunk->dims[x->dimension];
        as_stream_node(ir, node, (as_value *[]){x->chunk}, &target, target.dims[d], x);
    } else {
        stencil.reach = stencil.step;
        const as_excerpt excerpt = as_take_excerpt(ir, x, stencil, to->dims[d]);
        target.dims[d] = as_new_columns(ir, excerpt.result.pace);
        as_stream_excerpt(ir, node, &excerpt, &target);
    }
}

const as_op as_reshape_op = {
    .name = "reshape",
    .attribute_bytes = sizeof(attributes),
    .arithmetic = AS_MOVES,
    .infer = infer,
    .dim_map = dim_map,
    .fold = fold,
    .lower = lower,
    .stream = stream,
};

as_value *as_ir_reshape(as_ir *ir, as_value *x, const as_shape *shape) {
    attributes target = {.rank = shape->rank};
    for (int32_t d = 0; d < shape->rank; d++) {
        target.dims[d] = shape->dims[d];
    }
    return as_shapes_are_identical(&x->shape, shape) ? x : as_ir_apply(ir, &as_reshape_op, &x, 1, &target);
}

as_value *as_ir_unsqueeze(as_ir *ir, as_value *x, int32_t axis) {
    if (as_failed(ir) || !as_fits_rank(ir, x->rank + 1)) {
        return &ir->placeholder;
    }
    as_shape shape = as_shape_with_axis(x->shape, axis, 1);
    return as_ir_reshape(ir, x, &shape);
}
