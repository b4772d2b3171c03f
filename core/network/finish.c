/* Checks a built network and derives what the runtime needs from it. */
#include <string.h>

#include "core/base/dtype.h"
#include "core/base/error.h"
#include "core/network/identity.h"
#include "core/network/ragged.h"

static bool is_expr(const as_network *network, as_expr expr) {
    return expr >= 0 && expr < network->exprs.count;
}

/* Whether it is too large even when each dimension that is free is 1. */
static bool is_always_too_large(const as_network *network, const as_tensor *tensor) {
    double bytes = (double)as_dtype_bytes(tensor->dtype);
    for (int32_t d = 0; d < tensor->rank; d++) {
        int64_t length = 1;
        as_expr_is_constant(&network->exprs, tensor->dims[d], &length);
        bytes *= (double)length;
    }
    return bytes > (double)AS_MAX_TENSOR_BYTES;
}

static as_status count_elements(as_network *network, as_tensor *tensor, as_error *error) {
    if (tensor->rank < 0 || tensor->rank > AS_MAX_RANK) {
        return as_fail(error, AS_INVALID_MODEL, tensor->name, "tensor \"%s\" must be of rank %d at most",
                       tensor->name, AS_MAX_RANK);
    }
    tensor->elements = as_expr_constant(&network->exprs, 1);
    for (int32_t d = 0; d < tensor->rank; d++) {
        if (!is_expr(network, tensor->dims[d])) {
            return as_fail(error, AS_INVALID_MODEL, tensor->name, "dimension %d of \"%s\" is no expression",
                           d, tensor->name);
        }
        tensor->elements = as_expr_binary(&network->exprs, AS_EXPR_MUL, tensor->elements, tensor->dims[d]);
    }
    return AS_OK;
}

static as_status finish_tensor(as_network *network, int32_t index, as_error *error) {
    const as_tensor *tensor = &network->tensors[index];
    if (!as_dtype_suits_networks(tensor->dtype) || (unsigned)tensor->kind > AS_TENSOR_INTERNAL) {
        return as_fail(error, AS_INVALID_MODEL, tensor->name,
                       "tensor \"%s\" must be f32, f16, bf16, bool, i8, u8, i32, u32 or i64", tensor->name);
    }
    if (is_always_too_large(network, tensor)) {
        return as_fail(error, AS_LIMIT_EXCEEDED, tensor->name,
                       "\"%.200s\" is too large: a tensor may have at most 2^42 bytes", tensor->name);
    }
    if (tensor->kind > AS_TENSOR_OUTPUT) {
        return AS_OK;
    }
    int32_t *port = tensor->kind == AS_TENSOR_INPUT
                        ? AS_APPEND(&network->arena, network->inputs, network->input_count)
                        : AS_APPEND(&network->arena, network->outputs, network->output_count);
    if (!port) {
        return as_fail_memory(error);
    }
    *port = index;
    return AS_OK;
}

static bool operation_is_valid(const as_epilogue *epilogue, int32_t index) {
    const as_operation *operation = &epilogue->operations[index];
    if ((unsigned)operation->op >= AS_EW_COUNT || (operation->op == AS_EW_VALUE) != (index == 0)) {
        return false;
    }
    int arity = as_elementwise_arity(operation->op);
    int32_t a_end = operation->op == AS_EW_SIDE ? epilogue->side_count : arity > 0 ? index : 1;
    return operation->a >= 0 && operation->a < a_end && operation->b >= 0 &&
           operation->b < (arity > 1 ? index : 1);
}

static bool epilogue_is_valid(const as_layer *layer) {
    const as_epilogue *epilogue = &layer->epilogue;
    if (epilogue->operation_count < 0 || epilogue->operation_count > AS_MAX_OPERATIONS ||
        epilogue->side_count < 0 || epilogue->side_count > AS_MAX_SIDES) {
        return false;
    }
    for (int32_t i = 0; i < epilogue->operation_count; i++) {
        if (!operation_is_valid(epilogue, i)) {
            return false;
        }
    }
    for (int32_t i = 0; i < epilogue->side_count; i++) {
        if (layer->operands[AS_OPERAND_SIDE + i] == AS_NONE || (unsigned)epilogue->sides[i] > AS_SIDE_PIXEL ||
            (epilogue->sides[i] == AS_SIDE_PIXEL && epilogue->pixel_length < 1)) {
            return false;
        }
    }
    int32_t end = epilogue->operation_count ? epilogue->operation_count : 1;
    return epilogue->out >= 0 && epilogue->out < end && epilogue->out2 >= 0 && epilogue->out2 < end;
}

static as_status check_number_types(const as_layer *layer, as_error *error) {
    bool in_integers = layer->op->computes_in_integers;
    for (int32_t i = 0; i < layer->epilogue.operation_count; i++) {
        as_elementwise op = layer->epilogue.operations[i].op;
        if (!(in_integers ? as_elementwise_takes_integers(op) : as_elementwise_takes_floats(op))) {
            return as_fail(error, AS_INVALID_MODEL, layer->name,
                           "%s: %s computes in %s, for which \"%s\" is not defined", layer->name,
                           layer->op->name, in_integers ? "integers" : "floats", as_elementwise_name(op));
        }
    }
    return AS_OK;
}

