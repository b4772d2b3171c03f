#include "core/plan/inherit.h"

#include <string.h>

#include "core/families/dense/cudnn_family.h"
#include "core/plan/internal.h"
#include "core/plan/problem.h"

typedef struct heir {
    as_plan *plan;
    const as_plan *source;
    as_arena scratch;
    const uint64_t *keys, *source_keys; /* see as_problem_keys */
    as_error *error;

    /* For the section at hand. */
    as_plan_device *to;
    const as_plan_device *from;
    as_map tunings; /* from a problem's key to one of the source's tunings */
    bool *holds;    /* by the source's variant: its timings hold in `to` */
} heir;

static uint64_t key_at(const as_plan *plan, const uint64_t *keys, int32_t layer, int32_t group) {
    return keys[(int64_t)group * plan->network->layer_count + layer];
}

static as_status index_tunings(heir *h) {
    as_map_clear(&h->tunings);
    if (!as_map_reserve(&h->scratch, &h->tunings, (uint32_t)h->from->tuning_count)) {
        return as_fail_memory(h->error);
    }
    for (int32_t i = 0; i < h->from->tuning_count; i++) {
        const as_tuning *tuning = &h->from->tunings[i];
        uint64_t key = key_at(h->source, h->source_keys, tuning->layer, tuning->group);
        if (tuning->timing_count > 0 && as_map_get(&h->tunings, key) == AS_NONE) {
            as_map_put(&h->tunings, key, i);
        }
    }
    return AS_OK;
}

/* The time of one of cuDNN's engines includes building its plan only if sizes vary. */
static as_status sift_variants(heir *h) {
    bool engines_hold = as_plan_has_one_size(h->plan) == as_plan_has_one_size(h->source);
    h->holds = AS_NEW(&h->scratch, bool, (size_t)h->from->variant_count);
    if (!h->holds) {
        return as_fail_memory(h->error);
    }
    for (int32_t i = 0; i < h->from->variant_count; i++) {
        const char *family = h->from->variants[i].family;
        h->holds[i] = as_family_is_unchanged(family, &h->from->identity, &h->to->identity) &&
                      (engines_hold || strcmp(family, as_family_cudnn.name) != 0);
    }
    return AS_OK;
}

/*
 * One problem may have been timed in several places. The same place goes first, so that a plan whose network
 * has not changed keeps exactly its own timings. NULL if there are none.
 */
static const as_tuning *find_tuning(const heir *h, int32_t layer, int32_t group) {
    uint64_t key = key_at(h->plan, h->keys, layer, group);
    int32_t source_group = as_plan_group(h->source, h->plan->samples[group].axes[0]);
    if (layer < h->source->network->layer_count &&
        key_at(h->source, h->source_keys, layer, source_group) == key) {
        return as_plan_tuning(h->source, h->from, layer, source_group);
    }
    int32_t index = as_map_get(&h->tunings, key);
    return index == AS_NONE ? NULL : &h->from->tunings[index];
}

static as_status copy_tuning(const heir *h, const as_tuning *source, int32_t layer, int32_t group) {
    for (int32_t i = 0; i < source->timing_count; i++) {
        as_timing timing = source->timings[i];
        if (!h->holds[timing.variant]) {
            continue;
        }
        as_plan_policy policy = {group, h->from->policies[timing.policy].policy};
        as_tuning *tuning;
        AS_TRY(as_plan_add_variant(h->plan, h->to, &h->from->variants[timing.variant], &timing.variant,
                                   h->error));
        AS_TRY(as_plan_add_policy(h->plan, h->to, policy, &timing.policy, h->error));
        AS_TRY(as_plan_add_tuning(h->plan, h->to, layer, group, &tuning, h->error));
        AS_TRY(as_tuning_append(h->plan, h->to, tuning, &timing, h->error));
    }
    return AS_OK;
}

static as_status inherit_section(heir *h) {
    const as_plan *plan = h->plan;
    AS_TRY(as_plan_device_for(h->plan, &h->from->identity, &h->from->target, &h->to, h->error));
    AS_TRY(index_tunings(h));
    AS_TRY(sift_variants(h));
    for (int32_t layer = 0; layer < plan->network->layer_count; layer++) {
        for (int32_t group = 0; group < plan->group_count && plan->network->layers[layer].twin == layer;
             group++) {
            bool lacks = plan->samples[group].count > 0 && !as_plan_tuning(plan, h->to, layer, group);
            const as_tuning *source = lacks ? find_tuning(h, layer, group) : NULL;
            AS_TRY(source ? copy_tuning(h, source, layer, group) : AS_OK);
        }
    }
    return AS_OK;
}

static as_status inherit_sections(heir *h, const as_plan_device *sections, int32_t section_count) {
    AS_TRY(as_problem_keys(&h->scratch, h->plan, &h->keys, h->error));
    AS_TRY(as_problem_keys(&h->scratch, h->source, &h->source_keys, h->error));
    for (int32_t i = 0; i < section_count; i++) {
        h->from = &sections[i];
        AS_TRY(inherit_section(h));
    }
    return AS_OK;
}

as_status as_plan_inherit(as_plan *plan, const as_plan *source, const as_plan_device *sections,
                          int32_t section_count, as_error *error) {
    heir h = {.plan = plan, .source = source, .error = error};
    as_status status = section_count > 0 ? inherit_sections(&h, sections, section_count) : AS_OK;
    as_arena_release(&h.scratch);
    return status;
}

static as_status inherit_devices(as_plan *plan, const as_plan *source, const as_plan_device *only,
                                 as_error *error) {
    if (!only) {
        return as_plan_inherit(plan, source, source->devices, source->device_count, error);
    }
    const as_plan_device *section = as_plan_find_device(source, only->identity.name, &only->target);
    return as_plan_inherit(plan, source, section, section != NULL, error);
}

/* The variant at the same place goes first, so that a plan whose model has not changed keeps its own. */
as_status as_plan_inherit_variants(as_plan *plan, const as_plan *source, const as_plan_device *only,
                                   as_error *error) {
    const as_plan *peer = source;
    for (as_plan *to = plan; to; to = to->next_variant) {
        bool is_reached = as_plan_is_reached(to);
        AS_TRY(peer && (is_reached || to == plan) ? inherit_devices(to, peer, only, error) : AS_OK);
        for (const as_plan *from = source; from && is_reached; from = from->next_variant) {
            AS_TRY(from != peer && as_plan_is_reached(from) ? inherit_devices(to, from, only, error) : AS_OK);
        }
        peer = peer ? peer->next_variant : NULL;
    }
    return AS_OK;
}
