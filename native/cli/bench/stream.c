/* The benchmark of a trace: one session, a new size, or a new batch, on every call. */
#include <inttypes.h>
#include <stdio.h>

#include "core/base/integer.h"
#include "core/trace/trace.h"
#include "native/cli/batches.h"
#include "native/cli/bench/bench.h"
#include "native/runtime/trial/ports.h"
#include "native/system/clock.h"

typedef struct stream_times {
    int32_t count, item_count;
    double *host_us;   /* by call: until as_session_run returns */
    double *result_us; /* until the result is there */
    double mean_us, repeated_mean_us;
    double create_us, first_result_us;
} stream_times;

/* The memory of the item at one place in each call. */
typedef struct place {
    as_ports ports;
    as_results results;
    int64_t axes[AS_MAX_AXES];
} place;

typedef struct feed {
    cli_calls calls;
    place *places;
    as_item *items;
} feed;

/* Gives the call's items their axes, and returns their number. */
static int32_t load_call(const cli *context, const feed *from, int32_t call) {
    const int32_t *starts = from->calls.starts;
    for (int32_t i = 0; i < starts[call + 1] - starts[call]; i++) {
        place *item = &from->places[i];
        cli_trace_row(context, starts[call] + i, item->axes);
        from->items[i] = as_ports_item(&item->ports, item->axes, &item->results);
    }
    return starts[call + 1] - starts[call];
}

static as_status timed_call(cli *context, const feed *from, int32_t call, double *host_us, double *result_us,
                            as_error *error) {
    int32_t count = load_call(context, from, call);
    bool is_batch = cli_has_batches(context);
    double start_us = as_clock_us();
    AS_TRY(is_batch ? as_ports_run_many(context->lab, context->session, from->items, count, error)
                    : as_ports_run(&from->places->ports, context->session, from->places->axes, error));
    *host_us = as_clock_us() - start_us;
    AS_TRY(as_device_finish(context->device, context->lab->stream, error));
    *result_us = as_clock_us() - start_us;
    return AS_OK;
}

static as_status make_room(cli *context, const feed *from, int32_t call_count, as_error *error) {
    for (int32_t i = 0; i < from->calls.most_items; i++) {
        AS_TRY(as_ports_create(context->lab, context->network, &from->places[i].ports, error));
    }
    for (int32_t call = 0; call < call_count; call++) {
        for (int32_t i = load_call(context, from, call) - 1; i >= 0; i--) {
            AS_TRY(as_ports_reserve(&from->places[i].ports, from->places[i].axes, error));
        }
    }
    return as_device_finish(context->device, context->lab->stream, error);
}

static as_status time_calls(cli *context, const feed *from, stream_times *times, as_session_stats *stats,
                            as_error *error) {
    AS_TRY(make_room(context, from, times->count, error));
    for (int32_t call = 0; call < times->count; call++) {
        AS_TRY(timed_call(context, from, call, &times->host_us[call], &times->result_us[call], error));
        times->mean_us += times->result_us[call] / times->count;
    }
    times->first_result_us = times->create_us + times->result_us[0];
    as_session_get_stats(context->session, stats);
    /* The same sizes again, each timed on a second call that has nothing to update: what a static graph would
     * do. */
    for (int32_t call = 0; call < times->count; call++) {
        double host_us;
        double result_us;
        AS_TRY(timed_call(context, from, call, &host_us, &result_us, error));
        AS_TRY(timed_call(context, from, call, &host_us, &result_us, error));
        times->repeated_mean_us += result_us / times->count;
    }
    return AS_OK;
}

