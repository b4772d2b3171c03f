#include "core/model/program.h"

as_order as_plain_order(void) {
    return (as_order){{0, 1, 2, 3, 4, 5}};
}

int32_t as_order_find(as_order order, int32_t axis) {
    int32_t position = 0;
    while (position < AS_MAX_RANK - 1 && order.axes[position] != axis) {
        position++;
    }
    return position;
}

as_order as_order_move(as_order order, int32_t axis, int32_t position) {
    int32_t at = as_order_find(order, axis);
    for (int32_t step = position > at ? 1 : -1; at != position; at += step) {
        order.axes[at] = order.axes[at + step];
    }
    order.axes[position] = axis;
    return order;
}

as_order as_channels_last(int32_t rank) {
    return rank > 2 ? as_order_move(as_plain_order(), 1, rank - 1) : as_plain_order();
}

as_order as_order_of(as_program *program, const as_view *view) {
    double reach[AS_MAX_RANK];
    as_order order = as_plain_order();
    for (int32_t d = 0; d < view->rank; d++) {
        double stride = (double)as_typical(program, view->strides[d]);
        reach[d] = stride < 0 ? -stride : stride;
        int32_t position = d;
        while (position > 0 && reach[order.axes[position - 1]] < reach[d]) {
            position--;
        }
        order = as_order_move(order, d, position);
    }
    return order;
}

as_expr as_span(as_program *program, const as_view *view, int32_t first, int32_t end) {
    as_expr span = program->one;
    for (int32_t d = end - 1; d >= first; d--) {
        span = as_product(program, span, view->dims[d]);
    }
    return span;
}

as_view as_packed(as_program *program, as_view view, as_order order) {
    as_expr stride = program->one;
    for (int32_t position = view.rank - 1; position >= 0; position--) {
        view.strides[order.axes[position]] = stride;
        stride = as_product(program, stride, view.dims[order.axes[position]]);
    }
    view.offset = program->zero;
    return view;
}

static bool same_strides(as_program *program, const as_view *a, const as_view *b) {
    for (int32_t d = 0; d < a->rank; d++) {
        if (!as_is(program, a->dims[d], 1) && !as_same(program, a->strides[d], b->strides[d])) {
            return false;
        }
    }
    return true;
}

bool as_is_packed(as_program *program, const as_view *view, as_order order) {
    as_view packed = as_packed(program, *view, order);
    return same_strides(program, &packed, view);
}

bool as_is_whole(as_program *program, const as_view *view) {
    as_order order = as_order_of(program, view);
    as_view in_memory = as_permute(*view, order);
    return view->offset == program->zero && as_is_packed(program, view, order) &&
           as_same(program, as_buffer_of(program, view)->elements,
                   as_span(program, &in_memory, 0, view->rank));
}

bool as_same_view(as_program *program, const as_view *a, const as_view *b) {
    bool same = a->buffer == b->buffer && a->rank == b->rank && a->offset == b->offset;
    for (int32_t d = 0; same && d < a->rank; d++) {
        same = a->dims[d] == b->dims[d];
    }
    return same && same_strides(program, a, b);
}

bool as_is_aligned(as_program *program, const as_view *operand, const as_view *out) {
    return operand->offset == program->zero && same_strides(program, out, operand);
}

bool as_is_by_channel(as_program *program, const as_view *operand, const as_view *out, as_expr channels) {
    int64_t count;
    if (!as_known(program, channels, &count) || operand->offset != program->zero) {
        return false;
    }
    int64_t covered = 1;
    as_order order = as_order_of(program, out);
    for (int32_t position = out->rank - 1; position >= 0; position--) {
        int32_t d = order.axes[position];
        int64_t length = 0;
        as_known(program, out->dims[d], &length);
        if (length == 1 || (covered == count && operand->strides[d] == program->zero)) {
            continue;
        }
        if (length < 1 || length > count / covered || !as_is(program, operand->strides[d], covered)) {
            return false;
        }
        covered *= length;
    }
    return covered == count;
}

as_view as_permute(as_view view, as_order order) {
    as_view permuted = view;
    for (int32_t d = 0; d < view.rank; d++) {
        permuted.dims[d] = view.dims[order.axes[d]];
        permuted.strides[d] = view.strides[order.axes[d]];
    }
    return permuted;
}

as_view as_insert_axis(as_program *program, as_view view, int32_t axis) {
    if (view.rank == AS_MAX_RANK) {
        as_refuse(program, AS_UNSUPPORTED, "it needs more than %d dimensions", AS_MAX_RANK);
        return view;
    }
    as_expr stride =
        axis < view.rank ? as_product(program, view.strides[axis], view.dims[axis]) : program->one;
    for (int32_t d = view.rank++; d > axis; d--) {
        view.dims[d] = view.dims[d - 1];
        view.strides[d] = view.strides[d - 1];
    }
    view.dims[axis] = program->one;
    view.strides[axis] = stride;
    return view;
}

as_view as_remove_axis(as_view view, int32_t axis) {
    view.rank--;
    for (int32_t d = axis; d < view.rank; d++) {
        view.dims[d] = view.dims[d + 1];
        view.strides[d] = view.strides[d + 1];
    }
    return view;
}

