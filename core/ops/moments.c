#include "core/ops/moments.h"

#include "core/base/error.h"
#include "core/ops/common.h"
#include "core/ops/lowering.h"

static as_interval allowed(const as_layer *layer, int attribute) {
    (void)layer;
    (void)attribute;
    return (as_interval){1, AS_MAX_MOMENTS_GROUP};
}

static as_status validate(const as_layer *layer, as_error *error) {
    AS_TRY(as_layer_check_attributes(layer, allowed, error));
    AS_TRY(as_layer_check_present(layer, AS_MOMENTS_MEAN, error));
    return as_layer_check_floats(layer, error);
}

const as_layer_kind as_moments_layer = {
    .name = "moments",
    .operands = {"a", NULL, AS_EPILOGUE_OPERANDS, "mean"},
    .sizes = {"outer", "length", "inner"},
    .attributes = {"group"},
    .extra_results = 1 << AS_MOMENTS_MEAN,
    .extent = as_line_extent,
    .validate = validate,
};

/* The graph's operator, whose attributes are those of the reduction that gives the variance. */

static const as_step_kind moments_step = {&as_moments_layer, .has_epilogue = true};

static void infer(as_ir *ir, const as_ir_node *node) {
    as_reduce_op.infer(ir, node);
    node->outputs[1]->dtype = node->outputs[0]->dtype;
    node->outputs[1]->shape = node->outputs[0]->shape;
}

static void assign_roles(const as_ir_node *node) {
    as_reduce_op.assign_roles(node);
}

static void lower(as_ir *ir, const as_ir_node *node) {
    const as_reduction *reduction = node->attributes;
    as_add_reduction_step(ir, node, (as_ir_step){&moments_step, .attributes = {reduction->group}});
}

static const as_op moments_op = {
    .name = "moments",
    .attribute_bytes = sizeof(as_reduction),
    .fields =
        (const as_op_field[]){{AS_FIELD(as_reduction, axis_bits)}, {AS_FIELD(as_reduction, group)}, {0}},
    .arithmetic = AS_SUMMARISES,
    .infer = infer,
    .dim_map = as_same_dim_map,
    .assign_roles = assign_roles,
    .lower = lower,
};

as_moments as_ir_moments(as_ir *ir, as_value *x, as_reduction variance) {
    as_value *outputs[2];
    as_ir_add(ir, &(as_ir_node){&moments_op, NULL, &x, outputs, 1, 2, &variance});
    return (as_moments){outputs[0], outputs[1]};
}
