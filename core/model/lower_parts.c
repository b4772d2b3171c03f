/* Operators that take parts of a tensor, which are views, or join them. */
#include "core/base/integer.h"
#include "core/model/call.h"

enum {
    MAX_GATHERED = 64
};

static as_expr clamped(as_program *program, as_expr value, as_expr low, as_expr high) {
    return as_size_op(program, AS_EXPR_MIN, as_size_op(program, AS_EXPR_MAX, value, low), high);
}

/* Counts a negative index from the end. Exporters write the ends of the 64-bit range for "no bound". */
static as_expr from_start(as_program *program, as_expr index, as_expr length) {
    int64_t known;
    if (as_known(program, index, &known) && (known >= AS_MAX_TENSOR_BYTES || known <= -AS_MAX_TENSOR_BYTES)) {
        return known > 0 ? length : as_size(program, -1);
    }
    return as_sum(program, index, as_product(program, length, as_size_with(program, AS_EXPR_LESS, index, 0)));
}

static as_view slice_axis(as_program *program, as_view x, int32_t axis, as_expr start, as_expr end,
                          int64_t step) {
    as_expr length = x.dims[axis];
    as_expr last = step > 0 ? length : as_size_with(program, AS_EXPR_SUB, length, 1);
    start = from_start(program, start, length);
    start =
        start == program->zero ? start : as_simplest(program, clamped(program, start, program->zero, last));
    end = from_start(program, end, length);
    end = end == last ? end : clamped(program, end, as_size(program, step > 0 ? 0 : -1), last);
    as_expr distance = step > 0 ? as_difference(program, end, start) : as_difference(program, start, end);
    int64_t pace = step > 0 ? step : -step;
    as_expr count =
        as_size_with(program, AS_EXPR_DIV, as_size_with(program, AS_EXPR_ADD, distance, pace - 1), pace);
    if (step < 0 && start == program->zero) { /* it was not clamped, and an empty axis has no element 0 */
        count = as_size_op(program, AS_EXPR_MIN, count, length);
    }
    count = count == length ? count : as_simplest(program, as_size_with(program, AS_EXPR_MAX, count, 0));
    x = as_narrow(program, x, axis, start, count);
    if (!as_is(program, count, 1)) {
        x.strides[axis] = as_size_with(program, AS_EXPR_MUL, x.strides[axis], step);
    }
    return x;
}

void as_lower_slice(const as_call *call) {
    as_program *program = call->program;
    as_view x = as_input(call, 0);
    as_list starts = as_input_list(call, 1, true);
    as_list ends = as_input_list(call, 2, true);
    as_list named = as_input_list(call, 3, true);
    as_list steps = as_input_list(call, 4, true);
    int32_t axes[AS_MAX_RANK];
    int32_t count = as_axes(call, named, x.rank, axes);
    if (ends.count != starts.count || (named.given ? count != starts.count : count < starts.count) ||
        (steps.given && steps.count != starts.count)) {
        as_refuse(program, AS_INVALID_MODEL, "its starts, ends, axes and steps must be equally many");
    }
    for (int32_t i = 0; i < starts.count && !as_failed(program); i++) {
        int64_t step = steps.given ? as_fixed_item(call, steps, i) : 1;
        if (step == 0) {
            as_refuse(program, AS_INVALID_MODEL, "a step is 0");
            return;
        }
        x = slice_axis(program, x, axes[i], starts.items[i].top, ends.items[i].top,
                       as_clamp(step, -AS_MAX_TENSOR_BYTES, AS_MAX_TENSOR_BYTES));
    }
    as_give(call, 0, x);
}

void as_lower_split(const as_call *call) {
    as_program *program = call->program;
    as_view x = as_input(call, 0);
    int32_t axis = as_axis(call, as_integer_attribute(call, "axis", 0), x.rank);
    int32_t count = call->node->output_count;
    as_list lengths = as_either_list(call, "split", 1);
    if (lengths.given ? lengths.count != count : as_integer_attribute(call, "num_outputs", count) != count) {
        as_refuse(program, AS_INVALID_MODEL, "it must have as many parts as outputs (%d)", count);
    }
    if (as_failed(program)) {
        return;
    }
    as_expr total = x.dims[axis];
    as_expr even =
        as_size_with(program, AS_EXPR_DIV, as_size_with(program, AS_EXPR_ADD, total, count - 1), count);
    as_expr start = program->zero;
    for (int32_t i = 0; i < count; i++) {
        as_expr length = lengths.given   ? lengths.items[i].top
                         : i + 1 < count ? even
                                         : as_difference(program, total, start);
        as_require_at_least(program, length, program->zero, "a part's length must not be negative");
        length = as_simplest(program, length);
        as_give(call, i, as_narrow(program, x, axis, start, length));
        start = as_sum(program, start, length);
    }
    as_require_equal(program, total, start, "the parts must add up to the whole");
}

