/* Turning a schedule's nodes into launches: their kernels, their weights and their arguments. */
#include <stdlib.h>
#include <string.h>

#include "core/dispatch/grid.h"
#include "native/runtime/session/session.h"

bool as_session_is_bound(const as_session *session, const as_schedule *schedule) {
    return schedule->id < session->binding_count && session->bindings[schedule->id].is_complete;
}

static as_status bind_layer(as_session *session, const as_schedule *schedule, int32_t index,
                            const as_module_request *request, as_binding *binding, as_error *error) {
    const as_layer *layer = &session->network->layers[index];
    const as_scheduled_layer *scheduled = &schedule->layers[index];
    if (!request->module) {
        return as_fail(error, request->error.status, layer->name, "layer \"%s\": %s", layer->name,
                       request->error.message);
    }
    if (!as_prepares_once(layer, &scheduled->recipe)) {
        return AS_OK;
    }
    as_kernel *kernel;
    AS_TRY(session->device->ops->kernel(session->device, request->module, scheduled->recipe.steps[0].entry,
                                        &kernel, error));
    return as_residency_prepared(session->weights, layer, &scheduled->choice.variant, &scheduled->recipe,
                                 kernel, &binding->prepared[index], error);
}

/* `requests` are for the layers of its stage. A binding that failed keeps its arrays for the next attempt. */
static as_status bind_schedule(as_session *session, const as_schedule *schedule,
                               const as_module_request *requests, as_error *error) {
    as_device *device = session->device;
    as_binding *binding = &session->bindings[schedule->id];
    if (!binding->kernels || !binding->prepared) {
        size_t layer_count = (size_t)session->network->layer_count;
        binding->kernels = (as_kernel **)as_arena_allocate(&session->host, (size_t)schedule->node_count,
                                                           sizeof(as_kernel *));
        binding->prepared = (void **)as_arena_allocate(&session->host, layer_count, sizeof(void *));
    }
    if (!binding->kernels || !binding->prepared) {
        return as_fail_memory(error);
    }
    const as_stage *stage = &session->network->stages[schedule->stage];
    for (int32_t i = stage->first; i < stage->end; i++) {
        AS_TRY(bind_layer(session, schedule, i, &requests[i - stage->first], binding, error));
    }
    for (int32_t i = 0; i < schedule->node_count; i++) {
        const as_launch_node *node = &schedule->nodes[i];
        binding->kernels[i] = session->table_writer;
        if (node->layer != AS_NONE) {
            const char *entry = schedule->layers[node->layer].recipe.steps[node->step].entry;
            AS_TRY(device->ops->kernel(device, requests[node->layer - stage->first].module, entry,
                                       &binding->kernels[i], error));
        }
    }
    AS_TRY(as_residency_finish(session->weights, error));
    binding->is_complete = true;
    return AS_OK;
}

/* A variant may be barred already, if it failed for another schedule after this one had chosen it. */
static void bar_if_broken(as_session *session, const as_module_request *request) {
    if (request->error.status == AS_COMPILE_ERROR && request->variant->family->role == AS_FAMILY_TUNED) {
        as_variants_add(&session->barred, *request->variant);
        session->may_choose_again |= as_variants_have(&session->barred, request->variant);
    }
}

static size_t count_layers(const as_session *session, const as_schedule *schedule) {
    const as_stage *stage = &session->network->stages[schedule->stage];
    return (size_t)(stage->end - stage->first);
}

/* Gives the place after the last. */
static as_module_request *list_requests(const as_session *session, const as_schedule *schedule,
                                        as_module_request *next) {
    const as_stage *stage = &session->network->stages[schedule->stage];
    for (int32_t i = stage->first; i < stage->end; i++, next++) {
        *next = as_session_layer_request(session, &session->network->layers[i],
                                         &schedule->layers[i].choice.variant);
    }
    return next;
}

