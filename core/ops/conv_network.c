/* Turns an as_conv into a network of one layer. */
#include <inttypes.h>

#include "core/base/dtype.h"
#include "core/base/error.h"
#include "core/ops/conv.h"

enum {
    TENSOR_X,
    TENSOR_W,
    TENSOR_Y
};

/* For each pass: the tensors that are a, b and out, and their names. */
static const struct {
    int roles[3];
    const char *names[3];
} passes[] = {
    [AS_FORWARD] = {{TENSOR_X, TENSOR_W, TENSOR_Y}, {"x", "w", "y"}},
    [AS_BACKWARD_DATA] = {{TENSOR_Y, TENSOR_W, TENSOR_X}, {"dy", "w", "dx"}},
    [AS_BACKWARD_FILTER] = {{TENSOR_X, TENSOR_Y, TENSOR_W}, {"x", "dy", "dw"}},
};

static as_status check_fields(const as_conv *conv, as_error *error) {
    const struct {
        const char *name;
        int64_t value, low, high;
    } fields[] = {
        {"pass", conv->pass, 0, AS_BACKWARD_FILTER},
        {"layout", conv->layout, 0, AS_NHWC},
        {"filter_layout", conv->filter_layout, 0, AS_NHWC},
        {"activation", conv->activation, 0, AS_ACTIVATION_HARD_SWISH},
        {"batch", conv->batch, AS_ANY, AS_MAX_TENSOR_BYTES},
        {"height", conv->height, AS_ANY, AS_MAX_TENSOR_BYTES},
        {"width", conv->width, AS_ANY, AS_MAX_TENSOR_BYTES},
        {"channels", conv->channels, 1, AS_MAX_CHANNELS},
        {"filters", conv->filters, 1, AS_MAX_CHANNELS},
        {"groups", conv->groups, 1, AS_MAX_CHANNELS},
        {"filter[0]", conv->filter[0], 1, AS_MAX_WINDOW},
        {"filter[1]", conv->filter[1], 1, AS_MAX_WINDOW},
        {"stride[0]", conv->stride[0], 1, AS_MAX_WINDOW},
        {"stride[1]", conv->stride[1], 1, AS_MAX_WINDOW},
        {"dilation[0]", conv->dilation[0], 1, AS_MAX_WINDOW},
        {"dilation[1]", conv->dilation[1], 1, AS_MAX_WINDOW},
        {"pad_before[0]", conv->pad_before[0], -AS_MAX_WINDOW, AS_MAX_WINDOW},
        {"pad_before[1]", conv->pad_before[1], -AS_MAX_WINDOW, AS_MAX_WINDOW},
        {"pad_after[0]", conv->pad_after[0], -AS_MAX_WINDOW, AS_MAX_WINDOW},
        {"pad_after[1]", conv->pad_after[1], -AS_MAX_WINDOW, AS_MAX_WINDOW},
    };
    for (size_t i = 0; i < AS_COUNT(fields); i++) {
        if (fields[i].value < fields[i].low || fields[i].value > fields[i].high) {
            return as_fail(error, AS_INVALID_ARGUMENT, fields[i].name,
                           "%s is %" PRId64 "; it must be from %" PRId64 " to %" PRId64, fields[i].name,
                           fields[i].value, fields[i].low, fields[i].high);
        }
    }
    if (conv->pass == AS_BACKWARD_FILTER && (conv->bias || conv->residual)) {
        return as_fail(error, AS_INVALID_ARGUMENT, conv->bias ? "bias" : "residual",
                       "the backward-filter pass takes no bias and no residual");
    }
    return AS_OK;
}

