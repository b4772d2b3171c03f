#include "tests/runtime/fixture.h"

#include <inttypes.h>
#include <stdlib.h>

#include "tests/support/sizes.h"

fixture fixture_open(const char *conv) {
    static const as_range ranges[] = {{"batch", 0, 3}, {"height", 3, 24}, {"width", 3, 40}};
    static const int64_t bounds[] = {8, 20};
    spy_start();
    fixture setup = {.network = conv_case_network(&(conv_case){conv})};
    CHECK_OK(as_plan_create(setup.network, ranges, 3, &(as_buckets){"width", bounds, 2}, 1, &setup.plan,
                            &test_error));
    return setup;
}

void fixture_estimate(const fixture *setup) {
    const as_device *device = test_device();
    const as_network *network = setup->network;
    as_plan_device *section;
    CHECK_OK(as_plan_device_for(setup->plan, &device->identity, &device->target, &section, &test_error));
    for (int32_t group = 0; group < setup->plan->group_count; group++) {
        const as_group_samples *samples = &setup->plan->samples[group];
        for (int32_t i = 0; i < network->layer_count && samples->count > 0; i++) {
            layer_call call = test_layer_call(network, i, samples->axes[0]);
            as_choice choice =
                as_choose_by_model(&(as_problem){&network->layers[i], &device->target, call.sizes},
                                   (as_needs){AS_VECTOR_BYTES, AS_INDEX_32_TENSOR}, NULL);
            CHECK_OK(as_plan_record(setup->plan, section, i, group, &choice.variant, &choice.policy,
                                    &(as_timing){.us = 1, .sample_us = {1}}, &test_error));
        }
    }
}

void fixture_tune(fixture *setup) {
    if (getenv("ANYSHAPE_SANITIZER")) {
        fixture_estimate(setup);
        return;
    }
    as_tune_options options = AS_TUNE_OPTIONS_INIT;
    options.max_variants = test_device_is_emulated() ? 1 : 3;
    CHECK_OK(as_tune(setup->plan, setup->network, test_device(), &options, &test_error));
}

void fixture_start(fixture *setup, const as_session_options *options) {
    CHECK_OK(
        as_session_create(setup->network, test_device(), setup->plan, options, &setup->session, &test_error));
}

fixture fixture_ready(const char *conv) {
    fixture setup = fixture_open(conv);
    fixture_tune(&setup);
    fixture_start(&setup, NULL);
    return setup;
}

void fixture_close(fixture *setup) {
    as_session_destroy(setup->session);
    as_plan_destroy(setup->plan);
    as_network_destroy(setup->network);
}

as_trial *fixture_trial(const fixture *setup, const int64_t *axes, as_trial_options options) {
    static uint64_t seed;
    as_trial *trial;
    options.seed = seed++;
    options.small_integers = true;
    options.bare = getenv("ANYSHAPE_SANITIZER") != NULL;
    check_context("at %" PRId64 "x%" PRId64 "x%" PRId64, axes[0], axes[1], axes[2]);
    CHECK_OK(as_trial_create(test_lab(), setup->network, 0, axes, &options, &trial, &test_error));
    CHECK_OK(as_trial_reset_outputs(trial, &test_error));
    CHECK_OK(as_device_finish(test_device(), test_lab()->stream, &test_error));
    return trial;
}

as_status run_trial(const fixture *setup, const as_trial *trial, const int64_t *axes, as_stream stream) {
    return as_session_run(setup->session, axes, (const void *const *)trial->operands,
                          &trial->operands[AS_OPERAND_OUT], stream, &test_error);
}

void check_output(as_trial *trial) {
    as_verdict verdict;
    CHECK_OK(as_trial_judge(trial, &verdict, &test_error));
    CHECK_INT(verdict.inexact, 0);
}

void fixture_check(const fixture *setup, int64_t batch, int64_t height, int64_t width) {
    const int64_t axes[] = {batch, height, width};
    as_trial *trial = fixture_trial(setup, axes, (as_trial_options){0});
    CHECK_OK(run_trial(setup, trial, axes, test_lab()->stream));
    check_output(trial);
    as_trial_destroy(trial);
}

as_session_stats stats_of(const as_session *session) {
    as_session_stats stats = AS_SESSION_STATS_INIT;
    as_session_get_stats(session, &stats);
    return stats;
}
