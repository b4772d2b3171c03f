/*
 * Passes the roles of dimensions back from the layers that give them, such as convolutions, to the values
 * that lead there. Where the layout has a choice, it then picks the order that spares a later copy.
 */
#include "core/passes/passes.h"

static bool has_roles(const as_value *value) {
    for (int32_t d = 0; d < value->rank; d++) {
        if (value->roles[d] != AS_ROLE_PLAIN) {
            return true;
        }
    }
    return false;
}

static void pass_back(as_ir *ir, const as_ir_node *node, int32_t input) {
    const as_value *out = node->outputs[0];
    int32_t map[AS_MAX_RANK] = {AS_NONE, AS_NONE, AS_NONE, AS_NONE, AS_NONE, AS_NONE};
    node->op->dim_map(ir, node, input, map);
    for (int32_t d = 0; d < out->rank; d++) {
        if (map[d] != AS_NONE) {
            node->inputs[input]->roles[map[d]] = out->roles[d];
        }
    }
}

void as_pass_roles(as_ir *ir) {
    for (int32_t i = ir->node_count - 1; i >= 0; i--) {
        const as_ir_node *node = ir->nodes[i];
        if (node->op->assign_roles) {
            node->op->assign_roles(node);
        }
        for (int32_t j = 0; node->op->dim_map && has_roles(node->outputs[0]) && j < node->input_count; j++) {
            const as_value *input = node->inputs[j];
            if (input && input->storage != AS_STORAGE_CONSTANT && !has_roles(input)) {
                pass_back(ir, node, j);
            }
        }
    }
}
