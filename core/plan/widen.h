/* Widening a plan's ranges so that each of its groups keeps the sizes that it has. */
#ifndef AS_PLAN_WIDEN_H
#define AS_PLAN_WIDEN_H

#include "core/plan/outline.h"

/*
 * Extends the ranges of `asked` to cover those of `earlier`. If it has no features it gets the earlier ones,
 * with more bounds, in `arena`, for the new sizes. If it has some, they must cut the earlier ranges at the
 * same bounds, or it is AS_PLAN_MISMATCH. A ragged network keeps the buckets of its item count and total size
 * unless `asked` has others for them.
 */
as_status as_outline_widen(as_arena *arena, const as_network *network, const as_plan_outline *earlier,
                           as_plan_outline *asked, as_error *error);

#endif
