/* Strided views of buffers. Nothing here moves data, and a question is answered "yes" only with a proof. */
#ifndef AS_IR_VIEW_H
#define AS_IR_VIEW_H

#include "core/ir/ir.h"

static inline bool as_on_host(const as_view *view) {
    return view->buffer->storage <= AS_STORAGE_SIZES;
}

/* A view of a new buffer with this shape, packed in this order. */
as_view as_new_buffer(as_ir *ir, as_storage storage, as_dtype dtype, const as_shape *shape, as_order order);
/* The same dimensions and buffer, packed in this order from offset 0. */
as_view as_packed(as_ir *ir, as_view view, as_order order);
/* Its dimensions by falling stride, at typical sizes. */
as_order as_order_of(const as_ir *ir, const as_view *view);
/* The order of the one that a joint result should follow, or `otherwise` if none has an order of its own. */
as_order as_joint_order(const as_ir *ir, const as_view *views, int32_t count, as_order otherwise);
/* The order that the value's readers want: its channels last, if it has any. */
as_order as_wanted_order(const as_value *value);

/* At any offset. */
bool as_is_packed(as_ir *ir, const as_view *view, as_order order);
/* Packed in some order, and all of its buffer. */
bool as_is_whole(as_ir *ir, const as_view *view);
/* Whether some dimension reads one element again and again. */
bool as_is_broadcast(const as_view *view);
bool as_same_view(as_ir *ir, const as_view *a, const as_view *b);
/* Whether an operand lies in its buffer exactly as the result does, which has its shape and is whole. */
bool as_is_aligned(as_ir *ir, const as_view *operand, const as_view *out);
/* Whether it has just one element for each of the innermost `channels` of the result, from offset 0. */
bool as_is_by_channel(const as_ir *ir, const as_view *operand, const as_view *out, as_size channels);
/* Whether it has just one element for each run of those, and is packed from offset 0. */
bool as_is_by_pixel(as_ir *ir, const as_view *operand, const as_view *out, int64_t channels);

/* Dimension d of the result is dimension order.axes[d]. */
as_view as_permute(as_view view, as_order order);
/* Adds a dimension of 1. The rank must be below AS_MAX_RANK. */
as_view as_insert_axis(as_ir *ir, as_view view, int32_t axis);
/* Drops a dimension, keeping its first index. */
as_view as_remove_axis(as_view view, int32_t axis);
as_view as_narrow(as_ir *ir, as_view view, int32_t axis, as_size start, as_size length);
/* States the view in terms of another length, which the rules make equal to its own. */
as_view as_with_length(as_ir *ir, as_view view, int32_t axis, as_size length);
/* Repeats missing dimensions and those of length 1. The rules make the others equal to the shape's. */
as_view as_broadcast(as_ir *ir, as_view view, const as_shape *shape);
/* Restates a view of a buffer that lies in another as this slice, if strides can. It keeps its `buffer`. */
bool as_try_spread(as_ir *ir, as_view *view, as_slice slice);
/* Gives the view this shape, of as many elements, if strides can. */
bool as_try_reshape(as_ir *ir, as_view *view, const as_shape *shape);

#endif
