/*
 * Ragged batches in f16, each of another mix of a trace's sizes, beside a uniform batch of the same total
 * size and beside one call for each item. It prints one row of Markdown, with mean milliseconds from call to
 * result.
 *
 *   bench_networks_ragged MODEL.onnx TRACE.csv [--count 32] [--variants N] [--singles] [--plan FILE]
 *
 * The model's first axis is its batch, and the trace has a column for each other. --singles also tunes for
 * single calls. --plan keeps the plan for batches.
 */
#include <getopt.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "anyshape/model.h"
#include "core/base/dtype.h"
#include "core/base/integer.h"
#include "core/trace/trace.h"
#include "native/runtime/trial/ports.h"
#include "native/system/clock.h"
#include "native/system/file.h"

enum {
    MIXES = 8,
    ROUNDS = 6 /* the first is not counted */
};

typedef struct mix {
    int64_t axes[AS_MAX_ITEMS][AS_MAX_AXES];
    int64_t total_size;
} mix;

typedef struct bench {
    int32_t count;
    as_tune_options tuning;
    bool times_singles;
    const char *plan_path;

    as_network *network;
    as_device *device;
    as_lab *lab;
    as_trace *trace;
    mix mixes[MIXES];
    as_ports ports[AS_MAX_ITEMS]; /* each with room for its item of every mix */
    as_item items[AS_MAX_ITEMS];
} bench;

typedef struct times {
    double ms, host_us;
} times;

static int64_t size_of(const bench *run, const int64_t *axes) {
    int64_t size = 1;
    for (int32_t i = 1; i < run->network->axis_count; i++) {
        size *= axes[i];
    }
    return size;
}

static void take_row(const bench *run, int32_t row, int64_t *axes) {
    axes[0] = 1;
    for (int32_t i = 1; i < run->network->axis_count; i++) {
        axes[i] = as_trace_find(run->trace, run->network->axes[i])->values[row % run->trace->row_count];
    }
}

static as_status read_trace(bench *run, const char *path, as_error *error) {
    as_text text = {0};
    int32_t columns = run->network->axis_count - 1;
    AS_TRY(as_file_read(path, AS_TRACE_MAX_BYTES, &text, error));
    as_status status =
        as_trace_read(text.data, text.bytes, run->network->axes + 1, columns, &run->trace, error);
    as_text_release(&text);
    AS_TRY(status);
    return columns > 0 && run->trace->column_count == columns
               ? AS_OK
               : as_fail(error, AS_INVALID_TRACE, path,
                         "the trace needs a column for each axis but the first");
}

static as_status draw_mixes(bench *run, as_error *error) {
    for (int32_t i = 0; i < run->count; i++) {
        as_ports *ports = &run->ports[i];
        AS_TRY(as_ports_create(run->lab, run->network, ports, error));
        for (int32_t m = 0; m < MIXES; m++) {
            take_row(run, m * run->count + i, run->mixes[m].axes[i]);
            run->mixes[m].total_size += size_of(run, run->mixes[m].axes[i]);
            AS_TRY(as_ports_reserve(ports, run->mixes[m].axes[i], error));
        }
        run->items[i] = (as_item){NULL, (const void *const *)ports->pointers,
                                  ports->pointers + run->network->input_count, NULL};
    }
    return AS_OK;
}

static as_status open_tuned(bench *run, const as_range *ranges, int32_t range_count, const char *plan_path,
                            as_session **out, as_error *error) {
    as_plan *plan;
    AS_TRY(as_plan_create(run->network, ranges, range_count, NULL, 0, &plan, error));
    run->tuning.checkpoint_path = plan_path;
    as_status status = as_tune(plan, run->network, run->device, &run->tuning, error);
    if (status == AS_OK) {
        status = as_session_create(run->network, run->device, plan, NULL, out, error);
    }
    as_plan_destroy(plan);
    return status;
}

/* Gives the place after them. */
static as_range *list_item_ranges(const bench *run, as_range *out) {
    *out++ = (as_range){run->network->axes[0], 1, 1};
    for (int32_t i = 1; i < run->network->axis_count; i++) {
        const as_trace_column *column = as_trace_find(run->trace, run->network->axes[i]);
        *out++ = (as_range){run->network->axes[i], column->low, column->high};
    }
    return out;
}

typedef as_status caller(bench *run, as_session *session, const void *context, int32_t number,
                         as_error *error);

