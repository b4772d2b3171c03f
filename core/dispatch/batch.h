/*
 * The decisions for one ragged batch: its schedule, its room in the arena, and its table.
 *
 * The table has a row for each item, after a first row with their number and the sums that joined layers
 * take. A row holds the item's share of each launch, the words that a network's table always has, and the
 * item's offset in the slots of each distinct shape and of each layer's scratch.
 */
#ifndef AS_DISPATCH_BATCH_H
#define AS_DISPATCH_BATCH_H

#include "core/dispatch/dispatch.h"

typedef struct as_batch_item {
    int64_t axes[AS_MAX_AXES]; /* of the ragged network, with an item count of 1 */
    int64_t *values;           /* of its expressions, as far as the stage knows them */
    uint64_t *pointers;        /* its inputs, then its outputs */
    uint64_t seed;
    double weight; /* as_batch_survey sets it: the bytes of its tensors, for sharing out the blocks */
} as_batch_item;

typedef struct as_batch {
    as_batch_item *const *items; /* at least one */
    int32_t count, stage;
} as_batch;

/*
 * Weighs the items. False if the batch is too large for 32-bit indices, which all of a ragged network's
 * schedules may assume: it must then be split.
 */
bool as_batch_survey(as_dispatch *dispatch, const as_batch *batch);

/* Of a surveyed batch: the item whose size is nearest to that in which most of the work is done. */
const as_batch_item *as_batch_typical_item(const as_batch *batch);

/* A plan's schedules serve items of any size, and batches that are smaller than its ranges. */
void as_clamp_batch_to_plan(const as_plan *plan, int64_t *axes);

/*
 * Finds the schedule of a surveyed batch. as_batch_fill_table completes the route. It leaves the typical
 * item's sizes in dispatch->values, with the number of such items that would be as much work.
 */
as_status as_batch_route(as_dispatch *dispatch, const as_batch *batch, int32_t alignment_bytes, as_route *out,
                         as_error *error);

/* Fills (batch->count + 1) * route->schedule->row_words words, and finds whether the arena has room. */
void as_batch_fill_table(as_dispatch *dispatch, const as_batch *batch, uint64_t *table, as_route *route);

#endif
