#include "core/plan/merge.h"

#include <inttypes.h>
#include <string.h>

#include "core/json/decimal.h"
#include "core/network/variants.h"
#include "core/plan/internal.h"

typedef struct merger {
    as_plan *plan;
    const as_named_plan *parts;
    const as_named_plan *part; /* the one being added */
    as_arena scratch;
    as_map candidates; /* of the tuning at hand */
    as_error *error;
} merger;

#define conflict(m, other, path, format, ...)                                                                \
    as_fail((m)->error, AS_CONFLICT, path, "%s and %s " format, (other)->name, (m)->part->name, __VA_ARGS__)

static as_status check_network(const merger *m) {
    const as_network *ours = m->plan->network;
    const as_network *theirs = m->part->plan->network;
    if (ours->is_ragged != theirs->is_ragged) {
        return conflict(m, m->parts, "/network", "differ in kind: only %s is for ragged batches",
                        ours->is_ragged ? "the first" : "the second");
    }
    bool same = as_variants_are_alike(ours, theirs) && ours->layer_count == theirs->layer_count &&
                ours->axis_count == theirs->axis_count;
    for (int32_t i = 0; same && i < ours->axis_count; i++) {
        same = strcmp(ours->axes[i], theirs->axes[i]) == 0;
    }
    if (!same) {
        return conflict(m, m->parts, "/network",
                        "are for networks whose layers or axes differ (\"%s\" and \"%s\")", ours->name,
                        theirs->name);
    }
    for (int32_t i = 0; i < ours->axis_count; i++) {
        as_interval a = m->plan->ranges[i];
        as_interval b = m->part->plan->ranges[i];
        if (a.low != b.low || a.high != b.high) {
            return conflict(m, m->parts, "/ranges",
                            "differ in the range of %s: %" PRId64 " to %" PRId64 ", and %" PRId64
                            " to %" PRId64,
                            ours->axes[i], a.low, a.high, b.low, b.high);
        }
    }
    return AS_OK;
}

static as_status check_groups(const merger *m) {
    const as_grouping *ours = m->plan->grouping;
    const as_grouping *theirs = m->part->plan->grouping;
    if (ours->feature_count != theirs->feature_count) {
        return conflict(m, m->parts, "/grouping", "differ in their number of features: %d and %d",
                        ours->feature_count, theirs->feature_count);
    }
    for (int32_t f = 0; f < ours->feature_count; f++) {
        const as_feature *a = &ours->features[f];
        const as_feature *b = &theirs->features[f];
        if (m->plan->feature_axes[f] != m->part->plan->feature_axes[f] || a->bound_count != b->bound_count ||
            memcmp(a->bounds, b->bounds, (size_t)a->bound_count * sizeof *a->bounds) != 0) {
            return conflict(m, m->parts, "/grouping", "differ in the buckets of %s", a->name);
        }
    }
    for (int32_t group = 0; group < m->plan->group_count; group++) {
        if (!as_samples_equal(&m->plan->samples[group], &m->part->plan->samples[group])) {
            return conflict(m, m->parts, "/samples", "time group %d at different sizes", group);
        }
    }
    return AS_OK;
}

static as_status check_identity(const merger *m, const as_named_plan *other, const as_plan_device *a,
                                const as_plan_device *b) {
    as_decimal units[] = {as_decimal_integer(a->target.units), as_decimal_integer(b->target.units)};
    const struct {
        const char *what, *a, *b;
    } fields[] = {{"driver", a->identity.driver, b->identity.driver},
                  {"compiler", a->identity.compiler, b->identity.compiler},
                  {"cudnn", a->identity.cudnn, b->identity.cudnn},
                  {"units", units[0].text, units[1].text}};
    for (size_t i = 0; i < AS_COUNT(fields); i++) {
        if (*fields[i].a && *fields[i].b && strcmp(fields[i].a, fields[i].b) != 0) {
            return conflict(m, other, "/devices", "were tuned on %s with different %s: %s and %s",
                            a->identity.name, fields[i].what, fields[i].a, fields[i].b);
        }
    }
    if (strcmp(a->identity.kernels, b->identity.kernels) == 0) {
        return AS_OK;
    }
    as_text families = {0};
    as_list_changed_kernels(&a->identity, &b->identity, &families);
    as_status status = families.failed
                           ? as_fail_memory(m->error)
                           : conflict(m, other, "/devices", "were tuned on %s with different kernels: %s",
                                      a->identity.name, families.data ? families.data : "their order");
    as_text_release(&families);
    return status;
}

