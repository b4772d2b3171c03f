/* Which jobs a run of the tuner takes, and in which order. */
#include <math.h>
#include <stdlib.h>

#include "core/base/integer.h"
#include "native/runtime/tuner/tuner.h"

static as_status add_jobs(as_tuner *tuner, int32_t variant, as_job_list *all, as_error *error) {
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
            *job = (as_job){.layer = layer, .group = group, .variant = variant};
        }
    }
    return AS_OK;
}

/* By the cost model, for the job's layer and its twins. It is 0 for a job that has nothing left to time. */
static as_status estimate_us(as_tuner *tuner, as_job job, double *us, as_error *error) {
    AS_TRY(as_job_candidates(tuner, job, AS_MAX_LISTED_VARIANTS, error));
    const as_choices *choices = tuner->choices;
    double one_us = choices->count > 0 && isfinite(choices->items[0].us) ? choices->items[0].us : 0;
    *us = 0;
    for (int32_t i = job.layer; i < tuner->network->layer_count; i++) {
        *us += tuner->network->layers[i].twin == job.layer ? one_us : 0;
    }
    return AS_OK;
}

/* A share is of the group's own time, so that small sizes are not left for last. */
static as_status find_shares(as_tuner *tuner, const as_job_list *jobs, as_error *error) {
    double *group_us[AS_MAX_NETWORK_VARIANTS];
    for (int32_t i = 0; i < tuner->variant_count; i++) {
        group_us[i] = AS_NEW(&tuner->arena, double, (size_t)tuner->variants[i].plan->group_count);
        if (!group_us[i]) {
            return as_fail_memory(error);
        }
    }
    for (int32_t i = 0; i < jobs->count && !as_tuner_is_out_of_time(tuner); i++) {
        as_job *job = &jobs->items[i];
        AS_TRY(estimate_us(tuner, *job, &job->share, error));
        group_us[job->variant][job->group] += job->share;
    }
    for (int32_t i = 0; i < jobs->count; i++) {
        as_job *job = &jobs->items[i];
        bool counts = job->share > 0 && !tuner->variants[job->variant].is_marginal;
        job->share = counts ? job->share / group_us[job->variant][job->group] : 0;
    }
    return AS_OK;
}

static int by_falling_share(const void *left, const void *right) {
    const as_job *a = left;
    const as_job *b = right;
    if (a->share != b->share) {
        return a->share > b->share ? -1 : 1;
    }
    return a->variant != b->variant ? a->variant - b->variant
           : a->layer != b->layer   ? a->layer - b->layer
                                    : a->group - b->group;
}

as_status as_tuner_schedule(as_tuner *tuner, as_job_list *out, as_error *error) {
    as_job_list all = {0};
    for (int32_t variant = 0; variant < tuner->variant_count; variant++) {
        AS_TRY(add_jobs(tuner, variant, &all, error));
    }
    /* A shard takes a run of neighbours, which are mostly of one layer and so share what they compile. */
    int64_t shards = as_max(tuner->options.shard_count, 1);
    int64_t first = all.count * (int64_t)tuner->options.shard / shards;
    int64_t end = all.count * ((int64_t)tuner->options.shard + 1) / shards;
    *out = (as_job_list){all.items ? all.items + first : NULL, (int32_t)(end - first)};
    if (tuner->options.budget_ms > 0 && out->items) {
        AS_TRY(find_shares(tuner, out, error));
        qsort(out->items, (size_t)out->count, sizeof *out->items, by_falling_share);
    }
    return AS_OK;
}
