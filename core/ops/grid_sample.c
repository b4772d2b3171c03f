#include "core/ops/grid_sample.h"

#include "core/base/error.h"
#include "core/base/integer.h"
#include "core/ops/common.h"
#include "core/ops/lowering.h"

enum {
    MAX_VECTOR = 8 /* elements that a kernel loads at once */
};

static as_interval allowed(const as_layer *layer, int attribute) {
    static const as_interval ranges[] = {{0, AS_FILTER_CUBIC}, {0, AS_GRID_REFLECTION}, {0, 1}};
    (void)layer;
    return ranges[attribute];
}

static as_status validate(const as_layer *layer, as_error *error) {
    AS_TRY(as_layer_check_attributes(layer, allowed, error));
    AS_TRY(as_layer_check_present(layer, AS_OPERAND_B, error));
    return as_layer_check_floats(layer, error);
}

const as_layer_kind as_grid_sample_layer = {
    .name = "grid_sample",
    .operands = {"a", "grid", AS_EPILOGUE_OPERANDS},
    .sizes = {AS_PLANE_NAMES, "a_offset", "a_image", "a_row", "a_column", "grid_offset", "grid_image",
              "grid_row", "grid_column", "grid_coordinate"},
    .attributes = {"mode", "padding", "align_corners"},
    .extent = as_plane_extent,
    .validate = validate,
};

/* The graph's operator. */

static int64_t slice_length(const as_ir_step *step, as_operand operand) {
    return operand == AS_OPERAND_A ? 0 : as_plane_slice_length(step, operand);
}

static const as_step_kind grid_sample_step = {&as_grid_sample_layer, .is_strided = true, .has_epilogue = true,
                                              .slice_length = slice_length};

static void infer(as_ir *ir, const as_ir_node *node) {
    const as_value *x = node->inputs[0];
    const as_value *grid = node->inputs[1];
    if (!as_check_rank(ir, x, 4, 4) || !as_check_rank(ir, grid, 4, 4)) {
        return;
    }
    as_check_float(ir, x);
    as_check_float(ir, grid);
    as_require_equal(ir, x->dims[0], grid->dims[0], "there must be a grid for each image");
    as_require_equal(ir, 2, grid->dims[3], "the grid must have two coordinates for each pixel");
    as_require_at_least(ir, x->dims[2], 1, "the input must not be empty");
    as_require_at_least(ir, x->dims[3], 1, "the input must not be empty");
    node->outputs[0]->dtype = x->dtype;
    node->outputs[0]->shape = (as_shape){4, {x->dims[0], x->dims[1], grid->dims[1], grid->dims[2]}};
}

/* The dimensions of `x` are in the order of memory. */
static bool has_aligned_pixels(as_ir *ir, const as_view *x) {
    as_size channels = x->dims[3];
    int64_t vector = as_is_fixed(channels) && channels > 0 ? as_min(channels & -channels, MAX_VECTOR) : 1;
    bool is_aligned = as_proved_factor(&ir->sizes, x->offset, vector) == vector;
    for (int32_t d = 0; d < 3; d++) {
        is_aligned &= x->dims[d] == 1 || as_proved_factor(&ir->sizes, x->strides[d], vector) == vector;
    }
    return is_aligned && (channels == 1 || x->strides[3] == 1);
}

static void set_strides(as_size *sizes, const as_view *view, int32_t count) {
    sizes[0] = view->offset;
    for (int32_t d = 0; d < count; d++) {
        sizes[1 + d] = view->dims[d] == 1 ? 0 : view->strides[d];
    }
}

static void lower(as_ir *ir, const as_ir_node *node) {
    const as_grid_sampling *sampling = node->attributes;
    const as_value *x = node->inputs[0];
    as_value *out = node->outputs[0];
    as_order order = as_channels_last(4);
    as_view operands[] = {as_permute(as_constant_in(ir, x->view, order), order), node->inputs[1]->view};
    if (!has_aligned_pixels(ir, &operands[0])) {
        operands[0] = as_permute(as_copy_of(ir, x->view, x->view.buffer->dtype, order), order);
    }
    out->view = as_new_temporary(ir, out->stored, &out->shape, order);
    as_ir_step step = {&grid_sample_step,
                       operands,
                       &out->view,
                       2,
                       1,
                       .sizes = {x->dims[0], x->dims[2], x->dims[3], x->dims[1], out->dims[2], out->dims[3]},
                       .attributes = {sampling->mode, sampling->padding, sampling->aligns_corners},
                       .channels = x->dims[1]};
    set_strides(&step.sizes[AS_GRID_IMAGES], &operands[0], 3);
    set_strides(&step.sizes[AS_GRID_PLACES], &operands[1], 4);
    as_add_step(ir, &step);
}

static const as_op grid_sample_op = {
    .name = "grid_sample",
    .attribute_bytes = sizeof(as_grid_sampling),
    .fields = (const as_op_field[]){{AS_FIELD(as_grid_sampling, mode)},
                                    {AS_FIELD(as_grid_sampling, padding)},
                                    {AS_FIELD(as_grid_sampling, aligns_corners)},
                                    {0}},
    .arithmetic = AS_COMPUTES,
    .coordinate_inputs = 1U << 1,
    .infer = infer,
    .assign_roles = as_assign_image_roles,
    .lower = lower,
};

as_value *as_ir_grid_sample(as_ir *ir, as_value *x, as_value *grid, as_grid_sampling sampling) {
    return as_ir_apply(ir, &grid_sample_op, (as_value *[]){x, grid}, 2, &sampling);
}
