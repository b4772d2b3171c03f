#include "native/runtime/trial/measure.h"

#include <inttypes.h>

#include "core/base/integer.h"

as_timing_rules as_default_timing_rules(const as_device *device, const as_layer *layer) {
    bool gpu = as_device_is_gpu(device);
    as_stopwatch stopwatch = {.cold = gpu && !layer->cache_is_warm,
                              .repeats = layer->cache_is_warm ? 5 : 9,
                              .budget_us = gpu ? 2000 : 5000};
    return (as_timing_rules){stopwatch, device->memory_bytes / 4};
}

as_trial_options as_default_trial_options(const as_device *device) {
    /* About 20 ms of the reference, which is some hundred times slower than the nominal rate. */
    return (as_trial_options){.seed = 1,
                              .reference_flops = 200 * device->target.flops_per_us[AS_PRECISION_F32]};
}

static as_status check_workspace(int64_t bytes, const as_timing_rules *rules, as_error *error) {
    if (bytes > rules->max_workspace_bytes) {
        return as_fail(error, AS_OUT_OF_MEMORY, "max_workspace_bytes",
                       "needs a workspace of %" PRId64 " bytes; the most allowed is %" PRId64, bytes,
                       rules->max_workspace_bytes);
    }
    return AS_OK;
}

as_status as_measure_choice(as_trial *trial, const as_choice *choice, const as_timing_rules *rules,
                            as_result *out, as_error *error) {
    /*
     * The repeated launches should last about this long, to hide the graph's start-up, which would otherwise
     * count as part of a small layer.
     */
    const double repeated_us = 150;
    AS_TRY(check_workspace(
        as_variant_recipe(&trial->problem, &choice->variant, &choice->policy).workspace_bytes, rules, error));
    as_runner runner;
    AS_TRY(as_trial_enter(trial, choice, &runner, error));
    AS_TRY(as_trial_check(trial, &runner, &out->verdict, error));
    if (trial->layer->cache_is_warm && as_device_is_gpu(trial->lab->device)) {
        /* The same number for all of a trial's candidates, so that they are compared fairly. */
        trial->repeated_launches = trial->repeated_launches
                                       ? trial->repeated_launches
                                       : (int32_t)as_clamp((int64_t)(repeated_us / (choice->us + 1)), 3, 16);
        AS_TRY(as_trial_repeat(trial, trial->repeated_launches, &runner, error));
    }
    return as_lab_time(trial->lab, &runner, &rules->stopwatch, &out->time, error);
}

typedef struct cudnn_candidate {
    const as_trial *trial;
    const as_cudnn_plan *plan;
    as_buffer workspace;
} cudnn_candidate;

static as_status run_cudnn(void *context, as_error *error) {
    const cudnn_candidate *candidate = context;
    void *const *operands = candidate->trial->operands;
    return as_cudnn_plan_run(candidate->plan, operands[AS_OPERAND_A], operands[AS_OPERAND_B],
                             operands[AS_OPERAND_OUT], candidate->workspace.data,
                             candidate->trial->lab->stream, error);
}

/* The first run, which also loads the engine's code, is checked if there is a `verdict`. */
static as_status run_and_time_cudnn(as_trial *trial, const as_cudnn_plan *plan, const as_timing_rules *rules,
                                    as_verdict *verdict, as_measurement *time, as_error *error) {
    cudnn_candidate candidate = {.trial = trial, .plan = plan};
    as_runner runner = {run_cudnn, &candidate, 1};
    int64_t bytes = as_cudnn_plan_workspace_bytes(plan);
    as_trial_withdraw(trial);
    AS_TRY(check_workspace(bytes, rules, error));
    as_status status = as_buffer_create(trial->lab, (size_t)bytes, 0, false, &candidate.workspace, error);
    if (status == AS_OK) {
        status = verdict ? as_trial_check(trial, &runner, verdict, error) : run_cudnn(&candidate, error);
    }
    if (status == AS_OK) {
        status = as_lab_time(trial->lab, &runner, &rules->stopwatch, time, error);
    }
    as_buffer_destroy(trial->lab, &candidate.workspace);
    return status;
}

as_status as_measure_cudnn(as_trial *trial, const as_cudnn_plan *plan, const as_timing_rules *rules,
                           as_result *out, as_error *error) {
    return run_and_time_cudnn(trial, plan, rules, &out->verdict, &out->time, error);
}

as_status as_time_cudnn_part(as_trial *trial, const as_cudnn_plan *plan, const as_timing_rules *rules,
                             as_measurement *out, as_error *error) {
    return run_and_time_cudnn(trial, plan, rules, NULL, out, error);
}

typedef struct session_call {
    const as_trial *trial;
    as_session *session;
    const int64_t *axes;
} session_call;

static as_status run_session(void *context, as_error *error) {
    const session_call *call = context;
    const as_trial *trial = call->trial;
    const void *inputs[AS_OPERAND_COUNT];
    int count = 0;
    for (int i = 0; i < AS_OPERAND_COUNT; i++) {
        if (trial->operands[i] && trial->operands[i] != trial->operands[AS_OPERAND_OUT]) {
            inputs[count++] = trial->operands[i];
        }
    }
    return as_session_run(call->session, call->axes, inputs, &trial->operands[AS_OPERAND_OUT],
                          trial->lab->stream, error);
}

as_status as_trial_check_session(as_trial *trial, as_session *session, const int64_t *axes, as_verdict *out,
                                 as_error *error) {
    session_call call = {trial, session, axes};
    return as_trial_check(trial, &(as_runner){run_session, &call, 1}, out, error);
}

bool as_lab_survived(as_lab *lab, as_status status) {
    return status == AS_OK || as_device_finish(lab->device, lab->stream, NULL) == AS_OK;
}
