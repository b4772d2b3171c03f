/* Reads a plan file, trusting nothing in it. device_read.c reads the timings. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/network/ragged.h"
#include "core/network/variants.h"
#include "core/plan/internal.h"
#include "core/plan/records.h"

static as_status check_format(const as_json *root, as_error *error) {
    const as_json *format;
    int64_t version;
    AS_TRY(as_json_need(root, "format", AS_JSON_STRING, &format, error));
    if (strcmp(format->string, AS_PLAN_FORMAT) != 0) {
        return as_json_fail(error, AS_UNSUPPORTED_PLAN, format,
                            "the format is \"%s\", but that of a plan is \"" AS_PLAN_FORMAT "\"",
                            format->string);
    }
    AS_TRY(as_json_need_integer(root, "version", 1, INT64_MAX, &version, error));
    if (version > AS_PLAN_VERSION) {
        return as_json_fail(error, AS_UNSUPPORTED_PLAN, as_json_get(root, "version"),
                            "the plan has version %" PRId64
                            ", and this anyshape reads up to version %d: upgrade it, or tune again",
                            version, AS_PLAN_VERSION);
    }
    return AS_OK;
}

static as_status read_ranges(as_plan *plan, const as_json *root, as_error *error) {
    const as_json *ranges;
    AS_TRY(as_json_need(root, "ranges", AS_JSON_OBJECT, &ranges, error));
    for (int32_t i = 0; i < plan->network->axis_count; i++) {
        const as_json *range;
        as_interval *out = &plan->ranges[i];
        AS_TRY(as_json_need(ranges, plan->network->axes[i], AS_JSON_OBJECT, &range, error));
        bool counts_items = plan->network->is_ragged && i == as_item_count_axis(plan->network);
        int64_t most = counts_items ? AS_MAX_ITEMS : AS_MAX_TENSOR_BYTES;
        AS_TRY(as_json_need_integer(range, "min", counts_items, most, &out->low, error));
        AS_TRY(as_json_need_integer(range, "max", out->low, most, &out->high, error));
    }
    return AS_OK;
}

static as_status read_derived_axis(as_plan *plan, const as_json *json, as_error *error) {
    as_names axes = {plan->own_network->axes, plan->network->axis_count};
    as_derived_axis *derived = &plan->derived[plan->derived_count++];
    AS_TRY(as_json_need(json, NULL, AS_JSON_ARRAY, &json, error));
    if (json->count == 0 || as_names_find(&axes, json->key) >= 0) {
        return as_json_fail(error, AS_UNSUPPORTED_PLAN, json,
                            "a derived axis needs a name of its own and at least one factor");
    }
    for (int32_t i = 0; i < json->count; i++) {
        const char *name;
        AS_TRY(as_json_need_string(&json->items[i], NULL, &name, error));
        int32_t axis = as_names_find(&axes, name);
        if (axis < 0 || derived->factors >> axis & 1) {
            return as_json_fail(error, AS_UNSUPPORTED_PLAN, &json->items[i],
                                "the factor \"%s\" must be an axis of the network, and appear once", name);
        }
        derived->factors |= 1u << axis;
    }
    derived->name = as_arena_string(&plan->arena, json->key, strlen(json->key));
    return derived->name ? AS_OK : as_fail_memory(error);
}

static as_status read_derived_axes(as_plan *plan, const as_json *root, as_error *error) {
    const as_json *list;
    AS_TRY(as_json_need(root, "derived_axes", AS_JSON_OBJECT, &list, error));
    AS_TRY(as_json_need_count(list, AS_MAX_AXES, error));
    for (int32_t i = 0; i < list->count; i++) {
        AS_TRY(read_derived_axis(plan, &list->items[i], error));
    }
    return AS_OK;
}

static as_status read_grouping(as_plan *plan, const as_json *root, as_error *error) {
    const as_json *json;
    const as_json *meta;
    AS_TRY(as_json_need(root, "grouping", AS_JSON_OBJECT, &json, error));
    AS_TRY(as_json_need(json, "meta", AS_JSON_OBJECT, &meta, error));
    json = as_json_copy(&plan->arena, json);
    plan->grouping = AS_NEW(&plan->arena, as_grouping, 1);
    if (!json || !plan->grouping) {
        return as_fail_memory(error);
    }
    return as_grouping_read(&plan->arena, json, plan->grouping, error);
}

static as_status read_size(const as_network *network, const as_json *json, int64_t *axes, as_error *error) {
    for (int32_t i = 0; i < network->axis_count; i++) {
        AS_TRY(as_json_need_integer(json, network->axes[i], 0, AS_MAX_TENSOR_BYTES, &axes[i], error));
    }
    return AS_OK;
}

/* Samples that no longer suit their group, as after an edit of the ranges or buckets, are passed over. */
static as_status read_samples(as_plan *plan, const as_json *root, as_error *error) {
    const as_json *list = as_json_get(root, "samples");
    if (!list) {
        return AS_OK;
    }
    AS_TRY(as_json_need(list, NULL, AS_JSON_ARRAY, &list, error));
    int64_t *values = AS_NEW(&plan->arena, int64_t, (size_t)as_variants_expr_count(plan->first_network));
    if (!values) {
        return as_fail_memory(error);
    }
    for (int32_t i = 0, group = -1; i < list->count; i++) {
        const as_json *sizes;
        as_group_samples samples = {0};
        AS_TRY(as_json_need_int32(&list->items[i], "group_id", group + 1, AS_MAX_GROUPS - 1, &group, error));
        AS_TRY(as_json_need_array(&list->items[i], "sizes", AS_MAX_SAMPLES, &sizes, error));
        for (; samples.count < sizes->count; samples.count++) {
            AS_TRY(
                read_size(plan->network, &sizes->items[samples.count], samples.axes[samples.count], error));
        }
        as_plan_offer_samples(plan, group, &samples, values);
    }
    return AS_OK;
}

