/* matmul: four batch dimensions, of m by k times k by n. a and b are reached by strides. */
#ifndef AS_OPS_MATMUL_H
#define AS_OPS_MATMUL_H

#include "core/ops/kind.h"

extern const as_layer_kind as_matmul_layer;

enum {
    AS_MATMUL_BATCH_RANK = 4,
    AS_MATMUL_M = AS_MATMUL_BATCH_RANK,
    AS_MATMUL_N,
    AS_MATMUL_K,
    AS_MATMUL_A,
    AS_MATMUL_B = AS_MATMUL_A + AS_STRIDED_SIZES
};

#endif
