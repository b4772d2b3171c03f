/* Launching a candidate on a trial's operands. */
#include "core/dispatch/grid.h"
#include "native/runtime/trial/trial.h"

enum {
    MAX_COPIES = 32
};

void as_trial_withdraw(as_trial *trial) {
    as_lab *lab = trial->lab;
    as_trial_candidate *candidate = &trial->candidate;
    lab->device->ops->graph_destroy(lab->device, candidate->graph);
    as_buffer_destroy(lab, &candidate->workspace);
    as_buffer_destroy(lab, &candidate->counters);
    as_buffer_destroy(lab, &candidate->prepared);
    *candidate = (as_trial_candidate){0};
}

static as_status make_buffer(as_trial *trial, int64_t bytes, uint8_t byte, as_buffer *out, as_error *error) {
    if (bytes == 0) {
        return AS_OK;
    }
    AS_TRY(as_buffer_create(trial->lab, (size_t)bytes, 0, trial->options.bare, out, error));
    return as_buffer_fill(trial->lab, out, byte, error);
}

static uintptr_t table_address(const as_trial *trial, int word) {
    return (uintptr_t)trial->table.data + sizeof(uint64_t) * (size_t)word;
}

/* An item's own operands lie anywhere, so their offsets are their addresses. */
static void bind_item_words(const as_trial *trial, int32_t step, uint64_t *all_words) {
    const as_layer *layer = trial->layer;
    const as_recipe *recipe = &trial->candidate.recipe;
    uint64_t *words = &all_words[as_item_word(layer, 0)];
    words[AS_ITEM_WORD_COUNT] = table_address(trial, AS_TRIAL_COUNT);
    words[AS_ITEM_WORD_MOST] = step < trial->candidate.first_launch ? 0 : (uint64_t)trial->items;
    words[AS_ITEM_WORD_SHARES] = table_address(trial, AS_TRIAL_SHARE);
    words[AS_ITEM_WORD_ROW_BYTES] = AS_TRIAL_ROW_WORDS * sizeof(uint64_t);
    words[AS_ITEM_WORD_BLOCK_MULTIPLE] = (uint64_t)as_block_multiple(&recipe->steps[step]);
    words[AS_ITEM_WORD_SCRATCH] = table_address(trial, AS_TRIAL_SCRATCH);
    words[AS_ITEM_WORD_COUNTER_BYTES] = (uint64_t)recipe->counter_bytes;
    for (int i = 0; i < layer->operand_count; i++) {
        words[AS_ITEM_WORD_OFFSETS + i] = table_address(trial, as_operand_word(layer, i));
        if (!((layer->caller_operands | layer->constant_operands) >> i & 1)) {
            all_words[as_operand_word(layer, i)] = 0;
        }
    }
}

/* Gives each item as much scratch as the first, which is the largest. */
static as_status seat_crowd(as_trial *trial, int64_t scratch_bytes, as_error *error) {
    uint64_t *rows = trial->crowd.rows;
    rows[AS_TRIAL_COUNT] = (uint64_t)trial->items;
    for (int64_t item = 0; item < trial->items; item++) {
        rows[item * AS_TRIAL_ROW_WORDS + AS_TRIAL_SCRATCH] = (uint64_t)(item * scratch_bytes);
    }
    return as_device_upload(trial->lab->device, trial->table.data, rows, trial->table.bytes,
                            trial->lab->stream, error);
}

static void bind_arguments(as_trial *trial, const as_policy *policy, int32_t step) {
    const as_layer *layer = trial->layer;
    as_trial_candidate *candidate = &trial->candidate;
    uint64_t *words = candidate->arguments[step].words;
    uintptr_t table = (uintptr_t)trial->table.data;
    for (int i = 0; i < layer->operand_count; i++) {
        bool in_table = layer->sizes_from_table && layer->caller_operands >> i & 1;
        int word = as_operand_word(layer, i);
        words[word] = in_table ? table + sizeof(uint64_t) * (size_t)word : (uintptr_t)trial->operands[i];
    }
    for (int32_t i = 0; i < layer->size_count; i++) {
        words[AS_WORD_SIZE + i] = layer->sizes_from_table ? table + sizeof(uint64_t) * (AS_WORD_SIZE + i)
                                                          : (uint64_t)trial->sizes[i];
    }
    words[AS_WORD_WORKSPACE] = (uintptr_t)candidate->workspace.data;
    words[AS_WORD_COUNTERS] = (uintptr_t)candidate->counters.data;
    words[AS_WORD_PREPARED] = (uintptr_t)candidate->prepared.data;
    if (layer->op->takes_seed) { /* a trial's seed is 0 */
        words[AS_WORD_SEED] = layer->sizes_from_table ? table + sizeof(uint64_t) * AS_WORD_SEED : 0;
    }
    words[AS_WORD_SPLIT] = (uint64_t)policy->split;
    if (layer->per_item) {
        bind_item_words(trial, step, words);
    }
}

