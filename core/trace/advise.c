/*
 * The best bounds, by dynamic programming.
 *
 * A closed bucket's representative is its bound, so the total distance is the sum of each call's bound less
 * the sum of the sizes, and the best bounds are sizes of the trace. With W(j) calls among the first j
 * distinct sizes, of which v(j) is the largest, the least sum of bounds for them in k buckets is
 *
 *     cost(k, j) = v(j) W(j) + min over i < j of (cost(k - 1, i) - v(j) W(i)).
 *
 * Each i is a line in v, slopes fall as i rises, and v rises with j: so one pass over the lines' lower
 * envelope gives each k. All of it is in integers.
 */
#include "core/trace/advise.h"

#include <string.h>

#include "core/base/integer.h"

typedef struct problem {
    const int64_t *values; /* v(j) is values[j - 1] */
    int32_t count;
    int32_t *calls_before; /* W */
    int64_t *previous, *current;
    int32_t *lines;  /* the envelope */
    int64_t *starts; /* the least v at which each of its lines is no worse than the one before */
} problem;

static int64_t takes_over_at(const problem *p, int32_t earlier, int32_t later) {
    return as_ceil_div(p->previous[later] - p->previous[earlier],
                       p->calls_before[later] - p->calls_before[earlier]);
}

/* From cost(k - 1) in `previous` to cost(k) in `current`. cuts[j] gets the best i. */
static void add_bucket(problem *p, int32_t k, int32_t *cuts) {
    int32_t head = 0;
    int32_t tail = 0;
    for (int32_t j = k; j <= p->count; j++) {
        int64_t start = INT64_MIN;
        while (tail > head) {
            start = takes_over_at(p, p->lines[tail - 1], j - 1);
            if (start > p->starts[tail - 1] || tail - 1 == head) {
                break;
            }
            tail--;
        }
        p->starts[tail] = start;
        p->lines[tail++] = j - 1;
        int64_t value = p->values[j - 1];
        while (head + 1 < tail && p->starts[head + 1] <= value) {
            head++;
        }
        cuts[j] = p->lines[head];
        p->current[j] = p->previous[cuts[j]] + value * (p->calls_before[j] - p->calls_before[cuts[j]]);
    }
}

/* There are more sizes than buckets. `skipped_calls` come before them, and always join the first bucket. */
static as_status solve(as_arena *scratch, const as_histogram *sizes, int32_t skipped_calls,
                       int32_t bucket_count, int64_t *bounds, as_error *error) {
    size_t width = (size_t)sizes->count + 1;
    problem p = {sizes->values,
                 sizes->count,
                 AS_NEW(scratch, int32_t, width),
                 AS_NEW(scratch, int64_t, width),
                 AS_NEW(scratch, int64_t, width),
                 AS_NEW(scratch, int32_t, width),
                 AS_NEW(scratch, int64_t, width)};
    int32_t *cuts = AS_NEW(scratch, int32_t, width * (size_t)bucket_count);
    if (!p.calls_before || !p.previous || !p.current || !p.lines || !p.starts || !cuts) {
        return as_fail_memory(error);
    }
    for (int32_t j = 1; j <= p.count; j++) {
        p.calls_before[j] = (j == 1 ? skipped_calls : p.calls_before[j - 1]) + sizes->calls[j - 1];
        p.current[j] = as_max(p.values[j - 1], 1) * p.calls_before[j];
    }
    for (int32_t k = 2; k <= bucket_count; k++) {
        int64_t *spare = p.previous;
        p.previous = p.current;
        p.current = spare;
        add_bucket(&p, k, cuts + width * (size_t)(k - 1));
    }
    for (int32_t k = bucket_count, j = p.count; k >= 1; k--) {
        bounds[k - 1] = as_max(p.values[j - 1], 1);
        j = cuts[width * (size_t)(k - 1) + (size_t)j];
    }
    return AS_OK;
}

static as_status check_problem(const as_histogram *sizes, int32_t bucket_count, as_error *error) {
    int64_t worst;
    if ((int64_t)sizes->count * bucket_count > AS_MAX_ADVICE_CELLS) {
        return as_fail(error, AS_LIMIT_EXCEEDED, "buckets",
                       "%d buckets times %d distinct sizes is above the limit of 2^26", bucket_count,
                       sizes->count);
    }
    if (!as_checked_mul(sizes->values[sizes->count - 1], sizes->total_calls, &worst)) {
        return as_fail(error, AS_LIMIT_EXCEEDED, "",
                       "the largest size times the number of rows passes 64 bits");
    }
    return AS_OK;
}

as_status as_histogram_advise(as_arena *arena, const as_histogram *histogram, int32_t bucket_count,
                              as_buckets *out, as_error *error) {
    if (bucket_count < 1 || bucket_count > AS_MAX_ADVISED_BUCKETS) {
        return as_fail(error, AS_INVALID_ARGUMENT, "buckets",
                       "the number of buckets is %d; it must be from 1 to %d", bucket_count,
                       AS_MAX_ADVISED_BUCKETS);
    }
    /* No bound may be 0, so empty calls count as the size 1, which moves every total by the same amount. */
    as_histogram sizes = *histogram;
    bool skip = sizes.count > 1 && sizes.values[0] == 0 && sizes.values[1] == 1;
    sizes.values += skip;
    sizes.calls += skip;
    sizes.count -= skip;
    out->bound_count = (int32_t)as_min(bucket_count, sizes.count);
    int64_t *bounds = AS_NEW(arena, int64_t, (size_t)out->bound_count);
    if (!bounds) {
        return as_fail_memory(error);
    }
    out->bounds = bounds;
    if (sizes.count <= bucket_count) {
        for (int32_t i = 0; i < sizes.count; i++) {
            bounds[i] = as_max(sizes.values[i], 1);
        }
        return AS_OK;
    }
    AS_TRY(check_problem(&sizes, bucket_count, error));
    as_arena scratch = {0};
    as_status status = solve(&scratch, &sizes, skip ? histogram->calls[0] : 0, bucket_count, bounds, error);
    as_arena_release(&scratch);
    return status;
}

as_status as_trace_advise(as_arena *arena, const as_trace *trace, const char *axis, int32_t bucket_count,
                          as_buckets *out, as_error *error) {
    as_histogram histogram;
    out->axis = as_arena_string(arena, axis, strlen(axis));
    if (!out->axis) {
        return as_fail_memory(error);
    }
    AS_TRY(as_trace_histogram(arena, trace, axis, &histogram, error));
    return as_histogram_advise(arena, &histogram, bucket_count, out, error);
}
