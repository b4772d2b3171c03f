#include "core/ops/resample.h"

#include "core/base/error.h"
#include "core/ops/common.h"
#include "core/ops/lowering.h"

static as_interval allowed(const as_layer *layer, int attribute) {
    static const as_interval ranges[] = {{AS_FILTER_LINEAR, AS_FILTER_CUBIC}, {0, 1}, {INT32_MIN, INT32_MAX}};
    (void)layer;
    return ranges[attribute];
}

static as_status validate(const as_layer *layer, as_error *error) {
    AS_TRY(as_layer_check_attributes(layer, allowed, error));
    return as_layer_check_floats(layer, error);
}

const as_layer_kind as_resample_layer = {
    .name = "resample",
    .operands = {"a", NULL, AS_EPILOGUE_OPERANDS},
    .sizes = {AS_PLANE_NAMES, "step_h", "start_h", "unit_h", "step_w", "start_w", "unit_w", "wide_h",
              "narrow_h", "wide_w", "narrow_w"},
    .attributes = {"mode", "exclude_outside", "cubic_a"},
    .extent = as_plane_extent,
    .validate = validate,
};

/* The graph's operator. */

static const as_step_kind resample_step = {&as_resample_layer, .has_epilogue = true,
                                           .slice_length = as_plane_slice_length};

typedef struct attributes {
    as_resampling places; /* first, for as_infer_resampling */
    as_filter filter;
} attributes;

static void infer(as_ir *ir, const as_ir_node *node) {
    const attributes *own = node->attributes;
    as_infer_resampling(ir, node);
    for (int32_t d = 0; d < node->inputs[0]->rank; d++) {
        if (own->places.axis_bits >> d & 1) {
            /* This bounds the taps of one result by a multiple of the input's length. */
            as_size narrow = own->filter.narrow[d];
            as_require_at_least(ir, narrow, 1, "the scale must be above 0");
            as_require_at_least(ir,
                                as_mul(&ir->sizes, as_mul(&ir->sizes, narrow, 2), node->inputs[0]->dims[d]),
                                own->filter.wide[d], "the output must not be empty");
        }
    }
}

static void lower(as_ir *ir, const as_ir_node *node) {
    const attributes *own = node->attributes;
    const as_filter *filter = &own->filter;
    as_value *out = node->outputs[0];
    out->view = node->inputs[0]->view;
    for (unsigned axis_bits = (unsigned)own->places.axis_bits; axis_bits;) {
        as_plane changed = as_next_plane(&axis_bits, out->dims);
        as_ir_step step = {&resample_step, .attributes = {filter->mode, filter->excludes_outside,
                                                          as_attribute_from_float((float)filter->cubic_a)}};
        as_place_samples(ir, &step, &own->places, changed);
        for (int i = 0; i < 2; i++) {
            int32_t d = changed.axes[i];
            as_size *sizes = &step.sizes[i * AS_RESAMPLE_AXIS_SIZES];
            sizes[AS_RESAMPLE_WIDE] = d == AS_NONE ? 1 : filter->wide[d];
            sizes[AS_RESAMPLE_NARROW] = d == AS_NONE ? 1 : filter->narrow[d];
        }
        out->view = as_add_plane_step(ir, &step, out->view, changed, out);
    }
}

static const char *const mode_names[] = {"nearest", "linear", "cubic", NULL};

static const as_op resample_op = {
    .name = "resample",
    .attribute_bytes = sizeof(attributes),
    .fields = (const as_op_field[]){{AS_FIELD(attributes, filter.mode), .choices = mode_names},
                                    {AS_FIELD(attributes, places.step)},
                                    {AS_FIELD(attributes, places.start)},
                                    {AS_FIELD(attributes, places.unit)},
                                    {0}},
    .arithmetic = AS_MOVES,
    .infer = infer,
    .dim_map = as_same_dim_map,
    .lower = lower,
};

as_value *as_ir_resample(as_ir *ir, as_value *x, const as_resampling *places, const as_filter *filter) {
    return places->axis_bits ? as_ir_apply(ir, &resample_op, &x, 1, &(attributes){*places, *filter}) : x;
}
