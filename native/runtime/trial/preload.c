#include "native/runtime/trial/preload.h"

typedef struct as_preload_item {
    const as_layer *layer;
    as_variant variant;
} as_preload_item;

void as_preload_add(as_preload *preload, const as_layer *layer, const as_variant *variant) {
    for (int32_t i = preload->count - 1; i >= 0 && preload->items[i].layer == layer; i--) {
        if (as_variant_equal(&preload->items[i].variant, variant)) {
            return;
        }
    }
    as_preload_item *item = AS_APPEND(&preload->arena, preload->items, preload->count);
    if (item) {
        *item = (as_preload_item){layer, *variant};
    }
}

void as_preload_run(as_preload *preload, as_device *device) {
    as_module_request *requests = AS_NEW(&preload->arena, as_module_request, (size_t)preload->count);
    if (requests) {
        for (int32_t i = 0; i < preload->count; i++) {
            requests[i].layer = preload->items[i].layer;
            requests[i].variant = &preload->items[i].variant;
        }
        device->ops->load(device, requests, (size_t)preload->count);
    }
    as_arena_release(&preload->arena);
    *preload = (as_preload){0};
}
