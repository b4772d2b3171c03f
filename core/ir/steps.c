#include "core/ir/steps.h"

#include <string.h>

as_view as_new_temporary(as_ir *ir, as_dtype dtype, const as_shape *shape, as_order order) {
    return as_new_buffer(ir, AS_STORAGE_TEMPORARY, dtype, shape, order);
}

static void link_step(as_ir *ir, as_ir_step *step) {
    step->earlier_writer = step->results[0].buffer->writer;
    for (int32_t i = 0; i < step->result_count; i++) {
        if (step->results[i].buffer) {
            step->results[i].buffer->writer = step;
        }
    }
    for (int32_t i = 0; i < step->operand_count; i++) {
        as_ir_buffer *buffer = step->operands[i].buffer;
        as_use *use = buffer ? as_ir_allocate(ir, 1, sizeof *use) : NULL;
        if (use) {
            *use = (as_use){step, buffer->uses};
            buffer->uses = use;
            buffer->use_count++;
        }
    }
}

void as_add_step(as_ir *ir, const as_ir_step *step) {
    if (ir->step_count == AS_MAX_IR_STEPS) {
        as_refuse(ir, AS_LIMIT_EXCEEDED, "a model may have at most %d operations", AS_MAX_IR_STEPS);
    }
    as_ir_step *added = as_ir_allocate(ir, 1, sizeof *added);
    as_view *views = as_ir_allocate(ir, step->operand_count + step->result_count, sizeof *views);
    if (!added || !views || !as_ir_grow(ir, (void *)&ir->steps, ir->step_count, sizeof(as_ir_step *))) {
        return;
    }
    *added = *step;
    added->operands = memcpy(views, step->operands, (size_t)step->operand_count * sizeof *views);
    added->results =
        memcpy(views + step->operand_count, step->results, (size_t)step->result_count * sizeof *views);
    added->origin = ir->origin;
    added->index = ir->step_count;
    added->stage = ir->stage;
    ir->steps[ir->step_count++] = added;
    link_step(ir, added);
}

void as_add_member(as_ir_step *root, as_ir_step *member) {
    as_ir_step *last = root;
    while (last->next_member) {
        last = last->next_member;
    }
    last->next_member = member;
    member->root = root;
}

static void forget_links(const as_view *views, int32_t count) {
    for (int32_t i = 0; i < count; i++) {
        if (views[i].buffer) {
            views[i].buffer->writer = NULL;
            views[i].buffer->uses = NULL;
            views[i].buffer->use_count = 0;
        }
    }
}

static bool is_needed(const as_ir_step *step, const bool *is_read) {
    for (int32_t i = 0; i < step->result_count && !step->root; i++) {
        const as_ir_buffer *buffer = step->results[i].buffer;
        if (buffer && (buffer->storage == AS_STORAGE_OUTPUT || is_read[buffer->id])) {
            return true;
        }
    }
    return false;
}

void as_prune_steps(as_ir *ir) {
    bool *is_read = as_ir_allocate(ir, ir->buffer_count, sizeof *is_read);
    for (int32_t i = ir->step_count - 1; is_read && i >= 0; i--) {
        as_ir_step *step = ir->steps[i];
        bool needed = is_needed(step, is_read);
        ir->steps[i] = needed ? step : NULL;
        for (int32_t j = 0; needed && j < step->operand_count; j++) {
            is_read[step->operands[j].buffer ? step->operands[j].buffer->id : 0] = true;
        }
        forget_links(step->operands, step->operand_count);
        forget_links(step->results, step->result_count);
    }
    int32_t kept = 0;
    for (int32_t i = 0; is_read && i < ir->step_count; i++) {
        as_ir_step *step = ir->steps[i];
        if (step) {
            step->index = kept;
            ir->steps[kept++] = step;
            link_step(ir, step);
        }
    }
    ir->step_count = kept;
}

bool as_writes_whole(as_ir *ir, const as_ir_step *step) {
    return !step->results[0].buffer->writer->earlier_writer && as_is_whole(ir, &step->results[0]);
}

as_ir_buffer *as_fused_buffer(const as_ir_step *root, as_operand slot) {
    const as_fusion *fusion = root->fusion;
    int32_t side = (int32_t)slot - AS_OPERAND_SIDE;
    if (side >= 0) {
        return side < fusion->epilogue.side_count ? fusion->sides[side].buffer : NULL;
    }
    return slot == AS_OPERAND_A      ? fusion->a.buffer
           : slot == AS_OPERAND_OUT  ? fusion->out.buffer
           : slot == AS_OPERAND_OUT2 ? fusion->out2
                                     : NULL;
}
