/* How a trace's calls fall on a plan's groups. */
#include <string.h>

#include "core/network/ragged.h"
#include "core/report/query.h"
#include "core/trace/batching.h"

/*
 * An axis without a column takes the size in the request. Failing that it must not matter to the group. The
 * rows of a plan for batches are items, and there the count and the total are the most that a batch may have.
 */
static as_status find_columns(as_query *query, const as_trace *trace, const as_trace_column **columns,
                              int64_t *axes) {
    const as_plan *plan = query->plan;
    const as_network *network = plan->network;
    uint32_t given;
    uint32_t bucketed = 0;
    AS_TRY(as_request_sizes(query, network, as_json_get(query->request, "sizes"), axes, &given));
    for (int32_t f = 0; f < plan->grouping->feature_count; f++) {
        bucketed |= plan->feature_axes[f];
    }
    for (int32_t i = 0; i < network->axis_count; i++) {
        if (given >> i & 1) {
            continue;
        }
        if (network->is_ragged && (i == as_item_count_axis(network) || i == as_total_size_axis(network))) {
            axes[i] = plan->ranges[i].high;
            continue;
        }
        columns[i] = as_trace_find(trace, network->axes[i]);
        axes[i] = plan->ranges[i].low;
        if (!columns[i] && bucketed >> i & 1 && plan->ranges[i].low != plan->ranges[i].high) {
            return as_fail(
                query->error, AS_INVALID_TRACE, network->axes[i],
                "the plan's groups depend on %s, so it needs a size or a column; the columns are: %s",
                network->axes[i], trace->header);
        }
    }
    return AS_OK;
}

static void count_call(const as_plan *plan, const int64_t *axes, as_coverage *coverage) {
    bool open = false;
    bool far = false;
    for (int32_t f = 0; f < plan->grouping->feature_count; f++) {
        const as_feature *feature = &plan->grouping->features[f];
        int64_t value = as_axes_product(axes, plan->feature_axes[f]);
        int32_t bucket = as_bucket_of(feature->bounds, feature->bound_count, value);
        open |= bucket == feature->bound_count;
        far |= bucket < feature->bound_count && value > 0 && value < feature->bounds[bucket] - value;
    }
    for (int32_t i = 0; i < plan->network->axis_count; i++) {
        coverage->below_calls[i] += axes[i] < plan->ranges[i].low;
        coverage->above_calls[i] += axes[i] > plan->ranges[i].high;
    }
    int32_t group = as_plan_group(plan, axes);
    bool outside = !as_plan_in_ranges(plan, axes);
    coverage->calls++;
    coverage->outside_calls += outside;
    coverage->open_calls += open;
    coverage->far_calls += far;
    coverage->group_calls[group]++;
    coverage->group_outside_calls[group] += outside;
}

static void read_row(const as_trace_column *const *columns, int32_t row, int64_t *axes) {
    for (int32_t i = 0; i < AS_MAX_AXES; i++) {
        axes[i] = columns[i] ? columns[i]->values[row] : axes[i];
    }
}

/* Should the plan have buckets for an item's axes, the batch's largest item stands for it. */
static void count_batches(const as_plan *plan, const as_trace *trace, const as_trace_column *const *columns,
                          const as_trace_column *calls, int64_t *axes, as_coverage *coverage) {
    const as_network *network = plan->network;
    as_batching batching = {.calls = calls,
                            .max_items = axes[as_item_count_axis(network)],
                            .max_total_size = axes[as_total_size_axis(network)]};
    int64_t batch[AS_MAX_AXES];
    int64_t largest = 0;
    for (int32_t row = 0; row < trace->row_count; row++) {
        read_row(columns, row, axes);
        int64_t size = as_axes_product(axes, as_item_size_axes(network));
        bool starts = as_batching_add(&batching, row, size);
        if (starts && row > 0) {
            count_call(plan, batch, coverage);
        }
        if (starts || size > largest) {
            largest = size;
            memcpy(batch, axes, sizeof batch);
        }
        batch[as_item_count_axis(network)] = batching.items;
        batch[as_total_size_axis(network)] = batching.total_size;
        as_clamp_batch_to_plan(plan, batch);
        if (row + 1 == trace->row_count) {
            count_call(plan, batch, coverage);
        }
    }
}

