#include "core/import/windows.h"

#include <inttypes.h>

#include "core/ops/common.h"
#include "core/ops/conv.h"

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

bool as_pads_are_same(const as_translation *t) {
    return read_auto_pad(t) >= PADS_SAME_UPPER;
}

/* The first of the window's two axes that is no dummy. */
static int first_axis(as_window_axes axes) {
    return axes.last == 0;
}

/* The dimension of an image or a filter along an axis of the window. */
static int32_t dimension_of(as_window_axes axes, int axis) {
    return axes.last + 1 + axis;
}

/* Reads part `part` of a list of `parts` runs, each with an item for each spatial dimension, into out[2]. */
static void read_pair(as_window_axes axes, const char *name, int32_t part, int32_t parts, int64_t least,
                      as_size *out) {
    const as_translation *t = axes.t;
    as_list list = as_attribute_list(t, name);
    int32_t spatial = axes.image->rank - 2;
    if (list.given && list.count != parts * spatial) {
        as_invalid(t->ir, "%s has %d items; it needs %d", name, list.count, parts * spatial);
    }
    for (int axis = first_axis(axes); list.count == parts * spatial && axis < 2; axis++) {
        int64_t value = as_fixed_item(t, list, part * spatial + dimension_of(axes, axis) - 2);
        if (value < least || value > AS_MAX_WINDOW) {
            as_invalid(t->ir, "%s has %" PRId64 "; it must be from %" PRId64 " to %d", name, value, least,
                       AS_MAX_WINDOW);
            return;
        }
        out[axis] = value;
    }
}

/* Automatic padding is left at 0. */
static as_window read_as_given(as_window_axes axes, const as_shape *filter) {
    const as_translation *t = axes.t;
    as_window window = {.length = {1, 1}, .stride = {1, 1}, .dilation = {1, 1}};
    if (!filter && !as_has_attribute(t, "kernel_shape")) {
        as_invalid(t->ir, "it needs a kernel_shape");
    }
    read_pair(axes, "kernel_shape", 0, 1, 1, window.length);
    read_pair(axes, "strides", 0, 1, 1, window.stride);
    read_pair(axes, "dilations", 0, 1, 1, window.dilation);
    if (read_auto_pad(t) == PADS_GIVEN) {
        read_pair(axes, "pads", 0, 2, 0, window.before);
        read_pair(axes, "pads", 1, 2, 0, window.after);
    }
    for (int axis = first_axis(axes); filter && axis < 2; axis++) {
        window.length[axis] = as_fixed_length(t->ir, &(as_value){.shape = *filter}, dimension_of(axes, axis),
                                              "the filter's size");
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
as_window as_read_window(as_window_axes axes, const as_shape *filter) {
    as_sizes *sizes = &axes.t->ir->sizes;
    as_window window = read_as_given(axes, filter);
    for (int axis = first_axis(axes); axis < 2 && as_pads_are_same(axes.t); axis++) {
        as_size last = as_sub(sizes, axes.image->dims[dimension_of(axes, axis)], 1);
        as_size total =
            as_sub(sizes, as_window_reach(&window, axis) - 1, as_mod(sizes, last, window.stride[axis]));
        window.before[axis] = share_before(axes.t, total);
        window.after[axis] = as_sub(sizes, as_greater(sizes, total, 0), window.before[axis]);
    }
    return window;
}

as_window as_read_transposed_window(as_window_axes axes, const as_shape *filter) {
    const as_translation *t = axes.t;
    as_sizes *sizes = &t->ir->sizes;
    as_window window = read_as_given(axes, filter);
    as_size extra[2] = {0, 0};
    read_pair(axes, "output_padding", 0, 1, 0, extra);
    as_list shape = as_attribute_list(t, "output_shape");
    if (shape.count > 0 && shape.count < axes.image->rank - 2) {
        as_invalid(t->ir, "output_shape has %d items; it needs %d", shape.count, axes.image->rank - 2);
        return window;
    }
    for (int axis = first_axis(axes); axis < 2; axis++) {
        int32_t d = dimension_of(axes, axis);
        if (shape.count > 0 || as_pads_are_same(t)) {
            as_size spread = as_mul(sizes, axes.image->dims[d], window.stride[axis]);
            as_size full =
                as_add(sizes, spread, as_window_reach(&window, axis) + extra[axis] - window.stride[axis]);
            as_size wanted = shape.count > 0 ? shape.items[shape.count - axes.image->rank + d] : spread;
            as_size total = as_sub(sizes, full, wanted);
            window.before[axis] = share_before(t, total);
            window.after[axis] = as_sub(sizes, total, window.before[axis]);
        }
        window.after[axis] = as_sub(sizes, window.after[axis], extra[axis]);
    }
    return window;
}

as_value *as_window_taps(as_ir *ir, const as_window *window, as_size count) {
    as_value *starts =
        as_ir_iota(ir, AS_I64, as_sub(&ir->sizes, 0, window->before[1]), window->stride[1], count);
    return as_ir_binary(ir, AS_EW_ADD, as_ir_unsqueeze(ir, starts, 1),
                        as_ir_iota(ir, AS_I64, 0, window->dilation[1], window->length[1]));
}

static as_value *spread_taps(as_ir *ir, as_value *taps, as_size step, as_shape shape) {
    return as_ir_reshape(ir, as_ir_binary(ir, AS_EW_MUL, taps, as_sizes_value(ir, &step, 1)), &shape);
}

as_value *as_join_taps(as_ir *ir, as_value *outer, as_size outer_step, as_value *inner, as_size inner_step) {
    as_value *first =
        spread_taps(ir, outer, outer_step, (as_shape){4, {outer->dims[0], 1, outer->dims[1], 1}});
    as_value *second = spread_taps(ir, inner, inner_step, (as_shape){3, {inner->dims[0], 1, inner->dims[1]}});
    as_shape joined = {2,
                       {as_mul(&ir->sizes, outer->dims[0], inner->dims[0]),
                        as_mul(&ir->sizes, outer->dims[1], inner->dims[1])}};
    return as_ir_reshape(ir, as_ir_binary(ir, AS_EW_ADD, first, second), &joined);
}
