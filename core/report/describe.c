/* Words and facts about candidates and groups that several answers use. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "core/families/dense/cudnn_family.h"
#include "core/report/query.h"

as_label as_choice_label(const as_choice *choice) {
    as_label label;
    as_choice_describe(choice, label.text, sizeof label.text);
    return label;
}

as_label as_timing_label(const as_plan_device *device, const as_timing *timing) {
    const as_plan_variant *stored = &device->variants[timing->variant];
    as_choice choice = {.policy = device->policies[timing->policy].policy};
    as_family former = {.name = stored->family};
    if (!as_plan_variant_bind(stored, &choice.variant)) {
        choice.variant.family = &former;
        for (int32_t i = 0; i < as_min(stored->kwarg_count, AS_MAX_PARAMETERS); i++) {
            former.parameters[i] = stored->kwargs[i].name;
            choice.variant.values[i] = (int32_t)as_clamp(stored->kwargs[i].value, INT32_MIN, INT32_MAX);
        }
    }
    return as_choice_label(&choice);
}

as_label as_group_label(const as_plan *plan, int32_t group) {
    as_label label = {"all sizes"};
    size_t used = 0;
    for (int32_t f = 0; f < plan->grouping->feature_count && used < sizeof label.text; f++) {
        as_interval span = as_plan_feature_span(plan, group, f);
        bool open = span.high == INT64_MAX;
        char range[64];
        if (open || span.low == 0) {
            snprintf(range, sizeof range, "%s %" PRId64, open ? "above" : "up to",
                     open ? span.low - 1 : span.high);
        } else {
            snprintf(range, sizeof range, "%" PRId64 " to %" PRId64, span.low, span.high);
        }
        used += (size_t)snprintf(label.text + used, sizeof label.text - used, "%s%s %s", f ? ", " : "",
                                 plan->grouping->features[f].name, range);
    }
    return label;
}

bool as_timing_is_cudnn(const as_plan_device *device, const as_timing *timing) {
    return strcmp(device->variants[timing->variant].family, as_family_cudnn.name) == 0;
}

bool as_timing_is_within_noise(const as_tuning *tuning, int32_t index) {
    if (index == AS_NONE || index == tuning->winner || tuning->timings[index].failure) {
        return false;
    }
    const as_timing *winner = &tuning->timings[tuning->winner];
    const as_timing *loser = &tuning->timings[index];
    return loser->us - winner->us <= fmax(winner->spread_us, loser->spread_us);
}

const as_timing *as_plan_winner(const as_plan *plan, const as_plan_device *device, int32_t layer,
                                int32_t group) {
    const as_tuning *tuning = as_plan_tuning(plan, device, layer, group);
    return tuning && tuning->winner != AS_NONE ? &tuning->timings[tuning->winner] : NULL;
}

bool as_group_is_open(const as_plan *plan, int32_t group) {
    for (int32_t f = 0; f < plan->grouping->feature_count; f++) {
        if (as_plan_feature_span(plan, group, f).high == INT64_MAX) {
            return true;
        }
    }
    return false;
}

void as_put_candidate(as_json_writer *out, const char *key, const as_plan_device *device,
                      const as_timing *timing) {
    if (!timing) {
        as_json_put_null(out, key);
        return;
    }
    as_json_open_object(out, key, AS_JSON_INLINE);
    as_json_put_integer(out, "variant_id", timing->variant);
    as_json_put_integer(out, "policy_id", timing->policy);
    as_json_put_string(out, "family", device->variants[timing->variant].family);
    as_json_put_string(out, "label", as_timing_label(device, timing).text);
    as_json_put_number(out, "us", timing->us);
    as_json_close(out);
}

void as_put_time(as_json_writer *out, const char *key, double us) {
    if (us > 0) {
        as_json_put_rounded(out, key, us, 3);
    } else {
        as_json_put_null(out, key);
    }
}

void as_put_dims(as_json_writer *out, const char *key, const as_tensor *tensor, const int64_t *values) {
    as_json_open_array(out, key, AS_JSON_INLINE);
    for (int32_t d = 0; d < tensor->rank; d++) {
        as_json_put_integer(out, NULL, values[tensor->dims[d]]);
    }
    as_json_close(out);
}

void as_put_counts(as_json_writer *out, const char *key, const int32_t *counts, int32_t length) {
    as_json_open_array(out, key, AS_JSON_INLINE);
    for (int32_t i = 0; i < length; i++) {
        as_json_put_integer(out, NULL, counts[i]);
    }
    as_json_close(out);
}
