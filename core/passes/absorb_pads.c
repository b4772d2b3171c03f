/*
 * A convolution reads zeros outside its input anyway, so it can do without a pad of zeros before it. A 1-D
 * one can also read the edge or a reflection there.
 */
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

/* The pad that makes the convolution's source of so many channels and columns, or NULL. */
static const as_ir_step *find_pad(const as_ir *ir, const as_ir_step *conv, int64_t channels, as_size width) {
    const as_ir_step *pad = conv->operands[0].buffer->writer;
    if (!pad || pad->kind->layer != &as_pad_layer) {
        return NULL;
    }
    const as_view *source = &pad->operands[0];
    bool has_type = as_on_host(source) || source->buffer->dtype == ir->activation_dtype;
    return has_type && pad->sizes[AS_PLANE_INNER] == channels && pad->sizes[AS_PLANE_Q] == width ? pad : NULL;
}

static bool keeps_rows(const as_ir_step *pad) {
    return pad->sizes[AS_PLANE_H] == 1 && pad->sizes[AS_PLANE_P] == 1;
}

static void absorb_zeros(as_ir *ir, as_ir_step *conv, as_geometry geometry, const as_ir_step *pad) {
    if (geometry.pass != AS_FORWARD || pad->attributes[AS_PAD_VALUE] != 0 ||
        (!keeps_rows(pad) && pad->sizes[AS_PLANE_P] != conv->sizes[AS_CONV_H]) ||
        !only_adds(&ir->sizes, pad, 0) || !only_adds(&ir->sizes, pad, 1) ||
        geometry.pad_top + geometry.pad_left > AS_MAX_WINDOW / 2) {
        return;
    }
    geometry.pad_top += pad->sizes[AS_PLANE_TOP];
    geometry.pad_left += pad->sizes[AS_PLANE_LEFT];
    as_set_step_geometry(conv, &geometry);
    conv->sizes[AS_CONV_H] = keeps_rows(pad) ? conv->sizes[AS_CONV_H] : pad->sizes[AS_PLANE_H];
    conv->sizes[AS_CONV_W] = pad->sizes[AS_PLANE_W];
    conv->operands[0] = pad->operands[0];
}

/* Whether no result takes anything from beyond the source's columns, where there are zeros. */
static bool stays_inside(as_sizes *sizes, const as_ir_step *conv, const as_geometry *g) {
    int64_t reach = (g->s - 1) * g->dilation_w + 1;
    as_size last_start = as_mul(sizes, as_sub(sizes, conv->sizes[AS_CONV_Q], 1), g->stride_w);
    as_size end = as_add(sizes, conv->sizes[AS_CONV_W], g->pad_left);
    if (g->pass == AS_FORWARD) {
        return g->pad_left <= 0 && as_proves_at_most(sizes, as_add(sizes, last_start, reach), end);
    }
    return g->pad_left >= reach - g->stride_w &&
           as_proves_at_most(sizes, end, as_add(sizes, last_start, g->stride_w));
}

static bool reflects_once(as_sizes *sizes, const as_ir_step *pad) {
    as_size width = pad->sizes[AS_PLANE_W];
    as_size before = pad->sizes[AS_PLANE_LEFT];
    as_size after = as_sub(sizes, pad->sizes[AS_PLANE_Q], as_add(sizes, width, before));
    return as_proves_less(sizes, before, width) && as_proves_less(sizes, after, width);
}

static void absorb_columns(as_ir *ir, as_ir_step *conv, as_geometry geometry, const as_ir_step *pad) {
    as_sizes *sizes = &ir->sizes;
    geometry.pad_mode = (as_pad_mode)pad->attributes[AS_ATTRIBUTE_MODE];
    bool has_kernels = geometry.r == 1 && (geometry.groups > 1 || as_conv_is_wide(&geometry)) &&
                       (geometry.pad_mode == AS_PAD_EDGE ||
                        (geometry.pad_mode == AS_PAD_REFLECT && reflects_once(sizes, pad)));
    if (!has_kernels || !keeps_rows(pad) || !only_adds(sizes, pad, 1) ||
        !stays_inside(sizes, conv, &geometry)) {
        return;
    }
    bool is_forward = geometry.pass == AS_FORWARD;
    geometry.pad_left += pad->sizes[AS_PLANE_LEFT] * (is_forward ? 1 : -geometry.stride_w);
    if (geometry.pad_left >= -AS_MAX_WINDOW) {
        as_set_step_geometry(conv, &geometry);
        conv->sizes[is_forward ? AS_CONV_W : AS_CONV_Q] = pad->sizes[AS_PLANE_W];
        conv->operands[0] = pad->operands[0];
    }
}

void as_pass_absorb_pads(as_ir *ir) {
    for (int32_t i = 0; i < ir->step_count; i++) {
        as_ir_step *conv = ir->steps[i];
        as_geometry g;
        if (!as_step_geometry(conv, &g)) {
            continue;
        }
        const as_ir_step *pad = g.pass == AS_FORWARD ? find_pad(ir, conv, g.c, conv->sizes[AS_CONV_W])
                                                     : find_pad(ir, conv, g.k, conv->sizes[AS_CONV_Q]);
        if (pad) {
            (pad->attributes[AS_ATTRIBUTE_MODE] == AS_PAD_CONSTANT ? absorb_zeros : absorb_columns)(ir, conv,
                                                                                                    g, pad);
        }
    }
    as_prune_steps(ir);
}
