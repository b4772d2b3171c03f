/* A session of one convolution, call by call. */
#include <stdlib.h>

#include "tests/runtime/fixture.h"

static void check_nothing_was_set_up(const fixture *setup) {
    as_session_stats stats = stats_of(setup->session);
    CHECK_INT(stats.modules_loaded + stats.allocations + stats.instantiations, 0);
    CHECK_INT(stats.unplanned_calls, 0);
}

TEST(two_sizes_alternate_on_one_graph) {
    fixture setup = fixture_ready(THIN_LAYER);
    const int64_t sizes[2][3] = {{2, 9, 7}, {3, 20, 37}};
    as_trial *trials[2] = {fixture_trial(&setup, sizes[0], (as_trial_options){0}),
                           fixture_trial(&setup, sizes[1], (as_trial_options){0})};
    for (int call = 0; call < 6; call++) {
        CHECK_OK(as_trial_reset_outputs(trials[call % 2], &test_error));
        spy = (spy_state){0};
        CHECK_OK(run_trial(&setup, trials[call % 2], sizes[call % 2], test_lab()->stream));
        CHECK_INT(spy.replays, 1);
        CHECK_INT(spy.loads + spy.allocations + spy.instantiations + spy.launches, 0);
        check_output(trials[call % 2]);
    }
    spy = (spy_state){0};
    CHECK_OK(run_trial(&setup, trials[1], sizes[1], test_lab()->stream));
    CHECK_INT(spy.updates, 0);
    check_nothing_was_set_up(&setup);
    as_trial_destroy(trials[0]);
    as_trial_destroy(trials[1]);
    fixture_close(&setup);
}

/* Each call has operands of its own, and nothing is looked at until all have been queued. */
static void queue_calls(const fixture *setup, int count, bool sizes_change) {
    as_trial *trials[200];
    int64_t sizes[200][3];
    uint64_t random = 7;
    for (int i = 0; i < count; i++) {
        random = sizes_change ? random : 7;
        sizes[i][0] = check_random(&random, 1, 3);
        sizes[i][1] = check_random(&random, 3, 24);
        sizes[i][2] = check_random(&random, 3, 40);
        trials[i] = fixture_trial(setup, sizes[i], (as_trial_options){0});
    }
    for (int i = 0; i < count; i++) {
        CHECK_OK(run_trial(setup, trials[i], sizes[i], test_lab()->stream));
    }
    for (int i = 0; i < count; i++) {
        check_output(trials[i]);
        as_trial_destroy(trials[i]);
    }
    check_nothing_was_set_up(setup);
}

TEST(pointers_change_on_every_call) {
    fixture setup = fixture_ready(THIN_LAYER);
    queue_calls(&setup, 8, false);
    CHECK(stats_of(setup.session).patched_nodes >= 8);
    fixture_close(&setup);
}

TEST(many_calls_queue_without_waiting) {
    fixture setup = fixture_ready(THIN_LAYER);
    queue_calls(&setup, test_device_is_emulated() || getenv("ANYSHAPE_SANITIZER") ? 20 : 200, true);
    fixture_close(&setup);
}

TEST(an_empty_batch_in_mid_stream) {
    fixture setup = fixture_ready(THIN_LAYER);
    fixture_check(&setup, 2, 9, 30);
    as_trial *trial = fixture_trial(&setup, (int64_t[]){0, 9, 30}, (as_trial_options){0});
    CHECK_OK(as_session_run(setup.session, (int64_t[]){0, 9, 30},
                            (const void *[]){NULL, trial->operands[AS_OPERAND_B]}, (void *[]){NULL}, NULL,
                            &test_error));
    as_trial_destroy(trial);
    fixture_check(&setup, 1, 5, 30);
    CHECK_INT(stats_of(setup.session).calls, 3);
    fixture_close(&setup);
}

TEST(an_empty_batch_has_a_filter_gradient_of_zeros) {
    fixture setup = fixture_ready("pass=wgrad c=3 k=8 filter=3");
    fixture_check(&setup, 2, 9, 30);
    fixture_check(&setup, 0, 9, 30);
    fixture_check(&setup, 1, 5, 7);
    fixture_close(&setup);
}

TEST(each_edge_of_each_bucket) {
    fixture setup = fixture_ready(THIN_LAYER);
    const int64_t widths[] = {3, 8, 9, 20, 21, 40};
    for (size_t i = 0; i < AS_COUNT(widths); i++) {
        CHECK_INT(as_plan_group(setup.plan, (int64_t[]){1, 3, widths[i]}), i / 2);
        fixture_check(&setup, 1, 3, widths[i]);
        fixture_check(&setup, 3, 24, widths[i]);
    }
    check_nothing_was_set_up(&setup);
    fixture_close(&setup);
}

