/*
 * Room in the arena for lopsided batches. A group's sample has items that are all alike, but a tensor need
 * not grow in proportion to its item: scores grow with the square of a length, and a column with the height
 * alone. Such a tensor is largest when a batch is all items from one corner of the ranges.
 */
#include <math.h>
#include <stdlib.h>

#include "core/base/dtype.h"
#include "core/base/integer.h"
#include "core/dispatch/internal.h"
#include "core/network/ragged.h"
#include "core/network/reach.h"

/* `box` is one item. */
static void hold_items(as_dispatch *dispatch, const as_interval *box, double items, as_interval *bounds) {
    const as_network *network = dispatch->network;
    as_exprs_bound(&network->exprs, box, bounds);
    for (int32_t i = 0; i < network->tensor_count; i++) {
        const as_tensor *tensor = &network->tensors[i];
        if (tensor->kind == AS_TENSOR_INTERNAL && tensor->first_stage == 0) {
            /* A batch is split before it has more elements than that. */
            double elements =
                fmin(items * (double)as_max(bounds[tensor->elements].high, 0), AS_NARROW_ELEMENTS);
            double bytes = elements * (double)as_dtype_bytes(tensor->dtype) + items * AS_ITEM_ALIGNMENT_BYTES;
            as_slot_holds(&dispatch->placement, i, (int64_t)(bytes * AS_GROWTH_HEADROOM), 1);
        }
    }
}

/* The axes in `high_axes` are at the top of their ranges, and an item's other lengths at the bottom. */
static void hold_corner(as_dispatch *dispatch, const as_interval *ranges, const int64_t *sample,
                        uint32_t high_axes, as_interval *bounds) {
    const as_network *network = dispatch->network;
    as_interval box[AS_MAX_AXES];
    double size = 1;
    for (int32_t i = 0; i < network->axis_count; i++) {
        bool is_size = as_item_size_axes(network) >> i & 1;
        int64_t value = !is_size ? sample[i] : high_axes >> i & 1 ? ranges[i].high : ranges[i].low;
        box[i] = (as_interval){value, value};
        size *= is_size ? (double)value : 1;
    }
    box[as_item_count_axis(network)] = (as_interval){1, 1};
    double items = fmin((double)ranges[as_item_count_axis(network)].high,
                        (double)ranges[as_total_size_axis(network)].high / fmax(size, 1));
    hold_items(dispatch, box, items, bounds);
}

as_status as_dispatch_hold_lopsided_batches(as_dispatch *dispatch, as_error *error) {
    const as_network *network = dispatch->network;
    const as_plan *plan = dispatch->options.plan;
    int32_t group = plan && network->is_ragged ? plan->group_count - 1 : AS_NONE;
    while (group >= 0 && plan->samples[group].count == 0) {
        group--;
    }
    if (group < 0) {
        return AS_OK;
    }
    as_interval *bounds = calloc((size_t)network->exprs.count + 1, sizeof *bounds);
    if (!bounds) {
        return as_fail_memory(error);
    }
    as_interval ranges[AS_MAX_AXES];
    for (int32_t i = 0; i < network->axis_count; i++) {
        ranges[i] = plan->ranges[i];
    }
    if (as_last_stage(network) > 0 || as_reach_narrow(&(as_reach){network, network, bounds, 0}, ranges)) {
        uint32_t corner = 0;
        do {
            hold_corner(dispatch, ranges, plan->samples[group].axes[0], corner, bounds);
            corner = (corner - as_item_size_axes(network)) & as_item_size_axes(network);
        } while (corner != 0);
    }
    free(bounds);
    return AS_OK;
}
