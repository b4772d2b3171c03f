/*
 * The kinds that rank the elements of each line, of any type. Neither has an epilogue. -0 equals 0.
 *
 *   arg_extreme   out[outer][inner] is the index of the largest or the smallest. A NaN beats any number.
 *   top_k         out[outer][k][inner] holds the k largest or smallest, best first, and `indices` says where
 *                 they were. NaN is above all numbers, and of equal elements the earlier comes first.
 */
#ifndef AS_OPS_RANKING_H
#define AS_OPS_RANKING_H

#include <math.h>
#include <string.h>

#include "core/ops/kind.h"

extern const as_layer_kind as_arg_extreme_layer, as_top_k_layer;

enum {
    AS_RANKING_LARGEST,
    AS_ARG_EXTREME_LAST /* of equal elements, the last wins and not the first */
};

enum {
    AS_TOP_K_COUNT = AS_LINE_INNER + 1, /* the size k */
    AS_TOP_K_INDICES = AS_OPERAND_EXTRA
};

/* Keys are in the order of the elements that they stand for. */
static inline uint64_t as_integer_key(int64_t value) {
    return (uint64_t)value ^ (uint64_t)1 << 63;
}

/* Only NaN has the key UINT64_MAX, and nothing has 0. */
static inline uint64_t as_real_key(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return isnan(value) ? UINT64_MAX : value < 0 ? ~bits : bits | (uint64_t)1 << 63;
}

/* What arg_extreme maximises. */
static inline uint64_t as_extreme_score(uint64_t key, bool is_real, bool largest) {
    return largest || (is_real && key == UINT64_MAX) ? key : ~key;
}

#endif
