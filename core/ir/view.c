#include "core/ir/view.h"

#include <math.h>

as_view as_new_buffer(as_ir *ir, as_storage storage, as_dtype dtype, const as_shape *shape, as_order order) {
    if (ir->buffer_count == AS_MAX_VALUES) {
        as_refuse(ir, AS_LIMIT_EXCEEDED, "a model may have at most %d tensors before fusion", AS_MAX_VALUES);
    }
    as_view view = as_packed(ir, (as_view){.buffer = &ir->placeholder_buffer, .shape = *shape}, order);
    as_ir_buffer *buffer = as_ir_allocate(ir, 1, sizeof *buffer);
    if (buffer) {
        *buffer = (as_ir_buffer){
            .id = ir->buffer_count++,
            .storage = storage,
            .name = ir->origin ? ir->origin->name : "",
            .dtype = dtype,
            .shape = as_permute(view, order).shape,
            .elements = as_element_count(&ir->sizes, shape),
        };
        view.buffer = buffer;
    }
    return view;
}

as_view as_packed(as_ir *ir, as_view view, as_order order) {
    as_size stride = 1;
    for (int32_t position = view.rank - 1; position >= 0; position--) {
        view.strides[order.axes[position]] = stride;
        stride = position > 0 ? as_mul(&ir->sizes, stride, view.dims[order.axes[position]]) : 0;
    }
    view.offset = 0;
    return view;
}

as_order as_order_of(const as_ir *ir, const as_view *view) {
    double reach[AS_MAX_RANK];
    as_order order = as_plain_order();
    for (int32_t d = 0; d < view->rank; d++) {
        reach[d] = fabs(as_typical(&ir->sizes, view->strides[d]));
        int32_t position = d;
        while (position > 0 && reach[order.axes[position - 1]] < reach[d]) {
            position--;
        }
        order = as_order_move(order, d, position);
    }
    return order;
}

bool as_is_broadcast(const as_view *view) {
    for (int32_t d = 0; d < view->rank; d++) {
        if (view->strides[d] == 0 && view->dims[d] != 1) {
            return true;
        }
    }
    return false;
}

/* One with more real dimensions says more, and a computed tensor is in the layout that convolutions want. */
static int order_weight(const as_view *view) {
    if (view->buffer->storage <= AS_STORAGE_COUNTER || as_is_broadcast(view)) {
        return 0;
    }
    int weight = 1 + (view->buffer->storage == AS_STORAGE_TEMPORARY);
    for (int32_t d = 0; d < view->rank; d++) {
        weight += view->dims[d] == 1 ? 0 : 2;
    }
    return weight;
}

as_order as_joint_order(const as_ir *ir, const as_view *views, int32_t count, as_order otherwise) {
    const as_view *best = NULL;
    int best_weight = 0;
    for (int32_t i = 0; i < count; i++) {
        int weight = order_weight(&views[i]);
        if (weight > best_weight) {
            best = &views[i];
            best_weight = weight;
        }
    }
    return best ? as_order_of(ir, best) : otherwise;
}

as_order as_wanted_order(const as_value *value) {
    for (int32_t d = 0; d < value->rank; d++) {
        if (value->roles[d] == AS_ROLE_CHANNEL) {
            return as_order_move(as_plain_order(), d, value->rank - 1);
        }
    }
    return as_plain_order();
}

static bool same_strides(as_ir *ir, const as_view *a, const as_view *b) {
    for (int32_t d = 0; d < a->rank; d++) {
        if (a->dims[d] != 1 && !as_proves_equal(&ir->sizes, a->strides[d], b->strides[d])) {
            return false;
        }
    }
    return true;
}

bool as_is_packed(as_ir *ir, const as_view *view, as_order order) {
    as_view packed = as_packed(ir, *view, order);
    return same_strides(ir, &packed, view);
}

