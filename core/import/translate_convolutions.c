/* Convolutions. One of a volume is a sum of convolutions of images, one for each plane of its filter. */
#include "core/import/translators.h"
#include "core/import/windows.h"
#include "core/ops/common.h"
#include "core/ops/grid_sample.h"
#include "core/ops/pad.h"

enum {
    DEPTH = 2, /* the dimension of a volume */
    MAX_FILTER_DEPTH = 256
};

static bool check_operands(const as_translation *t, int32_t least_rank, int32_t most_rank) {
    const as_value *x = t->inputs[0];
    const as_value *filter = t->inputs[1];
    if (as_check_rank(t->ir, x, least_rank, most_rank) && filter->rank != x->rank) {
        as_invalid(t->ir, "its input has %d dimensions and its filter %d", x->rank, filter->rank);
    }
    return !as_failed(t->ir);
}

static as_value *add_bias(as_ir *ir, as_value *out, as_value *bias) {
    if (bias && bias->rank == 1 && bias->dims[0] != 1) {
        as_require_equal(ir, out->dims[1], bias->dims[0], "the bias must have a value for each channel");
    }
    return bias ? as_ir_binary(ir, AS_EW_ADD, out, as_along_axis(ir, bias, 1, out->rank)) : out;
}

static as_window read_window(const as_translation *t, int32_t last_axis) {
    return (t->variant ? as_read_transposed_window : as_read_window)(as_axes_up_to(t, last_axis),
                                                                     &t->inputs[1]->shape);
}

/* Over the last one or two dimensions. */
static as_value *convolve(const as_translation *t, as_value *x, as_value *filter) {
    as_window window = read_window(t, t->inputs[0]->rank - 3);
    return as_ir_conv(t->ir, x, filter, &window, as_integer_attribute(t, "group", 1), t->variant);
}

static as_value *swap_channels_and_depth(as_ir *ir, as_value *x) {
    return as_ir_transpose(ir, x, as_order_move(as_plain_order(), DEPTH, 1));
}

/* Convolves each plane of a volume with one plane of the filter. */
static as_value *convolve_planes(const as_translation *t, as_value *x, int64_t tap) {
    as_ir *ir = t->ir;
    as_value *filter = as_drop_axes(ir, as_ir_slice(ir, t->inputs[1], DEPTH, tap, 1, 1), 1U << DEPTH);
    as_shape images = {4,
                       {as_mul(&ir->sizes, x->dims[0], x->dims[DEPTH]), x->dims[1], x->dims[3], x->dims[4]}};
    as_value *y = convolve(t, as_ir_reshape(ir, swap_channels_and_depth(ir, x), &images), filter);
    as_shape volumes = {5, {x->dims[0], x->dims[DEPTH], y->dims[1], y->dims[2], y->dims[3]}};
    return as_failed(ir) ? y : swap_channels_and_depth(ir, as_ir_reshape(ir, y, &volumes));
}

static as_value *pad_axis(as_ir *ir, as_value *x, int32_t axis, as_size before, as_size after) {
    as_size befores[AS_MAX_RANK] = {0};
    as_size afters[AS_MAX_RANK] = {0};
    befores[axis] = before;
    afters[axis] = after;
    return as_ir_pad(ir, x, befores, afters, AS_PAD_CONSTANT, NULL);
}

static as_value *forward_term(const as_translation *t, const as_window *depth, int64_t tap) {
    as_ir *ir = t->ir;
    as_size count = as_window_count(ir, depth, 1, t->inputs[0]->dims[DEPTH]);
    as_value *padded = pad_axis(ir, t->inputs[0], DEPTH, depth->before[1], depth->after[1]);
    return convolve_planes(
        t, as_ir_slice(ir, padded, DEPTH, tap * depth->dilation[1], count, depth->stride[1]), tap);
}

/* Plane d goes to d * stride + tap * dilation, with zeros between. Nothing is taken off yet. */
static as_value *transposed_term(const as_translation *t, const as_window *depth, int64_t tap) {
    as_ir *ir = t->ir;
    as_value *y = convolve_planes(t, t->inputs[0], tap);
    as_shape spread = y->shape;
    spread.dims[DEPTH] = as_mul(&ir->sizes, y->dims[DEPTH], depth->stride[1]);
    y = pad_axis(ir, as_ir_unsqueeze(ir, y, DEPTH + 1), DEPTH + 1, 0, depth->stride[1] - 1);
    as_size before = tap * depth->dilation[1];
    return pad_axis(ir, as_ir_reshape(ir, y, &spread), DEPTH, before, as_window_reach(depth, 1) - 1 - before);
}

