/* Whether a plan's network and another were compiled from the same model, by whatever versions. */
#ifndef AS_PLAN_SAME_MODEL_H
#define AS_PLAN_SAME_MODEL_H

#include "core/plan/plan.h"

/* AS_PLAN_MISMATCH names both networks and what differs. */
as_status as_plan_match_network(const as_plan *plan, const as_network *network, as_error *error);

#endif