TEST(a_size_past_the_ranges_is_right_and_explained) {
    fixture setup = fixture_ready(THIN_LAYER);
    fixture_check(&setup, 1, 7, 133);
    as_session_stats stats = stats_of(setup.session);
    CHECK_INT(stats.unplanned_calls, 1);
    CHECK_TEXT(
        stats.last_event,
        "at batch=1 height=7 width=133 the cost model chose the kernels: they are outside the plan's ranges");
    fixture_check(&setup, 1, 7, 135);
    CHECK_INT(stats_of(setup.session).modules_loaded, stats.modules_loaded);
    fixture_check(&setup, 2, 7, 19);
    CHECK_INT(stats_of(setup.session).unplanned_calls, 2);
    fixture_close(&setup);
}

TEST(without_a_plan_the_cost_model_chooses) {
    fixture setup = fixture_open(THIN_LAYER);
    CHECK_OK(as_session_create(setup.network, test_device(), NULL, NULL, &setup.session, &test_error));
    fixture_check(&setup, 2, 9, 7);
    fixture_check(&setup, 1, 30, 50);
    CHECK_CONTAINS(stats_of(setup.session).last_event, "there is no plan");
    fixture_close(&setup);
}

TEST(kernels_that_do_not_compile_are_passed_over) {
    fixture setup = fixture_open(THIN_LAYER);
    fixture_tune(&setup);
    spy.tuned_kernels_fail_to_compile = true;
    fixture_start(&setup, NULL);
    fixture_check(&setup, 3, 24, 40);
    as_session_destroy(setup.session);
    CHECK_OK(as_session_create(setup.network, test_device(), NULL, NULL, &setup.session, &test_error));
    fixture_check(&setup, 3, 40, 70);
    fixture_close(&setup);
}

TEST(pointers_aligned_only_to_their_elements) {
    fixture setup = fixture_ready("pass=fwd mode=f16 c=16 k=16 filter=3 pad=1");
    const int64_t axes[] = {2, 6, 11};
    as_trial *trial = fixture_trial(&setup, axes, (as_trial_options){.misaligned = true});
    CHECK_OK(run_trial(&setup, trial, axes, test_lab()->stream));
    check_output(trial);
    check_nothing_was_set_up(&setup);
    as_trial_destroy(trial);
    fixture_check(&setup, 2, 6, 11);
    fixture_close(&setup);
}

/* Makes the winners take one launch in groups 0 and 2, and two launches in group 1. */
static fixture open_mixed_topologies(void) {
    fixture setup = fixture_open("pass=dgrad c=16 k=16 filter=3");
    const as_device *device = test_device();
    const as_layer *layer = &setup.network->layers[0];
    as_problem problem = {layer, &device->target, (int64_t[]){3, 24, 20, 22, 18}};
    static as_choices choices;
    as_list_candidates(&problem, (as_needs){AS_VECTOR_BYTES, AS_INDEX_32_TENSOR}, AS_MAX_LISTED_VARIANTS,
                       &choices);
    int32_t two = 0;
    while (as_variant_recipe(&problem, &choices.items[two].variant, &choices.items[two].policy).step_count !=
           2) {
        CHECK(++two < choices.count);
    }
    as_choice one;
    as_plan_device *section;
    CHECK(as_choose_by_role(layer, &device->target, AS_FAMILY_FALLBACK, &one));
    CHECK_OK(as_plan_device_for(setup.plan, &device->identity, &device->target, &section, &test_error));
    for (int32_t group = 0; group < 3; group++) {
        const as_choice *winner = group == 1 ? &choices.items[two] : &one;
        CHECK_OK(as_plan_record(setup.plan, section, 0, group, &winner->variant, &winner->policy,
                                &(as_timing){.us = 1, .sample_us = {1}}, &test_error));
    }
    return setup;
}

TEST(neighbouring_groups_take_one_launch_and_two) {
    fixture setup = open_mixed_topologies();
    fixture_start(&setup, NULL);
    CHECK_INT(stats_of(setup.session).graphs, 2);
    const int64_t widths[] = {8, 9, 21, 20, 7, 15};
    for (size_t i = 0; i < AS_COUNT(widths); i++) {
        fixture_check(&setup, 2, 5, widths[i]);
    }
    check_nothing_was_set_up(&setup);
    fixture_close(&setup);
}