static as_status time_calls(bench *run, caller *call, as_session *session, const void *context, times *out,
                            as_error *error) {
    *out = (times){0};
    for (int32_t i = 0; i < ROUNDS * MIXES; i++) {
        double start_us = as_clock_us();
        AS_TRY(call(run, session, context, i % MIXES, error));
        double queued_us = as_clock_us();
        AS_TRY(as_device_finish(run->device, run->lab->stream, error));
        double share = i < MIXES ? 0 : 1.0 / ((ROUNDS - 1) * MIXES);
        out->ms += share * (as_clock_us() - start_us) / 1e3;
        out->host_us += share * (queued_us - start_us);
    }
    return AS_OK;
}

static as_status call_ragged(bench *run, as_session *session, const void *context, int32_t number,
                             as_error *error) {
    (void)context;
    for (int32_t i = 0; i < run->count; i++) {
        run->items[i].axes = run->mixes[number].axes[i];
    }
    return as_session_run_many(session, run->items, run->count, run->lab->stream, error);
}

static as_status call_singly(bench *run, as_session *session, const void *context, int32_t number,
                             as_error *error) {
    (void)context;
    for (int32_t i = 0; i < run->count; i++) {
        AS_TRY(as_ports_run(&run->ports[i], session, run->mixes[number].axes[i], error));
    }
    return AS_OK;
}

typedef struct uniform_call {
    as_ports ports;
    int64_t axes[AS_MAX_AXES];
} uniform_call;

static as_status call_uniform(bench *run, as_session *session, const void *context, int32_t number,
                              as_error *error) {
    (void)run, (void)number;
    const uniform_call *call = context;
    return as_ports_run(&call->ports, session, call->axes, error);
}

static double mean_total(const bench *run) {
    double total = 0;
    for (int32_t m = 0; m < MIXES; m++) {
        total += (double)run->mixes[m].total_size / MIXES;
    }
    return total;
}

/* At the trace's size that is nearest to the mean, with a plan for just that. The time is scaled to the mean.
 */
static as_status time_uniform(bench *run, double *ms, as_error *error) {
    uniform_call call = {0};
    double mean = mean_total(run) / run->count;
    int32_t nearest = 0;
    for (int32_t row = 0; row < run->trace->row_count; row++) {
        int64_t axes[AS_MAX_AXES];
        take_row(run, nearest, call.axes);
        take_row(run, row, axes);
        nearest = fabs((double)size_of(run, axes) - mean) < fabs((double)size_of(run, call.axes) - mean)
                      ? row
                      : nearest;
    }
    take_row(run, nearest, call.axes);
    call.axes[0] = run->count;
    as_range ranges[AS_MAX_AXES];
    for (int32_t i = 0; i < run->network->axis_count; i++) {
        ranges[i] = (as_range){run->network->axes[i], call.axes[i], call.axes[i]};
    }
    as_session *session = NULL;
    times found = {0};
    as_status status = as_ports_create(run->lab, run->network, &call.ports, error);
    status = status == AS_OK ? as_ports_reserve(&call.ports, call.axes, error) : status;
    status =
        status == AS_OK ? open_tuned(run, ranges, run->network->axis_count, NULL, &session, error) : status;
    status = status == AS_OK ? time_calls(run, call_uniform, session, &call, &found, error) : status;
    *ms = found.ms * mean / (double)size_of(run, call.axes);
    as_session_destroy(session);
    as_ports_release(&call.ports);
    return status;
}

/* Of the last item's first output, which both forms of call leave in the same place. */
static as_status compare_with_single(bench *run, as_session *ragged, as_session *single, double *out,
                                     as_error *error) {
    as_ports *ports = &run->ports[run->count - 1];
    const int64_t *axes = run->mixes[0].axes[run->count - 1];
    AS_TRY(as_ports_reserve(ports, axes, error));
    const as_port *port = &ports->shapes[run->network->input_count];
    const void *results = ports->pointers[run->network->input_count];
    char *got = as_arena_allocate(&ports->arena, 2, port->bytes);
    AS_TRY(got ? call_ragged(run, ragged, NULL, 0, error) : as_fail_memory(error));
    AS_TRY(as_device_download(run->device, got, results, port->bytes, run->lab->stream, error));
    AS_TRY(as_ports_run(ports, single, axes, error));
    AS_TRY(as_device_download(run->device, got + port->bytes, results, port->bytes, run->lab->stream, error));
    double difference = 0;
    double size = 0;
    for (int64_t i = 0; i < (int64_t)(port->bytes / as_dtype_bytes(port->dtype)); i++) {
        double want = as_element_load(got + port->bytes, port->dtype, i);
        difference += pow(as_element_load(got, port->dtype, i) - want, 2);
        size += want * want;
    }
    *out = sqrt(difference / size);
    return *out < 0.05 ? AS_OK
                       : as_fail(error, AS_WRONG_RESULT, "", "an item differs from its own call by %g", *out);
}

