/* Compiling, planning and running a network whose sizes depend on data, under faults. */
#include "tests/faults/sweep.h"
#include "tests/runtime/staged.h"

static fixture job;
static staged_call call;

static as_status build(void) {
    job = (fixture){0};
    return staged_build(&job.network);
}

static as_status plan(void) {
    return staged_plan(job.network, 4, &job.plan);
}

static as_status start(void) {
    return as_session_create(job.network, test_device(), job.plan, NULL, &job.session, &test_error);
}

static void prepare_network(void) {
    CHECK_OK(build());
}

static void prepare_plan(void) {
    prepare_network();
    CHECK_OK(plan());
}

static void finish(void) {
    CHECK_OK(job.session ? AS_OK : start());
    staged_run(job.session, 4, 3);
    as_session_destroy(job.session);
    as_plan_destroy(job.plan);
    as_network_destroy(job.network);
}

TEST(compiling_stages) {
    sweep(&(step){NULL, build, NULL, finish});
}

TEST(planning_stages) {
    sweep(&(step){prepare_network, plan, NULL, finish});
}

TEST(creating_a_session_for_all_stages) {
    sweep(&(step){prepare_plan, start, NULL, finish});
}

/* It grows the arena in each stage, and starts again with the second variant. */
static void prepare_call(void) {
    prepare_network();
    CHECK_OK(start());
    call = staged_prepare(9, 1);
}

static as_status try_call(void) {
    return staged_try(job.session, &call, NULL);
}

static void restart_if_lost(as_status status) {
    if (status == AS_DEVICE_LOST) {
        as_session_destroy(job.session);
        CHECK_OK(start());
    }
}

static void check_and_finish(void) {
    staged_check(&call);
    finish();
}

TEST(a_call_in_stages) {
    sweep(&(step){prepare_call, try_call, restart_if_lost, check_and_finish});
}
