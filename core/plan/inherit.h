/* Passing timings from one plan to another, by problem. */
#ifndef AS_PLAN_INHERIT_H
#define AS_PLAN_INHERIT_H

#include "core/plan/plan.h"

/*
 * Gives each layer and group of `plan` that has no timings those of the same problem in `source`, for
 * `section_count` of the source's sections from `sections` on. The networks and groups may differ in any way.
 * A section that `plan` lacks is added. One that it has takes only timings of the kernels that it names.
 */
as_status as_plan_inherit(as_plan *plan, const as_plan *source, const as_plan_device *sections,
                          int32_t section_count, as_error *error);
/*
 * The same from each of the source's variants to each of the plan's, for the device of the section `only`, or
 * for all if that is NULL.
 */
as_status as_plan_inherit_variants(as_plan *plan, const as_plan *source, const as_plan_device *only,
                                   as_error *error);

#endif
