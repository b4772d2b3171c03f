/* cuDNN's engines as candidates, and as a session's winners. */
#include <stdlib.h>
#include <string.h>

#include "tests/runtime/fixture.h"
#include "tests/support/engines.h"

static const char conv[] = "pass=fwd mode=f16 c=64 k=64 filter=3 pad=1";

static void make_winner(const fixture *setup, int32_t group, const as_variant *engine) {
    as_timing fastest = {.us = 0.001, .sample_us = {0.001, 0.001}};
    CHECK_OK(as_plan_record(setup->plan, &setup->plan->devices[0], 0, group, engine,
                            &(as_policy){AS_MAX_GRID, 1}, &fastest, &test_error));
}

/* Makes that engine the winner for the width 13. The plan borrows cuDNN's version. */
static void let_engine_win(const fixture *setup, as_cudnn *cudnn, bool compiles) {
    int32_t group = as_plan_group(setup->plan, (int64_t[]){2, 11, 13});
    as_trial *trial = fixture_trial(setup, setup->plan->samples[group].axes[0], (as_trial_options){0});
    as_variant engine = test_first_engine(cudnn, trial->layer, trial->sizes, compiles);
    as_trial_destroy(trial);
    make_winner(setup, group, &engine);
    setup->plan->devices[0].identity.cudnn = as_cudnn_version(cudnn);
}

static int32_t engines_timed(const fixture *setup, int32_t group) {
    const as_plan_device *section = &setup->plan->devices[0];
    const as_tuning *tuning = as_plan_tuning(setup->plan, section, 0, group);
    int32_t count = 0;
    for (int32_t i = 0; i < tuning->timing_count; i++) {
        as_variant variant;
        CHECK(as_plan_variant_bind(&section->variants[tuning->timings[i].variant], &variant));
        count += variant.family == &as_family_cudnn && !tuning->timings[i].failure;
    }
    return count;
}

static uint64_t cudnn_calls_after(const fixture *setup, int64_t width, bool misaligned) {
    const int64_t axes[] = {2, 11, width};
    as_trial *trial = fixture_trial(setup, axes, (as_trial_options){.misaligned = misaligned});
    CHECK_OK(as_trial_check_session(trial, setup->session, axes, NULL, &test_error));
    as_trial_destroy(trial);
    return stats_of(setup->session).cudnn_calls;
}

/* A session must accept what the tuner wrote. */
static void check_timed_engine_runs(fixture *setup) {
    as_plan_device *section = &setup->plan->devices[0];
    const as_tuning *tuning = as_plan_tuning(setup->plan, section, 0, 1);
    as_variant variant = {0};
    for (int32_t i = 0; i < tuning->timing_count && variant.family != &as_family_cudnn; i++) {
        if (!tuning->timings[i].failure) {
            CHECK(as_plan_variant_bind(&section->variants[tuning->timings[i].variant], &variant));
        }
    }
    make_winner(setup, 1, &variant);
    fixture_start(setup, NULL);
    CHECK_INT(cudnn_calls_after(setup, 13, false), 1);
}

TEST(engines_compete_on_request) {
    as_cudnn_close(test_open_cudnn());
    fixture setup = fixture_open(conv);
    fixture_tune(&setup);
    CHECK_INT(engines_timed(&setup, 1), 0);
    const char *sanitizer = getenv("ANYSHAPE_SANITIZER");
    /* racecheck takes minutes over all of cuDNN's engines. */
    if (!sanitizer || strcmp(sanitizer, "racecheck") != 0) {
        as_tune_options options = AS_TUNE_OPTIONS_INIT;
        options.max_variants = 1;
        options.use_cudnn = true;
        options.shard = 1;
        options.shard_count = 3;
        CHECK_OK(as_tune(setup.plan, setup.network, test_device(), &options, &test_error));
        CHECK(engines_timed(&setup, 1) > 0);
        check_timed_engine_runs(&setup);
    }
    fixture_close(&setup);
}

TEST(an_engine_that_won_runs_new_sizes_and_ours_stand_in) {
    as_cudnn *cudnn = test_open_cudnn();
    fixture setup = fixture_open(conv);
    fixture_tune(&setup);
    let_engine_win(&setup, cudnn, false);
    fixture_start(&setup, NULL);
    CHECK_INT(cudnn_calls_after(&setup, 13, false), 1);
    CHECK_INT(cudnn_calls_after(&setup, 18, false), 2);
    CHECK_INT(cudnn_calls_after(&setup, 13, true), 2);
    CHECK_INT(stats_of(setup.session).fallback_calls, 1);
    as_session_destroy(setup.session);

    setup.plan->devices[0].identity.cudnn = "8.0.0";
    fixture_start(&setup, NULL);
    CHECK_INT(cudnn_calls_after(&setup, 13, false), 0);
    CHECK_CONTAINS(stats_of(setup.session).last_event, "those of cuDNN 8.0.0");
    fixture_close(&setup);
    as_cudnn_close(cudnn);
}

TEST(an_engine_that_compiles_runs_only_the_one_size_of_a_plan) {
    static const as_range ranges[] = {{"batch", 2, 2}, {"height", 11, 11}, {"width", 13, 13}};
    as_cudnn *cudnn = test_open_cudnn();
    fixture setup = {.network = conv_case_network(&(conv_case){conv})};
    CHECK_OK(as_plan_create(setup.network, ranges, 3, NULL, 0, &setup.plan, &test_error));
    fixture_tune(&setup);
    let_engine_win(&setup, cudnn, true);
    fixture_start(&setup, NULL);
    CHECK_INT(cudnn_calls_after(&setup, 13, false), 1);
    CHECK_INT(cudnn_calls_after(&setup, 12, false), 1);
    CHECK_INT(cudnn_calls_after(&setup, 13, false), 2);
    fixture_close(&setup);
    as_cudnn_close(cudnn);
}
