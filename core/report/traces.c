/* The answers about traces. */
#include "core/base/hash.h"
#include "core/report/query.h"

enum {
    DEFAULT_BUCKETS = 8,
    DEFAULT_BINS = 2048
};

static void put_skipped_columns(as_json_writer *out, const as_trace *trace) {
    as_json_open_array(out, "skipped_columns", AS_JSON_LINES);
    for (int32_t i = 0; i < trace->skipped_count; i++) {
        const as_skipped_column *column = &trace->skipped[i];
        as_json_open_object(out, NULL, AS_JSON_INLINE);
        as_json_put_string(out, "name", column->name);
        as_json_put_integer(out, "line", column->line);
        as_json_put_string(out, "message", column->message);
        as_json_put_boolean(out, "has_sizes", column->has_sizes);
        as_json_close(out);
    }
    as_json_close(out);
}

as_status as_query_trace_summary(as_query *query) {
    as_json_writer *out = query->out;
    const as_trace *trace;
    AS_TRY(as_document_trace(query->documents[0], NULL, 0, &trace, query->error));
    as_json_open_object(out, NULL, AS_JSON_LINES);
    as_json_put_integer(out, "calls", trace->row_count);
    as_json_open_array(out, "columns", AS_JSON_LINES);
    for (int32_t i = 0; i < trace->column_count; i++) {
        as_json_open_object(out, NULL, AS_JSON_INLINE);
        as_json_put_string(out, "name", trace->columns[i].name);
        as_json_put_integer(out, "min", trace->columns[i].low);
        as_json_put_integer(out, "max", trace->columns[i].high);
        as_json_close(out);
    }
    as_json_close(out);
    put_skipped_columns(out, trace);
    as_json_close(out);
    return AS_OK;
}

/* Replaces the trace by a view of it with a constant column for each of the request's `sizes` that it lacks.
 */
static as_status add_given_sizes(as_query *query, const as_trace **trace) {
    const as_json *sizes = as_json_get(query->request, "sizes");
    as_error *error = query->error;
    if (as_json_is_absent(sizes)) {
        return AS_OK;
    }
    AS_TRY(as_request_fault(as_json_need(sizes, NULL, AS_JSON_OBJECT, &sizes, error), error));
    as_trace *view = AS_NEW(&query->scratch, as_trace, 1);
    if (!view) {
        return as_fail_memory(error);
    }
    *view = **trace;
    *trace = view;
    for (int32_t i = 0; i < sizes->count && view->column_count < AS_TRACE_MAX_COLUMNS; i++) {
        const as_json *size = &sizes->items[i];
        int64_t value;
        AS_TRY(
            as_request_fault(as_json_need_integer(size, NULL, 0, AS_MAX_TRACED_SIZE, &value, error), error));
        if (as_trace_find(view, size->key)) {
            continue;
        }
        int64_t *values = AS_NEW(&query->scratch, int64_t, (size_t)view->row_count);
        if (!values) {
            return as_fail_memory(error);
        }
        for (int32_t row = 0; row < view->row_count; row++) {
            values[row] = value;
        }
        view->columns[view->column_count++] = (as_trace_column){size->key, values, value, value};
    }
    return AS_OK;
}

/* Reads the columns of all these axes in one pass. */
static as_status read_axes(as_query *query, const char *const *axes, int32_t axis_count,
                           const as_trace **out) {
    const char *names[AS_TRACE_MAX_COLUMNS];
    int32_t name_count = 0;
    for (int32_t i = 0; i < axis_count; i++) {
        AS_TRY(as_axis_factors(&query->scratch, axes[i], names, &name_count, query->error));
    }
    AS_TRY(as_document_trace(query->documents[0], names, name_count, out, query->error));
    return name_count > 0 ? add_given_sizes(query, out) : AS_OK;
}

static as_status read_histogram(as_query *query, as_histogram *out) {
    const char *axis;
    const as_trace *trace;
    AS_TRY(as_request_fault(as_json_need_string(query->request, "axis", &axis, query->error), query->error));
    AS_TRY(read_axes(query, &axis, 1, &trace));
    return as_trace_histogram(&query->scratch, trace, axis, out, query->error);
}

