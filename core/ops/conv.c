#include "core/ops/conv.h"

#include <inttypes.h>
#include <math.h>

#include "core/base/dtype.h"
#include "core/base/error.h"
#include "core/base/integer.h"

enum {
    PASS,
    LAYOUT,
    FILTER_LAYOUT,
    C,
    K,
    GROUPS,
    R,
    S,
    STRIDE_H,
    STRIDE_W,
    DILATION_H,
    DILATION_W,
    PAD_TOP,
    PAD_LEFT
};

static const as_layer_kind *const by_pass[] = {&as_conv_forward, &as_conv_backward_data,
                                               &as_conv_backward_filter};

bool as_layer_is_conv(const as_layer *layer) {
    return layer->op == by_pass[0] || layer->op == by_pass[1] || layer->op == by_pass[2];
}

as_geometry as_layer_geometry(const as_layer *layer) {
    const int64_t *at = layer->attributes;
    return (as_geometry){
        .pass = (as_pass)at[PASS],
        .layout = (as_layout)at[LAYOUT],
        .filter_layout = (as_layout)at[FILTER_LAYOUT],
        .c = at[C],
        .k = at[K],
        .groups = at[GROUPS],
        .r = at[R],
        .s = at[S],
        .stride_h = at[STRIDE_H],
        .stride_w = at[STRIDE_W],
        .dilation_h = at[DILATION_H],
        .dilation_w = at[DILATION_W],
        .pad_top = at[PAD_TOP],
        .pad_left = at[PAD_LEFT],
    };
}

as_layer as_conv_layer(const as_geometry *geometry, as_precision precision) {
    as_layer layer = as_layer_blank(by_pass[geometry->pass], precision);
    int64_t *at = layer.attributes;
    at[PASS] = geometry->pass;
    at[LAYOUT] = geometry->layout;
    at[FILTER_LAYOUT] = geometry->filter_layout;
    at[C] = geometry->c;
    at[K] = geometry->k;
    at[GROUPS] = geometry->groups;
    at[R] = geometry->r;
    at[S] = geometry->s;
    at[STRIDE_H] = geometry->stride_h;
    at[STRIDE_W] = geometry->stride_w;
    at[DILATION_H] = geometry->dilation_h;
    at[DILATION_W] = geometry->dilation_w;
    at[PAD_TOP] = geometry->pad_top;
    at[PAD_LEFT] = geometry->pad_left;
    return layer;
}

as_expr as_conv_output_size(as_exprs *exprs, as_expr input, int64_t filter, int64_t stride, int64_t dilation,
                            int64_t padding) {
    as_expr room = as_expr_with(exprs, AS_EXPR_ADD, input, padding - dilation * (filter - 1) - 1);
    return as_expr_with(exprs, AS_EXPR_ADD, as_expr_with(exprs, AS_EXPR_DIV, room, stride), 1);
}

static as_interval allowed(const as_layer *layer, int attribute) {
    if (attribute == PASS) {
        int64_t pass = layer->op == by_pass[0] ? 0 : layer->op == by_pass[1] ? 1 : 2;
        return (as_interval){pass, pass};
    }
    if (attribute <= FILTER_LAYOUT) {
        return (as_interval){AS_NCHW, AS_NHWC};
    }
    if (attribute <= GROUPS) {
        return (as_interval){1, AS_MAX_CHANNELS};
    }
    return (as_interval){attribute < PAD_TOP ? 1 : -AS_MAX_WINDOW, AS_MAX_WINDOW};
}

static as_status validate(const as_layer *layer, as_error *error) {
    const int64_t *at = layer->attributes;
    AS_TRY(as_layer_check_attributes(layer, allowed, error));
    if (at[C] % at[GROUPS] || at[K] % at[GROUPS]) {
        return as_fail(error, AS_INVALID_MODEL, layer->name,
                       "%s: %" PRId64 " groups must divide both %" PRId64 " channels and %" PRId64 " filters",
                       layer->name, at[GROUPS], at[C], at[K]);
    }
    for (int i = AS_OPERAND_A; i <= AS_OPERAND_OUT; i++) {
        if (layer->operands[i] == AS_NONE || layer->dtypes[i] != as_precision_dtype(layer->precision)) {
            return as_fail(error, AS_INVALID_MODEL, layer->name, "%s: \"%s\" must be a tensor of %s",
                           layer->name, layer->op->operands[i],
                           as_dtype_name(as_precision_dtype(layer->precision)));
        }
    }
    return as_layer_check_floats(layer, error);
}