static as_value *convolve_volume(const as_translation *t) {
    as_ir *ir = t->ir;
    const as_window depth = read_window(t, 0);
    if (depth.length[1] > MAX_FILTER_DEPTH) {
        as_unsupported(ir, "its filter is deeper than %d", MAX_FILTER_DEPTH);
    }
    as_value *sum = &ir->placeholder;
    for (int64_t tap = 0; tap < depth.length[1] && !as_failed(ir); tap++) {
        as_value *term = (t->variant ? transposed_term : forward_term)(t, &depth, tap);
        sum = tap == 0 ? term : as_ir_binary(ir, AS_EW_ADD, sum, term);
    }
    if (!t->variant || as_failed(ir)) {
        return sum;
    }
    return pad_axis(ir, sum, DEPTH, as_sub(&ir->sizes, 0, depth.before[1]),
                    as_sub(&ir->sizes, 1 - depth.stride[1], depth.after[1]));
}

/* The variant says whether it is transposed. */
void as_translate_conv(const as_translation *t) {
    if (check_operands(t, 3, 5)) {
        as_value *out =
            t->inputs[0]->rank == 5 ? convolve_volume(t) : convolve(t, t->inputs[0], t->inputs[1]);
        t->outputs[0] = add_bias(t->ir, out, as_input(t, 2));
    }
}

/* ONNX Runtime saves this for a convolution with a residual and an activation. */
void as_translate_fused_conv(const as_translation *t) {
    static const char *const names[] = {"",          "Relu", "Tanh",        "Sigmoid",
                                        "LeakyRelu", "Clip", "HardSigmoid", NULL};
    static const struct {
        as_elementwise op;
        int32_t parameter_count;
    } activations[] = {{AS_EW_VALUE, 0},      {AS_EW_RELU, 0}, {AS_EW_TANH, 0},        {AS_EW_SIGMOID, 0},
                       {AS_EW_LEAKY_RELU, 1}, {AS_EW_CLIP, 2}, {AS_EW_HARD_SIGMOID, 2}};
    as_ir *ir = t->ir;
    int chosen = as_choice_attribute(t, "activation", names);
    as_value *given = as_value_attribute(t, "activation_params");
    as_list list = as_known_list(t, given ? as_ir_cast(ir, given, AS_F32) : NULL, "activation_params");
    double parameters[2] = {0, 0};
    if (list.count < activations[chosen].parameter_count) {
        as_invalid(ir, "%s needs %d activation_params", names[chosen], activations[chosen].parameter_count);
    }
    for (int32_t i = 0; i < activations[chosen].parameter_count && !as_failed(ir); i++) {
        parameters[i] = as_real_decode(as_fixed_item(t, list, i));
    }
    as_translate_conv(t);
    if (!as_failed(ir)) {
        as_value *sum =
            as_input(t, 3) ? as_ir_binary(ir, AS_EW_ADD, t->outputs[0], t->inputs[3]) : t->outputs[0];
        t->outputs[0] =
            chosen ? as_ir_unary_with(ir, activations[chosen].op, sum, parameters[0], parameters[1]) : sum;
    }
}

/* A deformable convolution's sizes. Its offsets and its mask go by item, offset group, tap and pixel. */
typedef struct deformation {
    as_window window;
    as_size counts[2];
    as_size images, taps; /* an image is one offset group of one item */
} deformation;

/* As [image][p][q][r][s], from [item][offset group * r * s][p][q]. */
static as_value *by_pixel_and_tap(as_ir *ir, const deformation *own, as_value *x) {
    const as_size *lengths = own->window.length;
    x = as_ir_reshape(ir, x,
                      &(as_shape){5, {own->images, lengths[0], lengths[1], own->counts[0], own->counts[1]}});
    return as_ir_transpose(ir, x, (as_order){{0, 3, 4, 1, 2, 5}});
}

