/* From --range, --trace and --buckets to a plan. */
#include <string.h>

#include "core/network/ragged.h"
#include "core/plan/plan.h"
#include "core/trace/advise.h"
#include "native/cli/batches.h"
#include "native/cli/subject.h"
#include "native/system/file.h"

enum {
    BUCKETS_OF_NETWORK = 6,
    /*
     * A single layer gets more buckets than a network. Its best kernel changes with each wave of tiles, no
     * other layer evens that out, and it tunes in seconds.
     */
    BUCKETS_OF_LAYER = 24
};

/* By axis; an axis with no --range has no name. */
static as_status parse_ranges(cli *context, as_range ranges[AS_MAX_AXES], as_error *error) {
    memset(ranges, 0, AS_MAX_AXES * sizeof *ranges);
    const char *text;
    for (int32_t i = 0; (text = cli_value(context, "--range", i)); i++) {
        as_range range;
        const char *rest;
        AS_TRY(cli_split_pair(context, "--range", text, &range.axis, &rest, error));
        bool read = cli_take_integer(&rest, &range.low);
        range.high = range.low;
        if (read && *rest == ':') {
            rest++;
            read = cli_take_integer(&rest, &range.high);
        }
        if (!read || *rest) {
            return cli_misuse(context, error, "--range",
                              "--range is \"%s\"; it must be as height=200:1333 or batch=8", text);
        }
        int32_t axis = as_network_find_axis(context->network, range.axis, error);
        if (axis == AS_NONE) {
            return AS_INVALID_ARGUMENT;
        }
        if (ranges[axis].axis) {
            return cli_misuse(context, error, "--range", "the axis \"%s\" has two ranges", range.axis);
        }
        ranges[axis] = range;
    }
    return AS_OK;
}

as_status cli_open_trace(cli *context, as_error *error) {
    const as_network *network = context->network;
    const char *path = cli_value(context, "--trace", 0);
    as_range ranges[AS_MAX_AXES];
    AS_TRY(parse_ranges(context, ranges, error));
    if (!path || context->trace) {
        return AS_OK;
    }
    if (network->axis_count == 0) {
        return as_fail(error, AS_INVALID_ARGUMENT, "--trace",
                       "the network's sizes are all fixed; --free-axis lets some change");
    }
    as_text text = {0};
    AS_TRY(as_file_read(path, AS_TRACE_MAX_BYTES, &text, error));
    const char *names[AS_MAX_AXES + 1];
    memcpy((void *)names, (const void *)network->axes, sizeof network->axes);
    names[network->axis_count] = cli_value(context, "--call-column", 0);
    int32_t name_count = network->axis_count + (names[network->axis_count] != NULL);
    as_status status = as_trace_read(text.data, text.bytes, names, name_count, &context->trace, error);
    as_text_release(&text);
    AS_TRY(cli_in_file(path, status, error));
    for (int32_t i = 0; i < network->axis_count; i++) {
        const char *axis = network->axes[i];
        if (as_trace_find(context->trace, axis)) {
            continue;
        }
        bool has_one_size = ranges[i].axis && ranges[i].low == ranges[i].high;
        if (!has_one_size && i >= as_given_axis_count(network)) {
            continue;
        }
        if (!has_one_size) {
            return as_fail(error, AS_INVALID_TRACE, axis,
                           "%s has no column \"%s\" (it has %s); give its one size, as in --range %s=1", path,
                           axis, context->trace->header, axis);
        }
        AS_TRY(as_trace_add_constant(context->trace, axis, ranges[i].low, error));
    }
    return AS_OK;
}

void cli_trace_row(const cli *context, int32_t row, int64_t *axes) {
    for (int32_t i = 0; i < context->network->axis_count; i++) {
        const as_trace_column *column = as_trace_find(context->trace, context->network->axes[i]);
        axes[i] = column ? column->values[row] : 0;
    }
}

static as_status parse_buckets(cli *context, const char *text, as_buckets *out, as_error *error) {
    const char *rest;
    AS_TRY(cli_split_pair(context, "--buckets", text, &out->axis, &rest, error));
    int64_t *bounds = AS_NEW(&context->arena, int64_t, strlen(rest));
    if (!bounds) {
        return as_fail_memory(error);
    }
    out->bounds = bounds;
    out->bound_count = 0;
    while (cli_take_integer(&rest, &bounds[out->bound_count++])) {
        if (*rest == '\0') {
            return AS_OK;
        }
        rest += *rest == ',';
    }
    return cli_misuse(context, error, "--buckets", "--buckets is \"%s\"; it must be as frames=200,400,900",
                      text);
}

