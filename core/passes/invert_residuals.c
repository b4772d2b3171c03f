/*
 * A residual block that starts with a leaky ReLU needs both x and leaky(x). The second determines the first,
 * so only it is stored, and the sum undoes it. The slope is bounded so that f16 loses nothing to underflow.
 */
#include "core/ops/splice.h"
#include "core/passes/passes.h"
#include "core/passes/whole_maps.h"

enum {
    MAX_READERS = 16
};

/* Whether a step adds x to something that comes later than the activation, as a residual connection does. */
static bool is_later_sum(const as_ir_step *sum, const as_ir_buffer *x, const as_ir_step *activation) {
    if (!sum->kind->is_map || sum->operation.op != AS_EW_ADD) {
        return false;
    }
    const as_ir_step *other = sum->operands[sum->operands[0].buffer == x].buffer->writer;
    return other && other->index > activation->index;
}

/* A stream delays x on its way to the sums. */
static bool is_delay(const as_ir_step *step, const as_ir_step *activation) {
    const as_ir_buffer *delayed = step->results[0].buffer;
    return as_is_plain_splice(step) && step->index > activation->index &&
           delayed->storage == AS_STORAGE_TEMPORARY && delayed->use_count == 1 &&
           delayed->dtype == step->operands[0].buffer->dtype &&
           is_later_sum(delayed->uses->step, delayed, activation);
}

static void undo_in_sum(as_ir_step *sum, const as_ir_buffer *x, as_ir_buffer *activated, float slope) {
    int32_t operand = sum->operands[0].buffer == x ? 0 : 1;
    if (sum->operands[operand].buffer == x) {
        sum->operands[operand].buffer = activated;
        sum->undo[operand] = 1 / slope;
    }
}

static void store_activation_only(as_ir *ir, const as_ir_step *leaky) {
    const as_ir_buffer *x = leaky->operands[0].buffer;
    float slope = leaky->operation.x;
    if (!(slope >= 0x1p-4F && slope <= 1) || x->storage != AS_STORAGE_TEMPORARY ||
        x->use_count > MAX_READERS || !as_maps_whole(ir, leaky, 0)) {
        return;
    }
    for (const as_use *use = x->uses; use; use = use->earlier) {
        if (use->step != leaky && !is_later_sum(use->step, x, leaky) && !is_delay(use->step, leaky)) {
            return;
        }
    }
    for (const as_use *use = x->uses; use; use = use->earlier) {
        as_ir_step *reader = use->step;
        if (as_is_plain_splice(reader)) {
            as_ir_buffer *delayed = reader->results[0].buffer;
            reader->operands[0].buffer = leaky->results[0].buffer;
            undo_in_sum(delayed->uses->step, delayed, delayed, slope);
        } else if (reader != leaky) {
            undo_in_sum(reader, x, leaky->results[0].buffer, slope);
        }
    }
}

void as_pass_invert_residuals(as_ir *ir) {
    for (int32_t i = 0; i < ir->step_count; i++) {
        if (ir->steps[i]->operation.op == AS_EW_LEAKY_RELU) {
            store_activation_only(ir, ir->steps[i]);
        }
    }
    as_prune_steps(ir);
}
