/*
 * The pool behind as_device_allocate, sessions and arrays. Memory that is freed stays cached for reuse.
 * An allocation that fails reclaims the pool and the caches, and tries again. docs/arrays.md is the guide.
 */
#ifndef ANYSHAPE_MEMORY_H
#define ANYSHAPE_MEMORY_H

#include "anyshape.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Sizes are those of the blocks, which may be larger than what was asked for. Counts are since opening. */
typedef struct as_memory_stats {
    uint32_t struct_size; /* set it before the call */
    uint64_t used_bytes, peak_used_bytes;
    uint64_t cached_bytes; /* freed, and not yet given back to the system */
    uint64_t limit_bytes;
    uint64_t allocations;        /* that succeeded */
    uint64_t system_allocations; /* those of them that the cached memory could not serve */
    uint64_t reclaims;
    uint64_t failures; /* allocations that ran out of memory even after reclaiming */
} as_memory_stats;
#define AS_MEMORY_STATS_INIT                                                                                 \
    { sizeof(as_memory_stats), 0, 0, 0, 0, 0, 0, 0, 0 }

AS_API void as_device_get_memory_stats(as_device *device, as_memory_stats *stats);
/* Caps used plus cached bytes from the next allocation on. 0: no cap. */
AS_API void as_device_set_memory_limit(as_device *device, uint64_t limit_bytes);
/* Empties the caches, and gives all cached memory back to the system. It may wait for the device. */
AS_API void as_device_reclaim(as_device *device);

/* State that a library keeps for each device, and can shrink when memory runs out. */
typedef struct as_cache_kind {
    /* Must not call as_device_cache. */
    as_status (*create)(as_device *device, void **out, as_error *error);
    /* Frees what is not in use. Any allocation may call it, on any thread: hold no lock of its across one. */
    void (*reclaim)(void *cache);
    void (*destroy)(void *cache); /* as the device closes */
} as_cache_kind;

/* The device's one cache of this kind, created on first use. `kind` must outlive the device. */
AS_API as_status as_device_cache(as_device *device, const as_cache_kind *kind, void **out, as_error *error);

#ifdef __cplusplus
}
#endif

#endif
