#include "core/trace/histogram.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/integer.h"

enum {
    DIGIT_BITS = 11,
    DIGITS = 1 << DIGIT_BITS
};

as_status as_axis_factors(as_arena *arena, const char *axis, const char **factors, int32_t *count,
                          as_error *error) {
    char *name = as_arena_string(arena, axis, strlen(axis));
    if (!name) {
        return as_fail_memory(error);
    }
    for (;;) {
        if (*count == AS_TRACE_MAX_COLUMNS) {
            return as_fail(error, AS_LIMIT_EXCEEDED, axis, "at most %d columns can be read",
                           AS_TRACE_MAX_COLUMNS);
        }
        factors[(*count)++] = name;
        name = strchr(name, '*');
        if (!name) {
            return AS_OK;
        }
        *name++ = '\0';
    }
}

static as_status multiply_columns(as_arena *scratch, const as_trace *trace, const char *axis, int64_t *values,
                                  as_error *error) {
    const char *factors[AS_TRACE_MAX_COLUMNS] = {axis};
    int32_t count = as_trace_find(trace, axis) ? 1 : 0;
    if (count == 0) {
        AS_TRY(as_axis_factors(scratch, axis, factors, &count, error));
    }
    for (int32_t f = 0; f < count; f++) {
        const as_trace_column *column = as_trace_find(trace, factors[f]);
        if (!column) {
            return as_fail(error, AS_INVALID_TRACE, "", "no column is named %s; the columns are: %s",
                           factors[f], trace->header);
        }
        for (int32_t row = 0; row < trace->row_count; row++) {
            if (!as_checked_mul(f ? values[row] : 1, column->values[row], &values[row]) ||
                values[row] > AS_MAX_TRACED_SIZE) {
                return as_fail(error, AS_INVALID_TRACE, "", "%s is above 2^61 in row %d of the sizes", axis,
                               row + 1);
            }
        }
    }
    return AS_OK;
}

/* A radix sort that stops at the highest digit in use. Gives whichever of the two arrays holds the result. */
static const int64_t *sort(int64_t *values, int64_t *spare, int32_t count) {
    int64_t all_bits = 0;
    for (int32_t i = 0; i < count; i++) {
        all_bits |= values[i];
    }
    for (int shift = 0; shift < 63 && all_bits >> shift; shift += DIGIT_BITS) {
        int32_t starts[DIGITS + 1] = {0};
        for (int32_t i = 0; i < count; i++) {
            starts[(values[i] >> shift & (DIGITS - 1)) + 1]++;
        }
        for (int digit = 1; digit < DIGITS; digit++) {
            starts[digit] += starts[digit - 1];
        }
        for (int32_t i = 0; i < count; i++) {
            spare[starts[values[i] >> shift & (DIGITS - 1)]++] = values[i];
        }
        int64_t *emptied = values;
        values = spare;
        spare = emptied;
    }
    return values;
}

static as_status count_runs(as_arena *arena, const int64_t *sorted, int32_t count, as_histogram *out,
                            as_error *error) {
    size_t distinct = 1;
    for (int32_t i = 1; i < count; i++) {
        distinct += sorted[i] != sorted[i - 1];
    }
    *out = (as_histogram){AS_NEW(arena, int64_t, distinct), AS_NEW(arena, int32_t, distinct), 0, count};
    if (!out->values || !out->calls) {
        return as_fail_memory(error);
    }
    for (int32_t i = 0; i < count; i++) {
        out->count += i == 0 || sorted[i] != sorted[i - 1];
        out->values[out->count - 1] = sorted[i];
        out->calls[out->count - 1]++;
    }
    return AS_OK;
}

as_status as_trace_histogram(as_arena *arena, const as_trace *trace, const char *axis, as_histogram *out,
                             as_error *error) {
    as_arena scratch = {0};
    int32_t count = trace->row_count;
    int64_t *values = AS_NEW(&scratch, int64_t, 2 * (size_t)count);
    as_status status =
        values ? multiply_columns(&scratch, trace, axis, values, error) : as_fail_memory(error);
    if (status == AS_OK) {
        status = count_runs(arena, sort(values, values + count, count), count, out, error);
    }
    as_arena_release(&scratch);
    return status;
}

static int64_t representative_of(const int64_t *bounds, int32_t bound_count, int64_t largest,
                                 int32_t bucket) {
    if (largest == 0) {
        return bucket < bound_count ? bounds[bucket] : 2 * bounds[bound_count - 1];
    }
    return bucket < bound_count ? as_min(bounds[bucket], largest) : largest;
}

as_score as_histogram_score(const as_histogram *histogram, const int64_t *bounds, int32_t bound_count,
                            int64_t largest, int32_t *bucket_calls) {
    as_score score = {0};
    int32_t bucket = 0;
    if (bucket_calls) {
        memset(bucket_calls, 0, ((size_t)bound_count + 1) * sizeof *bucket_calls);
    }
    for (int32_t i = 0; i < histogram->count; i++) {
        int32_t before = bucket;
        while (bucket < bound_count && histogram->values[i] > bounds[bucket]) {
            bucket++;
        }
        int64_t representative = representative_of(bounds, bound_count, largest, bucket);
        int64_t distance = llabs(representative - histogram->values[i]);
        int32_t calls = histogram->calls[i];
        score.mean_distance += (double)distance * calls;
        score.mean_relative += (double)distance / (double)representative * calls;
        score.max_distance = as_max(score.max_distance, distance);
        score.open_calls += bucket == bound_count ? calls : 0;
        score.used_buckets += i == 0 || bucket != before;
        if (bucket_calls) {
            bucket_calls[bucket] += calls;
        }
    }
    score.mean_distance /= histogram->total_calls;
    score.mean_relative /= histogram->total_calls;
    return score;
}

int32_t as_histogram_powers_of_two(const as_histogram *histogram, int32_t bucket_count, int64_t bounds[63]) {
    int first = 0;
    int last = 0;
    for (; (int64_t)1 << last < histogram->values[histogram->count - 1]; last++) {
        first += (int64_t)1 << last < histogram->values[0];
    }
    first = (int)as_max(first, last + 1 - bucket_count);
    for (int power = first; power <= last; power++) {
        bounds[power - first] = (int64_t)1 << power;
    }
    return last - first + 1;
}