static as_status finish_operands(const as_network *network, as_layer *layer, as_error *error) {
    layer->caller_operands = layer->constant_operands = 0;
    for (int i = 0; i < AS_OPERAND_COUNT; i++) {
        int32_t index = layer->operands[i];
        layer->dtypes[i] = AS_F32;
        if (index == AS_NONE && i != AS_OPERAND_OUT) {
            continue;
        }
        if (index < 0 || index >= network->tensor_count || !layer->op->operands[i]) {
            return as_fail(error, AS_INVALID_MODEL, layer->name,
                           "operand %d of layer \"%s\" is no tensor of %s", i, layer->name, layer->op->name);
        }
        const as_tensor *tensor = &network->tensors[index];
        bool read_only = tensor->kind == AS_TENSOR_INPUT || tensor->kind == AS_TENSOR_CONSTANT;
        if (read_only && as_layer_writes(layer, i)) {
            return as_fail(error, AS_INVALID_MODEL, layer->name,
                           "layer \"%s\" writes to the read-only \"%s\"", layer->name, tensor->name);
        }
        layer->dtypes[i] = tensor->dtype;
        layer->caller_operands |= (uint32_t)(tensor->kind <= AS_TENSOR_OUTPUT) << i;
        layer->constant_operands |= (uint32_t)(tensor->kind == AS_TENSOR_CONSTANT) << i;
    }
    return AS_OK;
}

static int32_t count_names(const char *const *names, int32_t capacity) {
    int32_t count = 0;
    while (count < capacity && names[count]) {
        count++;
    }
    return count;
}

static int32_t count_slots(const as_layer_kind *kind) {
    int32_t count = AS_OPERAND_COUNT;
    while (count > AS_OPERAND_EXTRA && !kind->operands[count - 1]) {
        count--;
    }
    return count;
}

static as_status finish_layer(const as_network *network, as_layer *layer, as_error *error) {
    layer->operand_count = count_slots(layer->op);
    layer->size_count = count_names(layer->op->sizes, AS_MAX_SIZES);
    layer->attribute_count = count_names(layer->op->attributes, AS_MAX_ATTRIBUTES);
    layer->sizes_from_table = network->sizes_from_table;
    layer->cache_is_warm = !as_network_is_one_layer(network);
    layer->fixed_mask = 0;
    memset(layer->fixed, 0, sizeof layer->fixed);
    for (int32_t i = 0; i < layer->size_count; i++) {
        if (!is_expr(network, layer->sizes[i])) {
            return as_fail(error, AS_INVALID_MODEL, layer->name,
                           "size \"%s\" of layer \"%s\" is no expression", layer->op->sizes[i], layer->name);
        }
        layer->fixed_mask |= (uint64_t)as_expr_is_constant(&network->exprs, layer->sizes[i], &layer->fixed[i])
                             << i;
    }
    AS_TRY(finish_operands(network, layer, error));
    if (!epilogue_is_valid(layer) || (unsigned)layer->precision > AS_PRECISION_BF16) {
        return as_fail(error, AS_INVALID_MODEL, layer->name,
                       "layer \"%s\" has an unknown precision, or an epilogue that reads what it lacks",
                       layer->name);
    }
    AS_TRY(check_number_types(layer, error));
    return layer->op->validate ? layer->op->validate(layer, error) : AS_OK;
}

static as_status check_exprs(const as_network *network, as_error *error) {
    if (network->exprs.count >= AS_MAX_EXPRS) {
        return as_fail(error, AS_LIMIT_EXCEEDED, "", "a network may have at most %d size expressions",
                       AS_MAX_EXPRS);
    }
    return network->exprs.failed ? as_fail_memory(error) : AS_OK;
}

as_status as_network_finish(as_network *network, as_error *error) {
    AS_TRY(check_exprs(network, error));
    for (int32_t i = 0; i < network->tensor_count; i++) {
        AS_TRY(count_elements(network, &network->tensors[i], error));
    }
    AS_TRY(check_exprs(network, error));
    return as_network_finish_counted(network, error);
}

as_status as_network_finish_counted(as_network *network, as_error *error) {
    for (int32_t i = 0; i < network->tensor_count; i++) {
        AS_TRY(finish_tensor(network, i, error));
    }
    network->sizes_from_table = network->layer_count > 1 || network->is_ragged;
    for (int32_t i = 0; i < network->layer_count; i++) {
        AS_TRY(finish_layer(network, &network->layers[i], error));
        network->takes_seed |= network->layers[i].op->takes_seed;
    }
    for (int32_t i = 0; i < network->rule_count; i++) {
        const as_rule *rule = &network->rules[i];
        if (!is_expr(network, rule->left) || !is_expr(network, rule->right)) {
            return as_fail(error, AS_INVALID_MODEL, rule->layer, "rule %d compares what is no expression", i);
        }
    }
    AS_TRY(as_network_finish_stages(network, error));
    AS_TRY(as_network_finish_ragged(network, error));
    return as_network_identify(network, error);
}
