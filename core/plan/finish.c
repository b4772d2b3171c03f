/* Checks a plan's grouping against its network, and derives the rest. */
#include <stdlib.h>
#include <string.h>

#include "core/plan/internal.h"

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
    int32_t expr_count = network->exprs.count - network->unlisted_expr_count;
    int32_t parts = network->tensor_count + expr_count + network->rule_count;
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

static as_status finish_variant(as_plan *plan, as_error *error) {
    AS_TRY(check_size(plan->network, plan->grouping, error));
    AS_TRY(count_twins(plan, error));
    plan->samples = AS_NEW(&plan->arena, as_group_samples, (size_t)plan->group_count);
    return plan->samples ? AS_OK : as_fail_memory(error);
}

static as_status add_variants(as_plan *plan, as_error *error) {
    as_plan blank = *plan;
    blank.arena = (as_arena){0};
    blank.own_network = NULL;
    for (; plan->network->next_variant; plan = plan->next_variant) {
        plan->next_variant = malloc(sizeof *plan);
        if (!plan->next_variant) {
            return as_fail_memory(error);
        }
        *plan->next_variant = blank;
        plan->next_variant->network = plan->network->next_variant;
        AS_TRY(finish_variant(plan->next_variant, error));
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
    plan->group_count = grouping->group_count;
    plan->first_network = plan->network;
    AS_TRY(finish_variant(plan, error));
    return add_variants(plan, error);
}
