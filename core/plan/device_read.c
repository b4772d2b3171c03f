/* Reads one device's section of a plan file. */
#include <string.h>

#include "core/base/dtype.h"
#include "core/plan/internal.h"

/* The numbers in a timed candidate's row, after its two ids. */
enum {
    ROW_US = 2,
    ROW_SPREAD,
    ROW_SAMPLES
};

#define refuse(error, at, ...) as_json_fail(error, AS_UNSUPPORTED_PLAN, at, __VA_ARGS__)

typedef struct section_reader {
    as_plan *plan;
    as_plan_device *device;
    as_arena scratch;
    as_map candidates; /* of the tuning at hand */
} section_reader;

static as_status read_identity(const as_json *json, as_identity *out, as_error *error) {
    AS_TRY(as_json_need_string(json, "name", &out->name, error));
    AS_TRY(as_json_need_string(json, "driver", &out->driver, error));
    AS_TRY(as_json_need_string(json, "compiler", &out->compiler, error));
    AS_TRY(as_json_need_string(json, "cudnn", &out->cudnn, error));
    return as_json_need_string(json, "kernels", &out->kernels, error);
}

static as_status read_target(const as_json *device, as_target *out, as_error *error) {
    const double least_rate = 1e-3;
    const double most_rate = 1e18;
    const as_json *json;
    const as_json *kind;
    const as_json *flops;
    AS_TRY(as_json_need(device, "target", AS_JSON_OBJECT, &json, error));
    AS_TRY(as_json_need(json, "kind", AS_JSON_STRING, &kind, error));
    out->kind = strcmp(kind->string, "cpu") == 0 ? AS_DEVICE_CPU : AS_DEVICE_CUDA;
    if (strcmp(kind->string, as_device_kind_name(out->kind)) != 0) {
        return refuse(error, kind, "the kind of device is \"%s\"; it must be cpu or cuda", kind->string);
    }
    bool cpu = out->kind == AS_DEVICE_CPU;
    AS_TRY(as_json_need_int32(json, "arch", cpu ? 128 : 10, cpu ? 512 : 1000, &out->arch, error));
    AS_TRY(as_json_need_int32(json, "shared_bytes", 0, 1 << 24, &out->shared_bytes, error));
    AS_TRY(as_json_need_int32(json, "units", 1, 1 << 16, &out->units, error));
    AS_TRY(as_json_need_integer(json, "cache_bytes", 0, AS_MAX_TENSOR_BYTES, &out->cache_bytes, error));
    AS_TRY(as_json_need_number(json, "bytes_per_us", least_rate, most_rate, &out->bytes_per_us, error));
    AS_TRY(as_json_need(json, "flops_per_us", AS_JSON_OBJECT, &flops, error));
    for (size_t i = 0; i < AS_COUNT(out->flops_per_us); i++) {
        AS_TRY(as_json_need_number(flops, as_precision_name((as_precision)i), least_rate, most_rate,
                                   &out->flops_per_us[i], error));
    }
    return AS_OK;
}

/* An object that may have no member but `only_key`: the others would change what runs, unseen. */
static as_status read_sole(const as_json *at, const char *key, const char *only_key, const as_json **out,
                           as_error *error) {
    AS_TRY(as_json_need(at, key, AS_JSON_OBJECT, out, error));
    for (int32_t i = 0; i < (*out)->count; i++) {
        const as_json *member = &(*out)->items[i];
        if (strcmp(member->key, only_key) != 0) {
            return refuse(error, member, "no kernel takes \"%s\" in %s; there is only \"%s\"", member->key,
                          key, only_key);
        }
    }
    return AS_OK;
}

static as_status check_id(const as_json *json, const char *key, int32_t position, as_error *error) {
    int32_t id;
    AS_TRY(as_json_need_int32(json, key, 0, INT32_MAX, &id, error));
    if (id != position) {
        return refuse(error, as_json_get(json, key), "%s is %d; it must be its place in the list, %d", key,
                      id, position);
    }
    return AS_OK;
}

static as_status read_variant(section_reader *reader, const as_json *json, as_error *error) {
    as_named_integer room[AS_MAX_KWARGS];
    as_plan_variant variant = {.kwargs = room};
    const as_json *kwargs;
    const as_json *extra;
    int32_t position = reader->device->variant_count;
    int32_t id;
    AS_TRY(check_id(json, "variant_id", position, error));
    AS_TRY(as_json_need(json, "constexpr_kwargs", AS_JSON_OBJECT, &kwargs, error));
    AS_TRY(as_json_need_count(kwargs, AS_MAX_KWARGS, error));
    for (int32_t i = 0; i < kwargs->count; i++) {
        int64_t value;
        AS_TRY(as_json_need_integer(&kwargs->items[i], NULL, INT64_MIN, INT64_MAX, &value, error));
        as_plan_variant_insert(&variant, kwargs->items[i].key, value);
    }
    AS_TRY(as_json_need_int32(json, "num_warps", 0, 1024, &variant.num_warps, error));
    AS_TRY(as_json_need_int32(json, "num_stages", 0, 1024, &variant.num_stages, error));
    AS_TRY(read_sole(json, "extra_compile_kwargs", "family", &extra, error));
    AS_TRY(as_json_need_string(extra, "family", &variant.family, error));
    AS_TRY(as_plan_add_variant(reader->plan, reader->device, &variant, &id, error));
    return id == position ? AS_OK : refuse(error, json, "variant %d repeats variant %d", position, id);
}

