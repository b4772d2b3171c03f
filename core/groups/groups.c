/* The rules of groups: what is valid, the representatives, and group ids. */
#include "core/groups/groups.h"

#include <inttypes.h>
#include <string.h>

#include "core/base/integer.h"

/* How a feature's value comes about: `factor` times its free axis, or `factor` alone if `fixed`. */
typedef struct formula {
    int64_t factor;
    bool fixed;
} formula;

#define refuse(error, at, ...) as_json_fail(error, AS_UNSUPPORTED_PLAN, at, __VA_ARGS__)

int32_t as_names_find(const as_names *names, const char *name) {
    for (int32_t i = 0; i < names->count; i++) {
        if (strcmp(names->items[i], name) == 0) {
            return i;
        }
    }
    return -1;
}

/* NULL if the axis is symbolic. Of two values for one axis, the last counts. */
static const as_static_axis *find_static(const as_grouping *grouping, const char *name) {
    for (int32_t i = grouping->static_count - 1; i >= 0; i--) {
        if (strcmp(grouping->statics[i].name, name) == 0) {
            return &grouping->statics[i];
        }
    }
    return NULL;
}

/* `list` is NULL in a grouping that was not read from a file. */
static const as_json *item_of(const as_json *list, int32_t index) {
    return list ? &list->items[index] : NULL;
}

static as_status check_axes_named_once(const as_grouping *grouping, as_error *error) {
    const char *seen_items[AS_MAX_GROUPING_NAMES];
    as_names seen = {seen_items, 0};
    for (int32_t f = 0; f < grouping->feature_count; f++) {
        const as_feature *feature = &grouping->features[f];
        const as_json *list = as_json_get(feature->origin, "axis_names");
        for (int32_t i = 0; i < feature->axis_names.count; i++) {
            const char *name = feature->axis_names.items[i];
            const as_json *at = item_of(list, i);
            if (as_names_find(&seen, name) >= 0) {
                return refuse(error, at, "the axis \"%s\" is named twice; it may be in one feature only",
                              name);
            }
            if (seen.count == AS_MAX_GROUPING_NAMES) {
                return as_json_fail(error, AS_LIMIT_EXCEEDED, at, "features may name at most %d axes",
                                    AS_MAX_GROUPING_NAMES);
            }
            seen.items[seen.count++] = name;
        }
    }
    return AS_OK;
}

static as_status check_bounds(const as_feature *feature, as_error *error) {
    const as_json *list = as_json_get(feature->origin, "buckets");
    if (feature->bound_count < 1) {
        return refuse(error, list, "the feature \"%s\" has no bounds; it needs at least one", feature->name);
    }
    for (int32_t i = 0; i < feature->bound_count; i++) {
        const as_json *at = item_of(list, i);
        int64_t bound = feature->bounds[i];
        if (bound < 1) {
            return refuse(error, at, "bound %" PRId64 " of \"%s\" must be at least 1", bound, feature->name);
        }
        if (i > 0 && bound <= feature->bounds[i - 1]) {
            return refuse(error, at,
                          "bound %" PRId64 " of \"%s\" must be above the one before it (%" PRId64 ")", bound,
                          feature->name, feature->bounds[i - 1]);
        }
    }
    return AS_OK;
}

static as_status find_product(as_grouping *grouping, as_feature *feature, formula *out, as_error *error) {
    const as_json *list = as_json_get(feature->origin, "axis_names");
    const char *symbolic = NULL;
    for (int32_t i = 0; i < feature->axis_names.count; i++) {
        const char *name = feature->axis_names.items[i];
        const as_static_axis *axis = find_static(grouping, name);
        const as_json *at = item_of(list, i);
        if (axis && axis->value < 1) {
            return refuse(error, at, "the static factor \"%s\" is %" PRId64 "; it must be at least 1", name,
                          axis->value);
        }
        if (axis && !as_checked_mul(out->factor, axis->value, &out->factor)) {
            return refuse(error, at, "the static factors of \"%s\" multiply past signed 64 bits",
                          feature->name);
        }
        if (!axis && symbolic && !grouping->bare) {
            return refuse(error, at,
                          "\"%s\" and \"%s\" are both symbolic; a product may have only one such axis",
                          symbolic, name);
        }
        if (!axis && symbolic && !grouping->guessed) {
            grouping->guessed = feature;
        }
        symbolic = axis || symbolic ? symbolic : name;
    }
    out->fixed = !symbolic;
    feature->free_axis = symbolic ? as_names_find(&grouping->axis_names, symbolic) : -1;
    return AS_OK;
}

static as_status find_formula(as_grouping *grouping, as_feature *feature, formula *out, as_error *error) {
    const char *source = feature->source;
    *out = (formula){.factor = 1};
    feature->free_axis = -1;
    if (feature->axis_names.count == 0) {
        return AS_OK;
    }
    if (strcmp(source, "outer_product") == 0 || strcmp(source, "reduction_product") == 0) {
        return find_product(grouping, feature, out, error);
    }
    if (strcmp(source, "primary_axis") != 0 && strcmp(source, "axis") != 0) {
        return refuse(error, as_json_get(feature->origin, "source"),
                      "the source \"%s\" is none of primary_axis, axis, outer_product and reduction_product",
                      source);
    }
    if (feature->axis_names.count != 1) {
        return refuse(error, as_json_get(feature->origin, "axis_names"),
                      "the source \"%s\" takes exactly one axis, not %d", source, feature->axis_names.count);
    }
    feature->free_axis = as_names_find(&grouping->axis_names, feature->axis_names.items[0]);
    return AS_OK;
}

