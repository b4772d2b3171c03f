/* Whether a plan is for this network and this device. */
#ifndef AS_RUNTIME_PLAN_MATCH_H
#define AS_RUNTIME_PLAN_MATCH_H

#include "native/device/device.h"

/* AS_PLAN_MISMATCH names the first difference. */
as_status as_plan_match_network(const as_plan *plan, const as_network *network, as_error *error);

/*
 * Finds the timings to use, which are NULL for a plan that has none at all. Timings from another device or
 * other kernels are AS_PLAN_MISMATCH unless `accept_foreign`. Another driver or compiler is let pass.
 */
as_status as_plan_match_device(const as_plan *plan, const as_device *device, bool accept_foreign,
                               const as_plan_device **out, as_error *error);

/* AS_PLAN_MISMATCH if the section's engines are those of another cuDNN, whose numbers mean other things. */
as_status as_plan_match_cudnn(const as_plan_device *section, const char *version, as_error *error);

#endif
