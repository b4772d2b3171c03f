/*
 * A network's conditions are tested in a fixed order, so the number that hold measures progress. The search
 * moves one axis at a time to the closest size at which more of them hold, until all do.
 *
 * Along one axis, accepted sizes are typically the multiples of some number between a least and a greatest
 * size. So it tries each size near the start, which finds the next multiple. Further out it doubles or halves
 * the size and then bisects, trying a short run of sizes at each point.
 */
#include "core/network/nearest.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/integer.h"
#include "core/network/conditions.h"
#include "core/network/variants.h"

enum {
    NEAR_SIZES = 1024, /* on each side of the start */
    RUN_SIZES = 64,
    MAX_WORK = 1 << 23
};

typedef struct search {
    const as_network *network;
    int64_t *values;
    int64_t starts[AS_MAX_AXES]; /* the given sizes, brought to within one of those that can be tried */
    int64_t axes[AS_MAX_AXES];   /* the best so far */
    int32_t goal;                /* how many conditions must hold */
    bool takes_any_variant;      /* the goal is that one of the network's variants accepts */
    int64_t work;
} search;

static bool meets_goal(search *s, int32_t axis, int64_t size) {
    if (size < 1 || size > AS_MAX_TENSOR_BYTES || s->work > MAX_WORK) {
        return false;
    }
    int64_t axes[AS_MAX_AXES];
    memcpy(axes, s->axes, sizeof axes);
    axes[axis] = size;
    s->work += as_conditions_work(s->network);
    if (s->takes_any_variant) {
        return as_variants_find(s->network, axes, s->values) != NULL;
    }
    return as_conditions_met(s->network, axes, s->values, NULL) >= s->goal;
}

/* The first of the `count` sizes after `from` that meets the goal, or 0. `step` is 1 or -1. */
static int64_t scan(search *s, int32_t axis, int64_t from, int64_t step, int64_t count) {
    for (int64_t i = 1; i <= count; i++) {
        if (meets_goal(s, axis, from + i * step)) {
            return from + i * step;
        }
    }
    return 0;
}

static int64_t bisect(search *s, int32_t axis, int64_t miss, int64_t hit, int64_t step) {
    while (llabs(hit - miss) > RUN_SIZES) {
        int64_t middle = miss + (hit - miss) / 2;
        int64_t found = scan(s, axis, middle, step, as_min(RUN_SIZES, llabs(hit - middle) - 1));
        miss = found ? miss : middle;
        hit = found ? found : hit;
    }
    return scan(s, axis, miss, step, llabs(hit - miss));
}

/* The closest size on one side that meets the goal, or 0. */
static int64_t find_far(search *s, int32_t axis, int64_t step) {
    int64_t miss = s->starts[axis] + step * NEAR_SIZES;
    while (miss > 1 && miss < AS_MAX_TENSOR_BYTES) {
        int64_t point = step > 0 ? 2 * miss : miss / 2;
        int64_t hit = scan(s, axis, point - step, step, RUN_SIZES);
        if (hit) {
            return bisect(s, axis, miss, hit, step);
        }
        miss = point;
    }
    return 0;
}

static int64_t find_on_side(search *s, int32_t axis, int64_t step) {
    int64_t near = scan(s, axis, s->starts[axis], step, NEAR_SIZES);
    return near ? near : find_far(s, axis, step);
}

static bool move_near(search *s) {
    for (int64_t away = 1; away <= NEAR_SIZES; away++) {
        for (int32_t axis = 0; axis < s->network->axis_count; axis++) {
            for (int64_t step = -1; step <= 1; step += 2) {
                if (meets_goal(s, axis, s->starts[axis] + step * away)) {
                    s->axes[axis] = s->starts[axis] + step * away;
                    return true;
                }
            }
        }
    }
    return false;
}

static bool move_far(search *s) {
    for (int32_t axis = 0; axis < s->network->axis_count; axis++) {
        for (int64_t step = -1; step <= 1; step += 2) {
            int64_t size = find_far(s, axis, step);
            if (size) {
                s->axes[axis] = size;
                return true;
            }
        }
    }
    return false;
}

static bool move_until_accepted(search *s) {
    for (;;) {
        int32_t met = as_conditions_met(s->network, s->axes, s->values, NULL);
        if (met == AS_ALL_CONDITIONS_MET) {
            return true;
        }
        s->goal = met + 1;
        if (!move_near(s) && !move_far(s)) {
            return false;
        }
    }
}

/* Later moves may have made an earlier one needless. */
static void undo_needless_moves(search *s, const int64_t *given) {
    for (int32_t axis = 0; axis < s->network->axis_count; axis++) {
        if (s->axes[axis] != given[axis] && meets_goal(s, axis, given[axis])) {
            s->axes[axis] = given[axis];
        }
    }
}

static search start_search(const as_network *network, const int64_t *axes, int64_t *values) {
    search s = {.network = network};
    s.values = values;
    for (int32_t axis = 0; axis < network->axis_count; axis++) {
        s.axes[axis] = axes[axis];
        s.starts[axis] = as_clamp(axes[axis], 0, AS_MAX_TENSOR_BYTES);
    }
    return s;
}

/* With s->axes accepted: looks on both sides of each axis that has moved. */
static void finish_search(search *s, const int64_t *axes, as_nearest *out) {
    s->goal = AS_ALL_CONDITIONS_MET;
    undo_needless_moves(s, axes);
    *out = (as_nearest){0};
    memcpy(out->axes, s->axes, sizeof s->axes);
    for (int32_t axis = 0; axis < s->network->axis_count; axis++) {
        if (s->axes[axis] != axes[axis]) {
            bool went_down = s->axes[axis] < axes[axis];
            out->below[axis] = went_down ? s->axes[axis] : find_on_side(s, axis, -1);
            out->above[axis] = went_down ? find_on_side(s, axis, 1) : s->axes[axis];
        }
    }
}

bool as_find_nearest_sizes(const as_network *network, const int64_t *axes, int64_t *values, as_nearest *out) {
    search s = start_search(network, axes, values);
    if (!move_until_accepted(&s)) {
        return false;
    }
    finish_search(&s, axes, out);
    return true;
}

static int64_t distance_moved(const search *s) {
    int64_t sum = 0;
    for (int32_t axis = 0; axis < s->network->axis_count; axis++) {
        sum += llabs(as_min(s->axes[axis], AS_MAX_TENSOR_BYTES) - s->starts[axis]);
    }
    return sum;
}

bool as_find_nearest_of_variants(const as_network *first, const int64_t *axes, int64_t *values,
                                 as_nearest *out) {
    search best = {0};
    for (const as_network *variant = first; variant; variant = variant->next_variant) {
        search s = start_search(variant, axes, values);
        if (move_until_accepted(&s) && (!best.network || distance_moved(&s) < distance_moved(&best))) {
            best = s;
        }
    }
    if (!best.network) {
        return false;
    }
    best.network = first;
    best.takes_any_variant = true;
    finish_search(&best, axes, out);
    return true;
}
