/* Counting a trace's sizes, and scoring bucket bounds against them. */
#ifndef AS_TRACE_HISTOGRAM_H
#define AS_TRACE_HISTOGRAM_H

#include "core/trace/trace.h"

#define AS_MAX_TRACED_SIZE ((int64_t)1 << 61)

/* The distinct values of an axis in a trace, rising, and how many calls have each. */
typedef struct as_histogram {
    int64_t *values;
    int32_t *calls;
    int32_t count;
    int32_t total_calls;
} as_histogram;

typedef struct as_score {
    double mean_distance;
    double mean_relative; /* of distance / representative */
    int64_t max_distance;
    int32_t open_calls; /* past the last bound */
    int32_t used_buckets;
} as_score;

/* Appends the names in a product such as "height*width" to factors[AS_TRACE_MAX_COLUMNS]. */
as_status as_axis_factors(as_arena *arena, const char *axis, const char **factors, int32_t *count,
                          as_error *error);

/* `axis` is a column, or a product of columns such as "height*width". The result lives in `arena`. */
as_status as_trace_histogram(as_arena *arena, const as_trace *trace, const char *axis, as_histogram *out,
                             as_error *error);

/*
 * There is at least one bound, and they rise, within 1 to AS_MAX_TRACED_SIZE.
 * Fills bucket_calls[bound_count + 1], unless that is NULL. `largest` is the top of a plan's ranges: no
 * bucket is timed above it, and the open one is timed there. If it is 0, twice the last bound stands in.
 */
as_score as_histogram_score(const as_histogram *histogram, const int64_t *bounds, int32_t bound_count,
                            int64_t largest, int32_t *bucket_calls);

/* The powers of two that cover the histogram, at most the `bucket_count` largest. Gives their number. */
int32_t as_histogram_powers_of_two(const as_histogram *histogram, int32_t bucket_count, int64_t bounds[63]);

#endif
