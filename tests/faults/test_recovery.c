/* Faults that leave something behind in a session, or that end it. */
#include <stdlib.h>
#include <string.h>

#include "tests/faults/job.h"

/* Makes the winner of every group one whose first launch leaves sums in the counters for its second. */
static void choose_counting_kernel(const fixture *setup) {
    const as_device *device = test_device();
    as_problem problem = {&setup->network->layers[0], &device->target, (int64_t[]){3, 24, 40, 24, 40}};
    static as_choices choices;
    as_list_candidates(&problem, (as_needs){AS_VECTOR_BYTES, AS_INDEX_32_TENSOR}, AS_MAX_LISTED_VARIANTS,
                       &choices);
    const as_choice *choice = choices.items;
    while (as_variant_recipe(&problem, &choice->variant, &choice->policy).counter_bytes == 0) {
        CHECK(++choice < choices.items + choices.count);
    }
    as_plan_device *section;
    CHECK_OK(as_plan_device_for(setup->plan, &device->identity, &device->target, &section, &test_error));
    for (int32_t group = 0; group < setup->plan->group_count; group++) {
        CHECK_OK(as_plan_record(setup->plan, section, 0, group, &choice->variant, &choice->policy,
                                &(as_timing){.us = 1, .sample_us = {1}}, &test_error));
    }
}

TEST(a_call_that_fails_between_its_launches_does_not_spoil_the_next) {
    fixture setup = fixture_open("pass=wgrad c=5 k=5 groups=5 filter=3 pad=1 unrepeatable=1");
    choose_counting_kernel(&setup);
    fixture_start(&setup, NULL);
    const int64_t axes[] = {2, 7, 9};
    as_trial *trial = fixture_trial(&setup, axes, (as_trial_options){0});
    for (int next_is_captured = 0; next_is_captured < 2; next_is_captured++) {
        /* The session then launches plainly, and as nothing is really captured, the first launch runs. */
        spy = (spy_state){.is_capturing = true, .refuse_launches = {.after = 1, .times = 1}};
        CHECK_STATUS(run_trial(&setup, trial, axes, test_lab()->stream), AS_DEVICE_ERROR);
        spy.is_capturing = next_is_captured;
        CHECK_OK(run_trial(&setup, trial, axes, test_lab()->stream));
        spy.is_capturing = false;
        check_output(trial);
    }
    as_trial_destroy(trial);
    fixture_close(&setup);
}

TEST(a_kernel_that_two_classes_chose_is_passed_over_in_both) {
    fixture setup = fixture_open(THIN_LAYER);
    CHECK_OK(as_session_create(setup.network, test_device(), NULL, NULL, &setup.session, &test_error));
    uint64_t bytes;
    CHECK_OK(as_session_arena_bytes(setup.session, (int64_t[]){2, 20, 30}, &bytes, &test_error));
    spy.tuned_kernels_fail_to_compile = true;
    fixture_check(&setup, 1, 20, 30);
    fixture_check(&setup, 2, 20, 30);
    fixture_close(&setup);
}

TEST(without_cudnn_our_kernels_stand_in_and_say_why) {
    setenv("ANYSHAPE_CUDNN", "absent.so", 1);
    fixture setup = fixture_open(THIN_LAYER);
    fixture_estimate(&setup);
    const as_variant engine = as_cudnn_config_variant(&(as_cudnn_config){.engine = 1});
    CHECK_OK(as_plan_record(setup.plan, &setup.plan->devices[0], 0, 1, &engine, &(as_policy){AS_MAX_GRID, 1},
                            &(as_timing){.us = 0.5, .sample_us = {0.5}}, &test_error));
    fixture_start(&setup, NULL);
    fixture_check(&setup, 1, 5, 15);
    fixture_check(&setup, 1, 5, 5);
    as_session_stats stats = stats_of(setup.session);
    CHECK(stats.fallback_calls == 1 && stats.unplanned_calls + stats.cudnn_calls == 0);
    CHECK_CONTAINS(stats.last_event, "at batch=1 height=5 width=15 a fallback kernel ran: ");
    CHECK_CONTAINS(stats.last_event, "cuDNN");
    CHECK(!strstr(stats.last_event, "refused"));
    fixture_close(&setup);
}

static void start_job(void) {
    spy_start();
    job_is_conv = false;
    job_prepare_session();
    job_prepare_call(4, 5);
}

TEST(a_call_that_cannot_be_marked_is_waited_for) {
    start_job();
    spy.refuse_records.times = 1;
    CHECK_OK(job_call());
    CHECK_INT(spy.refuse_records.refused, 1);
    job_check_call();
    job_finish();
}

TEST(a_session_that_cannot_order_its_calls_says_that_it_is_lost) {
    start_job();
    spy.refuse_any = (refusal){.after = 4, .times = 2}; /* the event after the replay, and the wait for it */
    CHECK_STATUS(job_call(), AS_DEVICE_LOST);
    CHECK_INT(spy.replays, 1);
    CHECK_STATUS(job_call(), AS_DEVICE_LOST);
    CHECK_CONTAINS(test_error.message, "the session is lost");
    CHECK_INT(spy.replays, 1);
    as_session_destroy(job.session);
    job.session = NULL;
    job_check_call();
    job_finish();
}

TEST(an_error_that_ends_the_context_says_so) {
    start_job();
    driver_faults *driver = test_driver_faults();
    driver->is_lost = true;
    driver->refuse.times = FOR_EVER;
    CHECK_STATUS(job_call(), AS_DEVICE_LOST);
    CHECK_CONTAINS(test_error.message, "only a new process can use the GPU again");
    CHECK_STATUS(as_tune(job.plan, job.network, test_device(), NULL, &test_error), AS_DEVICE_LOST);
    driver->is_lost = false;
    driver->refuse = (refusal){0};
    CHECK_OK(job_call());
    job_check_call();
    job_finish();
}
