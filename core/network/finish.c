/* Checks a built network and derives what the runtime needs from it. */
#include <stdlib.h>
#include <string.h>

#include "core/base/error.h"
#include "core/base/hash.h"
#include "core/network/network.h"

typedef struct keyed_index {
    uint64_t key;
    int32_t index;
} keyed_index;

static int compare_keyed(const void *left, const void *right) {
    const keyed_index *a = left;
    const keyed_index *b = right;
    return a->key != b->key ? (a->key < b->key ? -1 : 1) : a->index - b->index;
}

static bool is_expr(const as_network *network, as_expr expr) {
    return expr >= 0 && expr < network->exprs.count;
}

static as_status finish_tensor(as_network *network, int32_t index, as_error *error) {
    as_tensor *tensor = &network->tensors[index];
    if (tensor->rank < 0 || tensor->rank > AS_MAX_RANK || (unsigned)tensor->dtype > AS_BF16 ||
        (unsigned)tensor->kind > AS_TENSOR_INTERNAL) {
        return as_fail(error, AS_INVALID_MODEL, tensor->name,
                       "tensor \"%s\" must be f32, f16 or bf16, of rank %d at most", tensor->name,
                       AS_MAX_RANK);
    }
    tensor->elements = as_expr_constant(&network->exprs, 1);
    for (int32_t d = 0; d < tensor->rank; d++) {
        if (!is_expr(network, tensor->dims[d])) {
            return as_fail(error, AS_INVALID_MODEL, tensor->name, "dimension %d of \"%s\" is no expression",
                           d, tensor->name);
        }
        tensor->elements = as_expr_binary(&network->exprs, AS_EXPR_MUL, tensor->elements, tensor->dims[d]);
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

static bool link_is_valid(const as_chain *chain, int32_t index) {
    const as_link *link = &chain->links[index];
    if ((unsigned)link->op >= AS_LINK_OP_COUNT || (link->op == AS_LINK_VALUE) != (index == 0)) {
        return false;
    }
    int arity = as_link_op_arity(link->op);
    int32_t a_end = link->op == AS_LINK_SIDE ? chain->side_count : arity > 0 ? index : 1;
    return link->a >= 0 && link->a < a_end && link->b >= 0 && link->b < (arity > 1 ? index : 1);
}

static bool chain_is_valid(const as_layer *layer) {
    const as_chain *chain = &layer->chain;
    if (chain->link_count < 0 || chain->link_count > AS_MAX_LINKS || chain->side_count < 0 ||
        chain->side_count > AS_MAX_SIDES) {
        return false;
    }
    for (int32_t i = 0; i < chain->link_count; i++) {
        if (!link_is_valid(chain, i)) {
            return false;
        }
    }
    for (int32_t i = 0; i < chain->side_count; i++) {
        if (layer->operands[AS_OPERAND_SIDE + i] == AS_NONE || (unsigned)chain->sides[i] > AS_SIDE_CHANNEL) {
            return false;
        }
    }
    int32_t end = chain->link_count ? chain->link_count : 1;
    return chain->out >= 0 && chain->out < end && chain->out2 >= 0 && chain->out2 < end;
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
        if (read_only && (i == AS_OPERAND_OUT || i == AS_OPERAND_OUT2)) {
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

static as_status finish_layer(const as_network *network, as_layer *layer, as_error *error) {
    layer->size_count = count_names(layer->op->sizes, AS_MAX_SIZES);
    layer->attribute_count = count_names(layer->op->attributes, AS_MAX_ATTRIBUTES);
    layer->from_table = network->layer_count > 1;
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
    if (!chain_is_valid(layer) || (unsigned)layer->precision > AS_PRECISION_BF16) {
        return as_fail(error, AS_INVALID_MODEL, layer->name,
                       "layer \"%s\" has an unknown precision, or a chain that reads what it lacks",
                       layer->name);
    }
    return layer->op->validate ? layer->op->validate(layer, error) : AS_OK;
}

/* Hashes of what each expression computes, which do not depend on the order in which they were built. */
static void hash_exprs(const as_exprs *exprs, uint64_t *hashes) {
    for (int32_t i = 0; i < exprs->count; i++) {
        const as_expr_node *node = &exprs->nodes[i];
        hashes[i] = as_hash_word(node->op, (uint64_t)node->value);
        if (node->op > AS_EXPR_AXIS) {
            bool ordered = node->op == AS_EXPR_SUB || node->op == AS_EXPR_DIV || node->op == AS_EXPR_MOD ||
                           node->op == AS_EXPR_LESS;
            hashes[i] = as_hash_word(hashes[i], (ordered ? 3 : 1) * hashes[node->a] + hashes[node->b]);
        }
    }
}

static uint64_t hash_shape(const as_tensor *tensor, const uint64_t *expr_hashes) {
    uint64_t hash = as_hash_word(tensor->dtype, (uint64_t)tensor->rank);
    for (int32_t d = 0; d < tensor->rank; d++) {
        hash = as_hash_word(hash, expr_hashes[tensor->dims[d]]);
    }
    return hash;
}

/* The chain's constants are left out: they may be weights, and they do not change a layer's time. */
static uint64_t hash_form(const as_layer *layer) {
    const as_chain *chain = &layer->chain;
    uint64_t hash = as_hash_string(layer->precision, layer->op->name);
    hash = as_hash_bytes(hash, layer->attributes, (size_t)layer->attribute_count * sizeof(int64_t));

    for (int i = 0; i < AS_OPERAND_COUNT; i++) {
        hash = as_hash_word(hash, layer->operands[i] == AS_NONE ? 0 : 1 + (uint64_t)layer->dtypes[i]);
    }
    for (int32_t i = 1; i < chain->link_count; i++) {
        const as_link *link = &chain->links[i];
        hash = as_hash_word(hash, (uint64_t)link->op << 16 | (uint64_t)link->a << 8 | (uint64_t)link->b);
    }
    for (int32_t i = 0; i < chain->side_count; i++) {
        hash = as_hash_word(hash, chain->sides[i]);
    }
    hash = as_hash_word(hash, (uint64_t)chain->out << 8 | (uint64_t)chain->out2);
    return as_hash_word(hash, (uint64_t)layer->constant_operands << 1 | layer->allow_unrepeatable);
}

static uint64_t hash_problem(const as_layer *layer, const uint64_t *expr_hashes) {
    uint64_t hash = hash_form(layer);
    for (int32_t i = 0; i < layer->size_count; i++) {
        hash = as_hash_word(hash, expr_hashes[layer->sizes[i]]);
    }
    return hash;
}

uint64_t as_layer_kernel_hash(const as_layer *layer) {
    uint64_t hash = as_hash_word(hash_form(layer), (uint64_t)layer->caller_operands << 1 | layer->from_table);
    hash = as_hash_bytes(as_hash_word(hash, layer->fixed_mask), layer->fixed, sizeof layer->fixed);
    return as_hash_bytes(hash, layer->chain.links, (size_t)layer->chain.link_count * sizeof(as_link));
}

static void find_twins(as_network *network, const uint64_t *expr_hashes, keyed_index *order) {
    for (int32_t i = 0; i < network->layer_count; i++) {
        const as_layer *layer = &network->layers[i];
        order[i] = (keyed_index){hash_problem(layer, expr_hashes), i};
        network->fingerprint = as_hash_word(network->fingerprint, order[i].key);
        network->fingerprint = as_hash_bytes(network->fingerprint, layer->operands, sizeof layer->operands);
    }
    qsort(order, (size_t)network->layer_count, sizeof *order, compare_keyed);
    for (int32_t i = 0; i < network->layer_count; i++) {
        bool repeats = i > 0 && order[i].key == order[i - 1].key;
        network->layers[order[i].index].twin =
            repeats ? network->layers[order[i - 1].index].twin : order[i].index;
    }
}

static void find_distinct_shapes(as_network *network, const uint64_t *expr_hashes, keyed_index *order) {
    for (int32_t i = 0; i < network->tensor_count; i++) {
        order[i] = (keyed_index){hash_shape(&network->tensors[i], expr_hashes), i};
        network->fingerprint = as_hash_word(network->fingerprint, order[i].key + network->tensors[i].kind);
    }
    qsort(order, (size_t)network->tensor_count, sizeof *order, compare_keyed);
    for (int32_t i = 0; i < network->tensor_count; i++) {
        if (i == 0 || order[i].key != order[i - 1].key) {
            network->distinct_shapes[network->distinct_shape_count++] = order[i].index;
        }
    }
}

static as_status hash_network(as_network *network, as_error *error) {
    as_arena scratch = {0};
    uint64_t *expr_hashes = AS_NEW(&scratch, uint64_t, (size_t)network->exprs.count);
    keyed_index *order =
        AS_NEW(&scratch, keyed_index, (size_t)(network->tensor_count + network->layer_count));
    network->distinct_shapes = AS_NEW(&network->arena, int32_t, (size_t)network->tensor_count);
    bool allocated = expr_hashes && order && network->distinct_shapes;
    if (allocated) {
        hash_exprs(&network->exprs, expr_hashes);
        network->fingerprint = as_hash_word(network->precision, (uint64_t)network->axis_count);
        find_twins(network, expr_hashes, order);
        find_distinct_shapes(network, expr_hashes, order);
    }
    as_arena_release(&scratch);
    return allocated ? AS_OK : as_fail_memory(error);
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
        AS_TRY(finish_tensor(network, i, error));
    }
    AS_TRY(check_exprs(network, error));
    for (int32_t i = 0; i < network->layer_count; i++) {
        AS_TRY(finish_layer(network, &network->layers[i], error));
    }
    for (int32_t i = 0; i < network->rule_count; i++) {
        const as_rule *rule = &network->rules[i];
        if (!is_expr(network, rule->left) || !is_expr(network, rule->right)) {
            return as_fail(error, AS_INVALID_MODEL, rule->layer, "rule %d compares what is no expression", i);
        }
    }
    return hash_network(network, error);
}
