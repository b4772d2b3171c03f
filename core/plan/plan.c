/* A plan's groups: which one a call is in, and which sizes each one holds. */
#include <stdlib.h>
#include <string.h>

#include "core/base/integer.h"
#include "core/plan/internal.h"

void as_plan_free(as_plan *plan) {
    if (plan) {
        as_network_free(plan->network);
        as_arena_release(&plan->arena);
        free(plan);
    }
}

/* The network's axes in an axis of the grouping; 0 if there is none of that name. */
static uint32_t axes_named(const as_plan *plan, const char *name) {
    for (int32_t i = 0; i < plan->network->axis_count; i++) {
        if (strcmp(plan->network->axes[i], name) == 0) {
            return 1u << i;
        }
    }
    for (int32_t i = 0; i < plan->derived_count; i++) {
        if (strcmp(plan->derived[i].name, name) == 0) {
            return plan->derived[i].factors;
        }
    }
    return 0;
}

static as_status check_size(const as_network *network, const as_grouping *grouping, as_error *error) {
    int64_t groups = grouping->group_count;
    int32_t parts = network->tensor_count + network->exprs.count + network->rule_count;
    const as_json *at = as_json_get(grouping->origin, "group_features");
    if (groups * network->layer_count > AS_MAX_LAYERS_BY_GROUPS) {
        return as_json_fail(error, AS_LIMIT_EXCEEDED, at,
                            "%d groups times %d layers is above the limit of 2^20; use fewer buckets",
                            grouping->group_count, network->layer_count);
    }
    if (groups * parts > AS_MAX_PARTS_BY_GROUPS) {
        return as_json_fail(
            error, AS_LIMIT_EXCEEDED, at,
            "%d groups times %d tensors, expressions and rules is above the limit of 2^25; use "
            "fewer buckets",
            grouping->group_count, parts);
    }
    return AS_OK;
}

static as_status count_twins(as_plan *plan, as_error *error) {
    const as_network *network = plan->network;
    plan->twin_counts = AS_NEW(&plan->arena, int32_t, (size_t)network->layer_count);
    if (!plan->twin_counts) {
        return as_fail_memory(error);
    }
    for (int32_t i = 0; i < network->layer_count; i++) {
        plan->twin_counts[network->layers[i].twin]++;
    }
    return AS_OK;
}

as_status as_plan_finish(as_plan *plan, as_error *error) {
    const as_grouping *grouping = plan->grouping;
    uint32_t used = 0;
    for (int32_t f = 0; f < grouping->feature_count; f++) {
        const as_feature *feature = &grouping->features[f];
        if (feature->axis_names.count == 0) {
            return as_json_fail(error, AS_UNSUPPORTED_PLAN, feature->origin,
                                "the feature \"%s\" has no axes, so a call gives it no value", feature->name);
        }
        if (feature->bounds[feature->bound_count - 1] == INT64_MAX) {
            return as_json_fail(error, AS_UNSUPPORTED_PLAN, feature->origin,
                                "the open bucket of \"%s\" starts past signed 64 bits", feature->name);
        }
        for (int32_t i = 0; i < feature->axis_names.count; i++) {
            const char *name = feature->axis_names.items[i];
            uint32_t axes = axes_named(plan, name);
            if (!axes) {
                return as_json_fail(error, AS_UNSUPPORTED_PLAN, feature->origin,
                                    "\"%s\" is neither an axis of the network nor a derived one", name);
            }
            if (axes & used) {
                return as_json_fail(error, AS_UNSUPPORTED_PLAN, feature->origin,
                                    "the axis \"%s\" is bucketed twice; it may be in one feature only",
                                    plan->network->axes[__builtin_ctz(axes & used)]);
            }
            used |= axes;
            plan->feature_axes[f] |= axes;
        }
    }
    AS_TRY(check_size(plan->network, grouping, error));
    AS_TRY(count_twins(plan, error));
    plan->group_count = grouping->group_count;
    return as_plan_find_samples(plan, error);
}

int32_t as_plan_group(const as_plan *plan, const int64_t *axes) {
    int64_t values[AS_MAX_FEATURES];
    for (int32_t f = 0; f < plan->grouping->feature_count; f++) {
        values[f] = as_axes_product(axes, plan->feature_axes[f]);
    }
    return as_grouping_group(plan->grouping, values);
}

bool as_plan_in_ranges(const as_plan *plan, const int64_t *axes) {
    for (int32_t i = 0; i < plan->network->axis_count; i++) {
        if (axes[i] < plan->ranges[i].low || axes[i] > plan->ranges[i].high) {
            return false;
        }
    }
    return true;
}

bool as_plan_has_one_size(const as_plan *plan) {
    for (int32_t i = 0; i < plan->network->axis_count; i++) {
        if (plan->ranges[i].low != plan->ranges[i].high) {
            return false;
        }
    }
    return true;
}

as_interval as_plan_feature_span(const as_plan *plan, int32_t group, int32_t feature) {
    const as_feature *features = plan->grouping->features;
    for (int32_t f = 0; f < feature; f++) {
        group /= features[f].bound_count + 1;
    }
    return as_bucket_span(&features[feature], group % (features[feature].bound_count + 1));
}

/* Narrows the box of each factor to what the others' ranges leave for it. */
static bool narrow_factors(const as_plan *plan, uint32_t factors, as_interval span, as_interval *box) {
    int64_t lows[AS_MAX_AXES] = {0};
    int64_t highs[AS_MAX_AXES] = {0};
    for (int32_t i = 0; i < plan->network->axis_count; i++) {
        lows[i] = plan->ranges[i].low;
        highs[i] = plan->ranges[i].high;
        /* Past the first bucket no factor is 0. */
        lows[i] = span.low > 0 ? as_max(lows[i], 1) : lows[i];
    }
    for (int32_t i = 0; i < plan->network->axis_count; i++) {
        if (!(factors >> i & 1)) {
            continue;
        }
        int64_t least_rest = as_axes_product(lows, factors & ~(1u << i));
        int64_t most_rest = as_axes_product(highs, factors & ~(1u << i));
        if (most_rest == 0 && span.low > 0) {
            return false;
        }
        if (most_rest > 0) {
            box[i].low = as_max(box[i].low, as_ceil_div(span.low, most_rest));
        }
        if (least_rest > 0 && span.high < INT64_MAX) {
            box[i].high = as_min(box[i].high, span.high / least_rest);
        }
        if (box[i].low > box[i].high) {
            return false;
        }
    }
    return true;
}

bool as_plan_group_box(const as_plan *plan, int32_t group, as_interval *box) {
    memcpy(box, plan->ranges, (size_t)plan->network->axis_count * sizeof *box);
    for (int32_t f = 0; f < plan->grouping->feature_count; f++) {
        if (!narrow_factors(plan, plan->feature_axes[f], as_plan_feature_span(plan, group, f), box)) {
            return false;
        }
    }
    return true;
}
