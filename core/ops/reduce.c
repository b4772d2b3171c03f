#include "core/ops/reduce.h"

#include "core/base/dtype.h"
#include "core/base/error.h"
#include "core/ir/host.h"
#include "core/ops/arithmetic.h"
#include "core/ops/common.h"
#include "core/ops/conv.h"
#include "core/ops/flow.h"
#include "core/ops/lowering.h"

static as_interval allowed(const as_layer *layer, int attribute) {
    (void)layer;
    return attribute == AS_ATTRIBUTE_MODE ? (as_interval){0, AS_REDUCE_MIN}
                                          : (as_interval){1, AS_MAX_CHANNELS};
}

static as_status validate(const as_layer *layer, as_error *error) {
    AS_TRY(as_layer_check_attributes(layer, allowed, error));
    return as_layer_check_floats(layer, error);
}

static double extent(const as_layer *layer, const int64_t *sizes) {
    (void)layer;
    return as_extent_elements(sizes, 0, AS_REDUCE_INNER + 1);
}

const as_layer_kind as_reduce_layer = {
    .name = "reduce",
    .operands = {"a", "center", AS_EPILOGUE_OPERANDS},
    .sizes = {"outer", "length", "inner"},
    .attributes = {"mode", "group"},
    .extent = extent,
    .validate = validate,
};

static as_status validate_integer(const as_layer *layer, as_error *error) {
    AS_TRY(as_layer_check_attributes(layer, allowed, error));
    int64_t mode = layer->attributes[AS_ATTRIBUTE_MODE];
    if (mode == AS_REDUCE_VARIANCE || mode == AS_REDUCE_SUM_SQUARES ||
        layer->attributes[AS_REDUCE_GROUP] != 1 || layer->epilogue.out != 0) {
        return as_fail(
            error, AS_INVALID_MODEL, layer->name,
            "%s: integer_reduce is a sum, mean, max, min or product, with a group of 1 and no epilogue",
            layer->name);
    }
    AS_TRY(as_layer_check_present(layer, AS_OPERAND_A, error));
    AS_TRY(as_layer_check_type(layer, AS_OPERAND_A, as_dtype_is_integer, "an integer or bool", error));
    return as_layer_check_type(layer, AS_OPERAND_OUT, as_dtype_is_integer, "an integer or bool", error);
}

const as_layer_kind as_integer_reduce_layer = {
    .name = "integer_reduce",
    .operands = {"a", NULL, "out"},
    .sizes = {"outer", "length", "inner"},
    .attributes = {"mode", "group"},
    .computes_in_integers = true,
    .extent = extent,
    .validate = validate_integer,
};

/* The graph's operator. */

static const as_step_kind reduce_step = {&as_reduce_layer, .has_epilogue = true};
static const as_step_kind integer_reduce_step = {&as_integer_reduce_layer, .has_epilogue = false};

static void infer(as_ir *ir, const as_ir_node *node) {
    const as_reduction *reduction = node->attributes;
    as_value *out = node->outputs[0];
    if (reduction->mode == AS_REDUCE_VARIANCE || reduction->mode == AS_REDUCE_SUM_SQUARES ||
        reduction->group > 1) {
        as_check_float(ir, node->inputs[0]);
    }
    out->dtype = node->inputs[0]->dtype;
    out->shape = node->inputs[0]->shape;
    for (int32_t d = 0; d < out->rank; d++) {
        out->dims[d] = reduction->axis_bits >> d & 1 ? 1 : out->dims[d];
    }
}

static void assign_roles(const as_ir_node *node) {
    if (((const as_reduction *)node->attributes)->group > 1) {
        as_assign_image_roles(node);
    }
}

static as_operation combining(int64_t mode) {
    return (as_operation){.op = mode == AS_REDUCE_MAX       ? AS_EW_MAX
                                : mode == AS_REDUCE_MIN     ? AS_EW_MIN
                                : mode == AS_REDUCE_PRODUCT ? AS_EW_MUL
                                                            : AS_EW_ADD};
}

/* These three reduce the next `length` elements of a walk, which are at least one. */

static double reduce_reals(int64_t mode, const as_literal *literal, as_walk *walk, int64_t length) {
    bool squares = mode == AS_REDUCE_VARIANCE || mode == AS_REDUCE_SUM_SQUARES;
    double result = 0;
    for (int64_t i = 0; i < length; i++, as_walk_next(walk)) {
        double element = as_literal_real(literal, walk->at);
        element *= squares ? element : 1;
        result = i == 0 ? element : as_elementwise_apply(combining(mode).op, result, element, 0, 0);
    }
    return mode == AS_REDUCE_MEAN || mode == AS_REDUCE_VARIANCE ? result / (double)length : result;
}

static int64_t reduce_integers(int64_t mode, const as_value *x, as_walk *walk, int64_t length) {
    as_operation operation = combining(mode);
    int64_t result = 0;
    for (int64_t i = 0; i < length; i++, as_walk_next(walk)) {
        int64_t element = as_literal_integer(&x->view.buffer->literal, walk->at);
        result = i == 0 ? element : as_elementwise_integer(&operation, result, element);
    }
    result /= mode == AS_REDUCE_MEAN ? length : 1;
    return as_wrap_for(x->dtype, &operation) ? as_elementwise_integer(&operation, result, 0) : result;
}

