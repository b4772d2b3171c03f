/* Where each size, pointer and offset has its word in the table that kernels read. */
#include "core/dispatch/internal.h"

static int32_t find_offset_word(as_dispatch *dispatch, int32_t index) {
    const as_tensor *tensors = dispatch->network->tensors;
    int32_t at = 0;
    for (; at < dispatch->offset_count; at++) {
        const as_tensor *other = &tensors[dispatch->offset_tensors[at]];
        if (other->elements == tensors[index].elements && other->dtype == tensors[index].dtype) {
            break;
        }
    }
    if (at == dispatch->offset_count) {
        dispatch->offset_tensors[dispatch->offset_count++] = index;
    }
    return as_first_offset_word(dispatch) + at;
}

static as_status lay_out_rows(as_dispatch *dispatch, as_error *error) {
    const as_network *network = dispatch->network;
    dispatch->table_sums = AS_NEW(&dispatch->arena, bool, (size_t)dispatch->table_words);
    dispatch->offset_tensors = AS_NEW(&dispatch->arena, int32_t, (size_t)network->tensor_count);
    dispatch->offset_words = AS_NEW(&dispatch->arena, int32_t, (size_t)network->tensor_count);
    dispatch->needs = AS_NEW(&dispatch->arena, int64_t, (size_t)as_table_slot(network) + 1);
    if (!dispatch->table_sums || !dispatch->offset_tensors || !dispatch->offset_words || !dispatch->needs) {
        return as_fail_memory(error);
    }
    for (int32_t i = 0; i < dispatch->updates.count; i++) {
        const as_update *update = &dispatch->updates.items[i];
        dispatch->table_sums[dispatch->update_places[i]] |=
            update->is_size && !network->layers[update->layer].per_item;
    }
    for (int32_t i = 0; i < network->tensor_count; i++) {
        bool is_internal = network->tensors[i].kind == AS_TENSOR_INTERNAL;
        dispatch->offset_words[i] = is_internal ? find_offset_word(dispatch, i) : AS_ROW_ZERO;
    }
    return AS_OK;
}

as_status as_dispatch_lay_out_table(as_dispatch *dispatch, as_error *error) {
    const as_network *network = dispatch->network;
    const as_updates *updates = &dispatch->updates;
    int32_t *places = AS_NEW(&dispatch->arena, int32_t, (size_t)as_call_input_count(network)); /* plus one */
    dispatch->table_inputs = AS_NEW(&dispatch->arena, int32_t, (size_t)updates->count + 1);
    dispatch->update_places = AS_NEW(&dispatch->arena, int32_t, (size_t)updates->count);
    if (!places || !dispatch->table_inputs || !dispatch->update_places) {
        return as_fail_memory(error);
    }
    for (int32_t i = 0; i < updates->count && network->sizes_from_table; i++) {
        int32_t input = updates->items[i].input;
        if (places[input] == 0) {
            dispatch->table_inputs[dispatch->table_words++] = input;
            places[input] = dispatch->table_words;
        }
        dispatch->update_places[i] = places[input] - 1;
    }
    if (network->sizes_from_table && network->takes_seed) {
        dispatch->table_inputs[dispatch->table_words++] = AS_NONE;
    }
    if (network->is_ragged) {
        return lay_out_rows(dispatch, error);
    }
    if (dispatch->table_words > AS_MAX_TABLE_WORDS) {
        return as_fail(error, AS_LIMIT_EXCEEDED, network->name,
                       "the network has %d distinct sizes that change; the limit is %d",
                       dispatch->table_words, AS_MAX_TABLE_WORDS);
    }
    dispatch->placement.capacities[as_table_slot(network)] =
        dispatch->table_words * (int64_t)sizeof(uint64_t);
    return AS_OK;
}
