/*
 * A plan holds its network as the version that tuned it compiled it. These fit it to the network as this
 * version compiles it, or to wider ranges. Groups keep their samples where they can, and each layer gets the
 * timings of its problem. Each is AS_PLAN_MISMATCH if the network is not that of the same model.
 */
#ifndef AS_PLAN_FIT_H
#define AS_PLAN_FIT_H

#include "core/plan/plan.h"

/*
 * What a session runs from: a new plan that borrows the network, and does not point into `plan`. Each variant
 * has only its section for that device, or none if that is NULL.
 */
as_status as_plan_fit(const as_plan *plan, const as_network *network, const as_plan_device *section,
                      as_plan **out, as_error *error);

/* The same in place, for all sections. A failure leaves the plan as it was, here and below. */
as_status as_plan_refit(as_plan *plan, const as_network *network, as_error *error);

/*
 * Also extends the ranges to cover `ranges`. Without specs the plan keeps its buckets, and the new sizes get
 * buckets of their own. Specs replace them, but must cut the earlier ranges at the same bounds.
 */
as_status as_plan_refit_wider(as_plan *plan, const as_network *network, const as_interval *ranges,
                              const as_buckets *specs, int32_t spec_count, as_error *error);

#endif
