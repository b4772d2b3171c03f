/* pad: output row i is input row i - top, and columns alike. The mode says what lies outside the input. */
#ifndef AS_OPS_PAD_H
#define AS_OPS_PAD_H

#include "core/ops/padding.h"
#include "core/ops/plane.h"

extern const as_layer_kind as_pad_layer;

#endif
