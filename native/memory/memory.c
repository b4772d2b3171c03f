/*
 * A stream-ordered pool on the device interface. Releasing a block records an event on the stream, and its
 * next owner's stream waits for that event, so the host never waits. It waits even on the same stream: one
 * handle can mean another stream on another thread, or after the first was destroyed.
 */
#include "native/memory/memory.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "anyshape/memory.h"
#include "core/base/error.h"
#include "core/base/integer.h"
#include "native/memory/blocks.h"
#include "native/system/lock.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

/* Before it grows, the pool gives up its cached blocks if they are more than twice the peak use plus this. */
#define SPARE_BYTES ((uint64_t)32 << 20)

typedef struct cache {
    struct cache *next;
    const as_cache_kind *kind;
    void *state;
} cache;

typedef struct as_memory_pool {
    pthread_mutex_t lock; /* for the blocks and the statistics; never held while a cache is called */
    as_blocks blocks;
    as_block *unordered; /* released without an event, so only the system can take them back */
    as_memory_stats stats;

    pthread_mutex_t creating; /* held while a cache is added */
    _Atomic(cache *) caches;  /* only grows until the device closes, so readers need no lock */
} as_memory_pool;

/* Lets AddressSanitizer see the true end of an allocation on the CPU, and use after its release. */
static void set_usable_bytes(as_device *device, const as_block *block, size_t bytes) {
#ifdef __SANITIZE_ADDRESS__
    if (!as_device_is_gpu(device)) {
        ASAN_POISON_MEMORY_REGION(block->memory, block->bytes);
        ASAN_UNPOISON_MEMORY_REGION(block->memory, bytes);
    }
#else
    (void)device;
    (void)block;
    (void)bytes;
#endif
}

static void return_to_system(as_device *device, as_block *list) {
    while (list) {
        as_block *block = list;
        list = block->next;
        set_usable_bytes(device, block, block->bytes);
        device->ops->release(device, block->memory);
        device->ops->event_destroy(device, block->released);
        free(block);
    }
}

static void drop_cached(as_device *device) {
    as_memory_pool *pool = device->pool;
    return_to_system(device, as_blocks_take_all_cached(&pool->blocks));
    return_to_system(device, pool->unordered);
    pool->unordered = NULL;
    pool->stats.cached_bytes = 0;
}

as_status as_memory_open(as_device *device, as_error *error) {
    as_memory_pool *pool = calloc(1, sizeof *pool);
    if (!pool) {
        return as_fail_memory(error);
    }
    pthread_mutex_init(&pool->lock, NULL);
    pthread_mutex_init(&pool->creating, NULL);
    device->pool = pool;
    return AS_OK;
}

void as_memory_close(as_device *device) {
    as_memory_pool *pool = device->pool;
    if (!pool) {
        return;
    }
    for (cache *entry = pool->caches; entry; entry = pool->caches) {
        pool->caches = entry->next;
        entry->kind->destroy(entry->state);
        free(entry);
    }
    drop_cached(device);
    return_to_system(device, as_blocks_take_all_used(&pool->blocks));
    pthread_mutex_destroy(&pool->lock);
    pthread_mutex_destroy(&pool->creating);
    free(pool);
    device->pool = NULL;
}

static bool is_within_limit(const as_memory_stats *stats, size_t more_bytes) {
    return !stats->limit_bytes || stats->used_bytes + stats->cached_bytes + more_bytes <= stats->limit_bytes;
}

static as_status take_from_system(as_device *device, size_t bytes, as_block **out, as_error *error) {
    as_memory_stats *stats = &device->pool->stats;
    if (stats->cached_bytes > 2 * stats->peak_used_bytes + SPARE_BYTES) {
        drop_cached(device);
    }
    if (!is_within_limit(stats, bytes)) {
        return as_fail(error, AS_OUT_OF_MEMORY, "", "the limit is %" PRIu64 " bytes", stats->limit_bytes);
    }
    as_block *block = calloc(1, sizeof *block);
    if (!block) {
        return as_fail_memory(error);
    }
    as_status status = device->ops->allocate(device, bytes, &block->memory, error);
    if (status != AS_OK) {
        free(block);
        return status;
    }
    block->bytes = bytes;
    stats->system_allocations++;
    *out = block;
    return AS_OK;
}

