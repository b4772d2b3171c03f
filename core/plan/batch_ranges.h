/* The ranges of the item count and the total size, in a plan for ragged batches. */
#ifndef AS_PLAN_BATCH_RANGES_H
#define AS_PLAN_BATCH_RANGES_H

#include "core/network/network.h"

/*
 * Checks the count's range, and holds the total's to what the items can add up to. That is its range if
 * `named`, which has a bit for each axis, lacks it.
 */
as_status as_complete_batch_ranges(const as_network *ragged, uint32_t named, as_interval *ranges,
                                   as_error *error);

/*
 * The same for ranges that extend the `earlier` ones. A total that is not named keeps its bound, which limits
 * the arena, unless it had none but what the items could add up to.
 */
as_status as_widen_batch_ranges(const as_network *ragged, const as_interval *earlier, uint32_t named,
                                as_interval *ranges, as_error *error);

#endif
