/* The public calls on plans. */
#include <string.h>

#include "anyshape.h"
#include "core/json/json.h"
#include "core/network/ragged.h"
#include "core/plan/batch_ranges.h"
#include "core/plan/data_ranges.h"
#include "core/plan/fit.h"
#include "core/plan/inherit.h"
#include "core/plan/same_model.h"
#include "core/plan/streaming.h"
#include "native/runtime/ragged_form.h"
#include "native/system/file.h"

/* An axis that is not named keeps what `out` holds. `named` gets a bit for each that is. */
static as_status order_ranges(const as_network *network, const as_range *ranges, int32_t range_count,
                              as_interval *out, uint32_t *named, as_error *error) {
    *named = 0;
    for (int32_t i = 0; i < range_count; i++) {
        const char *name = ranges[i].axis ? ranges[i].axis : "";
        int32_t axis = as_network_find_axis(network, name, error);
        if (axis == AS_NONE) {
            return AS_INVALID_ARGUMENT;
        }
        if (*named >> axis & 1) {
            return as_fail(error, AS_INVALID_ARGUMENT, name, "the axis \"%s\" has two ranges", name);
        }
        *named |= 1u << axis;
        out[axis] = (as_interval){ranges[i].low, ranges[i].high};
    }
    return AS_OK;
}

static bool asks_for_batches(const as_network *network, const as_range *ranges, int32_t range_count) {
    bool asks = false;
    for (int32_t i = 0; i < range_count; i++) {
        asks = asks || (ranges[i].axis && strcmp(ranges[i].axis, AS_ITEM_COUNT) == 0);
    }
    return asks && as_network_find_axis(network, AS_ITEM_COUNT, NULL) == AS_NONE;
}

as_status as_plan_create(const as_network *network, const as_range *ranges, int32_t range_count,
                         const as_buckets *buckets, int32_t bucket_count, as_plan **out, as_error *error) {
    *out = NULL;
    as_interval ordered[AS_MAX_AXES] = {0};
    uint32_t named;
    if (asks_for_batches(network, ranges, range_count)) {
        as_network *ragged;
        AS_TRY(as_ragged_form(network, &ragged, error));
        network = ragged;
    }
    AS_TRY(order_ranges(network, ranges, range_count, ordered, &named, error));
    as_complete_stream_ranges(network, &named, ordered);
    if (network->is_ragged) {
        AS_TRY(as_complete_batch_ranges(network, named, ordered, error));
        named |= 1u << as_total_size_axis(network);
    }
    for (int32_t axis = 0; axis < as_given_axis_count(network); axis++) {
        if (!(named >> axis & 1)) {
            return as_fail(error, AS_INVALID_ARGUMENT, network->axes[axis], "the axis \"%s\" has no range",
                           network->axes[axis]);
        }
    }
    AS_TRY(as_default_data_ranges(network, named, ordered, error));
    return as_plan_new(network, ordered, buckets, bucket_count, out, error);
}

as_status as_plan_widen(as_plan *plan, const as_network *network, const as_range *ranges, int32_t range_count,
                        const as_buckets *buckets, int32_t bucket_count, as_error *error) {
    if (!plan || !network) {
        return as_fail(error, AS_INVALID_ARGUMENT, plan ? "network" : "plan",
                       "widening needs a plan and a network");
    }
    AS_TRY(as_form_for_plan(network, plan, &network, error));
    if (asks_for_batches(network, ranges, range_count)) {
        return as_fail(error, AS_PLAN_MISMATCH, AS_ITEM_COUNT,
                       "the plan is for single calls; ragged batches need a plan of their own");
    }
    as_interval ordered[AS_MAX_AXES];
    memcpy(ordered, plan->ranges, sizeof ordered);
    uint32_t named;
    AS_TRY(order_ranges(network, ranges, range_count, ordered, &named, error));
    if (network->is_ragged) {
        AS_TRY(as_plan_match_network(plan, network, error));
        AS_TRY(as_widen_batch_ranges(network, plan->ranges, named, ordered, error));
    }
    return as_plan_refit_wider(plan, network, ordered, buckets, bucket_count, error);
}

as_status as_plan_reuse(as_plan *plan, const as_plan *other, as_error *error) {
    if (!plan || !other || plan == other) {
        return as_fail(error, AS_INVALID_ARGUMENT, plan ? "other" : "plan",
                       "reusing timings needs two plans");
    }
    return as_plan_inherit_variants(plan, other, NULL, error);
}

as_status as_plan_save(const as_plan *plan, const char *path, as_error *error) {
    as_text text = {0};
    as_status status = as_plan_write(plan, &text, error);
    if (status == AS_OK) {
        status = as_file_replace(path, text.data, text.bytes, true, error);
    }
    as_text_release(&text);
    return status;
}

as_status as_plan_load(const char *path, as_plan **out, as_error *error) {
    *out = NULL;
    as_text text = {0};
    AS_TRY(as_file_read(path, AS_JSON_MAX_BYTES, &text, error));
    as_status status = as_plan_read(text.data, text.bytes, out, error);
    as_text_release(&text);
    return status;
}

void as_plan_destroy(as_plan *plan) {
    as_plan_free(plan);
}
