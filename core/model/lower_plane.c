/* Pad, the pools and Resize: each changes two dimensions at a time, in the layout that its input has. */
#include <string.h>

#include "core/base/integer.h"
#include "core/model/call.h"
#include "core/ops/pad.h"
#include "core/ops/pool.h"
#include "core/ops/resize.h"

/* Up to two axes that change, and their new lengths. With one, axes[0] is AS_NONE. */
typedef struct plane {
    int32_t axes[2];
    as_expr lengths[2];
} plane;

/* Sets the step's operand, result and common sizes, and adds it. */
static as_view add_plane_step(as_program *program, as_program_step *step, as_view x, plane changed) {
    int32_t h = changed.axes[0];
    int32_t w = changed.axes[1];
    as_order order = as_joint_order(program, &x, 1);
    if (h != AS_NONE) {
        int32_t moved = as_is(program, x.dims[h], 1) ? h : w;
        int32_t stays = as_order_find(order, h + w - moved);
        int32_t from = as_order_find(order, moved);
        order = as_order_move(order, moved, stays - (from < stays) + (moved == w));
    }
    as_view in_memory = as_permute(as_operand_in(program, x, order), order);
    int32_t end = as_order_find(order, w) + 1;
    as_view shape = x;
    shape.dims[w] = changed.lengths[1];
    if (h != AS_NONE) {
        shape.dims[h] = changed.lengths[0];
    }
    step->sizes[AS_PLANE_OUTER] = as_span(program, &in_memory, 0, end - 1 - (h != AS_NONE));
    step->sizes[AS_PLANE_H] = h != AS_NONE ? x.dims[h] : program->one;
    step->sizes[AS_PLANE_W] = x.dims[w];
    step->sizes[AS_PLANE_INNER] = as_span(program, &in_memory, end, x.rank);
    step->sizes[AS_PLANE_P] = h != AS_NONE ? changed.lengths[0] : program->one;
    step->sizes[AS_PLANE_Q] = changed.lengths[1];
    step->operands[0] = in_memory;
    step->operand_count = 1;
    step->out = as_new_result(program, &shape, order);
    as_add_step(program, step);
    return step->out;
}

/* Takes the last two axes off a set of them. */
static plane next_plane(unsigned *axis_bits, const as_expr *lengths) {
    plane changed = {{AS_NONE, AS_NONE}, {AS_NONE, AS_NONE}};
    for (int32_t d = AS_MAX_RANK - 1, i = 1; d >= 0 && i >= 0; d--) {
        if (*axis_bits >> d & 1) {
            *axis_bits &= ~(1u << d);
            changed.axes[i] = d;
            changed.lengths[i--] = lengths[d];
        }
    }
    return changed;
}

/* Then neither pad is longer than the input and the output together, so it fits a kernel's indices. */
static void limit_crop(as_program *program, as_expr length, as_expr pad) {
    int64_t known;
    if (!as_known(program, pad, &known) || known < 0) {
        as_require_at_least(program, as_sum(program, length, pad), program->zero,
                            "it must not crop more than there is");
    }
}

as_view as_pad_view(as_program *program, as_view view, const as_expr *before, const as_expr *after, int mode,
                    float value) {
    as_expr lengths[AS_MAX_RANK];
    unsigned axis_bits = 0;
    for (int32_t d = 0; d < view.rank; d++) {
        if (before[d] == program->zero && after[d] == program->zero) {
            continue;
        }
        axis_bits |= 1u << d;
        lengths[d] = as_sum(program, view.dims[d], as_sum(program, before[d], after[d]));
        as_require_at_least(program, lengths[d], program->zero, "it must not crop more than there is");
        limit_crop(program, view.dims[d], before[d]);
        limit_crop(program, view.dims[d], after[d]);
        lengths[d] = as_simplest(program, lengths[d]);
        if (mode != AS_PAD_CONSTANT) {
            as_require_at_least(program, view.dims[d], program->one, "there must be something to repeat");
        }
    }
    while (axis_bits) {
        plane changed = next_plane(&axis_bits, lengths);
        as_program_step step = {.op = &as_pad_layer, .attributes = {mode, as_attribute_from_float(value)}};
        for (int i = 0; i < 2; i++) {
            step.sizes[AS_PLANE_TOP + i] =
                changed.axes[i] == AS_NONE ? program->zero : before[changed.axes[i]];
        }
        view = add_plane_step(program, &step, view, changed);
    }
    return view;
}

