/* The launch rule "ceildiv", which spreads an axis evenly over at most `grid_target` programs. */
#ifndef AS_GROUPS_LAUNCH_H
#define AS_GROUPS_LAUNCH_H

#include "core/base/integer.h"

typedef struct as_spread {
    int64_t block; /* the part of the axis that one program takes; at least 1 */
    int64_t grid;  /* the programs; 0 only for an empty axis */
} as_spread;

/*
 * For positive numbers. The rule is a series of divisions, which many processors do much faster in 32 bits.
 */
static inline int64_t as_spread_divide(int64_t a, int64_t b) {
    return (a | b) >> 32 ? (a - 1) / b + 1 : (int64_t)((uint32_t)(a - 1) / (uint32_t)b) + 1;
}

/* `length` is at least 0 and `grid_target` at least 1. `block_sub` is 0 if the rule has none. */
static inline as_spread as_ceildiv_rule(int64_t length, int64_t grid_target, int64_t block_sub) {
    if (length == 0) {
        return (as_spread){1, 0};
    }
    int64_t programs = grid_target;
    if (block_sub > 0) {
        int64_t pieces = as_spread_divide(length, block_sub);
        programs =
            pieces <= grid_target ? pieces : as_spread_divide(pieces, as_spread_divide(pieces, grid_target));
    }
    if (length <= programs) {
        return (as_spread){1, length};
    }
    int64_t block = as_spread_divide(length, programs);
    return (as_spread){block, as_spread_divide(length, block)};
}

#endif
