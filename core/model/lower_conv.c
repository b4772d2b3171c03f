/* Convolutions and matrix products. Inside a network they are all channels-last. */
#include <inttypes.h>
#include <string.h>

#include "core/base/integer.h"
#include "core/model/call.h"
#include "core/ops/conv.h"
#include "core/ops/matmul.h"
#include "core/ops/pad.h"

/* `x` and `filter` are in the order of memory. */
static void add_conv(as_program *program, const as_geometry *geometry, const as_expr *sizes, as_view x,
                     as_view filter, as_view out) {
    as_layer layer = as_conv_layer(geometry, program->precision);
    as_program_step step = {.op = layer.op, .operand_count = 2, .out = out};
    step.operands[0] = as_operand_in(program, x, as_plain_order());
    step.operands[1] = as_operand_in(program, filter, as_plain_order());
    memcpy(step.attributes, layer.attributes, sizeof step.attributes);
    memcpy(step.sizes, sizes, AS_CONV_SIZE_COUNT * sizeof *sizes);
    as_add_step(program, &step);
}

static bool check_operands(const as_call *call) {
    as_view x = as_input(call, 0);
    as_view filter = as_input(call, 1);
    return as_check_rank(call, &x, 3, 4) &&
           (filter.rank == x.rank ||
            as_invalid(call->program, "its input has %d dimensions and its filter %d", x.rank, filter.rank));
}

static as_geometry read_geometry(const as_call *call, as_pass pass, const as_window *window) {
    as_view filter = as_input(call, 1);
    as_geometry geometry = {
        .pass = pass,
        .layout = AS_NHWC,
        .filter_layout = AS_NHWC,
        .k = as_fixed_length(call, &filter, 0, "the number of filters"),
        .groups = as_integer_attribute(call, "group", 1),
        .r = window->length[0],
        .s = window->length[1],
        .stride_h = window->stride[0],
        .stride_w = window->stride[1],
        .dilation_h = window->dilation[0],
        .dilation_w = window->dilation[1],
    };
    if (geometry.groups < 1 || geometry.k % geometry.groups != 0) {
        as_refuse(call->program, AS_INVALID_MODEL, "%" PRId64 " groups do not divide %" PRId64 " filters",
                  geometry.groups, geometry.k);
        geometry.groups = 1;
    }
    geometry.c = geometry.groups * as_fixed_length(call, &filter, 1, "the filter's number of channels");
    return geometry;
}

static void finish_conv(const as_call *call, const as_geometry *geometry, const as_expr *sizes, as_view x) {
    as_program *program = call->program;
    bool forward = geometry->pass == AS_FORWARD;
    as_order order = as_channels_last(x.rank);
    x = as_with_length(program, x, 1, as_size(program, forward ? geometry->c : geometry->k),
                       "the input must have as many channels as the filter takes");
    as_view shape = x;
    shape.dims[1] = as_size(program, forward ? geometry->k : geometry->c);
    for (int32_t d = 2; d < x.rank; d++) {
        shape.dims[d] = sizes[(forward ? AS_CONV_Q : AS_CONV_W) - (x.rank - 1 - d)];
    }
    as_view out = as_new_result(program, &shape, order);
    x = as_operand_in(program, x, order);
    add_conv(program, geometry, sizes, as_permute(x, order), as_permute(as_input(call, 1), order), out);
    if (as_has_input(call, 2)) {
        as_view bias = as_along_channels(call, as_input(call, 2), x.rank);
        out = as_binary(program, AS_EW_ADD, out, as_broadcast(program, bias, &out));
    }
    as_give(call, 0, out);
}