/* What is cropped is not there to be reflected or wrapped, so it goes first. */
static as_view crop_first(as_program *program, as_view x, int32_t axis, as_expr *before, as_expr *after) {
    as_expr start = as_simplest(
        program, as_size_with(program, AS_EXPR_MAX, as_difference(program, program->zero, *before), 0));
    as_expr end = as_simplest(program, as_size_with(program, AS_EXPR_MIN, *after, 0));
    *before = as_sum(program, *before, start);
    *after = as_difference(program, *after, end);
    as_expr length = as_difference(program, as_sum(program, x.dims[axis], end), start);
    as_require_at_least(program, length, program->zero, "it must not crop more than there is");
    return as_narrow(program, x, axis, start, length);
}

void as_lower_pad(const as_call *call) {
    static const char *const modes[] = {"constant", "reflect", "edge", "wrap", NULL};
    as_program *program = call->program;
    as_view x = as_input(call, 0);
    int mode = as_choice(call, "mode", modes);
    as_list pads = as_input_list(call, 1, true);
    int32_t axes[AS_MAX_RANK];
    int32_t count = as_axes(call, as_input_list(call, 3, true), x.rank, axes);
    if (pads.count != 2 * count) {
        as_refuse(program, AS_INVALID_MODEL, "it has %d pads; it needs %d", pads.count, 2 * count);
        return;
    }
    as_expr before[AS_MAX_RANK];
    as_expr after[AS_MAX_RANK];
    for (int32_t d = 0; d < AS_MAX_RANK; d++) {
        before[d] = after[d] = program->zero;
    }
    for (int32_t i = 0; i < count; i++) {
        int32_t d = axes[i];
        before[d] = as_simplest(program, pads.items[i].top);
        after[d] = as_simplest(program, pads.items[count + i].top);
        x = mode == AS_PAD_CONSTANT ? x : crop_first(program, x, d, &before[d], &after[d]);
    }
    as_give(call, 0, as_pad_view(program, x, before, after, mode, as_scalar_input(call, 2, 0)));
}

/* One more window if some input is left over, unless it would start in the far padding. */
static as_expr count_rounded_up(as_program *program, const as_window *window, int axis) {
    int64_t stride = window->stride[axis];
    as_window wider = *window;
    wider.after[axis] = as_size_with(program, AS_EXPR_ADD, window->after[axis], stride - 1);
    as_expr starts = as_sum(program, window->input[axis],
                            as_size_with(program, AS_EXPR_ADD, window->before[axis], stride - 1));
    as_expr count = as_window_count(program, &wider, axis);
    as_expr limited =
        as_size_op(program, AS_EXPR_MIN, count, as_size_with(program, AS_EXPR_DIV, starts, stride));
    return as_same(program, count, limited) ? count : limited;
}

