/*
 * Finds a size that a variant takes, by branch and bound. Unlike the search for samples, it copes with rules
 * that tie axes together or leave an axis a few values, as those of a network's variants do.
 */
#ifndef AS_PLAN_WITNESS_H
#define AS_PLAN_WITNESS_H

#include "core/network/reach.h"
#include "core/plan/plan.h"

typedef struct as_witness_search {
    const as_plan *plan;
    as_reach reach;               /* of its variant */
    as_interval box[AS_MAX_AXES]; /* holds all that the variant takes within the ranges */
    int64_t *values;              /* scratch for the expressions of any variant */
} as_witness_search;

/* *is_reached is false if it is plain that the variant takes no size within the ranges. */
as_status as_witness_start(as_arena *scratch, const as_plan *plan, as_witness_search *out, bool *is_reached,
                           as_error *error);

/* A large size in the group, or anywhere for AS_NONE. False if there is none, or the search gave up. */
bool as_witness_find(as_witness_search *search, int32_t group, int64_t *axes);

#endif
