/* Shapes, and orders of their dimensions. */
#ifndef AS_IR_SHAPE_H
#define AS_IR_SHAPE_H

#include "anyshape/types.h"
#include "core/sizes/sizes.h"

typedef struct as_shape {
    int32_t rank;
    as_size dims[AS_MAX_RANK];
} as_shape;

/* A struct with this member has a `shape`, and also its `rank` and `dims` by themselves. */
#define AS_SHAPED                                                                                            \
    union {                                                                                                  \
        as_shape shape;                                                                                      \
        struct {                                                                                             \
            int32_t rank;                                                                                    \
            as_size dims[AS_MAX_RANK];                                                                       \
        };                                                                                                   \
    }

/* A permutation of all AS_MAX_RANK axes. As a layout, it lists them from the outermost in memory inwards. */
typedef struct as_order {
    int32_t axes[AS_MAX_RANK];
} as_order;

/* The product of the dimensions from `first` up to `end`. */
as_size as_product_of(as_sizes *sizes, const as_shape *shape, int32_t first, int32_t end);
as_size as_element_count(as_sizes *sizes, const as_shape *shape);
/* The number of elements, or -1 if it depends on the axes or is past all limits. */
int64_t as_fixed_count(const as_shape *shape);
bool as_shapes_are_identical(const as_shape *a, const as_shape *b);
/* The rank must be below AS_MAX_RANK. */
as_shape as_shape_with_axis(as_shape shape, int32_t axis, as_size length);
/* Drops the dimensions whose bits are set. */
as_shape as_shape_without_axes(as_shape shape, unsigned axis_bits);

/* A bit for each axis from `first` up to `end`. */
static inline unsigned as_axis_range(int32_t first, int32_t end) {
    return first < end ? (1U << end) - (1U << first) : 0;
}

as_order as_plain_order(void);
/* Dimension 1 goes last. */
as_order as_channels_last(int32_t rank);
/* Moves an axis to a position. */
as_order as_order_move(as_order order, int32_t axis, int32_t position);
int32_t as_order_find(as_order order, int32_t axis);

#endif
