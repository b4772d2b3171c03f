/* Lowering for the layers that work along a run of dimensions. */
#include "core/ops/kind.h"
#include "core/ops/lowering.h"

as_axis_run as_find_run(const as_ir *ir, const as_view *x, unsigned axis_bits, bool must_be_last) {
    as_axis_run found = {
        .order = as_joint_order(ir, x, 1, as_plain_order()), .first = x->rank, .end = x->rank};
    int32_t next_other = x->rank; /* the first other axis that follows one of them */
    bool apart = false;
    for (int32_t position = 0; position < x->rank; position++) {
        int32_t axis = found.order.axes[position];
        if (x->dims[axis] == 1) {
            continue;
        }
        if (axis_bits >> axis & 1) {
            apart = apart || next_other < x->rank;
            found.first = found.first < position ? found.first : position;
        } else if (found.first < position && next_other == x->rank) {
            next_other = position;
        }
    }
    if (!apart && (!must_be_last || next_other == x->rank)) {
        found.end = next_other;
        return found;
    }
    found.first = x->rank;
    for (int32_t axis = 0; axis < x->rank; axis++) {
        if (axis_bits >> axis & 1) {
            found.order = as_order_move(found.order, axis, x->rank - 1);
            found.first--;
        }
    }
    return found;
}

void as_add_line_step(as_ir *ir, const as_ir_node *node, int32_t axis, as_ir_step step) {
    as_view x = as_view_in_memory(ir, node->inputs[0]);
    as_axis_run run = as_find_run(ir, &x, 1U << axis, false);
    as_view in = as_permute(as_operand_in(ir, x, run.order), run.order);
    as_view results[AS_OPERAND_COUNT];
    for (int32_t i = 0; i < node->output_count; i++) {
        as_value *out = node->outputs[i];
        results[i] = out->view = as_new_temporary(ir, out->stored, &out->shape, run.order);
    }
    step.operands = &in;
    step.operand_count = 1;
    step.results = results;
    step.result_count = node->output_count;
    step.sizes[AS_LINE_OUTER] = as_product_of(&ir->sizes, &in.shape, 0, run.first);
    step.sizes[AS_LINE_LENGTH] = x.dims[axis];
    step.sizes[AS_LINE_INNER] = as_product_of(&ir->sizes, &in.shape, run.end, in.rank);
    as_add_step(ir, &step);
}
