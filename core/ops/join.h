/*
 * join: several copies into one tensor, as the parts of a Concat are. A part is `rows` runs of `length`
 * elements, which lie at an offset and a pitch in its operand and in `out`. All have one type. An absent part
 * has no rows.
 */
#ifndef AS_OPS_JOIN_H
#define AS_OPS_JOIN_H

#include "core/ops/kind.h"

extern const as_layer_kind as_join_layer;

enum {
    AS_MAX_JOINED = 8
};

/* The sizes of each part in turn. Its attribute is 1, 2, 4 or 8, which always divides all of them but the
 * rows. */
enum {
    AS_JOIN_ROWS,
    AS_JOIN_LENGTH,
    AS_JOIN_FROM,
    AS_JOIN_FROM_PITCH,
    AS_JOIN_TO,
    AS_JOIN_TO_PITCH,
    AS_JOIN_PART_SIZES
};

static inline int as_join_slot(int part) {
    return part <= AS_OPERAND_B ? part : AS_OPERAND_EXTRA + part - 2;
}

static inline int64_t as_join_elements(const int64_t *sizes, int part) {
    const int64_t *own = &sizes[part * AS_JOIN_PART_SIZES];
    return own[AS_JOIN_ROWS] * own[AS_JOIN_LENGTH];
}

#endif
