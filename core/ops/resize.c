#include "core/ops/resize.h"

#include "core/base/error.h"
#include "core/ops/common.h"
#include "core/ops/flow.h"
#include "core/ops/lowering.h"
#include "core/ops/padding.h"
#include "core/sizes/rules.h"

static as_interval allowed(const as_layer *layer, int attribute) {
    (void)layer;
    (void)attribute;
    return (as_interval){0, AS_RESIZE_LINEAR};
}

static as_status validate(const as_layer *layer, as_error *error) {
    AS_TRY(as_layer_check_attributes(layer, allowed, error));
    return as_layer_check_floats(layer, error);
}

const as_layer_kind as_resize_layer = {
    .name = "resize",
    .operands = {"a", NULL, AS_EPILOGUE_OPERANDS},
    .sizes = {AS_PLANE_NAMES, "step_h", "start_h", "unit_h", "step_w", "start_w", "unit_w"},
    .attributes = {"mode"},
    .extent = as_plane_extent,
    .validate = validate,
};

/* The graph's operator. */

static const as_step_kind resize_step = {&as_resize_layer, .has_epilogue = true,
                                         .slice_length = as_plane_slice_length};

void as_infer_resampling(as_ir *ir, const as_ir_node *node) {
    const as_resampling *resampling = node->attributes;
    as_value *out = node->outputs[0];
    as_check_float(ir, node->inputs[0]);
    out->dtype = node->inputs[0]->dtype;
    out->shape = node->inputs[0]->shape;
    for (int32_t d = 0; d < out->rank; d++) {
        if (resampling->axis_bits >> d & 1) {
            as_require_at_least(ir, out->dims[d], 1, "the input must not be empty");
            as_require_at_least(ir, resampling->length[d], 1, "the output must not be empty");
            as_require_at_least(ir, resampling->step[d], 0, "the scale must be above 0");
            as_require_at_least(ir, resampling->unit[d], 1, "the scale must be above 0");
            out->dims[d] = resampling->length[d];
        }
    }
}

void as_place_samples(as_ir *ir, as_ir_step *step, const as_resampling *resampling, as_plane changed) {
    for (int i = 0; i < 2; i++) {
        int32_t d = changed.axes[i];
        as_size *sizes = &step->sizes[i * AS_RESIZE_AXIS_SIZES];
        sizes[AS_RESIZE_STEP] = d == AS_NONE ? 1 : resampling->step[d];
        sizes[AS_RESIZE_START] = d == AS_NONE ? 0 : resampling->start[d];
        sizes[AS_RESIZE_UNIT] = d == AS_NONE ? 1 : resampling->unit[d];
        /* The kernels compute this for the last index. */
        as_size reach = as_add(&ir->sizes, as_mul(&ir->sizes, sizes[AS_RESIZE_STEP], changed.lengths[i]),
                               sizes[AS_RESIZE_START]);
        as_sizes_require_no_overflow(&ir->sizes, ir->origin->name, reach);
    }
}

static void lower(as_ir *ir, const as_ir_node *node) {
    const as_resampling *resampling = node->attributes;
    as_value *out = node->outputs[0];
    out->view = node->inputs[0]->view;
    for (unsigned axis_bits = (unsigned)resampling->axis_bits; axis_bits;) {
        as_plane changed = as_next_plane(&axis_bits, out->dims);
        as_ir_step step = {&resize_step, .attributes = {resampling->mode}};
        as_place_samples(ir, &step, resampling, changed);
        out->view = as_add_plane_step(ir, &step, out->view, changed, out);
    }
}

/* Whether multiplying by the f32 nearest to 1 / unit never falls short of a whole quotient. */
static bool rounds_as_integers_do(const as_stencil *stencil) {
    double unit = (double)stencil->unit;
    return stencil->step == 1 && 1 - unit * (double)(1 / (float)unit) <= 0x1p-25;
}

/* A scale that the model gives as two lengths has the input's length in all its terms. */
static bool find_stencil(as_ir *ir, const as_resampling *own, int32_t d, as_size length, as_stencil *out) {
    as_size terms[] = {own->step[d], own->start[d], own->unit[d]};
    for (size_t i = 0; i < AS_COUNT(terms); i++) {
        if ((!as_is_fixed(own->unit[d]) && !as_try_divide(&ir->sizes, terms[i], length, &terms[i])) ||
            !as_is_fixed(terms[i])) {
            return false;
        }
    }
    *out = (as_stencil){terms[0], terms[1],           terms[2], 1 + (own->mode == AS_RESIZE_LINEAR),
                        true,     .mode = AS_PAD_EDGE};
    return out->step > 0 && out->unit > 0 &&
           (own->mode != AS_RESIZE_FLOOR_F32 || (own->axis_bits == 1 << d && rounds_as_integers_do(out)));
}

static void stream(as_ir *ir, const as_ir_node *node) {
    as_sizes *sizes = &ir->sizes;
    as_resampling own = *(const as_resampling *)node->attributes;
    const as_flow *x = node->inputs[0]->flow;
    int32_t d = x->dimension;
    as_stencil stencil;
    if (!(own.axis_bits >> d & 1)) {
        own.length[d] = 0;
        as_stream_across(ir, node, &own, 0);
    } else if (!find_stencil(ir, &own, d, node->inputs[0]->dims[d], &stencil)) {
        as_cannot_stream(ir, "the places of its samples do not repeat along %s", ir->stream.axis);
    } else {
        const as_excerpt excerpt = as_take_excerpt(ir, x, stencil, own.length[d]);
        as_size place = as_mul(sizes, as_columns_before(ir, excerpt.result.pace), stencil.step);
        own.mode = own.mode == AS_RESIZE_FLOOR_F32 ? AS_RESIZE_FLOOR : own.mode;
        own.length[d] = as_new_columns(ir, excerpt.result.pace);
        own.step[d] = stencil.step;
        own.start[d] =
            as_sub(sizes, as_add(sizes, place, stencil.start), as_mul(sizes, excerpt.first, stencil.unit));
        own.unit[d] = stencil.unit;
        as_stream_excerpt(ir, node, &excerpt, &own);
    }
}

static const char *const mode_names[] = {"floor", "floor_f32", "linear", NULL};

static const as_op resize_op = {
    .name = "resize",
    .attribute_bytes = sizeof(as_resampling),
    .fields = (const as_op_field[]){{AS_FIELD(as_resampling, mode), .choices = mode_names},
                                    {AS_FIELD(as_resampling, step)},
                                    {AS_FIELD(as_resampling, start)},
                                    {AS_FIELD(as_resampling, unit)},
                                    {0}},
    .arithmetic = AS_MOVES,
    .infer = as_infer_resampling,
    .dim_map = as_same_dim_map,
    .lower = lower,
    .stream = stream,
};

as_value *as_ir_resize(as_ir *ir, as_value *x, const as_resampling *resampling) {
    return resampling->axis_bits ? as_ir_apply(ir, &resize_op, &x, 1, resampling) : x;
}
