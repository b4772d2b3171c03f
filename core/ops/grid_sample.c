#include "core/ops/grid_sample.h"

#include "core/base/error.h"
#include "core/ops/common.h"
#include "core/ops/lowering.h"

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
    .sizes = {AS_PLANE_NAMES},
    .attributes = {"mode", "padding", "align_corners"},
    .extent = as_plane_extent,
    .validate = validate,
};

/* The graph's operator. */

static const as_step_kind grid_sample_step = {&as_grid_sample_layer, .has_epilogue = true};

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

static void lower(as_ir *ir, const as_ir_node *node) {
    const as_grid_sampling *sampling = node->attributes;
    const as_value *x = node->inputs[0];
    as_value *out = node->outputs[0];
    as_order order = as_channels_last(4);
    as_view operands[] = {as_permute(as_operand_in(ir, x->view, order), order),
                          as_operand_in(ir, node->inputs[1]->view, as_plain_order())};
    out->view = as_new_temporary(ir, out->stored, &out->shape, order);
    as_add_step(ir, &(as_ir_step){
                        &grid_sample_step, operands, &out->view, 2, 1,
                        .sizes = {x->dims[0], x->dims[2], x->dims[3], x->dims[1], out->dims[2], out->dims[3]},
                        .attributes = {sampling->mode, sampling->padding, sampling->aligns_corners},
                        .channels = x->dims[1]});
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
