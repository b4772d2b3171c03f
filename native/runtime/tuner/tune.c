/* The passes of tuning, with progress and checkpoints. */
#include <stdio.h>

#include "core/base/integer.h"
#include "core/dispatch/precedence.h"
#include "core/network/variants.h"
#include "core/plan/fit.h"
#include "core/plan/refused.h"
#include "native/api/options.h"
#include "native/runtime/ragged_form.h"
#include "native/runtime/trial/preload.h"
#include "native/runtime/tuner/tuner.h"

enum {
    VARIANTS_ALONE = 8,
    VARIANTS_IN_NETWORK = 5, /* compiling is most of the time that a network takes to tune */
    MAX_PASSES = 3,
    CHECKPOINT_US = 5000000
};

/* Each pass takes every job further, while a GPU's kernels compile in the background, in the same order. */
typedef struct passes {
    as_job_list jobs;
    int32_t count;
    int32_t max_variants[MAX_PASSES];
    as_preload preload;
    int32_t *needed[MAX_PASSES]; /* by job: how much of the preload it waits for */
} passes;

static as_status report(as_tuner *tuner, const char *text, as_error *error) {
    const as_tune_options *options = &tuner->options;
    tuner->progress.text = text;
    bool goes_on = !options->progress || options->progress(options->context, &tuner->progress);
    tuner->progress.text = NULL;
    if (!goes_on) {
        return as_fail(error, AS_CANCELLED, "", "tuning was stopped; the plan keeps what has been timed");
    }
    if (options->checkpoint_path && as_clock_us() - tuner->saved_us > CHECKPOINT_US) {
        AS_TRY(as_plan_save(tuner->variants->plan, options->checkpoint_path, error));
        tuner->saved_us = as_clock_us();
    }
    return AS_OK;
}

static as_status report_job(as_tuner *tuner, as_job job, as_error *error) {
    char text[256];
    const as_tuning *tuning = as_plan_tuning(tuner->plan, tuner->section, job.layer, job.group);
    const as_timing *winner = tuning && tuning->winner != AS_NONE ? &tuning->timings[tuning->winner] : NULL;
    snprintf(text, sizeof text, "%.100s, group %d: %s %.1f us", tuner->network->layers[job.layer].name,
             job.group, winner ? tuner->section->variants[winner->variant].family : "nothing works",
             winner ? winner->us : 0);
    tuner->progress.done++;
    return report(tuner, text, error);
}

/* Under a budget every job gets its most promising variant before any gets a second. */
static void choose_depths(const as_tuner *tuner, passes *run) {
    uint32_t usual = as_network_is_one_layer(tuner->network) ? VARIANTS_ALONE : VARIANTS_IN_NETWORK;
    int32_t most = (int32_t)as_min(tuner->options.max_variants ? tuner->options.max_variants : usual,
                                   AS_MAX_LISTED_VARIANTS);
    for (int32_t depth = 1; tuner->options.budget_ms > 0 && depth < most && depth <= 3; depth += 2) {
        run->max_variants[run->count++] = depth;
    }
    run->max_variants[run->count++] = most;
}

static as_status add_kernels(as_tuner *tuner, passes *run, int32_t pass, as_error *error) {
    for (int32_t i = 0; i < run->jobs.count && !as_tuner_is_out_of_time(tuner); i++) {
        AS_TRY(as_job_candidates(tuner, run->jobs.items[i], run->max_variants[pass], error));
        const as_layer *layer = &tuner->network->layers[run->jobs.items[i].layer];
        if (tuner->choices->count > 0) {
            as_choice reference = as_reference_choice(layer, &tuner->device->target);
            as_preload_add(&run->preload, layer, &reference.variant);
        }
        for (int32_t c = 0; c < tuner->choices->count; c++) {
            as_preload_add(&run->preload, layer, &tuner->choices->items[c].variant);
        }
        run->needed[pass][i] = run->preload.count;
    }
    return AS_OK;
}

static as_status start_compiling(as_tuner *tuner, passes *run, as_error *error) {
    for (int32_t pass = 0; pass < run->count; pass++) {
        run->needed[pass] = AS_NEW(&tuner->arena, int32_t, (size_t)run->jobs.count);
        if (!run->needed[pass]) {
            return as_fail_memory(error);
        }
        AS_TRY(as_device_is_gpu(tuner->device) ? add_kernels(tuner, run, pass, error) : AS_OK);
    }
    as_preload_start(&run->preload, tuner->device);
    char text[64];
    snprintf(text, sizeof text, "compiling up to %d kernels", run->preload.count);
    return run->preload.count > 0 ? report(tuner, text, error) : AS_OK;
}

