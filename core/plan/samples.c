/*
 * Finds the sizes at which each group is timed.
 *
 * A network may refuse sizes: those below its filters, or, with skip connections, all but multiples of some
 * number. Such rules concern one axis each, so a value is tried with the other axes at a size known to be
 * good. Features share no axis, so each bucket is searched once, and a group joins its buckets' results.
 */
#include <assert.h>
#include <math.h>
#include <string.h>

#include "core/network/conditions.h"
#include "core/network/ragged.h"
#include "core/network/variants.h"
#include "core/plan/internal.h"
#include "core/plan/witness.h"

enum {
    MAX_PERIOD = 1024,           /* how far to look for a value that the network accepts */
    MAX_STEPS = 1 << 16,         /* of the search in one bucket */
    MAX_VARIANT_STEPS = 1 << 11, /* the same where a search for a witness follows */
    MAX_WORK = 1 << 28           /* expressions evaluated for the whole plan */
};

typedef struct sampler {
    const as_plan *plan;
    int32_t axis_count;
    int64_t *values;           /* scratch for the expressions of any variant */
    int64_t base[AS_MAX_AXES]; /* an accepted size */
    int64_t lows[AS_MAX_AXES]; /* of the ranges, but 1 rather than 0, as an empty call times nothing */
    int64_t highs[AS_MAX_AXES];
    uint32_t odd_axes; /* those that can be odd */
    int32_t max_steps;
    int64_t work;
} sampler;

/* A search for values of some axes whose product lies in `span`. */
typedef struct search {
    sampler *sampler;
    as_interval span;
    uint32_t odd_axes;
    int64_t targets[AS_MAX_AXES];
    int64_t *found;
    int32_t steps;
} search;

static bool accepts(sampler *s, const int64_t *axes) {
    const as_network *network = s->plan->network;
    s->work += as_conditions_work(network) - network->unlisted_expr_count;
    return s->work <= MAX_WORK && as_network_accepts(network, axes, s->values) &&
           (network == s->plan->first_network || as_plan_takes(s->plan, axes, s->values));
}

static bool accepts_value(sampler *s, int32_t axis, int64_t value) {
    int64_t axes[AS_MAX_AXES];
    memcpy(axes, s->base, sizeof axes);
    axes[axis] = value;
    return accepts(s, axes);
}

/* Tries the size near `near` whose axes leave `remainder` when divided by `period`, where ranges allow. */
static bool try_base(sampler *s, int64_t near, int64_t period, int64_t remainder) {
    for (int32_t i = 0; i < s->axis_count; i++) {
        int64_t start = as_clamp(near, s->lows[i], s->highs[i]);
        int64_t value = as_floor_div(start - remainder, period) * period + remainder;
        value += value < s->lows[i] ? period : 0;
        s->base[i] = value <= s->highs[i] ? value : start;
    }
    return accepts(s, s->base);
}

static bool find_base(sampler *s) {
    static const int64_t nears[] = {256, 4096, 1 << 20, 16};
    for (int64_t period = 1; period <= MAX_PERIOD; period++) {
        for (size_t i = 0; i < AS_COUNT(nears); i++) {
            if (try_base(s, nears[i], period, 0) || (period > 1 && try_base(s, nears[i], period, 1))) {
                return true;
            }
        }
    }
    return false;
}

static bool can_be_odd(sampler *s, int32_t axis) {
    int64_t first = as_max(s->lows[axis], s->base[axis] - 32) | 1;
    for (int64_t value = first; value <= as_min(s->highs[axis], first + 64); value += 2) {
        if (accepts_value(s, axis, value)) {
            return true;
        }
    }
    return false;
}

/* Puts each axis equally far along its range, as far as the product allows. */
static void spread_targets(search *q, uint32_t axes) {
    const sampler *s = q->sampler;
    double share = 0;
    double step = 1;
    memcpy(q->targets, s->lows, sizeof q->targets);
    for (int round = 0; round < 44 && share < 1; round++) {
        int64_t tried[AS_MAX_AXES] = {0};
        for (int32_t i = 0; i < s->axis_count; i++) {
            tried[i] = s->lows[i] + (int64_t)((share + step) * (double)(s->highs[i] - s->lows[i]));
        }
        if (as_axes_product(tried, axes) <= q->span.high) {
            memcpy(q->targets, tried, sizeof tried);
            share += step;
        }
        step /= 2;
    }
}

