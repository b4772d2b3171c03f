/* How much of a plan's ranges its network refuses. */
#ifndef AS_PLAN_REFUSED_H
#define AS_PLAN_REFUSED_H

#include "core/plan/plan.h"

typedef struct as_refused_sizes {
    double share; /* from 0 to 1 */
    /* For people: how many, and the message for one of them. Empty if none was found. */
    char text[160 + sizeof(((as_error *)0)->message)];
} as_refused_sizes;

/* It tries every size of small ranges, and a seeded sample of large ones, in bounded time. */
as_status as_plan_refused_sizes(const as_plan *plan, as_refused_sizes *out, as_error *error);

#endif
