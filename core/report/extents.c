/*
 * Kernel families count on a layer's sizes describing arrays that can exist. A session's do, as it builds its
 * own network. But the tools use the plan's, in which a layer's sizes need not agree with its tensors.
 */
#include "core/network/ragged.h"
#include "core/report/query.h"

/* Above any tensor, as a group's bounds can be loose, but with room in 64 bits for a split's workspace. */
static const double most_elements = 0x1p48;

static as_status check_layers(const as_network *network, int32_t first, int32_t end, const int64_t *values,
                              as_error *error) {
    for (int32_t i = first; i < end; i++) {
        const as_layer *layer = &network->layers[i];
        int64_t sizes[AS_MAX_SIZES];
        as_layer_sizes(layer, values, sizes);
        if (layer->op->extent(layer, sizes) * (double)as_item_count(network, values) > most_elements) {
            return as_fail(error, AS_INVALID_SIZE, layer->name,
                           "the sizes of layer \"%s\" are negative, or multiply to more than 2^48",
                           layer->name);
        }
    }
    return AS_OK;
}

as_status as_check_extents(const as_network *network, const int64_t *values, as_error *error) {
    return check_layers(network, 0, network->layer_count, values, error);
}

as_status as_check_group_extents(as_arena *scratch, const as_plan *plan, as_error *error) {
    const as_network *network = plan->network;
    int64_t *values = AS_NEW(scratch, int64_t, (size_t)network->exprs.count);
    if (!values) {
        return as_fail_memory(error);
    }
    for (int32_t group = 0; group < plan->group_count; group++) {
        if (plan->samples[group].count > 0) {
            AS_TRY(as_network_evaluate(network, plan->samples[group].axes[0], values, error));
            AS_TRY(as_check_extents(network, values, error));
            for (int32_t stage = 0; stage < network->stage_count; stage++) {
                AS_TRY(as_group_highest(plan, network, stage, group, values, error));
                AS_TRY(check_layers(network, network->stages[stage].first, network->stages[stage].end, values,
                                    error));
            }
        }
    }
    return AS_OK;
}
