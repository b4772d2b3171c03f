/*
 * reduce: outer by length by inner to outer by inner. Each run of `group` inner elements is reduced together,
 * and all of them get the result. Over a length of 0, sums are 0, the product is 1, the maximum and minimum
 * are minus and plus infinity, and the mean and variance are NaN.
 *
 * integer_reduce: the same with a group of 1, no center and no epilogue, exact in 64-bit two's-complement
 * integers. `a` and `out` are integers or bools, and the result is narrowed as integer_map's. It has the
 * modes sum, mean (truncated), max, min and product. Over a length of 0, the mean is 0, and the maximum and
 * minimum are the lowest and highest value of a's type.
 */
#ifndef AS_OPS_REDUCE_H
#define AS_OPS_REDUCE_H

#include "core/ops/kind.h"

extern const as_layer_kind as_reduce_layer, as_integer_reduce_layer;

enum {
    AS_REDUCE_OUTER,
    AS_REDUCE_LENGTH,
    AS_REDUCE_INNER
};

enum {
    AS_REDUCE_GROUP = 1
};

/* Plans store these numbers, so new modes go last. */
typedef enum as_reduce_mode {
    AS_REDUCE_MEAN,
    AS_REDUCE_SUM,
    AS_REDUCE_MAX,      /* passes NaN on, as does the minimum */
    AS_REDUCE_VARIANCE, /* the mean of (a - b)^2, where b is laid out as out, and is 0 if absent */
    AS_REDUCE_SUM_SQUARES,
    AS_REDUCE_PRODUCT,
    AS_REDUCE_MIN
} as_reduce_mode;

#endif
