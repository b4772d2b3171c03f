/* A plan in memory. docs/plan-format.md describes the file. */
#ifndef AS_PLAN_PLAN_H
#define AS_PLAN_PLAN_H

#include "core/base/integer.h"
#include "core/base/map.h"
#include "core/base/text.h"
#include "core/families/family.h"
#include "core/groups/groups.h"
#include "core/plan/identity.h"

enum {
    AS_PLAN_VERSION = 1,
    AS_MAX_SAMPLES = 2,
    AS_MAX_KWARGS = AS_MAX_PARAMETERS + 1, /* a variant's parameters, and the width of its indices */
    AS_MAX_DEFAULT_BOUNDS = 8,
    AS_MAX_PLAN_DEVICES = 64
};

/* An axis that is the product of some of the network's, such as "area", so that a feature can bucket it. */
typedef struct as_derived_axis {
    const char *name;
    uint32_t factors; /* a bit for each of the network's axes */
} as_derived_axis;

typedef struct as_named_integer {
    const char *name;
    int64_t value;
} as_named_integer;

/* A variant as the file has it, by names. It may be one that this version of the kernels no longer offers. */
typedef struct as_plan_variant {
    const char *family; /* extra_compile_kwargs.family */
    int32_t num_warps, num_stages;
    as_named_integer *kwargs; /* constexpr_kwargs, sorted by name */
    int32_t kwarg_count;
} as_plan_variant;

/* In the file: static_blocks {"SPLIT": split}, and the rule "TILES", a ceildiv of the axis "tiles". */
typedef struct as_plan_policy {
    int32_t group;
    as_policy policy;
} as_plan_policy;

/* Times are kept to a nanosecond, in memory as in the file. */
typedef struct as_timing {
    int32_t variant, policy;
    double us;                        /* the mean of sample_us, which decides; 0 if it failed */
    double sample_us[AS_MAX_SAMPLES]; /* the median at each of the group's samples, then 0 */
    double spread_us;                 /* the noise: the distance between the quartiles of the repeats */
    const char *failure;              /* NULL, or why it has no time */
} as_timing;

/* All that was measured for one layer in one group. Only a layer that is its own twin has any. */
typedef struct as_tuning {
    int32_t layer, group;
    as_timing *timings;
    int32_t timing_count;
    int32_t timing_capacity;
    int32_t winner; /* index of the lowest time, the earliest on a tie; AS_NONE if all failed */
} as_tuning;

/* The whole network in one group; 0 where it was not measured. */
typedef struct as_group_timing {
    double serial_us;
    double parallel_us; /* with independent branches side by side, as they then run if this is lower */
} as_group_timing;

typedef struct as_plan_device {
    as_identity identity;
    as_target target;
    as_plan_variant *variants; /* the index is the variant_id */
    int32_t variant_count;
    as_plan_policy *policies; /* the index is the policy_id */
    int32_t policy_count;
    as_tuning *tunings;
    int32_t tuning_count;
    int32_t shared_timing_count;                /* see AS_MAX_DEVICE_TIMINGS */
    as_group_timing *group_timings;             /* by group */
    as_map variant_map, policy_map, tuning_map; /* to indices into those three */
} as_plan_device;

/*
 * The sizes at which a group is timed: its largest within the ranges, and an odd one in the middle of the
 * bucket, because real sizes are seldom round. The network accepts each of them. There are none if the group
 * has no size in the ranges, or only sizes that the network refuses. Once chosen they stay for as long as
 * they can, so that the group's timings hold when the ranges widen or the network is compiled anew.
 */
typedef struct as_group_samples {
    int32_t count;
    int64_t axes[AS_MAX_SAMPLES][AS_MAX_AXES];
} as_group_samples;

/*
 * It covers one variant of a network. That of the first is the whole plan: it owns those of the others, which
 * share its ranges and groups, and have their own samples, update plans and devices.
 */
typedef struct as_plan {
    struct as_plan *next_variant;
    const as_network *first_network; /* the start of the list that `network` is in */
    as_arena arena;
    const as_network *network;
    as_network *own_network; /* in the first: a copy of all variants without weights, unless borrowed */
    int32_t *twin_counts;    /* by layer: how many have it as their twin */
    as_interval ranges[AS_MAX_AXES]; /* of the network's axes */
    as_derived_axis derived[AS_MAX_AXES];
    int32_t derived_count;
    as_grouping *grouping; /* over the network's axes, then the derived ones */
    /* By feature, a bit for each axis in its product. They are disjoint. */
    uint32_t feature_axes[AS_MAX_FEATURES];
    as_group_samples *samples;  /* by group */
    const as_json *update_plan; /* as it was read; NULL in a new plan. See records.h. */
    as_plan_device *devices;    /* adding one may move the others */
    int32_t group_count, device_count;
} as_plan;

