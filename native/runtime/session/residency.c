#include "native/runtime/session/residency.h"

#include <pthread.h>
#include <stdlib.h>

#include "core/dispatch/grid.h"
#include "core/dispatch/placement.h"
#include "native/memory/memory.h"
#include "native/system/lock.h"

typedef struct prepared_weights {
    struct prepared_weights *next;
    const as_family *family;
    uint64_t format;
    void *data; /* NULL while preparing them has only failed */
} prepared_weights;

struct as_residency {
    as_residency *next; /* of the network, on another device */
    as_network *network;
    as_device *device;
    int32_t users;
    as_stream stream;
    as_arena arena;
    char *constants;  /* it starts with zeros, which stand in for the table while weights are prepared */
    int64_t *offsets; /* by tensor */
    prepared_weights *prepared; /* by layer: the head of a list */
};

/* Guards every network's list, and the prepared weights. Sessions are seldom created. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void destroy(as_residency *residency) {
    as_device *device = residency->device;
    for (int32_t i = 0; i < residency->network->layer_count && residency->prepared; i++) {
        for (const prepared_weights *weights = residency->prepared[i].next; weights;
             weights = weights->next) {
            as_memory_release(device, weights->data, residency->stream);
        }
    }
    as_memory_release(device, residency->constants, residency->stream);
    device->ops->stream_finish(device, residency->stream, NULL);
    device->ops->stream_destroy(device, residency->stream);
    as_arena_release(&residency->arena);
    free(residency);
}

static size_t constant_bytes(const as_network *network, const as_tensor *tensor) {
    int64_t elements = 0;
    bool counts = tensor->kind == AS_TENSOR_CONSTANT &&
                  as_expr_is_constant(&network->exprs, tensor->elements, &elements);
    return counts ? (size_t)elements * as_dtype_bytes(tensor->dtype) : 0;
}

static as_status upload(as_residency *residency, as_error *error) {
    const as_network *network = residency->network;
    as_device *device = residency->device;
    residency->offsets = AS_NEW(&residency->arena, int64_t, (size_t)network->tensor_count);
    residency->prepared = AS_NEW(&residency->arena, prepared_weights, (size_t)network->layer_count);
    if (!residency->offsets || !residency->prepared) {
        return as_fail_memory(error);
    }
    int64_t total_bytes = AS_SLOT_ALIGNMENT_BYTES;
    for (int32_t i = 0; i < network->tensor_count; i++) {
        const as_tensor *tensor = &network->tensors[i];
        size_t bytes = constant_bytes(network, tensor);
        if (bytes > 0 && !tensor->data) {
            return as_fail(error, AS_INVALID_MODEL, tensor->name, "the weights \"%s\" were not loaded",
                           tensor->name);
        }
        residency->offsets[i] = total_bytes;
        total_bytes += as_round_up((int64_t)bytes, AS_SLOT_ALIGNMENT_BYTES);
    }
    AS_TRY(device->ops->stream_create(device, &residency->stream, error));
    AS_TRY(as_memory_allocate(device, (size_t)total_bytes, residency->stream, (void **)&residency->constants,
                              error));
    AS_TRY(device->ops->fill(device, residency->constants, 0, AS_SLOT_ALIGNMENT_BYTES, residency->stream,
                             error));
    for (int32_t i = 0; i < network->tensor_count; i++) {
        AS_TRY(as_device_upload(device, as_residency_constant(residency, i), network->tensors[i].data,
                                constant_bytes(network, &network->tensors[i]), residency->stream, error));
    }
    return AS_OK;
}

static as_status find_or_add(as_network *network, as_device *device, as_residency **out, as_error *error) {
    for (*out = network->residency; *out; *out = (*out)->next) {
        if ((*out)->device == device) {
            return AS_OK;
        }
    }
    as_residency *residency = calloc(1, sizeof *residency);
    if (!residency) {
        return as_fail_memory(error);
    }
    *residency = (as_residency){.next = network->residency, .network = network, .device = device};
    as_status status = upload(residency, error);
    if (status != AS_OK) {
        destroy(residency);
        return status;
    }
    *out = network->residency = residency;
    return AS_OK;
}

as_status as_residency_acquire(as_network *network, as_device *device, as_residency **out, as_error *error) {
    as_lock(&lock);
    as_status status = find_or_add(network, device, out, error);
    if (status == AS_OK) {
        (*out)->users++;
    }
    as_unlock(&lock);
    return status;
}

void as_residency_release(as_residency *residency) {
    as_lock(&lock);
    if (residency && --residency->users == 0) {
        as_residency **link = &residency->network->residency;
        while (*link != residency) {
            link = &(*link)->next;
        }
        *link = residency->next;
        destroy(residency);
    }
    as_unlock(&lock);
}

void *as_residency_constant(const as_residency *residency, int32_t tensor) {
    return residency->constants + residency->offsets[tensor];
}

static as_status prepare(as_residency *residency, const as_layer *layer, const as_recipe *recipe,
                         as_kernel *kernel, void **out, as_error *error) {
    as_device *device = residency->device;
    AS_TRY(as_memory_allocate(device, (size_t)recipe->prepared_bytes, residency->stream, out, error));
    as_arguments arguments;
    for (int i = 0; i < AS_MAX_WORDS; i++) {
        arguments.words[i] = (uintptr_t)residency->constants;
    }
    arguments.words[AS_WORD_OPERAND + AS_OPERAND_B] =
        (uintptr_t)as_residency_constant(residency, layer->operands[AS_OPERAND_B]);
    arguments.words[AS_WORD_PREPARED] = (uintptr_t)*out;
    arguments.words[AS_WORD_SPLIT] = 1;
    for (int32_t i = 0; i < layer->size_count && !layer->sizes_from_table; i++) {
        arguments.words[AS_WORD_SIZE + i] = 0;
    }
    const as_step *step = &recipe->steps[0];
    as_launch launch = {
        .kernel = kernel,
        .grid = as_step_grid(step, &(as_policy){AS_MAX_GRID, 1}),
        .threads = (uint32_t)step->threads,
        .shared_bytes = (uint32_t)step->shared_bytes,
        .argument = &arguments,
        .argument_bytes = as_argument_bytes(layer),
    };
    as_status status = device->ops->launch(device, &launch, residency->stream, error);
    if (status != AS_OK) {
        as_memory_release(device, *out, residency->stream);
        *out = NULL;
    }
    return status;
}

/* NULL if memory runs out. */
static prepared_weights *entry_for(as_residency *residency, const as_layer *layer, const as_family *family,
                                   uint64_t format) {
    prepared_weights *head = &residency->prepared[layer - residency->network->layers];
    for (prepared_weights *weights = head->next; weights; weights = weights->next) {
        if (weights->family == family && weights->format == format) {
            return weights;
        }
    }
    prepared_weights *added = AS_NEW(&residency->arena, prepared_weights, 1);
    if (added) {
        *added = (prepared_weights){head->next, family, format, NULL};
        head->next = added;
    }
    return added;
}

as_status as_residency_prepared(as_residency *residency, const as_layer *layer, const as_variant *variant,
                                const as_recipe *recipe, as_kernel *kernel, void **out, as_error *error) {
    as_lock(&lock);
    prepared_weights *weights = entry_for(residency, layer, variant->family, recipe->prepared_format);
    as_status status = weights ? AS_OK : as_fail_memory(error);
    if (weights && !weights->data) {
        status = prepare(residency, layer, recipe, kernel, &weights->data, error);
    }
    *out = weights ? weights->data : NULL;
    as_unlock(&lock);
    return status;
}

as_status as_residency_finish(as_residency *residency, as_error *error) {
    return as_device_finish(residency->device, residency->stream, error);
}
