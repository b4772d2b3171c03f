/* pool: the window of output row i starts at input row i * stride_h - top, and columns alike. */
#ifndef AS_OPS_POOL_H
#define AS_OPS_POOL_H

#include "core/ops/plane.h"

extern const as_layer_kind as_pool_layer;

enum {
    AS_POOL_BOTTOM = AS_PLANE_LEFT + 1,
    AS_POOL_RIGHT
};

/* Attributes for the height. Each is followed by the same for the width. */
enum {
    AS_POOL_WINDOW = 1,
    AS_POOL_STRIDE = 3,
    AS_POOL_DILATION = 5
};

typedef enum as_pool_mode {
    AS_POOL_MAX, /* passes NaN on */
    AS_POOL_MEAN,
    AS_POOL_MEAN_WITH_PADDING
} as_pool_mode;

#endif
