#include "core/ops/indexing.h"

const as_layer_kind as_scatter_layer = {
    .name = "scatter",
    .operands = {"a", "updates", "out", [AS_OPERAND_INDICES] = "indices"},
    .sizes = {AS_INDEXING_SIZES},
    .attributes = {"mode", "depth"},
    .follows_indices = true,
    .validate = as_indexing_validate,
    .extent = as_indexing_extent,
    .test_inputs = as_indexing_test_inputs,
};

/* The graph's operator. Its inputs are the data, the indices and the updates. */

static const as_step_kind scatter_step = {.layer = &as_scatter_layer};

static void infer(as_ir *ir, const as_ir_node *node) {
    const as_value *updates = node->inputs[2];
    as_shape wanted = as_indexed_shape(ir, node);
    if (updates->rank != wanted.rank) {
        as_invalid(ir, "its updates have %d dimensions; they need %d", updates->rank, wanted.rank);
    }
    for (int32_t d = 0; d < wanted.rank && !as_failed(ir); d++) {
        as_require_equal(ir, wanted.dims[d], updates->dims[d],
                         "the updates must match the indices and the data");
    }
    node->outputs[0]->dtype = node->inputs[0]->dtype;
    node->outputs[0]->shape = node->inputs[0]->shape;
}

static void lower(as_ir *ir, const as_ir_node *node) {
    as_value *out = node->outputs[0];
    as_view operands[] = {as_indexing_operand(ir, node->inputs[0]), as_indexing_operand(ir, node->inputs[2]),
                          as_indexing_operand(ir, node->inputs[1])};
    out->view = as_new_temporary(ir, out->stored, &out->shape, as_plain_order());
    as_ir_step step = as_indexing_step(ir, node);
    step.kind = &scatter_step;
    step.operands = operands;
    step.operand_count = AS_COUNT(operands);
    step.results = &out->view;
    step.result_count = 1;
    as_add_step(ir, &step);
}

const as_op as_scatter_op = {
    .name = "scatter",
    .attribute_bytes = sizeof(as_indexing),
    .fields = as_indexing_fields,
    .arithmetic = AS_COMPUTES,
    .infer = infer,
    .lower = lower,
};

as_value *as_ir_scatter(as_ir *ir, as_value *x, as_value *indices, as_value *updates, as_indexing indexing) {
    as_dtype dtype = as_joint_dtype(x->dtype, updates->dtype);
    x = as_ir_cast(ir, x, dtype);
    updates = as_ir_cast(ir, updates, dtype);
    return as_ir_apply(ir, &as_scatter_op, (as_value *[]){x, indices, updates}, 3, &indexing);
}