static bool reduce_sizes(as_ir *ir, int64_t mode, const as_value *x, as_walk *walk, int64_t length,
                         as_size *out) {
    bool follows = !as_dtype_is_float(x->dtype) ||
                   (mode != AS_REDUCE_MEAN && mode != AS_REDUCE_VARIANCE && mode != AS_REDUCE_SUM_SQUARES);
    for (int64_t i = 0; follows && i < length; i++, as_walk_next(walk)) {
        as_size element = x->view.buffer->sizes[walk->at];
        *out = i == 0 ? element : *out;
        follows = i == 0 || as_operate_on_sizes(ir, combining(mode), x->dtype, *out, element, out);
    }
    *out = mode == AS_REDUCE_MEAN ? as_div_toward_zero(&ir->sizes, *out, length) : *out;
    return follows;
}

static bool fold(as_ir *ir, const as_ir_node *node) {
    const as_reduction *reduction = node->attributes;
    const as_value *x = node->inputs[0];
    as_value *out = node->outputs[0];
    as_order order = as_plain_order();
    for (int32_t d = 0; d < x->rank; d++) {
        order = reduction->axis_bits >> d & 1 ? as_order_move(order, d, x->rank - 1) : order;
    }
    as_view rows = as_permute(x->view, order);
    as_walk walk;
    if (reduction->group > 1 || node->input_count > 1 || !as_walk_start(ir, &rows, &walk) ||
        walk.count == 0 || !as_worth_folding(&x->shape, x->view.buffer->elements) ||
        !as_spend(ir, walk.count)) {
        return false;
    }
    out->view = as_new_host_result(ir, out->dtype, &out->shape, &rows, 1);
    as_ir_buffer *buffer = out->view.buffer;
    int64_t count = as_has_data(ir, &out->view) ? as_fixed_count(&out->shape) : 0;
    for (int64_t i = 0; i < count; i++) {
        if (buffer->sizes) {
            if (!reduce_sizes(ir, reduction->mode, x, &walk, walk.count / count, &buffer->sizes[i])) {
                return false;
            }
        } else if (as_dtype_is_float(x->dtype)) {
            as_host_set_real(buffer, i,
                             reduce_reals(reduction->mode, &rows.buffer->literal, &walk, walk.count / count));
        } else {
            as_host_set_integer(buffer, i, reduce_integers(reduction->mode, x, &walk, walk.count / count));
        }
    }
    return true;
}

void as_add_reduction_step(as_ir *ir, const as_ir_node *node, as_ir_step step) {
    const as_reduction *reduction = node->attributes;
    as_view x = as_view_in_memory(ir, node->inputs[0]);
    as_axis_run run = reduction->group > 1 ? (as_axis_run){as_channels_last(x.rank), 1, x.rank - 1}
                                           : as_find_run(ir, &x, (unsigned)reduction->axis_bits, false);
    as_view operands[2] = {as_permute(as_operand_in(ir, x, run.order), run.order)};
    if (node->input_count > 1) {
        operands[1] = as_permute(as_operand_in(ir, node->inputs[1]->view, run.order), run.order);
    }
    as_view results[2];
    for (int32_t i = 0; i < node->output_count; i++) {
        as_value *out = node->outputs[i];
        results[i] = out->view = as_new_temporary(ir, out->stored, &out->shape, run.order);
    }
    step.operands = operands;
    step.operand_count = node->input_count;
    step.results = results;
    step.result_count = node->output_count;
    step.sizes[AS_REDUCE_OUTER] = as_product_of(&ir->sizes, &operands[0].shape, 0, run.first);
    step.sizes[AS_REDUCE_LENGTH] = as_product_of(&ir->sizes, &operands[0].shape, run.first, run.end);
    step.sizes[AS_REDUCE_INNER] = step.channels =
        as_product_of(&ir->sizes, &operands[0].shape, run.end, x.rank);
    as_add_step(ir, &step);
}

static void lower(as_ir *ir, const as_ir_node *node) {
    const as_reduction *reduction = node->attributes;
    const as_step_kind *kind =
        as_dtype_is_float(node->outputs[0]->dtype) ? &reduce_step : &integer_reduce_step;
    as_add_reduction_step(ir, node, (as_ir_step){kind, .attributes = {reduction->mode, reduction->group}});
}

static const char *const mode_names[] = {"mean",        "sum",     "max", "variance",
                                         "sum_squares", "product", "min", NULL};

const as_op as_reduce_op = {
    .name = "reduce",
    .attribute_bytes = sizeof(as_reduction),
    .fields = (const as_op_field[]){{AS_FIELD(as_reduction, mode), .choices = mode_names},
                                    {AS_FIELD(as_reduction, axis_bits)},
                                    {AS_FIELD(as_reduction, group)},
                                    {0}},
    .arithmetic = AS_SUMMARISES,
    .infer = infer,
    .dim_map = as_same_dim_map,
    .assign_roles = assign_roles,
    .fold = fold,
    .lower = lower,
    .stream = as_stream_by_column,
};

as_value *as_ir_reduce(as_ir *ir, as_value *x, as_value *center, as_reduction reduction) {
    return as_ir_apply(ir, &as_reduce_op, (as_value *[]){x, center}, center ? 2 : 1, &reduction);
}
