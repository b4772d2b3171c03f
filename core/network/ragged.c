#include "core/network/ragged.h"

#include <string.h>

#include "core/base/error.h"

static bool has_ragged_axes(const as_network *network) {
    int32_t first = as_item_count_axis(network);
    return first >= 0 && network->size_axes >> first == 0 &&
           strcmp(network->axes[first], AS_ITEM_COUNT) == 0 &&
           strcmp(network->axes[first + 1], AS_TOTAL_SIZE) == 0;
}

as_status as_network_finish_ragged(as_network *network, as_error *error) {
    bool has_items = false;
    for (int32_t i = 0; i < network->layer_count; i++) {
        has_items = has_items || network->layers[i].per_item;
    }
    network->item_count = AS_NONE;
    bool has_axes = network->is_ragged && has_ragged_axes(network);
    for (int32_t i = 0; has_axes && i < network->exprs.count; i++) {
        const as_expr_node *node = &network->exprs.nodes[i];
        if (node->op == AS_EXPR_AXIS && node->value == as_item_count_axis(network)) {
            network->item_count = i;
        }
    }
    if ((has_items || network->is_ragged) && network->item_count == AS_NONE) {
        return as_fail(error, AS_INVALID_MODEL, "",
                       "a network with layers for each item must be ragged, and have the axes %s and %s "
                       "after those of an item",
                       AS_ITEM_COUNT, AS_TOTAL_SIZE);
    }
    return AS_OK;
}
