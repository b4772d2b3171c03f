/* The answers about groupings and update plans. */
#include "core/report/query.h"

static void put_group_ids(as_json_writer *out, const char *key, const as_grouping *grouping, bool reachable) {
    as_json_open_array(out, key, AS_JSON_INLINE);
    for (int32_t group = 0; group < grouping->group_count; group++) {
        if (as_grouping_is_reachable(grouping, group) == reachable) {
            as_json_put_integer(out, NULL, group);
        }
    }
    as_json_close(out);
}

static void put_representative(as_json_writer *out, const as_grouping *grouping, int32_t group, bool axes) {
    int64_t feature_values[AS_MAX_FEATURES];
    int64_t axis_values[AS_MAX_GROUPING_NAMES];
    as_grouping_representative(grouping, group, feature_values, axis_values);
    for (int32_t i = 0; !axes && i < grouping->feature_count; i++) {
        as_json_put_integer(out, NULL, feature_values[i]);
    }
    for (int32_t i = 0; axes && i < grouping->axis_names.count; i++) {
        as_json_open_array(out, NULL, AS_JSON_INLINE);
        as_json_put_string(out, NULL, grouping->axis_names.items[i]);
        as_json_put_integer(out, NULL, axis_values[i]);
        as_json_close(out);
    }
}

static void put_representatives(as_json_writer *out, const char *key, const as_grouping *grouping,
                                bool axes) {
    as_json_open_array(out, key, AS_JSON_LINES);
    for (int32_t group = 0; group < grouping->group_count && !as_json_is_full(out); group++) {
        as_json_open_array(out, NULL, AS_JSON_INLINE);
        if (as_grouping_is_reachable(grouping, group)) {
            put_representative(out, grouping, group, axes);
        }
        as_json_close(out);
    }
    as_json_close(out);
}

static void put_all_groups(as_json_writer *out, const as_grouping *grouping) {
    as_json_put_integer(out, "group_id_count", grouping->group_count);
    put_group_ids(out, "reachable_group_ids", grouping, true);
    put_group_ids(out, "unreachable_group_ids", grouping, false);
    put_representatives(out, "benchmark_feature_inputs_by_group", grouping, false);
    put_representatives(out, "benchmark_axis_values_by_group", grouping, true);
    as_grouping_write(grouping, out, "grouping");
}

static as_status find_group(as_query *query, const as_grouping *grouping, int64_t *out) {
    const as_json *list = as_json_get(query->request, "values");
    int64_t *values;
    if (!list) {
        return as_request_fault(
            as_json_need_integer(query->request, "group_id", INT64_MIN, INT64_MAX, out, query->error),
            query->error);
    }
    AS_TRY(as_request_integers(query, list, &values));
    if (list->count != grouping->feature_count) {
        return as_fail(query->error, AS_UNSUPPORTED_PLAN, "values",
                       "there must be one value for each feature: %d, not %d", grouping->feature_count,
                       list->count);
    }
    *out = as_grouping_group(grouping, values);
    return AS_OK;
}

static as_status put_one_group(as_query *query, const as_grouping *grouping) {
    int32_t primary = as_grouping_primary(grouping);
    int32_t buckets[AS_MAX_FEATURES];
    int64_t group;
    AS_TRY(find_group(query, grouping, &group));
    AS_TRY(as_grouping_buckets(grouping, group, buckets, query->error));
    if (primary < 0) {
        as_json_error_set(query->error, AS_UNSUPPORTED_PLAN, grouping->origin, "primary_group_axis",
                          "no feature names a primary axis, so it cannot be said whether a group is open");
        return AS_UNSUPPORTED_PLAN;
    }
    as_json_put_integer(query->out, "group_id", group);
    as_put_counts(query->out, "bucket_indices", buckets, grouping->feature_count);
    as_json_put_boolean(query->out, "open", buckets[primary] == grouping->features[primary].bound_count);
    return AS_OK;
}

as_status as_query_groups(as_query *query) {
    const as_grouping *grouping = query->plan ? query->plan->grouping : &query->documents[0]->grouping;
    bool one = as_json_get(query->request, "values") || as_json_get(query->request, "group_id");
    if (grouping->guessed && !one) {
        return as_json_fail(
            query->error, AS_UNSUPPORTED_PLAN, grouping->guessed->origin,
            "the product \"%s\" may have only one symbolic axis: put the payload under \"meta\", and "
            "\"axis_names\" and \"axis_static_values\" beside it",
            grouping->guessed->name);
    }
    as_json_open_object(query->out, NULL, AS_JSON_LINES);
    if (one) {
        AS_TRY(put_one_group(query, grouping));
    } else {
        put_all_groups(query->out, grouping);
    }
    as_json_close(query->out);
    return AS_OK;
}

as_status as_query_updates(as_query *query) {
    static const as_json no_inputs = {.type = AS_JSON_ARRAY};
    const as_document *document = query->documents[0];
    const as_json *inputs = &no_inputs;
    as_error *error = query->error;
    if (as_json_get(query->request, "inputs")) {
        AS_TRY(
            as_request_fault(as_json_need(query->request, "inputs", AS_JSON_ARRAY, &inputs, error), error));
    } else if (as_json_get(document->json, "inputs")) {
        AS_TRY(as_json_need(document->json, "inputs", AS_JSON_ARRAY, &inputs, error));
    }
    return as_updates_resolve(as_document_entries(document), inputs, query->out, NULL, error);
}
