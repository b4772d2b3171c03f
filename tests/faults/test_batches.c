/* Planning and running ragged batches, under faults. */
#include "tests/faults/sweep.h"
#include "tests/runtime/staged.h"

enum {
    ITEMS = 3
};

static fixture job;
static branched_call calls[ITEMS];
static staged_call staged_calls[ITEMS];

static void prepare_network(void) {
    job = (fixture){.network = branched_network()};
}

static as_status plan(void) {
    return branched_plan_batches(job.network, 2, &job.plan);
}

static as_status start(void) {
    return as_session_create(job.network, test_device(), job.plan, NULL, &job.session, &test_error);
}

static void prepare_plan(void) {
    prepare_network();
    CHECK_OK(plan());
}

static void release(void) {
    as_session_destroy(job.session);
    as_plan_destroy(job.plan);
    as_network_destroy(job.network);
}

static void finish(void) {
    CHECK_OK(job.session ? AS_OK : start());
    branched_call call = branched_prepare(2, 3, 1, NULL);
    CHECK_OK(branched_try_many(job.session, &call, 1));
    branched_check(&call, NULL);
    release();
}

TEST(planning_for_batches) {
    sweep(&(step){prepare_network, plan, NULL, finish});
}

static as_status widen(void) {
    return as_plan_widen(job.plan, job.network, &(as_range){AS_ITEM_COUNT, 1, 3}, 1, NULL, 0, &test_error);
}

TEST(widening_a_plan_for_batches) {
    sweep(&(step){prepare_plan, widen, NULL, finish});
}

TEST(creating_a_session_for_batches) {
    sweep(&(step){prepare_plan, start, NULL, finish});
}

static void restart_if_lost(as_status status) {
    if (status == AS_DEVICE_LOST) {
        as_session_destroy(job.session);
        CHECK_OK(start());
    }
}

/*
 * The batch needs a longer queue, a schedule, a table and a larger arena. On a GPU there is no plan, so it
 * also needs the network's ragged form, and a session for that.
 */
static void prepare_batch(void) {
    prepare_network();
    CHECK_OK(as_device_is_gpu(test_device()) ? AS_OK : plan());
    CHECK_OK(start());
    for (int i = 0; i < ITEMS; i++) {
        calls[i] = branched_prepare(6 + i, 9, (uint64_t)i + 1, NULL);
    }
}

static as_status try_batch(void) {
    return branched_try_many(job.session, calls, ITEMS);
}

static void check_batch(void) {
    for (int i = 0; i < ITEMS; i++) {
        branched_check(&calls[i], NULL);
    }
    release();
}

TEST(a_batch_that_no_plan_covers) {
    sweep(&(step){prepare_batch, try_batch, restart_if_lost, check_batch});
}

/* The second item leaves for another variant, and the others start again and grow the arena between stages.
 */
static void prepare_stages(void) {
    job = (fixture){0};
    CHECK_OK(staged_build(&job.network));
    CHECK_OK(as_device_is_gpu(test_device()) ? AS_OK : staged_plan_batches(job.network, &job.plan));
    CHECK_OK(start());
    staged_calls[0] = staged_prepare(90, 80);
    staged_calls[1] = staged_prepare(4, 1);
    staged_calls[2] = staged_prepare(5, 3);
}

static as_status try_stages(void) {
    return staged_try_many(job.session, staged_calls, ITEMS);
}

static void check_stages(void) {
    for (int i = 0; i < ITEMS; i++) {
        staged_check(&staged_calls[i]);
    }
    release();
}

TEST(a_batch_in_stages) {
    sweep(&(step){prepare_stages, try_stages, restart_if_lost, check_stages});
}
