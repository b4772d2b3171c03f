#include "core/plan/records.h"

#include <inttypes.h>
#include <string.h>

static bool size_is_fixed(const as_layer *layer, int32_t slot) {
    return layer->fixed_mask >> slot & 1;
}

static bool operand_is_callers(const as_layer *layer, int32_t slot) {
    return layer->caller_operands >> slot & 1;
}

static int32_t count_updates(const as_layer *layer) {
    return __builtin_popcount(layer->caller_operands) + layer->size_count -
           __builtin_popcountll(layer->fixed_mask);
}

bool as_layer_is_record(const as_layer *layer) {
    return count_updates(layer) > 0;
}

const char *as_update_key(const as_network *network, const as_update *update) {
    const as_layer_kind *op = network->layers[update->layer].op;
    return update->is_size ? op->sizes[update->slot] : op->operands[update->slot];
}

as_status as_updates_list(as_arena *arena, const as_network *network, as_updates *out, as_error *error) {
    size_t count = 0;
    for (int32_t i = 0; i < network->layer_count; i++) {
        count += (size_t)count_updates(&network->layers[i]);
    }
    *out = (as_updates){.items = AS_NEW(arena, as_update, count),
                        .first = AS_NEW(arena, int32_t, (size_t)network->layer_count + 1)};
    int32_t *input_of_tensor = AS_NEW(arena, int32_t, (size_t)network->tensor_count);
    if (!out->items || !out->first || !input_of_tensor) {
        return as_fail_memory(error);
    }
    for (int32_t i = 0; i < as_first_size_input(network); i++) {
        input_of_tensor[i < network->input_count ? network->inputs[i]
                                                 : network->outputs[i - network->input_count]] = i;
    }
    for (int32_t i = 0; i < network->layer_count; i++) {
        const as_layer *layer = &network->layers[i];
        for (int32_t slot = 0; slot < AS_OPERAND_COUNT; slot++) {
            if (operand_is_callers(layer, slot)) {
                out->items[out->count++] =
                    (as_update){i, false, slot, input_of_tensor[layer->operands[slot]]};
            }
        }
        for (int32_t slot = 0; slot < layer->size_count; slot++) {
            if (!size_is_fixed(layer, slot)) {
                out->items[out->count++] =
                    (as_update){i, true, slot, as_first_size_input(network) + layer->sizes[slot]};
            }
        }
        out->first[i + 1] = out->count;
    }
    return AS_OK;
}

static void write_entry(const as_network *network, const as_updates *updates, int32_t layer,
                        as_json_writer *writer) {
    as_json_open_object(writer, NULL, AS_JSON_INLINE);
    as_json_put_string(writer, "op", network->layers[layer].op->name);
    as_json_open_object(writer, "updates", AS_JSON_INLINE);
    for (int32_t u = updates->first[layer]; u < updates->first[layer + 1]; u++) {
        as_json_open_object(writer, as_update_key(network, &updates->items[u]), AS_JSON_INLINE);
        as_json_put_string(writer, "kind", "input");
        as_json_put_integer(writer, "index", updates->items[u].input);
        as_json_close(writer);
    }
    as_json_close(writer);
    as_json_close(writer);
}

as_status as_update_plan_write_entries(const as_network *network, as_json_writer *writer, as_error *error) {
    as_arena scratch = {0};
    as_updates updates;
    as_status status = as_updates_list(&scratch, network, &updates, error);
    for (int32_t i = 0; i < network->layer_count && status == AS_OK; i++) {
        if (as_layer_is_record(&network->layers[i])) {
            write_entry(network, &updates, i, writer);
        }
    }
    as_arena_release(&scratch);
    return status;
}

static as_status check_form(as_arena *scratch, const as_network *network, const as_json *update_plan,
                            as_error *error) {
    as_record *records = AS_NEW(scratch, as_record, (size_t)network->layer_count);
    int32_t record_count = 0;
    if (!records) {
        return as_fail_memory(error);
    }
    for (int32_t i = 0; i < network->layer_count; i++) {
        const as_layer *layer = &network->layers[i];
        if (!as_layer_is_record(layer)) {
            continue;
        }
        as_record *record = &records[record_count++];
        record->op = layer->op->name;
        record->keys = AS_NEW(scratch, const char *, (size_t)layer->size_count + AS_OPERAND_COUNT);
        if (!record->keys) {
            return as_fail_memory(error);
        }
        for (int32_t slot = 0; slot < layer->size_count; slot++) {
            record->keys[record->key_count++] = layer->op->sizes[slot];
        }
        for (int32_t slot = 0; slot < AS_OPERAND_COUNT; slot++) {
            if (layer->op->operands[slot]) {
                record->keys[record->key_count++] = layer->op->operands[slot];
            }
        }
    }
    return as_updates_validate(update_plan, records, record_count, error);
}