/* A buffer for the parts: on the host if they all are there, and it is not too large. */
static as_view new_whole(as_program *program, as_view *parts, int32_t count, const as_view *shape) {
    bool on_host = true;
    bool any_sizes = false;
    bool integer = true;
    int64_t elements = 0;
    for (int32_t i = 0; i < count; i++) {
        as_walk walk;
        on_host = as_walk_start(program, &parts[i], &walk) && on_host;
        any_sizes = any_sizes || as_buffer_of(program, &parts[i])->kind == AS_BUFFER_SIZES;
        integer = integer && as_buffer_of(program, &parts[i])->dtype == AS_I64;
        elements += walk.count;
    }
    if (any_sizes && (on_host || integer)) {
        return as_new_sizes(program, integer ? AS_I64 : AS_F32, shape);
    }
    if (on_host && as_worth_folding(program, shape, as_min(elements, program->element_budget / 4))) {
        return as_new_constant(program, shape, as_plain_order());
    }
    return as_new_result(program, shape, as_joint_order(program, parts, count));
}

static as_view join(as_program *program, as_view *parts, int32_t count, int32_t axis) {
    as_view shape = parts[0];
    shape.dims[axis] = program->zero;
    for (int32_t i = 0; i < count; i++) {
        if (parts[i].rank != shape.rank) {
            as_refuse(program, AS_INVALID_MODEL, "its inputs have %d and %d dimensions", shape.rank,
                      parts[i].rank);
            return shape;
        }
        for (int32_t d = 0; d < shape.rank; d++) {
            shape.dims[d] =
                d == axis ? as_sum(program, shape.dims[d], parts[i].dims[d])
                : as_known(program, parts[i].dims[d], NULL) && !as_known(program, shape.dims[d], NULL)
                    ? parts[i].dims[d]
                    : shape.dims[d];
        }
    }
    shape.dims[axis] = as_simplest(program, shape.dims[axis]);
    as_view whole = new_whole(program, parts, count, &shape);
    as_expr start = program->zero;
    for (int32_t i = 0; i < count && !as_failed(program); i++) {
        as_view part = parts[i];
        for (int32_t d = 0; d < shape.rank; d++) {
            part = d == axis ? part
                             : as_with_length(program, part, d, shape.dims[d],
                                              "the parts' other lengths must match");
        }
        if (!as_is(program, part.dims[axis], 0) || i == 0) {
            as_copy(program, as_narrow(program, whole, axis, start, part.dims[axis]), part);
        }
        start = as_sum(program, start, part.dims[axis]);
    }
    return whole;
}

void as_lower_concat(const as_call *call) {
    as_program *program = call->program;
    int32_t count = call->node->input_count;
    if (!as_find_attribute(call, "axis")) {
        as_refuse(program, AS_INVALID_MODEL, "it needs an axis");
    }
    int32_t axis = as_axis(call, as_integer_attribute(call, "axis", 0), as_input(call, 0).rank);
    as_view *parts = as_program_allocate(program, count, sizeof *parts);
    for (int32_t i = 0; parts && i < count; i++) {
        parts[i] = as_input(call, i);
    }
    if (parts && !as_failed(program)) {
        as_give(call, 0, count == 1 ? parts[0] : join(program, parts, count, axis));
    }
}

void as_lower_gather(const as_call *call) {
    as_program *program = call->program;
    as_view x = as_input(call, 0);
    as_view chosen = as_input(call, 1);
    int32_t axis = as_axis(call, as_integer_attribute(call, "axis", 0), x.rank);
    as_list indices = as_input_list(call, 1, true);
    if (x.rank - 1 + chosen.rank > AS_MAX_RANK || indices.count < 1 ||
        (indices.count > MAX_GATHERED && !as_on_host(program, &x))) {
        as_refuse(program, AS_UNSUPPORTED, "it needs from 1 to %d indices, and at most 6 dimensions",
                  MAX_GATHERED);
    }
    as_view *parts = as_spend(program, 16 * (int64_t)indices.count)
                         ? as_program_allocate(program, indices.count, sizeof *parts)
                         : NULL;
    if (!parts) {
        return;
    }
    for (int32_t i = 0; i < indices.count; i++) {
        as_expr index = from_start(program, indices.items[i].top, x.dims[axis]);
        as_require_at_least(program, index, program->zero, "an index must be inside the tensor");
        as_require_at_least(program, x.dims[axis], as_sum(program, index, program->one),
                            "the tensor must be longer than an index");
        parts[i] = as_narrow(program, x, axis, index, program->one);
    }
    as_view result = indices.count == 1 ? parts[0] : join(program, parts, indices.count, axis);
    as_view shape = as_remove_axis(result, axis);
    for (int32_t d = 0; d < chosen.rank; d++) {
        shape = as_insert_axis(program, shape, axis + d);
        shape.dims[axis + d] = chosen.dims[d];
    }
    as_give(call, 0,
            chosen.rank == 0   ? shape
            : chosen.rank == 1 ? result
                               : as_reshape(program, result, &shape));
}
