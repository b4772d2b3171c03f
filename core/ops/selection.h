/*
 * The kinds that choose some of their input, so that the data decide how many results there are. Each writes
 * to a list of the greatest length, of which a later stage reads the start. All operands are packed, and
 * there is no epilogue.
 *
 *   nonzero    `out` lists the places of the true elements of `a` in rising order, and then zeros. `count`
 *              says how many there are.
 *   suppress   Greedy non-maximum suppression. For each item and class, `out` lists up to `most` boxes by
 *              falling score, the first on a tie, and then -1. It passes over a box whose score is NaN or at
 *              most `min_score`, or whose intersection over union with a listed one is above `max_overlap`.
 *              `a` is the scores [items][classes][boxes], and `b` the boxes [items][boxes][4].
 */
#ifndef AS_OPS_SELECTION_H
#define AS_OPS_SELECTION_H

#include "core/ops/kind.h"

extern const as_layer_kind as_nonzero_layer, as_suppress_layer;

enum {
    AS_NONZERO_COUNT = AS_OPERAND_EXTRA
};
enum {
    AS_NONZERO_LENGTH
};

enum {
    AS_SUPPRESS_MAX_OVERLAP = AS_OPERAND_EXTRA,
    AS_SUPPRESS_MIN_SCORE
};
enum {
    AS_SUPPRESS_ITEMS,
    AS_SUPPRESS_CLASSES,
    AS_SUPPRESS_BOXES,
    AS_SUPPRESS_MOST
};
/* A box is its centre and its lengths, and otherwise two opposite corners. */
enum {
    AS_SUPPRESS_CENTERED
};

#endif
