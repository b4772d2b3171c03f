/* A convolution reads zeros outside its input anyway, so it can do without a pad of zeros before it. */
#include "core/ops/conv.h"
#include "core/ops/lowering.h"
#include "core/ops/pad.h"
#include "core/passes/passes.h"

/* Whether the pad adds a fixed number of zeros before an axis, and crops nothing. */
static bool only_adds(as_sizes *sizes, const as_ir_step *pad, int axis) {
    as_size before = pad->sizes[AS_PLANE_TOP + axis];
    return before >= 0 && before <= AS_MAX_WINDOW / 2 &&
           as_proves_at_most(sizes, as_add(sizes, pad->sizes[AS_PLANE_H + axis], before),
                             pad->sizes[AS_PLANE_P + axis]);
}

static void absorb_pad(as_ir *ir, as_ir_step *conv, as_geometry geometry) {
    const as_ir_step *pad = conv->operands[0].buffer->writer;
    if (!pad || pad->kind->layer != &as_pad_layer || pad->attributes[AS_ATTRIBUTE_MODE] != AS_PAD_CONSTANT ||
        pad->attributes[AS_PAD_VALUE] != 0) {
        return;
    }
    const as_view *source = &pad->operands[0];
    bool rows_stay = pad->sizes[AS_PLANE_H] == 1 && pad->sizes[AS_PLANE_P] == 1;
    if ((!as_on_host(source) && source->buffer->dtype != ir->activation_dtype) ||
        pad->sizes[AS_PLANE_INNER] != geometry.c || pad->sizes[AS_PLANE_Q] != conv->sizes[AS_CONV_W] ||
        (!rows_stay && pad->sizes[AS_PLANE_P] != conv->sizes[AS_CONV_H]) || !only_adds(&ir->sizes, pad, 0) ||
        !only_adds(&ir->sizes, pad, 1) || geometry.pad_top + geometry.pad_left > AS_MAX_WINDOW / 2) {
        return;
    }
    geometry.pad_top += pad->sizes[AS_PLANE_TOP];
    geometry.pad_left += pad->sizes[AS_PLANE_LEFT];
    as_set_step_geometry(conv, &geometry);
    conv->sizes[AS_CONV_H] = rows_stay ? conv->sizes[AS_CONV_H] : pad->sizes[AS_PLANE_H];
    conv->sizes[AS_CONV_W] = pad->sizes[AS_PLANE_W];
    conv->operands[0] = *source;
}

void as_pass_absorb_pads(as_ir *ir) {
    for (int32_t i = 0; i < ir->step_count; i++) {
        as_geometry geometry;
        if (as_step_geometry(ir->steps[i], &geometry) && geometry.pass == AS_FORWARD) {
            absorb_pad(ir, ir->steps[i], geometry);
        }
    }
    as_prune_steps(ir);
}
