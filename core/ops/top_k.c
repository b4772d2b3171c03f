#include "core/base/dtype.h"
#include "core/ops/common.h"
#include "core/ops/lowering.h"
#include "core/ops/ranking.h"

static as_status validate(const as_layer *layer, as_error *error) {
    AS_TRY(as_layer_check_flags(layer, error));
    AS_TRY(as_layer_check_present(layer, AS_TOP_K_INDICES, error));
    return as_layer_check_type(layer, AS_TOP_K_INDICES, as_dtype_is_integer, "an integer", error);
}

static double extent(const as_layer *layer, const int64_t *sizes) {
    const int64_t results[] = {sizes[AS_LINE_OUTER], sizes[AS_TOP_K_COUNT], sizes[AS_LINE_INNER]};
    return fmax(as_line_extent(layer, sizes), as_line_extent(layer, results));
}

const as_layer_kind as_top_k_layer = {
    .name = "top_k",
    .operands = {"a", NULL, "out", [AS_TOP_K_INDICES] = "indices"},
    .sizes = {"outer", "length", "inner", "k"},
    .attributes = {"largest"},
    .extra_results = 1 << AS_TOP_K_INDICES,
    .extent = extent,
    .validate = validate,
};

/* The graph's operator. Its results are always sorted, which `sorted` allows either way. */

static const as_step_kind top_k_step = {.layer = &as_top_k_layer};

typedef struct attributes {
    as_size k, axis, largest, sorted;
} attributes;

static void infer(as_ir *ir, const as_ir_node *node) {
    const attributes *own = node->attributes;
    const as_value *x = node->inputs[0];
    as_require_at_least(ir, own->k, 0, "k must not be negative");
    as_require_at_least(ir, x->dims[own->axis], own->k, "the axis must have at least k elements");
    for (int32_t i = 0; i < 2; i++) {
        node->outputs[i]->dtype = i == 0 ? x->dtype : AS_I64;
        node->outputs[i]->shape = x->shape;
        node->outputs[i]->dims[own->axis] = own->k;
    }
}

static void lower(as_ir *ir, const as_ir_node *node) {
    const attributes *own = node->attributes;
    as_add_line_step(
        ir, node, (int32_t)own->axis,
        (as_ir_step){&top_k_step, .sizes = {[AS_TOP_K_COUNT] = own->k}, .attributes = {own->largest != 0}});
}

const as_op as_top_k_op = {
    .name = "top_k",
    .attribute_bytes = sizeof(attributes),
    .fields = (const as_op_field[]){{AS_FIELD(attributes, k), .input = 1, .was_attribute = true},
                                    {AS_FIELD(attributes, axis), .absent = -1, .is_axis = true},
                                    {AS_FIELD(attributes, largest), .absent = 1},
                                    {AS_FIELD(attributes, sorted), .absent = 1},
                                    {0}},
    .arithmetic = AS_COMPUTES,
    .onnx = {"TopK", .required_inputs = 1, .most_inputs = 2, .outputs = 2},
    .infer = infer,
    .dim_map = as_same_dim_map,
    .lower = lower,
};

as_value *as_ir_rising_order(as_ir *ir, as_value *list) {
    as_value *outputs[2];
    const attributes all = {.k = list->dims[0], .sorted = 1};
    as_ir_add(ir, &(as_ir_node){&as_top_k_op, NULL, &list, outputs, 1, 2, &all});
    return outputs[1];
}
