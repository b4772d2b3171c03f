#include "core/ir/compose.h"

/* A loop of the map. `reach` is the highest index of it that the view has been found to take. */
typedef struct loop {
    as_size length, result_stride, operand_stride, reach;
} loop;

typedef struct loops {
    loop items[AS_MAX_RANK]; /* from the inside out */
    int32_t count;
} loops;

/* As few as this operand allows, and at least one. */
static loops find_loops(as_ir *ir, const as_view *result, const as_view *operand) {
    as_sizes *sizes = &ir->sizes;
    as_order order = as_order_of(ir, result);
    loops all = {.items = {{.length = 1, .result_stride = 1}}};
    for (int32_t position = result->rank - 1; position >= 0; position--) {
        int32_t d = order.axes[position];
        loop *inner = &all.items[all.count > 0 ? all.count - 1 : 0];
        if (result->dims[d] == 1) {
            continue;
        }
        if (all.count > 0 && as_proves_equal(sizes, operand->strides[d],
                                             as_mul(sizes, inner->operand_stride, inner->length))) {
            inner->length = as_mul(sizes, inner->length, result->dims[d]);
        } else {
            all.items[all.count++] = (loop){result->dims[d], result->strides[d], operand->strides[d], 0};
        }
    }
    all.count += all.count == 0;
    return all;
}

/*
 * Turns a distance in the result, which the view goes up to `times` times, into one in the operand. The
 * outermost loop needs no bound, since the view stays within its buffer.
 */
static bool convert(as_sizes *sizes, loops *all, as_size times, as_size *distance) {
    for (int32_t i = all->count - 1; i >= 0; i--) {
        loop *own = &all->items[i];
        as_size steps;
        if (own->result_stride != 0 && as_try_divide(sizes, *distance, own->result_stride, &steps)) {
            own->reach = as_add(sizes, own->reach, as_mul(sizes, steps, times));
            *distance = as_mul(sizes, steps, own->operand_stride);
            return i == all->count - 1 || as_proves_at_most(sizes, 0, steps);
        }
    }
    return false;
}

bool as_try_compose(as_ir *ir, as_view *view, const as_view *result, const as_view *operand) {
    as_sizes *sizes = &ir->sizes;
    loops all = find_loops(ir, result, operand);
    as_view composed = *view;
    bool can = convert(sizes, &all, 1, &composed.offset);
    for (int32_t d = 0; can && d < view->rank; d++) {
        can =
            view->dims[d] == 1 || convert(sizes, &all, as_sub(sizes, view->dims[d], 1), &composed.strides[d]);
    }
    for (int32_t i = 0; can && i < all.count - 1; i++) {
        can = all.items[i].reach == 0 || as_proves_less(sizes, all.items[i].reach, all.items[i].length);
    }
    if (can) {
        composed.buffer = operand->buffer;
        composed.offset = as_add(sizes, composed.offset, operand->offset);
        *view = composed;
    }
    return can;
}