static double flops(const as_layer *layer, const int64_t *sizes) {
    const int64_t *at = layer->attributes;
    int64_t window = at[C] / at[GROUPS] * at[R] * at[S];
    double pixels = (double)sizes[AS_CONV_N] * (double)sizes[AS_CONV_P] * (double)sizes[AS_CONV_Q];
    return 2 * pixels * (double)at[K] * (double)window;
}

typedef struct tensor_sizes {
    double x, filter, y;
} tensor_sizes;

static tensor_sizes count_elements(const as_layer *layer, const int64_t *sizes) {
    const int64_t *at = layer->attributes;
    int64_t channel_pairs = at[K] * (at[C] / at[GROUPS]);
    double images = as_extent_elements(sizes, AS_CONV_N, AS_CONV_H);
    return (tensor_sizes){
        .x = images * as_extent_elements(sizes, AS_CONV_H, AS_CONV_P) * (double)at[C],
        .filter = (double)channel_pairs * (double)(at[R] * at[S]),
        .y = images * as_extent_elements(sizes, AS_CONV_P, AS_CONV_SIZE_COUNT) * (double)at[K],
    };
}

static double extent(const as_layer *layer, const int64_t *sizes) {
    tensor_sizes elements = count_elements(layer, sizes);
    return fmax(elements.filter, fmax(elements.x, elements.y));
}

static bool product_is_narrow(int64_t a, int64_t b, int64_t c) {
    int64_t product;
    return a < AS_NARROW_ELEMENTS && b < AS_NARROW_ELEMENTS && c < AS_NARROW_ELEMENTS &&
           as_checked_mul(a * b, c, &product) && product < AS_NARROW_ELEMENTS;
}

static as_index_width index_width(const as_layer *layer, const int64_t *sizes, bool is_narrow) {
    const int64_t *at = layer->attributes;
    if (!product_is_narrow(sizes[AS_CONV_N], sizes[AS_CONV_H], sizes[AS_CONV_W]) ||
        !product_is_narrow(sizes[AS_CONV_N], sizes[AS_CONV_P], sizes[AS_CONV_Q]) ||
        !product_is_narrow(at[K], at[C] / at[GROUPS], at[R] * at[S])) {
        return AS_INDEX_64;
    }
    if (!product_is_narrow(at[C], sizes[AS_CONV_H], sizes[AS_CONV_W]) ||
        !product_is_narrow(at[K], sizes[AS_CONV_P], sizes[AS_CONV_Q])) {
        return AS_INDEX_32_PIXELS;
    }
    return is_narrow ? AS_INDEX_32_TENSOR : AS_INDEX_32_IMAGE;
}

/* Scales the operand b so that results are near 1, where activations bend and f16 has room. */
static void test_inputs(const as_layer *layer, const int64_t *sizes, int operand, as_test_values *values) {
    if (operand == AS_OPERAND_B) {
        tensor_sizes elements = count_elements(layer, sizes);
        const double results[] = {[AS_FORWARD] = elements.y,
                                  [AS_BACKWARD_DATA] = elements.x,
                                  [AS_BACKWARD_FILTER] = elements.filter};
        double terms = flops(layer, sizes) / 2 / results[layer->attributes[PASS]];
        values->scale = (float)(1 / sqrt(fmax(terms, 1)));
    }
}

#define CONV_OPERATOR(operator_name, a, b, out)                                                              \
    {                                                                                                        \
        .name = (operator_name), .operands = {a, b, out, "out2", "side0", "side1", "side2", "side3"},        \
        .sizes = {"n", "h", "w", "p", "q"}, .attributes = {"pass",     "layout",     "filter_layout",        \
                                                           "c",        "k",          "groups",               \
                                                           "r",        "s",          "stride_h",             \
                                                           "stride_w", "dilation_h", "dilation_w",           \
                                                           "pad_top",  "pad_left"},                          \
        .validate = validate, .flops = flops, .extent = extent, .index_width = index_width,                  \
        .test_inputs = test_inputs,                                                                          \
    }

const as_layer_kind as_conv_forward = CONV_OPERATOR("conv_forward", "x", "filter", "y");
const as_layer_kind as_conv_backward_data = CONV_OPERATOR("conv_backward_data", "dy", "filter", "dx");
const as_layer_kind as_conv_backward_filter = CONV_OPERATOR("conv_backward_filter", "x", "dy", "dfilter");

int64_t as_conv_padding_after(int64_t input, int64_t output, int64_t filter, int64_t stride, int64_t dilation,
                              int64_t before) {
    int64_t least = (output - 1) * stride + dilation * (filter - 1) + 1 - input - before;
    return as_clamp(before, least, least + stride - 1);
}
