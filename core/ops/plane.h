/* Layers such as pad, pool and resize turn outer by h by w by inner into outer by p by q by inner. */
#ifndef AS_OPS_PLANE_H
#define AS_OPS_PLANE_H

#include "core/ops/kind.h"

enum {
    AS_PLANE_OUTER,
    AS_PLANE_H,
    AS_PLANE_W,
    AS_PLANE_INNER,
    AS_PLANE_P,
    AS_PLANE_Q,
    AS_PLANE_SIZE_COUNT
};
#define AS_PLANE_NAMES "outer", "h", "w", "inner", "p", "q"

static inline double as_plane_extent(const as_layer *layer, const int64_t *sizes) {
    (void)layer;
    double input = as_extent_elements(sizes, AS_PLANE_OUTER, AS_PLANE_P);
    double output = as_extent_elements(sizes, AS_PLANE_OUTER, AS_PLANE_H) *
                    as_extent_elements(sizes, AS_PLANE_INNER, AS_PLANE_SIZE_COUNT);
    return input > output ? input : output;
}

/* The padding before the first row and column, in pad and pool. */
enum {
    AS_PLANE_TOP = AS_PLANE_SIZE_COUNT,
    AS_PLANE_LEFT
};

#endif
