/*
 * The ragged form of a network runs many items of different sizes in each launch. It is a network like any
 * other, with plans of its own, and has two more axes: the number of items, and the sum of their sizes.
 *
 * Its tensors and expressions describe one item. In the arena, a tensor's slot holds the items one after
 * another. A layer is `per_item`, and then each block works on one item with that item's sizes. Or it is
 * joined: it treats all pixels alike, so it takes the items as one long row, and its sizes are multiples of
 * the number of items. A call evaluates each item with that number at 1, and adds those sizes up.
 */
#ifndef AS_NETWORK_RAGGED_H
#define AS_NETWORK_RAGGED_H

#include "core/network/stages.h"

enum {
    AS_RAGGED_AXES = 2,
    AS_ITEM_ALIGNMENT_BYTES = 16 /* of each item within a tensor's slot */
};

/* These follow the axes of an item that the caller gives, and come before those from data. */
static inline int32_t as_item_count_axis(const as_network *ragged) {
    return as_given_axis_count(ragged) - AS_RAGGED_AXES;
}

static inline int32_t as_total_size_axis(const as_network *ragged) {
    return as_item_count_axis(ragged) + 1;
}

/* How many items these values stand for: 1 in a network that is not ragged. */
static inline int64_t as_item_count(const as_network *network, const int64_t *values) {
    return network->is_ragged && values[network->item_count] > 1 ? values[network->item_count] : 1;
}

/* A bit for each axis that is a length which the caller gives. A plan's own network cannot tell. */
static inline uint32_t as_given_length_axes(const as_network *network) {
    uint32_t axes = 0;
    for (int32_t i = 0; i < as_given_axis_count(network); i++) {
        axes |= (uint32_t)(!network->axis_sources[i].is_element && !as_is_stream_axis(network->axes[i])) << i;
    }
    return axes;
}

/* Those of the network whose ragged form this is. Their product is an item's size. */
static inline uint32_t as_item_size_axes(const as_network *ragged) {
    return ragged->size_axes;
}

/* For as_network_finish: finds the expression `item_count`. */
as_status as_network_finish_ragged(as_network *network, as_error *error);

#endif
