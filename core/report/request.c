/* Reading a query's arguments. */
#include <string.h>

#include "core/network/ragged.h"
#include "core/network/variants.h"
#include "core/plan/internal.h"
#include "core/report/query.h"
#include "core/trace/cells.h"

as_status as_request_fault(as_status status, as_error *error) {
    if (status == AS_OK || status == AS_OUT_OF_MEMORY) {
        return status;
    }
    return as_fail(error, AS_INVALID_ARGUMENT, error ? error->path : "", "%s", error ? error->message : "");
}

as_status as_request_int32(as_query *query, const char *key, int32_t low, int32_t high, int32_t fallback,
                           int32_t *out) {
    *out = fallback;
    if (as_json_is_absent(as_json_get(query->request, key))) {
        return AS_OK;
    }
    return as_request_fault(as_json_need_int32(query->request, key, low, high, out, query->error),
                            query->error);
}

as_status as_request_integers(as_query *query, const as_json *list, int64_t **out) {
    as_error *error = query->error;
    AS_TRY(as_request_fault(as_json_need(list, NULL, AS_JSON_ARRAY, &list, error), error));
    *out = AS_NEW(&query->scratch, int64_t, (size_t)list->count);
    if (!*out) {
        return as_fail_memory(error);
    }
    for (int32_t i = 0; i < list->count; i++) {
        as_status status =
            as_json_need_integer(&list->items[i], NULL, INT64_MIN, INT64_MAX, &(*out)[i], error);
        if (status == AS_UNSUPPORTED_PLAN) {
            return as_fail(error, status, error ? error->path : "", "%s is past signed 64 bits",
                           list->items[i].string);
        }
        AS_TRY(as_request_fault(status, error));
    }
    return AS_OK;
}

static as_status refuse_name(as_query *query, const char *name, const char *what, as_text *known) {
    as_status status =
        known->failed ? as_fail_memory(query->error)
                      : as_fail(query->error, AS_INVALID_ARGUMENT, name, "\"%s\" is not one of the %s: %s",
                                name, what, known->data ? known->data : "there are none");
    as_text_release(known);
    return status;
}

as_status as_request_sizes(as_query *query, const as_network *network, const as_json *sizes, int64_t *axes,
                           uint32_t *given) {
    as_error *error = query->error;
    *given = 0;
    if (as_json_is_absent(sizes)) {
        return AS_OK;
    }
    AS_TRY(as_request_fault(as_json_need(sizes, NULL, AS_JSON_OBJECT, &sizes, error), error));
    for (int32_t i = 0; i < sizes->count; i++) {
        const as_json *size = &sizes->items[i];
        int32_t axis =
            as_names_find(&(as_names){(const char **)network->axes, network->axis_count}, size->key);
        if (axis < 0) {
            as_text known = {0};
            for (int32_t k = 0; k < network->axis_count; k++) {
                as_text_print(&known, "%s%s", k ? ", " : "", network->axes[k]);
            }
            return refuse_name(query, size->key, "axes", &known);
        }
        AS_TRY(as_request_fault(as_json_need_integer(size, NULL, 0, AS_MAX_TENSOR_BYTES, &axes[axis], error),
                                error));
        *given |= 1u << axis;
    }
    return AS_OK;
}

as_status as_complete_sizes(as_query *query, uint32_t given, const int64_t *like, int64_t *axes) {
    const as_plan *plan = query->plan;
    for (int32_t i = 0; i < plan->network->axis_count; i++) {
        const char *name = plan->network->axes[i];
        if (given >> i & 1) {
            continue;
        }
        bool is_total = plan->network->is_ragged && i == as_total_size_axis(plan->network);
        if (!like && !is_total && plan->ranges[i].low != plan->ranges[i].high) {
            return as_fail(query->error, AS_INVALID_ARGUMENT, name,
                           "%s varies in this plan, so it needs a size", name);
        }
        axes[i] = like ? like[i] : plan->ranges[i].low;
    }
    return AS_OK;
}

as_status as_request_call(as_query *query, const char *key, const int64_t *like, int64_t *axes) {
    uint32_t given;
    AS_TRY(as_request_sizes(query, query->plan->network, as_json_get(query->request, key), axes, &given));
    return as_complete_sizes(query, given, like, axes);
}

static bool device_matches(const as_plan_device *device, const char *text) {
    return strcmp(as_device_kind_name(device->target.kind), text) == 0 || strstr(device->identity.name, text);
}

static as_status find_device(as_query *query, const char *text) {
    const as_plan *plan = query->plan;
    int32_t matches = 0;
    for (int32_t i = 0; i < plan->device_count; i++) {
        if (as_span_is_name(as_span_of(text), plan->devices[i].identity.name)) {
            query->device = &plan->devices[i];
            return AS_OK;
        }
        if (device_matches(&plan->devices[i], text)) {
            query->device = &plan->devices[i];
            matches++;
        }
    }
    if (matches == 1) {
        return AS_OK;
    }
    as_text known = {0};
    for (int32_t i = 0; i < plan->device_count; i++) {
        as_text_print(&known, "%s%s", i ? ", " : "", plan->devices[i].identity.name);
    }
    return refuse_name(query, text, matches ? "plan's devices, but several" : "plan's devices", &known);
}

as_status as_request_device(as_query *query) {
    const as_json *name = as_json_get(query->request, "device");
    if (as_json_is(name, AS_JSON_STRING)) {
        return find_device(query, name->string);
    }
    int32_t index;
    AS_TRY(
        as_request_int32(query, "device", 0, (int32_t)as_max(query->plan->device_count - 1, 0), 0, &index));
    query->device = index < query->plan->device_count ? &query->plan->devices[index] : NULL;
    return AS_OK;
}

as_status as_request_variant(as_query *query) {
    int32_t index;
    AS_TRY(
        as_request_int32(query, "variant", 0, as_variants_index(query->plan->network, NULL) - 1, 0, &index));
    if (index > 0) {
        as_query_turn_to(query, as_plan_of_variant(query->plan, index), query->device);
    }
    return AS_OK;
}

as_document *as_request_document(const as_query *query, as_document_kind kind) {
    for (int32_t i = 1; i < query->document_count; i++) {
        if (query->documents[i]->kind == kind) {
            return query->documents[i];
        }
    }
    return NULL;
}
