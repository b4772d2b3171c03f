/* A plan in memory. docs/plan-format.md describes the file. */
#ifndef AS_PLAN_PLAN_H
#define AS_PLAN_PLAN_H

#include "core/base/text.h"
#include "core/families/family.h"

enum {
    AS_PLAN_VERSION = 1,
    AS_MAX_SAMPLES = 2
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
    as_named_integer *kwargs; /* constexpr_kwargs */
    int32_t kwarg_count;
} as_plan_variant;

/* In the file: static_blocks {"SPLIT": split}, and the rule "TILES", a ceildiv of the axis "tiles". */
typedef struct as_plan_policy {
    int32_t group;
    as_policy policy;
} as_plan_policy;

typedef struct as_timing {
    int32_t variant, policy;
    double us;                        /* the mean of sample_us, which decides; 0 if it failed */
    double sample_us[AS_MAX_SAMPLES]; /* the median at each of the group's samples */
    double spread_us;                 /* the noise: the distance between the quartiles of the repeats */
    const char *failure;              /* NULL, or why it has no time */
} as_timing;

/* All that was measured for one layer in one group. Only a layer that is its own twin has any. */
typedef struct as_tuning {
    int32_t layer, group;
    as_timing *timings;
    int32_t timing_count;
    int32_t winner; /* index of the lowest time, the earliest on a tie; AS_NONE if all failed */
} as_tuning;

/* What the timings were measured on. No string is NULL; one that does not apply is empty. */
typedef struct as_identity {
    const char *name;     /* "NVIDIA H100 80GB HBM3" */
    const char *driver;   /* "13.0" */
    const char *compiler; /* "NVRTC 13.0" */
    const char *cudnn;    /* "9.19.0"; cuDNN's engines are the variants of the family "cudnn" */
    const char *kernels;  /* a hash of the kernels' source */
} as_identity;

typedef struct as_plan_device {
    as_identity identity;
    as_target target;
    as_plan_variant *variants; /* the index is the variant_id */
    int32_t variant_count;
    as_plan_policy *policies; /* the index is the policy_id */
    int32_t policy_count;
    as_tuning *tunings;
    int32_t tuning_count;
} as_plan_device;

/*
 * The sizes at which a group is timed: one at or next to its representative, within the ranges, and an odd
 * one inside the bucket, because real sizes are seldom round. None if no size in the ranges is in the group.
 */
typedef struct as_group_samples {
    int32_t count;
    int64_t axes[AS_MAX_SAMPLES][AS_MAX_AXES];
} as_group_samples;

typedef struct as_plan {
    as_arena arena;
    as_network *network;             /* its own copy, without the constants' data */
    as_interval ranges[AS_MAX_AXES]; /* of the network's axes */
    as_derived_axis derived[AS_MAX_AXES];
    int32_t derived_count;
    struct as_grouping *grouping; /* over the network's axes, then the derived ones */
    int32_t group_count;
    as_group_samples *samples;         /* by group; computed from the ranges and the grouping */
    const struct as_json *update_plan; /* see core/plan/records.h */
    as_plan_device *devices;
    int32_t device_count;
} as_plan;

/*
 * A plan with groups and an update plan, but no timings. Without specs there is one feature: the product of
 * the axes that vary, cut at doubling bounds, the last of which is the top of the ranges.
 */
as_status as_plan_new(const as_network *network, const as_interval *ranges, const as_buckets *specs,
                      int32_t spec_count, as_plan **out, as_error *error);

/* Read-only once parsed, so threads may share it. On failure *out is NULL and nothing leaks. */
as_status as_plan_read(const char *json, size_t json_bytes, as_plan **out, as_error *error);
/* The same plan gives the same bytes, in whichever order it was filled. */
as_status as_plan_write(const as_plan *plan, as_text *out, as_error *error);
void as_plan_free(as_plan *plan); /* accepts NULL */

/* The group of a call. Never fails: a product past 64 bits is in the open bucket. */
int32_t as_plan_group(const as_plan *plan, const int64_t *axes);
bool as_plan_in_ranges(const as_plan *plan, const int64_t *axes);

/* The section for this name, architecture and kind, which is added (with copies of the strings) if absent. */
as_status as_plan_device_for(as_plan *plan, const as_identity *identity, const as_target *target,
                             as_plan_device **out, as_error *error);
/* NULL if the layer, or rather its twin, has no timings in the group. Takes constant time. */
const as_tuning *as_plan_tuning(const as_plan *plan, const as_plan_device *device, int32_t layer,
                                int32_t group);
/* NULL if that candidate has been neither timed nor recorded as failed. */
const as_timing *as_plan_timing(const as_plan *plan, const as_plan_device *device, int32_t layer,
                                int32_t group, const as_variant *variant, const as_policy *policy);
/* Adds or replaces a timing, ignoring its ids, and keeps the winner up to date. */
as_status as_plan_record(as_plan *plan, as_plan_device *device, int32_t layer, int32_t group,
                         const as_variant *variant, const as_policy *policy, const as_timing *timing,
                         as_error *error);

/* Finds the family and orders the values. False if they are not known; it does not check that they are
 * offered. */
bool as_plan_variant_bind(const as_plan_variant *stored, as_variant *out);

#endif
