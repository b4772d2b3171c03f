/*
 * Finds the sizes at which each group is timed. Features share no axis, so each bucket is searched once, and
 * a group joins its buckets' results.
 */
#include <string.h>

#include "core/network/ragged.h"
#include "core/network/variants.h"
#include "core/plan/internal.h"
#include "core/plan/sampler.h"
#include "core/plan/streaming.h"
#include "core/plan/witness.h"

enum {
    MAX_VARIANT_STEPS = 1 << 11 /* of the search in one bucket, where a search for a witness follows */
};

static bool take_axes(as_group_samples *to, const as_group_samples *from, uint32_t axes) {
    for (; axes; axes &= axes - 1) {
        for (int i = 0; i < AS_MAX_SAMPLES; i++) {
            to->axes[i][__builtin_ctz(axes)] = from->axes[i][__builtin_ctz(axes)];
        }
    }
    return from->count > 0;
}

/* Keeps the samples that differ and that the network accepts as a whole. */
static void confirm(as_sampler *s, const as_group_samples *joined, as_group_samples *out) {
    for (int i = 0; i < AS_MAX_SAMPLES; i++) {
        bool repeats = out->count > 0 && memcmp(out->axes[0], joined->axes[i], sizeof out->axes[0]) == 0;
        if (!repeats && as_sampler_accepts(s, joined->axes[i])) {
            memcpy(out->axes[out->count++], joined->axes[i], sizeof out->axes[0]);
        }
    }
}

/* The samples of the axes that are in no feature. */
static bool sample_free_axes(as_sampler *s, as_group_samples *out) {
    uint32_t bucketed = as_bucketed_axes(s->plan);
    bool found = true;
    for (int32_t i = 0; i < s->axis_count; i++) {
        as_group_samples one = {0};
        if (!(bucketed >> i & 1)) {
            as_sampler_sample_bucket(s, 1u << i, (as_interval){0, INT64_MAX}, &one);
            found &= take_axes(out, &one, 1u << i);
        }
    }
    return found;
}

static as_status sample_groups(as_arena *scratch, as_sampler *s, as_error *error) {
    const as_plan *plan = s->plan;
    const as_grouping *grouping = plan->grouping;
    as_group_samples *by_bucket[AS_MAX_FEATURES];
    for (int32_t f = 0; f < grouping->feature_count; f++) {
        const as_feature *feature = &grouping->features[f];
        by_bucket[f] = AS_NEW(scratch, as_group_samples, (size_t)feature->bound_count + 1);
        if (!by_bucket[f]) {
            return as_fail_memory(error);
        }
        for (int32_t bucket = 0; bucket <= feature->bound_count; bucket++) {
            as_sampler_sample_bucket(s, plan->feature_axes[f], as_bucket_span(feature, bucket),
                                     &by_bucket[f][bucket]);
        }
    }
    as_group_samples joined = {0};
    bool has_free_axes = sample_free_axes(s, &joined);
    for (int32_t group = 0; has_free_axes && group < plan->group_count; group++) {
        int32_t buckets[AS_MAX_FEATURES];
        bool found = true;
        AS_TRY(as_grouping_buckets(grouping, group, buckets, error));
        for (int32_t f = 0; f < grouping->feature_count; f++) {
            found &= take_axes(&joined, &by_bucket[f][buckets[f]], plan->feature_axes[f]);
        }
        if (found && plan->samples[group].count == 0) {
            confirm(s, &joined, &plan->samples[group]);
        }
    }
    return AS_OK;
}

static void set_ranges(as_sampler *s, const as_interval *ranges) {
    for (int32_t i = 0; i < s->axis_count; i++) {
        s->highs[i] = ranges[i].high;
        s->lows[i] = as_clamp(1, ranges[i].low, s->highs[i]);
    }
}

static as_status sample_from_base(as_arena *scratch, as_sampler *s, as_error *error) {
    for (int32_t i = 0; i < s->axis_count; i++) {
        s->odd_axes |= (uint32_t)as_sampler_can_be_odd(s, i) << i;
    }
    return sample_groups(scratch, s, error);
}

static as_status sample_only_variant(as_arena *scratch, as_sampler *s, as_error *error) {
    s->max_steps = AS_MAX_SAMPLER_STEPS;
    set_ranges(s, s->plan->ranges);
    return as_sampler_find_base(s) ? sample_from_base(scratch, s, error) : AS_OK;
}

/* Raises an axis by `share` of the way to the most that the network accepts with the others as they are. */
static void raise_axis(as_sampler *s, int64_t *axes, int32_t axis, double share) {
    int64_t least = axes[axis];
    int64_t good = least;
    for (int64_t bad = s->plan->ranges[axis].high + 1; bad - good > 1;) {
        axes[axis] = good + (bad - good) / 2;
        *(as_sampler_accepts(s, axes) ? &good : &bad) = axes[axis];
    }
    axes[axis] = least + (int64_t)(share * (double)(good - least));
    axes[axis] = as_sampler_accepts(s, axes) ? axes[axis] : good;
}

