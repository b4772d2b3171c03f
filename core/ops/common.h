/* Pieces that the graph halves of several operators share. */
#ifndef AS_OPS_COMMON_H
#define AS_OPS_COMMON_H

#include "core/ops/ops.h"

/* False, with a fault, unless the value holds floats. */
bool as_check_float(as_ir *ir, const as_value *value);
bool as_check_rank(as_ir *ir, const as_value *value, int32_t least, int32_t most);
/* A dimension that must not depend on the axes, and be from 1 to 2^31 - 1. After a fault it is 1. */
int64_t as_fixed_length(as_ir *ir, const as_value *value, int32_t axis, const char *what);

/* For `dim_map`: each dimension of the result runs along the same one of the input. */
void as_same_dim_map(as_ir *ir, const as_ir_node *node, int32_t input, int32_t *map);
/* For `assign_roles`: the first input and output are items by channels by the rest. */
void as_assign_image_roles(const as_ir_node *node);

#define AS_WINDOW_FIELDS                                                                                     \
    {AS_FIELD(as_window, length)}, {AS_FIELD(as_window, stride)}, {AS_FIELD(as_window, dilation)},           \
        {AS_FIELD(as_window, before)}, {                                                                     \
        AS_FIELD(as_window, after)                                                                           \
    }

/* The length along the window's axis 0 or 1 of a tensor of three or four dimensions. */
static inline as_size as_window_input(const as_shape *x, int axis) {
    return x->rank + axis > 3 ? x->dims[x->rank - 2 + axis] : 1;
}
/* The window's length with its dilation. */
static inline int64_t as_window_reach(const as_window *window, int axis) {
    return window->dilation[axis] * (window->length[axis] - 1) + 1;
}
/* How many times the window fits, rounded down. It adds the rule that it fits once. */
as_size as_window_count(as_ir *ir, const as_window *window, int axis, as_size input);

#endif
