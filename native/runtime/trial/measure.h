/* Checking a candidate and then timing it, as the tuner and the benchmark both do. */
#ifndef AS_TRIAL_MEASURE_H
#define AS_TRIAL_MEASURE_H

#include "native/cudnn/cudnn_engines.h"
#include "native/runtime/trial/trial.h"

typedef struct as_timing_rules {
    as_stopwatch stopwatch;
    int64_t max_workspace_bytes;
} as_timing_rules;

typedef struct as_result {
    as_measurement time;
    as_verdict verdict;
} as_result;

/*
 * How a layer is timed on this device. A single convolution meets cold caches. A layer of a network finds its
 * input still in the cache and overlaps its neighbours, so it is timed warm, by repeated launches in one
 * graph.
 */
as_timing_rules as_default_timing_rules(const as_device *device, const as_layer *layer);
/* Random data, and a reference that is sampled if the layer is very large for the device. */
as_trial_options as_default_trial_options(const as_device *device);

as_status as_measure_choice(as_trial *trial, const as_choice *choice, const as_timing_rules *rules,
                            as_result *out, as_error *error);
as_status as_measure_cudnn(as_trial *trial, const as_cudnn_plan *plan, const as_timing_rules *rules,
                           as_result *out, as_error *error);
/*
 * Times a cuDNN plan for a smaller batch than the trial's. Its result is not checked, so the time can only
 * rule the engine out.
 */
as_status as_time_cudnn_part(as_trial *trial, const as_cudnn_plan *plan, const as_timing_rules *rules,
                             as_measurement *out, as_error *error);

/* Judges one call of a session of a single convolution, on the trial's operands and at its axes. */
as_status as_trial_check_session(as_trial *trial, as_session *session, const int64_t *axes, as_verdict *out,
                                 as_error *error);

/* False if a failure has left the device unusable, so that nothing more can be measured. */
bool as_lab_survived(as_lab *lab, as_status status);

#endif
