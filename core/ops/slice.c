#include "core/ir/view.h"
#include "core/ops/common.h"

typedef struct attributes {
    as_size axis, start, length, step;
} attributes;

static void infer(as_ir *ir, const as_ir_node *node) {
    (void)ir;
    const attributes *slice = node->attributes;
    node->outputs[0]->dtype = node->inputs[0]->dtype;
    node->outputs[0]->shape = node->inputs[0]->shape;
    node->outputs[0]->dims[slice->axis] = slice->length;
}

static as_view view(as_ir *ir, const as_ir_node *node, as_view input) {
    const attributes *slice = node->attributes;
    as_view part = as_narrow(ir, input, (int32_t)slice->axis, slice->start, slice->length);
    if (slice->length != 1) {
        part.strides[slice->axis] = as_mul(&ir->sizes, part.strides[slice->axis], slice->step);
    }
    return part;
}

static const as_op slice_op = {
    .name = "slice",
    .attribute_bytes = sizeof(attributes),
    .fields =
        (const as_op_field[]){
            {AS_FIELD(attributes, axis)}, {AS_FIELD(attributes, start)}, {AS_FIELD(attributes, step)}, {0}},
    .arithmetic = AS_MOVES,
    .infer = infer,
    .dim_map = as_same_dim_map,
    .view = view,
};

as_value *as_ir_slice(as_ir *ir, as_value *x, int32_t axis, as_size start, as_size length, int64_t step) {
    bool takes_all = start == 0 && step == 1 && as_proves_equal(&ir->sizes, length, x->dims[axis]);
    return takes_all ? x : as_ir_apply(ir, &slice_op, &x, 1, &(attributes){axis, start, length, step});
}
