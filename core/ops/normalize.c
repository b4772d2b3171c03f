#include "core/ops/normalize.h"

#include "core/base/error.h"
#include "core/ops/common.h"
#include "core/ops/flow.h"
#include "core/ops/lowering.h"

static as_interval allowed(const as_layer *layer, int attribute) {
    (void)layer;
    return attribute == AS_ATTRIBUTE_MODE ? (as_interval){0, AS_NORMALIZE_SOFTMAX}
                                          : (as_interval){INT32_MIN, INT32_MAX};
}

static as_status validate(const as_layer *layer, as_error *error) {
    AS_TRY(as_layer_check_attributes(layer, allowed, error));
    return as_layer_check_floats(layer, error);
}

static double extent(const as_layer *layer, const int64_t *sizes) {
    (void)layer;
    return as_extent_elements(sizes, 0, AS_NORMALIZE_LENGTH + 1);
}

const as_layer_kind as_normalize_layer = {
    .name = "normalize",
    .operands = {"a", NULL, AS_EPILOGUE_OPERANDS},
    .sizes = {"rows", "length"},
    .attributes = {"mode", "epsilon"},
    .extent = extent,
    .validate = validate,
};

/* The graph's operator. */

static int64_t slice_length(const as_ir_step *step, as_operand operand) {
    return operand != AS_OPERAND_A && as_is_fixed(step->channels) ? step->channels : 0;
}

static const as_step_kind normalize_step = {&as_normalize_layer, .has_epilogue = true,
                                            .slice_length = slice_length};

typedef struct attributes {
    as_size mode, axis_bits;
    double epsilon;
} attributes;

static void infer(as_ir *ir, const as_ir_node *node) {
    as_check_float(ir, node->inputs[0]);
    node->outputs[0]->dtype = node->inputs[0]->dtype;
    node->outputs[0]->shape = node->inputs[0]->shape;
}

/* Rows along one axis want that axis innermost, as channels do. */
static void assign_roles(const as_ir_node *node) {
    const attributes *own = node->attributes;
    for (int32_t d = 0; d < node->inputs[0]->rank; d++) {
        as_role role = own->axis_bits == 1 << d ? AS_ROLE_CHANNEL : AS_ROLE_PLAIN;
        node->inputs[0]->roles[d] = node->outputs[0]->roles[d] = role;
    }
}

static void lower(as_ir *ir, const as_ir_node *node) {
    const attributes *own = node->attributes;
    as_value *out = node->outputs[0];
    as_axis_run run = as_find_run(ir, &node->inputs[0]->view, (unsigned)own->axis_bits, true);
    as_view in = as_permute(as_operand_in(ir, node->inputs[0]->view, run.order), run.order);
    as_size length = as_product_of(&ir->sizes, &in.shape, run.first, in.rank);
    out->view = as_new_temporary(ir, out->stored, &out->shape, run.order);
    as_add_step(ir, &(as_ir_step){&normalize_step, &in, &out->view, 1, 1,
                                  .sizes = {as_product_of(&ir->sizes, &in.shape, 0, run.first), length},
                                  .attributes = {own->mode, as_attribute_from_float((float)own->epsilon)},
                                  .channels = length});
}

static const char *const mode_names[] = {"standard", "softmax", NULL};

static void stream(as_ir *ir, const as_ir_node *node) {
    const attributes *own = node->attributes;
    as_stream_across(ir, node, own, (unsigned)own->axis_bits);
}

static const as_op normalize_op = {
    .name = "normalize",
    .attribute_bytes = sizeof(attributes),
    .fields = (const as_op_field[]){{AS_FIELD(attributes, mode), .choices = mode_names},
                                    {AS_FIELD(attributes, axis_bits)},
                                    {AS_FIELD(attributes, epsilon), .is_real = true},
                                    {0}},
    .arithmetic = AS_COMPUTES,
    .infer = infer,
    .dim_map = as_same_dim_map,
    .assign_roles = assign_roles,
    .lower = lower,
    .stream = stream,
};

as_value *as_ir_normalize(as_ir *ir, as_value *x, int mode, unsigned axis_bits, double epsilon) {
    return as_ir_apply(ir, &normalize_op, &x, 1, &(attributes){mode, axis_bits, epsilon});
}

unsigned as_softmax_axes(const as_value *value) {
    const attributes *own = as_made_by(value, &normalize_op);
    return own && own->mode == AS_NORMALIZE_SOFTMAX ? (unsigned)own->axis_bits : 0;
}