/* The axis with the fewest values goes first, which leaves the finest one to close in on the bound. */
static int32_t narrowest(const sampler *s, uint32_t axes) {
    int32_t best = __builtin_ctz(axes);
    for (int32_t i = best + 1; i < s->axis_count; i++) {
        if (axes >> i & 1 && s->highs[i] - s->lows[i] < s->highs[best] - s->lows[best]) {
            best = i;
        }
    }
    return best;
}

static bool choose(search *q, uint32_t axes, as_interval span);

static bool try_value(search *q, int32_t axis, int64_t value, uint32_t rest, as_interval span) {
    assert(value > 0);
    q->steps++;
    if ((q->odd_axes >> axis & 1 && value % 2 == 0) || !accepts_value(q->sampler, axis, value)) {
        return false;
    }
    q->found[axis] = value;
    as_interval left = {as_ceil_div(span.low, value), span.high == INT64_MAX ? INT64_MAX : span.high / value};
    return choose(q, rest, left);
}

/* Gives `axes`, none of whose lows is 0, values whose product lies in `span`. */
static bool choose(search *q, uint32_t axes, as_interval span) {
    if (!axes) {
        return true;
    }
    const sampler *s = q->sampler;
    int32_t axis = narrowest(s, axes);
    assert(axis >= 0);
    uint32_t rest = axes & ~(1u << axis);
    int64_t low = as_max(s->lows[axis], as_ceil_div(span.low, as_axes_product(s->highs, rest)));
    int64_t high = as_min(s->highs[axis], span.high / as_axes_product(s->lows, rest));
    int64_t start = rest ? as_clamp(q->targets[axis], low, high) : high;
    int64_t reach =
        low > high ? -1 : as_min(as_max(start - low, high - start), rest ? MAX_STEPS : MAX_PERIOD);
    for (int64_t away = 0; away <= reach && q->steps < s->max_steps && s->work <= MAX_WORK; away++) {
        if (start - away >= low && try_value(q, axis, start - away, rest, span)) {
            return true;
        }
        if (away > 0 && start + away <= high && try_value(q, axis, start + away, rest, span)) {
            return true;
        }
    }
    return false;
}

static bool find_largest(sampler *s, uint32_t axes, as_interval span, uint32_t odd_axes, int64_t *found) {
    search q = {.sampler = s, .span = span, .odd_axes = odd_axes, .found = found};
    spread_targets(&q, axes);
    return choose(&q, axes, span);
}

/* Looks for a size with an axis of 0, for a first bucket that holds only empty calls. */
static bool find_empty(sampler *s, uint32_t axes, int64_t *found) {
    for (int32_t i = 0; i < s->axis_count; i++) {
        if (axes >> i & 1 && s->plan->ranges[i].low == 0 && accepts_value(s, i, 0)) {
            memcpy(found, s->base, sizeof s->base);
            found[i] = 0;
            return true;
        }
    }
    return false;
}

/* Fills both samples for `axes`, though they may be equal; `count` is 0 if the bucket has none. */
static void sample_bucket(sampler *s, uint32_t axes, as_interval span, as_group_samples *out) {
    int64_t least = as_max(span.low, as_axes_product(s->lows, axes));
    bool always_empty = as_axes_product(s->highs, axes) == 0;
    if (!always_empty && find_largest(s, axes, span, 0, out->axes[0])) {
        int64_t largest = as_axes_product(out->axes[0], axes);
        as_interval lower_half = {span.low, least + (largest - least) / 2};
        out->count = AS_MAX_SAMPLES;
        if (find_largest(s, axes, lower_half, s->odd_axes, out->axes[1]) ||
            find_largest(s, axes, span, s->odd_axes, out->axes[1])) {
            return;
        }
    } else if (span.low == 0 && find_empty(s, axes, out->axes[0])) {
        out->count = AS_MAX_SAMPLES;
    }
    memcpy(out->axes[1], out->axes[0], sizeof out->axes[0]);
}

