/* The launch rule "ceildiv", which spreads an axis evenly over at most `grid_target` programs. */
#ifndef AS_GROUPS_LAUNCH_H
#define AS_GROUPS_LAUNCH_H

#include "core/base/integer.h"

typedef struct as_spread {
    int64_t block; /* the part of the axis that one program takes; at least 1 */
    int64_t grid;  /* the programs; 0 only for an empty axis */
} as_spread;

/* `length` is at least 0 and `grid_target` at least 1. `block_sub` is 0 if the rule has none. */
static inline as_spread as_ceildiv_rule(int64_t length, int64_t grid_target, int64_t block_sub) {
    if (length == 0) {
        return (as_spread){1, 0};
    }
    int64_t programs = grid_target;
    if (block_sub > 0) {
        int64_t pieces = as_ceil_div(length, block_sub);
        programs = as_ceil_div(pieces, as_ceil_div(pieces, grid_target));
    }
    if (length <= programs) {
        return (as_spread){1, length};
    }
    int64_t block = as_ceil_div(length, programs);
    return (as_spread){block, as_ceil_div(length, block)};
}

#endif
