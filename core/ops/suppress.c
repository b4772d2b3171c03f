#include <math.h>

#include "core/ops/common.h"
#include "core/ops/lowering.h"
#include "core/ops/selection.h"

enum {
    INPUT_COUNT = 4
};

static bool is_f32(as_dtype dtype) {
    return dtype == AS_F32;
}

static bool is_i64(as_dtype dtype) {
    return dtype == AS_I64;
}

static as_status validate(const as_layer *layer, as_error *error) {
    static const int inputs[] = {AS_OPERAND_A, AS_OPERAND_B, AS_SUPPRESS_MAX_OVERLAP, AS_SUPPRESS_MIN_SCORE};
    AS_TRY(as_layer_check_flags(layer, error));
    for (int i = 0; i < INPUT_COUNT; i++) {
        AS_TRY(as_layer_check_present(layer, inputs[i], error));
        AS_TRY(as_layer_check_type(layer, inputs[i], is_f32, "f32", error));
    }
    return as_layer_check_type(layer, AS_OPERAND_OUT, is_i64, "i64", error);
}

static double extent(const as_layer *layer, const int64_t *sizes) {
    (void)layer;
    return as_extent_elements(sizes, 0, AS_SUPPRESS_BOXES) *
           fmax(as_extent_elements(sizes, AS_SUPPRESS_BOXES, AS_SUPPRESS_MOST),
                as_extent_elements(sizes, AS_SUPPRESS_MOST, AS_SUPPRESS_MOST + 1));
}

/* At thresholds of 0 few random boxes are kept, as in real calls. Keeping all would take quadratic time. */
static void test_inputs(const as_layer *layer, const int64_t *sizes, int operand, as_test_values *values) {
    (void)layer, (void)sizes;
    values->scale = operand >= AS_SUPPRESS_MAX_OVERLAP ? 0 : values->scale;
}

const as_layer_kind as_suppress_layer = {
    .name = "suppress",
    .operands = {"a", "b", "out", [AS_SUPPRESS_MAX_OVERLAP] = "max_overlap", "min_score"},
    .sizes = {"items", "classes", "boxes", "most"},
    .attributes = {"centered"},
    .extent = extent,
    .validate = validate,
    .test_inputs = test_inputs,
};

/* The graph's operator. */

static const as_step_kind suppress_step = {.layer = &as_suppress_layer};

static void infer(as_ir *ir, const as_ir_node *node) {
    const as_suppression *own = node->attributes;
    const as_value *scores = node->inputs[0];
    const as_value *boxes = node->inputs[1];
    for (int32_t i = 0; i < INPUT_COUNT; i++) {
        as_check_float(ir, node->inputs[i]);
    }
    if (scores->rank != 3 || boxes->rank != 3) {
        as_invalid(ir, "its boxes and its scores must have 3 dimensions");
        return;
    }
    as_require_equal(ir, 4, boxes->dims[2], "a box must have four numbers");
    as_require_equal(ir, scores->dims[0], boxes->dims[0], "the boxes and the scores must have one batch");
    as_require_equal(ir, scores->dims[2], boxes->dims[1], "each box must have a score in each class");
    as_size most = as_lesser(&ir->sizes, as_greater(&ir->sizes, own->most, 0), scores->dims[2]);
    node->outputs[0]->dtype = AS_I64;
    node->outputs[0]->shape = (as_shape){3, {scores->dims[0], scores->dims[1], most}};
}

static void lower(as_ir *ir, const as_ir_node *node) {
    const as_suppression *own = node->attributes;
    as_value *out = node->outputs[0];
    as_view operands[INPUT_COUNT];
    for (int32_t i = 0; i < INPUT_COUNT; i++) {
        as_view view = node->inputs[i]->view;
        operands[i] = view.buffer->dtype == AS_F32 ? as_operand_in(ir, view, as_plain_order())
                                                   : as_copy_of(ir, view, AS_F32, as_plain_order());
    }
    out->view = as_new_temporary(ir, AS_I64, &out->shape, as_plain_order());
    as_add_step(ir, &(as_ir_step){&suppress_step, operands, &out->view, INPUT_COUNT, 1,
                                  .sizes = {out->dims[0], out->dims[1], operands[0].dims[2], out->dims[2]},
                                  .attributes = {own->centered != 0}});
}

static const as_op suppress_op = {
    .name = "suppress",
    .attribute_bytes = sizeof(as_suppression),
    .fields =
        (const as_op_field[]){{AS_FIELD(as_suppression, most)}, {AS_FIELD(as_suppression, centered)}, {0}},
    .arithmetic = AS_COMPUTES,
    .coordinate_inputs = (1 << INPUT_COUNT) - 1, /* close scores must stay apart too */
    .infer = infer,
    .lower = lower,
};

as_value *as_ir_suppress(as_ir *ir, as_value *scores, as_value *boxes, as_value *max_overlap,
                         as_value *min_score, as_suppression suppression) {
    return as_ir_apply(ir, &suppress_op, (as_value *[]){scores, boxes, max_overlap, min_score}, INPUT_COUNT,
                       &suppression);
}