static bool take_axes(as_group_samples *to, const as_group_samples *from, uint32_t axes) {
    for (; axes; axes &= axes - 1) {
        for (int i = 0; i < AS_MAX_SAMPLES; i++) {
            to->axes[i][__builtin_ctz(axes)] = from->axes[i][__builtin_ctz(axes)];
        }
    }
    return from->count > 0;
}

/* Keeps the samples that differ and that the network accepts as a whole. */
static void confirm(sampler *s, const as_group_samples *joined, as_group_samples *out) {
    for (int i = 0; i < AS_MAX_SAMPLES; i++) {
        bool repeats = out->count > 0 && memcmp(out->axes[0], joined->axes[i], sizeof out->axes[0]) == 0;
        if (!repeats && accepts(s, joined->axes[i])) {
            memcpy(out->axes[out->count++], joined->axes[i], sizeof out->axes[0]);
        }
    }
}

/* A bit for each axis that is in some feature. */
static uint32_t bucketed_axes(const as_plan *plan) {
    uint32_t axes = 0;
    for (int32_t f = 0; f < plan->grouping->feature_count; f++) {
        axes |= plan->feature_axes[f];
    }
    return axes;
}

/* The samples of the axes that are in no feature. */
static bool sample_free_axes(sampler *s, as_group_samples *out) {
    uint32_t bucketed = bucketed_axes(s->plan);
    bool found = true;
    for (int32_t i = 0; i < s->axis_count; i++) {
        as_group_samples one = {0};
        if (!(bucketed >> i & 1)) {
            sample_bucket(s, 1u << i, (as_interval){0, INT64_MAX}, &one);
            found &= take_axes(out, &one, 1u << i);
        }
    }
    return found;
}

