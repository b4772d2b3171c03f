#include "core/plan/outline.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/plan/internal.h"

as_plan_outline as_outline_of(const as_plan *plan) {
    as_plan_outline outline = {.feature_count = plan->grouping->feature_count};
    memcpy(outline.ranges, plan->ranges, sizeof outline.ranges);
    for (int32_t f = 0; f < outline.feature_count; f++) {
        const as_feature *feature = &plan->grouping->features[f];
        outline.features[f] = (as_bucketing){plan->feature_axes[f], feature->bounds, feature->bound_count};
    }
    return outline;
}

uint32_t as_outline_bucketed_axes(const as_plan_outline *outline) {
    uint32_t axes = 0;
    for (int32_t f = 0; f < outline->feature_count; f++) {
        axes |= outline->features[f].axes;
    }
    return axes;
}

as_interval as_outline_span(const as_plan_outline *outline, uint32_t axes) {
    int64_t lows[AS_MAX_AXES];
    int64_t highs[AS_MAX_AXES];
    for (int32_t i = 0; i < AS_MAX_AXES; i++) {
        lows[i] = as_max(outline->ranges[i].low, 1);
        highs[i] = outline->ranges[i].high;
    }
    /* The open bucket's representative is twice the last bound, and must fit in 64 bits. */
    return (as_interval){as_axes_product(lows, axes), as_min(as_axes_product(highs, axes), INT64_MAX / 2)};
}

static void join_axes(const as_network *network, uint32_t axes, const char *separator, as_text *out) {
    for (; axes; axes &= axes - 1) {
        as_text_print(out, "%s%s", out->data ? separator : "", network->axes[__builtin_ctz(axes)]);
    }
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

static as_status refuse_product(const as_network *network, const char *text, as_error *error) {
    as_text known = {0};
    join_axes(network, (1u << network->axis_count) - 1, ", ", &known);
    as_status status =
        known.failed ? as_fail_memory(error)
                     : as_fail(error, AS_INVALID_ARGUMENT, text,
                               "\"%s\" is not an axis, nor a product of different ones; the axes are: %s",
                               text, known.data ? known.data : "none");
    as_text_release(&known);
    return status;
}

static as_status parse_product(const as_network *network, const char *text, uint32_t *out, as_error *error) {
    bool whole = find_axis(network, text, strlen(text)) != AS_NONE;
    *out = 0;
    for (const char *at = text;; at++) {
        size_t bytes = whole ? strlen(at) : strcspn(at, "*");
        int32_t axis = find_axis(network, at, bytes);
        if (axis == AS_NONE || *out >> axis & 1) {
            return refuse_product(network, text, error);
        }
        *out |= 1u << axis;
        at += bytes;
        if (!*at) {
            return AS_OK;
        }
    }
}

static as_status parse_specs(const as_network *network, const as_buckets *specs, int32_t spec_count,
                             as_plan_outline *out, as_error *error) {
    uint32_t used = 0;
    for (int32_t i = 0; i < spec_count; i++) {
        uint32_t axes;
        if (!specs[i].axis || !specs[i].bounds || specs[i].bound_count < 1) {
            return as_fail(error, AS_INVALID_ARGUMENT, specs[i].axis,
                           "buckets need an axis and at least one bound");
        }
        AS_TRY(parse_product(network, specs[i].axis, &axes, error));
        if (axes & used) {
            return as_fail(error, AS_INVALID_ARGUMENT, specs[i].axis,
                           "%s has buckets already; an axis may be bucketed once, alone or in a product",
                           network->axes[__builtin_ctz(axes & used)]);
        }
        used |= axes;
        out->features[out->feature_count++] = (as_bucketing){axes, specs[i].bounds, specs[i].bound_count};
    }
    return AS_OK;
}

as_status as_outline_parse(const as_network *network, const as_interval *ranges, const as_buckets *specs,
                           int32_t spec_count, as_plan_outline *out, as_error *error) {
    *out = (as_plan_outline){0};
    for (int32_t i = 0; i < network->axis_count; i++) {
        const char *name = network->axes[i];
        if (ranges[i].low < 0 || ranges[i].low > ranges[i].high || ranges[i].high > AS_MAX_TENSOR_BYTES) {
            return as_fail(error, AS_INVALID_ARGUMENT, name,
                           "the range of %s is %" PRId64 " to %" PRId64 "; it must rise, within 0 to 2^42",
                           name, ranges[i].low, ranges[i].high);
        }
        out->ranges[i] = ranges[i];
    }
    return parse_specs(network, specs, spec_count, out, error);
}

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

/* NULL if memory runs out. */
static const char *product_name(as_plan *plan, uint32_t axes) {
    as_text text = {0};
    join_axes(plan->network, axes, "*", &text);
    const char *name = text.failed ? NULL : as_arena_string(&plan->arena, text.data, text.bytes);
    as_text_release(&text);
    return name;
}

static as_status add_feature(as_plan *plan, const as_bucketing *bucketing, as_error *error) {
    uint32_t axes = bucketing->axes;
    int32_t bound_count = bucketing->bound_count;
    as_grouping *grouping = plan->grouping;
    const char *name = product_name(plan, axes);
    as_feature *feature = AS_APPEND(&plan->arena, grouping->features, grouping->feature_count);
    int64_t *copies = AS_NEW(&plan->arena, int64_t, (size_t)bound_count);
    if (!name || !feature || !copies) {
        return as_fail_memory(error);
    }
    memcpy(copies, bucketing->bounds, (size_t)bound_count * sizeof *copies);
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

static as_status add_grouping(as_plan *plan, const as_plan_outline *outline, as_error *error) {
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
    for (int32_t f = 0; f < outline->feature_count; f++) {
        AS_TRY(add_feature(plan, &outline->features[f], error));
    }
    return as_grouping_finish(&plan->arena, grouping, error);
}

static as_status build(as_plan *plan, const as_plan_outline *outline, const as_network *network, bool borrows,
                       as_error *error) {
    as_network **end = &plan->own_network;
    assert(network);
    for (const as_network *variant = network; variant && !borrows; variant = variant->next_variant) {
        AS_TRY(copy_network(variant, end, error));
        end = &(*end)->next_variant;
    }
    plan->network = borrows ? network : plan->own_network;
    memcpy(plan->ranges, outline->ranges, sizeof plan->ranges);
    AS_TRY(add_grouping(plan, outline, error));
    return as_plan_finish(plan, error);
}

as_status as_outline_build(const as_plan_outline *outline, const as_network *network, bool borrows,
                           as_plan **out, as_error *error) {
    *out = calloc(1, sizeof **out);
    return as_plan_or_null(*out ? build(*out, outline, network, borrows, error) : as_fail_memory(error), out);
}
