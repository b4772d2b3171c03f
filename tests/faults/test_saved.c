/* Saving a session and loading it, with each call that can fail failing in turn. */
#include <unistd.h>

#include "anyshape/saved.h"
#include "tests/faults/job.h"

static const char *path(void) {
    return test_scratch_path("saved");
}

static void destroy_job(void) {
    as_session_destroy(job.session);
    as_plan_destroy(job.plan);
    as_network_destroy(job.network);
    job = (fixture){0};
}

static as_status save(void) {
    return as_session_save(job.session, path(), &test_error);
}

static as_status load(void) {
    return as_session_load(path(), test_device(), NULL, &job.network, &job.session, &test_error);
}

static void prepare_to_save(void) {
    job_prepare_session();
    unlink(path());
}

static void check_no_file(as_status status) {
    (void)status;
    CHECK(access(path(), F_OK) != 0);
}

static void check_file(void) {
    destroy_job();
    CHECK_OK(load());
    job_finish();
}

TEST(saving) {
    sweep(&(step){prepare_to_save, save, check_no_file, check_file});
}

static void check_no_handles(as_status status) {
    (void)status;
    CHECK(!job.network && !job.session);
}

TEST(loading) {
    job_prepare_session();
    CHECK_OK(save());
    destroy_job();
    test_device_close();
    sweep(&(step){NULL, load, check_no_handles, job_finish});
}
