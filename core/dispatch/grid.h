/* From a step's tiles to the blocks of its launch. */
#ifndef AS_DISPATCH_GRID_H
#define AS_DISPATCH_GRID_H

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

static inline uint32_t as_step_grid(const as_step *step, const as_policy *policy) {
    return as_programs_grid(step, as_ceildiv_rule(step->tiles, as_step_grid_target(step, policy), 0).grid);
}

#endif
