/* Joining the shards of one tuning, or the plans of several devices. */
#ifndef AS_PLAN_MERGE_H
#define AS_PLAN_MERGE_H

#include "core/plan/plan.h"

typedef struct as_named_plan {
    const char *name; /* for messages */
    const as_plan *plan;
} as_named_plan;

/*
 * A new plan with the timings of all the parts, of which there is at least one. AS_CONFLICT names the first
 * thing in which two disagree: the network, a range, the groups, a device's software, or a candidate's time.
 */
as_status as_plans_merge(const as_named_plan *parts, int32_t part_count, as_plan **out, as_error *error);

#endif
