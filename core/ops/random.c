#include "core/ops/random.h"

#include "core/base/dtype.h"
#include "core/ops/lowering.h"
#include "core/ops/ops.h"

static as_interval allowed(const as_layer *layer, int attribute) {
    (void)layer;
    return (as_interval){0, attribute == AS_RANDOM_STREAM ? INT32_MAX : AS_NORMAL};
}

static as_status validate(const as_layer *layer, as_error *error) {
    AS_TRY(as_layer_check_attributes(layer, allowed, error));
    return as_layer_check_type(layer, AS_OPERAND_OUT, as_dtype_is_float, "a float", error);
}

static double extent(const as_layer *layer, const int64_t *sizes) {
    (void)layer;
    return as_extent_elements(sizes, AS_RANDOM_LENGTH, AS_RANDOM_LENGTH + 1);
}

const as_layer_kind as_random_layer = {
    .name = "random",
    .operands = {NULL, NULL, "out"},
    .sizes = {"length"},
    .attributes = {"mode", "stream"},
    .takes_seed = true,
    .validate = validate,
    .extent = extent,
};

/* The graph's operator. Each node has a stream of its own, which also keeps two of them from being merged. */

static const as_step_kind random_step = {.layer = &as_random_layer};

typedef struct attributes {
    as_size distribution, stream, dtype, rank, dims[AS_MAX_RANK];
} attributes;

static void infer(as_ir *ir, const as_ir_node *node) {
    const attributes *own = node->attributes;
    as_value *out = node->outputs[0];
    out->dtype = (as_dtype)own->dtype;
    for (out->rank = 0; out->rank < own->rank; out->rank++) {
        out->dims[out->rank] = own->dims[out->rank];
    }
    if (!as_dtype_is_float(out->dtype)) {
        as_invalid(ir, "its result must be a float, not %s", as_dtype_name(out->dtype));
    }
}

static void lower(as_ir *ir, const as_ir_node *node) {
    const attributes *own = node->attributes;
    as_value *out = node->outputs[0];
    out->view = as_new_temporary(ir, out->stored, &out->shape, as_plain_order());
    as_add_step(ir, &(as_ir_step){.kind = &random_step,
                                  .operands = &(as_view){0},
                                  .operand_count = 1,
                                  .results = &out->view,
                                  .result_count = 1,
                                  .sizes = {as_element_count(&ir->sizes, &out->shape)},
                                  .attributes = {own->distribution, own->stream}});
}

static const char *const distribution_names[] = {"uniform", "normal", NULL};

static const as_op random_op = {
    .name = "random",
    .attribute_bytes = sizeof(attributes),
    .fields = (const as_op_field[]){{AS_FIELD(attributes, distribution), .choices = distribution_names},
                                    {AS_FIELD(attributes, stream)},
                                    {0}},
    .arithmetic = AS_COMPUTES,
    .infer = infer,
    .lower = lower,
};

as_value *as_ir_random(as_ir *ir, as_distribution distribution, as_dtype dtype, const as_shape *shape) {
    attributes own = {distribution, ir->random_streams++, dtype, shape->rank, {0}};
    for (int32_t d = 0; d < shape->rank; d++) {
        own.dims[d] = shape->dims[d];
    }
    return as_ir_apply(ir, &random_op, NULL, 0, &own);
}
