/*
 * Searches for sizes that a plan's network accepts.
 *
 * A network may refuse sizes: those below its filters, or, with skip connections, all but multiples of some
 * number. Such rules concern one axis each, so a value is tried with the other axes at a size known to be
 * good.
 */
#ifndef AS_PLAN_SAMPLER_H
#define AS_PLAN_SAMPLER_H

#include "core/plan/plan.h"

enum {
    AS_MAX_SAMPLER_STEPS = 1 << 16, /* of the search in one bucket */
    AS_MAX_SAMPLER_WORK = 1 << 28   /* expressions evaluated for the whole plan */
};

typedef struct as_sampler {
    const as_plan *plan;
    int32_t axis_count;
    int64_t *values;           /* scratch for the expressions of any variant */
    int64_t base[AS_MAX_AXES]; /* an accepted size */
    int64_t lows[AS_MAX_AXES]; /* of the ranges, but 1 rather than 0, as an empty call times nothing */
    int64_t highs[AS_MAX_AXES];
    uint32_t odd_axes; /* those that can be odd */
    int32_t max_steps;
    int64_t work;
} as_sampler;

/* Whether this variant takes the sizes. False once the work has passed its limit. */
bool as_sampler_accepts(as_sampler *s, const int64_t *axes);
bool as_sampler_find_base(as_sampler *s);
bool as_sampler_can_be_odd(as_sampler *s, int32_t axis);
/* Gives `axes` values with the largest product in `span` that it can find. */
bool as_sampler_find_largest(as_sampler *s, uint32_t axes, as_interval span, uint32_t odd_axes,
                             int64_t *found);
/* Fills both samples for `axes`, though they may be equal; `count` is 0 if the bucket has none. */
void as_sampler_sample_bucket(as_sampler *s, uint32_t axes, as_interval span, as_group_samples *out);

/* A bit for each axis that is in some feature. */
uint32_t as_bucketed_axes(const as_plan *plan);
/* The axes from data that are in no feature. Most are counts, which the other axes bound from above. */
uint32_t as_loose_axes(const as_plan *plan);

/*
 * batch_samples.c. A ragged group is timed at one batch, whose items add up to about its largest total.
 * Groups in which no number of items gives that total are left without a sample.
 */
void as_sampler_fit_batch(as_sampler *s, int32_t group);

#endif
