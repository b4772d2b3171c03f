#include "core/network/stages.h"

#include "core/base/error.h"
#include "core/base/integer.h"

as_status as_network_end_stage(as_network *network, int32_t end, int32_t sizes, as_error *error) {
    if (network->stage_count == AS_MAX_STAGES) {
        return as_fail(error, AS_LIMIT_EXCEEDED, network->name, "a network may have at most %d stages",
                       AS_MAX_STAGES);
    }
    as_stage *stage = &network->stages[network->stage_count++ - 1];
    stage->end = end;
    stage->sizes = sizes;
    return AS_OK;
}

/* The first stage that knows the tensor's shape. */
static int32_t shape_stage(const as_network *network, const as_tensor *tensor) {
    int32_t stage = 0;
    for (int32_t d = 0; d < tensor->rank; d++) {
        stage = (int32_t)as_max(stage, network->expr_stages[tensor->dims[d]]);
    }
    return stage;
}

/* How many axes the tensor holds, or 0 if it is no list of them. */
static int32_t count_sizes(const as_network *network, int32_t index) {
    const as_tensor *tensor = &network->tensors[index];
    int64_t count = 0;
    bool suits = tensor->kind == AS_TENSOR_INTERNAL && tensor->dtype == AS_I64 && tensor->rank == 1 &&
                 as_expr_is_constant(&network->exprs, tensor->dims[0], &count);
    return suits && count > 0 && count <= AS_MAX_AXES ? (int32_t)count : 0;
}

static as_status link_stages(as_network *network, as_error *error) {
    network->stages[0].axis_count = as_given_axis_count(network);
    network->stages[as_last_stage(network)].end = network->layer_count;
    network->stages[as_last_stage(network)].sizes = AS_NONE;
    for (int32_t i = 0; i < as_last_stage(network); i++) {
        const as_stage *stage = &network->stages[i];
        as_stage *next = &network->stages[i + 1];
        next->first = stage->end;
        next->axis_count = stage->axis_count + count_sizes(network, stage->sizes);
        if (next->first >= next->end || next->axis_count == stage->axis_count ||
            next->axis_count > network->axis_count) {
            return as_fail(
                error, AS_INVALID_MODEL, "",
                "stage %d must have layers before and after its end, and leave the next axes in an "
                "internal list of i64",
                i);
        }
    }
    return AS_OK;
}

/* `stage_count` for one that no stage reads, as it is another variant's. */
static uint8_t axis_stage(const as_network *network, int64_t axis) {
    uint8_t stage = 0;
    while (stage < network->stage_count && axis >= network->stages[stage].axis_count) {
        stage++;
    }
    return stage;
}

static void date_exprs(as_network *network) {
    uint8_t *stages = network->expr_stages;
    for (int32_t i = 0; i < network->exprs.count; i++) {
        const as_expr_node *node = &network->exprs.nodes[i];
        stages[i] = node->op == AS_EXPR_CONSTANT ? 0
                    : node->op == AS_EXPR_AXIS   ? axis_stage(network, node->value)
                                                 : (uint8_t)as_max(stages[node->a], stages[node->b]);
    }
}

static void note_use(as_tensor *tensor, int32_t stage) {
    tensor->first_stage = (int32_t)as_min(tensor->first_stage, stage);
    tensor->last_stage = (int32_t)as_max(tensor->last_stage, stage);
}

/* The caller makes room for the outputs once all sizes are known, so only the last stage has them. */
static as_status date_layer(as_network *network, as_layer *layer, int32_t stage, as_error *error) {
    bool can_run = true;
    layer->stage = stage;
    for (int32_t i = 0; i < layer->size_count; i++) {
        can_run = can_run && network->expr_stages[layer->sizes[i]] <= stage;
    }
    for (int i = 0; i < AS_OPERAND_COUNT; i++) {
        if (layer->operands[i] != AS_NONE) {
            as_tensor *tensor = &network->tensors[layer->operands[i]];
            note_use(tensor, stage);
            can_run = can_run && shape_stage(network, tensor) <= stage &&
                      (tensor->kind != AS_TENSOR_OUTPUT || stage == as_last_stage(network));
        }
    }
    return can_run ? AS_OK
                   : as_fail(error, AS_INVALID_MODEL, layer->name,
                             "layer \"%s\" is in stage %d, but needs a size or an output of a later one",
                             layer->name, stage);
}

as_status as_network_finish_stages(as_network *network, as_error *error) {
    AS_TRY(link_stages(network, error));
    network->expr_stages = AS_NEW(&network->arena, uint8_t, (size_t)network->exprs.count);
    if (!network->expr_stages) {
        return as_fail_memory(error);
    }
    date_exprs(network);
    for (int32_t i = 0; i < network->tensor_count; i++) {
        network->tensors[i].first_stage = as_last_stage(network);
        network->tensors[i].last_stage = 0;
    }
    for (int32_t stage = 0; stage < network->stage_count; stage++) {
        for (int32_t i = network->stages[stage].first; i < network->stages[stage].end; i++) {
            AS_TRY(date_layer(network, &network->layers[i], stage, error));
        }
    }
    return AS_OK;
}
