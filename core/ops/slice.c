#include "core/ir/view.h"
#include "core/ops/common.h"
#include "core/ops/flow.h"

static void infer(as_ir *ir, const as_ir_node *node) {
    (void)ir;
    const as_slicing *slice = node->attributes;
    node->outputs[0]->dtype = node->inputs[0]->dtype;
    node->outputs[0]->shape = node->inputs[0]->shape;
    node->outputs[0]->dims[slice->axis] = slice->length;
}

static as_view view(as_ir *ir, const as_ir_node *node, as_view input) {
    const as_slicing *slice = node->attributes;
    as_view part = as_narrow(ir, input, (int32_t)slice->axis, slice->start, slice->length);
    if (slice->length != 1) {
        part.strides[slice->axis] = as_mul(&ir->sizes, part.strides[slice->axis], slice->step);
    }
    return part;
}

static void stream(as_ir *ir, const as_ir_node *node) {
    as_slicing slice = *(const as_slicing *)node->attributes;
    const as_flow *x = node->inputs[0]->flow;
    if (slice.axis != x->dimension) {
        as_stream_by_column(ir, node);
        return;
    }
    /* ONNX holds the start within the input. Where that changes it, the slice is empty anyway. */
    as_size start = as_size_at(ir, slice.start, AS_FAR_LENGTH);
    if (slice.start == as_lesser(&ir->sizes, start, node->inputs[0]->dims[slice.axis])) {
        slice.start = start;
    }
    if (!as_is_fixed(slice.start) || !as_is_fixed(slice.step) || slice.step < 1 ||
        !as_is_streamed(ir, slice.length)) {
        as_cannot_stream(ir, "it must run forwards from a fixed start until near the end of %s",
                         ir->stream.axis);
    } else if (slice.step == 1) {
        const as_flow cropped = as_cropped(ir, x, slice.start, slice.length);
        as_set_flow(ir, node->outputs[0], &cropped);
    } else {
        const as_stencil stencil = {slice.step, slice.start, .unit = 1, .reach = 1};
        const as_excerpt excerpt = as_take_excerpt(ir, x, stencil, slice.length);
        slice.start = 0;
        slice.length = as_new_columns(ir, excerpt.result.pace);
        as_stream_excerpt(ir, node, &excerpt, &slice);
    }
}

const as_op as_slice_op = {
    .name = "slice",
    .attribute_bytes = sizeof(as_slicing),
    .fields =
        (const as_op_field[]){
            {AS_FIELD(as_slicing, axis)}, {AS_FIELD(as_slicing, start)}, {AS_FIELD(as_slicing, step)}, {0}},
    .arithmetic = AS_MOVES,
    .infer = infer,
    .dim_map = as_same_dim_map,
    .view = view,
    .stream = stream,
};

as_value *as_ir_slice(as_ir *ir, as_value *x, int32_t axis, as_size start, as_size length, int64_t step) {
    bool takes_all = start == 0 && step == 1 && as_proves_equal(&ir->sizes, length, x->dims[axis]);
    return takes_all ? x : as_ir_apply(ir, &as_slice_op, &x, 1, &(as_slicing){axis, start, length, step});
}