static as_status read_update_plan(as_plan *plan, const as_json *root, as_error *error) {
    const as_json *json = as_json_get(root, "update_plan");
    as_status status = as_update_plan_validate(plan->network, json, error);
    if (status == AS_MISSING_PLAN && !json) {
        as_json_error_set(error, status, root, "update_plan", "%s", error ? error->message : "");
    }
    AS_TRY(status);
    plan->update_plan = json ? as_json_copy(&plan->arena, json) : NULL;
    return json && !plan->update_plan ? as_fail_memory(error) : AS_OK;
}

static bool has_same_interface(const as_network *a, const as_network *b) {
    bool same = a->precision == b->precision && a->axis_count == b->axis_count &&
                a->data_axis_count == b->data_axis_count && a->input_count == b->input_count &&
                a->output_count == b->output_count && a->is_ragged == b->is_ragged &&
                a->size_axes == b->size_axes;
    for (int32_t i = 0; same && i < a->axis_count; i++) {
        same = strcmp(a->axes[i], b->axes[i]) == 0;
    }
    return same;
}

/* `list` is that of the further variants, or NULL. */
static as_status read_networks(as_plan *plan, const as_json *root, const as_json *list, as_error *error) {
    as_network **end = &plan->own_network;
    for (int32_t i = 0; i == 0 || (list && i <= list->count); i++) {
        const as_json *network;
        AS_TRY(as_json_need(i == 0 ? root : &list->items[i - 1], "network", AS_JSON_OBJECT, &network, error));
        AS_TRY(as_network_read(network, end, error));
        if (!has_same_interface(plan->own_network, *end)) {
            return as_json_fail(error, AS_UNSUPPORTED_PLAN, network,
                                "a variant must have the precision, the axes and the numbers of inputs and "
                                "outputs of the plan's network");
        }
        end = &(*end)->next_variant;
    }
    plan->network = plan->own_network;
    return AS_OK;
}

static as_status read_variant(as_plan *plan, const as_json *json, as_error *error) {
    const as_json *devices;
    AS_TRY(as_plan_find_samples(plan, error));
    AS_TRY(read_samples(plan, json, error));
    AS_TRY(read_update_plan(plan, json, error));
    AS_TRY(as_json_need_array(json, "devices", AS_MAX_PLAN_DEVICES, &devices, error));
    for (int32_t i = 0; i < devices->count; i++) {
        AS_TRY(as_plan_read_device(plan, &devices->items[i], error));
    }
    return AS_OK;
}

static as_status read_plan(as_plan *plan, const as_json *root, as_error *error) {
    const as_json *list = NULL;
    AS_TRY(check_format(root, error));
    AS_TRY(as_json_need_short_strings(root, error));
    if (as_json_get(root, "network_variants")) {
        AS_TRY(as_json_need_array(root, "network_variants", AS_MAX_NETWORK_VARIANTS - 1, &list, error));
    }
    AS_TRY(read_networks(plan, root, list, error));
    AS_TRY(read_ranges(plan, root, error));
    AS_TRY(read_derived_axes(plan, root, error));
    AS_TRY(read_grouping(plan, root, error));
    AS_TRY(as_plan_finish(plan, error));
    AS_TRY(read_variant(plan, root, error));
    for (int32_t i = 0; list && i < list->count; i++) {
        plan = plan->next_variant;
        AS_TRY(read_variant(plan, &list->items[i], error));
    }
    return AS_OK;
}

as_status as_plan_from_json(const as_json *root, as_plan **out, as_error *error) {
    *out = calloc(1, sizeof **out);
    return as_plan_or_null(*out ? read_plan(*out, root, error) : as_fail_memory(error), out);
}

as_status as_plan_read(const char *json, size_t json_bytes, as_plan **out, as_error *error) {
    as_arena scratch = {0};
    const as_json *root;
    *out = NULL;
    as_status status = as_json_parse(&scratch, json, json_bytes, &root, error);
    if (status == AS_OK) {
        status = as_plan_from_json(root, out, error);
    }
    as_arena_release(&scratch);
    return status;
}
