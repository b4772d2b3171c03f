#include "core/plan/problem.h"

#include "core/base/dtype.h"
#include "core/base/hash.h"
#include "core/network/ragged.h"

static uint64_t hash_operand(const as_layer *layer, int32_t slot) {
    if (layer->operands[slot] == AS_NONE) {
        return 0;
    }
    return as_hash_string(layer->constant_operands >> slot & 1, as_dtype_name(layer->dtypes[slot]));
}

/* `hashes` are those of the earlier operations. The order of two operands does not change the time. */
static uint64_t hash_operation(const as_layer *layer, const as_operation *operation, const uint64_t *hashes) {
    uint64_t hash = as_hash_string(0, as_elementwise_name(operation->op));
    if (operation->op == AS_EW_SIDE) {
        as_side_kind kind = layer->epilogue.sides[operation->a];
        hash = as_hash_word(hash, kind == AS_SIDE_PIXEL ? kind : kind == AS_SIDE_FULL);
        return as_hash_word(hash, hash_operand(layer, AS_OPERAND_SIDE + operation->a));
    }
    int arity = as_elementwise_arity(operation->op);
    return as_hash_word(hash,
                        (arity > 0 ? hashes[operation->a] : 0) + (arity > 1 ? hashes[operation->b] : 0));
}

static uint64_t hash_epilogue(const as_layer *layer) {
    const as_epilogue *epilogue = &layer->epilogue;
    uint64_t hashes[AS_MAX_OPERATIONS] = {0}; /* the first is the layer's own result */
    for (int32_t i = 1; i < epilogue->operation_count; i++) {
        hashes[i] = hash_operation(layer, &epilogue->operations[i], hashes);
    }
    return as_hash_word(hashes[epilogue->out],
                        layer->operands[AS_OPERAND_OUT2] == AS_NONE ? 0 : hashes[epilogue->out2]);
}

uint64_t as_problem_form(const as_layer *layer) {
    uint64_t hash = as_hash_string(hash_epilogue(layer), layer->op->name);
    hash = as_hash_string(hash, as_precision_name(layer->precision));
    hash = as_hash_bytes(hash, layer->attributes, (size_t)layer->attribute_count * sizeof(int64_t));
    for (int32_t slot = 0; slot < AS_OPERAND_COUNT; slot++) {
        bool is_epilogues = slot >= AS_OPERAND_SIDE && slot < AS_OPERAND_SIDE + AS_MAX_SIDES;
        hash = as_hash_word(hash, is_epilogues ? 0 : hash_operand(layer, slot));
    }
    hash = as_sliced_operands(layer) ? as_hash_bytes(hash, layer->slices, sizeof layer->slices) : hash;
    const bool traits[] = {layer->allow_unrepeatable, layer->sizes_from_table, layer->cache_is_warm};
    return as_hash_word(as_hash_bytes(hash, traits, sizeof traits), layer->fixed_mask);
}

/* `keys` and `forms` are by layer. */
static as_status key_group(const as_network *network, const as_group_samples *samples, const uint64_t *forms,
                           int64_t *values, uint64_t *keys, as_error *error) {
    for (int32_t sample = 0; sample < samples->count; sample++) {
        AS_TRY(as_network_evaluate(network, samples->axes[sample], values, error));
        for (int32_t i = 0; i < network->layer_count; i++) {
            const as_layer *layer = &network->layers[i];
            int64_t sizes[AS_MAX_SIZES];
            as_layer_sizes(layer, values, sizes);
            keys[i] = as_hash_bytes(keys[i] + forms[i], sizes, (size_t)layer->size_count * sizeof *sizes);
            keys[i] =
                layer->per_item ? as_hash_word(keys[i], (uint64_t)as_item_count(network, values)) : keys[i];
        }
    }
    return AS_OK;
}

as_status as_problem_keys(as_arena *arena, const as_plan *plan, const uint64_t **out, as_error *error) {
    const as_network *network = plan->network;
    size_t layer_count = (size_t)network->layer_count;
    uint64_t *keys = AS_NEW(arena, uint64_t, (size_t)plan->group_count * layer_count);
    uint64_t *forms = AS_NEW(arena, uint64_t, layer_count);
    int64_t *values = AS_NEW(arena, int64_t, (size_t)network->exprs.count);
    if (!keys || !forms || !values) {
        return as_fail_memory(error);
    }
    for (size_t i = 0; i < layer_count; i++) {
        forms[i] = as_problem_form(&network->layers[i]);
    }
    for (int32_t group = 0; group < plan->group_count; group++) {
        AS_TRY(key_group(network, &plan->samples[group], forms, values, keys + (size_t)group * layer_count,
                         error));
    }
    *out = keys;
    return AS_OK;
}