/* One feature: the product of the lengths that vary in the trace. */
static as_status advise_buckets(cli *context, as_buckets *out, int32_t *count, as_error *error) {
    int64_t bucket_count = as_network_is_one_layer(context->network) ? BUCKETS_OF_LAYER : BUCKETS_OF_NETWORK;
    AS_TRY(cli_integer(context, "--bucket-count", 1, AS_MAX_ADVISED_BUCKETS, &bucket_count, error));
    as_text product = {0};
    for (int32_t i = 0; i < context->network->axis_count; i++) {
        const as_trace_column *column = as_trace_find(context->trace, context->network->axes[i]);
        const as_axis_source *source = &context->network->axis_sources[i];
        if (column && column->low != column->high && !source->is_element && !source->is_count) {
            as_text_print(&product, "%s%s", product.bytes ? "*" : "", context->network->axes[i]);
        }
    }
    *count = product.bytes > 0;
    const char *axis = product.failed ? NULL : as_arena_string(&context->arena, product.data, product.bytes);
    as_text_release(&product);
    if (!axis) {
        return as_fail_memory(error);
    }
    return *count ? as_trace_advise(&context->arena, context->trace, axis, (int32_t)bucket_count, out, error)
                  : AS_OK;
}

/* An axis that has neither --range nor a column is left out, if it is from data or its range is `known`. */
static as_status find_ranges(cli *context, bool known, as_range *ranges, int32_t *count, as_error *error) {
    const as_network *network = context->network;
    AS_TRY(cli_open_trace(context, error));
    AS_TRY(parse_ranges(context, ranges, error));
    *count = 0;
    for (int32_t i = 0; i < network->axis_count; i++) {
        const char *axis = network->axes[i];
        const as_trace_column *column = context->trace ? as_trace_find(context->trace, axis) : NULL;
        if (ranges[i].axis) {
            ranges[(*count)++] = ranges[i];
        } else if (column) {
            ranges[(*count)++] = (as_range){axis, column->low, column->high};
        } else if (!known && i < as_given_axis_count(network) &&
                   !(network->streaming && as_is_stream_axis(axis))) {
            return cli_misuse(context, error, axis,
                              "the axis \"%s\" needs its sizes: give --range %s=LOW:HIGH, or --trace", axis,
                              axis);
        }
    }
    return cli_add_batch_ranges(context, ranges, count, error);
}

/* Without --buckets, a trace gives them if `advises`. */
static as_status find_buckets(cli *context, bool advises, as_buckets **out, int32_t *count, as_error *error) {
    as_buckets *buckets = *out = AS_NEW(&context->arena, as_buckets, (size_t)context->given_count + 1);
    if (!buckets) {
        return as_fail_memory(error);
    }
    *count = 0;
    for (const char *text; (text = cli_value(context, "--buckets", *count)); ++*count) {
        AS_TRY(parse_buckets(context, text, &buckets[*count], error));
    }
    if (cli_has_batches(context) && cli_flag(context, "--bucket-count")) {
        return cli_misuse(
            context, error, "--bucket-count",
            "batches are grouped by their item count and total size, in buckets that double; for "
            "others give --buckets %s=B,B,.. and not --bucket-count",
            AS_TOTAL_SIZE);
    }
    if (*count == 0 && context->trace && advises && !cli_has_batches(context)) {
        return advise_buckets(context, buckets, count, error);
    }
    if (cli_flag(context, "--bucket-count")) {
        return cli_misuse(context, error, "--bucket-count",
                          "--bucket-count goes with --trace, and not with --buckets");
    }
    return AS_OK;
}

as_status cli_new_plan(cli *context, as_plan **out, as_error *error) {
    as_range ranges[AS_MAX_AXES + AS_RAGGED_AXES];
    as_buckets *buckets;
    int32_t count;
    int32_t range_count;
    AS_TRY(find_ranges(context, false, ranges, &range_count, error));
    AS_TRY(find_buckets(context, true, &buckets, &count, error));
    return as_plan_create(context->network, ranges, range_count, buckets, count, out, error);
}

as_status cli_widen_plan(cli *context, as_error *error) {
    as_range ranges[AS_MAX_AXES + AS_RAGGED_AXES];
    as_buckets *buckets;
    int32_t count;
    int32_t range_count;
    AS_TRY(find_ranges(context, true, ranges, &range_count, error));
    AS_TRY(find_buckets(context, cli_flag(context, "--bucket-count"), &buckets, &count, error));
    return as_plan_widen(context->plan, context->network, ranges, range_count, buckets, count, error);
}