as_status as_session_bind(as_session *session, int32_t first, int32_t end, as_error *error) {
    while (session->binding_count < end) {
        const as_binding *added = AS_APPEND(&session->host, session->bindings, session->binding_count);
        if (!added) {
            return as_fail_memory(error);
        }
    }
    as_schedule *const *schedules = session->dispatch->schedules;
    size_t count = 0;
    for (int32_t id = first; id < end; id++) {
        count += count_layers(session, schedules[id]);
    }
    as_module_request *requests = calloc(count + 1, sizeof *requests);
    if (!requests) {
        return as_fail_memory(error);
    }
    as_module_request *next = requests;
    for (int32_t id = first; id < end; id++) {
        next = list_requests(session, schedules[id], next);
    }
    session->device->ops->load(session->device, requests, count);
    session->stats.modules_loaded += count;
    for (size_t i = 0; i < count; i++) {
        bar_if_broken(session, &requests[i]);
    }
    as_status status = AS_OK;
    next = requests;
    for (int32_t id = first; id < end && status == AS_OK; id++) {
        status = bind_schedule(session, schedules[id], next, error);
        next += count_layers(session, schedules[id]);
    }
    free(requests);
    return status;
}

static uint64_t call_input(const as_session *session, int32_t input) {
    int32_t first_size = as_first_size_input(session->network);
    return input < first_size ? session->pointers[input]
                              : (uint64_t)session->dispatch->values[input - first_size];
}

static uintptr_t slot_address(const as_session *session, int32_t slot) {
    return (uintptr_t)session->arena + (uintptr_t)session->dispatch->placement.offsets[slot];
}

void as_session_fill_table(as_session *session) {
    const as_dispatch *dispatch = session->dispatch;
    if (as_first_layer_node(session->network) == 0) {
        return;
    }
    session->table->table =
        (uint64_t *)(session->arena + dispatch->placement.offsets[as_table_slot(session->network)]);
    session->table->count = dispatch->table_words;
    uint64_t *words = (uint64_t *)(session->table + 1);
    for (int32_t i = 0; i < dispatch->table_words; i++) {
        int32_t input = dispatch->table_inputs[i];
        words[i] = input == AS_NONE ? session->first->seed : call_input(session, input);
    }
}

/* A multiprocessor reads an argument's words one at a time, so a long table is spread over several. */
static as_launch table_launch(const as_session *session) {
    uint32_t grid = (uint32_t)as_ceil_div(session->table_bytes, AS_UTILITY_THREADS * sizeof(uint64_t));
    return (as_launch){session->table_writer, grid, AS_UTILITY_THREADS, 0, session->table,
                       session->table_bytes,  false};
}

as_status as_session_send_table(as_session *session, as_stream stream, as_error *error) {
    const as_item_queue *queue = &session->first->queue;
    if (!session->network->is_ragged) {
        as_session_fill_table(session);
        return AS_OK;
    }
    char *table = session->arena + session->dispatch->placement.offsets[as_table_slot(session->network)];
    as_device *device = session->device;
    if (sizeof *session->table + queue->table_bytes > session->table_bytes) {
        return device->ops->copy(device, table, queue->table, queue->table_bytes, AS_COPY_TO_DEVICE, stream,
                                 error);
    }
    /* A launch takes the host less time than a copy from pageable memory. */
    *session->table = (as_write_table){(uint64_t *)table, (int64_t)(queue->table_bytes / sizeof(uint64_t))};
    memcpy(session->table + 1, queue->table, queue->table_bytes);
    const as_launch launch = table_launch(session);
    return device->ops->launch(device, &launch, stream, error);
}

/* A joined layer reads the row of sums, and one for each item starts from the first item's. */
static uintptr_t row_address(const as_session *session, const as_schedule *schedule, const as_layer *layer,
                             int32_t word) {
    int32_t words_before = layer->per_item ? schedule->row_words : 0;
    return slot_address(session, as_table_slot(session->network)) +
           sizeof(uint64_t) * (size_t)(words_before + word);
}

static void bind_item_words(const as_session *session, const as_schedule *schedule,
                            const as_launch_node *node, as_arguments *out) {
    const as_layer *layer = &session->network->layers[node->layer];
    const as_scheduled_layer *scheduled = &schedule->layers[node->layer];
    uint64_t *words = &out->words[as_item_word(layer, 0)];
    words[AS_ITEM_WORD_COUNT] = slot_address(session, as_table_slot(session->network));
    words[AS_ITEM_WORD_MOST] = (uint64_t)schedule->most_items;
    words[AS_ITEM_WORD_SHARES] = row_address(session, schedule, layer, AS_ROW_SHARE);
    words[AS_ITEM_WORD_ROW_BYTES] = sizeof(uint64_t) * (size_t)schedule->row_words;
    words[AS_ITEM_WORD_BLOCK_MULTIPLE] = (uint64_t)as_block_multiple(&scheduled->recipe.steps[node->step]);
    words[AS_ITEM_WORD_SCRATCH] = row_address(session, schedule, layer, scheduled->scratch_word);
    words[AS_ITEM_WORD_COUNTER_BYTES] = (uint64_t)scheduled->recipe.counter_bytes;
    for (int i = 0; i < layer->operand_count; i++) {
        int32_t tensor = layer->operands[i];
        words[AS_ITEM_WORD_OFFSETS + i] =
            row_address(session, schedule, layer,
                        tensor == AS_NONE ? AS_ROW_ZERO : session->dispatch->offset_words[tensor]);
    }
}