/* Where each tap lies along an axis, from -1 to 1, as [image][pixel][tap][1]. */
static as_value *moved_taps(const as_translation *t, const deformation *own, int axis) {
    as_ir *ir = t->ir;
    as_value *all = t->inputs[2];
    const as_window window = read_window(t, axis);
    as_shape along = {4, {1, 1, 1, 1}};
    along.dims[axis] = own->counts[axis];
    along.dims[2 + axis] = window.length[1];
    as_value *taps =
        as_ir_cast(ir, as_ir_reshape(ir, as_window_taps(ir, &window, own->counts[axis]), &along), AS_F32);
    as_value *offsets = as_ir_slice(ir, all, 1, axis, as_div_down(&ir->sizes, all->dims[1], 2), 2);
    as_value *places = as_ir_binary(ir, AS_EW_ADD, by_pixel_and_tap(ir, own, offsets), taps);
    as_value *length = as_ir_cast(ir, as_sizes_value(ir, &t->inputs[0]->dims[2 + axis], 1), AS_F32);
    places = as_ir_with_scalar(ir, AS_EW_ADD, as_ir_with_scalar(ir, AS_EW_MUL, places, 2), 1);
    places = as_ir_with_scalar(ir, AS_EW_SUB, as_ir_binary(ir, AS_EW_DIV, places, length), 1);
    as_size pixels = as_mul(&ir->sizes, own->counts[0], own->counts[1]);
    return as_ir_reshape(ir, places, &(as_shape){4, {own->images, pixels, own->taps, 1}});
}

static void require_for_each_tap(const as_translation *t, const deformation *own, const as_value *given,
                                 as_size per_tap) {
    as_ir *ir = t->ir;
    const as_size wanted[] = {t->inputs[0]->dims[0], as_mul(&ir->sizes, own->taps, per_tap), own->counts[0],
                              own->counts[1]};
    for (int32_t d = 0; given && as_check_rank(ir, given, 4, 4) && d < 4; d++) {
        as_require_equal(ir, wanted[d], given->dims[d],
                         "the offsets and the mask must match the taps and the output");
    }
}

/* Samples each tap of each pixel. A convolution then takes a pixel's taps for a row. */
void as_translate_deform_conv(const as_translation *t) {
    as_ir *ir = t->ir;
    as_sizes *sizes = &ir->sizes;
    as_value *x = t->inputs[0];
    as_value *filter = t->inputs[1];
    int64_t groups = as_integer_attribute(t, "offset_group", 1);
    if (groups < 1 || groups > INT32_MAX) {
        as_invalid(ir, "its offset_group must be from 1 to 2^31 - 1");
    }
    if (!check_operands(t, 4, 4)) {
        return;
    }
    deformation own = {.window = read_window(t, 1), .images = as_mul(sizes, x->dims[0], groups)};
    own.taps = as_mul(sizes, own.window.length[0], own.window.length[1]);
    for (int axis = 0; axis < 2; axis++) {
        own.counts[axis] = as_window_count(ir, &own.window, axis, x->dims[2 + axis]);
    }
    require_for_each_tap(t, &own, t->inputs[2], 2 * groups);
    require_for_each_tap(t, &own, as_input(t, 4), groups);
    as_require_equal(ir, 0, as_mod(sizes, x->dims[1], groups), "the offset groups must divide the channels");
    if (as_failed(ir)) {
        return;
    }
    as_value *grid = as_ir_concat(ir, (as_value *[]){moved_taps(t, &own, 1), moved_taps(t, &own, 0)}, 2, 3);
    as_shape images = {4, {own.images, as_div_down(sizes, x->dims[1], groups), x->dims[2], x->dims[3]}};
    as_value *rows = as_ir_grid_sample(ir, as_ir_reshape(ir, x, &images), grid,
                                       (as_grid_sampling){.mode = AS_FILTER_LINEAR});
    as_size pixels = grid->dims[1];
    if (as_input(t, 4)) {
        as_value *mask = by_pixel_and_tap(ir, &own, t->inputs[4]);
        rows = as_ir_binary(ir, AS_EW_MUL, rows,
                            as_ir_reshape(ir, mask, &(as_shape){4, {own.images, 1, pixels, own.taps}}));
    }
    rows = as_ir_reshape(ir, rows, &(as_shape){4, {x->dims[0], x->dims[1], pixels, own.taps}});
    filter = as_ir_reshape(ir, filter, &(as_shape){4, {filter->dims[0], filter->dims[1], 1, own.taps}});
    const as_window row = {.length = {1, own.taps}, .stride = {1, 1}, .dilation = {1, 1}};
    as_value *out =
        as_failed(ir) ? rows : as_ir_conv(ir, rows, filter, &row, as_integer_attribute(t, "group", 1), false);
    out = as_ir_reshape(ir, out, &(as_shape){4, {x->dims[0], filter->dims[0], own.counts[0], own.counts[1]}});
    t->outputs[0] = add_bias(ir, out, as_input(t, 3));
}
