#include "core/ops/lowering.h"
#include "core/ops/ops.h"
#include "core/ops/selection.h"

static bool is_bool(as_dtype dtype) {
    return dtype == AS_BOOL;
}

static bool is_i64(as_dtype dtype) {
    return dtype == AS_I64;
}

static as_status validate(const as_layer *layer, as_error *error) {
    AS_TRY(as_layer_check_flags(layer, error));
    AS_TRY(as_layer_check_present(layer, AS_NONZERO_COUNT, error));
    AS_TRY(as_layer_check_type(layer, AS_OPERAND_A, is_bool, "bool", error));
    AS_TRY(as_layer_check_type(layer, AS_OPERAND_OUT, is_i64, "i64", error));
    return as_layer_check_type(layer, AS_NONZERO_COUNT, is_i64, "i64", error);
}

static double extent(const as_layer *layer, const int64_t *sizes) {
    (void)layer;
    return as_extent_elements(sizes, AS_NONZERO_LENGTH, AS_NONZERO_LENGTH + 1);
}

const as_layer_kind as_nonzero_layer = {
    .name = "nonzero",
    .operands = {"a", NULL, "out", [AS_NONZERO_COUNT] = "count"},
    .sizes = {"length"},
    .extra_results = 1 << AS_NONZERO_COUNT,
    .extent = extent,
    .validate = validate,
};

/* The graph's operator. */

static const as_step_kind nonzero_step = {.layer = &as_nonzero_layer};

static void infer(as_ir *ir, const as_ir_node *node) {
    node->outputs[0]->dtype = node->outputs[1]->dtype = AS_I64;
    node->outputs[0]->shape = (as_shape){1, {as_element_count(&ir->sizes, &node->inputs[0]->shape)}};
    node->outputs[1]->shape = (as_shape){1, {1}};
}

static void lower(as_ir *ir, const as_ir_node *node) {
    as_view truths = as_operand_in(ir, node->inputs[0]->view, as_plain_order());
    as_view results[2];
    for (int32_t i = 0; i < 2; i++) {
        as_value *out = node->outputs[i];
        results[i] = out->view = as_new_temporary(ir, AS_I64, &out->shape, as_plain_order());
    }
    as_add_step(ir, &(as_ir_step){&nonzero_step, &truths, results, 1, 2, .sizes = {results[0].dims[0]}});
}

static const as_op nonzero_op = {
    .name = "nonzero",
    .fields = (const as_op_field[]){{0}},
    .arithmetic = AS_COMPUTES,
    .infer = infer,
    .lower = lower,
};

/* A model often uses one mask many times, and the host should read its count only once. */
static const as_ir_node *find_counted(const as_ir *ir, const as_value *truths) {
    for (int32_t i = 0; i < ir->stage_end_count; i++) {
        const as_ir_node *read = ir->stage_ends[i].node;
        for (int32_t j = 0; j < read->input_count; j++) {
            const as_ir_node *node = read->inputs[j]->producer;
            if (node && node->op == &nonzero_op && node->inputs[0] == truths) {
                return node;
            }
        }
    }
    return NULL;
}

as_value *as_ir_nonzero(as_ir *ir, as_value *x, as_value **count) {
    as_value *truths = as_ir_cast(ir, x, AS_BOOL);
    as_value *outputs[2];
    const as_ir_node fresh = {&nonzero_op, NULL, &truths, outputs, 1, 2, NULL};
    const as_ir_node *node = find_counted(ir, truths);
    if (!node) {
        as_ir_add(ir, node = &fresh);
    }
    *count = node->outputs[1];
    return node->outputs[0];
}
