/* Convolutions and pools, and the attributes that they share. */
#include <inttypes.h>

#include "core/base/dtype.h"
#include "core/import/translators.h"
#include "core/ops/common.h"
#include "core/ops/conv.h"
#include "core/ops/pool.h"
#include "core/ops/reduce.h"

typedef enum auto_pad {
    PADS_GIVEN,
    PADS_VALID,
    PADS_SAME_UPPER,
    PADS_SAME_LOWER
} auto_pad;

static auto_pad read_auto_pad(const as_translation *t) {
    static const char *const names[] = {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER", "", NULL};
    return (auto_pad)(as_choice_attribute(t, "auto_pad", names) % 4);
}

/* Reads part `part` of a list of `parts` runs, each with an item for each spatial dimension, into out[2]. */
static void read_pair(const as_translation *t, const char *name, int32_t part, int32_t parts, int64_t least,
                      as_size *out) {
    as_list list = as_attribute_list(t, name);
    int32_t spatial = t->inputs[0]->rank - 2;
    if (list.given && list.count != parts * spatial) {
        as_invalid(t->ir, "%s has %d items; it needs %d", name, list.count, parts * spatial);
    }
    for (int32_t i = 0; list.count == parts * spatial && i < spatial; i++) {
        int64_t value = as_fixed_item(t, list, part * spatial + i);
        if (value < least || value > AS_MAX_WINDOW) {
            as_invalid(t->ir, "%s has %" PRId64 "; it must be from %" PRId64 " to %d", name, value, least,
                       AS_MAX_WINDOW);
            return;
        }
        out[2 - spatial + i] = value;
    }
}

/* The lengths come from `filter`, or if that is NULL from kernel_shape. Automatic padding is left at 0. */
static as_window read_window(const as_translation *t, const as_value *filter) {
    as_window window = {.length = {1, 1}, .stride = {1, 1}, .dilation = {1, 1}};
    if (!filter && !as_has_attribute(t, "kernel_shape")) {
        as_invalid(t->ir, "it needs a kernel_shape");
    }
    read_pair(t, "kernel_shape", 0, 1, 1, window.length);
    read_pair(t, "strides", 0, 1, 1, window.stride);
    read_pair(t, "dilations", 0, 1, 1, window.dilation);
    if (read_auto_pad(t) == PADS_GIVEN) {
        read_pair(t, "pads", 0, 2, 0, window.before);
        read_pair(t, "pads", 1, 2, 0, window.after);
    }
    for (int32_t d = 2; filter && d < filter->rank; d++) {
        window.length[d + 2 - filter->rank] = as_fixed_length(t->ir, filter, d, "the filter's size");
    }
    return window;
}

/* An odd total leaves its extra element at the end for SAME_UPPER, and otherwise at the start. */
static as_size share_before(const as_translation *t, as_size total) {
    as_sizes *sizes = &t->ir->sizes;
    total = as_greater(sizes, total, 0);
    return as_settled(sizes,
                      (read_auto_pad(t) == PADS_SAME_UPPER ? as_div_down : as_div_up)(sizes, total, 2));
}

/* With SAME padding, the output is ceil(input / stride) long. */
static as_window read_forward_window(const as_translation *t, const as_value *filter) {
    as_sizes *sizes = &t->ir->sizes;
    as_window window = read_window(t, filter);
    for (int axis = 0; axis < 2 && read_auto_pad(t) >= PADS_SAME_UPPER; axis++) {
        as_size last = as_sub(sizes, as_window_input(&t->inputs[0]->shape, axis), 1);
        as_size total =
            as_sub(sizes, as_window_reach(&window, axis) - 1, as_mod(sizes, last, window.stride[axis]));
        window.before[axis] = share_before(t, total);
        window.after[axis] = as_sub(sizes, as_greater(sizes, total, 0), window.before[axis]);
    }
    return window;
}

static bool check_conv_operands(const as_translation *t) {
    const as_value *x = t->inputs[0];
    const as_value *filter = t->inputs[1];
    if (as_check_rank(t->ir, x, 3, 4) && filter->rank != x->rank) {
        as_invalid(t->ir, "its input has %d dimensions and its filter %d", x->rank, filter->rank);
    }
    return !as_failed(t->ir);
}

static void add_conv(const as_translation *t, const as_window *window, bool transposed) {
    as_ir *ir = t->ir;
    as_value *out =
        as_ir_conv(ir, t->inputs[0], t->inputs[1], window, as_integer_attribute(t, "group", 1), transposed);
    as_value *bias = as_input(t, 2);
    if (bias && bias->rank == 1 && bias->dims[0] != 1) {
        as_require_equal(ir, out->dims[1], bias->dims[0], "the bias must have a value for each channel");
    }
    t->outputs[0] = bias ? as_ir_binary(ir, AS_EW_ADD, out, as_along_axis(ir, bias, 1, out->rank)) : out;
}

void as_translate_conv(const as_translation *t) {
    if (check_conv_operands(t)) {
        as_window window = read_forward_window(t, t->inputs[1]);
        add_conv(t, &window, false);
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

void as_translate_conv_transpose(const as_translation *t) {
    if (!check_conv_operands(t)) {
        return;
    }
    as_sizes *sizes = &t->ir->sizes;
    const as_value *x = t->inputs[0];
    as_window window = read_window(t, t->inputs[1]);
    as_size extra[2] = {0, 0};
    read_pair(t, "output_padding", 0, 1, 0, extra);
    as_list shape = as_attribute_list(t, "output_shape");
    if (shape.count > 0 && shape.count < x->rank - 2) {
        as_invalid(t->ir, "output_shape has %d items; it needs %d", shape.count, x->rank - 2);
        return;
    }
    for (int axis = 4 - x->rank; axis < 2; axis++) {
        if (shape.count > 0 || read_auto_pad(t) >= PADS_SAME_UPPER) {
            as_size spread = as_mul(sizes, as_window_input(&x->shape, axis), window.stride[axis]);
            as_size full =
                as_add(sizes, spread, as_window_reach(&window, axis) + extra[axis] - window.stride[axis]);
            as_size total =
                as_sub(sizes, full, shape.count > 0 ? shape.items[shape.count - 2 + axis] : spread);
            window.before[axis] = share_before(t, total);
            window.after[axis] = as_sub(sizes, total, window.before[axis]);
        }
        window.after[axis] = as_sub(sizes, window.after[axis], extra[axis]);
    }
    add_conv(t, &window, true);
}

/* An f32 holds any integer of 8 bits exactly. */
void as_translate_pool(const as_translation *t) {
    as_ir *ir = t->ir;
    as_value *x = t->inputs[0];
    if (!as_check_rank(ir, x, 3, 4)) {
        return;
    }
    as_window window = read_forward_window(t, NULL);
    bool rounds_up = as_integer_attribute(t, "ceil_mode", 0) && read_auto_pad(t) < PADS_SAME_UPPER;
    int mode = t->variant == AS_POOL_MEAN && as_integer_attribute(t, "count_include_pad", 0)
                   ? AS_POOL_MEAN_WITH_PADDING
                   : t->variant;
    as_value *floats = as_dtype_bytes(x->dtype) == 1 && mode == AS_POOL_MAX ? as_ir_cast(ir, x, AS_F32) : x;
    t->outputs[0] = as_ir_cast(ir, as_ir_pool(ir, floats, &window, mode, rounds_up), x->dtype);
}

static double read_norm_order(const as_translation *t) {
    int64_t p = as_integer_attribute(t, "p", 2);
    if (p < 1) {
        as_invalid(t->ir, "p is %" PRId64 "; it must be at least 1", p);
    }
    return (double)p;
}

/* The cast up keeps the powers out of 16 bits, which they would overflow. */
static as_value *powers_of_input(const as_translation *t) {
    as_check_float(t->ir, t->inputs[0]);
    as_value *magnitudes = as_ir_unary(t->ir, AS_EW_ABS, as_ir_cast(t->ir, t->inputs[0], AS_F64));
    return as_ir_with_scalar(t->ir, AS_EW_POW, magnitudes, read_norm_order(t));
}

static as_value *root_of_sums(const as_translation *t, as_value *sums) {
    as_value *root = as_ir_with_scalar(t->ir, AS_EW_POW, sums, 1 / read_norm_order(t));
    return as_ir_cast(t->ir, root, t->inputs[0]->dtype);
}

/* A sum is a mean times the window's area, once the padding holds the whole of the last window. */
void as_translate_lp_pool(const as_translation *t) {
    as_ir *ir = t->ir;
    if (!as_check_rank(ir, t->inputs[0], 3, 4)) {
        return;
    }
    as_window window = read_forward_window(t, NULL);
    as_value *powers = powers_of_input(t);
    if (as_integer_attribute(t, "ceil_mode", 0) && read_auto_pad(t) < PADS_SAME_UPPER) {
        as_shape shape = as_ir_pool(ir, powers, &window, AS_POOL_MEAN, true)->shape;
        for (int axis = 0; axis < 2; axis++) {
            as_sizes *sizes = &ir->sizes;
            as_size last =
                as_mul(sizes, as_sub(sizes, as_window_input(&shape, axis), 1), window.stride[axis]);
            as_size covered = as_add(sizes, window.before[axis], as_window_input(&powers->shape, axis));
            as_size end = as_add(sizes, last, as_window_reach(&window, axis));
            window.after[axis] = as_greater(sizes, as_sub(sizes, end, covered), 0);
        }
    }
    as_value *means = as_ir_pool(ir, powers, &window, AS_POOL_MEAN_WITH_PADDING, false);
    double area = (double)window.length[0] * (double)window.length[1];
    t->outputs[0] = root_of_sums(t, as_ir_with_scalar(ir, AS_EW_MUL, means, area));
}

void as_translate_global_lp_pool(const as_translation *t) {
    as_check_rank(t->ir, t->inputs[0], 2, AS_MAX_RANK);
    as_reduction sum = {AS_REDUCE_SUM, as_axis_range(2, t->inputs[0]->rank), 1};
    t->outputs[0] = root_of_sums(t, as_ir_reduce(t->ir, powers_of_input(t), NULL, sum));
}
