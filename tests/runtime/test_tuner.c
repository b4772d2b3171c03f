/* The tuner, and plans on their way from it to a session. */
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "native/system/file.h"
#include "tests/model/sketch.h"
#include "tests/runtime/fixture.h"

typedef struct watcher {
    int64_t stop_after, done, total, timed;
} watcher;

static bool watch(void *context, const as_tune_progress *progress) {
    watcher *seen = context;
    CHECK(progress->done >= seen->done && progress->done <= progress->total && *progress->text);
    seen->done = progress->done;
    seen->total = progress->total;
    seen->timed = progress->timed;
    return seen->stop_after == 0 || progress->done < seen->stop_after;
}

static as_tune_options watched(watcher *seen, uint32_t max_variants) {
    as_tune_options options = AS_TUNE_OPTIONS_INIT;
    options.max_variants = max_variants;
    options.progress = watch;
    options.context = seen;
    return options;
}

static int64_t tune_counting(const fixture *setup, uint32_t max_variants) {
    watcher seen = {0};
    as_tune_options options = watched(&seen, max_variants);
    CHECK_OK(as_tune(setup->plan, setup->network, test_device(), &options, &test_error));
    CHECK_INT(seen.done, seen.total);
    return seen.timed;
}

static int64_t count_timings(const as_plan *plan) {
    int64_t count = 0;
    for (int32_t i = 0; i < plan->devices[0].tuning_count; i++) {
        count += plan->devices[0].tunings[i].timing_count;
    }
    return count;
}

/* Saves the plan, replaces each `from` in its text, and loads it again. */
static as_status edit_plan(fixture *setup, const char *from, const char *to) {
    as_text text = {0};
    as_text edited = {0};
    CHECK_OK(as_plan_write(setup->plan, &text, &test_error));
    CHECK_CONTAINS(text.data, from);
    const char *at = text.data;
    for (const char *found; (found = strstr(at, from)); at = found + strlen(from)) {
        as_text_print(&edited, "%.*s%s", (int)(found - at), at, to);
    }
    as_text_print(&edited, "%s", at);
    as_plan_destroy(setup->plan);
    as_status status = as_plan_read(edited.data, edited.bytes, &setup->plan, &test_error);
    as_text_release(&text);
    as_text_release(&edited);
    return status;
}

TEST(every_timing_is_kept_and_none_is_taken_twice) {
    fixture setup = fixture_open(THIN_LAYER);
    int64_t first = tune_counting(&setup, 1);
    CHECK_INT(setup.plan->devices[0].tuning_count, 3);
    CHECK_INT(count_timings(setup.plan), first);
    const char *path = test_scratch_path("plan.json");
    CHECK_OK(as_plan_save(setup.plan, path, &test_error));
    as_plan_destroy(setup.plan);
    CHECK_OK(as_plan_load(path, &setup.plan, &test_error));
    CHECK_INT(tune_counting(&setup, 1), 0);
    int64_t more = tune_counting(&setup, 2);
    CHECK(more > 0);
    CHECK_INT(count_timings(setup.plan), first + more);
    fixture_close(&setup);
}

TEST(an_interrupted_run_resumes_from_its_checkpoint) {
    fixture setup = fixture_open(THIN_LAYER);
    watcher seen = {.stop_after = 1};
    as_tune_options options = watched(&seen, 1);
    options.checkpoint_path = test_scratch_path("checkpoint.json");
    CHECK_STATUS(as_tune(setup.plan, setup.network, test_device(), &options, &test_error), AS_CANCELLED);
    as_plan_destroy(setup.plan);
    CHECK_OK(as_plan_load(options.checkpoint_path, &setup.plan, &test_error));
    CHECK_INT(setup.plan->devices[0].tuning_count, 1);

    fixture_start(&setup, NULL);
    fixture_check(&setup, 2, 5, 30);
    CHECK_CONTAINS(stats_of(setup.session).last_event, "their group is not fully tuned");
    as_session_destroy(setup.session);
    setup.session = NULL;

    int64_t rest = tune_counting(&setup, 1);
    CHECK_INT(count_timings(setup.plan), seen.timed + rest);
    CHECK_INT(setup.plan->devices[0].tuning_count, 3);
    fixture_close(&setup);
}

