/*
 * The end of a stage. Its inputs are the few integers that the host reads there, and its output is the list
 * of them. Nodes stay in order through all passes, so those after it are the next stage.
 */
#include "core/ops/lowering.h"
#include "core/ops/ops.h"

static void infer(as_ir *ir, const as_ir_node *node) {
    (void)ir;
    as_size count = 0;
    for (int32_t i = 0; i < node->input_count; i++) {
        count += as_fixed_count(&node->inputs[i]->shape);
    }
    node->outputs[0]->dtype = AS_I64;
    node->outputs[0]->shape = (as_shape){1, {count}};
}

static void lower(as_ir *ir, const as_ir_node *node) {
    as_view list = as_new_temporary(ir, AS_I64, &node->outputs[0]->shape, as_plain_order());
    as_size offset = 0;
    for (int32_t i = 0; i < node->input_count; i++) {
        const as_value *input = node->inputs[i];
        as_view part =
            as_packed(ir, (as_view){.buffer = list.buffer, .shape = input->shape}, as_plain_order());
        part.offset = offset;
        as_add_copy(ir, part, input->view, false);
        offset += as_fixed_count(&input->shape);
    }
    node->outputs[0]->view = list;
    if (!as_failed(ir)) {
        list.buffer->storage = AS_STORAGE_OUTPUT;
        list.buffer->name = node->origin->name;
        ir->stage_ends[ir->stage++].list = list.buffer;
    }
}

const as_op as_read_sizes_op = {
    .name = "read_sizes",
    .attribute_bytes = sizeof(as_size), /* the stage, which keeps two such nodes from being merged */
    .fields = (const as_op_field[]){{.name = "stage", .bytes = sizeof(as_size)}, {0}},
    .arithmetic = AS_MOVES,
    .infer = infer,
    .lower = lower,
};

static bool is_older(const as_value *value, const as_ir_node *read) {
    return !value || value->id < read->outputs[0]->id;
}

/* Moves the latest node before the read, if it needs nothing of a later stage. Attributes may hold sizes. */
static bool move_before(as_ir *ir, as_ir_node *node, const as_ir_node *read) {
    bool can_move = node == ir->nodes[ir->node_count - 1] && node->op->attribute_bytes == 0;
    for (int32_t i = 0; can_move && i < node->input_count; i++) {
        can_move = is_older(node->inputs[i], read);
    }
    for (int32_t i = ir->node_count - 1; can_move; i--) {
        ir->nodes[i] = ir->nodes[i - 1];
        ir->nodes[i - 1] = node;
        if (ir->nodes[i] == read) {
            break;
        }
    }
    return can_move;
}

/* False unless the value can be there when the last stage ends, so that the host can read it along. */
static bool join_last_read(as_ir *ir, as_value *value) {
    as_ir_node *node = ir->stage_end_count > 0 ? ir->stage_ends[ir->stage_end_count - 1].node : NULL;
    if (!node || !(is_older(value, node) || move_before(ir, value->producer, node))) {
        return false;
    }
    as_value **inputs = as_ir_allocate(ir, node->input_count + 1, sizeof(as_value *));
    if (inputs) {
        for (int32_t i = 0; i < node->input_count; i++) {
            inputs[i] = node->inputs[i];
        }
        inputs[node->input_count++] = value;
        node->inputs = inputs;
        infer(ir, node);
    }
    return true;
}

void as_ir_read_sizes(as_ir *ir, as_value *value) {
    if (as_failed(ir) || join_last_read(ir, value)) {
        return;
    }
    if (ir->stage_end_count == AS_MAX_STAGES - 1) {
        as_unsupported(ir, "sizes that depend on data may cut a network into at most %d stages",
                       AS_MAX_STAGES);
    }
    as_value *list = as_ir_apply(ir, &as_read_sizes_op, &value, 1, &(as_size){ir->stage_end_count});
    if (!as_failed(ir)) {
        ir->stage_ends[ir->stage_end_count++].node = list->producer;
    }
}