bool as_is_whole(as_ir *ir, const as_view *view) {
    return view->offset == 0 && as_is_packed(ir, view, as_order_of(ir, view)) &&
           as_proves_equal(&ir->sizes, view->buffer->elements, as_element_count(&ir->sizes, &view->shape));
}

bool as_same_view(as_ir *ir, const as_view *a, const as_view *b) {
    return a->buffer == b->buffer && a->offset == b->offset &&
           as_shapes_are_identical(&a->shape, &b->shape) && same_strides(ir, a, b);
}

bool as_is_aligned(as_ir *ir, const as_view *operand, const as_view *out) {
    return operand->offset == 0 && same_strides(ir, out, operand);
}

bool as_is_by_channel(const as_ir *ir, const as_view *operand, const as_view *out, as_size channels) {
    if (!as_is_fixed(channels) || operand->offset != 0) {
        return false;
    }
    int64_t covered = 1;
    as_order order = as_order_of(ir, out);
    for (int32_t position = out->rank - 1; position >= 0; position--) {
        int32_t d = order.axes[position];
        as_size length = out->dims[d];
        if (length == 1 || (covered == channels && operand->strides[d] == 0)) {
            continue;
        }
        if (length < 1 || length > channels / covered || operand->strides[d] != covered) {
            return false;
        }
        covered *= length;
    }
    return covered == channels;
}

bool as_is_by_pixel(as_ir *ir, const as_view *operand, const as_view *out, int64_t channels) {
    int64_t covered = 1;
    as_order order = as_order_of(ir, out);
    for (int32_t position = out->rank - 1; position >= 0; position--) {
        int32_t d = order.axes[position];
        as_size length = out->dims[d];
        if (length == 1) {
            continue;
        }
        bool fits = covered == channels
                        ? as_proves_equal(&ir->sizes, as_mul(&ir->sizes, operand->strides[d], channels),
                                          out->strides[d])
                        : length > 0 && length <= channels / covered && operand->strides[d] == 0;
        if (!fits) {
            return false;
        }
        covered *= covered == channels ? 1 : length;
    }
    return covered == channels && operand->offset == 0;
}

as_view as_permute(as_view view, as_order order) {
    as_view permuted = view;
    for (int32_t d = 0; d < view.rank; d++) {
        permuted.dims[d] = view.dims[order.axes[d]];
        permuted.strides[d] = view.strides[order.axes[d]];
    }
    return permuted;
}

as_view as_insert_axis(as_ir *ir, as_view view, int32_t axis) {
    as_size stride = axis < view.rank ? as_mul(&ir->sizes, view.strides[axis], view.dims[axis]) : 1;
    for (int32_t d = view.rank; d > axis; d--) {
        view.strides[d] = view.strides[d - 1];
    }
    view.shape = as_shape_with_axis(view.shape, axis, 1);
    view.strides[axis] = stride;
    return view;
}

as_view as_remove_axis(as_view view, int32_t axis) {
    view.shape = as_shape_without_axes(view.shape, 1U << axis);
    for (int32_t d = axis; d < view.rank; d++) {
        view.strides[d] = view.strides[d + 1];
    }
    return view;
}

as_view as_narrow(as_ir *ir, as_view view, int32_t axis, as_size start, as_size length) {
    view.offset = as_add(&ir->sizes, view.offset, as_mul(&ir->sizes, start, view.strides[axis]));
    view.dims[axis] = length;
    return view;
}

as_view as_with_length(as_ir *ir, as_view view, int32_t axis, as_size length) {
    if (view.dims[axis] == length) {
        return view;
    }
    as_order order = as_order_of(ir, &view);
    bool repacks = !as_on_host(&view) && as_is_packed(ir, &view, order);
    as_size offset = view.offset;
    view.dims[axis] = length;
    view = repacks ? as_packed(ir, view, order) : view;
    view.offset = offset;
    return view;
}