TEST(shards_split_the_work_without_overlap) {
    int tuned[3] = {0};
    for (uint32_t shard = 0; shard < 2; shard++) {
        fixture setup = fixture_open(THIN_LAYER);
        as_tune_options options = watched(&(watcher){0}, 1);
        options.shard = shard;
        options.shard_count = 2;
        CHECK_OK(as_tune(setup.plan, setup.network, test_device(), &options, &test_error));
        for (int32_t group = 0; group < 3; group++) {
            tuned[group] += as_plan_tuning(setup.plan, &setup.plan->devices[0], 0, group) != NULL;
        }
        options.shard = 2;
        CHECK_STATUS(as_tune(setup.plan, setup.network, test_device(), &options, &test_error),
                     AS_INVALID_ARGUMENT);
        fixture_close(&setup);
    }
    CHECK(tuned[0] == 1 && tuned[1] == 1 && tuned[2] == 1);
}

/* Spends the budget while the first job is being reported. */
static bool dawdle(void *context, const as_tune_progress *progress) {
    if (progress->done == 1) {
        nanosleep(&(struct timespec){.tv_sec = *(const int *)context}, NULL);
    }
    return true;
}

TEST(a_spent_budget_ends_the_run_with_a_usable_plan) {
    fixture setup = fixture_open(THIN_LAYER);
    int seconds = 1;
    as_tune_options options = AS_TUNE_OPTIONS_INIT;
    options.budget_ms = 900;
    options.progress = dawdle;
    options.context = &seconds;
    CHECK_OK(as_tune(setup.plan, setup.network, test_device(), &options, &test_error));
    CHECK(setup.plan->devices[0].tuning_count <= 1);
    fixture_start(&setup, NULL);
    fixture_check(&setup, 2, 5, 30);
    fixture_close(&setup);
}

TEST(a_budget_settles_a_gpus_branches_before_its_second_pass) {
    static const as_range ranges[] = {{"height", 4, 4}, {"width", 5, 5}};
    fixture setup = {.network = branched_network()};
    CHECK_OK(as_plan_create(setup.network, ranges, AS_COUNT(ranges), NULL, 0, &setup.plan, &test_error));
    watcher seen = {.stop_after = 1};
    for (int32_t i = 0; i < setup.network->layer_count; i++) {
        seen.stop_after += setup.network->layers[i].twin == i;
    }
    as_tune_options options = watched(&seen, 2);
    options.budget_ms = UINT32_MAX;
    CHECK_STATUS(as_tune(setup.plan, setup.network, test_device(), &options, &test_error), AS_CANCELLED);
    const as_group_timing *timing = &setup.plan->devices[0].group_timings[0];
    CHECK_INT(timing->serial_us > 0 && timing->parallel_us > 0, as_device_is_gpu(test_device()));
    fixture_close(&setup);
}

/* Stops the run once it has timed a layer. */
static void check_first_timed(const char *model, const char *name) {
    as_network *network = sketch_at(model, AS_PRECISION_F32);
    as_plan *plan;
    CHECK_OK(as_plan_create(network, &(as_range){"w", 20, 20}, 1, NULL, 0, &plan, &test_error));
    as_tune_options options = watched(&(watcher){.stop_after = 1}, 1);
    options.budget_ms = UINT32_MAX;
    CHECK_STATUS(as_tune(plan, network, test_device(), &options, &test_error), AS_CANCELLED);
    CHECK_INT(plan->devices[0].tuning_count, 1);
    CHECK_TEXT(network->layers[plan->devices[0].tunings[0].layer].name, name);
    as_plan_destroy(plan);
    as_network_destroy(network);
}

TEST(a_budget_goes_first_to_the_layers_that_take_longest) {
    check_first_timed("input x 1,64,w; a = Conv x ~64,64,15; y = Conv a ~64,64,1; output y", "a");
    check_first_timed("input x 1,64,w; a = Conv x ~64,64,1; y = Conv a ~64,64,15; output y", "y");
}