static as_status bind_launches(as_trial *trial, const as_choice *choice, as_error *error) {
    as_trial_candidate *candidate = &trial->candidate;
    as_device *device = trial->lab->device;
    as_module_request request = {.layer = trial->layer, .variant = &choice->variant};
    device->ops->load(device, &request, 1);
    if (!request.module) {
        return as_fail(error, request.error.status, request.error.path, "%s", request.error.message);
    }
    for (int32_t i = 0; i < candidate->recipe.step_count; i++) {
        const as_step *step = &candidate->recipe.steps[i];
        as_launch *launch = &candidate->launches[i];
        bind_arguments(trial, &choice->policy, i);
        bool for_items = trial->layer->per_item && i >= candidate->first_launch;
        *launch = (as_launch){
            .grid = for_items ? as_items_grid(step, &choice->policy, 1, trial->items, trial->items)
                              : as_step_grid(step, &choice->policy),
            .threads = (uint32_t)step->threads,
            .shared_bytes = (uint32_t)step->shared_bytes,
            .argument = &candidate->arguments[i],
            .argument_bytes = as_argument_bytes(trial->layer),
            .overlaps = i > candidate->first_launch};
        AS_TRY(device->ops->kernel(device, request.module, step->entry, &launch->kernel, error));
    }
    return AS_OK;
}

static as_status run_launches(void *context, as_error *error) {
    const as_trial *trial = context;
    as_device *device = trial->lab->device;
    for (int32_t i = trial->candidate.first_launch; i < trial->candidate.recipe.step_count; i++) {
        AS_TRY(device->ops->launch(device, &trial->candidate.launches[i], trial->lab->stream, error));
    }
    return AS_OK;
}

as_status as_trial_enter(as_trial *trial, const as_choice *choice, as_runner *out, as_error *error) {
    as_trial_withdraw(trial);
    as_trial_candidate *candidate = &trial->candidate;
    candidate->recipe = as_variant_recipe(&trial->problem, &choice->variant, &choice->policy);
    candidate->first_launch = as_prepares_once(trial->layer, &candidate->recipe);
    const as_recipe *recipe = &candidate->recipe;
    int64_t scratch_bytes = as_scratch_bytes(trial->layer, recipe);
    int64_t others_bytes = (trial->items - 1) * scratch_bytes;
    AS_TRY(make_buffer(trial, recipe->workspace_bytes + others_bytes, 0xFF, &candidate->workspace, error));
    AS_TRY(make_buffer(trial, recipe->counter_bytes * trial->items, 0, &candidate->counters, error));
    AS_TRY(make_buffer(trial, recipe->prepared_bytes + (candidate->first_launch ? 0 : others_bytes), 0xFF,
                       &candidate->prepared, error));
    AS_TRY(trial->layer->per_item ? seat_crowd(trial, scratch_bytes, error) : AS_OK);
    AS_TRY(bind_launches(trial, choice, error));
    *out = (as_runner){run_launches, trial, 1};
    as_device *device = trial->lab->device;
    return candidate->first_launch
               ? device->ops->launch(device, &candidate->launches[0], trial->lab->stream, error)
               : AS_OK;
}

static as_status run_graph(void *context, as_error *error) {
    const as_trial *trial = context;
    as_device *device = trial->lab->device;
    return device->ops->graph_replay(device, trial->candidate.graph, trial->lab->stream, error);
}

as_status as_trial_repeat(as_trial *trial, int32_t copies, as_runner *out, as_error *error) {
    as_trial_candidate *candidate = &trial->candidate;
    as_device *device = trial->lab->device;
    as_launch launches[MAX_COPIES * AS_MAX_STEPS];
    as_edge edges[MAX_COPIES * AS_MAX_STEPS];
    int32_t count = 0;
    copies = (int32_t)as_clamp(copies, 1, MAX_COPIES);
    for (int32_t copy = 0; copy < copies; copy++) {
        for (int32_t i = candidate->first_launch; i < candidate->recipe.step_count; i++, count++) {
            launches[count] = candidate->launches[i];
            launches[count].overlaps = count > 0;
            edges[count] = (as_edge){count, count + 1};
        }
    }
    device->ops->graph_destroy(device, candidate->graph);
    *out = (as_runner){run_graph, trial, copies};
    return device->ops->graph_create(device, launches, count, edges, count - 1, &candidate->graph, error);
}