as_view as_broadcast(as_ir *ir, as_view view, const as_shape *shape) {
    while (view.rank < shape->rank) {
        view = as_insert_axis(ir, view, 0);
    }
    unsigned repeated = 0;
    for (int32_t d = 0; d < view.rank; d++) {
        repeated |= (unsigned)(view.dims[d] == 1 && shape->dims[d] != 1) << d;
        view = view.dims[d] == 1 ? view : as_with_length(ir, view, d, shape->dims[d]);
    }
    for (int32_t d = 0; d < view.rank; d++) {
        view.strides[d] = repeated >> d & 1 ? 0 : view.strides[d];
    }
    view.shape = *shape;
    return view;
}

static as_view without_unit_axes(as_ir *ir, as_view view) {
    for (int32_t d = view.rank - 1; d >= 0; d--) {
        if (as_proves_equal(&ir->sizes, view.dims[d], 1)) {
            view = as_remove_axis(view, d);
        }
    }
    return view;
}

/*
 * From the inside out, each run of the new dimensions must take the place of a run of the old ones that is
 * evenly spaced in memory. `room` is what the old run spans so far, and `filled` what the new one does.
 */
bool as_try_reshape(as_ir *ir, as_view *view, const as_shape *shape) {
    as_sizes *sizes = &ir->sizes;
    as_view result = as_packed(ir, (as_view){.buffer = view->buffer, .shape = *shape}, as_plain_order());
    result.offset = view->offset;
    if (as_is_packed(ir, view, as_plain_order())) {
        *view = result;
        return true;
    }
    as_view old = without_unit_axes(ir, *view);
    int32_t next = old.rank - 1;
    as_size base = 1;
    as_size room = 1;
    as_size filled = 1;
    for (int32_t d = shape->rank - 1; d >= 0; d--) {
        if (next >= 0 && !as_proves_equal(sizes, shape->dims[d], 1) && as_proves_equal(sizes, room, filled)) {
            base = old.strides[next];
            room = old.dims[next--];
            filled = 1;
        }
        result.strides[d] = as_mul(sizes, base, filled);
        filled = as_mul(sizes, filled, shape->dims[d]);
        while (next >= 0 && as_typical(sizes, room) < as_typical(sizes, filled) &&
               !as_proves_equal(sizes, room, filled)) {
            if (!as_proves_equal(sizes, old.strides[next], as_mul(sizes, base, room))) {
                return false;
            }
            room = as_mul(sizes, room, old.dims[next--]);
        }
    }
    if (next >= 0 || !as_proves_equal(sizes, room, filled)) {
        return false;
    }
    *view = result;
    return true;
}

bool as_try_spread(as_ir *ir, as_view *view, as_slice slice) {
    as_sizes *sizes = &ir->sizes;
    as_view spread = *view;
    int64_t first = as_is_fixed(view->offset) && view->offset >= 0 ? view->offset % slice.length : 0;
    as_size runs;
    if (!as_try_divide(sizes, as_sub(sizes, view->offset, first), slice.length, &runs)) {
        return false;
    }
    spread.offset = as_add(sizes, as_mul(sizes, runs, slice.pitch), slice.start + first);
    as_interval reach = {first, first}; /* within a run */
    for (int32_t d = 0; d < view->rank; d++) {
        as_size stride = view->strides[d];
        if (view->dims[d] == 1) {
            continue;
        }
        if (as_try_divide(sizes, stride, slice.length, &runs)) {
            spread.strides[d] = as_mul(sizes, runs, slice.pitch);
        } else if (as_is_fixed(stride) && stride > -slice.length && stride < slice.length &&
                   as_is_fixed(view->dims[d]) && view->dims[d] > 0 && view->dims[d] <= slice.length) {
            *(stride < 0 ? &reach.low : &reach.high) += stride * (view->dims[d] - 1);
        } else {
            return false;
        }
    }
    if (reach.low < 0 || reach.high >= slice.length) {
        return false;
    }
    *view = spread;
    return true;
}
