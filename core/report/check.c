/* Warnings about a file that is valid. Each kind is reported once for a device, with its count and groups. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "core/json/decimal.h"
#include "core/network/ragged_form.h"
#include "core/network/variants.h"
#include "core/plan/fit.h"
#include "core/report/query.h"

enum {
    NAMED_GROUPS = 8 /* in a message */
};

/* The cases of one warning. */
typedef struct finding {
    int32_t count;
    bool *groups; /* those that it concerns */
    int32_t group_count;
    as_label example; /* of the first case */
} finding;

static as_status new_finding(as_query *query, int32_t group_count, finding *out) {
    *out =
        (finding){.groups = AS_NEW(&query->scratch, bool, (size_t)group_count), .group_count = group_count};
    return out->groups ? AS_OK : as_fail_memory(query->error);
}

/* True for the first case. */
static bool note(finding *found, int32_t group) {
    found->groups[group] = true;
    return ++found->count == 1;
}

static void append_groups(as_text *text, const finding *found) {
    int32_t listed = 0;
    for (int32_t group = 0; group < found->group_count; group++) {
        if (found->groups[group] && listed++ < NAMED_GROUPS) {
            as_text_print(text, "%s%d", listed > 1 ? ", " : " (group ", group);
        }
    }
    if (listed > NAMED_GROUPS) {
        as_text_print(text, " and %d more", listed - NAMED_GROUPS);
    }
    as_text_print(text, "%s", listed ? ")" : "");
}