/* Joins neighbouring values into bins of `width`, each under the largest value that it may hold. */
static void join_bins(as_histogram *histogram, int64_t width) {
    int32_t count = 0;
    for (int32_t i = 0; i < histogram->count; i++) {
        int64_t top = as_round_up(histogram->values[i], width);
        int32_t calls = histogram->calls[i];
        bool joins = count > 0 && histogram->values[count - 1] == top;
        count += !joins;
        histogram->values[count - 1] = top;
        histogram->calls[count - 1] = calls + (joins ? histogram->calls[count - 1] : 0);
    }
    histogram->count = count;
}

as_status as_query_histogram(as_query *query) {
    as_json_writer *out = query->out;
    as_histogram histogram;
    int32_t max_bins;
    AS_TRY(as_request_int32(query, "max_bins", 2, INT32_MAX, DEFAULT_BINS, &max_bins));
    AS_TRY(read_histogram(query, &histogram));
    int64_t low = histogram.values[0];
    int64_t high = histogram.values[histogram.count - 1];
    int64_t width = histogram.count <= max_bins ? 1 : as_ceil_div(high - low, max_bins - 1);
    as_json_open_object(out, NULL, AS_JSON_LINES);
    as_json_put_integer(out, "total_calls", histogram.total_calls);
    as_json_put_integer(out, "distinct", histogram.count);
    as_json_put_integer(out, "min", low);
    as_json_put_integer(out, "max", high);
    as_json_put_integer(out, "bin_width", width);
    join_bins(&histogram, width);
    as_json_put_integers(out, "values", histogram.values, histogram.count);
    as_put_counts(out, "calls", histogram.calls, histogram.count);
    as_json_close(out);
    return AS_OK;
}

/* The members of a score. `largest` is the top of the ranges, or 0 if that is not known. */
static as_status put_score(as_query *query, const as_histogram *histogram, const int64_t *bounds,
                           int32_t count, int64_t largest) {
    as_json_writer *out = query->out;
    int32_t *calls = AS_NEW(&query->scratch, int32_t, (size_t)count + 1);
    if (!calls) {
        return as_fail_memory(query->error);
    }
    as_score score = as_histogram_score(histogram, bounds, count, largest, calls);
    as_json_put_integers(out, "bounds", bounds, count);
    as_put_counts(out, "bucket_calls", calls, count + 1);
    as_json_put_rounded(out, "mean_distance", score.mean_distance, 6);
    as_json_put_rounded(out, "mean_relative", score.mean_relative, 6);
    as_json_put_integer(out, "max_distance", score.max_distance);
    return AS_OK;
}

as_status as_query_score(as_query *query) {
    const as_json *list = as_json_get(query->request, "bounds");
    as_histogram histogram;
    int64_t *bounds;
    AS_TRY(as_request_integers(query, list, &bounds));
    bool valid = list->count > 0;
    for (int32_t i = 0; i < list->count; i++) {
        valid = valid && bounds[i] > (i ? bounds[i - 1] : 0) && bounds[i] <= AS_MAX_TRACED_SIZE;
    }
    if (!valid) {
        return as_fail(query->error, AS_UNSUPPORTED_PLAN, "bounds",
                       "there must be at least one bound, and they must rise, within 1 to 2^61");
    }
    const as_json *top = as_json_get(query->request, "largest");
    int64_t largest = 0;
    if (!as_json_is_absent(top)) {
        AS_TRY(as_request_fault(
            as_json_need_integer(top, NULL, 1, AS_MAX_TRACED_SIZE, &largest, query->error), query->error));
    }
    AS_TRY(read_histogram(query, &histogram));
    as_json_open_object(query->out, NULL, AS_JSON_LINES);
    AS_TRY(put_score(query, &histogram, bounds, list->count, largest));
    as_json_close(query->out);
    return AS_OK;
}

