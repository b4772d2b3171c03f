/* The weights that earlier variants of a network have packed, which later ones share. */
#ifndef AS_PASSES_CONSTANT_POOL_H
#define AS_PASSES_CONSTANT_POOL_H

#include "core/ir/host.h"

/* Zeroed, it is empty. Release its arena. */
typedef struct as_constant_pool {
    as_arena arena;
    struct as_pooled_constant *items;
    int32_t count;
    as_map by_hash;
} as_constant_pool;

/* What is packed: a walk over the model's own data, as a type, times a scale for each channel. */
typedef struct as_packing {
    const void *source;
    as_walk walk;
    as_dtype dtype;
    const as_ir_step *scaled_by; /* or NULL */
} as_packing;

/* NULL if it has not been packed. */
const void *as_constant_pool_find(const as_constant_pool *pool, const as_packing *packing);
/* The data must last as long as the pool is used. False if memory runs out. */
bool as_constant_pool_add(as_constant_pool *pool, const as_packing *packing, const void *data);
/* Forgets those from `count` on, as when their network could not be finished. */
void as_constant_pool_forget(as_constant_pool *pool, int32_t count);

#endif
