#include "native/runtime/session/residency.h"

#include <pthread.h>
#include <stdlib.h>

#include "core/base/map.h"
#include "core/dispatch/grid.h"
#include "core/dispatch/placement.h"
#include "core/network/variants.h"
#include "native/memory/memory.h"
#include "native/system/lock.h"

typedef struct prepared_weights {
    struct prepared_weights *next;
    const as_layer *layer;
    const as_family *family;
    uint64_t format;
    void *data; /* NULL while preparing them has only failed */
} prepared_weights;

/* A constant on the device. */
typedef struct copy {
    char *address;
    prepared_weights *prepared; /* a list */
} copy;

typedef struct as_weight_store as_weight_store;

struct as_residency {
    as_weight_store *store;
    /*
     * The constants that no variant had brought before. It starts with zeros, which stand in for the table
     * while weights are prepared. NULL until all are uploaded.
     */
    char *constants;
    copy *own;     /* by tensor */
    copy **copies; /* by tensor: its own, or that of another variant */
    const as_network *network;
};

/* The weights of all of a network's variants on one device. */
struct as_weight_store {
    as_weight_store *next; /* of the network, on another device */
    as_network *first;
    as_device *device;
    int32_t users;
    as_stream stream;
    as_arena arena;
    as_residency variants[AS_MAX_NETWORK_VARIANTS];
};

/* Guards every network's list, and what the stores hold. Sessions are seldom created. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void release_variant(const as_residency *residency) {
    const as_weight_store *store = residency->store;
    for (int32_t i = 0; i < residency->network->tensor_count; i++) {
        for (const prepared_weights *weights = residency->own[i].prepared; weights; weights = weights->next) {
            as_memory_release(store->device, weights->data, store->stream);
        }
    }
    as_memory_release(store->device, residency->constants, store->stream);
}

static void destroy(as_weight_store *store) {
    as_weight_store **link = &store->first->stores;
    while (*link != store) {
        link = &(*link)->next;
    }
    *link = store->next;
    for (int32_t i = 0; i < AS_MAX_NETWORK_VARIANTS; i++) {
        if (store->variants[i].constants) {
            release_variant(&store->variants[i]);
        }
    }
    store->device->ops->stream_finish(store->device, store->stream, NULL);
    store->device->ops->stream_destroy(store->device, store->stream);
    as_arena_release(&store->arena);
    free(store);
}

static size_t constant_bytes(const as_network *network, const as_tensor *tensor) {
    int64_t elements = 0;
    bool counts = tensor->kind == AS_TENSOR_CONSTANT &&
                  as_expr_is_constant(&network->exprs, tensor->elements, &elements);
    return counts ? (size_t)elements * as_dtype_bytes(tensor->dtype) : 0;
}

/* Points each constant that `lender` has on the device, from the same host memory, to that copy. */
static as_status borrow(as_arena *scratch, as_residency *residency, const as_residency *lender,
                        as_error *error) {
    const as_network *theirs = lender->network;
    const as_network *ours = residency->network;
    as_map by_data = {0};
    if (!as_map_reserve(scratch, &by_data, (uint32_t)theirs->tensor_count)) {
        return as_fail_memory(error);
    }
    for (int32_t i = 0; i < theirs->tensor_count; i++) {
        uint64_t key = (uintptr_t)theirs->tensors[i].data;
        if (constant_bytes(theirs, &theirs->tensors[i]) > 0 && as_map_get(&by_data, key) == AS_NONE) {
            as_map_put(&by_data, key, i);
        }
    }
    for (int32_t i = 0; i < ours->tensor_count; i++) {
        size_t bytes = constant_bytes(ours, &ours->tensors[i]);
        int32_t found = bytes > 0 ? as_map_get(&by_data, (uintptr_t)ours->tensors[i].data) : AS_NONE;
        if (found != AS_NONE && constant_bytes(theirs, &theirs->tensors[found]) == bytes) {
            residency->copies[i] = lender->copies[found];
        }
    }
    return AS_OK;
}

static as_status find_copies(as_residency *residency, as_error *error) {
    as_weight_store *store = residency->store;
    size_t count = (size_t)residency->network->tensor_count;
    if (!residency->own || !residency->copies) {
        residency->own = AS_NEW(&store->arena, copy, count);
        residency->copies = (copy **)as_arena_allocate(&store->arena, count, sizeof(copy *));
    }
    if (!residency->own || !residency->copies) {
        return as_fail_memory(error);
    }
    for (size_t i = 0; i < count; i++) {
        residency->copies[i] = &residency->own[i];
    }
    as_arena scratch = {0};
    as_status status = AS_OK;
    for (int32_t i = 0; i < AS_MAX_NETWORK_VARIANTS && status == AS_OK; i++) {
        status =
            store->variants[i].constants ? borrow(&scratch, residency, &store->variants[i], error) : AS_OK;
    }
    as_arena_release(&scratch);
    return status;
}

static size_t own_bytes(const as_residency *residency, int32_t tensor) {
    const as_network *network = residency->network;
    bool is_own = residency->copies[tensor] == &residency->own[tensor];
    return is_own ? constant_bytes(network, &network->tensors[tensor]) : 0;
}