static as_status race(bench *run, as_session **sessions, as_error *error) {
    as_range ranges[AS_MAX_AXES + 2];
    as_range *added = list_item_ranges(run, ranges);
    added[0] = (as_range){AS_ITEM_COUNT, run->count, run->count};
    added[1] = (as_range){AS_TOTAL_SIZE, INT64_MAX, 0};
    for (int32_t m = 0; m < MIXES; m++) {
        added[1].low = as_min(added[1].low, run->mixes[m].total_size);
        added[1].high = as_max(added[1].high, run->mixes[m].total_size);
    }
    int32_t axis_count = run->network->axis_count;
    AS_TRY(open_tuned(run, ranges, axis_count + 2, run->plan_path, &sessions[0], error));
    AS_TRY(run->times_singles
               ? open_tuned(run, ranges, axis_count, NULL, &sessions[1], error)
               : as_session_create(run->network, run->device, NULL, NULL, &sessions[1], error));
    double difference;
    double uniform_ms;
    times ragged;
    times singles = {NAN, NAN};
    AS_TRY(compare_with_single(run, sessions[0], sessions[1], &difference, error));
    AS_TRY(time_calls(run, call_ragged, sessions[0], NULL, &ragged, error));
    AS_TRY(run->times_singles ? time_calls(run, call_singly, sessions[1], NULL, &singles, error) : AS_OK);
    AS_TRY(time_uniform(run, &uniform_ms, error));
    as_session_stats stats = AS_SESSION_STATS_INIT;
    as_session_get_stats(sessions[0], &stats);
    printf(
        "| Model | Ragged | Uniform | Ratio | Single calls | Host, us | Difference | Arena, MiB | Set-ups |\n"
        "| %s | %.3f | %.3f | %.2f | %.3f | %.0f | %.1e | %" PRIu64 " | %" PRIu64 " |\n",
        run->network->name, ragged.ms, uniform_ms, ragged.ms / uniform_ms, singles.ms, ragged.host_us,
        difference, stats.arena_bytes >> 20, stats.allocations + stats.instantiations + stats.modules_loaded);
    return AS_OK;
}

static as_status run_bench(bench *run, char **paths, as_session **sessions, as_error *error) {
    as_model_options options = AS_MODEL_OPTIONS_INIT;
    options.precision = AS_PRECISION_F16;
    AS_TRY(as_network_from_onnx(paths[0], &options, &run->network, error));
    AS_TRY(read_trace(run, paths[1], error));
    AS_TRY(as_device_open("auto", NULL, &run->device, error));
    AS_TRY(as_lab_create(run->device, &run->lab, error));
    AS_TRY(draw_mixes(run, error));
    return race(run, sessions, error);
}

static bool parse_command(int argc, char **argv, bench *run) {
    static const struct option known[] = {{"count", required_argument, NULL, 'c'},
                                          {"variants", required_argument, NULL, 'v'},
                                          {"singles", no_argument, NULL, 's'},
                                          {"plan", required_argument, NULL, 'p'},
                                          {0}};
    int letter = 0;
    while ((letter = getopt_long(argc, argv, "", known, NULL)) != -1 && letter != '?') {
        if (letter == 'c') {
            run->count = (int32_t)as_clamp(strtol(optarg, NULL, 10), 1, AS_MAX_ITEMS);
        } else if (letter == 'v') {
            run->tuning.max_variants = (uint32_t)strtoul(optarg, NULL, 10);
        }
        run->times_singles |= letter == 's';
        run->plan_path = letter == 'p' ? optarg : run->plan_path;
    }
    return letter == -1 && argc - optind == 2;
}

int main(int argc, char **argv) {
    static bench run;
    run.count = 32;
    run.tuning = (as_tune_options)AS_TUNE_OPTIONS_INIT;
    if (!parse_command(argc, argv, &run)) {
        fprintf(stderr,
                "usage: %s MODEL.onnx TRACE.csv [--count N] [--variants N] [--singles] [--plan FILE]\n",
                argv[0]);
        return 2;
    }
    as_session *sessions[2] = {NULL, NULL};
    as_error error;
    as_status status = run_bench(&run, argv + optind, sessions, &error);
    if (status != AS_OK) {
        fprintf(stderr, "%s\n", error.message);
    }
    as_session_destroy(sessions[0]);
    as_session_destroy(sessions[1]);
    for (int32_t i = 0; i < run.count; i++) {
        as_ports_release(&run.ports[i]);
    }
    as_lab_destroy(run.lab);
    as_trace_free(run.trace);
    as_network_free(run.network);
    as_device_close(run.device);
    return status != AS_OK;
}
