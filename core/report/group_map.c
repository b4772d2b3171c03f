/* A plan's groups with their times, and all the candidates of one layer in one of them. */
#include <math.h>
#include <string.h>

#include "core/network/ragged.h"
#include "core/plan/internal.h"
#include "core/plan/timed_items.h"
#include "core/report/query.h"

/* Sums over the layers asked about. */
typedef struct group_times {
    int32_t layers, tuned_layers;
    double us, own_us, cudnn_us; /* infinite if a layer lacks such a candidate */
    int32_t slowest_layer;
    const as_timing *slowest;
} group_times;

/* INFINITY if there is none. */
static double best_us(const as_plan_device *device, const as_tuning *tuning, bool cudnn) {
    double best = INFINITY;
    for (int32_t i = 0; i < tuning->timing_count; i++) {
        const as_timing *timing = &tuning->timings[i];
        if (!timing->failure && timing->us < best && as_timing_is_cudnn(device, timing) == cudnn) {
            best = timing->us;
        }
    }
    return best;
}

static void add_layer(const as_query *query, int32_t layer, int32_t group, group_times *times) {
    const as_tuning *tuning = as_plan_tuning(query->plan, query->device, layer, group);
    times->layers++;
    if (!tuning || tuning->winner == AS_NONE) {
        return;
    }
    const as_timing *winner = &tuning->timings[tuning->winner];
    times->tuned_layers++;
    times->us += winner->us;
    times->own_us += best_us(query->device, tuning, false);
    times->cudnn_us += best_us(query->device, tuning, true);
    if (!times->slowest || winner->us > times->slowest->us) {
        times->slowest = winner;
        times->slowest_layer = layer;
    }
}

static void put_place(as_json_writer *out, const as_plan *plan, int32_t group) {
    int32_t buckets[AS_MAX_FEATURES];
    as_grouping_buckets(plan->grouping, group, buckets, NULL);
    as_json_put_integer(out, "group_id", group);
    as_json_put_string(out, "label", as_group_label(plan, group).text);
    as_put_counts(out, "bucket_indices", buckets, plan->grouping->feature_count);
    as_json_put_boolean(out, "open", as_group_is_open(plan, group));
    as_json_open_array(out, "samples", AS_JSON_INLINE);
    for (int32_t i = 0; i < plan->samples[group].count; i++) {
        as_put_sizes(out, NULL, plan->network, plan->samples[group].axes[i]);
    }
    as_json_close(out);
}

static void put_group(const as_query *query, int32_t group, int32_t only_layer) {
    const as_plan *plan = query->plan;
    as_json_writer *out = query->out;
    group_times times = {0};
    int32_t end = only_layer == AS_NONE ? plan->network->layer_count : only_layer + 1;
    for (int32_t layer = (int32_t)as_max(only_layer, 0); query->device && layer < end; layer++) {
        add_layer(query, layer, group, &times);
    }
    bool whole = times.tuned_layers > 0 && times.tuned_layers == times.layers;
    as_group_timing measured = query->device ? query->device->group_timings[group] : (as_group_timing){0};
    as_json_open_object(out, NULL, AS_JSON_INLINE);
    put_place(out, plan, group);
    as_json_put_string(out, "state",
                       plan->samples[group].count == 0 ? "unreachable"
                       : whole                         ? "tuned"
                       : times.tuned_layers > 0        ? "partial"
                                                       : "untuned");
    as_json_put_integer(out, "tuned_layers", times.tuned_layers);
    as_put_time(out, "us", whole ? times.us : 0);
    as_put_time(out, "own_us", whole ? times.own_us : 0);
    as_put_time(out, "cudnn_us", whole ? times.cudnn_us : 0);
    as_put_time(out, "serial_us", measured.serial_us);
    as_put_time(out, "parallel_us", measured.parallel_us);
    as_put_candidate(out, "winner", query->device, times.slowest);
    as_json_put_number(out, "winner_layer", times.slowest ? (double)times.slowest_layer : NAN);
    as_json_close(out);
}

as_status as_query_group_map(as_query *query) {
    int32_t layer;
    AS_TRY(as_request_int32(query, "layer", 0, query->plan->network->layer_count - 1, AS_NONE, &layer));
    as_json_open_array(query->out, NULL, AS_JSON_LINES);
    for (int32_t group = 0; group < query->plan->group_count; group++) {
        put_group(query, group, layer);
    }
    as_json_close(query->out);
    return AS_OK;
}

