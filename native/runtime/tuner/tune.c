/* The order of tuning: which jobs, in which passes, with progress and checkpoints. */
#include <stdio.h>

#include "core/base/integer.h"
#include "core/dispatch/precedence.h"
#include "core/network/variants.h"
#include "core/plan/fit.h"
#include "core/plan/refused.h"
#include "native/api/options.h"
#include "native/cpu/pool.h"
#include "native/runtime/ragged_form.h"
#include "native/runtime/trial/preload.h"
#include "native/runtime/tuner/tuner.h"

enum {
    VARIANTS_ALONE = 8,
    VARIANTS_IN_NETWORK = 5, /* compiling is most of the time that a network takes to tune */
    COMPILATIONS_PER_CPU = 16,
    CHECKPOINT_US = 5000000
};

typedef struct job_list {
    as_job *items;
    int32_t count;
} job_list;

static as_status add_jobs(as_tuner *tuner, int32_t variant, job_list *all, as_error *error) {
    const as_plan *plan = tuner->variants[variant].plan;
    const as_network *network = tuner->variants[variant].network;
    for (int32_t layer = 0; layer < network->layer_count; layer++) {
        for (int32_t group = 0; group < plan->group_count && network->layers[layer].twin == layer; group++) {
            if (plan->samples[group].count == 0) {
                continue;
            }
            as_job *job = AS_APPEND(&tuner->arena, all->items, all->count);
            if (!job) {
                return as_fail_memory(error);
            }
            *job = (as_job){layer, group, variant};
        }
    }
    return AS_OK;
}

/* A shard takes a run of neighbours, which are mostly of one layer and so share what they compile. */
static as_status list_jobs(as_tuner *tuner, job_list *out, as_error *error) {
    job_list all = {0};
    for (int32_t variant = 0; variant < tuner->variant_count; variant++) {
        AS_TRY(add_jobs(tuner, variant, &all, error));
    }
    int64_t shards = as_max(tuner->options.shard_count, 1);
    int64_t first = all.count * (int64_t)tuner->options.shard / shards;
    int64_t end = all.count * ((int64_t)tuner->options.shard + 1) / shards;
    *out = (job_list){all.items ? all.items + first : NULL, (int32_t)(end - first)};
    return AS_OK;
}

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

/* Turns to the job's variant. Unless the caller says otherwise, a marginal one gets a single kernel. */
static as_status list_candidates(as_tuner *tuner, as_job job, int32_t max_variants, as_error *error) {
    bool is_brief = tuner->variants[job.variant].is_marginal && tuner->options.max_variants == 0;
    as_tuner_turn_to(tuner, job.variant);
    return as_job_list(tuner, job, is_brief ? 1 : max_variants, error);
}

/* Compiles for as many jobs from `first` on as keep all CPUs busy for a while. */
static as_status compile_ahead(as_tuner *tuner, const job_list *jobs, int32_t first, int32_t max_variants,
                               int32_t *end, as_error *error) {
    int32_t enough = as_usable_cpus() * (tuner->options.budget_ms ? 2 : COMPILATIONS_PER_CPU);
    as_preload preload = {0};
    as_status status = AS_OK;
    for (*end = first; *end < jobs->count && preload.count < enough && status == AS_OK; ++*end) {
        status = list_candidates(tuner, jobs->items[*end], max_variants, error);
        const as_layer *layer = &tuner->network->layers[jobs->items[*end].layer];
        for (int32_t i = 0; i < tuner->choices->count && status == AS_OK; i++) {
            as_choice reference = as_reference_choice(layer, &tuner->device->target);
            as_preload_add(&preload, layer, &tuner->choices->items[i].variant);
            as_preload_add(&preload, layer, &reference.variant);
        }
    }
    if (status == AS_OK && preload.count > 0 && as_device_is_gpu(tuner->device)) {
        char text[64];
        snprintf(text, sizeof text, "compiling %d kernels", preload.count);
        status = report(tuner, text, error);
    }
    preload.count = status == AS_OK ? preload.count : 0;
    as_preload_run(&preload, tuner->device);
    return status;
}

static as_status run_pass(as_tuner *tuner, const job_list *jobs, int32_t max_variants, bool with_cudnn,
                          as_error *error) {
    int32_t compiled = 0;
    for (int32_t i = 0; i < jobs->count && !as_tuner_is_out_of_time(tuner); i++) {
        if (i == compiled) {
            AS_TRY(compile_ahead(tuner, jobs, i, max_variants, &compiled, error));
        }
        AS_TRY(list_candidates(tuner, jobs->items[i], max_variants, error));
        AS_TRY(
            as_job_run(tuner, jobs->items[i], with_cudnn && as_network_is_one_layer(tuner->network), error));
        AS_TRY(report_job(tuner, jobs->items[i], error));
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
    job_list jobs;
    AS_TRY(list_jobs(tuner, &jobs, error));
    if (tuner->options.checkpoint_path) { /* so that a path that cannot be written fails before any tuning */
        AS_TRY(as_plan_save(tuner->plan, tuner->options.checkpoint_path, error));
    }
    /* Under a budget every job gets its most promising variant before any gets a second. */
    uint32_t usual = as_network_is_one_layer(tuner->network) ? VARIANTS_ALONE : VARIANTS_IN_NETWORK;
    int32_t most = (int32_t)as_min(tuner->options.max_variants ? tuner->options.max_variants : usual,
                                   AS_MAX_LISTED_VARIANTS);
    const int32_t passes[] = {1, (int32_t)as_min(3, most), most};
    size_t first_pass = tuner->options.budget_ms ? 0 : AS_COUNT(passes) - 1;
    tuner->progress.total = jobs.count * (int64_t)(AS_COUNT(passes) - first_pass);
    AS_TRY(report_refused_sizes(tuner, error));
    for (size_t pass = first_pass; pass < AS_COUNT(passes); pass++) {
        AS_TRY(run_pass(tuner, &jobs, passes[pass], tuner->cudnn && pass + 1 == AS_COUNT(passes), error));
    }
    if (tuner->options.shard_count > 1 || !as_may_run_side_by_side(tuner->network) ||
        as_tuner_is_out_of_time(tuner)) {
        return AS_OK;
    }
    AS_TRY(report(tuner, "running the whole network", error));
    return as_tuner_time_network(tuner, error);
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
