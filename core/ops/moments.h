/*
 * moments: the variance and the mean of outer by length by inner along its length, in one pass. Each run of
 * `group` inner elements is taken together, and all of them get the results. The variance goes through the
 * epilogue to `out`, and `mean` is laid out as that. Over a length of 0, or with an infinite element, both
 * are NaN.
 */
#ifndef AS_OPS_MOMENTS_H
#define AS_OPS_MOMENTS_H

#include "core/ops/kind.h"

extern const as_layer_kind as_moments_layer;

enum {
    AS_MOMENTS_MEAN = AS_OPERAND_EXTRA
};

enum {
    AS_MOMENTS_GROUP
};

enum {
    AS_MAX_MOMENTS_GROUP = 1024 /* a block has a thread for each of a group's channels */
};

#endif