static as_status add_sizes(as_network *network, const as_conv *conv, as_expr *sizes, as_error *error) {
    static const char *const axes[] = {"batch", "height", "width"};
    static const char *const rules[] = {"the padded input must be at least as high as the dilated filter",
                                        "the padded input must be at least as wide as the dilated filter"};
    as_exprs *exprs = &network->exprs;
    const int64_t given[] = {conv->batch, conv->height, conv->width};
    for (int i = 0; i < 3; i++) {
        if (given[i] == AS_ANY) {
            AS_TRY(as_network_add_axis(network, axes[i], &sizes[i], error));
        } else {
            sizes[i] = as_expr_constant(exprs, given[i]);
        }
    }
    for (int i = 0; i < 2; i++) {
        as_expr input = sizes[AS_CONV_H + i];
        int64_t padding = conv->pad_before[i] + conv->pad_after[i];
        sizes[AS_CONV_P + i] =
            as_conv_output_size(exprs, input, conv->filter[i], conv->stride[i], conv->dilation[i], padding);
        as_rule rule = {.layer = "conv", .text = rules[i]};
        rule.left = as_expr_constant(exprs, conv->dilation[i] * (conv->filter[i] - 1) + 1);
        rule.right = as_expr_with(exprs, AS_EXPR_ADD, input, padding);
        AS_TRY(as_network_add_rule(network, &rule, error));
    }
    return AS_OK;
}

static as_tensor shaped(as_layout layout, as_expr outer, as_expr channels, as_expr rows, as_expr columns) {
    if (layout == AS_NHWC) {
        return (as_tensor){.rank = 4, .dims = {outer, rows, columns, channels}};
    }
    return (as_tensor){.rank = 4, .dims = {outer, channels, rows, columns}};
}

static as_status add_port(as_network *network, as_tensor tensor, const char *name, as_tensor_kind kind,
                          int32_t *out, as_error *error) {
    tensor.name = name;
    tensor.kind = kind;
    tensor.dtype = as_precision_dtype(network->precision);
    return as_network_add_tensor(network, &tensor, out, error);
}

static int32_t scaled(as_epilogue *epilogue, int32_t operand, float factor) {
    if (factor == 1) {
        return operand;
    }
    int32_t constant = as_epilogue_append(epilogue, (as_operation){.op = AS_EW_CONSTANT, .x = factor});
    return as_epilogue_append(epilogue, (as_operation){.op = AS_EW_MUL, .a = operand, .b = constant});
}

static void add_side(as_layer *layer, int32_t tensor, as_side_kind kind, float factor) {
    as_epilogue *epilogue = &layer->epilogue;
    int32_t sum = epilogue->out;
    int32_t side = epilogue->side_count++;
    epilogue->sides[side] = kind;
    layer->operands[AS_OPERAND_SIDE + side] = tensor;
    int32_t term =
        scaled(epilogue, as_epilogue_append(epilogue, (as_operation){.op = AS_EW_SIDE, .a = side}), factor);
    as_epilogue_append(epilogue, (as_operation){.op = AS_EW_ADD, .a = sum, .b = term});
}

static void add_activation(as_epilogue *epilogue, const as_conv *conv) {
    static const as_operation operations[] = {
        [AS_ACTIVATION_RELU] = {.op = AS_EW_RELU},
        [AS_ACTIVATION_RELU6] = {.op = AS_EW_CLIP, .y = 6},
        [AS_ACTIVATION_LEAKY_RELU] = {.op = AS_EW_LEAKY_RELU},
        [AS_ACTIVATION_SIGMOID] = {.op = AS_EW_SIGMOID},
        [AS_ACTIVATION_TANH] = {.op = AS_EW_TANH},
        [AS_ACTIVATION_SILU] = {.op = AS_EW_SIGMOID},
        [AS_ACTIVATION_GELU] = {.op = AS_EW_GELU},
        [AS_ACTIVATION_HARD_SWISH] = {.op = AS_EW_HARD_SWISH},
    };
    if (conv->activation == AS_ACTIVATION_NONE) {
        return;
    }
    as_operation operation = operations[conv->activation];
    operation.a = epilogue->out;
    operation.x = conv->activation == AS_ACTIVATION_LEAKY_RELU ? conv->leaky_slope : 0;
    int32_t result = as_epilogue_append(epilogue, operation);
    if (conv->activation == AS_ACTIVATION_SILU) {
        as_epilogue_append(epilogue, (as_operation){.op = AS_EW_MUL, .a = operation.a, .b = result});
    }
}