static as_status read_rule(const as_json *policy, as_error *error) {
    const as_json *rules;
    const as_json *rule;
    const char *op;
    const char *axis;
    int32_t block_sub;
    AS_TRY(read_sole(policy, "runtime_block_rules", "TILES", &rules, error));
    AS_TRY(as_json_need(rules, "TILES", AS_JSON_OBJECT, &rule, error));
    AS_TRY(as_json_need_string(rule, "op", &op, error));
    AS_TRY(as_json_need_string(rule, "axis_name", &axis, error));
    if (strcmp(op, "ceildiv") != 0 || strcmp(axis, "tiles") != 0) {
        return refuse(error, rule, "the rule is a %s of \"%s\"; it must be a ceildiv of \"tiles\"", op, axis);
    }
    /* A block_sub of 1 is accepted, since it gives the same blocks as a rule without one. */
    const as_json *sub = as_json_get(rule, "block_sub");
    return as_json_is_absent(sub) ? AS_OK : as_json_need_int32(sub, NULL, 1, 1, &block_sub, error);
}

static as_status read_policy(section_reader *reader, const as_json *json, as_error *error) {
    as_plan_policy policy;
    const as_json *blocks;
    int32_t position = reader->device->policy_count;
    int32_t id;
    AS_TRY(check_id(json, "policy_id", position, error));
    AS_TRY(as_json_need_int32(json, "group_id", 0, reader->plan->group_count - 1, &policy.group, error));
    AS_TRY(read_sole(json, "static_blocks", "SPLIT", &blocks, error));
    AS_TRY(as_json_need_integer(blocks, "SPLIT", 1, AS_MAX_SPLIT, &policy.policy.split, error));
    AS_TRY(read_rule(json, error));
    AS_TRY(as_json_need_integer(json, "grid_target", 1, AS_MAX_GRID, &policy.policy.grid_target, error));
    AS_TRY(as_plan_add_policy(reader->plan, reader->device, policy, &id, error));
    return id == position ? AS_OK : refuse(error, json, "policy %d repeats policy %d", position, id);
}

static as_status read_times(const as_json *row, as_timing *out, as_error *error) {
    double times[ROW_SAMPLES + AS_MAX_SAMPLES] = {0};
    for (int32_t i = ROW_US; i < row->count; i++) {
        AS_TRY(as_json_need_number(&row->items[i], NULL, 0, AS_MAX_TIME_US, &times[i], error));
    }
    out->us = times[ROW_US];
    out->spread_us = times[ROW_SPREAD];
    memcpy(out->sample_us, times + ROW_SAMPLES, sizeof out->sample_us);
    return AS_OK;
}

static as_status read_candidate(section_reader *reader, const as_json *row, as_tuning *tuning,
                                as_error *error) {
    const as_plan_device *device = reader->device;
    as_timing timing = {0};
    AS_TRY(as_json_need(row, NULL, AS_JSON_ARRAY, &row, error));
    bool failed = row->count == ROW_US + 1 && row->items[ROW_US].type == AS_JSON_STRING;
    if (!failed && (row->count < ROW_SAMPLES || row->count > ROW_SAMPLES + AS_MAX_SAMPLES)) {
        return as_json_fail(error, AS_WRONG_TYPE, row,
                            "a candidate is [variant_id, policy_id, us, spread_us, sample_us...] or "
                            "[variant_id, policy_id, \"why it failed\"]");
    }
    AS_TRY(as_json_need_int32(&row->items[0], NULL, 0, device->variant_count - 1, &timing.variant, error));
    AS_TRY(as_json_need_int32(&row->items[1], NULL, 0, device->policy_count - 1, &timing.policy, error));
    if (device->policies[timing.policy].group != tuning->group) {
        return refuse(error, &row->items[1], "policy %d is for group %d, not %d", timing.policy,
                      device->policies[timing.policy].group, tuning->group);
    }
    if (as_map_get(&reader->candidates, as_timing_key(&timing)) != AS_NONE) {
        return refuse(error, row, "variant %d with policy %d is listed twice", timing.variant, timing.policy);
    }
    if (failed) {
        timing.failure = row->items[ROW_US].string;
    } else {
        AS_TRY(read_times(row, &timing, error));
    }
    as_map_put(&reader->candidates, as_timing_key(&timing), tuning->timing_count);
    return as_tuning_append(reader->plan, reader->device, tuning, &timing, error);
}