static as_status sample_groups(as_arena *scratch, sampler *s, as_error *error) {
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
            sample_bucket(s, plan->feature_axes[f], as_bucket_span(feature, bucket), &by_bucket[f][bucket]);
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

static void set_ranges(sampler *s, const as_interval *ranges) {
    for (int32_t i = 0; i < s->axis_count; i++) {
        s->highs[i] = ranges[i].high;
        s->lows[i] = as_clamp(1, ranges[i].low, s->highs[i]);
    }
}

static as_status sample_from_base(as_arena *scratch, sampler *s, as_error *error) {
    for (int32_t i = 0; i < s->axis_count; i++) {
        s->odd_axes |= (uint32_t)can_be_odd(s, i) << i;
    }
    return sample_groups(scratch, s, error);
}

static as_status sample_only_variant(as_arena *scratch, sampler *s, as_error *error) {
    s->max_steps = MAX_STEPS;
    set_ranges(s, s->plan->ranges);
    return find_base(s) ? sample_from_base(scratch, s, error) : AS_OK;
}

/* The axes from data that are in no feature. Most are counts, which the other axes bound from above. */
static uint32_t loose_axes(const as_plan *plan) {
    const as_network *network = plan->network;
    return ((1u << network->axis_count) - (1u << as_given_axis_count(network))) & ~bucketed_axes(plan);
}

/* Raises an axis by `share` of the way to the most that the network accepts with the others as they are. */
static void raise_axis(sampler *s, int64_t *axes, int32_t axis, double share) {
    int64_t least = axes[axis];
    int64_t good = least;
    for (int64_t bad = s->plan->ranges[axis].high + 1; bad - good > 1;) {
        axes[axis] = good + (bad - good) / 2;
        *(accepts(s, axes) ? &good : &bad) = axes[axis];
    }
    axes[axis] = least + (int64_t)(share * (double)(good - least));
    axes[axis] = accepts(s, axes) ? axes[axis] : good;
}

static void raise_loose_axes(sampler *s, as_group_samples *samples) {
    uint32_t loose = samples->count > 0 ? loose_axes(s->plan) : 0;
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
static as_status sample_with_witnesses(as_arena *scratch, sampler *s, uint32_t pinned, as_error *error) {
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
    if (!is_reached || !((is_first && find_base(s)) || as_witness_find(&witnesses, AS_NONE, s->base))) {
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
static as_status sample_one_of_variants(as_arena *scratch, sampler *s, as_error *error) {
    const as_plan *plan = s->plan;
    uint32_t loose = loose_axes(plan);
    AS_TRY(sample_with_witnesses(scratch, s, loose, error));
    for (int32_t group = 0; loose && group < plan->group_count; group++) {
        raise_loose_axes(s, &plan->samples[group]);
    }
    return loose ? sample_with_witnesses(scratch, s, 0, error) : AS_OK;
}

/* Finds the largest item of at most that size, or failing that a smallest one. */
static bool find_item(sampler *s, uint32_t axes, int64_t size, int64_t *found) {
    int64_t largest = as_axes_product(s->highs, axes);
    for (size = as_max(size, 1); !find_largest(s, axes, (as_interval){0, size}, 0, found);
         size += size / 4 + 1) {
        if (size >= largest || size > AS_MAX_TENSOR_BYTES || s->work > MAX_WORK) {
            return false;
        }
    }
    return true;
}

/* The sizes that depend on an item's data shrink with it. */
static void shrink_item(sampler *s, uint32_t axes, int64_t size, int64_t *sample) {
    const as_network *network = s->plan->network;
    int64_t found[AS_MAX_AXES];
    memcpy(found, sample, sizeof found);
    if (!find_item(s, axes, size, found)) {
        return;
    }
    double part =
        fmin((double)as_axes_product(found, axes) / (double)as_max(as_axes_product(sample, axes), 1), 1);
    for (uint32_t loose = loose_axes(s->plan); loose; loose &= loose - 1) {
        int32_t axis = __builtin_ctz(loose);
        found[axis] = as_max((int64_t)(part * (double)sample[axis]),
                             as_min(sample[axis], as_max(s->plan->ranges[axis].low, 1)));
    }
    if (accepts(s, found)) {
        memcpy(sample, found, (size_t)network->axis_count * sizeof *found);
    }
}

/*
 * A ragged group is timed at one batch, whose items add up to about its largest total. Groups in which no
 * number of items gives that total are left without a sample.
 */
static void fit_items_to_total(sampler *s, int32_t group) {
    const as_network *network = s->plan->network;
    as_group_samples *samples = &s->plan->samples[group];
    int64_t *count = &samples->axes[0][as_item_count_axis(network)];
    int64_t total = samples->axes[0][as_total_size_axis(network)];
    uint32_t size_axes = as_item_size_axes(network);
    uint32_t free_axes = size_axes & ~bucketed_axes(s->plan);
    int64_t fixed = as_max(as_axes_product(samples->axes[0], size_axes & ~free_axes), 1);
    int64_t largest = as_axes_product(samples->axes[0], size_axes);
    as_interval box[AS_MAX_AXES];
    as_plan_group_box(s->plan, group, box);
    bool reaches = *count > 0 && largest >= as_ceil_div(box[as_total_size_axis(network)].low, *count);
    if (reaches && free_axes && as_axes_product(s->lows, free_axes) > 0) {
        shrink_item(s, free_axes, total / *count / fixed, samples->axes[0]);
    }
    *count = as_min(*count, total / as_max(as_axes_product(samples->axes[0], size_axes), 1));
    samples->count = reaches && *count >= as_max(box[as_item_count_axis(network)].low, 1);
}

as_status as_plan_find_samples(as_plan *plan, as_error *error) {
    as_arena scratch = {0};
    sampler s = {.plan = plan, .axis_count = plan->network->axis_count};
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
            fit_items_to_total(&s, group);
        }
    }
    as_arena_release(&scratch);
    if (status == AS_OK && s.work > MAX_WORK && !needs_witnesses) {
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