TEST(a_wrong_candidate_is_recorded_and_never_wins) {
    fixture setup = fixture_open(THIN_LAYER);
    spy.drops_tuned_kernels = true;
    tune_counting(&setup, 1);
    spy.drops_tuned_kernels = false;
    const as_plan_device *section = &setup.plan->devices[0];
    const as_tuning *tuning = as_plan_tuning(setup.plan, section, 0, 2);
    CHECK_CONTAINS(tuning->timings[0].failure, "elements of dx are unwritten");
    CHECK_NEAR(tuning->timings[0].us, 0, 0);
    CHECK_CONTAINS(section->variants[tuning->timings[tuning->winner].variant].family, "conv_general");
    fixture_close(&setup);
}

TEST(a_candidate_that_lacks_memory_is_recorded) {
    fixture setup = fixture_open("pass=wgrad c=32 k=64 filter=3");
    as_tune_options options = watched(&(watcher){0}, 1);
    options.max_workspace_bytes = 1;
    CHECK_OK(as_tune(setup.plan, setup.network, test_device(), &options, &test_error));
    as_text text = {0};
    CHECK_OK(as_plan_write(setup.plan, &text, &test_error));
    CHECK_CONTAINS(text.data, "bytes; the most allowed is 1");
    as_text_release(&text);
    fixture_start(&setup, NULL);
    fixture_check(&setup, 3, 24, 40);
    fixture_close(&setup);
}

TEST(a_failure_of_the_compiler_ends_the_run_and_is_not_recorded) {
    fixture setup = fixture_open(THIN_LAYER);
    as_tune_options options = watched(&(watcher){0}, 1);
    spy.tuned_kernels_lose_the_compiler = true;
    CHECK_STATUS(as_tune(setup.plan, setup.network, test_device(), &options, &test_error), AS_UNAVAILABLE);
    spy.tuned_kernels_lose_the_compiler = false;
    as_text text = {0};
    CHECK_OK(as_plan_write(setup.plan, &text, &test_error));
    CHECK(!strstr(text.data, test_error.message));
    as_text_release(&text);
    fixture_close(&setup);
}

TEST(a_plan_for_another_network_is_refused) {
    fixture setup = fixture_open(THIN_LAYER);
    as_network *other = conv_case_network(&(conv_case){"pass=dgrad c=3 k=9 filter=3"});
    CHECK_STATUS(as_session_create(other, test_device(), setup.plan, NULL, &setup.session, &test_error),
                 AS_PLAN_MISMATCH);
    CHECK_CONTAINS(test_error.message, "they first differ at layer conv");
    CHECK_STATUS(as_tune(setup.plan, other, test_device(), NULL, &test_error), AS_PLAN_MISMATCH);
    as_network_destroy(other);
    fixture_close(&setup);
}

TEST(a_plan_from_other_hardware_is_used_only_on_request) {
    fixture setup = fixture_open(THIN_LAYER);
    tune_counting(&setup, 1);
    CHECK_OK(edit_plan(&setup, as_device_name(test_device()), "Another Device"));
    CHECK_STATUS(
        as_session_create(setup.network, test_device(), setup.plan, NULL, &setup.session, &test_error),
        AS_PLAN_MISMATCH);
    CHECK_CONTAINS(test_error.message, "tuned on Another Device");
    as_session_options options = AS_SESSION_OPTIONS_INIT;
    options.accept_foreign_plan = true;
    fixture_start(&setup, &options);
    fixture_check(&setup, 2, 5, 30);
    CHECK_INT(stats_of(setup.session).unplanned_calls, 0);
    fixture_close(&setup);
}

/* After one call, which is checked. */
static as_session_stats stats_of_new_session(fixture *setup) {
    fixture_start(setup, NULL);
    fixture_check(setup, 2, 5, 30);
    as_session_stats stats = stats_of(setup->session);
    as_session_destroy(setup->session);
    setup->session = NULL;
    return stats;
}