/* Whether a valid source is of that kind, with that integer under `key`. */
static bool source_is(const as_json *source, const char *kind, const char *key, int64_t integer) {
    const as_json *value = as_json_get(source, key);
    return strcmp(as_json_get(source, "kind")->string, kind) == 0 && as_json_is(value, AS_JSON_INTEGER) &&
           value->integer == integer;
}

static bool source_is_null(const as_json *source) {
    const char *kind = as_json_get(source, "kind")->string;
    return strcmp(kind, "none") == 0 ||
           (strcmp(kind, "constant") == 0 && as_json_is_absent(as_json_get(source, "value")));
}

/* The keys that need no update may only say what is so already. */
static as_status check_unneeded(const as_network *network, const as_layer *layer, const as_json *updates,
                                as_error *error) {
    for (int32_t slot = 0; slot < layer->size_count; slot++) {
        const as_json *source =
            size_is_fixed(layer, slot) ? as_json_get(updates, layer->op->sizes[slot]) : NULL;
        if (source && !source_is(source, "constant", "value", layer->fixed[slot]) &&
            !source_is(source, "input", "index", as_first_size_input(network) + layer->sizes[slot])) {
            return as_json_fail(error, AS_UNSAFE_UPDATE, source,
                                "\"%s\" of layer \"%s\" is always %" PRId64
                                ", and may be set to nothing else",
                                source->key, layer->name, layer->fixed[slot]);
        }
    }
    for (int32_t slot = 0; slot < AS_OPERAND_COUNT; slot++) {
        const char *key = layer->op->operands[slot];
        const as_json *source = key && !operand_is_callers(layer, slot) ? as_json_get(updates, key) : NULL;
        bool absent = layer->operands[slot] == AS_NONE;
        if (source && !(absent && source_is_null(source))) {
            return as_json_fail(error, AS_UNSAFE_UPDATE, source, "\"%s\" of layer \"%s\" cannot be set: %s",
                                key, layer->name,
                                absent ? "the layer has no such operand" : "the session owns it");
        }
    }
    return AS_OK;
}

static as_status check_needed(const as_network *network, const as_update *update, const as_json *updates,
                              as_error *error) {
    const char *key = as_update_key(network, update);
    const as_json *source = as_json_get(updates, key);
    if (source && source_is(source, "input", "index", update->input)) {
        return AS_OK;
    }
    return as_json_fail(error, AS_UNSAFE_UPDATE, source ? source : updates,
                        "\"%s\" of layer \"%s\" must be input %d of the call; %s would hand its kernel the "
                        "wrong %s",
                        key, network->layers[update->layer].name, update->input,
                        source ? "any other source" : "leaving it out", update->is_size ? "size" : "pointer");
}

static as_status check_sources(as_arena *scratch, const as_network *network, const as_json *update_plan,
                               as_error *error) {
    as_updates needed;
    AS_TRY(as_updates_list(scratch, network, &needed, error));
    for (int32_t i = 0, entry = 0; i < network->layer_count; i++) {
        if (!as_layer_is_record(&network->layers[i])) {
            continue;
        }
        const as_json *updates = as_json_get(&update_plan->items[entry++], "updates");
        for (int32_t u = needed.first[i]; u < needed.first[i + 1]; u++) {
            AS_TRY(check_needed(network, &needed.items[u], updates, error));
        }
        AS_TRY(check_unneeded(network, &network->layers[i], updates, error));
    }
    return AS_OK;
}

as_status as_update_plan_validate(const as_network *network, const as_json *update_plan, as_error *error) {
    as_arena scratch = {0};
    as_status status = check_form(&scratch, network, update_plan, error);
    if (status == AS_OK) {
        status = check_sources(&scratch, network, update_plan, error);
    }
    as_arena_release(&scratch);
    return status;
}
