/* A plan without timings, from a network, its ranges and the buckets asked for. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/plan/internal.h"
#include "core/plan/records.h"

/*
 * Copies the network by writing and parsing its JSON, so that a new plan holds exactly what a loaded one
 * does.
 */
static as_status copy_network(const as_network *network, as_network **out, as_error *error) {
    as_text text = {0};
    as_json_writer writer = {.text = &text};
    as_arena scratch = {0};
    const as_json *json = NULL;
    as_network_write(network, &writer, NULL);
    as_status status = as_json_finish(&writer, "the network", error);
    if (status == AS_OK) {
        status = as_json_parse(&scratch, text.data, text.bytes, &json, error);
    }
    if (status == AS_OK) {
        status = as_json_need_short_strings(json, error);
    }
    if (status == AS_OK) {
        status = as_network_read(json, out, error);
    }
    as_arena_release(&scratch);
    as_text_release(&text);
    return status;
}

static as_status copy_ranges(as_plan *plan, const as_interval *ranges, as_error *error) {
    for (int32_t i = 0; i < plan->network->axis_count; i++) {
        const char *name = plan->network->axes[i];
        if (ranges[i].low < 0 || ranges[i].low > ranges[i].high || ranges[i].high > AS_MAX_TENSOR_BYTES) {
            return as_fail(error, AS_INVALID_ARGUMENT, name,
                           "the range of %s is %" PRId64 " to %" PRId64 "; it must rise, within 0 to 2^42",
                           name, ranges[i].low, ranges[i].high);
        }
        plan->ranges[i] = ranges[i];
    }
    return AS_OK;
}

static int32_t find_axis(const as_network *network, const char *name, size_t bytes) {
    for (; bytes > 0 && *name == ' '; bytes--) {
        name++;
    }
    while (bytes > 0 && name[bytes - 1] == ' ') {
        bytes--;
    }
    for (int32_t i = 0; i < network->axis_count; i++) {
        if (strlen(network->axes[i]) == bytes && memcmp(network->axes[i], name, bytes) == 0) {
            return i;
        }
    }
    return AS_NONE;
}

/* The names of some axes, with `separator` between them. NULL if memory runs out. */
static const char *join_axes(as_plan *plan, uint32_t axes, const char *separator) {
    as_text text = {0};
    for (; axes; axes &= axes - 1) {
        as_text_print(&text, "%s%s", text.data ? separator : "", plan->network->axes[__builtin_ctz(axes)]);
    }
    const char *joined = text.failed ? NULL : as_arena_string(&plan->arena, text.data, text.bytes);
    as_text_release(&text);
    return joined;
}

static as_status parse_product(as_plan *plan, const char *text, uint32_t *out, as_error *error) {
    const as_network *network = plan->network;
    bool whole = find_axis(network, text, strlen(text)) != AS_NONE;
    *out = 0;
    for (const char *at = text;; at++) {
        size_t bytes = whole ? strlen(at) : strcspn(at, "*");
        int32_t axis = find_axis(network, at, bytes);
        if (axis == AS_NONE || *out >> axis & 1) {
            const char *known = join_axes(plan, (1u << network->axis_count) - 1, ", ");
            return !known
                       ? as_fail_memory(error)
                       : as_fail(error, AS_INVALID_ARGUMENT, text,
                                 "\"%s\" is not an axis, nor a product of different ones; the axes are: %s",
                                 text, *known ? known : "none");
        }
        *out |= 1u << axis;
        at += bytes;
        if (!*at) {
            return AS_OK;
        }
    }
}

static as_status add_feature(as_plan *plan, uint32_t axes, const int64_t *bounds, int32_t bound_count,
                             as_error *error) {
    as_grouping *grouping = plan->grouping;
    const char *name = join_axes(plan, axes, "*");
    as_feature *feature = AS_APPEND(&plan->arena, grouping->features, grouping->feature_count);
    int64_t *copies = AS_NEW(&plan->arena, int64_t, (size_t)bound_count);
    if (!name || !feature || !copies) {
        return as_fail_memory(error);
    }
    memcpy(copies, bounds, (size_t)bound_count * sizeof *copies);
    as_names *all = &grouping->axis_names;
    int32_t index = __builtin_ctz(axes);
    if (axes & (axes - 1)) {
        plan->derived[plan->derived_count++] = (as_derived_axis){name, axes};
        index = all->count++;
        all->items[index] = name;
    }
    bool first = grouping->feature_count == 1;
    grouping->primary_axis = first ? name : grouping->primary_axis;
    *feature = (as_feature){.name = name,
                            .source = first ? "primary_axis" : "axis",
                            .axis_names = {&all->items[index], 1},
                            .bounds = copies,
                            .bound_count = bound_count};
    return AS_OK;
}

