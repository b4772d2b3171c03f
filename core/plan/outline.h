/* A plan's ranges and buckets, and the untuned plan that follows from them. */
#ifndef AS_PLAN_OUTLINE_H
#define AS_PLAN_OUTLINE_H

#include "core/plan/plan.h"

/* The buckets of one feature. */
typedef struct as_bucketing {
    uint32_t axes; /* a bit for each of the network's axes in its product */
    const int64_t *bounds;
    int32_t bound_count;
} as_bucketing;

typedef struct as_plan_outline {
    as_interval ranges[AS_MAX_AXES];
    as_bucketing features[AS_MAX_AXES]; /* no axis is in two */
    int32_t feature_count;
} as_plan_outline;

/* It points into the plan. */
as_plan_outline as_outline_of(const as_plan *plan);
/* Checks what a user has asked for. The outline points into `specs`. */
as_status as_outline_parse(const as_network *network, const as_interval *ranges, const as_buckets *specs,
                           int32_t spec_count, as_plan_outline *out, as_error *error);
/* A bit for each axis that is in some feature. */
uint32_t as_outline_bucketed_axes(const as_plan_outline *outline);
/* The least product of these axes within the ranges in a call that is not empty, and the greatest. */
as_interval as_outline_span(const as_plan_outline *outline, uint32_t axes);

/* A plan without samples or timings. If it `borrows` the network instead of copying it, that must outlive it.
 */
as_status as_outline_build(const as_plan_outline *outline, const as_network *network, bool borrows,
                           as_plan **out, as_error *error);

#endif