/* Leaves *out NULL if no cached block fits. */
static as_status take_cached(as_device *device, size_t bytes, as_stream stream, as_block **out,
                             as_error *error) {
    as_memory_pool *pool = device->pool;
    as_block *block = is_within_limit(&pool->stats, 0) ? as_blocks_take_cached(&pool->blocks, bytes) : NULL;
    if (!block) {
        return AS_OK;
    }
    as_status status = device->ops->stream_wait(device, stream, block->released, error);
    if (status != AS_OK) {
        as_blocks_add_cached(&pool->blocks, block);
        return status;
    }
    pool->stats.cached_bytes -= block->bytes;
    *out = block;
    return AS_OK;
}

/* `fresh_bytes` is the size of the block if it must come from the system. */
static as_status allocate_locked(as_device *device, size_t bytes, size_t fresh_bytes, as_stream stream,
                                 void **out, as_error *error) {
    as_memory_pool *pool = device->pool;
    if (!as_blocks_reserve(&pool->blocks)) {
        return as_fail_memory(error);
    }
    as_block *block = NULL;
    AS_TRY(take_cached(device, bytes, stream, &block, error));
    if (!block) {
        AS_TRY(take_from_system(device, fresh_bytes, &block, error));
    }
    as_blocks_add_used(&pool->blocks, block);
    set_usable_bytes(device, block, bytes);
    pool->stats.allocations++;
    pool->stats.used_bytes += block->bytes;
    if (pool->stats.used_bytes > pool->stats.peak_used_bytes) {
        pool->stats.peak_used_bytes = pool->stats.used_bytes;
    }
    *out = block->memory;
    return AS_OK;
}

static as_status allocate_once(as_device *device, size_t bytes, size_t fresh_bytes, as_stream stream,
                               void **out, as_error *error) {
    as_lock(&device->pool->lock);
    as_status status = allocate_locked(device, bytes, fresh_bytes, stream, out, error);
    as_unlock(&device->pool->lock);
    return status;
}

static as_status fail_allocation(as_device *device, size_t bytes, const char *reason, as_error *error) {
    as_memory_pool *pool = device->pool;
    as_lock(&pool->lock);
    pool->stats.failures++;
    uint64_t used_bytes = pool->stats.used_bytes;
    as_unlock(&pool->lock);
    return as_fail(error, AS_OUT_OF_MEMORY, "",
                   "cannot allocate %zu bytes on %s, where %" PRIu64
                   " are in use and the rest was reclaimed: %s",
                   bytes, as_device_name(device), used_bytes, reason);
}

as_status as_memory_allocate(as_device *device, size_t bytes, as_stream stream, void **out, as_error *error) {
    *out = NULL;
    bool capturing = false;
    AS_TRY(device->ops->stream_is_capturing(device, stream, &capturing, error));
    if (capturing) {
        return as_fail(error, AS_UNSUPPORTED, "stream", "cannot allocate while the stream is being captured");
    }
    if (bytes > AS_MAX_BLOCK_BYTES) {
        as_device_reclaim(device);
        return fail_allocation(device, bytes, "no device holds so much", error);
    }
    bytes = bytes ? bytes : 1;
    as_error cause;
    as_status status = allocate_once(device, bytes, as_block_round(bytes), stream, out, &cause);
    if (status == AS_OUT_OF_MEMORY) {
        as_device_reclaim(device);
        size_t least_bytes = (size_t)as_round_up((int64_t)bytes, AS_BLOCK_ALIGNMENT_BYTES);
        status = allocate_once(device, bytes, least_bytes, stream, out, &cause);
    }
    if (status == AS_OUT_OF_MEMORY) {
        return fail_allocation(device, bytes, cause.message, error);
    }
    if (status != AS_OK && error) {
        *error = cause;
    }
    return status;
}