static as_status add_default_feature(as_plan *plan, as_error *error) {
    uint32_t varying = 0;
    int64_t lows[AS_MAX_AXES] = {0};
    int64_t highs[AS_MAX_AXES] = {0};
    for (int32_t i = 0; i < plan->network->axis_count; i++) {
        varying |= (uint32_t)(plan->ranges[i].low < plan->ranges[i].high) << i;
        lows[i] = as_max(plan->ranges[i].low, 1);
        highs[i] = plan->ranges[i].high;
    }
    if (!varying) {
        return AS_OK;
    }
    int64_t bounds[AS_MAX_DEFAULT_BOUNDS];
    int32_t first = AS_MAX_DEFAULT_BOUNDS - 1;
    bounds[first] = as_min(as_axes_product(highs, varying), INT64_MAX / 2);
    for (; first > 0 && as_ceil_div(bounds[first], 2) > as_axes_product(lows, varying); first--) {
        bounds[first - 1] = as_ceil_div(bounds[first], 2);
    }
    return add_feature(plan, varying, bounds + first, AS_MAX_DEFAULT_BOUNDS - first, error);
}

static as_status add_specs(as_plan *plan, const as_buckets *specs, int32_t spec_count, as_error *error) {
    uint32_t used = 0;
    for (int32_t i = 0; i < spec_count; i++) {
        uint32_t axes;
        if (!specs[i].axis || !specs[i].bounds || specs[i].bound_count < 1) {
            return as_fail(error, AS_INVALID_ARGUMENT, specs[i].axis,
                           "buckets need an axis and at least one bound");
        }
        AS_TRY(parse_product(plan, specs[i].axis, &axes, error));
        if (axes & used) {
            return as_fail(error, AS_INVALID_ARGUMENT, specs[i].axis,
                           "%s has buckets already; an axis may be bucketed once, alone or in a product",
                           plan->network->axes[__builtin_ctz(axes & used)]);
        }
        used |= axes;
        AS_TRY(add_feature(plan, axes, specs[i].bounds, specs[i].bound_count, error));
    }
    return AS_OK;
}

static as_status add_grouping(as_plan *plan, const as_buckets *specs, int32_t spec_count, as_error *error) {
    const as_network *network = plan->network;
    as_grouping *grouping = AS_NEW(&plan->arena, as_grouping, 1);
    const char **names = AS_NEW(&plan->arena, const char *, 2 * AS_MAX_AXES + 1);
    as_static_axis *statics = AS_NEW(&plan->arena, as_static_axis, AS_MAX_AXES);
    if (!grouping || !names || !statics) {
        return as_fail_memory(error);
    }
    names[0] = "TILES";
    *grouping = (as_grouping){.enabled = true,
                              .template_name = "anyshape",
                              .block_arg_names = {names, 1},
                              .axis_names = {names + 1, network->axis_count},
                              .statics = statics};
    for (int32_t i = 0; i < network->axis_count; i++) {
        grouping->axis_names.items[i] = network->axes[i];
        if (plan->ranges[i].low == plan->ranges[i].high) {
            statics[grouping->static_count++] = (as_static_axis){network->axes[i], plan->ranges[i].low};
        }
    }
    plan->grouping = grouping;
    AS_TRY(spec_count > 0 ? add_specs(plan, specs, spec_count, error) : add_default_feature(plan, error));
    return as_grouping_finish(&plan->arena, grouping, error);
}

/* A plan with nothing to tune comes from a mistake in the ranges: the network says which. */
static as_status require_samples(as_plan *plan, as_error *error) {
    for (int32_t group = 0; group < plan->group_count; group++) {
        if (plan->samples[group].count > 0) {
            return AS_OK;
        }
    }
    int64_t top[AS_MAX_AXES];
    int64_t *values = AS_NEW(&plan->arena, int64_t, (size_t)plan->network->exprs.count);
    if (!values) {
        return as_fail_memory(error);
    }
    for (int32_t i = 0; i < plan->network->axis_count; i++) {
        top[i] = plan->ranges[i].high;
    }
    as_error cause = {0};
    as_network_evaluate(plan->network, top, values, &cause);
    return as_fail(error, AS_INVALID_SIZE, cause.path,
                   "found no size within the ranges that the network accepts%s%s",
                   cause.status == AS_OK ? "" : "; at the largest, ", cause.message);
}

static as_status build(as_plan *plan, const as_network *network, const as_interval *ranges,
                       const as_buckets *specs, int32_t spec_count, as_error *error) {
    AS_TRY(copy_network(network, &plan->network, error));
    AS_TRY(copy_ranges(plan, ranges, error));
    AS_TRY(add_grouping(plan, specs, spec_count, error));
    AS_TRY(as_plan_finish(plan, error));
    AS_TRY(require_samples(plan, error));
    return as_default_update_plan(&plan->arena, plan->network, &plan->update_plan, error);
}

as_status as_plan_new(const as_network *network, const as_interval *ranges, const as_buckets *specs,
                      int32_t spec_count, as_plan **out, as_error *error) {
    as_plan *plan = calloc(1, sizeof *plan);
    as_status status = plan ? build(plan, network, ranges, specs, spec_count, error) : as_fail_memory(error);
    if (status != AS_OK) {
        as_plan_free(plan);
        plan = NULL;
    }
    *out = plan;
    return status;
}