static as_status add_epilogue(as_network *network, const as_conv *conv, as_layer *layer, as_error *error) {
    int32_t out = layer->operands[AS_OPERAND_OUT];
    int32_t side;
    scaled(&layer->epilogue, 0, conv->alpha);
    if (conv->beta != 0) {
        add_side(layer, out, AS_SIDE_FULL, conv->beta);
    }
    if (conv->bias) {
        int64_t channels = conv->pass == AS_FORWARD ? conv->filters : conv->channels;
        as_tensor bias = {.rank = 1, .dims = {as_expr_constant(&network->exprs, channels)}};
        AS_TRY(add_port(network, bias, "bias", AS_TENSOR_INPUT, &side, error));
        add_side(layer, side, AS_SIDE_CHANNEL, 1);
    }
    if (conv->residual) {
        AS_TRY(add_port(network, network->tensors[out], "residual", AS_TENSOR_INPUT, &side, error));
        add_side(layer, side, AS_SIDE_FULL, 1);
    }
    add_activation(&layer->epilogue, conv);
    return AS_OK;
}

static as_status build(as_network *network, const as_conv *conv, as_error *error) {
    as_geometry geometry = {
        .pass = conv->pass,
        .layout = conv->layout,
        .filter_layout = conv->filter_layout,
        .c = conv->channels,
        .k = conv->filters,
        .groups = conv->groups,
        .r = conv->filter[0],
        .s = conv->filter[1],
        .stride_h = conv->stride[0],
        .stride_w = conv->stride[1],
        .dilation_h = conv->dilation[0],
        .dilation_w = conv->dilation[1],
        .pad_top = conv->pad_before[0],
        .pad_left = conv->pad_before[1],
    };
    as_layer layer = as_conv_layer(&geometry, conv->precision);
    layer.name = "conv";
    layer.allow_unrepeatable = conv->allow_unrepeatable;
    as_expr *sizes = layer.sizes;
    AS_TRY(add_sizes(network, conv, sizes, error));

    as_exprs *exprs = &network->exprs;
    as_expr c = as_expr_constant(exprs, geometry.c);
    as_expr k = as_expr_constant(exprs, geometry.k);
    as_expr group_c = as_expr_constant(exprs, geometry.c / geometry.groups);
    as_expr r = as_expr_constant(exprs, geometry.r);
    as_expr s = as_expr_constant(exprs, geometry.s);
    const as_tensor tensors[] = {
        [TENSOR_X] = shaped(conv->layout, sizes[AS_CONV_N], c, sizes[AS_CONV_H], sizes[AS_CONV_W]),
        [TENSOR_W] = shaped(conv->filter_layout, k, group_c, r, s),
        [TENSOR_Y] = shaped(conv->layout, sizes[AS_CONV_N], k, sizes[AS_CONV_P], sizes[AS_CONV_Q]),
    };
    for (int i = AS_OPERAND_A; i <= AS_OPERAND_OUT; i++) {
        AS_TRY(add_port(network, tensors[passes[conv->pass].roles[i]], passes[conv->pass].names[i],
                        i == AS_OPERAND_OUT ? AS_TENSOR_OUTPUT : AS_TENSOR_INPUT, &layer.operands[i], error));
    }
    AS_TRY(add_epilogue(network, conv, &layer, error));
    AS_TRY(as_network_add_layer(network, &layer, error));
    return as_network_finish(network, error);
}

as_status as_conv_network(const as_conv *conv, as_network **out, as_error *error) {
    *out = NULL;
    AS_TRY(check_fields(conv, error));
    as_network *network;
    AS_TRY(as_network_new("conv", conv->precision, &network, error));
    as_status status = build(network, conv, error);
    if (status != AS_OK) {
        as_network_free(network);
        return status;
    }
    *out = network;
    return AS_OK;
}
