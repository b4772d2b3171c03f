/* The attributes that convolutions and pools share. */
#include <inttypes.h>

#include "core/model/call.h"
#include "core/ops/conv.h"

static void read_items(const as_call *call, const char *name, int32_t rank, int32_t first, int32_t count,
                       int64_t least, int64_t *out) {
    as_list list = as_attribute_list(call, name);
    int32_t spatial = rank - 2;
    if (list.given && list.count != count) {
        as_refuse(call->program, AS_INVALID_MODEL, "%s has %d items; it needs %d", name, list.count, count);
    }
    for (int32_t i = 0; list.count == count && i < spatial; i++) {
        int64_t value = as_fixed_item(call, list, first + i);
        if (value < least || value > AS_MAX_WINDOW) {
            as_refuse(call->program, AS_INVALID_MODEL,
                      "%s has %" PRId64 "; it must be from %" PRId64 " to %d", name, value, least,
                      AS_MAX_WINDOW);
            return;
        }
        out[2 - spatial + i] = value;
    }
}

void as_read_pair(const as_call *call, const char *name, int32_t rank, int64_t least, int64_t *out) {
    read_items(call, name, rank, 0, rank - 2, least, out);
}

/* The padding that makes the output ceil(input / stride) long. */
static void pad_to_same(as_program *program, as_window *window, int axis) {
    int64_t stride = window->stride[axis];
    as_expr last = as_size_with(program, AS_EXPR_SUB, window->input[axis], 1);
    as_expr total = as_difference(program, as_size(program, window->reach[axis] - 1),
                                  as_size_with(program, AS_EXPR_MOD, last, stride));
    total = as_size_with(program, AS_EXPR_MAX, total, 0);
    as_expr half = as_size_with(program, AS_EXPR_DIV, total, 2);
    as_expr before = window->auto_pad == AS_PADS_SAME_UPPER ? half : as_difference(program, total, half);
    window->before[axis] = as_simplest(program, before);
    window->after[axis] = as_difference(program, total, window->before[axis]);
}

as_window as_read_window(const as_call *call, const as_view *x, const as_view *filter) {
    static const char *const auto_pads[] = {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER", NULL};
    as_program *program = call->program;
    int32_t spatial = x->rank - 2;
    as_window window = {.length = {1, 1}, .stride = {1, 1}, .dilation = {1, 1}};
    int64_t pads[2][2] = {{0}};
    window.auto_pad = as_choice(call, "auto_pad", auto_pads);
    if (!filter && !as_find_attribute(call, "kernel_shape")) {
        as_refuse(program, AS_INVALID_MODEL, "it needs a kernel_shape");
    }
    as_read_pair(call, "kernel_shape", x->rank, 1, window.length);
    as_read_pair(call, "strides", x->rank, 1, window.stride);
    as_read_pair(call, "dilations", x->rank, 1, window.dilation);
    for (int side = 0; side < 2 && window.auto_pad == AS_PADS_GIVEN; side++) {
        read_items(call, "pads", x->rank, side * spatial, 2 * spatial, 0, pads[side]);
    }
    for (int axis = 0; axis < 2; axis++) {
        int32_t d = x->rank - 2 + axis;
        if (filter && d >= 2) {
            window.length[axis] = as_fixed_length(call, filter, d, "the filter's size");
        }
        window.reach[axis] = window.dilation[axis] * (window.length[axis] - 1) + 1;
        window.input[axis] = d >= 2 ? x->dims[d] : program->one;
        window.before[axis] = as_size(program, pads[0][axis]);
        window.after[axis] = as_size(program, pads[1][axis]);
        if (window.auto_pad >= AS_PADS_SAME_UPPER) {
            pad_to_same(program, &window, axis);
        }
    }
    return window;
}

as_expr as_window_count(as_program *program, const as_window *window, int axis) {
    static const char *const rules[] = {"the padded input must be at least as high as the window",
                                        "the padded input must be at least as wide as the window"};
    as_expr padded =
        as_sum(program, window->input[axis], as_sum(program, window->before[axis], window->after[axis]));
    as_require_at_least(program, padded, as_size(program, window->reach[axis]), rules[axis]);
    as_expr count =
        as_conv_output_size(&program->exprs, padded, window->reach[axis], window->stride[axis], 1, 0);
    return as_simplest(program, count);
}
