/* Writes a plan file: one record a line, sorted, so that plans compare well as text. */
#include <stdlib.h>
#include <string.h>

#include "core/base/dtype.h"
#include "core/plan/internal.h"
#include "core/plan/records.h"

typedef int comparison(const void *left, const void *right);

/* A device's lists in the order of the file, and the ids that they have there. */
typedef struct ordering {
    const void **variants, **policies, **tunings;
    int32_t *variant_ids, *policy_ids;
} ordering;

static int compare_keys(uint64_t a, uint64_t b) {
    return (a > b) - (a < b);
}

static int compare_variants(const void *left, const void *right) {
    return as_plan_variant_compare(*(const void *const *)left, *(const void *const *)right);
}

static int compare_policies(const void *left, const void *right) {
    return compare_keys(as_policy_key(*(const void *const *)left),
                        as_policy_key(*(const void *const *)right));
}

static int compare_tunings(const void *left, const void *right) {
    const as_tuning *a = *(const void *const *)left;
    const as_tuning *b = *(const void *const *)right;
    return compare_keys(as_tuning_key(a->layer, a->group), as_tuning_key(b->layer, b->group));
}

static int compare_devices(const void *left, const void *right) {
    const as_plan_device *a = *(const void *const *)left;
    const as_plan_device *b = *(const void *const *)right;
    int order = (int)b->target.kind - (int)a->target.kind;
    order = order ? order : strcmp(a->identity.name, b->identity.name);
    return order ? order : a->target.arch - b->target.arch;
}

/* The addresses of the items, sorted. NULL if memory runs out. */
static const void **sorted(as_arena *arena, const void *items, int32_t count, size_t item_bytes,
                           comparison *compare) {
    const void **order = AS_NEW(arena, const void *, (size_t)count);
    if (order) {
        for (int32_t i = 0; i < count; i++) {
            order[i] = (const char *)items + (size_t)i * item_bytes;
        }
        qsort(order, (size_t)count, sizeof *order, compare);
    }
    return order;
}

static bool find_ordering(as_arena *arena, const as_plan_device *device, ordering *out) {
    out->variants =
        sorted(arena, device->variants, device->variant_count, sizeof(as_plan_variant), compare_variants);
    out->policies =
        sorted(arena, device->policies, device->policy_count, sizeof(as_plan_policy), compare_policies);
    out->tunings = sorted(arena, device->tunings, device->tuning_count, sizeof(as_tuning), compare_tunings);
    out->variant_ids = AS_NEW(arena, int32_t, (size_t)device->variant_count);
    out->policy_ids = AS_NEW(arena, int32_t, (size_t)device->policy_count);
    if (!out->variants || !out->policies || !out->tunings || !out->variant_ids || !out->policy_ids) {
        return false;
    }
    for (int32_t i = 0; i < device->variant_count; i++) {
        out->variant_ids[(const as_plan_variant *)out->variants[i] - device->variants] = i;
    }
    for (int32_t i = 0; i < device->policy_count; i++) {
        out->policy_ids[(const as_plan_policy *)out->policies[i] - device->policies] = i;
    }
    return true;
}

const char *as_device_kind_name(as_device_kind kind) {
    return kind == AS_DEVICE_CPU ? "cpu" : "cuda";
}

void as_plan_write_identity(const as_plan_device *device, as_json_writer *writer) {
    const as_target *target = &device->target;
    as_json_put_string(writer, "name", device->identity.name);
    as_json_put_string(writer, "driver", device->identity.driver);
    as_json_put_string(writer, "compiler", device->identity.compiler);
    as_json_put_string(writer, "cudnn", device->identity.cudnn);
    as_json_put_string(writer, "kernels", device->identity.kernels);
    as_json_open_object(writer, "target", AS_JSON_INLINE);
    as_json_put_string(writer, "kind", as_device_kind_name(target->kind));
    as_json_put_integer(writer, "arch", target->arch);
    as_json_put_integer(writer, "shared_bytes", target->shared_bytes);
    as_json_put_integer(writer, "units", target->units);
    as_json_put_integer(writer, "cache_bytes", target->cache_bytes);
    as_json_put_number(writer, "bytes_per_us", target->bytes_per_us);
    as_json_open_object(writer, "flops_per_us", AS_JSON_INLINE);
    for (size_t i = 0; i < AS_COUNT(target->flops_per_us); i++) {
        as_json_put_number(writer, as_precision_name((as_precision)i), target->flops_per_us[i]);
    }
    as_json_close(writer);
    as_json_close(writer);
}

static void write_variant(const as_plan_variant *variant, int32_t id, as_json_writer *writer) {
    as_json_open_object(writer, NULL, AS_JSON_INLINE);
    as_json_put_integer(writer, "variant_id", id);
    as_json_open_object(writer, "constexpr_kwargs", AS_JSON_INLINE);
    for (int32_t i = 0; i < variant->kwarg_count; i++) {
        as_json_put_integer(writer, variant->kwargs[i].name, variant->kwargs[i].value);
    }
    as_json_close(writer);
    as_json_put_integer(writer, "num_warps", variant->num_warps);
    as_json_put_integer(writer, "num_stages", variant->num_stages);
    as_json_open_object(writer, "extra_compile_kwargs", AS_JSON_INLINE);
    as_json_put_string(writer, "family", variant->family);
    as_json_close(writer);
    as_json_close(writer);
}

