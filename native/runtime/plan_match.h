/* Whether a plan is for this device. */
#ifndef AS_RUNTIME_PLAN_MATCH_H
#define AS_RUNTIME_PLAN_MATCH_H

#include "native/device/device.h"

/*
 * Finds the timings to use, which are NULL for a plan that has none at all. Timings from another device are
 * AS_PLAN_MISMATCH unless `accept_foreign`. Other kernels, and another driver or compiler, are let pass.
 */
as_status as_plan_match_device(const as_plan *plan, const as_device *device, bool accept_foreign,
                               const as_plan_device **out, as_error *error);

/* Appends "the plan was tuned on ..., not on this ...". The plan has timings. */
void as_describe_foreign_plan(const as_plan *plan, const as_device *device, as_text *out);

/* as_plan_fit with those timings, which are then the only section of *out, if it has one. */
as_status as_plan_fit_device(const as_plan *plan, const as_network *network, const as_device *device,
                             bool accept_foreign, as_plan **out, as_error *error);

/* AS_PLAN_MISMATCH if the section's engines are those of another cuDNN, whose numbers mean other things. */
as_status as_plan_match_cudnn(const as_plan_device *section, const char *version, as_error *error);

#endif
