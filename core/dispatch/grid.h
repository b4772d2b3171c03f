/* From a step's tiles to the blocks of its launch. */
#ifndef AS_DISPATCH_GRID_H
#define AS_DISPATCH_GRID_H

#include <math.h>

#include "core/families/family.h"
#include "core/groups/launch.h"

static inline int64_t as_step_grid_target(const as_step *step, const as_policy *policy) {
    return step->whole_grid ? AS_MAX_GRID : policy->grid_target;
}

/* A graph's node cannot have an empty grid, so there is always a block, or a whole cluster. */
static inline uint32_t as_programs_grid(const as_step *step, int64_t programs) {
    int64_t blocks = as_max(programs, 1);
    return (uint32_t)(step->cluster_blocks > 1 ? as_round_up(blocks, step->cluster_blocks) : blocks);
}

static inline int64_t as_block_multiple(const as_step *step) {
    return as_max(as_max(step->block_multiple, step->cluster_blocks), 1);
}

/*
 * For a layer that runs for each item: the blocks for so many items like the step's, with that many times its
 * tiles unless those do not depend on the item, and at least some for each of the most items.
 */
static inline uint32_t as_items_grid(const as_step *step, const as_policy *policy, double headroom,
                                     int64_t items, int64_t most_items) {
    int64_t multiple = as_block_multiple(step);
    double tiles = (double)step->tiles * (step->tiles > step->block_multiple ? headroom : 1);
    double groups =
        ceil(fmin(tiles, (double)as_step_grid_target(step, policy)) * (double)items / (double)multiple);
    return (uint32_t)(as_max((int64_t)fmin(groups, (double)(int64_t)(AS_MAX_GRID / multiple)), most_items) *
                      multiple);
}

static inline uint32_t as_step_grid(const as_step *step, const as_policy *policy) {
    return as_programs_grid(step, as_ceildiv_rule(step->tiles, as_step_grid_target(step, policy), 0).grid);
}

#endif
