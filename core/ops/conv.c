#include "core/ops/conv.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "core/base/dtype.h"
#include "core/base/error.h"
#include "core/base/integer.h"
#include "core/network/ragged.h"
#include "core/ops/common.h"
#include "core/ops/flow.h"
#include "core/ops/lowering.h"
#include "core/ops/pad.h"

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
    PAD_LEFT,
    PAD_MODE
};

static const as_layer_kind *const by_pass[] = {&as_conv_forward, &as_conv_backward_data,
                                               &as_conv_backward_filter};

bool as_layer_is_conv(const as_layer *layer) {
    return layer->op == by_pass[0] || layer->op == by_pass[1] || layer->op == by_pass[2];
}

static as_geometry geometry_of(const int64_t *at) {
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
        .pad_mode = (as_pad_mode)at[PAD_MODE],
    };
}

as_geometry as_layer_geometry(const as_layer *layer) {
    return geometry_of(layer->attributes);
}

static int64_t channels_of(const int64_t *at, as_operand operand) {
    return (at[PASS] == AS_FORWARD) == (operand == AS_OPERAND_A) ? at[C] : at[K];
}

int64_t as_conv_alignment(const as_layer *layer, as_operand operand) {
    return as_slice_alignment(layer->slices[operand], channels_of(layer->attributes, operand));
}

static void set_attributes(int64_t *at, const as_geometry *geometry) {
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
    at[PAD_MODE] = geometry->pad_mode;
}

