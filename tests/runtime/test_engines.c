/* cuDNN's engines as candidates, and as a session's winners. */
#include "tests/runtime/fixture.h"

/* Tunes with the engines, and makes the first that works the winner of group 1. */
static fixture open_with_engine(void) {
    fixture setup = fixture_open("pass=fwd mode=f16 c=16 k=16 filter=3 pad=1");
    as_tune_options options = AS_TUNE_OPTIONS_INIT;
    options.max_variants = 1;
    options.use_cudnn = true;
    as_status status = as_tune(setup.plan, setup.network, test_device(), &options, &test_error);
    if (status == AS_UNAVAILABLE) {
        check_skip(test_error.message);
    }
    CHECK_OK(status);
    as_plan_device *section = &setup.plan->devices[0];
    const as_tuning *tuning = as_plan_tuning(setup.plan, section, 0, 1);
    for (int32_t i = 0; i < tuning->timing_count; i++) {
        const as_timing *timing = &tuning->timings[i];
        as_variant variant;
        CHECK(as_plan_variant_bind(&section->variants[timing->variant], &variant));
        if (variant.family == &as_family_cudnn && !timing->failure) {
            as_timing fastest = {.us = 0.001, .sample_us = {0.001, 0.001}};
            CHECK_OK(as_plan_record(setup.plan, section, 0, 1, &variant, &(as_policy){AS_MAX_GRID, 1},
                                    &fastest, &test_error));
            return setup;
        }
    }
    FAIL("no engine was timed");
}

static uint64_t cudnn_calls_after(const fixture *setup, int64_t width, bool misaligned) {
    const int64_t axes[] = {2, 11, width};
    as_trial *trial = fixture_trial(setup, axes, (as_trial_options){.misaligned = misaligned});
    CHECK_OK(as_trial_check_session(trial, setup->session, axes, NULL, &test_error));
    as_trial_destroy(trial);
    return stats_of(setup->session).cudnn_calls;
}

TEST(an_engine_that_won_runs_new_sizes_and_ours_stand_in) {
    fixture setup = open_with_engine();
    fixture_start(&setup, NULL);
    CHECK_INT(cudnn_calls_after(&setup, 13, false), 1);
    CHECK_INT(cudnn_calls_after(&setup, 18, false), 2);
    CHECK_INT(cudnn_calls_after(&setup, 13, true), 2);
    as_session_destroy(setup.session);

    setup.plan->devices[0].identity.cudnn = "8.0.0";
    fixture_start(&setup, NULL);
    CHECK_INT(cudnn_calls_after(&setup, 13, false), 0);
    fixture_close(&setup);
}