static as_status report(cli *context, stream_times *times, const as_session_stats *stats, int64_t compiled,
                        as_error *error) {
    double host_us = as_summarise(times->host_us, (size_t)times->count).us;
    double median_us = as_summarise(times->result_us, (size_t)times->count).us;
    const struct {
        const char *key, *label;
        double value;
    } figures[] = {
        {"calls", "calls", times->count},
        {"items", "items", times->item_count},
        {"mean_us", "call to result, mean (us)", times->mean_us},
        {"median_us", "call to result, median (us)", median_us},
        {"p99_us", "call to result, 99th percentile (us)",
         times->result_us[(int64_t)times->count * 99 / 100]},
        {"repeated_mean_us", "the same at an unchanged size, mean (us)", times->repeated_mean_us},
        {"host_median_us", "host time of a call, median (us)", host_us},
        {"create_ms", "creating the session (ms)", times->create_us / 1e3},
        {"first_result_ms", "from then on to the first result (ms)", times->first_result_us / 1e3},
        {"compiled_at_creation", "kernels compiled in creating it", (double)compiled},
        {"graphs", "graphs", (double)stats->graphs},
        {"arena_bytes", "arena (bytes)", (double)stats->arena_bytes},
        {"patched_nodes", "nodes updated", (double)stats->patched_nodes},
        {"unplanned_calls", "items that the plan did not cover", (double)stats->unplanned_calls},
        {"fallback_calls", "items on a fallback kernel", (double)stats->fallback_calls},
        {"cudnn_calls", "calls on cuDNN", (double)stats->cudnn_calls},
        {"modules_loaded", "kernels loaded by calls", (double)stats->modules_loaded},
        {"allocations", "allocations by calls", (double)stats->allocations},
        {"instantiations", "instantiations by calls", (double)stats->instantiations},
    };
    as_json_open_object(&context->writer, NULL, AS_JSON_LINES);
    as_json_put_string(&context->writer, "device", as_device_name(context->device));
    if (!context->json) {
        printf("%s on %s\n", context->network->name, as_device_name(context->device));
    }
    for (size_t i = 0; i < AS_COUNT(figures); i++) {
        double value = figures[i].value;
        as_json_put_rounded(&context->writer, figures[i].key, value, 2);
        if (!context->json) {
            printf("  %-42s %12.*f\n", figures[i].label, value != (double)(int64_t)value, value);
        }
    }
    as_json_close(&context->writer);
    return context->json ? cli_answer(context, error) : AS_OK;
}

/* The inputs are made up, so the trace must also say what the data would give. */
static as_status require_columns(const cli *context, as_error *error) {
    for (int32_t i = 0; i < context->network->axis_count; i++) {
        const char *axis = context->network->axes[i];
        if (!as_trace_find(context->trace, axis)) {
            return as_fail(error, AS_INVALID_TRACE, axis,
                           "the trace has no column for \"%s\", a size from data; record one with a session, "
                           "or give its one size, as in --range %s=100",
                           axis, axis);
        }
    }
    return AS_OK;
}

as_status bench_stream(cli *context, as_error *error) {
    AS_TRY(require_columns(context, error));
    feed from;
    AS_TRY(cli_find_calls(context, &from.calls, error));
    int64_t calls = from.calls.count;
    AS_TRY(cli_integer(context, "--calls", 1, INT32_MAX, &calls, error));
    stream_times times = {.count = (int32_t)as_min(calls, from.calls.count)};
    times.item_count = from.calls.starts[times.count];
    from.places = AS_NEW(&context->arena, place, (size_t)from.calls.most_items);
    from.items = AS_NEW(&context->arena, as_item, (size_t)from.calls.most_items);
    times.host_us = AS_NEW(&context->arena, double, (size_t)times.count);
    times.result_us = AS_NEW(&context->arena, double, (size_t)times.count);
    if (!from.places || !from.items || !times.host_us || !times.result_us) {
        return as_fail_memory(error);
    }
    int64_t compiled = context->device->compilations;
    double start_us = as_clock_us();
    AS_TRY(cli_open_session(context, error));
    times.create_us = as_clock_us() - start_us;
    compiled = context->device->compilations - compiled;

    AS_TRY(as_lab_create(context->device, &context->lab, error));
    as_session_stats stats = {.struct_size = sizeof stats};
    as_status status = time_calls(context, &from, &times, &stats, error);
    for (int32_t i = 0; i < from.calls.most_items; i++) {
        as_ports_release(&from.places[i].ports);
    }
    return status == AS_OK ? report(context, &times, &stats, compiled, error) : status;
}
