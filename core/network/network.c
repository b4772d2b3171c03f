/* Building a network. finish.c checks it. */
#include "core/network/network.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/text.h"

/* Many layers, tensors and rules may be named after one node, so a name that is only for people is cut. */
enum {
    MAX_LABEL_BYTES = 255
};

static bool copy_text(as_network *network, const char **text, size_t most_bytes) {
    const char *whole = *text ? *text : "";
    size_t bytes = 0;
    while (bytes < most_bytes && whole[bytes]) {
        bytes++;
    }
    while (bytes > 0 && (whole[bytes] & 0xC0) == 0x80) {
        bytes--;
    }
    *text = as_arena_string(&network->arena, whole, bytes);
    return *text != NULL;
}

static bool copy_name(as_network *network, const char **name) {
    return copy_text(network, name, SIZE_MAX);
}

static bool copy_label(as_network *network, const char **label) {
    return copy_text(network, label, MAX_LABEL_BYTES);
}

as_status as_check_precision(as_precision precision, as_error *error) {
    if ((unsigned)precision > AS_PRECISION_BF16) {
        return as_fail(error, AS_INVALID_ARGUMENT, "precision", "%d is not an as_precision", (int)precision);
    }
    return AS_OK;
}

as_status as_network_new(const char *name, as_precision precision, as_network **out, as_error *error) {
    *out = NULL;
    AS_TRY(as_check_precision(precision, error));
    as_network *network = calloc(1, sizeof *network);
    if (!network) {
        return as_fail_memory(error);
    }
    network->exprs.arena = &network->arena;
    network->precision = precision;
    network->stage_count = 1;
    network->name = name;
    if (!copy_name(network, &network->name)) {
        as_network_free(network);
        return as_fail_memory(error);
    }
    *out = network;
    return AS_OK;
}

void as_network_free(as_network *network) {
    while (network) {
        as_network *next = network->next_variant;
        as_network_free(network->ragged);
        if (network->source) {
            network->release_source(network->source);
        }
        as_arena_release(&network->arena);
        free(network);
        network = next;
    }
}

as_status as_network_add_axis(as_network *network, const char *name, as_expr *out, as_error *error) {
    if (network->axis_count == AS_MAX_AXES) {
        return as_fail(error, AS_LIMIT_EXCEEDED, name, "a network may have at most %d free axes",
                       AS_MAX_AXES);
    }
    for (int32_t i = 0; i < network->axis_count; i++) {
        if (strcmp(network->axes[i], name) == 0) {
            return as_fail(error, AS_INVALID_MODEL, name, "the axis \"%s\" is declared twice", name);
        }
    }
    *out = as_expr_axis(&network->exprs, network->axis_count);
    if (*out == AS_NONE || !copy_name(network, &name)) {
        return as_fail_memory(error);
    }
    network->axes[network->axis_count++] = name;
    return AS_OK;
}

int32_t as_network_find_axis(const as_network *network, const char *name, as_error *error) {
    as_text known = {0};
    for (int32_t i = 0; i < network->axis_count; i++) {
        if (strcmp(network->axes[i], name) == 0) {
            as_text_release(&known);
            return i;
        }
        as_text_print(&known, "%s%s", i ? ", " : "", network->axes[i]);
    }
    as_error_set(error, AS_INVALID_ARGUMENT, name, "the network has no axis \"%s\"; it has %s", name,
                 known.data ? known.data : "none");
    as_text_release(&known);
    return AS_NONE;
}

as_status as_network_add_tensor(as_network *network, const as_tensor *tensor, int32_t *out, as_error *error) {
    if (network->tensor_count == AS_MAX_TENSORS) {
        return as_fail(error, AS_LIMIT_EXCEEDED, tensor->name, "a network may have at most %d tensors",
                       AS_MAX_TENSORS);
    }
    as_tensor copy = *tensor;
    as_tensor *added = AS_APPEND(&network->arena, network->tensors, network->tensor_count);
    if (!added || !(copy.kind <= AS_TENSOR_OUTPUT ? copy_name : copy_label)(network, &copy.name)) {
        return as_fail_memory(error);
    }
    *added = copy;
    *out = network->tensor_count - 1;
    return AS_OK;
}

as_layer as_layer_blank(const as_layer_kind *op, as_precision precision) {
    as_layer layer = {.op = op, .precision = precision};
    for (int i = 0; i < AS_OPERAND_COUNT; i++) {
        layer.operands[i] = AS_NONE;
    }
    return layer;
}

as_status as_network_add_layer(as_network *network, const as_layer *layer, as_error *error) {
    if (network->layer_count == AS_MAX_LAYERS) {
        return as_fail(error, AS_LIMIT_EXCEEDED, layer->name, "a network may have at most %d layers",
                       AS_MAX_LAYERS);
    }
    as_layer *added = AS_APPEND(&network->arena, network->layers, network->layer_count);
    if (!added) {
        return as_fail_memory(error);
    }
    *added = *layer;
    return copy_label(network, &added->name) && copy_label(network, &added->fused) ? AS_OK
                                                                                   : as_fail_memory(error);
}

as_status as_network_add_rule(as_network *network, const as_rule *rule, as_error *error) {
    as_rule *added = AS_APPEND(&network->arena, network->rules, network->rule_count);
    if (!added) {
        return as_fail_memory(error);
    }
    *added = *rule;
    return copy_label(network, &added->layer) && copy_label(network, &added->text) ? AS_OK
                                                                                   : as_fail_memory(error);
}

void as_layer_sizes(const as_layer *layer, const int64_t *values, int64_t *sizes) {
    for (int32_t i = 0; i < layer->size_count; i++) {
        sizes[i] = values[layer->sizes[i]];
    }
}

double as_layer_flops(const as_layer *layer, const int64_t *values) {
    int64_t sizes[AS_MAX_SIZES];
    as_layer_sizes(layer, values, sizes);
    return layer->op->flops ? layer->op->flops(layer, sizes) : 0;
}

double as_layer_bytes(const as_network *network, const as_layer *layer, const int64_t *values) {
    double bytes = 0;
    for (int i = 0; i < AS_OPERAND_COUNT; i++) {
        if (layer->operands[i] != AS_NONE) {
            const as_tensor *tensor = &network->tensors[layer->operands[i]];
            as_slice slice = as_layer_slice(layer, i);
            double share = slice.length ? (double)slice.length / slice.pitch : 1;
            bytes += share * (double)values[tensor->elements] * (double)as_dtype_bytes(tensor->dtype);
        }
    }
    return bytes;
}