/* What stays the same from call to call. The update plan gives the rest. */
static void bind_lasting_words(const as_session *session, const as_schedule *schedule, int32_t index,
                               uint64_t *words) {
    const as_network *network = session->network;
    const as_layer *layer = &network->layers[index];
    const as_scheduled_layer *scheduled = &schedule->layers[index];
    for (int i = 0; i < layer->operand_count; i++) {
        int32_t tensor = layer->operands[i];
        words[as_operand_word(layer, i)] = tensor == AS_NONE ? 0
                                           : layer->constant_operands >> i & 1
                                               ? (uintptr_t)as_residency_constant(session->weights, tensor)
                                               : slot_address(session, tensor);
    }
    uintptr_t scratch = slot_address(session, as_scratch_slot(network, index));
    void *prepared = session->bindings[schedule->id].prepared[index];
    words[AS_WORD_PREPARED] = prepared ? (uintptr_t)prepared : scratch;
    if (layer->op->follows_indices) {
        words[AS_WORD_INDEX_FLAG] = (uintptr_t)&session->watch.flags[index];
    }
    words[AS_WORD_WORKSPACE] = scratch + (uintptr_t)as_scratch_prepared_bytes(layer, &scheduled->recipe);
    words[AS_WORD_COUNTERS] = slot_address(session, as_counter_slot(network, index));
    words[AS_WORD_SPLIT] = (uint64_t)scheduled->choice.policy.split;
    for (int32_t i = 0; i < layer->size_count; i++) {
        words[AS_WORD_SIZE + i] = (uint64_t)layer->fixed[i];
    }
}

void as_session_arguments(const as_session *session, const as_schedule *schedule, int32_t layer,
                          as_arguments *out) {
    const as_dispatch *dispatch = session->dispatch;
    const as_updates *updates = &dispatch->updates;
    bind_lasting_words(session, schedule, layer, out->words);
    uintptr_t table = row_address(session, schedule, &session->network->layers[layer],
                                  session->network->is_ragged ? AS_ROW_TABLE : 0);
    for (int32_t i = updates->first[layer]; i < updates->first[layer + 1]; i++) {
        const as_update *update = &updates->items[i];
        int word = update->is_size ? AS_WORD_SIZE + update->slot
                                   : as_operand_word(&session->network->layers[layer], update->slot);
        out->words[word] = session->network->sizes_from_table
                               ? table + sizeof(uint64_t) * (size_t)dispatch->update_places[i]
                               : call_input(session, update->input);
    }
    if (session->network->layers[layer].op->takes_seed) {
        out->words[AS_WORD_SEED] = session->network->sizes_from_table
                                       ? table + sizeof(uint64_t) * (size_t)(dispatch->table_words - 1)
                                       : session->first->seed;
    }
}

as_launch as_session_launch(const as_session *session, const as_schedule *schedule, int32_t node,
                            as_arguments *arguments) {
    const as_launch_node *scheduled = &schedule->nodes[node];
    as_kernel *kernel = session->bindings[schedule->id].kernels[node];
    if (scheduled->layer == AS_NONE) {
        return table_launch(session);
    }
    const as_step *step = &schedule->layers[scheduled->layer].recipe.steps[scheduled->step];
    as_session_arguments(session, schedule, scheduled->layer, arguments);
    if (session->network->layers[scheduled->layer].per_item) {
        bind_item_words(session, schedule, scheduled, arguments);
    }
    return (as_launch){
        .kernel = kernel,
        .grid = as_node_grid(session->network, &session->device->target, schedule, node,
                             session->dispatch->values),
        .threads = (uint32_t)step->threads,
        .shared_bytes = (uint32_t)step->shared_bytes,
        .argument = arguments,
        .argument_bytes = as_argument_bytes(&session->network->layers[scheduled->layer]),
        .overlaps = scheduled->overlaps,
    };
}
