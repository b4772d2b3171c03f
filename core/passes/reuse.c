/*
 * A convolution reads each element of a side just before it writes the same element of its result, so the two
 * can be one tensor. That nearly halves the arena of a residual network, and what it keeps in the cache.
 */
#include "core/ir/steps.h"
#include "core/passes/passes.h"

enum {
    MAX_BLOCK_LAYERS = 8
};

/* Whether `earlier` is the layer itself, or one of the last few that lead to its first operand. */
static bool leads_to(const as_ir_step *earlier, const as_ir_step *layer) {
    for (int i = 0; i < MAX_BLOCK_LAYERS && layer && layer != earlier; i++) {
        const as_ir_buffer *operand = layer->fusion->a.buffer;
        layer = operand && operand->writer ? operand->writer->root : NULL;
    }
    return layer == earlier;
}

/* All its other readers must have ended, however the layers are spread over streams. */
static bool is_last_read(const as_ir_step *layer, int32_t side) {
    const as_fusion *fusion = layer->fusion;
    const as_ir_buffer *buffer = fusion->sides[side].buffer;
    bool last = true;
    for (int32_t i = 0; i < layer->operand_count; i++) {
        last = last && layer->operands[i].buffer != buffer;
    }
    for (int32_t i = 0; i < fusion->epilogue.side_count; i++) {
        last = last && (i == side || fusion->sides[i].buffer != buffer);
    }
    for (const as_use *use = buffer->uses; last && use; use = use->earlier) {
        last = leads_to(use->step->root, layer);
    }
    return last;
}

static bool has_own_memory(const as_ir_buffer *buffer) {
    return buffer->storage == AS_STORAGE_TEMPORARY && !buffer->nest && !buffer->is_nest;
}

static void overwrite_a_side(as_ir *ir, const as_ir_step *layer) {
    const as_fusion *fusion = layer->fusion;
    as_ir_buffer *out = fusion->out.buffer;
    for (int32_t i = 0; i < fusion->epilogue.side_count && !out->overwrites; i++) {
        as_ir_buffer *side = fusion->sides[i].buffer;
        if (fusion->epilogue.sides[i] == AS_SIDE_FULL && has_own_memory(side) && side->dtype == out->dtype &&
            is_last_read(layer, i) && as_proves_equal(&ir->sizes, side->elements, out->elements)) {
            out->overwrites = side;
        }
    }
}

void as_pass_reuse(as_ir *ir) {
    for (int32_t i = 0; i < ir->step_count; i++) {
        const as_ir_step *layer = ir->steps[i];
        if (layer->kind->may_overwrite_side && has_own_memory(layer->fusion->out.buffer)) {
            overwrite_a_side(ir, layer);
        }
    }
}
