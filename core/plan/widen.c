#include "core/plan/widen.h"

#include <stdlib.h>
#include <string.h>

#include "core/network/ragged.h"

enum {
    MAX_ADDED_BOUNDS =
        2 * AS_MAX_DEFAULT_BOUNDS + 1 /* below the earlier sizes, above them, and at their top */
};

static int compare_bounds(const void *left, const void *right) {
    int64_t a = *(const int64_t *)left;
    int64_t b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

/* Halving bounds from `top` down. None but `top` lies close above `covered`, which would leave a sliver. */
static int32_t add_above(int64_t covered, int64_t top, int64_t *bounds) {
    int32_t count = 0;
    for (int64_t bound = top; bound > covered && count < AS_MAX_DEFAULT_BOUNDS; bound /= 2) {
        if (count == 0 || bound - covered > covered / 3) {
            bounds[count++] = bound;
        }
    }
    return count;
}

/* Sizes down to half of the earlier least one join its bucket. Smaller ones get halving bounds. */
static int32_t add_below(int64_t earlier_low, int64_t low, int64_t *bounds) {
    int32_t count = 0;
    for (int64_t above = earlier_low; above / 2 > low && count < AS_MAX_DEFAULT_BOUNDS; above /= 2) {
        bounds[count++] = above - 1;
    }
    return count;
}

/* Sorts them, and drops repeats and those that are no valid bound. Gives how many are left. */
static int32_t tidy_bounds(int64_t *bounds, int32_t count) {
    int32_t kept = 0;
    qsort(bounds, (size_t)count, sizeof *bounds, compare_bounds);
    for (int32_t i = 0; i < count; i++) {
        if (bounds[i] > (kept > 0 ? bounds[kept - 1] : 0)) {
            bounds[kept++] = bounds[i];
        }
    }
    return kept;
}

/* Adds the feature to `wider`, unless it is new and needs no bound. */
static as_status extend_feature(as_arena *arena, const as_plan_outline *earlier, as_bucketing feature,
                                as_plan_outline *wider, as_error *error) {
    as_interval was = as_outline_span(earlier, feature.axes);
    as_interval span = as_outline_span(wider, feature.axes);
    int64_t *bounds = AS_NEW(arena, int64_t, (size_t)feature.bound_count + MAX_ADDED_BOUNDS);
    if (!bounds) {
        return as_fail_memory(error);
    }
    int32_t count = 0;
    for (; count < feature.bound_count; count++) {
        bounds[count] = feature.bounds[count];
    }
    if (span.high > was.high) {
        int64_t covered = as_max(was.high, count > 0 ? bounds[count - 1] : 0);
        bounds[count++] = was.high;
        count += add_above(covered, span.high, bounds + count);
    }
    count += add_below(as_min(was.low, was.high), span.low, bounds + count);
    count = tidy_bounds(bounds, count);
    if (count > 0) {
        wider->features[wider->feature_count++] = (as_bucketing){feature.axes, bounds, count};
    }
    return AS_OK;
}

/* The axes that have widened but are in no feature of `wider`, such as a batch that was fixed. */
static uint32_t find_loose_axes(const as_plan_outline *earlier, const as_plan_outline *wider) {
    uint32_t loose = 0;
    for (int32_t i = 0; i < AS_MAX_AXES; i++) {
        loose |= (uint32_t)(memcmp(&earlier->ranges[i], &wider->ranges[i], sizeof(as_interval)) != 0) << i;
    }
    return loose & ~as_outline_bucketed_axes(wider);
}

/* Carries over the earlier features that lie within `axes`. */
static as_status extend_features(as_arena *arena, const as_plan_outline *earlier, uint32_t axes,
                                 as_plan_outline *wider, as_error *error) {
    for (int32_t f = 0; f < earlier->feature_count; f++) {
        if ((earlier->features[f].axes & ~axes) == 0) {
            AS_TRY(extend_feature(arena, earlier, earlier->features[f], wider, error));
        }
    }
    return AS_OK;
}

/* Loose axes form one new feature. Batches are instead grouped by their count and total alone, each apart. */
static as_status add_features(as_arena *arena, const as_plan_outline *earlier, uint32_t batch_axes,
                              as_plan_outline *wider, as_error *error) {
    uint32_t loose = find_loose_axes(earlier, wider);
    if (!batch_axes) {
        return loose ? extend_feature(arena, earlier, (as_bucketing){.axes = loose}, wider, error) : AS_OK;
    }
    for (loose &= batch_axes; loose; loose &= loose - 1) {
        AS_TRY(extend_feature(arena, earlier, (as_bucketing){.axes = loose & -loose}, wider, error));
    }
    return AS_OK;
}

/* The bounds of that product that part the sizes in `span`: none if the outline has no such feature. */
static as_bucketing cuts_within(const as_plan_outline *outline, uint32_t axes, as_interval span) {
    for (int32_t f = 0; f < outline->feature_count; f++) {
        const as_bucketing *feature = &outline->features[f];
        if (feature->axes == axes) {
            int32_t first = as_bucket_of(feature->bounds, feature->bound_count, span.low);
            int32_t end = as_bucket_of(feature->bounds, feature->bound_count, span.high);
            return (as_bucketing){axes, feature->bounds + first, (int32_t)as_max(end - first, 0)};
        }
    }
    return (as_bucketing){.axes = axes};
}

/* Whether both outlines cut the earlier ranges alike in each of the features of `listed`. */
static bool cut_alike(const as_plan_outline *earlier, const as_plan_outline *asked,
                      const as_plan_outline *listed) {
    bool alike = true;
    for (int32_t f = 0; alike && f < listed->feature_count; f++) {
        uint32_t axes = listed->features[f].axes;
        as_interval span = as_outline_span(earlier, axes);
        as_bucketing a = cuts_within(earlier, axes, span);
        as_bucketing b = cuts_within(asked, axes, span);
        alike = a.bound_count == b.bound_count;
        for (int32_t i = 0; alike && i < a.bound_count; i++) {
            alike = a.bounds[i] == b.bounds[i];
        }
    }
    return alike;
}

as_status as_outline_widen(as_arena *arena, const as_network *network, const as_plan_outline *earlier,
                           as_plan_outline *asked, as_error *error) {
    for (int32_t i = 0; i < AS_MAX_AXES; i++) {
        asked->ranges[i].low = as_min(asked->ranges[i].low, earlier->ranges[i].low);
        asked->ranges[i].high = as_max(asked->ranges[i].high, earlier->ranges[i].high);
    }
    uint32_t batch_axes = network->is_ragged ? 3u << as_item_count_axis(network) : 0;
    bool has_buckets = asked->feature_count > 0;
    uint32_t kept_axes = has_buckets ? batch_axes & ~as_outline_bucketed_axes(asked) : UINT32_MAX;
    AS_TRY(extend_features(arena, earlier, kept_axes, asked, error));
    AS_TRY(!has_buckets || batch_axes ? add_features(arena, earlier, batch_axes, asked, error) : AS_OK);
    if (has_buckets && (!cut_alike(earlier, asked, earlier) || !cut_alike(earlier, asked, asked))) {
        return as_fail(error, AS_PLAN_MISMATCH, "/grouping",
                       "the plan has other buckets within its ranges, and its timings hold only for those");
    }
    return AS_OK;
}
