/* What the files behind dispatch.h share. */
#ifndef AS_DISPATCH_INTERNAL_H
#define AS_DISPATCH_INTERNAL_H

#include "core/dispatch/dispatch.h"

/*
 * The arena grows by this factor more than it must, so that a run of rising sizes grows it only a logarithmic
 * number of times.
 */
#define AS_GROWTH_HEADROOM 1.25

/* schedules.c. `group` may be AS_NONE. */
bool as_runs_side_by_side(const as_dispatch_options *options, int32_t group);
/* NULL if the plan has no timings of the layer in that group. */
const as_tuning *as_dispatch_tuning(const as_dispatch *dispatch, int32_t layer, int32_t group);
as_status as_dispatch_add_schedule(as_dispatch *dispatch, int32_t stage, int32_t group,
                                   const as_extent *extent, bool aligned, as_schedule **out, as_error *error);
void as_dispatch_assign_graph(as_dispatch *dispatch, as_schedule *schedule);
/* In a later stage only its own results count, as what it takes from earlier ones may be far larger. */
int64_t as_largest_tensor(const as_network *network, int32_t stage, const int64_t *values);

/* batch_room.c. It does nothing without a plan for batches. */
as_status as_dispatch_hold_lopsided_batches(as_dispatch *dispatch, as_error *error);

/* table.c */
as_status as_dispatch_lay_out_table(as_dispatch *dispatch, as_error *error);

#endif
