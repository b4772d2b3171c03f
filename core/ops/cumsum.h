/* cumsum: the running sums of each line, in any type. Floats add up in f64. It has no epilogue. */
#ifndef AS_OPS_CUMSUM_H
#define AS_OPS_CUMSUM_H

#include "core/ops/kind.h"

extern const as_layer_kind as_cumsum_layer;

enum {
    AS_CUMSUM_EXCLUSIVE, /* a sum leaves out its own element */
    AS_CUMSUM_REVERSE    /* the sums start from the line's end */
};

#endif
