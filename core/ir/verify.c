#include "core/ir/verify.h"

#include "core/ir/host.h"
#include "core/ir/steps.h"

static void expect(as_ir *ir, bool holds, const char *text) {
    if (!holds) {
        as_refuse(ir, AS_WRONG_RESULT, "the IR is broken: %s", text);
    }
}

/* Later rules may let a size take a simpler form than it first had, so only a proved difference counts. */
static bool shapes_agree(as_sizes *sizes, const as_shape *a, const as_shape *b) {
    bool agree = a->rank == b->rank;
    for (int32_t d = 0; agree && d < a->rank; d++) {
        agree = a->dims[d] == b->dims[d] || (!as_proves_less(sizes, a->dims[d], b->dims[d]) &&
                                             !as_proves_less(sizes, b->dims[d], a->dims[d]));
    }
    return agree;
}

static void verify_inferred(as_ir *ir, const as_ir_node *node) {
    as_ir_node again = *node;
    as_value *values = as_ir_allocate(ir, node->output_count, sizeof *values);
    again.outputs = as_ir_allocate(ir, node->output_count, sizeof(as_value *));
    if (!values || !again.outputs) {
        return;
    }
    for (int32_t i = 0; i < node->output_count; i++) {
        again.outputs[i] = &values[i];
    }
    node->op->infer(ir, &again);
    for (int32_t i = 0; i < node->output_count; i++) {
        expect(ir,
               values[i].dtype == node->outputs[i]->dtype &&
                   shapes_agree(&ir->sizes, &values[i].shape, &node->outputs[i]->shape),
               "an output's type is not what its operator infers");
    }
}

static void verify_read(as_ir *ir, const as_value *value, const bool *is_made) {
    expect(ir, value != &ir->placeholder && !value->replacement, "a value is read that has been replaced");
    if (value->storage == AS_STORAGE_CONSTANT) {
        expect(ir,
               as_is_fixed_constant(ir, &value->view) &&
                   as_shapes_are_identical(&value->shape, &value->view.shape),
               "a constant lacks elements");
    } else {
        expect(ir, is_made[value->id], "a value is read before it is made");
    }
}

static void verify_graph(as_ir *ir) {
    bool *is_made = as_ir_allocate(ir, ir->value_count, sizeof *is_made);
    for (int32_t i = 0; is_made && i < ir->input_count; i++) {
        is_made[ir->inputs[i]->id] = true;
    }
    for (int32_t i = 0; is_made && i < ir->node_count && !as_failed(ir); i++) {
        const as_ir_node *node = ir->nodes[i];
        ir->origin = node->origin;
        for (int32_t j = 0; j < node->input_count; j++) {
            if (node->inputs[j]) {
                verify_read(ir, node->inputs[j], is_made);
            }
        }
        for (int32_t j = 0; j < node->output_count; j++) {
            const as_value *output = node->outputs[j];
            expect(ir, !is_made[output->id] && output->producer == node, "a value has two producers");
            is_made[output->id] = true;
        }
        verify_inferred(ir, node);
    }
    for (int32_t i = 0; is_made && i < ir->output_count; i++) {
        verify_read(ir, ir->outputs[i].value, is_made);
    }
}

/* By buffer. */
typedef struct tally {
    int32_t writes, reads;
} tally;

static void verify_operands(as_ir *ir, const as_ir_step *step, const as_view *views, int32_t count,
                            tally *tallies) {
    for (int32_t i = 0; i < count; i++) {
        const as_ir_buffer *buffer = views[i].buffer;
        if (!buffer) {
            continue;
        }
        expect(ir, buffer->storage != AS_STORAGE_SIZES, "a step reads sizes, which only the host has");
        expect(ir,
               buffer->storage <= AS_STORAGE_INPUT ||
                   tallies[(buffer->nest ? buffer->nest : buffer)->id].writes > 0,
               "a buffer is read before it is written");
        expect(ir,
               !step->kind->is_map || step->fusion ||
                   as_shapes_are_identical(&views[i].shape, &step->results[0].shape),
               "a map's operand has another shape than its result");
        tallies[buffer->id].reads++;
    }
}

static void verify_write(as_ir *ir, const as_ir_buffer *buffer, tally *tallies) {
    if (buffer) {
        expect(ir, buffer->storage >= AS_STORAGE_TEMPORARY, "a step writes to an input or a constant");
        expect(ir, tallies[buffer->id].reads == 0, "a buffer is written after it was read");
        tallies[(buffer->nest ? buffer->nest : buffer)->id].writes++;
    }
}

static void verify_step(as_ir *ir, const as_ir_step *step, tally *tallies) {
    const as_fusion *fusion = step->fusion;
    bool is_fused_map = fusion && step->kind->is_map;
    verify_operands(ir, step, is_fused_map ? &fusion->a : step->operands,
                    is_fused_map ? 1 : step->operand_count, tallies);
    if (fusion) {
        verify_operands(ir, step, fusion->sides, fusion->epilogue.side_count, tallies);
        verify_write(ir, fusion->out2, tallies);
    }
    for (int32_t i = 0; i < step->result_count; i++) {
        verify_write(ir, fusion && i == 0 ? fusion->out.buffer : step->results[i].buffer, tallies);
    }
}

static void verify_steps(as_ir *ir) {
    tally *tallies = as_ir_allocate(ir, ir->buffer_count, sizeof *tallies);
    for (int32_t i = 0; tallies && i < ir->step_count && !as_failed(ir); i++) {
        ir->origin = ir->steps[i]->origin;
        verify_step(ir, ir->steps[i], tallies);
    }
    for (int32_t i = 0; tallies && i < ir->step_count && !ir->steps[i]->fusion; i++) {
        const as_ir_buffer *buffer = ir->steps[i]->results[0].buffer;
        expect(ir, ir->steps[i]->index == i && buffer->use_count == tallies[buffer->id].reads,
               "a list of uses is out of date");
    }
    for (int32_t i = 0; tallies && i < ir->output_count; i++) {
        expect(ir, tallies[ir->outputs[i].buffer->id].writes > 0, "nothing writes an output");
    }
}

void as_ir_verify(as_ir *ir) {
    ir->verifying = true;
    (ir->laid_out ? verify_steps : verify_graph)(ir);
    ir->verifying = false;
}
