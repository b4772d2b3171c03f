#include "native/device/kernel_store.h"

const as_saved_kernel *as_kernel_store_find(const as_kernel_store *store, const uint64_t key[2]) {
    int32_t index = store ? as_map_get(&store->by_key, key[0]) : -1;
    return index >= 0 && store->items[index].key[1] == key[1] ? &store->items[index] : NULL;
}

static as_status add(as_kernel_store *store, const as_saved_kernel *kernel, as_error *error) {
    size_t bytes = (size_t)(kernel->code.end - kernel->code.at);
    const uint8_t *code =
        (const uint8_t *)as_arena_string(&store->arena, (const char *)kernel->code.at, bytes);
    as_saved_kernel *item = code && as_map_reserve(&store->arena, &store->by_key, 1)
                                ? AS_APPEND(&store->arena, store->items, store->count)
                                : NULL;
    if (!item) {
        return as_fail_memory(error);
    }
    *item = *kernel;
    item->code = (as_bytes){code, code + bytes};
    as_map_put(&store->by_key, kernel->key[0], store->count - 1);
    return AS_OK;
}

as_status as_kernel_store_add(as_kernel_store *store, const as_saved_kernel *kernels, int32_t count,
                              as_error *error) {
    for (int32_t i = 0; i < count; i++) {
        AS_TRY(as_map_get(&store->by_key, kernels[i].key[0]) < 0 ? add(store, &kernels[i], error) : AS_OK);
    }
    return AS_OK;
}