static as_status run_pass(as_tuner *tuner, passes *run, int32_t pass, as_error *error) {
    bool with_cudnn = tuner->cudnn && pass + 1 == run->count;
    for (int32_t i = 0; i < run->jobs.count && !as_tuner_is_out_of_time(tuner); i++) {
        as_job job = run->jobs.items[i];
        as_preload_wait(&run->preload, run->needed[pass][i]);
        AS_TRY(as_job_candidates(tuner, job, run->max_variants[pass], error));
        AS_TRY(as_job_run(tuner, job, with_cudnn && as_network_is_one_layer(tuner->network), error));
        AS_TRY(report_job(tuner, job, error));
    }
    return AS_OK;
}

static as_status time_network(as_tuner *tuner, as_error *error) {
    if (tuner->options.shard_count > 1 || !as_may_run_side_by_side(tuner->variants->network) ||
        as_tuner_is_out_of_time(tuner)) {
        return AS_OK;
    }
    AS_TRY(report(tuner, "running the whole network", error));
    return as_tuner_time_network(tuner, error);
}

/* Running branches side by side can gain more than all later passes, so a budget settles that early. */
static as_status run_passes(as_tuner *tuner, passes *run, as_error *error) {
    AS_TRY(start_compiling(tuner, run, error));
    for (int32_t pass = 0; pass < run->count; pass++) {
        AS_TRY(run_pass(tuner, run, pass, error));
        if (pass + 1 == run->count || (pass == 0 && as_tuner_may_branch(tuner))) {
            AS_TRY(time_network(tuner, error));
        }
    }
    return AS_OK;
}

static as_status equip(as_tuner *tuner, as_error *error) {
    size_t expr_count = (size_t)as_variants_expr_count(tuner->network);
    tuner->values = AS_NEW(&tuner->arena, int64_t, expr_count);
    tuner->highest = AS_NEW(&tuner->arena, int64_t, expr_count);
    tuner->choices = AS_NEW(&tuner->arena, as_choices, 1);
    if (!tuner->values || !tuner->highest || !tuner->choices) {
        return as_fail_memory(error);
    }
    if (tuner->options.use_cudnn && as_device_is_gpu(tuner->device) &&
        as_network_is_one_layer(tuner->network)) {
        AS_TRY(as_cudnn_open(tuner->device, &tuner->cudnn, error));
    }
    AS_TRY(as_lab_create(tuner->device, &tuner->lab, error));
    return as_tuner_open_sections(tuner, error);
}

static as_status report_refused_sizes(as_tuner *tuner, as_error *error) {
    as_refused_sizes refused;
    AS_TRY(as_plan_refused_sizes(tuner->plan, &refused, error));
    return refused.text[0] ? report(tuner, refused.text, error) : AS_OK;
}

static as_status tune(as_tuner *tuner, as_error *error) {
    if (tuner->options.checkpoint_path) { /* so that a path that cannot be written fails before any tuning */
        AS_TRY(as_plan_save(tuner->plan, tuner->options.checkpoint_path, error));
    }
    passes run = {0};
    choose_depths(tuner, &run);
    AS_TRY(as_tuner_schedule(tuner, &run.jobs, error));
    as_tuner_turn_to(tuner, 0);
    tuner->progress.total = (int64_t)run.jobs.count * run.count;
    AS_TRY(report_refused_sizes(tuner, error));
    as_status status = run_passes(tuner, &run, error);
    as_preload_stop(&run.preload);
    return status;
}

/* Saves what has been timed, however the tuning ended. A failure of the tuning is the one to report. */
static as_status save_last(const as_tuner *tuner, as_status status, as_error *error) {
    const char *path = tuner->options.checkpoint_path;
    bool has_failed = status != AS_OK && status != AS_CANCELLED;
    as_status saved = path ? as_plan_save(tuner->variants->plan, path, has_failed ? NULL : error) : AS_OK;
    return has_failed || saved == AS_OK ? status : saved;
}

as_status as_tune(as_plan *plan, const as_network *network, as_device *device, const as_tune_options *options,
                  as_error *error) {
    if (!plan || !network || !device) {
        return as_fail(error, AS_INVALID_ARGUMENT, "", "tuning needs a plan, a network and a device");
    }
    const as_network *model = network;
    AS_TRY(as_form_for_plan(model, plan, &network, error));
    as_tuner tuner = {
        .model = model, .plan = plan, .network = network, .device = device, .options = AS_TUNE_OPTIONS_INIT};
    tuner.start_us = tuner.saved_us = as_clock_us();
    AS_TRY(as_options_copy(&tuner.options, options, "as_tune_options", error));
    if (tuner.options.shard >= as_max(tuner.options.shard_count, 1)) {
        return as_fail(error, AS_INVALID_ARGUMENT, "shard",
                       "shard %u of %u does not exist; they count from 0", tuner.options.shard,
                       tuner.options.shard_count);
    }
    AS_TRY(as_plan_refit(plan, network, error));
    as_status status = equip(&tuner, error);
    if (status == AS_OK) {
        status = save_last(&tuner, tune(&tuner, error), error);
    }
    as_lab_destroy(tuner.lab);
    as_cudnn_close(tuner.cudnn);
    as_arena_release(&tuner.arena);
    return status;
}
