/* Plans over the real kernel families, whose times are the cost model's with seeded noise. */
#ifndef AS_TESTS_SEEDED_PLAN_H
#define AS_TESTS_SEEDED_PLAN_H

#include "core/dispatch/choice.h"
#include "tests/support/plans.h"
#include "tests/support/sizes.h"

static inline as_network *test_random_conv(uint64_t *state) {
    static const int64_t widths[] = {1, 3, 8, 32, 64};
    as_conv conv = AS_CONV_INIT;
    conv.pass = (as_pass)check_random(state, AS_FORWARD, AS_BACKWARD_FILTER);
    conv.precision = (as_precision)check_random(state, AS_PRECISION_F32, AS_PRECISION_BF16);
    conv.layout = conv.filter_layout = (as_layout)check_random(state, AS_NCHW, AS_NHWC);
    conv.channels = widths[check_random(state, 0, 4)];
    conv.groups = check_random(state, 0, 3) ? 1 : conv.channels;
    conv.filters = conv.groups > 1 ? conv.groups : widths[check_random(state, 0, 4)];
    conv.filter[0] = conv.filter[1] = 1 + 2 * check_random(state, 0, 1);
    conv.stride[0] = conv.stride[1] = check_random(state, 1, 2);
    conv.pad_before[0] = conv.pad_before[1] = conv.pad_after[0] = conv.pad_after[1] = conv.filter[0] / 2;
    as_network *network;
    CHECK_OK(as_conv_network(&conv, &network, &test_error));
    return network;
}

static inline void test_seed_tuning(as_plan *plan, as_plan_device *device, int32_t index, int32_t group,
                                    int32_t max_candidates, uint64_t *state) {
    static as_choices choices;
    const as_layer *layer = &plan->network->layers[index];
    layer_call call = test_layer_call(plan->network, index, plan->samples[group].axes[0]);
    as_needs given = {AS_FULL_ALIGNMENT_BYTES, call.index};
    as_list_candidates(&(as_problem){layer, &device->target, call.sizes}, given, 8, &choices);
    for (int32_t i = 0; i < as_min(choices.count, max_candidates); i++) {
        const as_choice *choice = &choices.items[i];
        double us = choices.items[0].us * (double)check_random(state, 1000, 2000) / 1e3;
        as_timing timing = {.us = us, .sample_us = {1.25 * us, 0.75 * us}, .spread_us = us / 100};
        timing.failure = i > 0 && check_random(state, 0, 19) == 0 ? "a made-up failure" : NULL;
        CHECK_OK(as_plan_record(plan, device, index, group, &choice->variant, &choice->policy, &timing,
                                &test_error));
    }
}

/* Leaves the group `untuned_group` without timings, unless that is AS_NONE. */
static inline void test_seed_plan(as_plan *plan, as_plan_device *device, int32_t max_candidates,
                                  int32_t untuned_group, uint64_t seed) {
    for (int32_t layer = 0; layer < plan->network->layer_count; layer++) {
        for (int32_t group = 0; group < plan->group_count; group++) {
            if (plan->samples[group].count > 0 && group != untuned_group) {
                test_seed_tuning(plan, device, layer, group, max_candidates, &seed);
            }
        }
    }
}

#endif
