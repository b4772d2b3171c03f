/* Gathers the engine configs for one layer at one size. */
#include <stdlib.h>
#include <string.h>

#include "core/base/error.h"
#include "core/base/integer.h"
#include "native/cudnn/describe.h"

enum {
    MAX_CHOICES = 512,
    MAX_RESULTS = AS_CUDNN_MAX_DESCRIPTORS - 1, /* of one heuristic, which gives its best first */
    MAX_READ_KNOBS = AS_CUDNN_MAX_DESCRIPTORS - 1
};

typedef struct listing {
    as_cudnn *cudnn;
    cudnnBackendDescriptor_t graph;
    as_precision precision;
    as_cudnn_choices *choices;
} listing;

/* Keeps the config if cuDNN accepts it in the form in which a plan file will give it back. */
static void offer(const listing *list, const as_cudnn_config *config, int32_t rank) {
    as_cudnn_choices *choices = list->choices;
    for (int32_t i = 0; i < choices->count; i++) {
        if (memcmp(&choices->items[i].config, config, sizeof *config) == 0) {
            choices->items[i].rank = (int32_t)as_min(choices->items[i].rank, rank);
            return;
        }
    }
    as_descriptors owner = {.cudnn = list->cudnn};
    as_cudnn_choice choice = {.config = *config, .rank = rank};
    as_describe_config(&owner, list->graph, config, list->precision, &choice.flags);
    if (owner.status == CUDNN_STATUS_SUCCESS && choices->count < MAX_CHOICES) {
        choices->items[choices->count++] = choice;
    }
    as_descriptors_destroy(&owner);
}

static bool read_config(as_cudnn *cudnn, cudnnBackendDescriptor_t result, as_cudnn_config *out) {
    as_descriptors owner = {.cudnn = cudnn};
    cudnnBackendDescriptor_t engine = as_descriptor_new(&owner, CUDNN_BACKEND_ENGINE_DESCRIPTOR);
    as_descriptor_get(&owner, result, CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1,
                      (void *)&engine);
    *out = (as_cudnn_config){
        .engine = (int32_t)as_descriptor_get_integer(&owner, engine, CUDNN_ATTR_ENGINE_GLOBAL_INDEX)};

    cudnnBackendDescriptor_t knobs[MAX_READ_KNOBS];
    const int64_t capacity = as_min(CUDNN_KNOB_TYPE_COUNTS, MAX_READ_KNOBS);
    for (int64_t i = 0; i < capacity; i++) {
        knobs[i] = as_descriptor_new(&owner, CUDNN_BACKEND_KNOB_CHOICE_DESCRIPTOR);
    }
    int64_t count = as_descriptor_get(&owner, result, CUDNN_ATTR_ENGINECFG_KNOB_CHOICES,
                                      CUDNN_TYPE_BACKEND_DESCRIPTOR, capacity, (void *)knobs);
    bool fits = true;
    for (int64_t i = 0; i < count && fits; i++) {
        cudnnBackendKnobType_t type = CUDNN_KNOB_TYPE_COUNTS;
        as_descriptor_get(&owner, knobs[i], CUDNN_ATTR_KNOB_CHOICE_KNOB_TYPE, CUDNN_TYPE_KNOB_TYPE, 1, &type);
        int64_t value = as_descriptor_get_integer(&owner, knobs[i], CUDNN_ATTR_KNOB_CHOICE_KNOB_VALUE);
        fits = as_cudnn_config_add(out, type, value);
    }
    as_descriptors_destroy(&owner);
    return fits && owner.status == CUDNN_STATUS_SUCCESS;
}

/* A mode that has nothing for this layer fails, and adds nothing. */
static void ask_heuristic(const listing *list, cudnnBackendHeurMode_t mode) {
    as_descriptors owner = {.cudnn = list->cudnn};
    cudnnBackendDescriptor_t heuristic = as_descriptor_new(&owner, CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
    as_descriptor_link(&owner, heuristic, CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, list->graph);
    as_descriptor_set(&owner, heuristic, CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, 1, &mode);
    as_descriptor_finalize(&owner, heuristic);
    int64_t count = as_min(MAX_RESULTS, as_descriptor_get(&owner, heuristic, CUDNN_ATTR_ENGINEHEUR_RESULTS,
                                                          CUDNN_TYPE_BACKEND_DESCRIPTOR, 0, NULL));
    cudnnBackendDescriptor_t results[MAX_RESULTS];
    for (int64_t i = 0; i < count; i++) {
        results[i] = as_descriptor_new(&owner, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR);
    }
    if (count > 0) {
        count = as_descriptor_get(&owner, heuristic, CUDNN_ATTR_ENGINEHEUR_RESULTS,
                                  CUDNN_TYPE_BACKEND_DESCRIPTOR, count, (void *)results);
    }
    for (int32_t i = 0; i < count; i++) {
        as_cudnn_config config;
        if (read_config(list->cudnn, results[i], &config)) {
            offer(list, &config, mode == CUDNN_HEUR_MODE_FALLBACK ? INT32_MAX : i);
        }
    }
    as_descriptors_destroy(&owner);
}

/* Stable, so that equal ranks stay in the order in which they were found. */
static void sort_by_rank(as_cudnn_choices *choices) {
    for (int32_t i = 1; i < choices->count; i++) {
        as_cudnn_choice choice = choices->items[i];
        int32_t at = i;
        for (; at > 0 && choices->items[at - 1].rank > choice.rank; at--) {
            choices->items[at] = choices->items[at - 1];
        }
        choices->items[at] = choice;
    }
}

as_status as_cudnn_list(as_cudnn *cudnn, const as_layer *layer, const int64_t *sizes, as_cudnn_choices *out,
                        as_error *error) {
    *out = (as_cudnn_choices){.items = calloc(MAX_CHOICES, sizeof *out->items)};
    if (!out->items) {
        return as_fail_memory(error);
    }
    as_thread_state earlier = as_cudnn_enter(cudnn);
    cudnnHandle_t handle = as_cudnn_borrow(cudnn, true);
    as_descriptors owner = {.cudnn = cudnn};
    listing list = {cudnn, as_describe_layer(&owner, handle, layer, sizes), layer->precision, out};
    int64_t engines =
        as_descriptor_get_integer(&owner, list.graph, CUDNN_ATTR_OPERATIONGRAPH_ENGINE_GLOBAL_COUNT);
    if (owner.status == CUDNN_STATUS_SUCCESS) {
        ask_heuristic(&list, CUDNN_HEUR_MODE_A);
        ask_heuristic(&list, CUDNN_HEUR_MODE_B);
        ask_heuristic(&list, CUDNN_HEUR_MODE_FALLBACK);
    }
    for (int32_t engine = 0; engine < engines; engine++) {
        offer(&list, &(as_cudnn_config){.engine = engine}, INT32_MAX);
    }
    as_descriptors_destroy(&owner);
    as_cudnn_give_back(cudnn, handle);
    as_cudnn_leave(cudnn, earlier);
    sort_by_rank(out);

    as_status status = as_cudnn_check(cudnn, owner.status, "describe the layer", error);
    if (status != AS_OK) {
        free(out->items);
        *out = (as_cudnn_choices){0};
    }
    return status == AS_UNSUPPORTED ? AS_OK : status;
}
