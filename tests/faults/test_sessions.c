/* Creating a session, calling it and destroying it, under faults. */
#include "native/system/file.h"
#include "tests/faults/job.h"
#include "tests/support/allocations.h"

static void expect_no_session(as_status status) {
    (void)status;
    CHECK(!job.session);
}

TEST(creating_a_session) {
    job_sweep(&(step){job_prepare_winners, job_start, expect_no_session, job_finish});
}

static void replace_if_lost(as_status status) {
    CHECK_INT(stats_of(job.session).calls, 0);
    if (status == AS_DEVICE_LOST) {
        CHECK_STATUS(job_call(), AS_DEVICE_LOST);
        CHECK_CONTAINS(test_error.message, "the session is lost");
        as_session_destroy(job.session);
        CHECK_OK(job_start());
    }
}

static void check_and_finish(void) {
    job_check_call();
    job_finish();
}

static void prepare_inside(void) {
    job_prepare_session();
    job_prepare_call(4, 5);
}

TEST(a_call_inside_the_ranges) {
    job_sweep(&(step){prepare_inside, job_call, replace_if_lost, check_and_finish});
}

TEST(and_it_needs_no_memory_at_all) {
    for (int kind = 0; kind < 2; kind++) {
        job_is_conv = kind;
        prepare_inside();
        allocation_refusal = (refusal){.times = FOR_EVER};
        as_status status = job_call();
        CHECK_INT(allocations_allow(), 0);
        CHECK_OK(status);
        check_and_finish();
    }
}

static void prepare_outside(void) {
    job_prepare_session();
    job_prepare_call(9, 17);
}

TEST(a_call_outside_the_ranges) {
    job_sweep(&(step){prepare_outside, job_call, replace_if_lost, check_and_finish});
}

static void prepare_without_plan(void) {
    CHECK_OK(job_describe());
    CHECK_OK(job_start());
    job_prepare_call(3, 5);
}

TEST(a_call_without_a_plan) {
    job_sweep(&(step){prepare_without_plan, job_call, replace_if_lost, check_and_finish});
}

/* A graph of the caller's then points into the arena, which has to outlast its successor. */
static void prepare_after_capture(void) {
    prepare_inside();
    spy.is_capturing = true;
    CHECK_OK(job_call());
    spy.is_capturing = false;
    job_check_call();
    job_prepare_call(9, 17);
}

static void restart_if_lost(as_status status) {
    if (status == AS_DEVICE_LOST) {
        as_session_destroy(job.session);
        CHECK_OK(job_start());
    }
}

TEST(growing_the_arena_after_a_capture) {
    job_is_conv = false;
    sweep(&(step){prepare_after_capture, job_call, restart_if_lost, check_and_finish});
}

static uint64_t foretold_bytes;

static void prepare_one_call(void) {
    prepare_inside();
    CHECK_OK(job_call());
    job_check_call();
}

static as_status ask_and_save(void) {
    AS_TRY(as_session_arena_bytes(job.session, (int64_t[]){9, 17}, &foretold_bytes, &test_error));
    return as_session_save_trace(job.session, test_scratch_path("sizes.csv"), &test_error);
}

static void check_answers(void) {
    as_text text = {0};
    CHECK_OK(as_file_read(test_scratch_path("sizes.csv"), 100, &text, &test_error));
    CHECK_TEXT(text.data, "height,width\n4,5\n");
    as_text_release(&text);
    job_prepare_call(9, 17);
    CHECK_OK(job_call());
    CHECK_INT(stats_of(job.session).arena_bytes, foretold_bytes);
    check_and_finish();
}

TEST(asking_for_the_arena_and_saving_the_trace) {
    job_is_conv = false;
    sweep(&(step){prepare_one_call, ask_and_save, NULL, check_answers});
}

static as_status destroy(void) {
    as_session_destroy(job.session);
    job.session = NULL;
    return AS_OK;
}

TEST(destroying_a_session) {
    job_sweep(&(step){prepare_one_call, destroy, NULL, job_finish});
}
