/* Bringing a plan's timings for this device up to date. */
#include <string.h>

#include "core/plan/witness.h"
#include "native/runtime/tuner/tuner.h"

enum {
    LONG_RANGE = 64, /* sizes; a batch is seldom longer */
    SLIVERS_IN_RANGE = 8
};

/* A timing holds if its variant is still on offer, from the same source. */
static bool holds(const as_tuner *tuner, const as_plan_device *old, const as_tuning *tuning,
                  const as_timing *timing, const as_identity *now) {
    return as_timing_is_offered(old, &tuner->network->layers[tuning->layer], timing) &&
           as_family_is_unchanged(old->variants[timing->variant].family, &old->identity, now);
}

static bool is_up_to_date(const as_tuner *tuner, const as_plan_device *old, const as_identity *now) {
    bool all =
        strcmp(old->identity.kernels, now->kernels) == 0 && strcmp(old->identity.cudnn, now->cudnn) == 0;
    for (int32_t i = 0; all && i < old->tuning_count; i++) {
        const as_tuning *tuning = &old->tunings[i];
        for (int32_t t = 0; all && t < tuning->timing_count; t++) {
            all = holds(tuner, old, tuning, &tuning->timings[t], now);
        }
    }
    return all;
}

static as_status carry_over(as_tuner *tuner, const as_plan_device *old, const as_tuning *tuning,
                            const as_identity *now, as_error *error) {
    for (int32_t i = 0; i < tuning->timing_count; i++) {
        const as_timing *timing = &tuning->timings[i];
        as_variant variant;
        if (holds(tuner, old, tuning, timing, now) &&
            as_plan_variant_bind(&old->variants[timing->variant], &variant)) {
            AS_TRY(as_plan_record(tuner->plan, tuner->section, tuning->layer, tuning->group, &variant,
                                  &old->policies[timing->policy].policy, timing, error));
        }
    }
    return AS_OK;
}

static as_status open_section(as_tuner *tuner, as_error *error) {
    const as_device *device = tuner->device;
    as_identity identity = device->identity;
    identity.cudnn = tuner->cudnn ? as_cudnn_version(tuner->cudnn) : "";
    AS_TRY(as_plan_device_for(tuner->plan, &identity, &device->target, &tuner->section, error));
    as_plan_device old = *tuner->section; /* its arrays stay in the plan's arena */
    if (!tuner->cudnn) {
        identity.cudnn = old.identity.cudnn;
    }
    if (is_up_to_date(tuner, &old, &identity)) {
        return AS_OK;
    }
    AS_TRY(as_plan_device_reset(tuner->plan, tuner->section, &identity, &device->target, error));
    as_status status = AS_OK;
    for (int32_t i = 0; i < old.tuning_count && status == AS_OK; i++) {
        status = carry_over(tuner, &old, &old.tunings[i], &identity, error);
    }
    if (status != AS_OK) {
        *tuner->section = old;
    }
    return status;
}

/* Such as the variant of a U-Net for inputs so small that a length of 1 broadcasts at a skip connection. */
static as_status find_if_marginal(as_tuner *tuner, bool *is_marginal, as_error *error) {
    as_witness_search search;
    bool is_reached;
    AS_TRY(as_witness_start(&tuner->arena, tuner->plan, &search, &is_reached, error));
    for (int32_t i = 0; i < tuner->network->axis_count; i++) {
        int64_t all = tuner->plan->ranges[i].high - tuner->plan->ranges[i].low + 1;
        int64_t taken = search.box[i].high - search.box[i].low + 1;
        *is_marginal |= !tuner->network->axis_sources[i].is_element && all > LONG_RANGE &&
                        taken <= all / SLIVERS_IN_RANGE;
    }
    return AS_OK;
}

as_status as_tuner_open_sections(as_tuner *tuner, as_error *error) {
    for (; tuner->plan; tuner->plan = tuner->plan->next_variant) {
        bool is_first = tuner->variant_count == 0;
        as_tuned_variant *variant = &tuner->variants[tuner->variant_count++];
        *variant = (as_tuned_variant){.plan = tuner->plan, .network = tuner->network};
        if (is_first || as_plan_is_reached(tuner->plan)) {
            AS_TRY(open_section(tuner, error));
            variant->section = tuner->section;
            AS_TRY(is_first ? AS_OK : find_if_marginal(tuner, &variant->is_marginal, error));
        }
        tuner->network = tuner->network->next_variant;
    }
    as_tuner_turn_to(tuner, 0);
    return AS_OK;
}