static bool same_result(const as_timing *a, const as_timing *b) {
    return a->failure || b->failure ? a->failure && b->failure : a->us == b->us;
}

static as_decimal describe_result(const as_timing *timing) {
    return timing->failure ? (as_decimal){"a failure"} : as_decimal_exact(timing->us);
}

/* The first earlier part with timings of that layer in that group, or with a time for the whole network. */
static const as_named_plan *find_holder(const merger *m, const as_plan_device *like, int32_t layer,
                                        int32_t group) {
    for (const as_named_plan *other = m->parts; other < m->part; other++) {
        const as_plan_device *device = as_plan_find_device(other->plan, like->identity.name, &like->target);
        if (device && (layer == AS_NONE ? device->group_timings[group].serial_us > 0
                                        : as_plan_tuning(other->plan, device, layer, group) != NULL)) {
            return other;
        }
    }
    return m->parts;
}

static as_status index_candidates(merger *m, const as_tuning *tuning) {
    as_map_clear(&m->candidates);
    if (!as_map_reserve(&m->scratch, &m->candidates, (uint32_t)tuning->timing_count)) {
        return as_fail_memory(m->error);
    }
    for (int32_t i = 0; i < tuning->timing_count; i++) {
        as_map_put(&m->candidates, as_timing_key(&tuning->timings[i]), i);
    }
    return AS_OK;
}

static as_status add_tuning(merger *m, as_plan_device *to, const as_plan_device *from,
                            const as_tuning *source) {
    as_tuning *tuning;
    AS_TRY(as_plan_add_tuning(m->plan, to, source->layer, source->group, &tuning, m->error));
    AS_TRY(index_candidates(m, tuning));
    for (int32_t i = 0; i < source->timing_count; i++) {
        as_timing timing = source->timings[i];
        const as_plan_variant *variant = &from->variants[timing.variant];
        AS_TRY(as_plan_add_variant(m->plan, to, variant, &timing.variant, m->error));
        AS_TRY(as_plan_add_policy(m->plan, to, from->policies[timing.policy], &timing.policy, m->error));
        int32_t index = as_map_get(&m->candidates, as_timing_key(&timing));
        const as_timing *known = index == AS_NONE ? NULL : &tuning->timings[index];
        if (known && !same_result(known, &timing)) {
            return conflict(
                m, find_holder(m, from, source->layer, source->group), "/devices",
                "both timed a candidate of %s for layer \"%s\" in group %d on %s, and differ: %s and %s",
                variant->family, m->plan->network->layers[source->layer].name, source->group,
                from->identity.name, describe_result(known).text, describe_result(&timing).text);
        }
        AS_TRY(known ? AS_OK : as_tuning_append(m->plan, to, tuning, &timing, m->error));
    }
    return AS_OK;
}

static as_status add_group_timings(const merger *m, as_plan_device *to, const as_plan_device *from) {
    for (int32_t group = 0; group < m->plan->group_count; group++) {
        as_group_timing *known = &to->group_timings[group];
        const as_group_timing *timing = &from->group_timings[group];
        if (known->serial_us == 0 && known->parallel_us == 0) {
            *known = *timing;
        } else if (timing->serial_us > 0 &&
                   (known->serial_us != timing->serial_us || known->parallel_us != timing->parallel_us)) {
            return conflict(m, find_holder(m, from, AS_NONE, group), "/devices",
                            "both timed the whole network in group %d on %s, and differ", group,
                            from->identity.name);
        }
    }
    return AS_OK;
}

