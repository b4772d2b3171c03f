/* A plan's groups: which one a call is in, and which sizes each one holds. */
#include "core/plan/plan.h"

#include <stdlib.h>
#include <string.h>

#include "core/network/variants.h"

void as_plan_free(as_plan *plan) {
    while (plan) {
        as_plan *next = plan->next_variant;
        as_network_free(plan->own_network);
        as_arena_release(&plan->arena);
        free(plan);
        plan = next;
    }
}

bool as_plan_takes(const as_plan *plan, const int64_t *axes, int64_t *values) {
    return as_variants_find(plan->first_network, axes, values) == plan->network;
}

bool as_plan_is_reached(const as_plan *plan) {
    for (int32_t group = 0; group < plan->group_count; group++) {
        if (plan->samples[group].count > 0) {
            return true;
        }
    }
    return false;
}

const as_plan *as_plan_of_variant(const as_plan *plan, int32_t index) {
    for (; plan && index > 0; index--) {
        plan = plan->next_variant;
    }
    return plan;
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
        /* In any bucket but the first the product is above 0, so no factor is 0. */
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
