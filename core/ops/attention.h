/*
 * attention: for each index of three batch dimensions, out = softmax(scores) * v, without storing the scores.
 *
 *   product      = scale * dot(q[i], k[j])
 *   visible      = keep[i][j] && band_first <= queries + j - i < band_end
 *   scores[i][j] = (visible ? product : fill + (replaces ? 0 : product)) + bias_scale * bias[i][j]
 *
 * q and k have rows of `head` elements, and v and out of `value_head`; all four have the precision's type,
 * and a row's elements are neighbours. `bias` is of any float type and `keep` of bools; either may be absent,
 * as may the band, which is a causal or a windowed mask. A fill of minus infinity always replaces. Every
 * operand is reached by strides, so a stride of 0 shares keys among heads, or a mask among queries.
 *
 * A row whose softmax is NaN gives NaN, or 0 if the guard covers it. With no keys the result is 0. There is
 * no epilogue.
 */
#ifndef AS_OPS_ATTENTION_H
#define AS_OPS_ATTENTION_H

#include "core/ops/kind.h"

extern const as_layer_kind as_attention_layer;

enum {
    AS_ATTENTION_V = AS_OPERAND_EXTRA,
    AS_ATTENTION_BIAS,
    AS_ATTENTION_KEEP
};

enum {
    AS_MAX_HEAD = 512,
    AS_ATTENTION_BATCH_RANK = 3,
    AS_ATTENTION_QUERIES = AS_ATTENTION_BATCH_RANK,
    AS_ATTENTION_KEYS,
    AS_ATTENTION_BAND_FIRST,
    AS_ATTENTION_BAND_END,
    /* q, k, v, out, bias and keep each have an offset, three batch strides, and a stride for rows and for
     * columns. */
    AS_ATTENTION_STRIDED_SIZES = 1 + AS_ATTENTION_BATCH_RANK + 2,
    AS_ATTENTION_Q_AT = AS_ATTENTION_BAND_END + 1,
    AS_ATTENTION_K_AT = AS_ATTENTION_Q_AT + AS_ATTENTION_STRIDED_SIZES,
    AS_ATTENTION_V_AT = AS_ATTENTION_K_AT + AS_ATTENTION_STRIDED_SIZES,
    AS_ATTENTION_OUT_AT = AS_ATTENTION_V_AT + AS_ATTENTION_STRIDED_SIZES,
    AS_ATTENTION_BIAS_AT = AS_ATTENTION_OUT_AT + AS_ATTENTION_STRIDED_SIZES,
    AS_ATTENTION_KEEP_AT = AS_ATTENTION_BIAS_AT + AS_ATTENTION_STRIDED_SIZES
};

enum {
    AS_ATTENTION_HEAD,
    AS_ATTENTION_VALUE_HEAD,
    AS_ATTENTION_SCALE, /* above 0 */
    AS_ATTENTION_BIAS_SCALE,
    AS_ATTENTION_FILL,
    AS_ATTENTION_GUARD,
    AS_ATTENTION_BANDED,
    AS_ATTENTION_REPLACES,
    /*
     * Keys outside the band get a weight of exactly 0, so kernels may pass them by: always if the fill is
     * minus infinity, and otherwise in the rows that have a key inside it.
     */
    AS_ATTENTION_SKIPS,
    AS_ATTENTION_ALIGNED /* both heads, and every row's start in q, k, v and out, are multiples of 8 */
};

/* Adding a score to a fill up to this, such as the lowest float, leaves the fill as it is. */
#define AS_OVERWHELMING_FILL (-1e30)

typedef enum as_attention_guard {
    AS_GUARD_NONE,
    AS_GUARD_EMPTY, /* rows whose scores are all minus infinity */
    AS_GUARD_NAN    /* all */
} as_attention_guard;

#endif
