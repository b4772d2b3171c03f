#include "native/cli/batches.h"

#include <inttypes.h>

#include "core/network/ragged.h"
#include "core/plan/plan.h"
#include "core/trace/batching.h"
#include "native/cli/subject.h"

static bool has_ragged_plan(const cli *context) {
    return context->plan && context->plan->network->is_ragged;
}

bool cli_has_batches(const cli *context) {
    return cli_flag(context, "--max-items") || cli_flag(context, "--call-column") || has_ragged_plan(context);
}

/* A limit that is not given stays as it is. */
static as_status parse_limits(cli *context, as_batching *out, as_error *error) {
    if (cli_flag(context, "--max-total-size") && !cli_has_batches(context)) {
        return cli_misuse(context, error, "--max-total-size",
                          "--max-total-size bounds a batch, so it needs --max-items or --call-column");
    }
    const char *column = cli_value(context, "--call-column", 0);
    if (column && !context->trace) {
        return cli_misuse(context, error, "--call-column", "--call-column names a column of a --trace");
    }
    AS_TRY(column ? as_trace_need_calls(context->trace, column, &out->calls, error) : AS_OK);
    AS_TRY(cli_integer(context, "--max-items", 1, AS_MAX_ITEMS, &out->max_items, error));
    return cli_integer(context, "--max-total-size", 1, AS_MAX_TENSOR_BYTES, &out->max_total_size, error);
}

static int64_t item_size(const cli *context, int32_t row) {
    int64_t axes[AS_MAX_AXES];
    cli_trace_row(context, row, axes);
    return as_min(as_axes_product(axes, as_given_length_axes(context->network)), AS_MAX_TENSOR_BYTES);
}

static as_status cut_trace(cli *context, as_batching batching, cli_calls *out, as_error *error) {
    int32_t row_count = context->trace->row_count;
    *out = (cli_calls){.starts = AS_NEW(&context->arena, int32_t, (size_t)row_count + 1)};
    if (!out->starts) {
        return as_fail_memory(error);
    }
    for (int32_t row = 0; row < row_count; row++) {
        if (as_batching_add(&batching, row, item_size(context, row))) {
            out->starts[out->count++] = row;
        }
        if (batching.items > AS_MAX_ITEMS) {
            return as_fail(error, AS_LIMIT_EXCEEDED, batching.calls->name,
                           "%s %" PRId64
                           " has over %d rows, from row %d on, which is the most items in a batch",
                           batching.calls->name, batching.calls->values[row], AS_MAX_ITEMS,
                           out->starts[out->count - 1] + 1);
        }
        out->most_items = (int32_t)as_max(out->most_items, batching.items);
        out->most_total_size = as_max(out->most_total_size, batching.total_size);
    }
    out->starts[out->count] = row_count;
    return AS_OK;
}

as_status cli_find_calls(cli *context, cli_calls *out, as_error *error) {
    as_batching batching = {.max_items = 1, .max_total_size = INT64_MAX};
    if (has_ragged_plan(context)) {
        const as_plan *plan = context->plan;
        batching.max_items = plan->ranges[as_item_count_axis(plan->network)].high;
        batching.max_total_size = plan->ranges[as_total_size_axis(plan->network)].high;
    }
    AS_TRY(parse_limits(context, &batching, error));
    return cut_trace(context, batching, out, error);
}

/* The largest sum over so many rows in a run. A trace with fewer rows is gone through again. */
static int64_t largest_run(const cli *context, int64_t items) {
    int32_t row_count = context->trace->row_count;
    int64_t sum = 0;
    int64_t largest = 0;
    for (int64_t i = 0; i < as_max(row_count, items); i++) {
        sum += item_size(context, (int32_t)(i % row_count));
        sum -= i >= items ? item_size(context, (int32_t)(i - items)) : 0;
        largest = as_max(largest, sum);
    }
    return largest;
}

/* Sets the limits that are 0. The total gets a quarter more, as later calls will mix the items otherwise. */
static as_status fit_limits(cli *context, as_batching *limits, as_error *error) {
    int64_t total = 0;
    if (limits->calls) {
        cli_calls calls;
        AS_TRY(cut_trace(context, *limits, &calls, error));
        limits->max_items = limits->max_items ? limits->max_items : calls.most_items;
        total = calls.most_total_size;
    }
    if (limits->max_total_size == 0 && limits->max_items > 0) {
        total = limits->calls && !cli_flag(context, "--max-items")
                    ? total
                    : as_max(total, largest_run(context, limits->max_items));
        limits->max_total_size = as_clamp(total + total / 4, 1, AS_MAX_TENSOR_BYTES);
    }
    return AS_OK;
}

as_status cli_add_batch_ranges(cli *context, as_range *ranges, int32_t *count, as_error *error) {
    as_batching limits = {0};
    AS_TRY(parse_limits(context, &limits, error));
    AS_TRY(context->trace ? fit_limits(context, &limits, error) : AS_OK);
    if (limits.max_items > 0) {
        ranges[(*count)++] = (as_range){AS_ITEM_COUNT, 1, limits.max_items};
    }
    if (limits.max_total_size > 0) {
        ranges[(*count)++] = (as_range){AS_TOTAL_SIZE, 0, limits.max_total_size};
    }
    return AS_OK;
}
