/* anyshape demo: tunes a plan, runs a stream of changing sizes from it, and checks results against float64.
 */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/base/dtype.h"
#include "core/base/hash.h"
#include "core/base/integer.h"
#include "core/trace/advise.h"
#include "native/cli/conv_spec.h"
#include "native/cli/subject.h"
#include "native/cli/vocoder.h"
#include "native/runtime/trial/measure.h"
#include "native/runtime/trial/ports.h"
#include "native/system/clock.h"
#include "native/system/file.h"

enum {
    SYNTHETIC_CALLS = 40,
    MOST_CALLS = 200,
    CHECKED_CALLS = 6,
    BUCKETS = 4
};

typedef struct demo {
    cli *context;
    bool is_vocoder;
    const char *plan_path;
    as_ports ports;
    int32_t calls;
    double *us; /* by call */
    const int64_t *axes;
} demo;

static const char image_layer[] = "pass=dgrad c=3 k=32 filter=3 n=1";

/* Lengths as of spoken sentences: many short ones, and a few long. */
static void write_synthetic(as_text *text) {
    as_text_print(text, "frames\n");
    for (uint64_t call = 0; call < SYNTHETIC_CALLS; call++) {
        uint64_t bits = as_hash_word(2024, call);
        as_text_print(text, "%d\n", 20 + (int)(bits % 100 + (bits >> 20) % 15 * ((bits >> 40) % 15)));
    }
}

static as_status read_stream(demo *show, as_error *error) {
    static const char *const axes[] = {"frames", "height", "width"};
    cli *context = show->context;
    const char *path = cli_value(context, "--trace", 0);
    as_text text = {0};
    if (path) {
        AS_TRY(as_file_read(path, AS_TRACE_MAX_BYTES, &text, error));
    } else {
        write_synthetic(&text);
    }
    as_status status =
        text.failed ? as_fail_memory(error)
                    : as_trace_read(text.data, text.bytes, axes, AS_COUNT(axes), &context->trace, error);
    as_text_release(&text);
    AS_TRY(cli_in_file(path ? path : "", status, error));
    show->is_vocoder = as_trace_find(context->trace, "frames") != NULL;
    if (!show->is_vocoder &&
        !(as_trace_find(context->trace, "height") && as_trace_find(context->trace, "width"))) {
        return as_fail(error, AS_INVALID_TRACE, path,
                       "%s needs the column frames, or both height and width; it has %s", path,
                       context->trace->header);
    }
    show->calls = (int32_t)as_min(context->trace->row_count, MOST_CALLS);
    show->us = AS_NEW(&context->arena, double, (size_t)show->calls);
    return show->us ? AS_OK : as_fail_memory(error);
}

static as_status make_network(const demo *show, as_error *error) {
    if (show->is_vocoder) {
        return cli_vocoder(AS_PRECISION_F32, &show->context->network, error);
    }
    as_conv conv;
    AS_TRY(cli_parse_conv(image_layer, &conv, error));
    return as_network_from_conv(&conv, &show->context->network, error);
}

/* The session runs from the file, as a server would. */
static as_status make_plan(const demo *show, int64_t *timed, as_error *error) {
    cli *context = show->context;
    as_range ranges[2];
    as_buckets buckets;
    for (int32_t i = 0; i < context->network->axis_count; i++) {
        const as_trace_column *column = as_trace_find(context->trace, context->network->axes[i]);
        ranges[i] = (as_range){column->name, column->low, column->high};
    }
    AS_TRY(as_trace_advise(&context->arena, context->trace, show->is_vocoder ? "frames" : "height*width",
                           BUCKETS, &buckets, error));
    AS_TRY(as_plan_create(context->network, ranges, context->network->axis_count, &buckets, 1, &context->plan,
                          error));
    as_tune_options options = AS_TUNE_OPTIONS_INIT;
    options.checkpoint_path = show->plan_path;
    options.max_variants = 4;
    AS_TRY(cli_tune_plan(context, options, timed, error));
    as_plan_destroy(context->plan);
    return as_plan_load(show->plan_path, &context->plan, error);
}

