/* Bucket bounds that suit a trace. A call's distance is that from its size to its bucket's representative. */
#ifndef AS_TRACE_ADVISE_H
#define AS_TRACE_ADVISE_H

#include "anyshape/types.h"
#include "core/trace/histogram.h"

enum {
    AS_MAX_ADVISED_BUCKETS = 1024,
    AS_MAX_ADVICE_CELLS = 1 << 26 /* buckets times distinct sizes */
};

/*
 * The at most `bucket_count` bounds, the last of them the largest size, that give the least total distance.
 * Exact, in time proportional to buckets times distinct sizes. Fills `bounds` and `bound_count` of `out`.
 */
as_status as_histogram_advise(as_arena *arena, const as_histogram *histogram, int32_t bucket_count,
                              as_buckets *out, as_error *error);

/* The same from the histogram of an axis: a spec for as_plan_new. Distances add over axes, so each can be
 * advised alone. */
as_status as_trace_advise(as_arena *arena, const as_trace *trace, const char *axis, int32_t bucket_count,
                          as_buckets *out, as_error *error);

#endif
