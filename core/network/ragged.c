#include "core/network/ragged.h"

#include "core/base/error.h"

as_status as_network_finish_ragged(as_network *network, as_error *error) {
    bool has_items = false;
    for (int32_t i = 0; i < network->layer_count; i++) {
        has_items = has_items || network->layers[i].per_item;
    }
    network->item_count = AS_NONE;
    for (int32_t i = 0; network->is_ragged && i < network->exprs.count; i++) {
        const as_expr_node *node = &network->exprs.nodes[i];
        if (node->op == AS_EXPR_AXIS && node->value == as_item_count_axis(network)) {
            network->item_count = i;
        }
    }
    if ((has_items || network->is_ragged) && network->item_count == AS_NONE) {
        return as_fail(error, AS_INVALID_MODEL, "",
                       "a network with layers for each item must be ragged, and have the axes %s and %s",
                       AS_ITEM_COUNT, AS_TOTAL_SIZE);
    }
    return AS_OK;
}