as_layer as_conv_layer(const as_geometry *geometry, as_precision precision) {
    as_layer layer = as_layer_blank(by_pass[geometry->pass], precision);
    set_attributes(layer.attributes, geometry);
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
    if (attribute == PAD_MODE) {
        return (as_interval){AS_PAD_CONSTANT, AS_PAD_EDGE};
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
        !product_is_narrow(at[K], sizes[AS_CONV_P], sizes[AS_CONV_Q]) ||
        (as_sliced_operands(layer) && !is_narrow)) {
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

static bool join(as_exprs *exprs, as_expr item_count, as_layer *layer) {
    const int64_t *at = layer->attributes;
    as_expr *sizes = layer->sizes;
    int64_t vector = AS_ITEM_ALIGNMENT_BYTES / (int64_t)as_dtype_bytes(layer->dtypes[AS_OPERAND_OUT]);
    bool is_pointwise = at[R] * at[S] * at[STRIDE_H] * at[STRIDE_W] == 1 && at[PAD_TOP] == 0 &&
                        at[PAD_LEFT] == 0 && sizes[AS_CONV_H] == sizes[AS_CONV_P] &&
                        sizes[AS_CONV_W] == sizes[AS_CONV_Q];
    bool sides_are_wide = true;
    for (int i = AS_OPERAND_OUT2; i < AS_OPERAND_EXTRA; i++) {
        sides_are_wide = sides_are_wide &&
                         (layer->operands[i] == AS_NONE ||
                          as_dtype_bytes(layer->dtypes[i]) >= as_dtype_bytes(layer->dtypes[AS_OPERAND_OUT]));
    }
    if (!is_pointwise || !sides_are_wide || at[LAYOUT] != AS_NHWC || at[C] % vector || at[K] % vector) {
        return false;
    }
    as_expr pixels = item_count;
    for (int i = AS_CONV_N; i <= AS_CONV_W; i++) {
        pixels = as_expr_binary(exprs, AS_EXPR_MUL, pixels, sizes[i]);
    }
    sizes[AS_CONV_N] = sizes[AS_CONV_H] = sizes[AS_CONV_P] = as_expr_constant(exprs, 1);
    sizes[AS_CONV_W] = sizes[AS_CONV_Q] = pixels;
    return true;
}

#define CONV_OPERATOR(operator_name, a, b, out)                                                              \
    {                                                                                                        \
        .name = (operator_name), .operands = {a, b, out, "out2", "side0", "side1", "side2", "side3"},        \
        .sizes = {"n", "h", "w", "p", "q"},                                                                  \
        .attributes = {"pass",    "layout",   "filter_layout", "c",        "k",          "groups",           \
                       "r",       "s",        "stride_h",      "stride_w", "dilation_h", "dilation_w",       \
                       "pad_top", "pad_left", "pad_mode"},                                                   \
        .optional_attributes = 1U << PAD_MODE, .validate = validate, .flops = flops, .extent = extent,       \
        .index_width = index_width, .test_inputs = test_inputs, .join = join,                                \
    }

const as_layer_kind as_conv_forward = CONV_OPERATOR("conv_forward", "x", "filter", "y");
const as_layer_kind as_conv_backward_data = CONV_OPERATOR("conv_backward_data", "dy", "filter", "dx");
const as_layer_kind as_conv_backward_filter = CONV_OPERATOR("conv_backward_filter", "x", "dy", "dfilter");

int64_t as_conv_padding_after(int64_t input, int64_t output, int64_t filter, int64_t stride, int64_t dilation,
                              int64_t before) {
    int64_t least = (output - 1) * stride + dilation * (filter - 1) + 1 - input - before;
    return as_clamp(before, least, least + stride - 1);
}

/* Steps. Inside a network, convolutions are channels-last. */

/* The kernels of thin layers may put several narrow pixels in one vector. */
static int64_t slice_length(const as_ir_step *step, as_operand operand) {
    as_geometry geometry = geometry_of(step->attributes);
    int64_t channels = channels_of(step->attributes, operand);
    bool takes = as_conv_is_wide(&geometry) ||
                 (geometry.groups == 1 && operand != AS_OPERAND_A && channels % AS_SLICE_VECTOR == 0);
    return takes ? channels : 0;
}

#define CONV_STEP(layer)                                                                                     \
    {                                                                                                        \
        &(layer), .has_epilogue = true, .stores_only_activations = true, .may_overwrite_side = true,         \
                  .wants_aligned_pixels = true, .slice_length = slice_length                                 \
    }

static const as_step_kind conv_steps[] = {CONV_STEP(as_conv_forward), CONV_STEP(as_conv_backward_data)};

bool as_step_geometry(const as_ir_step *step, as_geometry *out) {
    *out = geometry_of(step->attributes);
    return step->kind == &conv_steps[AS_FORWARD] || step->kind == &conv_steps[AS_BACKWARD_DATA];
}

void as_set_step_geometry(as_ir_step *step, const as_geometry *geometry) {
    set_attributes(step->attributes, geometry);
}

void as_add_conv(as_ir *ir, const as_geometry *geometry, const as_size *sizes, as_view x, as_view filter,
                 as_view out) {
    as_view operands[2];
    operands[0] = as_activation_in(ir, x, as_plain_order());
    operands[1] = as_activation_in(ir, filter, as_plain_order());
    as_ir_step step = {
        .kind = &conv_steps[geometry->pass],
        .operands = operands,
        .operand_count = 2,
        .results = &out,
        .result_count = 1,
        .channels = geometry->pass == AS_FORWARD ? geometry->k : geometry->c,
    };
    set_attributes(step.attributes, geometry);
    memcpy(step.sizes, sizes, AS_CONV_SIZE_COUNT * sizeof *sizes);
    as_add_step(ir, &step);
}

/* The graph's operator. */

enum {
    LONG_STRIDE = 16
};

typedef struct attributes {
    as_window window; /* `before` is fixed */
    as_size groups, transposed;
    as_size c, k; /* as in as_geometry */
} attributes;

static as_size transposed_length(as_ir *ir, const as_window *window, int axis, as_size input) {
    as_sizes *sizes = &ir->sizes;
    as_size full = as_add(sizes, as_mul(sizes, input, window->stride[axis]),
                          as_window_reach(window, axis) - window->stride[axis]);
    as_size length = as_sub(sizes, full, as_add(sizes, window->before[axis], window->after[axis]));
    as_require_at_least(ir, input, 1, "the input must not be empty");
    as_require_at_least(ir, length, 1, "the padding must leave some output");
    return length;
}

static void infer(as_ir *ir, const as_ir_node *node) {
    const attributes *conv = node->attributes;
    const as_value *x = node->inputs[0];
    as_value *out = node->outputs[0];
    out->dtype = x->dtype;
    out->shape = x->shape;
    for (int axis = 4 - x->rank; axis < 2; axis++) {
        out->dims[x->rank - 2 + axis] = (conv->transposed ? transposed_length : as_window_count)(
            ir, &conv->window, axis, as_window_input(&x->shape, axis));
    }
    out->dims[1] = conv->transposed ? conv->c : conv->k;
    as_require_equal(ir, conv->transposed ? conv->k : conv->c, x->dims[1],
                     "the input must have as many channels as the filter takes");
}

static void dim_map(as_ir *ir, const as_ir_node *node, int32_t input, int32_t *map) {
    if (input == 0) {
        as_same_dim_map(ir, node, input, map);
        map[1] = AS_NONE;
    }
}

/*
 * Some phases of each stride of a packed `view`, from `first` on, as its channels. `column` is the dimension
 * that then counts `strides` of them.
 */
static as_view phases_as_channels(as_ir *ir, const as_geometry *g, as_view view, int32_t channel,
                                  int32_t column, as_size strides, int64_t first, int64_t phases) {
    view.offset = as_add(&ir->sizes, view.offset, first * g->c);
    view.dims[channel] = phases * g->c;
    view.strides[channel] = 1;
    view.dims[column] = strides;
    view.strides[column] = g->stride_w * g->c;
    return view;
}

/*
 * A transposed convolution that makes few channels with a long stride, as an inverse STFT does, has a phase
 * for each column of the stride and almost nothing to multiply in each. Those columns lie side by side in
 * memory, so they can be the channels of a convolution with a stride of 1. If the stride does not divide
 * the filter, the first phases have one tap more, and a convolution of their own. False if this does not
 * apply.
 */
static bool lower_stride_as_channels(as_ir *ir, as_geometry g, const as_size *given, as_view x,
                                     as_view filter, as_value *out) {
    as_sizes *sizes = &ir->sizes;
    const int64_t stride = g.stride_w;
    if (g.pass != AS_BACKWARD_DATA || g.groups > 1 || g.c > AS_THIN_CHANNELS || g.k <= AS_THIN_CHANNELS ||
        stride < LONG_STRIDE || g.s < stride || g.dilation_w > 1 || g.pad_left < 0) {
        return false;
    }
    const int32_t last = out->rank - 1;
    filter = as_activation_in(ir, as_constant_in(ir, filter, as_plain_order()), as_plain_order());
    const int64_t cropped = g.pad_left % stride;
    as_size own[AS_CONV_SIZE_COUNT];
    memcpy(own, given, sizeof own);
    own[AS_CONV_W] = as_div_up(sizes, as_add(sizes, given[AS_CONV_W], cropped), stride);
    as_shape whole = out->shape;
    whole.dims[last] = as_mul(sizes, own[AS_CONV_W], stride);
    const as_order order = as_channels_last(out->rank);
    const as_view result = as_new_temporary(ir, ir->activation_dtype, &whole, order);
    out->view = as_narrow(ir, result, last, cropped, out->dims[last]);
    for (int64_t first = 0, phases; first < stride; first += phases) {
        phases = first < g.s % stride ? g.s % stride : stride - first;
        as_geometry folded = g;
        folded.c = phases * g.c;
        folded.s = as_ceil_div(g.s - first, stride);
        folded.pad_left /= stride;
        folded.stride_w = 1;
        const as_view taps =
            as_constant_in(ir, phases_as_channels(ir, &g, filter, last, last - 1, folded.s, first, phases),
                           as_plain_order());
        const as_view place = phases_as_channels(ir, &g, result, 1, last, own[AS_CONV_W], first, phases);
        const as_view part =
            phases == stride ? result : as_new_temporary(ir, ir->activation_dtype, &place.shape, order);
        as_add_conv(ir, &folded, own, x, taps, part);
        if (phases < stride) {
            as_add_copy(ir, place, part, false);
        }
    }
    return true;
}

static void lower(as_ir *ir, const as_ir_node *node) {
    const attributes *conv = node->attributes;
    const as_window *window = &conv->window;
    const as_geometry geometry = {
        .pass = conv->transposed ? AS_BACKWARD_DATA : AS_FORWARD,
        .layout = AS_NHWC,
        .filter_layout = AS_NHWC,
        .c = conv->c,
        .k = conv->k,
        .groups = conv->groups,
        .r = window->length[0],
        .s = window->length[1],
        .stride_h = window->stride[0],
        .stride_w = window->stride[1],
        .dilation_h = window->dilation[0],
        .dilation_w = window->dilation[1],
        .pad_top = window->before[0],
        .pad_left = window->before[1],
    };
    as_value *out = node->outputs[0];
    const as_shape *image = conv->transposed ? &out->shape : &node->inputs[0]->shape;
    const as_shape *filtered = conv->transposed ? &node->inputs[0]->shape : &out->shape;
    const as_size sizes[] = {out->dims[0], as_window_input(image, 0), as_window_input(image, 1),
                             as_window_input(filtered, 0), as_window_input(filtered, 1)};
    as_order order = as_channels_last(out->rank);
    as_view x = as_with_length(ir, node->inputs[0]->view, 1, conv->transposed ? conv->k : conv->c);
    x = as_permute(as_activation_in(ir, x, order), order);
    const as_view filter = as_permute(node->inputs[1]->view, order);
    if (!lower_stride_as_channels(ir, geometry, sizes, x, filter, out)) {
        out->view = as_new_temporary(ir, ir->activation_dtype, &out->shape, order);
        as_add_conv(ir, &geometry, sizes, x, filter, out->view);
    }
}

/*
 * Each column of the input makes `stride` of the uncropped result, together with a few before it. So the
 * padding is the same in every call, and what the model's own padding takes off is a crop of the flow.
 */
static void stream_transposed(as_ir *ir, const as_ir_node *node, attributes conv, int axis) {
    as_sizes *sizes = &ir->sizes;
    as_window *window = &conv.window;
    const as_flow *x = node->inputs[0]->flow;
    as_value *out = node->outputs[0];
    int64_t stride = window->stride[axis];
    int64_t crop = window->before[axis];
    int64_t reach = as_window_reach(window, axis);
    int64_t earlier = (reach - 1) / stride;
    as_size total = out->dims[x->dimension];
    if (crop < 0) {
        as_cannot_stream(ir, "its padding at the start is negative");
        return;
    }
    as_excerpt excerpt = as_take_excerpt(ir, x, (as_stencil){1, -earlier, 1, earlier + 1, .overhangs = true},
                                         as_div_up(sizes, as_add(sizes, total, crop), stride));
    as_pace *pace = &excerpt.result.pace;
    *pace =
        (as_pace){pace->threshold, as_mul(sizes, pace->settled, stride), as_mul(sizes, pace->total, stride)};
    excerpt.result.chunk_pace = *pace;
    excerpt.result.look_back =
        x->look_back + (double)(reach - 1) * as_input_columns_per_column(ir, &excerpt.result);
    window->before[axis] = earlier * stride;
    window->after[axis] = reach - stride;
    as_stream_excerpt(ir, node, &excerpt, &conv);
    if (!as_failed(ir)) {
        const as_flow cropped = as_cropped(ir, out->flow, crop, total);
        as_set_flow(ir, out, &cropped);
    }
}

static void stream(as_ir *ir, const as_ir_node *node) {
    attributes conv = *(const attributes *)node->attributes;
    if (!as_only_first_flows(ir, node)) {
        return;
    }
    const as_flow *x = node->inputs[0]->flow;
    int axis = x->dimension < 2 ? 0 : x->dimension + 2 - x->chunk->rank;
    const as_stencil stencil = as_window_stencil(&conv.window, axis);
    if (x->dimension < 2 || (stencil.reach == 1 && stencil.step == 1 && !stencil.overhangs)) {
        as_stream_by_column(ir, node);
    } else if (conv.transposed) {
        stream_transposed(ir, node, conv, axis);
    } else {
        const as_excerpt excerpt = as_take_excerpt(ir, x, stencil, node->outputs[0]->dims[x->dimension]);
        conv.window.before[axis] = conv.window.after[axis] = 0;
        as_stream_excerpt(ir, node, &excerpt, &conv);
    }
}

static const as_op conv_op = {
    .name = "conv",
    .attribute_bytes = sizeof(attributes),
    .fields =
        (const as_op_field[]){
            AS_WINDOW_FIELDS, {AS_FIELD(attributes, groups)}, {AS_FIELD(attributes, transposed)}, {0}},
    .arithmetic = AS_TAKES_ACTIVATIONS,
    .infer = infer,
    .dim_map = dim_map,
    .assign_roles = as_assign_image_roles,
    .lower = lower,
    .stream = stream,
};

/* Kernels take the padding before as a constant. One that changes becomes a pad, or a slice of the result. */
static as_value *with_changing_padding(as_ir *ir, as_value *x, as_value *filter, attributes conv) {
    as_size before[AS_MAX_RANK] = {0};
    as_size after[AS_MAX_RANK] = {0};
    for (int32_t d = 2; d < x->rank; d++) {
        int axis = d + 2 - x->rank;
        before[d] = conv.window.before[axis];
        after[d] = conv.window.after[axis];
        conv.window.before[axis] = 0;
        conv.window.after[axis] = conv.transposed ? after[d] : 0;
    }
    x = conv.transposed ? x : as_ir_pad(ir, x, before, after, AS_PAD_CONSTANT, NULL);
    as_value *out = as_ir_apply(ir, &conv_op, (as_value *[]){x, filter}, 2, &conv);
    for (int32_t d = 2; conv.transposed && d < out->rank; d++) {
        as_size length = as_sub(&ir->sizes, out->dims[d], before[d]);
        as_require_at_least(ir, length, 1, "the padding must leave some output");
        out = as_ir_slice(ir, out, d, before[d], length, 1);
    }
    return out;
}

as_value *as_ir_conv(as_ir *ir, as_value *x, as_value *filter, const as_window *window, int64_t groups,
                     bool transposed) {
    as_check_float(ir, x);
    as_check_float(ir, filter);
    attributes conv = {*window, .transposed = transposed,
                       .k = as_fixed_length(ir, filter, 0, "the number of filters")};
    if (groups < 1 || conv.k % groups != 0) {
        as_invalid(ir, "%" PRId64 " groups do not divide %" PRId64 " filters", groups, conv.k);
        return &ir->placeholder;
    }
    conv.groups = groups;
    conv.c = groups * as_fixed_length(ir, filter, 1, "the filter's number of channels");
    if (as_is_fixed(window->before[0]) && as_is_fixed(window->before[1])) {
        return as_ir_apply(ir, &conv_op, (as_value *[]){x, filter}, 2, &conv);
    }
    return with_changing_padding(ir, x, filter, conv);
}

as_value *as_ir_crop_conv(as_ir *ir, const as_value *y, int32_t axis, int64_t before, int64_t after) {
    const attributes *made = as_made_by(y, &conv_op);
    if (!made || !made->transposed || axis < 2) {
        return NULL;
    }
    attributes conv = *made;
    int own = axis + 2 - y->rank;
    conv.window.before[own] += before;
    conv.window.after[own] = as_add(&ir->sizes, conv.window.after[own], after);
    const int64_t most = AS_MAX_WINDOW / 2;
    bool fits = conv.window.before[own] < most && conv.window.after[own] < most;
    return fits ? as_ir_apply(ir, &conv_op, y->producer->inputs, 2, &conv) : NULL;
}
