/* What bucketing costs: the plan's choice beside the best candidate for each exact size. */
#include <math.h>
#include <stdio.h>

#include "core/base/integer.h"
#include "core/dispatch/dispatch.h"
#include "core/trace/trace.h"
#include "native/cli/bench/bench.h"
#include "native/runtime/plan_match.h"

static as_status time_layer(bench *run, as_trial *trial, const as_choice *planned, double *planned_us,
                            double *best_us, as_error *error) {
    as_choice best;
    as_result best_result;
    as_result planned_result;
    int32_t failures = 0;
    as_timing_rules rules = bench_rules(trial);
    AS_TRY(bench_best_choice(run, trial, &best, &best_result, &failures, error));
    AS_TRY(as_measure_choice(trial, planned, &rules, &planned_result, error));
    *planned_us += planned_result.time.us;
    *best_us +=
        best_result.time.us > 0 ? fmin(best_result.time.us, planned_result.time.us) : planned_result.time.us;
    return AS_OK;
}

/* How much longer the plan's choices take, over all layers, as a fraction. */
static as_status measure_loss(bench *run, as_dispatch *dispatch, const int64_t *axes, double *loss,
                              as_error *error) {
    cli *context = run->context;
    as_route route;
    AS_TRY(as_dispatch_route(dispatch, axes, AS_FULL_ALIGNMENT_BYTES, &route, error));
    as_trial_options options = as_default_trial_options(context->device);
    double planned_us = 0;
    double best_us = 0;
    for (int32_t i = 0; i < context->network->layer_count; i++) {
        as_trial *trial;
        AS_TRY(as_trial_create(context->lab, context->network, i, axes, &options, &trial, error));
        as_status status =
            time_layer(run, trial, &route.schedule->layers[i].choice, &planned_us, &best_us, error);
        as_trial_destroy(trial);
        AS_TRY(status);
    }
    *loss = planned_us / best_us - 1;
    return AS_OK;
}

as_status bench_bucketing(bench *run, as_error *error) {
    cli *context = run->context;
    int64_t count = 0;
    AS_TRY(cli_integer(context, "--bucketing", 1, INT32_MAX, &count, error));
    count = as_min(count, context->trace->row_count);
    as_plan *fitted;
    AS_TRY(as_plan_fit_device(context->plan, context->network, context->device,
                              cli_flag(context, "--accept-foreign-plan"), &fitted, error));
    as_plan_free(context->plan);
    context->plan = fitted;
    as_dispatch_options options = {
        .plan = fitted, .section = fitted->devices, .target = context->device->target};
    AS_TRY(as_lab_create(context->device, &context->lab, error));
    as_dispatch *dispatch;
    as_status status = as_dispatch_new(context->network, &options, &dispatch, error);
    double mean = 0;
    double worst = 0;
    for (int64_t i = 0; i < count && status == AS_OK; i++) {
        int64_t axes[AS_MAX_AXES];
        double loss = 0;
        cli_trace_row(context, (int32_t)(i * context->trace->row_count / count), axes);
        status = measure_loss(run, dispatch, axes, &loss, error);
        mean += loss / (double)count;
        worst = fmax(worst, loss);
    }
    as_dispatch_free(dispatch);
    AS_TRY(status);
    if (!context->json) {
        printf("Over %d sizes of the trace, the plan's choice takes %.1f%% longer than the best candidate "
               "for the exact size on "
               "average, and %.1f%% at worst.\n",
               (int)count, 100 * mean, 100 * worst);
        return AS_OK;
    }
    as_json_open_object(&context->writer, NULL, AS_JSON_LINES);
    as_json_put_string(&context->writer, "device", as_device_name(context->device));
    as_json_put_integer(&context->writer, "sizes", count);
    as_json_put_rounded(&context->writer, "mean_loss_percent", 100 * mean, 2);
    as_json_put_rounded(&context->writer, "worst_loss_percent", 100 * worst, 2);
    as_json_close(&context->writer);
    return cli_answer(context, error);
}
