#include "core/plan/fit.h"

#include <string.h>

#include "core/network/variants.h"
#include "core/plan/inherit.h"
#include "core/plan/internal.h"
#include "core/plan/same_model.h"
#include "core/plan/widen.h"

static bool has_same_network(const as_plan *plan, const as_network *network) {
    return as_variants_are_alike(plan->network, network);
}

/* A group's first sample stands for its largest sizes, which it cannot once they are over twice as large. */
static bool is_outgrown(const as_plan *plan, int32_t group, const as_group_samples *earlier) {
    const as_group_samples *found = &plan->samples[group];
    uint32_t all_axes = (1u << plan->network->axis_count) - 1;
    return found->count > 0 &&
           as_axes_product(found->axes[0], all_axes) / 2 > as_axes_product(earlier->axes[0], all_axes);
}

static void offer_samples(as_plan *plan, const as_plan *earlier, bool regrouped, int64_t *values) {
    for (int32_t i = 0; i < earlier->group_count; i++) {
        const as_group_samples *samples = &earlier->samples[i];
        int32_t group = as_plan_group(plan, samples->axes[0]);
        if (!regrouped || !is_outgrown(plan, group, samples)) {
            as_plan_offer_samples(plan, group, samples, values);
        }
    }
}

/* Even equal fingerprints do not prove that the network accepts a plan's samples, so each is tested. */
static as_status take_samples(as_plan *plan, const as_plan *earlier, bool regrouped, as_error *error) {
    bool searches = regrouped || !has_same_network(earlier, plan->network);
    int64_t *values = AS_NEW(&plan->arena, int64_t, (size_t)as_variants_expr_count(plan->network));
    if (!values) {
        return as_fail_memory(error);
    }
    for (as_plan *to = plan; to; to = to->next_variant) {
        AS_TRY(searches ? as_plan_find_samples(to, error) : AS_OK);
        for (const as_plan *from = earlier; from; from = from->next_variant) {
            offer_samples(to, from, regrouped, values);
        }
    }
    return AS_OK;
}

static void take_device_timings(const as_plan *plan, as_plan_device *to, const as_plan *earlier) {
    const as_plan_device *from = as_plan_find_device(earlier, to->identity.name, &to->target);
    for (int32_t i = 0; from && i < earlier->group_count; i++) {
        int32_t group = as_plan_group(plan, earlier->samples[i].axes[0]);
        if (earlier->samples[i].count > 0 && as_samples_equal(&earlier->samples[i], &plan->samples[group])) {
            to->group_timings[group] = from->group_timings[i];
        }
    }
}

static void take_group_timings(as_plan *plan, const as_plan *earlier) {
    for (as_plan *to = plan; to; to = to->next_variant) {
        for (const as_plan *from = earlier; from; from = from->next_variant) {
            for (int32_t i = 0; i < to->device_count; i++) {
                take_device_timings(to, &to->devices[i], from);
            }
        }
    }
}

/* The whole network's times may be those of other layers, but are the best guide to running its branches. */
static as_status fill_for_session(as_plan *plan, const as_plan *earlier, const as_plan_device *section,
                                  as_error *error) {
    AS_TRY(take_samples(plan, earlier, false, error));
    if (section) {
        AS_TRY(as_plan_inherit_variants(plan, earlier, section, error));
        take_group_timings(plan, earlier);
    }
    return AS_OK;
}

as_status as_plan_fit(const as_plan *plan, const as_network *network, const as_plan_device *section,
                      as_plan **out, as_error *error) {
    as_plan_outline outline = as_outline_of(plan);
    *out = NULL;
    AS_TRY(as_plan_match_network(plan, network, error));
    AS_TRY(as_outline_build(&outline, network, true, out, error));
    return as_plan_or_null(fill_for_session(*out, plan, section, error), out);
}

static as_status fill_successor(as_plan *plan, const as_plan *earlier, bool regrouped, as_error *error) {
    AS_TRY(take_samples(plan, earlier, regrouped, error));
    AS_TRY(as_plan_inherit_variants(plan, earlier, NULL, error));
    if (has_same_network(earlier, plan->network)) {
        take_group_timings(plan, earlier);
    }
    return AS_OK;
}

static bool is_outline_of(const as_plan_outline *outline, const as_plan *plan) {
    as_plan_outline own = as_outline_of(plan);
    bool same = memcmp(own.ranges, outline->ranges, sizeof own.ranges) == 0 &&
                own.feature_count == outline->feature_count;
    for (int32_t f = 0; same && f < own.feature_count; f++) {
        const as_bucketing *a = &own.features[f];
        const as_bucketing *b = &outline->features[f];
        same = a->axes == b->axes && a->bound_count == b->bound_count &&
               memcmp(a->bounds, b->bounds, (size_t)a->bound_count * sizeof *a->bounds) == 0;
    }
    return same;
}

static as_status replace(as_plan *plan, const as_network *network, const as_plan_outline *outline,
                         as_error *error) {
    bool regrouped = !is_outline_of(outline, plan);
    if (!regrouped && has_same_network(plan, network)) {
        return AS_OK;
    }
    as_plan *successor;
    AS_TRY(as_outline_build(outline, network, false, &successor, error));
    as_status status = fill_successor(successor, plan, regrouped, error);
    if (status == AS_OK) {
        as_plan earlier = *plan;
        *plan = *successor;
        *successor = earlier;
    }
    as_plan_free(successor);
    return status;
}

as_status as_plan_refit(as_plan *plan, const as_network *network, as_error *error) {
    as_plan_outline outline = as_outline_of(plan);
    AS_TRY(as_plan_match_network(plan, network, error));
    return replace(plan, network, &outline, error);
}

as_status as_plan_refit_wider(as_plan *plan, const as_network *network, const as_interval *ranges,
                              const as_buckets *specs, int32_t spec_count, as_error *error) {
    as_plan_outline earlier = as_outline_of(plan);
    as_plan_outline outline;
    AS_TRY(as_plan_match_network(plan, network, error));
    AS_TRY(as_outline_parse(network, ranges, specs, spec_count, &outline, error));
    as_arena scratch = {0};
    as_status status = as_outline_widen(&scratch, network, &earlier, &outline, error);
    if (status == AS_OK) {
        status = replace(plan, network, &outline, error);
    }
    as_arena_release(&scratch);
    return status;
}