static as_status run_stream(demo *show, as_error *error) {
    cli *context = show->context;
    for (int32_t call = 0; call < show->calls; call++) {
        int64_t axes[AS_MAX_AXES];
        cli_trace_row(context, call, axes);
        AS_TRY(as_ports_reserve(&show->ports, axes, error));
        AS_TRY(as_device_finish(context->device, context->lab->stream, error));
        double start_us = as_clock_us();
        AS_TRY(as_ports_run(&show->ports, context->session, axes, error));
        AS_TRY(as_device_finish(context->device, context->lab->stream, error));
        show->us[call] = as_clock_us() - start_us;
    }
    return AS_OK;
}

static as_status compare_audio(demo *show, float *mel, float *audio, double *reference, double *relative,
                               as_error *error) {
    const as_ports *ports = &show->ports;
    as_lab *lab = ports->lab;
    AS_TRY(as_ports_run(ports, show->context->session, show->axes, error));
    AS_TRY(
        as_device_download(lab->device, mel, ports->pointers[0], ports->shapes[0].bytes, lab->stream, error));
    AS_TRY(as_device_download(lab->device, audio, ports->pointers[1], ports->shapes[1].bytes, lab->stream,
                              error));
    AS_TRY(cli_vocoder_reference(mel, show->axes[0], reference, error));
    double squares = 0;
    double reference_squares = 0;
    for (int64_t i = 0; i < show->axes[0] * CLI_VOCODER_HOP; i++) {
        squares += (audio[i] - reference[i]) * (audio[i] - reference[i]);
        reference_squares += reference[i] * reference[i];
    }
    *relative = sqrt(squares / reference_squares);
    if (!(*relative <= as_precision_tolerance(AS_PRECISION_F32))) {
        return as_fail(error, AS_WRONG_RESULT, "audio",
                       "at %" PRId64 " frames the error against float64 is %.1e", show->axes[0], *relative);
    }
    return AS_OK;
}

static as_status check_vocoder(demo *show, double *relative, as_error *error) {
    AS_TRY(as_ports_reserve(&show->ports, show->axes, error));
    as_arena scratch = {0};
    size_t frames = (size_t)show->axes[0];
    float *mel = AS_NEW(&scratch, float, frames *CLI_VOCODER_BANDS);
    float *audio = AS_NEW(&scratch, float, frames *CLI_VOCODER_HOP);
    double *reference = AS_NEW(&scratch, double, frames *CLI_VOCODER_HOP);
    as_status status = mel && audio && reference ? compare_audio(show, mel, audio, reference, relative, error)
                                                 : as_fail_memory(error);
    as_arena_release(&scratch);
    return status;
}

static as_status check_conv(const demo *show, double *relative, as_error *error) {
    cli *context = show->context;
    as_trial *trial;
    as_verdict verdict = {0};
    AS_TRY(as_trial_create(context->lab, context->network, 0, show->axes, &(as_trial_options){.seed = 1},
                           &trial, error));
    as_status status = as_trial_check_session(trial, context->session, show->axes, &verdict, error);
    as_trial_destroy(trial);
    *relative = verdict.error;
    return status;
}

static as_status check_calls(demo *show, as_error *error) {
    cli *context = show->context;
    as_json_writer *out = &context->writer;
    if (!context->json) {
        printf("\n  %-6s %-12s %6s %12s %22s\n", "call", show->is_vocoder ? "frames" : "size", "group",
               "time (us)", "error against float64");
    }
    as_json_open_array(out, "checked", AS_JSON_LINES);
    int32_t count = (int32_t)as_min(CHECKED_CALLS, show->calls);
    for (int32_t i = 0; i < count; i++) {
        int32_t call = (i + 1) * show->calls / count - 1;
        int64_t axes[AS_MAX_AXES] = {0};
        double relative = 0;
        cli_trace_row(context, call, axes);
        show->axes = axes;
        as_status status =
            show->is_vocoder ? check_vocoder(show, &relative, error) : check_conv(show, &relative, error);
        show->axes = NULL;
        AS_TRY(status);
        as_json_open_object(out, NULL, AS_JSON_INLINE);
        as_json_put_integers(out, "sizes", axes, context->network->axis_count);
        as_json_put_rounded(out, "us", show->us[call], 1);
        as_json_put_number(out, "error", relative);
        as_json_close(out);
        if (!context->json) {
            char size[48];
            snprintf(size, sizeof size, show->is_vocoder ? "%" PRId64 : "%" PRId64 "x%" PRId64, axes[0],
                     axes[1]);
            printf("  %-6d %-12s %6d %12.0f %22.1e\n", call + 1, size, as_plan_group(context->plan, axes),
                   show->us[call], relative);
        }
    }
    as_json_close(out);
    return AS_OK;
}

