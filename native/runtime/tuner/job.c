/* Tuning one layer in one group. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/dispatch/dispatch.h"
#include "core/network/ragged.h"
#include "native/runtime/tuner/tuner.h"

/* A candidate this many times slower than the best so far is timed only once. */
static const double hopeless = 1.6;
/*
 * The start of the recorded reason for a transient failure, which is no fault of the candidate. A later run
 * tries such a candidate again.
 */
static const char passing[] = "memory ran out";

typedef struct contest {
    as_tuner *tuner;
    as_job job;
    int32_t trial_count;
    as_trial *trials[AS_MAX_SAMPLES];
    double best_us[AS_MAX_SAMPLES];
    as_timing_rules rules;
} contest;

static bool is_timed(const as_tuner *tuner, as_job job, const as_choice *choice) {
    const as_timing *timing =
        as_plan_timing(tuner->plan, tuner->section, job.layer, job.group, &choice->variant, &choice->policy);
    return timing && !(timing->failure && strncmp(timing->failure, passing, strlen(passing)) == 0);
}

as_status as_job_candidates(as_tuner *tuner, as_job job, int32_t max_variants, as_error *error) {
    /* Unless the caller says otherwise, a marginal variant gets a single kernel. */
    bool is_brief = tuner->variants[job.variant].is_marginal && tuner->options.max_variants == 0;
    as_tuner_turn_to(tuner, job.variant);
    const as_network *network = tuner->network;
    const as_layer *layer = &network->layers[job.layer];
    AS_TRY(as_network_evaluate(network, tuner->plan->samples[job.group].axes[0], tuner->values, error));
    AS_TRY(as_group_highest(tuner->plan, network, layer->stage, job.group, tuner->highest, error));
    int64_t sizes[AS_MAX_SIZES];
    as_layer_sizes(layer, tuner->values, sizes);
    as_needs given = {AS_VECTOR_BYTES, as_layer_index_width(network, layer, tuner->highest)};
    as_choices *choices = tuner->choices;
    as_target target = as_target_for(&tuner->device->target, layer, as_item_count(network, tuner->values));
    as_list_candidates(&(as_problem){layer, &target, sizes}, given, is_brief ? 1 : max_variants, choices);
    int32_t kept = 0;
    for (int32_t i = 0; i < choices->count; i++) {
        if (!is_timed(tuner, job, &choices->items[i])) {
            choices->items[kept++] = choices->items[i];
        }
    }
    choices->count = kept;
    return AS_OK;
}

/* An engine's plan is built anew for each size, so where sizes vary that time counts against it. */
static as_status measure_engine(const contest *run, as_trial *trial, const as_variant *engine, as_result *out,
                                as_error *error) {
    as_cudnn_config config = as_cudnn_variant_config(engine);
    as_cudnn_plan *plan = NULL;
    double build_us = 0;
    bool sizes_vary = !as_plan_has_one_size(run->tuner->plan);
    for (int attempt = 0; attempt <= sizes_vary; attempt++) { /* the first also loads the engine's code */
        as_cudnn_plan_destroy(plan);
        double start_us = as_clock_us();
        AS_TRY(as_cudnn_plan_create(run->tuner->cudnn, trial->layer, trial->sizes, &config, &plan, error));
        build_us = as_clock_us() - start_us;
    }
    as_status status = as_measure_cudnn(trial, plan, &run->rules, out, error);
    out->time.us += sizes_vary ? build_us : 0;
    as_cudnn_plan_destroy(plan);
    return status;
}

static as_status measure(contest *run, const as_choice *choice, as_timing *timing, as_error *error) {
    for (int32_t i = 0; i < run->trial_count; i++) {
        as_result result = {0};
        run->rules.stopwatch.give_up_us = hopeless * run->best_us[i];
        AS_TRY(choice->variant.family == &as_family_cudnn
                   ? measure_engine(run, run->trials[i], &choice->variant, &result, error)
                   : as_measure_choice(run->trials[i], choice, &run->rules, &result, error));
        timing->sample_us[i] = fmax(result.time.us, 0.001);
        timing->us += timing->sample_us[i] / run->trial_count;
        timing->spread_us += result.time.spread_us / run->trial_count;
    }
    for (int32_t i = 0; i < run->trial_count; i++) {
        run->best_us[i] =
            run->best_us[i] > 0 ? fmin(run->best_us[i], timing->sample_us[i]) : timing->sample_us[i];
    }
    return AS_OK;
}

/*
 * A failure is recorded with its reason, even one that takes the device down, so a second run skips it. One
 * that is the compiler's says nothing about the candidate, and ends the run instead.
 */