void as_lower_conv(const as_call *call) {
    as_program *program = call->program;
    if (!check_operands(call)) {
        return;
    }
    as_view x = as_input(call, 0);
    as_window window = as_read_window(call, &x, &call->inputs[1].view);
    as_geometry geometry = read_geometry(call, AS_FORWARD, &window);
    as_expr sizes[] = {x.dims[0], window.input[0], window.input[1], as_window_count(program, &window, 0),
                       as_window_count(program, &window, 1)};
    if (!as_known(program, window.before[0], &geometry.pad_top) ||
        !as_known(program, window.before[1], &geometry.pad_left)) {
        /* Kernels take their padding as a constant. */
        as_expr before[4] = {program->zero, program->zero};
        as_expr after[4] = {program->zero, program->zero};
        for (int32_t d = 2; d < x.rank; d++) {
            before[d] = window.before[d + 2 - x.rank];
            after[d] = window.after[d + 2 - x.rank];
        }
        x = as_pad_view(program, as_operand_in(program, x, as_channels_last(x.rank)), before, after,
                        AS_PAD_CONSTANT, 0);
        geometry.pad_top = geometry.pad_left = 0;
        sizes[AS_CONV_H] = x.rank == 4 ? x.dims[2] : program->one;
        sizes[AS_CONV_W] = x.dims[x.rank - 1];
    }
    finish_conv(call, &geometry, sizes, x);
}

/* The output's length along an axis, given what it would be with no padding taken off. */
static as_expr transposed_length(const as_call *call, const as_window *window, int axis, as_expr full,
                                 int64_t *pad_before) {
    as_program *program = call->program;
    as_list shape = as_attribute_list(call, "output_shape");
    int32_t item = shape.count - 2 + axis;
    if (item < 0 && (shape.count > 0 || window->auto_pad < AS_PADS_SAME_UPPER)) {
        as_known(program, window->before[axis], pad_before);
        return as_difference(program, full, as_sum(program, window->before[axis], window->after[axis]));
    }
    as_expr length = item >= 0
                         ? shape.items[item].top
                         : as_size_with(program, AS_EXPR_MUL, window->input[axis], window->stride[axis]);
    int64_t total = 0;
    if (!as_known(program, as_simplest(program, as_difference(program, full, length)), &total)) {
        as_refuse(program, AS_UNSUPPORTED, "output_shape needs an input of a fixed size");
    }
    total = as_max(total, 0);
    *pad_before = window->auto_pad == AS_PADS_SAME_UPPER ? total / 2 : total - total / 2;
    return length;
}

void as_lower_conv_transpose(const as_call *call) {
    as_program *program = call->program;
    if (!check_operands(call)) {
        return;
    }
    as_view x = as_input(call, 0);
    as_window window = as_read_window(call, &x, &call->inputs[1].view);
    as_geometry geometry = read_geometry(call, AS_BACKWARD_DATA, &window);
    int64_t extra[2] = {0, 0};
    as_read_pair(call, "output_padding", x.rank, 0, extra);
    as_expr sizes[] = {x.dims[0], program->one, program->one, window.input[0], window.input[1]};
    for (int axis = 4 - x.rank; axis < 2; axis++) {
        as_expr spread = as_size_with(program, AS_EXPR_MUL, window.input[axis], window.stride[axis]);
        as_expr full = as_size_with(program, AS_EXPR_ADD, spread,
                                    window.reach[axis] + extra[axis] - window.stride[axis]);
        sizes[AS_CONV_H + axis] =
            transposed_length(call, &window, axis, full, axis ? &geometry.pad_left : &geometry.pad_top);
        as_require_at_least(program, window.input[axis], program->one, "the input must not be empty");
        as_require_at_least(program, sizes[AS_CONV_H + axis], program->one,
                            "the padding must leave some output");
    }
    finish_conv(call, &geometry, sizes, x);
}

/* Rows times constant weights: a 1x1 convolution, for which the rows may lie in any order. */
static as_view dense_layer(as_program *program, as_view a, as_view weights, int64_t depth, int64_t width) {
    int32_t last = a.rank - 1;
    as_order order = as_order_move(as_order_of(program, &a), last, last);
    as_view shape = a;
    shape.dims[last] = weights.dims[1];
    as_view out = as_new_result(program, &shape, order);
    as_view rows = as_permute(as_operand_in(program, a, order), order);
    as_expr count = as_span(program, &rows, 0, last);
    as_expr batch = a.rank == 2 ? count : program->one;
    as_expr pixels = a.rank == 2 ? program->one : count;
    as_geometry geometry = {
        .layout = AS_NHWC,
        .filter_layout = AS_NHWC,
        .c = depth,
        .k = width,
        .groups = 1,
        .r = 1,
        .s = 1,
        .stride_h = 1,
        .stride_w = 1,
        .dilation_h = 1,
        .dilation_w = 1,
    };
    as_expr sizes[] = {batch, program->one, pixels, program->one, pixels};
    add_conv(program, &geometry, sizes, rows, as_permute(weights, (as_order){{1, 0}}), out);
    return out;
}