static void write_policy(const as_plan_policy *policy, int32_t id, as_json_writer *writer) {
    as_json_open_object(writer, NULL, AS_JSON_INLINE);
    as_json_put_integer(writer, "policy_id", id);
    as_json_put_integer(writer, "group_id", policy->group);
    as_json_open_object(writer, "static_blocks", AS_JSON_INLINE);
    as_json_put_integer(writer, "SPLIT", policy->policy.split);
    as_json_close(writer);
    as_json_open_object(writer, "runtime_block_rules", AS_JSON_INLINE);
    as_json_open_object(writer, "TILES", AS_JSON_INLINE);
    as_json_put_string(writer, "op", "ceildiv");
    as_json_put_string(writer, "axis_name", "tiles");
    as_json_close(writer);
    as_json_close(writer);
    as_json_put_integer(writer, "grid_target", policy->policy.grid_target);
    as_json_close(writer);
}

static void write_candidate(const as_timing *timing, const ordering *order, as_json_writer *writer) {
    as_json_open_array(writer, NULL, AS_JSON_INLINE);
    as_json_put_integer(writer, NULL, order->variant_ids[timing->variant]);
    as_json_put_integer(writer, NULL, order->policy_ids[timing->policy]);
    if (timing->failure) {
        as_json_put_string(writer, NULL, timing->failure);
    } else {
        as_json_put_number(writer, NULL, timing->us);
        as_json_put_number(writer, NULL, timing->spread_us);
        for (int32_t i = 0; i < as_timing_sample_count(timing); i++) {
            as_json_put_number(writer, NULL, timing->sample_us[i]);
        }
    }
    as_json_close(writer);
}

static void write_tuning(const as_tuning *tuning, const ordering *order, as_json_writer *writer) {
    as_json_open_object(writer, NULL, AS_JSON_INLINE);
    as_json_put_integer(writer, "layer", tuning->layer);
    as_json_put_integer(writer, "group_id", tuning->group);
    if (tuning->winner == AS_NONE) {
        as_json_put_null(writer, "winner");
    } else {
        as_json_open_object(writer, "winner", AS_JSON_INLINE);
        as_json_put_integer(writer, "variant_id",
                            order->variant_ids[tuning->timings[tuning->winner].variant]);
        as_json_put_integer(writer, "policy_id", order->policy_ids[tuning->timings[tuning->winner].policy]);
        as_json_close(writer);
    }
    as_json_open_array(writer, "candidates", AS_JSON_INLINE);
    for (int32_t i = 0; i < tuning->timing_count; i++) {
        write_candidate(&tuning->timings[i], order, writer);
    }
    as_json_close(writer);
    as_json_close(writer);
}

static void write_group_timings(const as_plan *plan, const as_plan_device *device, as_json_writer *writer) {
    as_json_open_array(writer, "group_timings", AS_JSON_LINES);
    for (int32_t group = 0; group < plan->group_count; group++) {
        const as_group_timing *timing = &device->group_timings[group];
        if (timing->serial_us > 0 || timing->parallel_us > 0) {
            as_json_open_object(writer, NULL, AS_JSON_INLINE);
            as_json_put_integer(writer, "group_id", group);
            as_json_put_number(writer, "serial_us", timing->serial_us);
            as_json_put_number(writer, "parallel_us", timing->parallel_us);
            as_json_close(writer);
        }
    }
    as_json_close(writer);
}

static void write_device(const as_plan *plan, const as_plan_device *device, const ordering *order,
                         as_json_writer *writer) {
    as_json_open_object(writer, NULL, AS_JSON_LINES);
    as_plan_write_identity(device, writer);
    as_json_open_array(writer, "variants", AS_JSON_LINES);
    for (int32_t i = 0; i < device->variant_count; i++) {
        write_variant(order->variants[i], i, writer);
    }
    as_json_close(writer);
    as_json_open_array(writer, "policies", AS_JSON_LINES);
    for (int32_t i = 0; i < device->policy_count; i++) {
        write_policy(order->policies[i], i, writer);
    }
    as_json_close(writer);
    as_json_open_array(writer, "tunings", AS_JSON_LINES);
    for (int32_t i = 0; i < device->tuning_count; i++) {
        write_tuning(order->tunings[i], order, writer);
    }
    as_json_close(writer);
    write_group_timings(plan, device, writer);
    as_json_close(writer);
}

