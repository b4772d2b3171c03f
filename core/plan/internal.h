/* What the files of this folder share. */
#ifndef AS_PLAN_INTERNAL_H
#define AS_PLAN_INTERNAL_H

#include <string.h>

#include "core/plan/plan.h"

#define AS_PLAN_FORMAT "anyshape.plan"
#define AS_MAX_TIME_US 1e12

enum {
    AS_MAX_TIMINGS = 4096, /* of one layer in one group */
    /* A short file can ask for any product of these, and sessions and tools do work for each pair. */
    AS_MAX_LAYERS_BY_GROUPS = 1 << 20,
    AS_MAX_DEVICE_TIMINGS = 1 << 24, /* each counted once for each of the identical layers that share it */
    AS_MAX_PARTS_BY_GROUPS = 1 << 25 /* tensors, expressions and rules */
};

/* Passes the status on. After a failure it first frees the plan, and leaves NULL in its place. */
static inline as_status as_plan_or_null(as_status status, as_plan **plan) {
    if (status != AS_OK) {
        as_plan_free(*plan);
        *plan = NULL;
    }
    return status;
}

const char *as_tensor_kind_name(as_tensor_kind kind);
const char *as_side_kind_name(as_side_kind kind);

void as_network_write(const as_network *network, as_json_writer *writer, const char *key);
/* A finished network without its constants' data. On failure *out is NULL. */
as_status as_network_read(const as_json *json, as_network **out, as_error *error);

/*
 * With the networks, ranges, derived axes and grouping in place: checks them, adds a plan for each further
 * variant, and makes room for samples.
 */
as_status as_plan_finish(as_plan *plan, as_error *error);
/* Of this variant only, here and below. */
as_status as_plan_find_samples(as_plan *plan, as_error *error);
/*
 * Gives the group these samples if they lie in it and in the ranges, and the variant takes them. `values`
 * is scratch for the expressions of any variant.
 */
void as_plan_offer_samples(as_plan *plan, int32_t group, const as_group_samples *samples, int64_t *values);

static inline bool as_samples_equal(const as_group_samples *a, const as_group_samples *b) {
    return a->count == b->count && memcmp(a->axes, b->axes, (size_t)a->count * sizeof a->axes[0]) == 0;
}

void as_plan_write_ranges(const as_plan *plan, as_json_writer *writer);
/* An object from the axes' names to these values. */
void as_put_sizes(as_json_writer *out, const char *key, const as_network *network, const int64_t *axes);

const char *as_device_kind_name(as_device_kind kind);
/* The members of a device's section from "name" to "target". */
void as_plan_write_identity(const as_plan_device *device, as_json_writer *writer);
/* Reads one item of "devices" into the plan. */
as_status as_plan_read_device(as_plan *plan, const as_json *json, as_error *error);

/* Keys that tell valid policies apart, and tunings, and that sort them as the file does. */
static inline uint64_t as_policy_key(const as_plan_policy *policy) {
    return (uint64_t)policy->group << 44 | (uint64_t)policy->policy.split << 28 |
           (uint64_t)policy->policy.grid_target;
}

static inline uint64_t as_tuning_key(int32_t layer, int32_t group) {
    return as_pair_key(layer, group);
}

static inline uint64_t as_timing_key(const as_timing *timing) {
    return as_pair_key(timing->variant, timing->policy);
}

static inline int32_t as_timing_sample_count(const as_timing *timing) {
    int32_t count = AS_MAX_SAMPLES;
    while (count > 0 && timing->sample_us[count - 1] == 0) {
        count--;
    }
    return count;
}

/* Adds a keyword argument at its place in the order. There is room for it. */
void as_plan_variant_insert(as_plan_variant *variant, const char *name, int64_t value);
/* Orders by family, then by the numbers. 0 if they are the same. */
int as_plan_variant_compare(const as_plan_variant *a, const as_plan_variant *b);
/* Each gives the id of an equal one, which it first adds, as a copy, if there is none. */
as_status as_plan_add_variant(as_plan *plan, as_plan_device *device, const as_plan_variant *variant,
                              int32_t *out, as_error *error);
as_status as_plan_add_policy(as_plan *plan, as_plan_device *device, as_plan_policy policy, int32_t *out,
                             as_error *error);
/* The tuning of a layer that is its own twin, which is added without timings if absent. */
as_status as_plan_add_tuning(as_plan *plan, as_plan_device *device, int32_t layer, int32_t group,
                             as_tuning **out, as_error *error);
/* Adds a copy of a timing whose ids the tuning lacks, and keeps the winner up to date. */
as_status as_tuning_append(as_plan *plan, as_plan_device *device, as_tuning *tuning, const as_timing *timing,
                           as_error *error);

#endif
