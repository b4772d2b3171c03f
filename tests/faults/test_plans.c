/* Describing a network, and making, saving and loading a plan, under faults. */
#include <unistd.h>

#include "tests/faults/job.h"

static as_text plan_text;

/* The plan holds the whole network, so its text shows whether a fault has left anything out. */
static void check_plan_and_close(void) {
    as_text text = {0};
    CHECK_OK(as_plan_write(job.plan, &text, &test_error));
    CHECK_TEXT(text.data, plan_text.data);
    as_text_release(&text);
    as_text_release(&plan_text);
    fixture_close(&job);
    job = (fixture){0};
}

static void note_untuned_plan(void) {
    job_prepare_plan();
    CHECK_OK(as_plan_write(job.plan, &plan_text, &test_error));
    fixture_close(&job);
    job = (fixture){0};
}

static as_status describe_and_plan(void) {
    AS_TRY(job.network ? AS_OK : job_describe());
    return job_plan();
}

TEST(describing_a_network_and_creating_its_plan) {
    job_sweep(&(step){note_untuned_plan, describe_and_plan, NULL, check_plan_and_close});
}

static void note_winners(void) {
    job_prepare_winners();
    CHECK_OK(as_plan_write(job.plan, &plan_text, &test_error));
    unlink(test_scratch_path("plan.json"));
}

static as_status save_and_load(void) {
    const char *path = test_scratch_path("plan.json");
    if (job.plan) {
        AS_TRY(as_plan_save(job.plan, path, &test_error));
        as_plan_destroy(job.plan);
    }
    return as_plan_load(path, &job.plan, &test_error);
}

TEST(saving_and_loading_a_plan) {
    job_sweep(&(step){note_winners, save_and_load, NULL, check_plan_and_close});
}
