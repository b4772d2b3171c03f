/* The machine code that a saved session brings, or is about to get. */
#ifndef AS_DEVICE_KERNEL_STORE_H
#define AS_DEVICE_KERNEL_STORE_H

#include "core/base/map.h"
#include "core/import/saved.h"

/* Zeroed, it is empty. Release its arena. Threads may share one that no longer grows. */
typedef struct as_kernel_store {
    as_arena arena;
    as_saved_kernel *items;
    int32_t count;
    as_map by_key;
} as_kernel_store;

/* NULL if the store is NULL, or has no such key. */
const as_saved_kernel *as_kernel_store_find(const as_kernel_store *store, const uint64_t key[2]);
/* Copies those whose keys are new. */
as_status as_kernel_store_add(as_kernel_store *store, const as_saved_kernel *kernels, int32_t count,
                              as_error *error);

#endif
