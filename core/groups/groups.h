/*
 * Groups: features cut sizes into buckets, and a group is one bucket of each feature.
 * The payload is the one that torch_npu's inductor writes. docs/plan-format.md gives the rules.
 */
#ifndef AS_GROUPS_GROUPS_H
#define AS_GROUPS_GROUPS_H

#include "core/json/writer.h"

enum {
    AS_MAX_GROUPS = 1 << 16,
    AS_MAX_FEATURES = 16,       /* follows from the limit on groups, as each has two buckets or more */
    AS_MAX_GROUPING_NAMES = 256 /* of axes, and in each list of a payload */
};

typedef struct as_names {
    const char **items;
    int32_t count;
} as_names;

/* What a feature's bucket is timed at. */
typedef struct as_representative {
    bool reachable;
    int64_t value;      /* of the feature */
    int64_t axis_value; /* of its free axis, if it has one */
} as_representative;

typedef struct as_feature {
    const char *name, *source;
    as_names axis_names;
    int64_t *bounds; /* inclusive and rising; one more, open bucket lies past the last */
    int32_t bound_count;
    const as_json *origin; /* where it was read, for messages; may be NULL */

    /* as_grouping_finish sets the rest. */
    int32_t free_axis; /* of the grouping's axis_names, the one that follows the bucket; or -1 */
    as_representative *representatives; /* by bucket */
} as_feature;

typedef struct as_static_axis {
    const char *name;
    int64_t value;
} as_static_axis;

typedef struct as_grouping {
    /* The payload. */
    bool enabled;
    const char *template_name;
    const char *primary_axis; /* may be NULL */
    as_names static_split_axes, secondary_axes, block_arg_names;
    as_feature *features;
    int32_t feature_count;

    /* The axes that it applies to. */
    as_names axis_names;
    as_static_axis *statics;
    int32_t static_count;
    const as_json *origin; /* the payload, as in as_feature */

    bool bare; /* it came without its axes, so nobody knows which are static */

    /* as_grouping_finish sets the rest. */
    int32_t group_count;
    int64_t *resting_values;   /* by axis: its static value, or 1 */
    const as_feature *guessed; /* in a bare one, the first product whose static factors were taken as 1 */
} as_grouping;

/*
 * Reads {"meta": payload, "axis_names", "axis_static_values"}, or a bare payload, whose axes are then those
 * that it names, and finishes it. The result lives in `arena` and points into `json`.
 */
as_status as_grouping_read(as_arena *arena, const as_json *json, as_grouping *out, as_error *error);
/* Writes the first of those forms. The payload has exactly its seven keys. */
void as_grouping_write(const as_grouping *grouping, as_json_writer *writer, const char *key);

/* Validates a grouping and finds its representatives. The functions below need it done. */
as_status as_grouping_finish(as_arena *arena, as_grouping *grouping, as_error *error);

/* The first bucket whose bound the value does not exceed; bound_count for the open one. */
static inline int32_t as_bucket_of(const int64_t *bounds, int32_t bound_count, int64_t value) {
    int32_t first = 0;
    while (bound_count > 0) {
        int32_t half = bound_count / 2;
        /* A mask, since sizes come in no order that a branch could be predicted by. */
        first += -(int32_t)(value > bounds[first + half]) & (bound_count - half);
        bound_count = half;
    }
    return first;
}

/* The group of one value for each feature. */
int32_t as_grouping_group(const as_grouping *grouping, const int64_t *feature_values);
/* Fills buckets[feature_count]. AS_UNSUPPORTED_PLAN if there is no such group. */
as_status as_grouping_buckets(const as_grouping *grouping, int64_t group, int32_t *buckets, as_error *error);
/* The first feature that names the primary axis, or -1. A group is open when that feature's bucket is. */
int32_t as_grouping_primary(const as_grouping *grouping);
bool as_grouping_is_reachable(const as_grouping *grouping, int32_t group);
/* Fills feature_values[feature_count] and axis_values[axis_names.count] for a reachable group. */
void as_grouping_representative(const as_grouping *grouping, int32_t group, int64_t *feature_values,
                                int64_t *axis_values);

/* The index of the first equal name, or -1. */
int32_t as_names_find(const as_names *names, const char *name);

#endif