TEST(only_changed_kernels_are_timed_again) {
    fixture setup = fixture_open(THIN_LAYER);
    int64_t all = tune_counting(&setup, 1);
    /* As if that family had been added since. */
    CHECK_OK(edit_plan(&setup, "conv_reference=", "gone="));
    CHECK_TEXT(stats_of_new_session(&setup).plan_note, "");
    CHECK_INT(tune_counting(&setup, 1), 0);

    setup.plan->devices[0].identity.kernels = "0.1.0";
    as_session_stats stats = stats_of_new_session(&setup);
    CHECK(stats.tuned_pairs == 3 && stats.dated_pairs == 3 && stats.unplanned_calls == 0);
    CHECK_CONTAINS(stats.plan_note, "the kernels of 3 winners have changed");
    CHECK_INT(tune_counting(&setup, 1), all);
    CHECK_TEXT(stats_of_new_session(&setup).plan_note, "");
    fixture_close(&setup);
}

TEST(a_session_runs_the_cost_models_choice_where_a_winner_is_gone) {
    fixture setup = fixture_open(THIN_LAYER);
    int64_t all = tune_counting(&setup, 1);
    CHECK_OK(edit_plan(&setup, "\"family\": \"", "\"family\": \"retired_"));
    as_session_stats stats = stats_of_new_session(&setup);
    CHECK(stats.tuned_pairs == 0 && stats.untuned_pairs == 3 && stats.unplanned_calls == 1);
    CHECK_CONTAINS(stats.plan_note, "the cost model chooses for 3 of 3 pairs");
    CHECK_INT(tune_counting(&setup, 1), all);
    CHECK_TEXT(stats_of_new_session(&setup).plan_note, "");
    fixture_close(&setup);
}

TEST(a_widened_plan_times_only_its_new_groups_and_leaves_a_session_alone) {
    fixture setup = fixture_open(THIN_LAYER);
    int64_t before = tune_counting(&setup, 1);
    fixture_start(&setup, NULL);
    CHECK_OK(as_plan_widen(setup.plan, setup.network, &(as_range){"width", 3, 70}, 1, NULL, 0, &test_error));
    CHECK_INT(count_timings(setup.plan), before);
    CHECK(tune_counting(&setup, 1) > 0);
    CHECK_INT(setup.plan->devices[0].tuning_count, 4);
    fixture_check(&setup, 2, 5, 60);
    CHECK_INT(stats_of(setup.session).unplanned_calls, 1);
    as_session_destroy(setup.session);
    fixture_start(&setup, NULL);
    fixture_check(&setup, 2, 5, 60);
    CHECK_INT(stats_of(setup.session).unplanned_calls, 0);
    fixture_close(&setup);
}

TEST(an_edited_variant_or_policy_does_no_harm) {
    fixture setup = fixture_open(THIN_LAYER);
    tune_counting(&setup, 1);
    as_plan_device *section = &setup.plan->devices[0];
    for (int32_t i = 0; i < section->policy_count; i++) {
        section->policies[i].policy = (as_policy){.grid_target = 1 + i % 2 * 100000, .split = AS_MAX_SPLIT};
    }
    fixture_start(&setup, NULL);
    fixture_check(&setup, 3, 24, 40);
    CHECK_INT(stats_of(setup.session).unplanned_calls, 0);
    as_session_destroy(setup.session);

    for (int32_t i = 0; i < section->variant_count; i++) {
        section->variants[i].kwargs[0].value += 1000;
    }
    fixture_start(&setup, NULL);
    fixture_check(&setup, 3, 24, 40);
    CHECK_INT(stats_of(setup.session).unplanned_calls, 1);
    fixture_close(&setup);
}

TEST(an_edited_update_plan_is_refused) {
    fixture setup = fixture_open(THIN_LAYER);
    CHECK_STATUS(edit_plan(&setup, "\"index\": 2}", "\"index\": 0}"), AS_UNSAFE_UPDATE);
    fixture_close(&setup);
}
