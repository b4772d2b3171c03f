/*
 * A convolution reads each element of a side just before it writes the same element of its result, so the two
 * can be one tensor. That nearly halves the arena of a residual network, and what it keeps in the cache.
 */
#include "core/model/program.h"

enum {
    MAX_BLOCK_LAYERS = 8
};

/* Whether `earlier` is the layer itself, or one of the last few that lead to its first operand. */
static bool leads_to(const as_program *program, as_fusion *const *fusions, int32_t earlier, int32_t layer) {
    for (int i = 0; i < MAX_BLOCK_LAYERS && layer != earlier; i++) {
        int32_t writer = as_buffer_of(program, &fusions[layer]->a)->writer;
        if (writer == AS_NONE) {
            return false;
        }
        layer = program->steps[writer].host;
    }
    return layer == earlier;
}

/* All its other readers must have ended, however the layers are spread over streams. */
static bool is_last_read(const as_program *program, as_fusion *const *fusions, int32_t layer, int32_t side) {
    const as_fusion *fusion = fusions[layer];
    int32_t buffer = fusion->sides[side].buffer;
    bool last = fusion->a.buffer != buffer && program->steps[layer].operands[1].buffer != buffer;
    for (int32_t i = 0; i < fusion->epilogue.side_count; i++) {
        last = last && (i == side || fusion->sides[i].buffer != buffer);
    }
    for (int32_t use = program->buffers[buffer].use; last && use != AS_NONE;
         use = program->uses[use].previous) {
        last = leads_to(program, fusions, program->steps[program->uses[use].step].host, layer);
    }
    return last;
}

void as_reuse_residuals(as_program *program, as_fusion *const *fusions) {
    for (int32_t layer = 0; layer < program->step_count; layer++) {
        const as_fusion *fusion = fusions[layer];
        if (!fusion || !as_step_is_conv(&program->steps[layer])) {
            continue;
        }
        as_program_buffer *out = as_buffer_of(program, &fusion->out);
        for (int32_t i = 0; i < fusion->epilogue.side_count && out->kind == AS_BUFFER_INTERNAL; i++) {
            const as_program_buffer *side = as_buffer_of(program, &fusion->sides[i]);
            if (fusion->epilogue.sides[i] == AS_SIDE_FULL && side->kind == AS_BUFFER_INTERNAL &&
                side->dtype == out->dtype && is_last_read(program, fusions, layer, i) &&
                as_same(program, side->elements, out->elements)) {
                out->replaces = fusion->sides[i].buffer;
                break;
            }
        }
    }
}
