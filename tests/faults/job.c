#include "tests/faults/job.h"

#include "native/cli/conv_spec.h"

fixture job;
bool job_is_conv;

static struct {
    int64_t axes[2];
    branched_call branched;
    as_lab *lab;
    as_trial *trial;
} call;

void job_sweep(const step *subject) {
    job_is_conv = true;
    sweep(subject);
    job_is_conv = false;
    sweep(subject);
}

as_status job_describe(void) {
    if (!job_is_conv) {
        return branched_build(&job.network);
    }
    as_conv conv;
    AS_TRY(cli_parse_conv("c=2 k=3 filter=3 pad=1 n=1", &conv, &test_error));
    return as_network_from_conv(&conv, &job.network, &test_error);
}

as_status job_plan(void) {
    const as_range ranges[] = {{"height", 1, 6}, {"width", 1, 6}};
    const as_buckets buckets = {"width", (int64_t[]){3}, 1};
    return as_plan_create(job.network, ranges, 2, &buckets, 1, &job.plan, &test_error);
}

as_status job_start(void) {
    as_session_options options = AS_SESSION_OPTIONS_INIT;
    options.max_trace_rows = 4;
    return as_session_create(job.network, test_device(), job.plan, &options, &job.session, &test_error);
}

void job_prepare_plan(void) {
    CHECK_OK(job_describe());
    CHECK_OK(job_plan());
}

void job_prepare_winners(void) {
    job_prepare_plan();
    fixture_estimate(&job);
}

void job_prepare_session(void) {
    job_prepare_winners();
    CHECK_OK(job_start());
}

void job_prepare_call(int64_t height, int64_t width) {
    call.axes[0] = height;
    call.axes[1] = width;
    if (!job_is_conv) {
        call.branched = branched_prepare(height, width, 1, NULL);
        return;
    }
    if (!call.lab) {
        CHECK_OK(as_lab_create(test_device(), &call.lab, &test_error));
    }
    const as_trial_options options = {.small_integers = true};
    CHECK_OK(as_trial_create(call.lab, job.network, 0, call.axes, &options, &call.trial, &test_error));
    CHECK_OK(as_trial_reset_outputs(call.trial, &test_error));
}

as_status job_call(void) {
    return job_is_conv ? run_trial(&job, call.trial, call.axes, call.lab->stream)
                       : branched_try(job.session, &call.branched, NULL);
}

void job_check_call(void) {
    if (job_is_conv) {
        check_output(call.trial);
        as_trial_destroy(call.trial);
    } else {
        branched_check(&call.branched, NULL);
    }
}

void job_finish(void) {
    if (!job.session) {
        CHECK_OK(job_start());
    }
    for (int64_t width = 2; width <= 5; width += 3) {
        job_prepare_call(3, width);
        CHECK_OK(job_call());
        job_check_call();
    }
    fixture_close(&job);
    job = (fixture){0};
    as_lab_destroy(call.lab);
    call.lab = NULL;
}