void as_lower_pool(const as_call *call) {
    as_program *program = call->program;
    as_view x = as_input(call, 0);
    if (!as_check_rank(call, &x, 3, 4)) {
        return;
    }
    as_window window = as_read_window(call, &x, NULL);
    bool rounds_up = as_integer_attribute(call, "ceil_mode", 0) && window.auto_pad < AS_PADS_SAME_UPPER;
    bool with_padding = call->variant == AS_POOL_MEAN && as_integer_attribute(call, "count_include_pad", 0);
    as_program_step step = {.op = &as_pool_layer,
                            .attributes = {with_padding ? AS_POOL_MEAN_WITH_PADDING : call->variant}};
    plane changed = {.axes = {x.rank == 4 ? 2 : AS_NONE, x.rank - 1}};
    for (int axis = 0; axis < 2; axis++) {
        changed.lengths[axis] =
            rounds_up ? count_rounded_up(program, &window, axis) : as_window_count(program, &window, axis);
        step.sizes[AS_PLANE_TOP + axis] = window.before[axis];
        step.sizes[AS_POOL_BOTTOM + axis] = window.after[axis];
        step.attributes[AS_POOL_WINDOW + axis] = window.length[axis];
        step.attributes[AS_POOL_STRIDE + axis] = window.stride[axis];
        step.attributes[AS_POOL_DILATION + axis] = window.dilation[axis];
    }
    as_give(call, 0, add_plane_step(program, &step, x, changed));
}

typedef enum coordinates {
    HALF_PIXEL,
    HALF_PIXEL_SYMMETRIC,
    PYTORCH_HALF_PIXEL,
    ALIGN_CORNERS,
    ASYMMETRIC,
    TF_HALF_PIXEL
} coordinates;

typedef enum rounding {
    HALF_DOWN,
    HALF_UP,
    DOWN,
    UP,
    NOT_ROUNDED
} rounding;

/* Output index i is at (i * step + start) / unit in the input. */
typedef struct placement {
    as_expr step, start, unit;
} placement;

static placement place(as_program *program, coordinates mode, as_number scale, as_expr in, as_expr out) {
    placement half = {as_size_with(program, AS_EXPR_MUL, scale.bottom, 2),
                      as_difference(program, scale.bottom, scale.top),
                      as_size_with(program, AS_EXPR_MUL, scale.top, 2)};
    switch (mode) {
    case HALF_PIXEL_SYMMETRIC:
        half.start = as_sum(program, half.start,
                            as_difference(program, as_product(program, in, scale.top),
                                          as_product(program, out, scale.bottom)));
        return half;
    case PYTORCH_HALF_PIXEL:
        half.start = as_product(program, half.start, as_size_op(program, AS_EXPR_LESS, program->one, out));
        return half;
    case ALIGN_CORNERS:
        return (placement){as_size_with(program, AS_EXPR_SUB, in, 1), program->zero,
                           as_size_with(program, AS_EXPR_MAX, as_size_with(program, AS_EXPR_SUB, out, 1), 1)};
    case ASYMMETRIC:
        return (placement){scale.bottom, program->zero, scale.top};
    case TF_HALF_PIXEL:
        return (placement){half.step, scale.bottom, half.unit};
    default:
        return half;
    }
}

/* Restates any rounding as rounding down. */
static placement with_rounding(as_program *program, placement at, rounding mode) {
    if (mode == UP) {
        at.start = as_sum(program, at.start, as_size_with(program, AS_EXPR_SUB, at.unit, 1));
    } else if (mode <= HALF_UP) {
        as_expr half = as_size_with(program, AS_EXPR_SUB, at.unit, mode == HALF_DOWN);
        at = (placement){as_size_with(program, AS_EXPR_MUL, at.step, 2),
                         as_sum(program, as_size_with(program, AS_EXPR_MUL, at.start, 2), half),
                         as_size_with(program, AS_EXPR_MUL, at.unit, 2)};
    }
    return at;
}

/* Fills in the scale and new length of each axis that changes, and gives a bit for each of them. */
static unsigned read_scales(const as_call *call, as_list list, bool by_sizes, as_number *scales,
                            as_expr *lengths) {
    as_program *program = call->program;
    as_view x = as_input(call, 0);
    int32_t axes[AS_MAX_RANK];
    int32_t count = as_axes(call, as_attribute_list(call, "axes"), x.rank, axes);
    if (list.count != count) {
        return as_invalid(program, "it has %d scales or sizes; it needs %d", list.count, count);
    }
    unsigned axis_bits = 0;
    for (int32_t i = 0; i < count; i++) {
        int32_t d = axes[i];
        as_number given = list.items[i];
        as_expr scaled =
            as_size_op(program, AS_EXPR_DIV, as_product(program, x.dims[d], given.top), given.bottom);
        lengths[d] = by_sizes ? given.top : scaled;
        scales[d] = by_sizes ? as_fraction(program, given.top, x.dims[d]) : given;
        if (!as_same(program, scales[d].top, scales[d].bottom)) {
            axis_bits |= 1u << d;
            as_require_at_least(program, x.dims[d], program->one, "the input must not be empty");
            as_require_at_least(program, lengths[d], program->one, "the output must not be empty");
            lengths[d] = as_simplest(program, lengths[d]);
        }
    }
    return axis_bits;
}

