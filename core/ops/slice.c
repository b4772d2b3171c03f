#include "core/ir/view.h"
#include "core/ops/common.h"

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
};

as_value *as_ir_slice(as_ir *ir, as_value *x, int32_t axis, as_size start, as_size length, int64_t step) {
    bool takes_all = start == 0 && step == 1 && as_proves_equal(&ir->sizes, length, x->dims[axis]);
    return takes_all ? x : as_ir_apply(ir, &as_slice_op, &x, 1, &(as_slicing){axis, start, length, step});
}
