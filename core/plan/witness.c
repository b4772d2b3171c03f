#include "core/plan/witness.h"

#include <string.h>

#include "core/network/variants.h"

enum {
    MAX_BOXES = 1 << 14, /* of one search */
    MAX_WORK = 1 << 26   /* expressions bounded for one variant */
};

typedef struct descent {
    as_witness_search *search;
    int32_t group;
    int32_t boxes_left;
    as_interval box[AS_MAX_AXES];
} descent;

as_status as_witness_start(as_arena *scratch, const as_plan *plan, as_witness_search *out, bool *is_reached,
                           as_error *error) {
    size_t count = (size_t)as_variants_expr_count(plan->first_network);
    *out = (as_witness_search){
        .plan = plan,
        .reach = {plan->network, plan->first_network, AS_NEW(scratch, as_interval, count), 0},
        .values = AS_NEW(scratch, int64_t, count)};
    if (!out->reach.bounds || !out->values) {
        return as_fail_memory(error);
    }
    memcpy(out->box, plan->ranges, sizeof out->box);
    *is_reached = as_reach_narrow(&out->reach, out->box);
    return AS_OK;
}

static bool meets_group(const descent *d, const int64_t *lows, const int64_t *highs) {
    const as_plan *plan = d->search->plan;
    for (int32_t f = 0; d->group != AS_NONE && f < plan->grouping->feature_count; f++) {
        as_interval span = as_plan_feature_span(plan, d->group, f);
        if (as_axes_product(lows, plan->feature_axes[f]) > span.high ||
            as_axes_product(highs, plan->feature_axes[f]) < span.low) {
            return false;
        }
    }
    return true;
}

/* Halves the widest axis, and tries the upper half first. */
static bool descend(descent *d, int64_t *found) {
    as_witness_search *search = d->search;
    int64_t lows[AS_MAX_AXES] = {0};
    int32_t widest = 0;
    for (int32_t i = 0; i < search->plan->network->axis_count; i++) {
        lows[i] = d->box[i].low;
        found[i] = d->box[i].high;
        widest = found[i] - lows[i] > found[widest] - lows[widest] ? i : widest;
    }
    if (d->boxes_left-- <= 0 || search->reach.work > MAX_WORK || !meets_group(d, lows, found) ||
        !as_reach_may_take(&search->reach, d->box)) {
        return false;
    }
    as_interval whole = d->box[widest];
    if (whole.low == whole.high) {
        return as_plan_takes(search->plan, found, search->values);
    }
    int64_t middle = whole.low + (whole.high - whole.low) / 2;
    d->box[widest] = (as_interval){middle + 1, whole.high};
    bool has_found = descend(d, found);
    d->box[widest] = (as_interval){whole.low, middle};
    has_found = has_found || descend(d, found);
    d->box[widest] = whole;
    return has_found;
}

bool as_witness_find(as_witness_search *search, int32_t group, int64_t *axes) {
    descent d = {.search = search, .group = group, .boxes_left = MAX_BOXES};
    memcpy(d.box, search->box, sizeof d.box);
    return descend(&d, axes);
}