static void put_timing(const as_query *query, const as_layer *layer, const as_tuning *tuning, int32_t index) {
    const as_plan_device *device = query->device;
    const as_timing *timing = &tuning->timings[index];
    as_json_writer *out = query->out;
    as_json_open_object(out, NULL, AS_JSON_INLINE);
    as_json_put_integer(out, "variant_id", timing->variant);
    as_json_put_integer(out, "policy_id", timing->policy);
    as_json_put_string(out, "family", device->variants[timing->variant].family);
    as_json_put_string(out, "label", as_timing_label(device, timing).text);
    as_json_put_number(out, "us", timing->failure ? NAN : timing->us);
    as_json_put_number(out, "spread_us", timing->spread_us);
    as_json_open_array(out, "sample_us", AS_JSON_INLINE);
    for (int32_t i = 0; i < as_timing_sample_count(timing); i++) {
        as_json_put_number(out, NULL, timing->sample_us[i]);
    }
    as_json_close(out);
    as_json_put_string(out, "failure", timing->failure);
    as_json_put_boolean(out, "wins", index == tuning->winner);
    as_json_put_boolean(out, "within_noise", as_timing_is_within_noise(tuning, index));
    as_json_put_boolean(out, "offered", as_timing_is_offered(device, layer, timing));
    as_json_close(out);
}

/* `values` are those of the sample, and then scratch. */
static void add_sample(const as_network *network, const as_layer *layer, const int64_t *sample,
                       int64_t *values, as_work *sum) {
    if (!network->is_ragged) {
        as_add_work(network, layer, values, true, sum);
        return;
    }
    int32_t item_count = (int32_t)as_item_count(network, values);
    int64_t axes[AS_MAX_AXES];
    memcpy(axes, sample, sizeof axes);
    axes[as_item_count_axis(network)] = 1;
    for (int32_t item = 0; item < item_count; item++) {
        if (item == 0 || layer->per_item) {
            as_evaluate_timed_item(network, axes, item, item_count, values);
        }
        as_add_work(network, layer, values, item == 0, sum);
    }
}

/* The means over the group's samples, as the times are. */
static as_status put_work(as_query *query, const as_layer *layer, int32_t group) {
    const as_network *network = query->plan->network;
    const as_group_samples *samples = &query->plan->samples[group];
    int64_t *values = AS_NEW(&query->scratch, int64_t, (size_t)network->exprs.count);
    as_work sum = {0};
    if (!values) {
        return as_fail_memory(query->error);
    }
    for (int32_t i = 0; i < samples->count; i++) {
        AS_TRY(as_network_evaluate(network, samples->axes[i], values, query->error));
        add_sample(network, layer, samples->axes[i], values, &sum);
    }
    double flops = sum.flops / fmax(samples->count, 1);
    double bytes = sum.bytes / fmax(samples->count, 1);
    const as_target *target = query->device ? &query->device->target : NULL;
    as_json_put_rounded(query->out, "flops", flops, 0);
    as_json_put_rounded(query->out, "bytes", bytes, 0);
    as_put_time(query->out, "floor_us",
                target ? fmax(flops / target->flops_per_us[layer->precision], bytes / target->bytes_per_us)
                       : 0);
    return AS_OK;
}

as_status as_query_candidates(as_query *query) {
    const as_plan *plan = query->plan;
    as_json_writer *out = query->out;
    int32_t index;
    int32_t group;
    if (plan->network->layer_count == 0) {
        return as_fail(query->error, AS_INVALID_ARGUMENT, "layer", "the network has no layers");
    }
    AS_TRY(as_request_int32(query, "layer", 0, plan->network->layer_count - 1, 0, &index));
    AS_TRY(as_request_int32(query, "group", 0, plan->group_count - 1, 0, &group));
    const as_layer *layer = &plan->network->layers[index];
    const as_tuning *tuning = as_plan_tuning(plan, query->device, index, group);
    as_json_open_object(out, NULL, AS_JSON_LINES);
    as_json_put_integer(out, "layer", index);
    put_place(out, plan, group);
    AS_TRY(put_work(query, layer, group));
    as_json_open_array(out, "candidates", AS_JSON_LINES);
    for (int32_t i = 0; tuning && i < tuning->timing_count; i++) {
        put_timing(query, layer, tuning, i);
    }
    as_json_close(out);
    as_json_close(out);
    return AS_OK;
}
