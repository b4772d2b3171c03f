/* resize: output row i is at input row (i * step + start) / unit, clamped to the input, and columns alike. */
#ifndef AS_OPS_RESIZE_H
#define AS_OPS_RESIZE_H

#include "core/ops/plane.h"

extern const as_layer_kind as_resize_layer;

/* Sizes for the rows. The same three for the columns follow. */
enum {
    AS_RESIZE_STEP = AS_PLANE_SIZE_COUNT,
    AS_RESIZE_START,
    AS_RESIZE_UNIT,
    AS_RESIZE_AXIS_SIZES = 3
};

typedef enum as_resize_mode {
    AS_RESIZE_FLOOR,
    AS_RESIZE_FLOOR_F32, /* floorf(i * ((float)step / (float)unit)), which is how PyTorch rounds */
    AS_RESIZE_LINEAR
} as_resize_mode;

#endif
