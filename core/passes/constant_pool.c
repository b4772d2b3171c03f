#include "core/passes/constant_pool.h"

#include <string.h>

#include "core/base/hash.h"
#include "core/ir/steps.h"

/* Without padding, so that it can be hashed and compared as bytes. */
typedef struct key {
    int64_t source, dtype, at, dims[AS_MAX_RANK], strides[AS_MAX_RANK];
    int64_t scale_count, attributes[AS_MAX_ATTRIBUTES]; /* of the step, which say where each scale goes */
} key;

struct as_pooled_constant {
    key key;
    const double *scale;
    const void *data;
};

static key key_of(const as_packing *packing) {
    key own = {(int64_t)(intptr_t)packing->source, packing->dtype, .at = packing->walk.at};
    memcpy(own.dims, packing->walk.dims, sizeof own.dims);
    memcpy(own.strides, packing->walk.strides, sizeof own.strides);
    if (packing->scaled_by) {
        own.scale_count = packing->scaled_by->channels;
        memcpy(own.attributes, packing->scaled_by->attributes, sizeof own.attributes);
    }
    return own;
}

static const double *scale_of(const as_packing *packing) {
    static const double none = 1;
    return packing->scaled_by ? packing->scaled_by->scale : &none;
}

static uint64_t hash_of(const key *own, const double *scale) {
    return as_hash_bytes(as_hash_bytes(0, own, sizeof *own), scale, (size_t)own->scale_count * sizeof *scale);
}

const void *as_constant_pool_find(const as_constant_pool *pool, const as_packing *packing) {
    const key own = key_of(packing);
    int32_t index = as_map_get(&pool->by_hash, hash_of(&own, scale_of(packing)));
    const struct as_pooled_constant *item = index == AS_NONE ? NULL : &pool->items[index];
    bool same = item && memcmp(&item->key, &own, sizeof own) == 0 &&
                memcmp((const void *)item->scale, (const void *)scale_of(packing),
                       (size_t)own.scale_count * sizeof(double)) == 0;
    return same ? item->data : NULL;
}

bool as_constant_pool_add(as_constant_pool *pool, const as_packing *packing, const void *data) {
    const key own = key_of(packing);
    uint64_t hash = hash_of(&own, scale_of(packing));
    if (as_map_get(&pool->by_hash, hash) != AS_NONE) {
        return true;
    }
    double *scale = AS_NEW(&pool->arena, double, (size_t)own.scale_count);
    struct as_pooled_constant *item = scale && as_map_reserve(&pool->arena, &pool->by_hash, 1)
                                          ? AS_APPEND(&pool->arena, pool->items, pool->count)
                                          : NULL;
    if (item) {
        *item = (struct as_pooled_constant){
            own, memcpy(scale, scale_of(packing), (size_t)own.scale_count * sizeof *scale), data};
        as_map_put(&pool->by_hash, hash, pool->count - 1);
    }
    return item != NULL;
}

void as_constant_pool_forget(as_constant_pool *pool, int32_t count) {
    for (int32_t i = count; i < pool->count; i++) {
        pool->items[i].data = NULL;
    }
}