/*
 * A plan with groups and an update plan, but no timings. Without specs there is one feature: the product of
 * the axes that vary, cut at up to AS_MAX_DEFAULT_BOUNDS doubling bounds, the last of which is the top of the
 * ranges. No axis may be in two specs.
 */
as_status as_plan_new(const as_network *network, const as_interval *ranges, const as_buckets *specs,
                      int32_t spec_count, as_plan **out, as_error *error);

/* Read-only once parsed, so threads may share it. On failure *out is NULL and nothing leaks. */
as_status as_plan_read(const char *json, size_t json_bytes, as_plan **out, as_error *error);
/* The same from a parsed file, into which the plan does not point. */
as_status as_plan_from_json(const as_json *root, as_plan **out, as_error *error);
/* Fills an empty `out`. Its bytes do not depend on the order in which devices, layers and groups came. */
as_status as_plan_write(const as_plan *plan, as_text *out, as_error *error);
void as_plan_free(as_plan *plan); /* accepts NULL */

/* The product of the axes whose bits are set, or INT64_MAX if it is larger. */
static inline int64_t as_axes_product(const int64_t *axes, uint32_t bits) {
    int64_t product = 1;
    for (; bits; bits &= bits - 1) {
        if (!as_checked_mul(product, axes[__builtin_ctz(bits)], &product)) {
            product = INT64_MAX;
        }
    }
    return product;
}

/* The values that fall in a bucket: from 0 in the first, and up to INT64_MAX in the open one. */
static inline as_interval as_bucket_span(const as_feature *feature, int32_t bucket) {
    return (as_interval){bucket > 0 ? feature->bounds[bucket - 1] + 1 : 0,
                         bucket < feature->bound_count ? feature->bounds[bucket] : INT64_MAX};
}

/* The group of a call. Never fails: a product past 64 bits is in the open bucket. */
int32_t as_plan_group(const as_plan *plan, const int64_t *axes);
bool as_plan_in_ranges(const as_plan *plan, const int64_t *axes);
bool as_plan_has_one_size(const as_plan *plan);
/* Whether a call goes to this variant. `values` is scratch for the expressions of any. */
bool as_plan_takes(const as_plan *plan, const int64_t *axes, int64_t *values);
/* Whether some size within the ranges does. */
bool as_plan_is_reached(const as_plan *plan);
/* The plan of the variant at that place, counting from `plan`; NULL past the last. */
const as_plan *as_plan_of_variant(const as_plan *plan, int32_t index);
/*
 * Fills box[network->axis_count] with intervals that enclose the group's sizes within the ranges; false if it
 * is plain that there are none. For a product feature the box's top corner lies far outside the group.
 */
bool as_plan_group_box(const as_plan *plan, int32_t group, as_interval *box);
/* The span of that feature's bucket in the group. */
as_interval as_plan_feature_span(const as_plan *plan, int32_t group, int32_t feature);

/* The section for this name, architecture and kind; NULL if there is none. */
const as_plan_device *as_plan_find_device(const as_plan *plan, const char *name, const as_target *target);
/* The same, but added (with copies of the strings) if absent. One that is there keeps its identity. */
as_status as_plan_device_for(as_plan *plan, const as_identity *identity, const as_target *target,
                             as_plan_device **out, as_error *error);
/* Drops a section's timings and gives it a new identity, for when they no longer hold. */
as_status as_plan_device_reset(as_plan *plan, as_plan_device *device, const as_identity *identity,
                               const as_target *target, as_error *error);
/* NULL if the layer, or rather its twin, has no timings in the group. Takes constant time. */
const as_tuning *as_plan_tuning(const as_plan *plan, const as_plan_device *device, int32_t layer,
                                int32_t group);
/* NULL if that candidate has been neither timed nor recorded as failed. */
const as_timing *as_plan_timing(const as_plan *plan, const as_plan_device *device, int32_t layer,
                                int32_t group, const as_variant *variant, const as_policy *policy);
/*
 * Adds or replaces a timing of the layer's twin, ignoring its ids, and keeps the winner up to date.
 * It may move the device's tunings and their timings.
 */
as_status as_plan_record(as_plan *plan, as_plan_device *device, int32_t layer, int32_t group,
                         const as_variant *variant, const as_policy *policy, const as_timing *timing,
                         as_error *error);

/* The index of the lowest time, leaving out `except` unless that is AS_NONE. AS_NONE if there is none. */
int32_t as_tuning_best(const as_tuning *tuning, int32_t except);

/* Finds the family and orders the values; false if they are unknown. They may still not be on offer. */
bool as_plan_variant_bind(const as_plan_variant *stored, as_variant *out);
/* Whether this version of the kernels can still run the candidate. */
bool as_timing_is_offered(const as_plan_device *device, const as_layer *layer, const as_timing *timing);

#endif