static void introduce(const demo *show) {
    cli *context = show->context;
    const char *path = cli_value(context, "--trace", 0);
    as_json_open_object(&context->writer, NULL, AS_JSON_LINES);
    as_json_put_string(&context->writer, "device", as_device_name(context->device));
    as_json_put_boolean(&context->writer, "gpu", as_device_is_gpu(context->device));
    as_json_put_string(&context->writer, "stream", path ? path : "synthetic");
    if (!context->json) {
        printf("Device:  the %s, %s\n", as_device_is_gpu(context->device) ? "GPU" : "CPU",
               as_device_name(context->device));
        show->is_vocoder
            ? printf("Network: a small vocoder with seeded weights, %d layers after fusion, f32\n",
                     context->network->layer_count)
            : printf("Network: one convolution, %s\n", image_layer);
        printf("Stream:  %d calls, %s%s\n", show->calls, path ? "from " : "synthetic (seeded)",
               path ? path : "");
        fflush(stdout);
    }
}

static as_status perform(demo *show, as_error *error) {
    cli *context = show->context;
    AS_TRY(read_stream(show, error));
    AS_TRY(make_network(show, error));
    AS_TRY(cli_open_device(context, error));
    introduce(show);
    int64_t timed;
    double start_us = as_clock_us();
    AS_TRY(make_plan(show, &timed, error));
    if (!context->json) {
        printf("Tuning:  %" PRId64 " candidates checked and timed in %.1f s\n", timed,
               (as_clock_us() - start_us) / 1e6);
    }
    AS_TRY(cli_open_session(context, error));
    AS_TRY(as_lab_create(context->device, &context->lab, error));
    AS_TRY(as_ports_create(context->lab, context->network, &show->ports, error));
    AS_TRY(run_stream(show, error));
    as_session_stats stats = AS_SESSION_STATS_INIT;
    as_session_get_stats(context->session, &stats);
    AS_TRY(check_calls(show, error));

    uint64_t set_ups = stats.modules_loaded + stats.allocations + stats.instantiations;
    as_json_put_integer(&context->writer, "calls", (int64_t)stats.calls);
    as_json_put_integer(&context->writer, "set_ups_during_calls", (int64_t)set_ups);
    as_json_put_string(&context->writer, "plan", show->plan_path);
    as_json_close(&context->writer);
    if (context->json) {
        return cli_answer(context, error);
    }
    printf("\nThe %" PRIu64 " calls updated %" PRIu64
           " graph nodes. They compiled, allocated or instantiated %" PRIu64 " times.\nPlan: %s\n",
           stats.calls, stats.patched_nodes, set_ups, show->plan_path);
    return AS_OK;
}

static as_status run(cli *context, as_error *error) {
    demo show = {.context = context,
                 .plan_path =
                     cli_flag(context, "--output") ? cli_value(context, "--output", 0) : "demo-plan.json"};
    as_status status = perform(&show, error);
    as_ports_release(&show.ports);
    return status;
}

static const struct option known_options[] = {CLI_DEVICE_OPTIONS, CLI_VALUE("trace"), CLI_VALUE("output"),
                                              CLI_COMMON_OPTIONS};

const cli_command cli_demo = {
    .name = "demo",
    .summary = "tune a small network, run changing sizes through it, and check the results",
    .help = "usage: anyshape demo [--trace FILE.csv] [OPTIONS]\n\n"
            "Runs a vocoder-shaped network with seeded weights on a synthetic stream of lengths.\n\n"
            "  --trace FILE          real sizes instead, the first 200 of them: a column frames runs the "
            "vocoder,\n"
            "                        and columns height and width run a convolution over images\n"
            "  --output FILE         the plan (demo-plan.json)\n" CLI_DEVICE_HELP,
    .options = known_options,
    .run = run,
};