/* Also gives the request's "call_column", or NULL. */
static as_status read_trace(as_query *query, const as_trace **trace, const as_trace_column **calls) {
    const as_network *network = query->plan->network;
    const char *names[AS_MAX_AXES + 1] = {0};
    const char **call_name = &names[network->axis_count];
    memcpy((void *)names, (const void *)network->axes, (size_t)network->axis_count * sizeof *names);
    if (!as_json_is_absent(as_json_get(query->request, "call_column"))) {
        AS_TRY(as_request_fault(as_json_need_string(query->request, "call_column", call_name, query->error),
                                query->error));
    }
    if (*call_name && !network->is_ragged) {
        return as_fail(query->error, AS_INVALID_ARGUMENT, "call_column",
                       "the plan is for single calls, so each row of the trace is a call");
    }
    AS_TRY(as_document_trace(as_request_document(query, AS_DOCUMENT_TRACE), names,
                             network->axis_count + (*call_name != NULL), trace, query->error));
    *calls = NULL;
    return *call_name ? as_trace_need_calls(*trace, *call_name, calls, query->error) : AS_OK;
}

as_status as_find_coverage(as_query *query, as_coverage *out) {
    const as_trace *trace;
    const as_trace_column *calls;
    const as_trace_column *columns[AS_MAX_AXES] = {0};
    int64_t axes[AS_MAX_AXES] = {0};
    AS_TRY(read_trace(query, &trace, &calls));
    AS_TRY(find_columns(query, trace, columns, axes));
    size_t group_count = (size_t)query->plan->group_count;
    *out = (as_coverage){.group_calls = AS_NEW(&query->scratch, int32_t, group_count),
                         .group_outside_calls = AS_NEW(&query->scratch, int32_t, group_count)};
    if (!out->group_calls || !out->group_outside_calls) {
        return as_fail_memory(query->error);
    }
    if (query->plan->network->is_ragged) {
        count_batches(query->plan, trace, columns, calls, axes, out);
        return AS_OK;
    }
    for (int32_t row = 0; row < trace->row_count; row++) {
        read_row(columns, row, axes);
        count_call(query->plan, axes, out);
    }
    return AS_OK;
}

static void put_outside_axes(as_json_writer *out, const as_network *network, const as_coverage *coverage) {
    as_json_open_array(out, "outside_axes", AS_JSON_LINES);
    for (int32_t i = 0; i < network->axis_count; i++) {
        if (coverage->below_calls[i] + coverage->above_calls[i] > 0) {
            as_json_open_object(out, NULL, AS_JSON_INLINE);
            as_json_put_string(out, "axis", network->axes[i]);
            as_json_put_integer(out, "below_calls", coverage->below_calls[i]);
            as_json_put_integer(out, "above_calls", coverage->above_calls[i]);
            as_json_close(out);
        }
    }
    as_json_close(out);
}

as_status as_query_coverage(as_query *query) {
    as_json_writer *out = query->out;
    as_coverage coverage;
    AS_TRY(as_find_coverage(query, &coverage));
    as_json_open_object(out, NULL, AS_JSON_LINES);
    as_json_put_integer(out, "calls", coverage.calls);
    as_json_put_integer(out, "outside_calls", coverage.outside_calls);
    as_json_put_integer(out, "open_calls", coverage.open_calls);
    as_json_put_integer(out, "far_calls", coverage.far_calls);
    as_put_counts(out, "group_calls", coverage.group_calls, query->plan->group_count);
    as_put_counts(out, "group_outside_calls", coverage.group_outside_calls, query->plan->group_count);
    put_outside_axes(out, query->plan->network, &coverage);
    as_json_close(out);
    return AS_OK;
}
