/* A file can make hashes collide, so things that a hash finds alike are then compared. */
#include "core/network/identity.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/error.h"
#include "core/base/hash.h"
#include "core/base/integer.h"

typedef struct keyed_index {
    uint64_t key;
    int32_t index;
} keyed_index;

static int compare_keyed(const void *left, const void *right) {
    const keyed_index *a = left;
    const keyed_index *b = right;
    return a->key != b->key ? (a->key < b->key ? -1 : 1) : a->index - b->index;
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

/* The epilogue's constants are left out, since they may be weights, and they do not change a layer's time. */
static uint64_t hash_form(const as_layer *layer) {
    const as_epilogue *epilogue = &layer->epilogue;
    uint64_t hash = as_hash_string(layer->precision, layer->op->name);
    hash = as_hash_bytes(hash, layer->attributes, (size_t)layer->attribute_count * sizeof(int64_t));

    for (int i = 0; i < layer->operand_count; i++) {
        hash = as_hash_word(hash, layer->operands[i] == AS_NONE ? 0 : 1 + (uint64_t)layer->dtypes[i]);
    }
    for (int32_t i = 1; i < epilogue->operation_count; i++) {
        const as_operation *operation = &epilogue->operations[i];
        hash = as_hash_word(hash, (uint64_t)operation->op << 16 | (uint64_t)operation->a << 8 |
                                      (uint64_t)operation->b);
    }
    for (int32_t i = 0; i < epilogue->side_count; i++) {
        hash = as_hash_word(hash, epilogue->sides[i] + (uint64_t)epilogue->pixel_length);
    }
    hash = as_sliced_operands(layer) ? as_hash_bytes(hash, layer->slices, sizeof layer->slices) : hash;
    hash = as_hash_word(hash, (uint64_t)epilogue->out << 8 | (uint64_t)epilogue->out2);
    return as_hash_word(hash, (uint64_t)layer->per_item << 32 | (uint64_t)layer->constant_operands << 1 |
                                  layer->allow_unrepeatable);
}

static uint64_t hash_problem(const as_layer *layer, const uint64_t *expr_hashes) {
    uint64_t hash = hash_form(layer);
    for (int32_t i = 0; i < layer->size_count; i++) {
        hash = as_hash_word(hash, expr_hashes[layer->sizes[i]]);
    }
    return hash;
}

uint64_t as_layer_kernel_hash(const as_layer *layer) {
    uint64_t hash =
        as_hash_word(hash_form(layer), (uint64_t)layer->caller_operands << 1 | layer->sizes_from_table);
    hash = as_hash_bytes(as_hash_word(hash, layer->fixed_mask), layer->fixed, sizeof layer->fixed);
    return as_hash_bytes(hash, layer->epilogue.operations,
                         (size_t)layer->epilogue.operation_count * sizeof(as_operation));
}

/* Compares what hash_form hashes. */
static bool same_form(const as_layer *a, const as_layer *b) {
    const as_epilogue *left = &a->epilogue;
    const as_epilogue *right = &b->epilogue;
    bool same = a->op == b->op && a->precision == b->precision &&
                a->constant_operands == b->constant_operands &&
                a->allow_unrepeatable == b->allow_unrepeatable && a->per_item == b->per_item &&
                memcmp(a->slices, b->slices, sizeof a->slices) == 0 &&
                memcmp(a->attributes, b->attributes, (size_t)a->attribute_count * sizeof(int64_t)) == 0 &&
                as_max(left->operation_count, 1) == as_max(right->operation_count, 1) &&
                left->side_count == right->side_count && left->pixel_length == right->pixel_length &&
                left->out == right->out && left->out2 == right->out2 &&
                memcmp(left->sides, right->sides, (size_t)left->side_count * sizeof *left->sides) == 0;
    for (int i = 0; same && i < AS_OPERAND_COUNT; i++) {
        same = (a->operands[i] == AS_NONE) == (b->operands[i] == AS_NONE) && a->dtypes[i] == b->dtypes[i];
    }
    for (int32_t i = 1; same && i < left->operation_count; i++) {
        same = memcmp(&left->operations[i], &right->operations[i], offsetof(as_operation, x)) == 0;
    }
    return same;
}

bool as_layers_share_kernels(const as_layer *a, const as_layer *b) {
    return same_form(a, b) && a->caller_operands == b->caller_operands &&
           a->sizes_from_table == b->sizes_from_table && a->fixed_mask == b->fixed_mask &&
           memcmp(a->fixed, b->fixed, sizeof a->fixed) == 0 &&
           memcmp(a->epilogue.operations, b->epilogue.operations,
                  (size_t)a->epilogue.operation_count * sizeof(as_operation)) == 0;
}

static bool same_problem(const as_layer *a, const as_layer *b) {
    return same_form(a, b) && memcmp(a->sizes, b->sizes, (size_t)a->size_count * sizeof(as_expr)) == 0;
}

static bool same_shape(const as_tensor *a, const as_tensor *b) {
    return a->dtype == b->dtype && a->rank == b->rank &&
           memcmp(a->dims, b->dims, (size_t)a->rank * sizeof(as_expr)) == 0;
}

static void find_twins(as_network *network, const uint64_t *expr_hashes, keyed_index *order) {
    for (int32_t i = 0; i < network->layer_count; i++) {
        const as_layer *layer = &network->layers[i];
        order[i] = (keyed_index){hash_problem(layer, expr_hashes), i};
        network->fingerprint = as_hash_word(network->fingerprint, order[i].key);
        network->fingerprint = as_hash_bytes(network->fingerprint, layer->operands,
                                             (size_t)layer->operand_count * sizeof *layer->operands);
    }
    qsort(order, (size_t)network->layer_count, sizeof *order, compare_keyed);
    for (int32_t i = 0; i < network->layer_count; i++) {
        as_layer *layer = &network->layers[order[i].index];
        const as_layer *before = i > 0 ? &network->layers[order[i - 1].index] : NULL;
        layer->twin = before && order[i].key == order[i - 1].key && same_problem(before, layer)
                          ? before->twin
                          : order[i].index;
    }
}

static void find_distinct_shapes(as_network *network, const uint64_t *expr_hashes, keyed_index *order) {
    for (int32_t i = 0; i < network->tensor_count; i++) {
        order[i] = (keyed_index){hash_shape(&network->tensors[i], expr_hashes), i};
        network->fingerprint = as_hash_word(network->fingerprint, order[i].key + network->tensors[i].kind);
    }
    qsort(order, (size_t)network->tensor_count, sizeof *order, compare_keyed);
    for (int32_t i = 0; i < network->tensor_count; i++) {
        if (i == 0 || !same_shape(&network->tensors[order[i - 1].index], &network->tensors[order[i].index])) {
            network->distinct_shapes[network->distinct_shape_count++] = order[i].index;
        }
    }
}

/* Finishing has refused those that are fixed and too large. */
static bool is_always_valid(const as_network *network, const as_tensor *tensor) {
    bool is_valid = true;
    for (int32_t d = 0; is_valid && d < tensor->rank; d++) {
        int64_t length;
        is_valid = as_expr_is_constant(&network->exprs, tensor->dims[d], &length) && length > 0;
    }
    return is_valid;
}

static void put_checked_shapes_first(as_network *network) {
    int32_t *shapes = network->distinct_shapes;
    for (int32_t i = 0; i < network->distinct_shape_count; i++) {
        int32_t tensor = shapes[i];
        if (!is_always_valid(network, &network->tensors[tensor])) {
            shapes[i] = shapes[network->checked_shape_count];
            shapes[network->checked_shape_count++] = tensor;
        }
    }
}

static bool list_checked_sizes(as_network *network, as_arena *scratch) {
    bool *is_listed = AS_NEW(scratch, bool, (size_t)network->exprs.count);
    for (int32_t i = 0; is_listed && i < network->checked_shape_count; i++) {
        const as_tensor *tensor = &network->tensors[network->distinct_shapes[i]];
        for (int32_t d = 0; d <= tensor->rank; d++) {
            as_expr size = d < tensor->rank ? tensor->dims[d] : tensor->elements;
            if (!is_listed[size]) {
                as_expr *added =
                    AS_APPEND(&network->arena, network->checked_sizes, network->checked_size_count);
                if (!added) {
                    return false;
                }
                *added = size;
                is_listed[size] = true;
            }
        }
    }
    return is_listed;
}

static void hash_rules(as_network *network, const uint64_t *expr_hashes) {
    for (int32_t i = 0; i < network->rule_count; i++) {
        const as_rule *rule = &network->rules[i];
        uint64_t sides = as_hash_word(expr_hashes[rule->left], expr_hashes[rule->right]);
        network->fingerprint = as_hash_word(network->fingerprint, sides + rule->equal);
    }
}

as_status as_network_identify(as_network *network, as_error *error) {
    as_arena scratch = {0};
    uint64_t *expr_hashes = AS_NEW(&scratch, uint64_t, (size_t)network->exprs.count);
    keyed_index *order =
        AS_NEW(&scratch, keyed_index, (size_t)(network->tensor_count + network->layer_count));
    network->distinct_shapes = AS_NEW(&network->arena, int32_t, (size_t)network->tensor_count);
    bool allocated = expr_hashes && order && network->distinct_shapes;
    if (allocated) {
        hash_exprs(&network->exprs, expr_hashes);
        network->fingerprint = as_hash_word(network->precision, (uint64_t)network->axis_count);
        for (int32_t i = 1; i < network->stage_count; i++) {
            network->fingerprint =
                as_hash_bytes(network->fingerprint, &network->stages[i - 1], sizeof(as_stage));
        }
        hash_rules(network, expr_hashes);
        find_twins(network, expr_hashes, order);
        find_distinct_shapes(network, expr_hashes, order);
        put_checked_shapes_first(network);
        allocated = list_checked_sizes(network, &scratch);
    }
    as_arena_release(&scratch);
    return allocated ? AS_OK : as_fail_memory(error);
}
