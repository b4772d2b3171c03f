/* A plan without timings, from a network, its ranges and the buckets asked for. */
#include "core/network/conditions.h"
#include "core/network/ragged.h"
#include "core/plan/internal.h"
#include "core/plan/outline.h"

static uint32_t varying_lengths(const as_network *network, const as_plan_outline *outline) {
    uint32_t varying = 0;
    for (int32_t i = 0; i < AS_MAX_AXES; i++) {
        const as_axis_source *source = &network->axis_sources[i];
        bool is_length = !source->is_element && !source->is_count && !as_is_stream_axis(network->axes[i]);
        varying |= (uint32_t)(is_length && outline->ranges[i].low < outline->ranges[i].high) << i;
    }
    return varying;
}

/* Buckets that double. `bounds` is room for AS_MAX_DEFAULT_BOUNDS. */
static void add_default_feature(as_plan_outline *outline, uint32_t varying, int64_t *bounds) {
    if (!varying) {
        return;
    }
    as_interval span = as_outline_span(outline, varying);
    int32_t first = AS_MAX_DEFAULT_BOUNDS - 1;
    bounds[first] = span.high;
    for (; first > 0 && as_ceil_div(bounds[first], 2) > span.low; first--) {
        bounds[first - 1] = as_ceil_div(bounds[first], 2);
    }
    outline->features[outline->feature_count++] =
        (as_bucketing){varying, bounds + first, AS_MAX_DEFAULT_BOUNDS - first};
}

/* A plan with nothing to tune comes from a mistake in the ranges: the network says which. */
static as_status require_samples(as_plan *plan, as_error *error) {
    const as_plan *variant = plan;
    while (variant->next_variant && !as_plan_is_reached(variant)) {
        variant = variant->next_variant;
    }
    if (as_plan_is_reached(variant)) {
        return AS_OK;
    }
    int64_t top[AS_MAX_AXES];
    int64_t *values = AS_NEW(&plan->arena, int64_t, (size_t)plan->network->exprs.count);
    if (!values) {
        return as_fail_memory(error);
    }
    for (int32_t i = 0; i < plan->network->axis_count; i++) {
        top[i] = plan->ranges[i].high;
    }
    as_error cause = {0};
    as_conditions_met(plan->network, top, values, &cause);
    return as_fail(error, AS_INVALID_SIZE, cause.path,
                   "found no size within the ranges that the network accepts%s%s",
                   cause.status == AS_OK ? "" : "; at the largest, ", cause.message);
}

static as_status add_samples(as_plan *plan, as_error *error) {
    AS_TRY(as_plan_find_samples(plan, error));
    for (as_plan *variant = plan->next_variant; variant; variant = variant->next_variant) {
        AS_TRY(as_plan_find_samples(variant, error));
    }
    return require_samples(plan, error);
}

as_status as_plan_new(const as_network *network, const as_interval *ranges, const as_buckets *specs,
                      int32_t spec_count, as_plan **out, as_error *error) {
    as_plan_outline outline;
    int64_t default_bounds[AS_RAGGED_AXES][AS_MAX_DEFAULT_BOUNDS];
    *out = NULL;
    AS_TRY(as_outline_parse(network, ranges, specs, spec_count, &outline, error));
    uint32_t varying = varying_lengths(network, &outline);
    varying &= ~as_outline_bucketed_axes(&outline);
    for (int32_t i = 0; network->is_ragged && i < AS_RAGGED_AXES; i++) {
        add_default_feature(&outline, varying & 1u << (as_total_size_axis(network) - i), default_bounds[i]);
    }
    if (outline.feature_count == 0 && !network->is_ragged) {
        add_default_feature(&outline, varying, default_bounds[0]);
    }
    AS_TRY(as_outline_build(&outline, network, false, out, error));
    return as_plan_or_null(add_samples(*out, error), out);
}