static as_status put_advice(as_query *query, const as_trace *trace, const char *axis, int32_t bucket_count,
                            as_buckets *advice) {
    as_json_writer *out = query->out;
    as_histogram histogram;
    int64_t powers[63];
    AS_TRY(as_trace_histogram(&query->scratch, trace, axis, &histogram, query->error));
    AS_TRY(as_histogram_advise(&query->scratch, &histogram, bucket_count, advice, query->error));
    as_json_open_object(out, NULL, AS_JSON_LINES);
    as_json_put_string(out, "axis", axis);
    as_json_put_integer(out, "distinct", histogram.count);
    as_json_put_integer(out, "min", histogram.values[0]);
    as_json_put_integer(out, "max", histogram.values[histogram.count - 1]);
    AS_TRY(put_score(query, &histogram, advice->bounds, advice->bound_count, 0));
    as_json_open_object(out, "powers_of_two", AS_JSON_INLINE);
    AS_TRY(put_score(query, &histogram, powers, as_histogram_powers_of_two(&histogram, bucket_count, powers),
                     0));
    as_json_close(out);
    as_json_close(out);
    return AS_OK;
}

/* The axes asked for, or else every column. */
static as_status choose_axes(as_query *query, const char **axes, int32_t *count, const as_trace **trace) {
    const as_json *list = as_json_get(query->request, "axes");
    as_error *error = query->error;
    if (!as_json_is_absent(list)) {
        AS_TRY(as_request_fault(as_json_need_array(list, NULL, AS_MAX_FEATURES, &list, error), error));
        for (; *count < list->count; ++*count) {
            AS_TRY(as_request_fault(as_json_need_string(&list->items[*count], NULL, &axes[*count], error),
                                    error));
        }
    }
    AS_TRY(read_axes(query, axes, *count, trace));
    for (bool all = *count == 0; all && *count < (*trace)->column_count; ++*count) {
        axes[*count] = (*trace)->columns[*count].name;
    }
    return AS_OK;
}

as_status as_query_advise(as_query *query) {
    as_json_writer *out = query->out;
    const char *axes[AS_TRACE_MAX_COLUMNS];
    int32_t axis_count = 0;
    int32_t bucket_count;
    const as_trace *trace;
    as_buckets first = {0};
    AS_TRY(as_request_int32(query, "buckets", 1, AS_MAX_ADVISED_BUCKETS, DEFAULT_BUCKETS, &bucket_count));
    AS_TRY(choose_axes(query, axes, &axis_count, &trace));
    as_json_open_object(out, NULL, AS_JSON_LINES);
    as_json_put_integer(out, "calls", trace->row_count);
    as_json_open_array(out, "axes", AS_JSON_LINES);
    for (int32_t i = 0; i < axis_count; i++) {
        as_buckets advice;
        AS_TRY(put_advice(query, trace, axes[i], bucket_count, i == 0 ? &first : &advice));
    }
    as_json_close(out);
    as_json_put_integers(out, "bounds", first.bounds, first.bound_count);
    put_skipped_columns(out, trace);
    as_json_close(out);
    return AS_OK;
}

/* Rows at random, with the columns that hold only sizes. */
as_status as_query_draw(as_query *query) {
    const as_trace *trace;
    int32_t count;
    int32_t seed;
    AS_TRY(as_request_int32(query, "count", 1, AS_MAX_ITEMS, 1, &count));
    AS_TRY(as_request_int32(query, "seed", 0, INT32_MAX, 0, &seed));
    AS_TRY(as_document_trace(query->documents[0], NULL, 0, &trace, query->error));
    as_json_open_array(query->out, NULL, AS_JSON_LINES);
    for (int32_t i = 0; i < count; i++) {
        uint64_t row = as_hash_word(as_mix((uint64_t)seed), (uint64_t)i) % (uint64_t)trace->row_count;
        as_json_open_object(query->out, NULL, AS_JSON_INLINE);
        for (int32_t column = 0; column < trace->column_count; column++) {
            as_json_put_integer(query->out, trace->columns[column].name, trace->columns[column].values[row]);
        }
        as_json_close(query->out);
    }
    as_json_close(query->out);
    return AS_OK;
}
