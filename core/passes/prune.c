/* Drops the nodes that no output needs, such as most arithmetic on sizes. Their rules stay. */
#include "core/ops/ops.h"
#include "core/passes/passes.h"

void as_pass_prune(as_ir *ir) {
    bool *is_read = as_ir_allocate(ir, ir->value_count, sizeof *is_read);
    if (!is_read) {
        return;
    }
    for (int32_t i = 0; i < ir->output_count; i++) {
        is_read[ir->outputs[i].value->id] = true;
    }
    for (int32_t i = ir->node_count - 1; i >= 0; i--) {
        const as_ir_node *node = ir->nodes[i];
        bool needed = node->op == &as_read_sizes_op;
        for (int32_t j = 0; j < node->output_count; j++) {
            needed = needed || is_read[node->outputs[j]->id];
        }
        for (int32_t j = 0; needed && j < node->input_count; j++) {
            is_read[node->inputs[j] ? node->inputs[j]->id : 0] = true;
        }
        ir->nodes[i] = needed ? ir->nodes[i] : NULL;
    }
    int32_t kept = 0;
    for (int32_t i = 0; i < ir->node_count; i++) {
        if (ir->nodes[i]) {
            ir->nodes[kept++] = ir->nodes[i];
        }
    }
    ir->node_count = kept;
}
