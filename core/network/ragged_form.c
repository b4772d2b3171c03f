#include "core/network/ragged_form.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/error.h"

static const char *const ragged_axes[AS_RAGGED_AXES] = {AS_ITEM_COUNT, AS_TOTAL_SIZE};

typedef struct copier {
    const as_network *from;
    as_network *to;
    as_expr *exprs; /* the copy of each */
    as_expr item_count;
} copier;

bool as_network_can_be_ragged(const as_network *network) {
    bool can = network->axis_count + AS_RAGGED_AXES <= AS_MAX_AXES;
    for (int32_t i = 0; i < network->axis_count * AS_RAGGED_AXES; i++) {
        can = can && strcmp(network->axes[i / AS_RAGGED_AXES], ragged_axes[i % AS_RAGGED_AXES]) != 0;
    }
    return can;
}

static as_status copy_axes(copier *copy, as_error *error) {
    const as_network *from = copy->from;
    int32_t given = as_given_axis_count(from);
    for (int32_t i = 0; i < from->axis_count + AS_RAGGED_AXES; i++) {
        bool is_new = i >= given && i < given + AS_RAGGED_AXES;
        int32_t old = i < given ? i : i - AS_RAGGED_AXES;
        as_expr added;
        AS_TRY(
            as_network_add_axis(copy->to, is_new ? ragged_axes[i - given] : from->axes[old], &added, error));
        copy->to->axis_sources[i] = is_new ? (as_axis_source){0} : from->axis_sources[old];
        copy->item_count = i == given ? added : copy->item_count;
    }
    copy->to->data_axis_count = from->data_axis_count;
    copy->to->streaming = from->streaming;
    copy->to->is_ragged = true;
    copy->to->size_axes = (uint16_t)as_given_length_axes(from);
    return AS_OK;
}

static void copy_exprs(const copier *copy) {
    as_exprs *exprs = &copy->to->exprs;
    int32_t given = as_given_axis_count(copy->from);
    for (int32_t i = 0; i < copy->from->exprs.count; i++) {
        const as_expr_node *node = &copy->from->exprs.nodes[i];
        copy->exprs[i] =
            node->op == AS_EXPR_CONSTANT ? as_expr_constant(exprs, node->value)
            : node->op == AS_EXPR_AXIS
                ? as_expr_axis(exprs, (int)node->value + (node->value < given ? 0 : AS_RAGGED_AXES))
                : as_expr_binary(exprs, node->op, copy->exprs[node->a], copy->exprs[node->b]);
    }
}

/* The items of each operand must lie end to end, which the caller's do not, and only weights may be shared.
 */
static bool may_join(const as_layer *layer) {
    bool may = layer->op->join && layer->has_whole_operands && !layer->caller_operands;
    for (int i = 0; i < layer->operand_count; i++) {
        int side = i - AS_OPERAND_SIDE;
        bool is_weights = i == AS_OPERAND_B || (side >= 0 && side < layer->epilogue.side_count &&
                                                layer->epilogue.sides[side] == AS_SIDE_CHANNEL);
        may = may && (layer->operands[i] == AS_NONE || is_weights == (layer->constant_operands >> i & 1));
    }
    return may;
}

static as_status copy_layer(const copier *copy, as_layer layer, as_error *error) {
    for (int32_t i = 0; i < layer.size_count; i++) {
        layer.sizes[i] = copy->exprs[layer.sizes[i]];
    }
    layer.per_item = !(may_join(&layer) && layer.op->join(&copy->to->exprs, copy->item_count, &layer));
    return as_network_add_layer(copy->to, &layer, error);
}

static as_status copy_parts(copier *copy, as_error *error) {
    const as_network *from = copy->from;
    AS_TRY(copy_axes(copy, error));
    copy_exprs(copy);
    for (int32_t i = 0; i < from->tensor_count; i++) {
        as_tensor tensor = from->tensors[i];
        int32_t index;
        for (int32_t d = 0; d < tensor.rank; d++) {
            tensor.dims[d] = copy->exprs[tensor.dims[d]];
        }
        AS_TRY(as_network_add_tensor(copy->to, &tensor, &index, error));
    }
    for (int32_t i = 0; i < from->layer_count; i++) {
        AS_TRY(copy_layer(copy, from->layers[i], error));
    }
    for (int32_t i = 0; i < from->rule_count; i++) {
        as_rule rule = from->rules[i];
        rule.left = copy->exprs[rule.left];
        rule.right = copy->exprs[rule.right];
        AS_TRY(as_network_add_rule(copy->to, &rule, error));
    }
    for (int32_t i = 0; i < as_last_stage(from); i++) {
        AS_TRY(as_network_end_stage(copy->to, from->stages[i].end, from->stages[i].sizes, error));
    }
    return as_network_finish(copy->to, error);
}

static as_status copy_variant(const as_network *from, as_network **out, as_error *error) {
    AS_TRY(as_network_new(from->name, from->precision, out, error));
    copier copy = {from, *out, calloc((size_t)from->exprs.count + 1, sizeof(as_expr)), AS_NONE};
    as_status status = copy.exprs ? copy_parts(&copy, error) : as_fail_memory(error);
    free(copy.exprs);
    return status;
}

as_status as_network_make_ragged(const as_network *network, as_network **out, as_error *error) {
    *out = NULL;
    if (!as_network_can_be_ragged(network)) {
        return as_fail(error, AS_UNSUPPORTED, network->name,
                       "for ragged batches a network may have at most %d axes, and none named %s or %s",
                       AS_MAX_AXES - AS_RAGGED_AXES, AS_ITEM_COUNT, AS_TOTAL_SIZE);
    }
    as_status status = AS_OK;
    for (as_network **end = out; network && status == AS_OK; network = network->next_variant) {
        status = copy_variant(network, end, error);
        end = *end ? &(*end)->next_variant : end;
    }
    if (status != AS_OK) {
        as_network_free(*out);
        *out = NULL;
    }
    return status;
}