/* The merged section has all that the earlier parts say, so they are searched only to name one in a conflict.
 */
static as_status check_device(const merger *m, const as_plan_device *merged, const as_plan_device *from) {
    as_status status = check_identity(m, m->parts, merged, from);
    for (const as_named_plan *other = m->parts; status == AS_CONFLICT && other < m->part; other++) {
        const as_plan_device *known = as_plan_find_device(other->plan, from->identity.name, &from->target);
        AS_TRY(known ? check_identity(m, other, known, from) : AS_OK);
    }
    return status;
}

static bool fill_if_empty(as_plan *plan, const char **field, const char *value) {
    const char *filled = **field || !*value ? *field : as_arena_string(&plan->arena, value, strlen(value));
    *field = filled ? filled : *field;
    return filled != NULL;
}

static as_status add_device(merger *m, const as_plan_device *from) {
    as_plan_device *to;
    AS_TRY(as_plan_device_for(m->plan, &from->identity, &from->target, &to, m->error));
    AS_TRY(check_device(m, to, from));
    if (!fill_if_empty(m->plan, &to->identity.driver, from->identity.driver) ||
        !fill_if_empty(m->plan, &to->identity.compiler, from->identity.compiler) ||
        !fill_if_empty(m->plan, &to->identity.cudnn, from->identity.cudnn)) {
        return as_fail_memory(m->error);
    }
    for (int32_t i = 0; i < from->tuning_count; i++) {
        AS_TRY(add_tuning(m, to, from, &from->tunings[i]));
    }
    return add_group_timings(m, to, from);
}

static as_status add_parts(merger *m, int32_t part_count) {
    for (m->part = m->parts; m->part < m->parts + part_count; m->part++) {
        AS_TRY(check_network(m));
        AS_TRY(check_groups(m));
        for (int32_t i = 0; i < m->part->plan->device_count; i++) {
            AS_TRY(add_device(m, &m->part->plan->devices[i]));
        }
    }
    return AS_OK;
}

/* check_network has shown, at the first variant, that all parts have as many. */
static as_status add_variants(merger *m, const as_named_plan *parts, int32_t part_count) {
    as_named_plan *variants = AS_NEW(&m->scratch, as_named_plan, (size_t)part_count);
    if (!variants) {
        return as_fail_memory(m->error);
    }
    m->parts = variants;
    for (int32_t index = 0; m->plan; m->plan = m->plan->next_variant, index++) {
        for (int32_t i = 0; i < part_count; i++) {
            variants[i] = (as_named_plan){parts[i].name, as_plan_of_variant(parts[i].plan, index)};
        }
        AS_TRY(add_parts(m, part_count));
    }
    return AS_OK;
}

static as_status write_untimed(const as_plan *plan, as_text *text, as_error *error) {
    as_plan untimed[AS_MAX_NETWORK_VARIANTS];
    as_plan *copy = untimed;
    for (*copy = *plan; copy->next_variant; copy++) {
        copy->device_count = 0;
        copy[1] = *copy->next_variant;
        copy->next_variant = &copy[1];
    }
    copy->device_count = 0;
    return as_plan_write(untimed, text, error);
}

as_status as_plans_merge(const as_named_plan *parts, int32_t part_count, as_plan **out, as_error *error) {
    as_text text = {0};
    *out = NULL;
    as_status status = write_untimed(parts[0].plan, &text, error);
    if (status == AS_OK) {
        status = as_plan_read(text.data, text.bytes, out, error);
    }
    as_text_release(&text);
    if (status == AS_OK) {
        merger m = {.plan = *out, .error = error};
        status = add_variants(&m, parts, part_count);
        as_arena_release(&m.scratch);
    }
    return as_plan_or_null(status, out);
}