/* False if no event can mark the end of the stream's work: one that is captured belongs to the graph. */
static bool mark_release(as_device *device, as_block *block, as_stream stream) {
    const as_device_ops *ops = device->ops;
    bool capturing = false;
    if (ops->stream_is_capturing(device, stream, &capturing, NULL) != AS_OK || capturing) {
        return false;
    }
    if (!block->released && ops->event_create(device, false, &block->released, NULL) != AS_OK) {
        return false;
    }
    return ops->event_record(device, block->released, stream, NULL) == AS_OK;
}

void as_memory_release(as_device *device, void *memory, as_stream stream) {
    if (!memory) {
        return;
    }
    as_memory_pool *pool = device->pool;
    as_lock(&pool->lock);
    as_block *block = as_blocks_take_used(&pool->blocks, memory);
    if (block) {
        set_usable_bytes(device, block, 0);
        pool->stats.used_bytes -= block->bytes;
        pool->stats.cached_bytes += block->bytes;
        if (mark_release(device, block, stream)) {
            as_blocks_add_cached(&pool->blocks, block);
        } else {
            block->next = pool->unordered;
            pool->unordered = block;
        }
    }
    as_unlock(&pool->lock);
}

void as_device_get_memory_stats(as_device *device, as_memory_stats *stats) {
    if (!device || !stats) {
        return;
    }
    as_lock(&device->pool->lock);
    as_memory_stats now = device->pool->stats;
    as_unlock(&device->pool->lock);
    now.struct_size = stats->struct_size;
    memcpy(stats, &now, now.struct_size < sizeof now ? now.struct_size : sizeof now);
}

void as_device_set_memory_limit(as_device *device, uint64_t limit_bytes) {
    if (!device) {
        return;
    }
    as_lock(&device->pool->lock);
    device->pool->stats.limit_bytes = limit_bytes;
    as_unlock(&device->pool->lock);
}

void as_device_reclaim(as_device *device) {
    if (!device) {
        return;
    }
    as_memory_pool *pool = device->pool;
    /* The caches go first, as what they free lands in the pool. */
    for (cache *entry = pool->caches; entry; entry = entry->next) {
        entry->kind->reclaim(entry->state);
    }
    as_lock(&pool->lock);
    drop_cached(device);
    pool->stats.reclaims++;
    as_unlock(&pool->lock);
}

static bool find_cache(as_memory_pool *pool, const as_cache_kind *kind, void **out) {
    for (cache *entry = pool->caches; entry; entry = entry->next) {
        if (entry->kind == kind) {
            *out = entry->state;
            return true;
        }
    }
    return false;
}

static as_status add_cache(as_device *device, const as_cache_kind *kind, void **out, as_error *error) {
    cache *entry = malloc(sizeof *entry);
    if (!entry) {
        return as_fail_memory(error);
    }
    *entry = (cache){.next = device->pool->caches, .kind = kind};
    as_status status = kind->create(device, &entry->state, error);
    if (status != AS_OK) {
        free(entry);
        return status;
    }
    *out = entry->state;
    device->pool->caches = entry;
    return AS_OK;
}

as_status as_device_cache(as_device *device, const as_cache_kind *kind, void **out, as_error *error) {
    if (!device || !out || !kind || !kind->create || !kind->reclaim || !kind->destroy) {
        return as_fail(error, AS_INVALID_ARGUMENT, "", "a cache needs a device, three functions and `out`");
    }
    as_memory_pool *pool = device->pool;
    *out = NULL;
    if (find_cache(pool, kind, out)) {
        return AS_OK;
    }
    as_lock(&pool->creating);
    as_status status = find_cache(pool, kind, out) ? AS_OK : add_cache(device, kind, out, error);
    as_unlock(&pool->creating);
    return status;
}
