/* Planning and setting up a network's further variants, under faults. */
#include "tests/faults/sweep.h"
#include "tests/runtime/squeezed.h"

static fixture job;
static squeezed_call call;

static as_status start(void) {
    return as_session_create(job.network, test_device(), job.plan, NULL, &job.session, &test_error);
}

static as_status plan(void) {
    return squeezed_plan(job.network, 1, 4, &job.plan);
}

static void prepare_network(void) {
    job = (fixture){0};
    CHECK_OK(squeezed_build(&job.network));
}

static void prepare_plan(void) {
    prepare_network();
    CHECK_OK(plan());
    fixture_estimate(&job);
}

static void finish(void) {
    CHECK_OK(job.session ? AS_OK : start());
    squeezed_run(job.session, 1);
    squeezed_run(job.session, 3);
    as_session_destroy(job.session);
    as_plan_destroy(job.plan);
    as_network_destroy(job.network);
}

TEST(planning_all_variants) {
    sweep(&(step){prepare_network, plan, NULL, finish});
}

TEST(creating_a_session_for_all_variants) {
    sweep(&(step){prepare_plan, start, NULL, finish});
}

static void prepare_call(void) {
    prepare_network();
    CHECK_OK(start());
    call = squeezed_prepare(1);
}

static as_status try_call(void) {
    return squeezed_try(job.session, &call);
}

static void restart_if_lost(as_status status) {
    if (status == AS_DEVICE_LOST) {
        as_session_destroy(job.session);
        CHECK_OK(start());
    }
}

static void check_and_finish(void) {
    squeezed_check(&call);
    finish();
}

TEST(the_first_call_of_a_variant) {
    sweep(&(step){prepare_call, try_call, restart_if_lost, check_and_finish});
}
