#include "core/ops/resize.h"

#include "core/base/error.h"
#include "core/ops/common.h"
#include "core/ops/lowering.h"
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
};

as_value *as_ir_resize(as_ir *ir, as_value *x, const as_resampling *resampling) {
    return resampling->axis_bits ? as_ir_apply(ir, &resize_op, &x, 1, resampling) : x;
}