static bool write_devices(const as_plan *plan, as_json_writer *writer) {
    as_arena scratch = {0};
    const void **devices =
        sorted(&scratch, plan->devices, plan->device_count, sizeof(as_plan_device), compare_devices);
    bool written = devices != NULL;
    as_json_open_array(writer, "devices", AS_JSON_LINES);
    for (int32_t i = 0; written && i < plan->device_count; i++) {
        ordering order;
        written = find_ordering(&scratch, devices[i], &order);
        if (written) {
            write_device(plan, devices[i], &order, writer);
        }
    }
    as_json_close(writer);
    as_arena_release(&scratch);
    return written;
}

void as_put_sizes(as_json_writer *out, const char *key, const as_network *network, const int64_t *axes) {
    as_json_open_object(out, key, AS_JSON_INLINE);
    for (int32_t i = 0; i < network->axis_count; i++) {
        as_json_put_integer(out, network->axes[i], axes[i]);
    }
    as_json_close(out);
}

void as_plan_write_ranges(const as_plan *plan, as_json_writer *writer) {
    const as_network *network = plan->network;
    as_json_open_object(writer, "ranges", AS_JSON_LINES);
    for (int32_t i = 0; i < network->axis_count; i++) {
        as_json_open_object(writer, network->axes[i], AS_JSON_INLINE);
        as_json_put_integer(writer, "min", plan->ranges[i].low);
        as_json_put_integer(writer, "max", plan->ranges[i].high);
        as_json_close(writer);
    }
    as_json_close(writer);
}

static void write_derived_axes(const as_plan *plan, as_json_writer *writer) {
    const as_network *network = plan->network;
    as_json_open_object(writer, "derived_axes", AS_JSON_LINES);
    for (int32_t i = 0; i < plan->derived_count; i++) {
        as_json_open_array(writer, plan->derived[i].name, AS_JSON_INLINE);
        for (uint32_t axes = plan->derived[i].factors; axes; axes &= axes - 1) {
            as_json_put_string(writer, NULL, network->axes[__builtin_ctz(axes)]);
        }
        as_json_close(writer);
    }
    as_json_close(writer);
}

static void write_group_samples(const as_plan *plan, int32_t group, as_json_writer *writer) {
    const as_group_samples *samples = &plan->samples[group];
    as_json_open_object(writer, NULL, AS_JSON_INLINE);
    as_json_put_integer(writer, "group_id", group);
    as_json_open_array(writer, "sizes", AS_JSON_INLINE);
    for (int32_t i = 0; i < samples->count; i++) {
        as_put_sizes(writer, NULL, plan->network, samples->axes[i]);
    }
    as_json_close(writer);
    as_json_close(writer);
}

static void write_samples(const as_plan *plan, as_json_writer *writer) {
    as_json_open_array(writer, "samples", AS_JSON_LINES);
    for (int32_t group = 0; group < plan->group_count; group++) {
        if (plan->samples[group].count > 0) {
            write_group_samples(plan, group, writer);
        }
    }
    as_json_close(writer);
}

static as_status write_update_plan(const as_plan *plan, as_json_writer *writer, as_error *error) {
    as_json_open_array(writer, "update_plan", AS_JSON_LINES);
    if (plan->update_plan) {
        for (int32_t i = 0; i < plan->update_plan->count; i++) {
            as_json_put_value(writer, NULL, &plan->update_plan->items[i]);
        }
    } else {
        AS_TRY(as_update_plan_write_entries(plan->network, writer, error));
    }
    as_json_close(writer);
    return AS_OK;
}

static as_status write_network_variant(const as_plan *plan, as_json_writer *writer, as_error *error) {
    write_samples(plan, writer);
    as_network_write(plan->network, writer, "network");
    AS_TRY(write_update_plan(plan, writer, error));
    return write_devices(plan, writer) ? AS_OK : as_fail_memory(error);
}

static as_status write_further_variants(const as_plan *plan, as_json_writer *writer, as_error *error) {
    as_json_open_array(writer, "network_variants", AS_JSON_LINES);
    for (const as_plan *variant = plan->next_variant; variant; variant = variant->next_variant) {
        as_json_open_object(writer, NULL, AS_JSON_LINES);
        AS_TRY(write_network_variant(variant, writer, error));
        as_json_close(writer);
    }
    as_json_close(writer);
    return AS_OK;
}

as_status as_plan_write(const as_plan *plan, as_text *out, as_error *error) {
    as_json_writer writer = {.text = out};
    as_json_open_object(&writer, NULL, AS_JSON_LINES);
    as_json_put_string(&writer, "format", AS_PLAN_FORMAT);
    as_json_put_integer(&writer, "version", AS_PLAN_VERSION);
    as_plan_write_ranges(plan, &writer);
    write_derived_axes(plan, &writer);
    as_grouping_write(plan->grouping, &writer, "grouping");
    AS_TRY(write_network_variant(plan, &writer, error));
    AS_TRY(plan->next_variant ? write_further_variants(plan, &writer, error) : AS_OK);
    as_json_close(&writer);
    AS_TRY(as_json_finish(&writer, "the plan", error));
    /* Refuses a plan that is too large to be read back, before it can replace a file that is readable. */
    return as_json_check_size(out->data, out->bytes, error);
}