static bool are_powers_of_two(const as_program *program, const as_number *scales, unsigned axis_bits) {
    for (int32_t d = 0; d < AS_MAX_RANK; d++) {
        int64_t top;
        if (axis_bits >> d & 1 &&
            (scales[d].bottom != program->one || !as_known(program, scales[d].top, &top) ||
             __builtin_popcountll((uint64_t)top) != 1)) {
            return false;
        }
    }
    return true;
}

void as_lower_resize(const as_call *call) {
    static const char *const modes[] = {"nearest", "linear", NULL};
    static const char *const coordinate_modes[] = {"half_pixel",
                                                   "half_pixel_symmetric",
                                                   "pytorch_half_pixel",
                                                   "align_corners",
                                                   "asymmetric",
                                                   "tf_half_pixel_for_nn",
                                                   NULL};
    static const char *const roundings[] = {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil", NULL};
    static const char *const policies[] = {"stretch", NULL};
    as_program *program = call->program;
    as_view x = as_input(call, 0);
    bool linear = as_choice(call, "mode", modes) == 1;
    coordinates mode = (coordinates)as_choice(call, "coordinate_transformation_mode", coordinate_modes);
    rounding rounded = linear ? NOT_ROUNDED : (rounding)as_choice(call, "nearest_mode", roundings);
    as_choice(call, "keep_aspect_ratio_policy", policies);
    if (linear && as_integer_attribute(call, "antialias", 0)) {
        as_refuse(program, AS_UNSUPPORTED, "it asks for antialias");
    }
    as_list sizes = as_input_list(call, 3, true);
    bool by_sizes = sizes.count > 0;
    as_number scales[AS_MAX_RANK];
    as_expr lengths[AS_MAX_RANK];
    unsigned axis_bits =
        read_scales(call, by_sizes ? sizes : as_input_list(call, 2, false), by_sizes, scales, lengths);
    bool as_pytorch = mode == ASYMMETRIC && rounded == DOWN && !are_powers_of_two(program, scales, axis_bits);
    while (axis_bits) {
        plane changed = next_plane(&axis_bits, lengths);
        as_program_step step = {.op = &as_resize_layer};
        step.attributes[AS_ATTRIBUTE_MODE] = linear       ? AS_RESIZE_LINEAR
                                             : as_pytorch ? AS_RESIZE_FLOOR_F32
                                                          : AS_RESIZE_FLOOR;
        for (int i = 0; i < 2; i++) {
            int32_t d = changed.axes[i];
            placement at = {program->one, program->zero, program->one};
            if (d != AS_NONE) {
                at = with_rounding(program, place(program, mode, scales[d], x.dims[d], lengths[d]), rounded);
                /* It always holds, but evaluating it shows that the kernel's products fit in 64 bits. */
                as_expr reach = as_sum(program, as_product(program, at.step, lengths[d]), at.start);
                as_require_at_least(program, reach, at.start, "the scale must be above 0");
            }
            as_expr *sizes_at = &step.sizes[i * AS_RESIZE_AXIS_SIZES];
            sizes_at[AS_RESIZE_STEP] = at.step;
            sizes_at[AS_RESIZE_START] = at.start;
            sizes_at[AS_RESIZE_UNIT] = at.unit;
        }
        x = add_plane_step(program, &step, x, changed);
    }
    as_give(call, 0, x);
}
