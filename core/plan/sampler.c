#include "core/plan/sampler.h"

#include <assert.h>
#include <string.h>

#include "core/network/conditions.h"
#include "core/network/stages.h"

enum {
    MAX_PERIOD = 1024 /* how far to look for a value that the network accepts */
};

/* A search for values of some axes whose product lies in `span`. */
typedef struct search {
    as_sampler *sampler;
    as_interval span;
    uint32_t odd_axes;
    int64_t targets[AS_MAX_AXES];
    int64_t *found;
    int32_t steps;
} search;

bool as_sampler_accepts(as_sampler *s, const int64_t *axes) {
    const as_network *network = s->plan->network;
    s->work += as_conditions_work(network) - network->unlisted_expr_count;
    return s->work <= AS_MAX_SAMPLER_WORK && as_network_accepts(network, axes, s->values) &&
           (network == s->plan->first_network || as_plan_takes(s->plan, axes, s->values));
}

static bool accepts_value(as_sampler *s, int32_t axis, int64_t value) {
    int64_t axes[AS_MAX_AXES];
    memcpy(axes, s->base, sizeof axes);
    axes[axis] = value;
    return as_sampler_accepts(s, axes);
}

/* Tries the size near `near` whose axes leave `remainder` when divided by `period`, where ranges allow. */
static bool try_base(as_sampler *s, int64_t near, int64_t period, int64_t remainder) {
    for (int32_t i = 0; i < s->axis_count; i++) {
        int64_t start = as_clamp(near, s->lows[i], s->highs[i]);
        int64_t value = as_floor_div(start - remainder, period) * period + remainder;
        value += value < s->lows[i] ? period : 0;
        s->base[i] = value <= s->highs[i] ? value : start;
    }
    return as_sampler_accepts(s, s->base);
}

bool as_sampler_find_base(as_sampler *s) {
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

bool as_sampler_can_be_odd(as_sampler *s, int32_t axis) {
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
    const as_sampler *s = q->sampler;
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
static int32_t narrowest(const as_sampler *s, uint32_t axes) {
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
    const as_sampler *s = q->sampler;
    int32_t axis = narrowest(s, axes);
    assert(axis >= 0);
    uint32_t rest = axes & ~(1u << axis);
    int64_t low = as_max(s->lows[axis], as_ceil_div(span.low, as_axes_product(s->highs, rest)));
    int64_t high = as_min(s->highs[axis], span.high / as_axes_product(s->lows, rest));
    int64_t start = rest ? as_clamp(q->targets[axis], low, high) : high;
    int64_t reach =
        low > high ? -1 : as_min(as_max(start - low, high - start), rest ? AS_MAX_SAMPLER_STEPS : MAX_PERIOD);
    for (int64_t away = 0; away <= reach && q->steps < s->max_steps && s->work <= AS_MAX_SAMPLER_WORK;
         away++) {
        if (start - away >= low && try_value(q, axis, start - away, rest, span)) {
            return true;
        }
        if (away > 0 && start + away <= high && try_value(q, axis, start + away, rest, span)) {
            return true;
        }
    }
    return false;
}

bool as_sampler_find_largest(as_sampler *s, uint32_t axes, as_interval span, uint32_t odd_axes,
                             int64_t *found) {
    search q = {.sampler = s, .span = span, .odd_axes = odd_axes, .found = found};
    spread_targets(&q, axes);
    return choose(&q, axes, span);
}

/* Looks for a size with an axis of 0, for a first bucket that holds only empty calls. */
static bool find_empty(as_sampler *s, uint32_t axes, int64_t *found) {
    for (int32_t i = 0; i < s->axis_count; i++) {
        if (axes >> i & 1 && s->plan->ranges[i].low == 0 && accepts_value(s, i, 0)) {
            memcpy(found, s->base, sizeof s->base);
            found[i] = 0;
            return true;
        }
    }
    return false;
}

void as_sampler_sample_bucket(as_sampler *s, uint32_t axes, as_interval span, as_group_samples *out) {
    int64_t least = as_max(span.low, as_axes_product(s->lows, axes));
    bool always_empty = as_axes_product(s->highs, axes) == 0;
    if (!always_empty && as_sampler_find_largest(s, axes, span, 0, out->axes[0])) {
        int64_t largest = as_axes_product(out->axes[0], axes);
        as_interval lower_half = {span.low, least + (largest - least) / 2};
        out->count = AS_MAX_SAMPLES;
        if (as_sampler_find_largest(s, axes, lower_half, s->odd_axes, out->axes[1]) ||
            as_sampler_find_largest(s, axes, span, s->odd_axes, out->axes[1])) {
            return;
        }
    } else if (span.low == 0 && find_empty(s, axes, out->axes[0])) {
        out->count = AS_MAX_SAMPLES;
    }
    memcpy(out->axes[1], out->axes[0], sizeof out->axes[0]);
}

uint32_t as_bucketed_axes(const as_plan *plan) {
    uint32_t axes = 0;
    for (int32_t f = 0; f < plan->grouping->feature_count; f++) {
        axes |= plan->feature_axes[f];
    }
    return axes;
}

uint32_t as_loose_axes(const as_plan *plan) {
    const as_network *network = plan->network;
    return ((1u << network->axis_count) - (1u << as_given_axis_count(network))) & ~as_bucketed_axes(plan);
}
