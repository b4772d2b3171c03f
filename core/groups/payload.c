/* A grouping as JSON. */
#include "core/groups/groups.h"

static as_status read_names(as_arena *arena, const as_json *at, const char *key, as_names *out,
                            as_error *error) {
    const as_json *list;
    AS_TRY(as_json_need_array(at, key, AS_MAX_GROUPING_NAMES, &list, error));
    out->items = AS_NEW(arena, const char *, (size_t)list->count);
    if (!out->items) {
        return as_fail_memory(error);
    }
    for (out->count = 0; out->count < list->count; out->count++) {
        AS_TRY(as_json_need_string(&list->items[out->count], NULL, &out->items[out->count], error));
    }
    return AS_OK;
}

static as_status read_feature(as_arena *arena, const as_json *json, as_feature *out, as_error *error) {
    const as_json *bounds;
    out->origin = json;
    AS_TRY(as_json_need_string(json, "name", &out->name, error));
    AS_TRY(as_json_need_string(json, "source", &out->source, error));
    AS_TRY(read_names(arena, json, "axis_names", &out->axis_names, error));
    AS_TRY(as_json_need(json, "buckets", AS_JSON_ARRAY, &bounds, error));
    out->bound_count = bounds->count;
    out->bounds = AS_NEW(arena, int64_t, (size_t)bounds->count);
    if (!out->bounds) {
        return as_fail_memory(error);
    }
    for (int32_t i = 0; i < bounds->count; i++) {
        AS_TRY(as_json_need_integer(&bounds->items[i], NULL, INT64_MIN, INT64_MAX, &out->bounds[i], error));
    }
    return AS_OK;
}

static as_status read_payload(as_arena *arena, const as_json *json, as_grouping *out, as_error *error) {
    const as_json *features;
    out->origin = json;
    AS_TRY(as_json_need_boolean(json, "enabled", &out->enabled, error));
    AS_TRY(as_json_need_string(json, "template", &out->template_name, error));
    if (!as_json_is_absent(as_json_get(json, "primary_group_axis"))) {
        AS_TRY(as_json_need_string(json, "primary_group_axis", &out->primary_axis, error));
    }
    AS_TRY(read_names(arena, json, "static_split_axes", &out->static_split_axes, error));
    AS_TRY(read_names(arena, json, "secondary_runtime_symbolic_axes", &out->secondary_axes, error));
    AS_TRY(as_json_need(json, "group_features", AS_JSON_ARRAY, &features, error));
    out->feature_count = features->count;
    out->features = AS_NEW(arena, as_feature, (size_t)features->count);
    if (!out->features) {
        return as_fail_memory(error);
    }
    for (int32_t i = 0; i < features->count; i++) {
        AS_TRY(read_feature(arena, &features->items[i], &out->features[i], error));
    }
    return read_names(arena, json, "runtime_block_arg_names", &out->block_arg_names, error);
}

static as_status read_static(const as_json *item, as_static_axis *out, as_error *error) {
    const as_json *value = item;
    out->name = item->key;
    if (!item->key) {
        if (item->type != AS_JSON_ARRAY || item->count != 2) {
            return as_json_fail(error, AS_WRONG_TYPE, item, "a static value must be a pair [name, value]");
        }
        AS_TRY(as_json_need_string(&item->items[0], NULL, &out->name, error));
        value = &item->items[1];
    }
    return as_json_need_integer(value, NULL, INT64_MIN, INT64_MAX, &out->value, error);
}

static as_status read_statics(as_arena *arena, const as_json *json, as_grouping *out, as_error *error) {
    const as_json *values = as_json_get(json, "axis_static_values");
    if (!as_json_is(values, AS_JSON_OBJECT)) {
        AS_TRY(as_json_need(json, "axis_static_values", AS_JSON_ARRAY, &values, error));
    }
    AS_TRY(as_json_need_count(values, AS_MAX_GROUPING_NAMES, error));
    out->statics = AS_NEW(arena, as_static_axis, (size_t)values->count);
    if (!out->statics) {
        return as_fail_memory(error);
    }
    for (; out->static_count < values->count; out->static_count++) {
        AS_TRY(read_static(&values->items[out->static_count], &out->statics[out->static_count], error));
    }
    return AS_OK;
}

static as_status collect_axes(as_arena *arena, as_grouping *grouping, as_error *error) {
    as_names *axes = &grouping->axis_names;
    for (int32_t f = 0; f < grouping->feature_count; f++) {
        const as_names *names = &grouping->features[f].axis_names;
        for (int32_t i = 0; i < names->count; i++) {
            const char **name = AS_APPEND(arena, axes->items, axes->count);
            if (!name) {
                return as_fail_memory(error);
            }
            *name = names->items[i];
        }
    }
    return AS_OK;
}

as_status as_grouping_read(as_arena *arena, const as_json *json, as_grouping *out, as_error *error) {
    const as_json *meta = as_json_get(json, "meta");
    *out = (as_grouping){.bare = !meta && !as_json_get(json, "axis_static_values")};
    AS_TRY(as_json_need_short_strings(json, error));
    if (out->bare) {
        AS_TRY(read_payload(arena, json, out, error));
        AS_TRY(collect_axes(arena, out, error));
    } else {
        AS_TRY(as_json_need(json, "meta", AS_JSON_OBJECT, &meta, error));
        AS_TRY(read_payload(arena, meta, out, error));
        AS_TRY(read_names(arena, json, "axis_names", &out->axis_names, error));
        AS_TRY(read_statics(arena, json, out, error));
    }
    return as_grouping_finish(arena, out, error);
}

static void write_names(as_json_writer *writer, const char *key, const as_names *names) {
    as_json_put_strings(writer, key, names->items, names->count);
}

static void write_payload(const as_grouping *grouping, as_json_writer *writer, const char *key) {
    as_json_open_object(writer, key, AS_JSON_LINES);
    as_json_put_boolean(writer, "enabled", grouping->enabled);
    as_json_put_string(writer, "template", grouping->template_name);
    as_json_put_string(writer, "primary_group_axis", grouping->primary_axis);
    write_names(writer, "static_split_axes", &grouping->static_split_axes);
    write_names(writer, "secondary_runtime_symbolic_axes", &grouping->secondary_axes);
    as_json_open_array(writer, "group_features", AS_JSON_LINES);
    for (int32_t i = 0; i < grouping->feature_count; i++) {
        const as_feature *feature = &grouping->features[i];
        as_json_open_object(writer, NULL, AS_JSON_INLINE);
        as_json_put_string(writer, "name", feature->name);
        as_json_put_string(writer, "source", feature->source);
        write_names(writer, "axis_names", &feature->axis_names);
        as_json_put_integers(writer, "buckets", feature->bounds, feature->bound_count);
        as_json_close(writer);
    }
    as_json_close(writer);
    write_names(writer, "runtime_block_arg_names", &grouping->block_arg_names);
    as_json_close(writer);
}

void as_grouping_write(const as_grouping *grouping, as_json_writer *writer, const char *key) {
    as_json_open_object(writer, key, AS_JSON_LINES);
    write_payload(grouping, writer, "meta");
    write_names(writer, "axis_names", &grouping->axis_names);
    as_json_open_array(writer, "axis_static_values", AS_JSON_INLINE);
    for (int32_t i = 0; i < grouping->static_count; i++) {
        as_json_open_array(writer, NULL, AS_JSON_INLINE);
        as_json_put_string(writer, NULL, grouping->statics[i].name);
        as_json_put_integer(writer, NULL, grouping->statics[i].value);
        as_json_close(writer);
    }
    as_json_close(writer);
    as_json_close(writer);
}
