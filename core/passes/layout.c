/*
 * Turns the graph into steps. Each operator says how: most that only move data become views, and a layer that
 * needs another order than it is given gets a copy. Inputs and outputs are packed in the model's own order.
 */
#include "core/ops/lowering.h"
#include "core/passes/passes.h"

/* Only the last stage has the caller's memory, since its size may depend on the others. */
static bool is_of_last_stage(const as_ir *ir, const as_ir_buffer *buffer) {
    return !buffer->writer || buffer->writer->stage == ir->stage;
}

/* The layer that makes a result writes it straight to the caller's memory, if it has the right layout. */
static void place_output(as_ir *ir, as_ir_output *output) {
    as_view view = output->value->view;
    as_dtype dtype = as_port_dtype(ir, output->value->dtype);
    ir->origin = output->origin;
    if (view.buffer->storage != AS_STORAGE_TEMPORARY || view.buffer->dtype != dtype ||
        !is_of_last_stage(ir, view.buffer) || !as_is_packed(ir, &view, as_plain_order()) ||
        !as_is_whole(ir, &view)) {
        as_view copy = as_new_temporary(ir, dtype, &view.shape, as_plain_order());
        as_add_copy(ir, copy, view, true);
        view = copy;
    }
    if (!as_failed(ir)) {
        output->buffer = view.buffer;
        output->buffer->storage = AS_STORAGE_OUTPUT;
        output->buffer->name = output->origin->name;
        output->buffer->shape = view.shape;
    }
}

static void place_input(as_ir *ir, as_value *input) {
    as_dtype dtype = as_port_dtype(ir, input->dtype);
    input->view = as_new_buffer(ir, AS_STORAGE_INPUT, dtype, &input->shape, as_plain_order());
    input->port = input->view.buffer;
    input->port->name = input->name;
    as_origin *origin = dtype != input->stored ? as_ir_allocate(ir, 1, sizeof *origin) : NULL;
    if (origin) {
        *origin = (as_origin){.op = "Input", .name = input->name};
        ir->origin = origin;
        input->view = as_copy_of(ir, input->view, input->stored, as_plain_order());
    }
}

void as_pass_layout(as_ir *ir) {
    for (int32_t i = 0; i < ir->input_count && !as_failed(ir); i++) {
        place_input(ir, ir->inputs[i]);
    }
    for (int32_t i = 0; i < ir->node_count && !as_failed(ir); i++) {
        const as_ir_node *node = ir->nodes[i];
        ir->origin = node->origin;
        if (node->op->view) {
            node->outputs[0]->view = node->op->view(ir, node, node->inputs[0]->view);
        } else {
            node->op->lower(ir, node);
        }
    }
    for (int32_t i = 0; i < ir->output_count && !as_failed(ir); i++) {
        place_output(ir, &ir->outputs[i]);
    }
    ir->laid_out = true;
    as_prune_steps(ir);
}