static as_view general_product(as_program *program, as_view a, as_view b) {
    as_view shape = a;
    as_view other = b;
    shape.dims[a.rank - 1] = b.dims[b.rank - 1];
    other.dims[b.rank - 2] = program->one;
    as_broadcast_shape(program, &shape, &other);
    as_program_step step = {.op = &as_matmul_layer, .operands = {a, b}, .operand_count = 2};
    step.out = as_new_result(program, &shape, as_plain_order());
    while (shape.rank < AS_MAX_RANK) {
        shape = as_insert_axis(program, shape, 0);
    }
    memcpy(step.sizes, shape.dims, sizeof shape.dims);
    step.sizes[AS_MATMUL_K] = a.dims[a.rank - 1];
    for (int i = 0; i < 2; i++) {
        as_view operand = as_real(program, step.operands[i]);
        shape.dims[4] = operand.dims[operand.rank - 2];
        shape.dims[5] = operand.dims[operand.rank - 1];
        step.operands[i] = operand = as_broadcast(program, operand, &shape);
        as_expr *sizes = &step.sizes[i ? AS_MATMUL_B : AS_MATMUL_A];
        sizes[0] = operand.offset;
        for (int d = 0; d < AS_MAX_RANK; d++) {
            sizes[1 + d] = as_is(program, operand.dims[d], 1) ? program->zero : operand.strides[d];
        }
    }
    as_add_step(program, &step);
    return step.out;
}

/* Both have at least two dimensions. */
static as_view multiply(as_program *program, as_view a, as_view b) {
    static const char rule[] = "the factors' inner lengths must match";
    if (as_known(program, b.dims[b.rank - 2], NULL)) {
        a = as_with_length(program, a, a.rank - 1, b.dims[b.rank - 2], rule);
    } else {
        b = as_with_length(program, b, b.rank - 2, a.dims[a.rank - 1], rule);
    }
    as_walk walk;
    if (b.rank == 2 && as_walk_start(program, &b, &walk) && walk.count > 0 &&
        as_max(walk.dims[0], walk.dims[1]) <= AS_MAX_CHANNELS) {
        return dense_layer(program, a, b, walk.dims[0], walk.dims[1]);
    }
    return general_product(program, a, b);
}

void as_lower_matmul(const as_call *call) {
    as_program *program = call->program;
    as_view a = as_input(call, 0);
    as_view b = as_input(call, 1);
    if (!as_check_rank(call, &a, 1, AS_MAX_RANK) || !as_check_rank(call, &b, 1, AS_MAX_RANK)) {
        return;
    }
    as_view out = multiply(program, a.rank == 1 ? as_insert_axis(program, a, 0) : a,
                           b.rank == 1 ? as_insert_axis(program, b, 1) : b);
    out = a.rank == 1 ? as_remove_axis(out, out.rank - 2) : out;
    as_give(call, 0, b.rank == 1 ? as_remove_axis(out, out.rank - 1) : out);
}

static as_view scaled(as_program *program, as_view view, float factor) {
    return factor == 1 ? view : as_binary(program, AS_EW_MUL, view, as_scalar(program, factor));
}

void as_lower_gemm(const as_call *call) {
    as_program *program = call->program;
    as_view factors[2];
    for (int i = 0; i < 2; i++) {
        factors[i] = as_input(call, i);
        if (factors[i].rank != 2) {
            as_refuse(program, AS_INVALID_MODEL, "input %d has %d dimensions; it needs 2", i,
                      factors[i].rank);
            return;
        }
        if (as_integer_attribute(call, i ? "transB" : "transA", 0)) {
            factors[i] = as_permute(factors[i], (as_order){{1, 0}});
        }
    }
    as_view out =
        scaled(program, multiply(program, factors[0], factors[1]), as_real_attribute(call, "alpha", 1));
    float beta = as_real_attribute(call, "beta", 1);
    if (as_has_input(call, 2) && beta != 0) {
        out = as_binary(program, AS_EW_ADD, out, scaled(program, as_input(call, 2), beta));
    }
    as_give(call, 0, out);
}
