#include "core/ops/cumsum.h"

#include "core/ops/common.h"
#include "core/ops/lowering.h"

const as_layer_kind as_cumsum_layer = {
    .name = "cumsum",
    .operands = {"a", NULL, "out"},
    .sizes = {"outer", "length", "inner"},
    .attributes = {"exclusive", "reverse"},
    .extent = as_line_extent,
    .validate = as_layer_check_flags,
};

/* The graph's operator. */

static const as_step_kind cumsum_step = {.layer = &as_cumsum_layer};

typedef struct attributes {
    as_size axis, exclusive, reverse;
} attributes;

static void infer(as_ir *ir, const as_ir_node *node) {
    (void)ir;
    node->outputs[0]->dtype = node->inputs[0]->dtype;
    node->outputs[0]->shape = node->inputs[0]->shape;
}

static void lower(as_ir *ir, const as_ir_node *node) {
    const attributes *own = node->attributes;
    as_add_line_step(ir, node, (int32_t)own->axis,
                     (as_ir_step){&cumsum_step, .attributes = {own->exclusive != 0, own->reverse != 0}});
}

const as_op as_cumsum_op = {
    .name = "cumsum",
    .attribute_bytes = sizeof(attributes),
    .fields = (const as_op_field[]){{AS_FIELD(attributes, axis), .input = 1, .is_axis = true},
                                    {AS_FIELD(attributes, exclusive)},
                                    {AS_FIELD(attributes, reverse)},
                                    {0}},
    .arithmetic = AS_SUMMARISES,
    .onnx = {"CumSum", .required_inputs = 2, .most_inputs = 2, .outputs = 1},
    .infer = infer,
    .dim_map = as_same_dim_map,
    .lower = lower,
};

as_value *as_ir_cumsum(as_ir *ir, as_value *x, int32_t axis) {
    return as_ir_apply(ir, &as_cumsum_op, &x, 1, &(attributes){.axis = axis});
}