/* The file names the winner for its readers' sake, but the times decide. */
static as_status check_winner(const as_json *json, const as_tuning *tuning, as_error *error) {
    const as_json *winner = as_json_get(json, "winner");
    if (tuning->winner == AS_NONE) {
        return as_json_is_absent(winner) ? AS_OK
                                         : refuse(error, winner, "no candidate has a time, so none can win");
    }
    const as_timing *best = &tuning->timings[tuning->winner];
    int32_t variant;
    int32_t policy;
    AS_TRY(as_json_need(json, "winner", AS_JSON_OBJECT, &winner, error));
    AS_TRY(as_json_need_int32(winner, "variant_id", 0, INT32_MAX, &variant, error));
    AS_TRY(as_json_need_int32(winner, "policy_id", 0, INT32_MAX, &policy, error));
    if (variant != best->variant || policy != best->policy) {
        return refuse(
            error, winner,
            "the winner must be the first candidate with the lowest time: variant %d with policy %d",
            best->variant, best->policy);
    }
    return AS_OK;
}

static as_status read_tuning(section_reader *reader, const as_json *json, as_error *error) {
    as_plan *plan = reader->plan;
    const as_network *network = plan->network;
    const as_json *rows;
    int32_t layer;
    int32_t group;
    as_tuning *tuning;
    AS_TRY(as_json_need_int32(json, "layer", 0, network->layer_count - 1, &layer, error));
    AS_TRY(as_json_need_int32(json, "group_id", 0, plan->group_count - 1, &group, error));
    AS_TRY(as_json_need_array(json, "candidates", AS_MAX_TIMINGS, &rows, error));
    AS_TRY(as_plan_add_tuning(plan, reader->device, network->layers[layer].twin, group, &tuning, error));
    if (tuning->timings) {
        return refuse(error, json, "layer \"%s\", or one identical to it, has timings for group %d already",
                      network->layers[layer].name, group);
    }
    tuning->timings = AS_NEW(&plan->arena, as_timing, (size_t)rows->count);
    as_map_clear(&reader->candidates);
    if (!tuning->timings || !as_map_reserve(&reader->scratch, &reader->candidates, (uint32_t)rows->count)) {
        return as_fail_memory(error);
    }
    tuning->timing_capacity = rows->count;
    for (int32_t i = 0; i < rows->count; i++) {
        AS_TRY(read_candidate(reader, &rows->items[i], tuning, error));
    }
    return check_winner(json, tuning, error);
}

static as_status read_group_timing(section_reader *reader, const as_json *json, as_error *error) {
    int32_t group;
    AS_TRY(as_json_need_int32(json, "group_id", 0, reader->plan->group_count - 1, &group, error));
    as_group_timing *timing = &reader->device->group_timings[group];
    if (timing->serial_us > 0 || timing->parallel_us > 0) {
        return refuse(error, json, "group %d is listed twice", group);
    }
    AS_TRY(as_json_need_number(json, "serial_us", 0, AS_MAX_TIME_US, &timing->serial_us, error));
    return as_json_need_number(json, "parallel_us", 0, AS_MAX_TIME_US, &timing->parallel_us, error);
}

static as_status read_lists(section_reader *reader, const as_json *json, as_error *error) {
    static const struct {
        const char *key;
        as_status (*read)(section_reader *reader, const as_json *json, as_error *error);
    } parts[] = {{"variants", read_variant},
                 {"policies", read_policy},
                 {"tunings", read_tuning},
                 {"group_timings", read_group_timing}};
    for (size_t p = 0; p < AS_COUNT(parts); p++) {
        const as_json *list;
        AS_TRY(as_json_need(json, parts[p].key, AS_JSON_ARRAY, &list, error));
        for (int32_t i = 0; i < list->count; i++) {
            AS_TRY(parts[p].read(reader, &list->items[i], error));
        }
    }
    return AS_OK;
}

as_status as_plan_read_device(as_plan *plan, const as_json *json, as_error *error) {
    as_identity identity;
    as_target target = {0};
    section_reader reader = {.plan = plan};
    AS_TRY(read_identity(json, &identity, error));
    AS_TRY(read_target(json, &target, error));
    if (as_plan_find_device(plan, identity.name, &target)) {
        return refuse(error, json, "the device \"%s\" has a section already", identity.name);
    }
    AS_TRY(as_plan_device_for(plan, &identity, &target, &reader.device, error));
    as_status status = read_lists(&reader, json, error);
    as_arena_release(&reader.scratch);
    return status;
}
