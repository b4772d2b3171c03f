/* Buffers on the host: constants, and small arrays of sizes. */
#ifndef AS_IR_HOST_H
#define AS_IR_HOST_H

#include "core/ir/view.h"

enum {
    AS_MAX_SIZE_ELEMENTS = 256 /* of a tensor whose elements the host follows as sizes */
};

/* Goes through the elements of a view on the host, in the order of its dimensions. */
typedef struct as_walk {
    int64_t count, at; /* `at` is the current element's place in the buffer */
    int32_t rank;
    int64_t dims[AS_MAX_RANK], strides[AS_MAX_RANK], index[AS_MAX_RANK];
} as_walk;

/* False, with no elements, unless the view is on the host and does not depend on the axes. */
bool as_walk_start(const as_ir *ir, const as_view *view, as_walk *walk);
static inline void as_walk_next(as_walk *walk) {
    for (int32_t d = walk->rank - 1; d >= 0; d--) {
        walk->at += walk->strides[d];
        if (++walk->index[d] < walk->dims[d]) {
            return;
        }
        walk->at -= walk->strides[d] * walk->dims[d];
        walk->index[d] = 0;
    }
}

/* Whether it is a view of a constant that can be walked. */
bool as_is_fixed_constant(const as_ir *ir, const as_view *view);
/* Whether all its elements are one and the same of a constant. */
bool as_is_scalar(const as_view *view, double *value);
/* Whether a result of this shape, made from so many elements on the host, should be made there too. */
bool as_worth_folding(const as_shape *shape, int64_t elements);

as_view as_literal_view(as_ir *ir, const as_literal *literal, const char *name);
/* A buffer of a constant or of sizes, with room for its elements. The shape must be fixed. */
as_view as_new_host_buffer(as_ir *ir, as_storage storage, as_dtype dtype, const as_shape *shape,
                           as_order order);
/*
 * The same for a result that is computed from these views: of sizes if one of them is, else a constant. If
 * the data of one were not read, the result has none either, and as_has_data says that there is nothing to
 * fill.
 */
as_view as_new_host_result(as_ir *ir, as_dtype dtype, const as_shape *shape, const as_view *sources,
                           int32_t count);
bool as_has_data(const as_ir *ir, const as_view *view);

/* Element `at` of a host buffer, as a size. False for a float that is NaN. */
bool as_host_size(as_ir *ir, const as_ir_buffer *buffer, int64_t at, as_size *out);
/* Only the maker of a constant writes to it. Both convert to its type. */
void as_host_set_real(as_ir_buffer *buffer, int64_t at, double value);
void as_host_set_integer(as_ir_buffer *buffer, int64_t at, int64_t value);
/* Both views have the same shape, and hold floats or both hold integers. False if sizes cannot hold one. */
bool as_host_copy(as_ir *ir, as_view to, as_view from);

/* Sizes that turn out not to depend on the axes become a constant. Any other view stays as it is. */
as_view as_host_settled(as_ir *ir, as_view view);

#endif
