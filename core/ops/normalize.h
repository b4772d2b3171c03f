/* normalize: each of `rows` rows of `length` elements by itself. */
#ifndef AS_OPS_NORMALIZE_H
#define AS_OPS_NORMALIZE_H

#include "core/ops/kind.h"

extern const as_layer_kind as_normalize_layer;

enum {
    AS_NORMALIZE_ROWS,
    AS_NORMALIZE_LENGTH
};

enum {
    AS_NORMALIZE_EPSILON = 1
};

typedef enum as_normalize_mode {
    AS_NORMALIZE_STANDARD, /* (a - mean) / sqrt(variance + epsilon) */
    AS_NORMALIZE_SOFTMAX
} as_normalize_mode;

#endif
