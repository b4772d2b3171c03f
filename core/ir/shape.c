#include "core/ir/shape.h"

#include "core/base/integer.h"

as_size as_product_of(as_sizes *sizes, const as_shape *shape, int32_t first, int32_t end) {
    as_size product = 1;
    for (int32_t d = end - 1; d >= first; d--) {
        product = as_mul(sizes, product, shape->dims[d]);
    }
    return product;
}

as_size as_element_count(as_sizes *sizes, const as_shape *shape) {
    return as_product_of(sizes, shape, 0, shape->rank);
}

int64_t as_fixed_count(const as_shape *shape) {
    int64_t count = 1;
    for (int32_t d = 0; d < shape->rank; d++) {
        as_size length = shape->dims[d];
        if (length < 0 || length > AS_MAX_AXIS_LENGTH || !as_checked_mul(count, length, &count) ||
            count > AS_MAX_AXIS_LENGTH) {
            return -1;
        }
    }
    return count;
}

bool as_shapes_are_identical(const as_shape *a, const as_shape *b) {
    bool identical = a->rank == b->rank;
    for (int32_t d = 0; identical && d < a->rank; d++) {
        identical = a->dims[d] == b->dims[d];
    }
    return identical;
}

as_shape as_shape_with_axis(as_shape shape, int32_t axis, as_size length) {
    for (int32_t d = shape.rank++; d > axis; d--) {
        shape.dims[d] = shape.dims[d - 1];
    }
    shape.dims[axis] = length;
    return shape;
}

as_shape as_shape_without_axes(as_shape shape, unsigned axis_bits) {
    as_shape kept = {0};
    for (int32_t d = 0; d < shape.rank; d++) {
        if (!(axis_bits >> d & 1)) {
            kept.dims[kept.rank++] = shape.dims[d];
        }
    }
    return kept;
}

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