static void raise_loose_axes(as_sampler *s, as_group_samples *samples) {
    uint32_t loose = samples->count > 0 ? as_loose_axes(s->plan) : 0;
    for (int32_t i = 0; i < samples->count; i++) {
        for (uint32_t axes = loose; axes; axes &= axes - 1) {
            raise_axis(s, samples->axes[i], __builtin_ctz(axes), i == 0 ? 1 : 0.5);
        }
    }
}

/*
 * A variant may take a sliver of a group, which the search along each axis misses. A witness stands in.
 * The `pinned` axes stay at their least while it searches.
 */
static as_status sample_with_witnesses(as_arena *scratch, as_sampler *s, uint32_t pinned, as_error *error) {
    const as_plan *plan = s->plan;
    as_witness_search witnesses;
    bool is_reached = false;
    AS_TRY(as_witness_start(scratch, plan, &witnesses, &is_reached, error));
    for (; pinned; pinned &= pinned - 1) {
        as_interval *range = &witnesses.box[__builtin_ctz(pinned)];
        range->low = range->high = as_clamp(1, range->low, range->high);
    }
    s->max_steps = MAX_VARIANT_STEPS;
    set_ranges(s, witnesses.box);
    bool is_first = plan->network == plan->first_network;
    if (!is_reached ||
        !((is_first && as_sampler_find_base(s)) || as_witness_find(&witnesses, AS_NONE, s->base))) {
        return AS_OK;
    }
    AS_TRY(sample_from_base(scratch, s, error));
    for (int32_t group = 0; group < plan->group_count; group++) {
        as_group_samples found = {.count = 1};
        if (plan->samples[group].count == 0 && as_witness_find(&witnesses, group, found.axes[0])) {
            plan->samples[group] = found;
        }
    }
    return AS_OK;
}

/* The loose axes are settled last. Where they cannot stay small meanwhile, they are searched like the rest.
 */
static as_status sample_one_of_variants(as_arena *scratch, as_sampler *s, as_error *error) {
    const as_plan *plan = s->plan;
    uint32_t loose = as_loose_axes(plan);
    AS_TRY(sample_with_witnesses(scratch, s, loose, error));
    for (int32_t group = 0; loose && group < plan->group_count; group++) {
        raise_loose_axes(s, &plan->samples[group]);
    }
    return loose ? sample_with_witnesses(scratch, s, 0, error) : AS_OK;
}

/* Most pushes are of a stream that is under way. Only an end is sure to give a short chunk any results. */
static void sample_steady_streams(as_sampler *s, as_group_samples *samples) {
    const as_network *network = s->plan->network;
    for (int32_t i = 0; i < samples->count; i++) {
        int64_t axes[AS_MAX_AXES];
        memcpy(axes, samples->axes[i], sizeof axes);
        as_put_stream_under_way(network, axes, false);
        if (axes[network->streaming->axis] >= network->streaming->period && as_sampler_accepts(s, axes)) {
            memcpy(samples->axes[i], axes, sizeof axes);
        }
    }
}

as_status as_plan_find_samples(as_plan *plan, as_error *error) {
    as_arena scratch = {0};
    as_sampler s = {.plan = plan, .axis_count = plan->network->axis_count};
    s.values = AS_NEW(&scratch, int64_t, (size_t)as_variants_expr_count(plan->first_network));
    as_status status = s.values ? AS_OK : as_fail_memory(error);
    /* A count from data is bounded by other axes, so it too may leave a sliver of a group. */
    bool needs_witnesses = plan->first_network->next_variant || plan->network->data_axis_count > 0;
    if (status == AS_OK) {
        status = needs_witnesses ? sample_one_of_variants(&scratch, &s, error)
                                 : sample_only_variant(&scratch, &s, error);
    }
    for (int32_t group = 0; status == AS_OK && plan->network->is_ragged && group < plan->group_count;
         group++) {
        if (plan->samples[group].count > 0) {
            as_sampler_fit_batch(&s, group);
        }
    }
    for (int32_t group = 0; status == AS_OK && plan->network->streaming && group < plan->group_count;
         group++) {
        sample_steady_streams(&s, &plan->samples[group]);
    }
    as_arena_release(&scratch);
    if (status == AS_OK && s.work > AS_MAX_SAMPLER_WORK && !needs_witnesses) {
        return as_fail(error, AS_LIMIT_EXCEEDED, "/grouping",
                       "finding sizes for %d groups takes more than 2^28 steps; use fewer or wider buckets",
                       plan->group_count);
    }
    return status;
}

void as_plan_offer_samples(as_plan *plan, int32_t group, const as_group_samples *samples, int64_t *values) {
    bool suit = samples->count > 0;
    for (int32_t i = 0; suit && i < samples->count; i++) {
        const int64_t *axes = samples->axes[i];
        suit = as_plan_in_ranges(plan, axes) && as_plan_group(plan, axes) == group &&
               as_plan_takes(plan, axes, values);
    }
    if (suit) {
        plan->samples[group] = *samples;
    }
}
