/* A session's plans by size. A search of a few hundred entries costs far less than a launch. */
#include <stdlib.h>
#include <string.h>

#include "core/base/error.h"
#include "core/ops/conv.h"
#include "native/cudnn/describe.h"

typedef struct entry {
    int64_t sizes[AS_CONV_SIZE_COUNT];
    as_cudnn_config config;
    as_cudnn_plan *plan; /* NULL if cuDNN refused */
    uint64_t last_use;   /* 0 while the entry is empty */
} entry;

struct as_cudnn_cache {
    as_cudnn *cudnn;
    const as_layer *layer;
    uint64_t uses;
    int32_t capacity;
    entry pinned;
    entry entries[];
};

as_status as_cudnn_cache_create(as_cudnn *cudnn, const as_layer *layer, int32_t capacity,
                                as_cudnn_cache **out, as_error *error) {
    *out = NULL;
    if (capacity < 1) {
        return as_fail(error, AS_INVALID_ARGUMENT, "capacity", "capacity is %d; it must be at least 1",
                       (int)capacity);
    }
    as_cudnn_cache *cache = calloc(1, sizeof *cache + (size_t)capacity * sizeof(entry));
    if (!cache) {
        return as_fail_memory(error);
    }
    cache->cudnn = cudnn;
    cache->layer = layer;
    cache->capacity = capacity;
    *out = cache;
    return AS_OK;
}

void as_cudnn_cache_destroy(as_cudnn_cache *cache) {
    if (!cache) {
        return;
    }
    for (int32_t i = 0; i < cache->capacity; i++) {
        as_cudnn_plan_destroy(cache->entries[i].plan);
    }
    as_cudnn_plan_destroy(cache->pinned.plan);
    free(cache);
}

static bool matches(const entry *item, const int64_t *sizes, const as_cudnn_config *config) {
    return item->last_use && memcmp(item->sizes, sizes, sizeof item->sizes) == 0 &&
           memcmp(&item->config, config, sizeof *config) == 0;
}

as_status as_cudnn_cache_find(as_cudnn_cache *cache, const int64_t *sizes, const as_cudnn_config *config,
                              const as_cudnn_plan **out, as_error *error) {
    *out = matches(&cache->pinned, sizes, config) ? cache->pinned.plan : NULL;
    if (*out) {
        return AS_OK;
    }
    entry *oldest = cache->entries;
    for (entry *item = cache->entries; item < cache->entries + cache->capacity; item++) {
        if (matches(item, sizes, config)) {
            item->last_use = ++cache->uses;
            *out = item->plan;
            return item->plan ? AS_OK
                              : as_fail(error, AS_UNSUPPORTED, "cudnn", "engine %d does not run at this size",
                                        (int)config->engine);
        }
        oldest = item->last_use < oldest->last_use ? item : oldest;
    }
    as_cudnn_plan *plan;
    as_status status =
        as_cudnn_plan_build(cache->cudnn, cache->layer, sizes, config, AS_CUDNN_COMPILES, &plan, error);
    if (status == AS_OK || status == AS_UNSUPPORTED) {
        as_cudnn_plan_destroy(oldest->plan);
        *oldest = (entry){.config = *config, .plan = plan, .last_use = ++cache->uses};
        memcpy(oldest->sizes, sizes, sizeof oldest->sizes);
        *out = plan;
    }
    return status;
}

void as_cudnn_cache_pin(as_cudnn_cache *cache, const int64_t *sizes, const as_cudnn_config *config) {
    entry *pinned = &cache->pinned;
    if (!pinned->last_use) {
        *pinned = (entry){.config = *config, .last_use = ++cache->uses};
        memcpy(pinned->sizes, sizes, sizeof pinned->sizes);
        (void)as_cudnn_plan_create(cache->cudnn, cache->layer, sizes, config, &pinned->plan, NULL);
    }
}