/* False if the arithmetic passes 64 bits. */
static bool represent(const as_feature *feature, formula rule, int32_t bucket, as_representative *out) {
    bool open = bucket == feature->bound_count;
    int64_t lower = bucket > 0 ? feature->bounds[bucket - 1] : 0;
    if (rule.fixed) {
        out->value = rule.factor;
        out->reachable = rule.factor > lower && (open || rule.factor <= feature->bounds[bucket]);
        return true;
    }
    int64_t doubled = 0;
    if (open && !as_checked_mul(lower, 2, &doubled)) {
        return false;
    }
    out->axis_value = open ? as_ceil_div(doubled, rule.factor) : feature->bounds[bucket] / rule.factor;
    bool fits = as_checked_mul(out->axis_value, rule.factor, &out->value);
    out->reachable = out->value > lower;
    return fits;
}

/* Some bucket of every feature is reachable, so a grouping that passes has a reachable group. */
static as_status finish_feature(as_arena *arena, as_grouping *grouping, as_feature *feature,
                                as_error *error) {
    formula rule;
    AS_TRY(check_bounds(feature, error));
    if (((int64_t)feature->bound_count + 1) * grouping->group_count > AS_MAX_GROUPS) {
        return refuse(error, as_json_get(feature->origin, "buckets"),
                      "with the %d buckets of \"%s\" there are more than %d groups", feature->bound_count + 1,
                      feature->name, AS_MAX_GROUPS);
    }
    grouping->group_count *= feature->bound_count + 1;
    AS_TRY(find_formula(grouping, feature, &rule, error));
    feature->representatives = AS_NEW(arena, as_representative, (size_t)feature->bound_count + 1);
    if (!feature->representatives) {
        return as_fail_memory(error);
    }
    for (int32_t bucket = 0; bucket <= feature->bound_count; bucket++) {
        if (!represent(feature, rule, bucket, &feature->representatives[bucket])) {
            return refuse(error, item_of(as_json_get(feature->origin, "buckets"), feature->bound_count - 1),
                          "the representative of the open bucket of \"%s\", twice its last bound, "
                          "is past signed 64 bits",
                          feature->name);
        }
    }
    return AS_OK;
}

as_status as_grouping_finish(as_arena *arena, as_grouping *grouping, as_error *error) {
    AS_TRY(check_axes_named_once(grouping, error));
    grouping->resting_values = AS_NEW(arena, int64_t, (size_t)grouping->axis_names.count);
    if (!grouping->resting_values) {
        return as_fail_memory(error);
    }
    for (int32_t i = 0; i < grouping->axis_names.count; i++) {
        const as_static_axis *axis = find_static(grouping, grouping->axis_names.items[i]);
        grouping->resting_values[i] = axis ? axis->value : 1;
    }
    grouping->group_count = 1;
    for (int32_t i = 0; i < grouping->feature_count; i++) {
        AS_TRY(finish_feature(arena, grouping, &grouping->features[i], error));
    }
    return AS_OK;
}

int32_t as_grouping_group(const as_grouping *grouping, const int64_t *feature_values) {
    int32_t group = 0;
    for (int32_t i = grouping->feature_count - 1; i >= 0; i--) {
        const as_feature *feature = &grouping->features[i];
        group = group * (feature->bound_count + 1) +
                as_bucket_of(feature->bounds, feature->bound_count, feature_values[i]);
    }
    return group;
}

as_status as_grouping_buckets(const as_grouping *grouping, int64_t group, int32_t *buckets, as_error *error) {
    if (group < 0 || group >= grouping->group_count) {
        return as_fail(error, AS_UNSUPPORTED_PLAN, "group_id",
                       "there is no group %" PRId64 "; the ids are from 0 to %d", group,
                       grouping->group_count - 1);
    }
    for (int32_t i = 0; i < grouping->feature_count; i++) {
        int32_t radix = grouping->features[i].bound_count + 1;
        buckets[i] = (int32_t)(group % radix);
        group /= radix;
    }
    return AS_OK;
}

int32_t as_grouping_primary(const as_grouping *grouping) {
    for (int32_t i = 0; grouping->primary_axis && i < grouping->feature_count; i++) {
        if (as_names_find(&grouping->features[i].axis_names, grouping->primary_axis) >= 0) {
            return i;
        }
    }
    return -1;
}

bool as_grouping_is_reachable(const as_grouping *grouping, int32_t group) {
    for (int32_t i = 0; i < grouping->feature_count; i++) {
        const as_feature *feature = &grouping->features[i];
        if (!feature->representatives[group % (feature->bound_count + 1)].reachable) {
            return false;
        }
        group /= feature->bound_count + 1;
    }
    return true;
}

void as_grouping_representative(const as_grouping *grouping, int32_t group, int64_t *feature_values,
                                int64_t *axis_values) {
    memcpy(axis_values, grouping->resting_values, (size_t)grouping->axis_names.count * sizeof *axis_values);
    for (int32_t i = 0; i < grouping->feature_count; i++) {
        const as_feature *feature = &grouping->features[i];
        const as_representative *chosen = &feature->representatives[group % (feature->bound_count + 1)];
        group /= feature->bound_count + 1;
        feature_values[i] = chosen->value;
        if (feature->free_axis >= 0) {
            axis_values[feature->free_axis] = chosen->axis_value;
        }
    }
}