static as_status fill_block(as_residency *residency, char *block, as_error *error) {
    as_device *device = residency->store->device;
    as_stream stream = residency->store->stream;
    AS_TRY(device->ops->fill(device, block, 0, AS_SLOT_ALIGNMENT_BYTES, stream, error));
    char *address = block + AS_SLOT_ALIGNMENT_BYTES;
    for (int32_t i = 0; i < residency->network->tensor_count; i++) {
        size_t bytes = own_bytes(residency, i);
        residency->own[i].address = address;
        AS_TRY(as_device_upload(device, address, residency->network->tensors[i].data, bytes, stream, error));
        address += as_round_up((int64_t)bytes, AS_SLOT_ALIGNMENT_BYTES);
    }
    return AS_OK;
}

static as_status upload(as_residency *residency, as_error *error) {
    const as_weight_store *store = residency->store;
    AS_TRY(find_copies(residency, error));
    int64_t total_bytes = AS_SLOT_ALIGNMENT_BYTES;
    for (int32_t i = 0; i < residency->network->tensor_count; i++) {
        const as_tensor *tensor = &residency->network->tensors[i];
        size_t bytes = own_bytes(residency, i);
        if (bytes > 0 && !tensor->data) {
            return as_fail(error, AS_INVALID_MODEL, tensor->name, "the weights \"%s\" were not loaded",
                           tensor->name);
        }
        total_bytes += as_round_up((int64_t)bytes, AS_SLOT_ALIGNMENT_BYTES);
    }
    void *block;
    AS_TRY(as_memory_allocate(store->device, (size_t)total_bytes, store->stream, &block, error));
    as_status status = fill_block(residency, block, error);
    if (status == AS_OK) {
        residency->constants = block;
    } else {
        as_memory_release(store->device, block, store->stream);
    }
    return status;
}

static as_status find_or_add(as_network *first, as_device *device, as_weight_store **out, as_error *error) {
    for (*out = first->stores; *out; *out = (*out)->next) {
        if ((*out)->device == device) {
            return AS_OK;
        }
    }
    as_weight_store *store = malloc(sizeof *store);
    if (!store) {
        return as_fail_memory(error);
    }
    *store = (as_weight_store){.next = first->stores, .first = first, .device = device};
    *out = first->stores = store;
    return device->ops->stream_create(device, &store->stream, error);
}

as_status as_residency_acquire(as_network *first, const as_network *variant, as_device *device,
                               as_residency **out, as_error *error) {
    as_lock(&lock);
    as_weight_store *store;
    as_status status = find_or_add(first, device, &store, error);
    as_residency *residency = NULL;
    if (status == AS_OK) {
        residency = &store->variants[as_variants_index(first, variant)];
        if (!residency->constants) {
            residency->store = store;
            residency->network = variant;
            status = upload(residency, error);
        }
    }
    if (status == AS_OK) {
        store->users++;
    } else if (store && store->users == 0) {
        destroy(store);
    }
    *out = status == AS_OK ? residency : NULL;
    as_unlock(&lock);
    return status;
}

void as_residency_release(as_residency *residency) {
    as_lock(&lock);
    if (residency && --residency->store->users == 0) {
        destroy(residency->store);
    }
    as_unlock(&lock);
}

void *as_residency_constant(const as_residency *residency, int32_t tensor) {
    return residency->copies[tensor]->address;
}

static as_status prepare(as_residency *residency, const as_layer *layer, const as_recipe *recipe,
                         as_kernel *kernel, void **out, as_error *error) {
    as_device *device = residency->store->device;
    as_stream stream = residency->store->stream;
    AS_TRY(as_memory_allocate(device, (size_t)recipe->prepared_bytes, stream, out, error));
    as_arguments arguments;
    for (int i = 0; i < AS_MAX_WORDS; i++) {
        arguments.words[i] = (uintptr_t)residency->constants;
    }
    arguments.words[AS_WORD_OPERAND + AS_OPERAND_B] =
        (uintptr_t)as_residency_constant(residency, layer->operands[AS_OPERAND_B]);
    arguments.words[AS_WORD_PREPARED] = (uintptr_t)*out;
    arguments.words[AS_WORD_SPLIT] = 1;
    arguments.words[as_item_word(layer, AS_ITEM_WORD_MOST)] = 0;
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
    as_status status = device->ops->launch(device, &launch, stream, error);
    if (status != AS_OK) {
        as_memory_release(device, *out, stream);
        *out = NULL;
    }
    return status;
}

/* NULL if memory runs out. */
static prepared_weights *entry_for(as_residency *residency, const as_layer *layer, const as_family *family,
                                   uint64_t format) {
    copy *source = residency->copies[layer->operands[AS_OPERAND_B]];
    for (prepared_weights *weights = source->prepared; weights; weights = weights->next) {
        if (weights->family == family && weights->format == format &&
            as_layers_share_kernels(weights->layer, layer)) {
            return weights;
        }
    }
    prepared_weights *added = AS_NEW(&residency->store->arena, prepared_weights, 1);
    if (added) {
        *added = (prepared_weights){source->prepared, layer, family, format, NULL};
        source->prepared = added;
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
    return as_device_finish(residency->store->device, residency->store->stream, error);
}
