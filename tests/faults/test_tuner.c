/* Tuning under faults. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "tests/faults/job.h"

static as_status tune(void) {
    as_tune_options options = AS_TUNE_OPTIONS_INIT;
    options.max_variants = 1;
    options.checkpoint_path = test_scratch_path("plan.json");
    return as_tune(job.plan, job.network, test_device(), &options, &test_error);
}

static void prepare(void) {
    unlink(test_scratch_path("plan.json"));
    job_prepare_plan();
}

static void check_plan_reads_back(as_status status) {
    (void)status;
    as_text text = {0};
    as_plan *plan;
    CHECK_OK(as_plan_write(job.plan, &text, &test_error));
    CHECK_OK(as_plan_read(text.data, text.bytes, &plan, &test_error));
    as_plan_destroy(plan);
    as_text_release(&text);
    if (access(test_scratch_path("plan.json"), F_OK) == 0) {
        CHECK_OK(as_plan_load(test_scratch_path("plan.json"), &plan, &test_error));
        as_plan_destroy(plan);
    }
}

static bool blames_memory(const as_plan_device *section) {
    for (int32_t i = 0; i < section->tuning_count; i++) {
        for (int32_t t = 0; t < section->tunings[i].timing_count; t++) {
            const char *failure = section->tunings[i].timings[t].failure;
            if (failure && strstr(failure, "memory")) {
                return true;
            }
        }
    }
    return false;
}

/* Memory that was lacking once is held against no candidate. */
static void run_from_checkpoint(void) {
    if (blames_memory(&job.plan->devices[0])) {
        CHECK_OK(tune());
        CHECK(!blames_memory(&job.plan->devices[0]));
    }
    as_plan_destroy(job.plan);
    CHECK_OK(as_plan_load(test_scratch_path("plan.json"), &job.plan, &test_error));
    job_finish();
}

TEST(tuning_a_convolution) {
    job_is_conv = true;
    sweep(&(step){prepare, tune, check_plan_reads_back, run_from_checkpoint});
}

TEST(tuning_a_network) {
    job_is_conv = false;
    sweep(&(step){prepare, tune, check_plan_reads_back, run_from_checkpoint});
}

static char dated_kernels[4096];
static int32_t dated_tunings;

/* As after an upgrade that dropped a family which the plan does not use. */
static void prepare_dated(void) {
    prepare();
    fixture_estimate(&job);
    as_plan_device *section = &job.plan->devices[0];
    snprintf(dated_kernels, sizeof dated_kernels, "%s gone=0", section->identity.kernels);
    section->identity.kernels = dated_kernels;
    dated_tunings = section->tuning_count;
}

/* The shard is empty, so nothing is timed. */
static as_status bring_up_to_date(void) {
    as_tune_options options = AS_TUNE_OPTIONS_INIT;
    options.shard_count = 100;
    return as_tune(job.plan, job.network, test_device(), &options, &test_error);
}

static void count_tunings(void) {
    CHECK_INT(job.plan->devices[0].tuning_count, dated_tunings);
    job_finish();
}

TEST(an_upgrade_keeps_the_timings_that_still_hold) {
    job_is_conv = true;
    sweep(&(step){prepare_dated, bring_up_to_date, check_plan_reads_back, count_tunings});
}