static as_status compete(contest *run, const as_choice *choice, as_error *error) {
    as_tuner *tuner = run->tuner;
    as_timing timing = {0};
    as_error failure;
    as_status status = measure(run, choice, &timing, &failure);
    if (status != AS_OK && strcmp(failure.path, AS_COMPILER_FAULT) == 0) {
        return as_fail(error, status, failure.path, "%s", failure.message);
    }
    if (status == AS_OUT_OF_MEMORY && strcmp(failure.path, "max_workspace_bytes") != 0) {
        as_error_set(&failure, status, "", "%s: %s", passing, failure.message);
    }
    if (status != AS_OK) {
        timing = (as_timing){.failure = failure.message};
    }
    AS_TRY(as_plan_record(tuner->plan, tuner->section, run->job.layer, run->job.group, &choice->variant,
                          &choice->policy, &timing, error));
    tuner->progress.timed++;
    if (!as_lab_survived(tuner->lab, status)) {
        const char *name = tuner->network->layers[run->job.layer].name;
        return as_fail(error, AS_DEVICE_LOST, name,
                       "the device was lost to %s in layer \"%s\" (%s); a new process can go on from here",
                       choice->variant.family->name, name, failure.message);
    }
    return AS_OK;
}

static as_status make_trials(contest *run, as_error *error) {
    as_tuner *tuner = run->tuner;
    const as_group_samples *samples = &tuner->plan->samples[run->job.group];
    as_trial_options options = as_default_trial_options(tuner->device);
    for (; run->trial_count < samples->count; run->trial_count++) {
        AS_TRY(as_trial_create(tuner->lab, tuner->network, run->job.layer, samples->axes[run->trial_count],
                               &options, &run->trials[run->trial_count], error));
    }
    return AS_OK;
}

static as_status compete_engines(contest *run, as_error *error) {
    as_tuner *tuner = run->tuner;
    const as_layer *layer = &tuner->network->layers[run->job.layer];
    uint32_t barred = (as_plan_has_one_size(tuner->plan) ? 0 : AS_CUDNN_COMPILES) |
                      (layer->allow_unrepeatable ? 0 : AS_CUDNN_NONDETERMINISTIC);
    int64_t sizes[AS_MAX_SIZES];
    as_layer_sizes(layer, tuner->values, sizes);
    as_cudnn_choices engines;
    AS_TRY(as_cudnn_list(tuner->cudnn, layer, sizes, &engines, error));
    as_status status = AS_OK;
    for (int32_t i = 0; i < engines.count && status == AS_OK && !as_tuner_is_out_of_time(tuner); i++) {
        as_choice choice = {as_cudnn_config_variant(&engines.items[i].config), {AS_MAX_GRID, 1}, 0};
        if (!(engines.items[i].flags & barred) && !is_timed(tuner, run->job, &choice)) {
            status = make_trials(run, error);
            status = status == AS_OK ? compete(run, &choice, error) : status;
        }
    }
    free(engines.items);
    return status;
}

static as_status compete_all(contest *run, bool with_cudnn, as_error *error) {
    as_tuner *tuner = run->tuner;
    for (int32_t i = 0; i < tuner->choices->count && !as_tuner_is_out_of_time(tuner); i++) {
        AS_TRY(make_trials(run, error));
        AS_TRY(compete(run, &tuner->choices->items[i], error));
    }
    const as_tuning *tuning = as_plan_tuning(tuner->plan, tuner->section, run->job.layer, run->job.group);
    as_choice fallback;
    if (tuning && tuning->winner == AS_NONE &&
        as_choose_by_role(&tuner->network->layers[run->job.layer], &tuner->device->target, AS_FAMILY_FALLBACK,
                          &fallback) &&
        !is_timed(tuner, run->job, &fallback)) {
        AS_TRY(make_trials(run, error));
        AS_TRY(compete(run, &fallback, error));
    }
    return with_cudnn ? compete_engines(run, error) : AS_OK;
}

as_status as_job_run(as_tuner *tuner, as_job job, bool with_cudnn, as_error *error) {
    contest run = {.tuner = tuner,
                   .job = job,
                   .rules = as_default_timing_rules(tuner->device, &tuner->network->layers[job.layer])};
    if (tuner->options.max_workspace_bytes > 0) {
        run.rules.max_workspace_bytes = (int64_t)fmin((double)tuner->options.max_workspace_bytes, 0x1p62);
    }
    as_status status = compete_all(&run, with_cudnn, error);
    for (int32_t i = 0; i < run.trial_count; i++) {
        as_trial_destroy(run.trials[i]);
    }
    return status;
}