as_view as_narrow(as_program *program, as_view view, int32_t axis, as_expr start, as_expr length) {
    view.offset = as_sum(program, view.offset, as_product(program, start, view.strides[axis]));
    view.dims[axis] = length;
    return view;
}

as_view as_with_length(as_program *program, as_view view, int32_t axis, as_expr length, const char *text) {
    if (view.dims[axis] == length) {
        return view;
    }
    as_require_equal(program, length, view.dims[axis], text);
    as_order order = as_order_of(program, &view);
    if (as_on_host(program, &view) || !as_is_packed(program, &view, order)) {
        view.dims[axis] = length;
        return view;
    }
    as_expr offset = view.offset;
    view.dims[axis] = length;
    view = as_packed(program, view, order);
    view.offset = offset;
    return view;
}

void as_broadcast_shape(as_program *program, as_view *shape, const as_view *other) {
    while (shape->rank < other->rank) {
        shape->strides[0] = program->zero;
        *shape = as_insert_axis(program, *shape, 0);
    }
    for (int32_t d = 0; d < other->rank; d++) {
        as_expr *length = &shape->dims[d + shape->rank - other->rank];
        bool other_is_fixed = as_known(program, other->dims[d], NULL) && !as_is(program, other->dims[d], 1);
        if (as_is(program, *length, 1) || (other_is_fixed && !as_known(program, *length, NULL))) {
            *length = other->dims[d];
        }
    }
}

as_view as_broadcast(as_program *program, as_view view, const as_view *shape) {
    if (view.rank > shape->rank) {
        as_refuse(program, AS_INVALID_MODEL, "an operand of %d dimensions cannot be broadcast to %d",
                  view.rank, shape->rank);
        view.rank = shape->rank;
    }
    while (view.rank < shape->rank) {
        view = as_insert_axis(program, view, 0);
    }
    for (int32_t d = 0; d < view.rank; d++) {
        if (!as_is(program, view.dims[d], 1)) {
            view = as_with_length(program, view, d, shape->dims[d], "the operands' lengths must match");
        }
    }
    for (int32_t d = 0; d < view.rank; d++) {
        if (view.dims[d] != shape->dims[d]) {
            view.dims[d] = shape->dims[d];
            view.strides[d] = program->zero;
        }
    }
    return view;
}

static as_view without_unit_axes(const as_program *program, as_view view) {
    for (int32_t d = view.rank - 1; d >= 0; d--) {
        if (as_is(program, view.dims[d], 1)) {
            view = as_remove_axis(view, d);
        }
    }
    return view;
}

/*
 * From the inside out, each run of the new dimensions must take the place of a run of the old ones that is
 * evenly spaced in memory. `room` is what the old run spans so far, and `filled` what the new one does.
 */
bool as_try_reshape(as_program *program, as_view *view, const as_view *shape) {
    as_view result = *shape;
    result.buffer = view->buffer;
    if (as_is_packed(program, view, as_plain_order())) {
        result = as_packed(program, result, as_plain_order());
        result.offset = view->offset;
        *view = result;
        return true;
    }
    as_view old = without_unit_axes(program, *view);
    int32_t next = old.rank - 1;
    as_expr base = program->one;
    as_expr room = program->one;
    as_expr filled = program->one;
    for (int32_t d = shape->rank - 1; d >= 0; d--) {
        if (!as_is(program, shape->dims[d], 1) && as_same(program, room, filled) && next >= 0) {
            base = old.strides[next];
            room = old.dims[next--];
            filled = program->one;
        }
        result.strides[d] = as_product(program, base, filled);
        filled = as_product(program, filled, shape->dims[d]);
        while (next >= 0 && as_typical(program, room) < as_typical(program, filled)) {
            if (!as_same(program, old.strides[next], as_product(program, base, room))) {
                return false;
            }
            room = as_product(program, room, old.dims[next--]);
        }
    }
    if (next >= 0 || !as_same(program, room, filled)) {
        return false;
    }
    result.offset = view->offset;
    *view = result;
    return true;
}

/* One that is not broadcast says more, and a computed tensor is in the layout that convolutions want. */
static int order_weight(const as_program *program, const as_view *view) {
    int weight = as_buffer_of(program, view)->kind == AS_BUFFER_INTERNAL;
    for (int32_t d = 0; d < view->rank; d++) {
        if (view->strides[d] == program->zero && !as_is(program, view->dims[d], 1)) {
            return 0;
        }
        weight += as_is(program, view->dims[d], 1) ? 0 : 2;
    }
    return as_on_host(program, view) ? 0 : 1 + weight;
}

as_order as_joint_order(as_program *program, const as_view *views, int32_t count) {
    const as_view *best = NULL;
    int best_weight = 0;
    for (int32_t i = 0; i < count; i++) {
        int weight = order_weight(program, &views[i]);
        if (weight > best_weight) {
            best = &views[i];
            best_weight = weight;
        }
    }
    return best ? as_order_of(program, best) : as_plain_order();
}