TEST(past_the_cap_on_graphs_launches_are_plain) {
    fixture setup = open_mixed_topologies();
    as_session_options options = AS_SESSION_OPTIONS_INIT;
    options.max_graphs = 1;
    fixture_start(&setup, &options);
    fixture_check(&setup, 2, 5, 8);
    fixture_check(&setup, 2, 5, 9);
    CHECK_INT(stats_of(setup.session).graphs, 1);
    check_nothing_was_set_up(&setup);
    fixture_close(&setup);
}

TEST(a_refused_update_runs_nothing_and_the_session_goes_on) {
    fixture setup = open_mixed_topologies();
    fixture_start(&setup, NULL);
    const int64_t before[] = {2, 5, 12};
    const int64_t axes[] = {3, 9, 17};
    as_trial *earlier = fixture_trial(&setup, before, (as_trial_options){0});
    as_trial *trial = fixture_trial(&setup, axes, (as_trial_options){0});
    CHECK_OK(run_trial(&setup, earlier, before, test_lab()->stream));

    spy = (spy_state){.refuse_updates = {.after = 1, .times = 1}, .refuse_graphs.times = 1};
    CHECK_STATUS(run_trial(&setup, trial, axes, test_lab()->stream), AS_OUT_OF_MEMORY);
    CHECK_INT(spy.updates, 1);
    CHECK_INT(spy.replays + spy.launches, 0);
    CHECK_INT(stats_of(setup.session).calls, 1);

    /* The first node took the refused call's words, so going back must update it again. */
    spy = (spy_state){0};
    CHECK_OK(as_trial_reset_outputs(earlier, &test_error));
    CHECK_OK(run_trial(&setup, earlier, before, test_lab()->stream));
    CHECK_INT(spy.updates, 1);
    check_output(earlier);

    /* Where the device allows it, a rebuild takes the place of a refused update. */
    spy = (spy_state){.refuse_updates.times = 1};
    CHECK_OK(run_trial(&setup, trial, axes, test_lab()->stream));
    check_output(trial);
    CHECK_INT(stats_of(setup.session).instantiations, 1);
    as_trial_destroy(earlier);
    as_trial_destroy(trial);
    fixture_close(&setup);
}

TEST(bad_calls_are_refused_by_name) {
    fixture setup = fixture_ready(THIN_LAYER);
    const int64_t axes[] = {1, 5, 5};
    as_trial *trial = fixture_trial(&setup, axes, (as_trial_options){0});
    char *dy = trial->operands[AS_OPERAND_A];
    const void *w = trial->operands[AS_OPERAND_B];
    void *const *out = &trial->operands[AS_OPERAND_OUT];
    CHECK_STATUS(run_trial(&setup, trial, (int64_t[]){1, 2, 5}, NULL), AS_INVALID_SIZE);
    CHECK_TEXT(test_error.message,
               "the input \"dy\" has height=2 (nearest that works: 3), which is refused: "
               "conv: the padded input must be at least as high as the dilated filter (2 is below 3)");
    CHECK_STATUS(run_trial(&setup, trial, (int64_t[]){-1, 5, 5}, NULL), AS_INVALID_SIZE);
    CHECK_TEXT(test_error.path, "batch");
    CHECK_STATUS(run_trial(&setup, trial, (int64_t[]){INT64_MAX, 5, 5}, NULL), AS_INVALID_SIZE);
    CHECK_STATUS(run_trial(&setup, trial, (int64_t[]){1, 1 << 30, 1 << 20}, NULL), AS_INVALID_SIZE);
    CHECK_STATUS(run_trial(&setup, trial, NULL, NULL), AS_INVALID_ARGUMENT);
    CHECK_STATUS(as_session_run(setup.session, axes, (const void *[]){dy, NULL}, out, NULL, &test_error),
                 AS_INVALID_ARGUMENT);
    CHECK_TEXT(test_error.message, "the pointer for \"w\" is NULL");
    CHECK_STATUS(as_session_run(setup.session, axes, (const void *[]){dy + 1, w}, out, NULL, &test_error),
                 AS_INVALID_ARGUMENT);
    CHECK_TEXT(test_error.message, "the pointer for \"dy\" is not aligned to its elements");
    CHECK_STATUS(
        as_session_run(setup.session, axes, (const void *[]){dy, w}, (void *[]){dy + 16}, NULL, &test_error),
        AS_INVALID_ARGUMENT);
    CHECK_TEXT(test_error.message, "the output \"dx\" overlaps \"dy\"");
    as_trial_destroy(trial);
    fixture_check(&setup, 1, 5, 5);
    CHECK_INT(stats_of(setup.session).calls, 1);
    fixture_close(&setup);
}