AS_PRINTF(5, 6)
static void warn(as_query *query, const char *code, const char *path, const finding *found,
                 const char *format, ...) {
    as_json_writer *out = query->out;
    if (found->count == 0) {
        return;
    }
    char start[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(start, sizeof start, format, arguments);
    va_end(arguments);
    as_text message = {0};
    as_text_print(&message, "%s", start);
    append_groups(&message, found);
    as_text_print(&message, "%s%s", found->example.text[0] ? "; for example " : "", found->example.text);
    out->text->failed |= message.failed;
    as_json_open_object(out, NULL, AS_JSON_INLINE);
    as_json_put_string(out, "code", code);
    as_json_put_string(out, "path", path);
    as_json_put_string(out, "message", message.data);
    as_json_put_integer(out, "count", found->count);
    as_json_open_array(out, "group_ids", AS_JSON_INLINE);
    for (int32_t group = 0; group < found->group_count; group++) {
        if (found->groups[group]) {
            as_json_put_integer(out, NULL, group);
        }
    }
    as_json_close(out);
    as_json_close(out);
    as_text_release(&message);
}

static as_status check_grouping(as_query *query, const as_grouping *grouping) {
    const char *path =
        as_json_get(query->documents[0]->json, "meta") ? "/meta/group_features" : "/group_features";
    finding unreachable;
    AS_TRY(new_finding(query, grouping->group_count, &unreachable));
    for (int32_t group = 0; group < grouping->group_count; group++) {
        if (!as_grouping_is_reachable(grouping, group)) {
            note(&unreachable, group);
        }
    }
    warn(query, "unreachable_groups", path, &unreachable, "no size can fall in %d of the %d groups",
         unreachable.count, grouping->group_count);
    if (grouping->guessed) {
        warn(query, "unknown_static_values", path, &(finding){.count = 1},
             "the product \"%s\" is valid only if all of its axes but one are static, and a bare payload "
             "does not say which are",
             grouping->guessed->name);
    }
    for (int32_t f = 0; f < grouping->feature_count; f++) {
        const as_names *names = &grouping->features[f].axis_names;
        for (int32_t i = 0; i < names->count; i++) {
            warn(query, "unknown_axis", path,
                 &(finding){.count = as_names_find(&grouping->axis_names, names->items[i]) < 0},
                 "the feature \"%s\" names the axis \"%s\", which is not in axis_names",
                 grouping->features[f].name, names->items[i]);
        }
    }
    return AS_OK;
}

static bool has_samples(const as_plan *plan, int32_t group) {
    while (plan && plan->samples[group].count == 0) {
        plan = plan->next_variant;
    }
    return plan != NULL;
}

/*
 * Open groups beyond the ranges are what a plan should have, and get no warning. Nor does a plan for batches,
 * where few items never have a large total.
 */
static as_status check_groups(as_query *query) {
    const as_plan *plan = query->plan;
    finding unreachable;
    AS_TRY(new_finding(query, plan->group_count, &unreachable));
    for (int32_t group = 0; group < plan->group_count; group++) {
        if (!has_samples(plan, group) && !as_group_is_open(plan, group) && note(&unreachable, group)) {
            unreachable.example = as_group_label(plan, group);
        }
    }
    warn(query, "unreachable_groups", "/grouping", &unreachable,
         "no size that the ranges and the network allow falls in %d of the %d groups", unreachable.count,
         plan->group_count);
    return AS_OK;
}

typedef struct device_findings {
    finding untuned, noisy, stale, dated;
    bool *is_dated;      /* by variant: its family's source has changed since it was timed */
    int32_t pairs;       /* of layer and group */
    int32_t *offered_to; /* by variant: one more than the last layer for which it was found to be on offer */
} device_findings;

static void check_tuning(const as_plan *plan, const as_plan_device *device, int32_t index, int32_t group,
                         device_findings *found) {
    const as_layer *layer = &plan->network->layers[index];
    const as_tuning *tuning = as_plan_tuning(plan, device, index, group);
    found->pairs++;
    if (!tuning || tuning->winner == AS_NONE) {
        if (note(&found->untuned, group) && tuning) {
            snprintf(found->untuned.example.text, sizeof(as_label),
                     "every candidate of %s failed, the first with: %s", layer->name,
                     tuning->timings[0].failure);
        }
        return;
    }
    const as_timing *winner = &tuning->timings[tuning->winner];
    int32_t second = as_tuning_best(tuning, tuning->winner);
    if (as_timing_is_within_noise(tuning, second) && note(&found->noisy, group)) {
        snprintf(found->noisy.example.text, sizeof(as_label), "%.100s takes %s us against %s", layer->name,
                 as_decimal_rounded(winner->us, 3).text,
                 as_decimal_rounded(tuning->timings[second].us, 3).text);
    }
    if (found->offered_to[winner->variant] == index + 1 || as_timing_is_offered(device, layer, winner)) {
        found->offered_to[winner->variant] = index + 1;
        if (found->is_dated[winner->variant] && note(&found->dated, group)) {
            found->dated.example = as_timing_label(device, winner);
        }
    } else if (note(&found->stale, group)) {
        found->stale.example = as_timing_label(device, winner);
    }
}

static as_status new_device_findings(as_query *query, const as_plan_device *device, device_findings *out) {
    int32_t variant_count = device ? device->variant_count : 0;
    *out = (device_findings){.is_dated = AS_NEW(&query->scratch, bool, (size_t)variant_count),
                             .offered_to = AS_NEW(&query->scratch, int32_t, (size_t)variant_count)};
    AS_TRY(out->is_dated && out->offered_to ? AS_OK : as_fail_memory(query->error));
    for (int32_t i = 0; i < variant_count; i++) {
        as_identity now = device->identity;
        now.kernels =
            device->target.kind == AS_DEVICE_CPU ? as_cpu_kernels_identity : as_cuda_kernels_identity;
        out->is_dated[i] = !as_family_is_unchanged(device->variants[i].family, &device->identity, &now);
    }
    finding *all[] = {&out->untuned, &out->noisy, &out->stale, &out->dated};
    for (size_t i = 0; i < AS_COUNT(all); i++) {
        AS_TRY(new_finding(query, query->plan->group_count, all[i]));
    }
    return AS_OK;
}

/* `plan` is the query's, or that fitted to a model. `device` is NULL in a plan without timings. */
static as_status check_timings(as_query *query, const as_plan *plan, const as_plan_device *device,
                               const char *path) {
    device_findings found;
    AS_TRY(new_device_findings(query, device, &found));
    for (int32_t layer = 0; layer < plan->network->layer_count; layer++) {
        for (int32_t group = 0; plan->network->layers[layer].twin == layer && group < plan->group_count;
             group++) {
            if (plan->samples[group].count > 0) {
                check_tuning(plan, device, layer, group, &found);
            }
        }
    }
    char name[256];
    int32_t variant = as_variants_index(plan->first_network, plan->network);
    snprintf(name, sizeof name, variant ? "%.200s in variant %d" : "%.200s",
             device ? device->identity.name : "any device", variant);
    warn(query, "untuned_groups", path, &found.untuned,
         "%d of %d pairs of layer and group are not tuned for %s, so the cost model chooses there",
         found.untuned.count, found.pairs, name);
    warn(query, "winners_within_noise", path, &found.noisy,
         "%d of %d winners on %s lead by no more than the noise", found.noisy.count,
         found.pairs - found.untuned.count, name);
    warn(query, "stale_winners", path, &found.stale,
         "%d of %d winners on %s are kernels that this version does not offer, and need tuning again",
         found.stale.count, found.pairs - found.untuned.count, name);
    warn(query, "changed_kernels", path, &found.dated,
         "%d of %d winners on %s are kernels that have changed since they were timed; sessions run them, and "
         "tuning again times only those",
         found.dated.count, found.pairs - found.untuned.count, name);
    return AS_OK;
}

static as_status check_fitted(as_query *query, const as_plan *fitted, const char *path) {
    as_dispatch *dispatch;
    AS_TRY(as_plan_dispatch(fitted, fitted->devices, &dispatch, query->error));
    as_dispatch_free(dispatch);
    return check_timings(query, fitted, fitted->devices, path);
}

static as_status check_with_model(as_query *query, const as_network *model, const as_plan_device *device,
                                  const char *path) {
    as_plan *fitted;
    AS_TRY(as_plan_fit(query->plan, model, device, &fitted, query->error));
    as_status status = AS_OK;
    for (const as_plan *variant = fitted; variant && status == AS_OK; variant = variant->next_variant) {
        status =
            variant == fitted || as_plan_is_reached(variant) ? check_fitted(query, variant, path) : AS_OK;
    }
    as_plan_free(fitted);
    return status;
}

static as_status check_further_variants(as_query *query, const as_plan_device *device) {
    const as_plan *first = query->plan;
    const as_plan_device *asked = query->device;
    for (int32_t i = 0; query->plan->next_variant; i++) {
        char path[48];
        const as_dispatch *dispatch;
        snprintf(path, sizeof path, "/network_variants/%d/devices", i);
        as_query_turn_to(query, query->plan->next_variant, device);
        if (as_plan_is_reached(query->plan)) {
            AS_TRY(as_query_dispatch(query, query->device, &dispatch));
            AS_TRY(check_timings(query, query->plan, query->device, path));
        }
    }
    query->plan = first;
    query->device = asked;
    return AS_OK;
}

/* It takes the steps that create a session, so that it refuses what they would. `model` may be NULL. */
static as_status check_device(as_query *query, const as_network *model, const as_plan_device *device) {
    const as_plan *plan = query->plan;
    char path[32] = "/devices";
    if (device) {
        snprintf(path, sizeof path, "/devices/%d", (int)(device - plan->devices));
    }
    if (model) {
        return check_with_model(query, model, device, path);
    }
    as_plan *fitted;
    const as_dispatch *dispatch;
    AS_TRY(as_plan_fit(plan, plan->network, NULL, &fitted, query->error));
    as_plan_free(fitted);
    AS_TRY(as_query_dispatch(query, device, &dispatch));
    AS_TRY(check_timings(query, plan, device, path));
    return check_further_variants(query, device);
}

static void append_outside(as_text *text, int32_t calls, const char *axis, const char *side, int64_t limit) {
    if (calls > 0) {
        as_text_print(text, "%s %d with %s %s %" PRId64, text->bytes ? "," : ":", calls, axis, side, limit);
    }
}

static void warn_of_outside_calls(as_query *query, const as_coverage *coverage) {
    const as_plan *plan = query->plan;
    as_text axes = {0};
    for (int32_t i = 0; i < plan->network->axis_count; i++) {
        append_outside(&axes, coverage->below_calls[i], plan->network->axes[i], "below", plan->ranges[i].low);
        append_outside(&axes, coverage->above_calls[i], plan->network->axes[i], "above",
                       plan->ranges[i].high);
    }
    query->out->text->failed |= axes.failed;
    warn(query, "calls_outside_ranges", "/ranges", &(finding){.count = coverage->outside_calls},
         "%d of %d calls are outside the plan's ranges, where the cost model chooses%s",
         coverage->outside_calls, coverage->calls, axes.data ? axes.data : "");
    as_text_release(&axes);
}

static as_status check_trace(as_query *query) {
    const as_plan *plan = query->plan;
    as_coverage coverage;
    finding open;
    AS_TRY(as_find_coverage(query, &coverage));
    AS_TRY(new_finding(query, plan->group_count, &open));
    for (int32_t group = 0; group < plan->group_count; group++) {
        open.groups[group] = coverage.group_calls[group] > 0 && as_group_is_open(plan, group);
    }
    open.count = coverage.open_calls;
    warn_of_outside_calls(query, &coverage);
    warn(query, "calls_in_open_bucket", "/grouping", &open, "%d of %d calls fall in an open bucket",
         coverage.open_calls, coverage.calls);
    warn(query, "calls_far_from_representative", "/grouping", &(finding){.count = coverage.far_calls},
         "%d of %d calls are less than half as large as their group's representative", coverage.far_calls,
         coverage.calls);
    return AS_OK;
}

static as_status check_devices(as_query *query, const as_network *model) {
    const as_plan *plan = query->plan;
    bool only_one = plan->device_count == 0 || !as_json_is_absent(as_json_get(query->request, "device"));
    warn(query, "recompiled_model", "/network",
         &(finding){.count = model && !as_variants_are_alike(model, plan->network)},
         "the model is compiled otherwise than in the plan; sessions use the timings of the layers that are "
         "the same, and tuning again times only the others");
    for (int32_t i = 0; i < (only_one ? 1 : plan->device_count); i++) {
        AS_TRY(check_device(query, model, only_one ? query->device : &plan->devices[i]));
    }
    return AS_OK;
}

static as_status check_plan(as_query *query) {
    const as_document *model = as_request_document(query, AS_DOCUMENT_MODEL);
    as_network *network = NULL;
    bool is_ragged = query->plan->network->is_ragged;
    AS_TRY(is_ragged ? AS_OK : check_groups(query));
    AS_TRY(model ? as_document_compile(model, query->plan->network->precision, &network, query->error)
                 : AS_OK);
    as_status status =
        network && is_ragged ? as_network_make_ragged(network, &network->ragged, query->error) : AS_OK;
    if (status == AS_OK) {
        status = check_devices(query, network && is_ragged ? network->ragged : network);
    }
    as_network_free(network);
    AS_TRY(status);
    return as_request_document(query, AS_DOCUMENT_TRACE) ? check_trace(query) : AS_OK;
}

static void put_description(as_query *query) {
    const as_document *document = query->documents[0];
    as_label text;
    if (query->plan) {
        snprintf(text.text, sizeof text.text, "plan%s; layers: %d, groups: %d, devices: %d",
                 query->plan->network->is_ragged ? " for ragged batches" : "",
                 query->plan->network->layer_count, query->plan->group_count, query->plan->device_count);
    } else if (document->kind == AS_DOCUMENT_GROUPING) {
        snprintf(text.text, sizeof text.text, "grouping payload; features: %d, groups: %d",
                 document->grouping.feature_count, document->grouping.group_count);
    } else {
        const as_json *entries = as_document_entries(document);
        snprintf(text.text, sizeof text.text, "update plan; entries: %d%s", entries ? entries->count : 0,
                 as_json_get(document->json, "records") ? "" : ", with no records to check them against");
    }
    as_json_put_string(query->out, "description", text.text);
}

as_status as_query_check(as_query *query) {
    const as_document *document = query->documents[0];
    as_json_writer *out = query->out;
    if (!query->plan && query->document_count > 1) {
        return as_fail(query->error, AS_INVALID_ARGUMENT, "trace",
                       "a trace or a model can be checked only against a whole plan");
    }
    as_json_open_object(out, NULL, AS_JSON_LINES);
    as_json_put_string(out, "kind", as_document_kind_name(document->kind));
    put_description(query);
    as_json_open_array(out, "warnings", AS_JSON_LINES);
    as_put_key_faults(out, document);
    if (query->plan) {
        AS_TRY(check_plan(query));
    } else if (document->kind == AS_DOCUMENT_GROUPING) {
        AS_TRY(check_grouping(query, &document->grouping));
    } else if (as_json_get(document->json, "inputs")) {
        const as_json *inputs;
        AS_TRY(as_json_need(document->json, "inputs", AS_JSON_ARRAY, &inputs, query->error));
        AS_TRY(as_updates_check_inputs(as_document_entries(document), inputs->count, query->error));
    }
    as_json_close(out);
    as_json_close(out);
    return AS_OK;
}
