/* From a step's tiles to the blocks of its launch. */
#ifndef AS_DISPATCH_GRID_H
#define AS_DISPATCH_GRID_H

#include "core/families/family.h"
#include "core/groups/launch.h"

static inline int64_t as_step_grid_target(const as_step *step, const as_policy *policy) {
    return step->whole_grid ? AS_MAX_GRID : policy->grid_target;
}

/* A graph's node cannot have an empty grid, so there is always a block. */
static inline uint32_t as_programs_grid(int64_t programs) {
    return (uint32_t)as_max(programs, 1);
}

static inline uint32_t as_step_grid(const as_step *step, const as_policy *policy) {
    return as_programs_grid(as_ceildiv_rule(step->tiles, as_step_grid_target(step, policy), 0).grid);
}

#endif
