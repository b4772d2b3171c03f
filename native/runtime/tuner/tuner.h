/* What the files of the tuner share. */
#ifndef AS_TUNER_TUNER_H
#define AS_TUNER_TUNER_H

#include "native/runtime/trial/measure.h"
#include "native/system/clock.h"

/* One of the network's variants. */
typedef struct as_tuned_variant {
    as_plan *plan;
    const as_network *network;
    as_plan_device *section; /* NULL for a further variant that the ranges do not reach */
    bool is_marginal;        /* it takes only a sliver of a long range */
} as_tuned_variant;

typedef struct as_tuner {
    const as_network *model; /* as the caller gave it. The variants may be of its ragged form. */
    as_tuned_variant variants[AS_MAX_NETWORK_VARIANTS];
    int32_t variant_count;
    /* Of the variant at hand: see as_tuner_turn_to. */
    as_plan *plan;
    as_plan_device *section;
    const as_network *network;
    as_device *device;
    as_tune_options options;
    as_lab *lab;
    as_cudnn *cudnn; /* NULL unless its engines compete */

    as_arena arena;
    int64_t *values, *highest; /* of any variant's expressions */
    as_choices *choices;
    double start_us, saved_us;
    as_tune_progress progress;
} as_tuner;

/* One layer of a variant in one group. */
typedef struct as_job {
    int32_t layer, group, variant;
    double share; /* under a budget: its part of the group's estimated time */
} as_job;

typedef struct as_job_list {
    as_job *items;
    int32_t count;
} as_job_list;

static inline void as_tuner_turn_to(as_tuner *tuner, int32_t variant) {
    tuner->plan = tuner->variants[variant].plan;
    tuner->network = tuner->variants[variant].network;
    tuner->section = tuner->variants[variant].section;
}

static inline bool as_tuner_is_out_of_time(const as_tuner *tuner) {
    return tuner->options.budget_ms > 0 && as_clock_us() - tuner->start_us > 1e3 * tuner->options.budget_ms;
}

/* schedule.c: the jobs of this shard. Under a budget, those with the largest shares come first. */
as_status as_tuner_schedule(as_tuner *tuner, as_job_list *out, as_error *error);

/* job.c: turns to the job's variant, and fills tuner->choices with the candidates that have no timing. */
as_status as_job_candidates(as_tuner *tuner, as_job job, int32_t max_variants, as_error *error);
/* Checks, times and records them, and cuDNN's engines if `with_cudnn`. */
as_status as_job_run(as_tuner *tuner, as_job job, bool with_cudnn, as_error *error);

/*
 * section.c: lists the variants, from the first's plan and network. For each that is to be tuned, it finds or
 * adds the section for this device, without the timings that no longer hold.
 */
as_status as_tuner_open_sections(as_tuner *tuner, as_error *error);

/* whole.c: times the whole network in each group. This also leaves all that a session loads in the cache. */
as_status as_tuner_time_network(as_tuner *tuner, as_error *error);
/* Whether that also times independent branches side by side. */
bool as_tuner_may_branch(const as_tuner *tuner);

#endif
