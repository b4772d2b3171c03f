/* pad: output row i is input row i - top, and columns alike. The mode says what lies outside the input. */
#ifndef AS_OPS_PAD_H
#define AS_OPS_PAD_H

#include "core/ops/plane.h"

extern const as_layer_kind as_pad_layer;

enum {
    AS_PAD_VALUE = 1
};

typedef enum as_pad_mode {
    AS_PAD_CONSTANT,
    AS_PAD_REFLECT,
    AS_PAD_EDGE,
    AS_PAD_WRAP
} as_pad_mode;

#endif
