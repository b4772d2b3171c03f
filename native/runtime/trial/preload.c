#include "native/runtime/trial/preload.h"

#include <time.h>

#include "native/atomics/lane.h"

typedef struct as_preload_item {
    const as_layer *layer;
    as_variant variant;
    int64_t settled; /* see as_module_request */
} as_preload_item;

void as_preload_add(as_preload *preload, const as_layer *layer, const as_variant *variant) {
    for (int32_t i = preload->count - 1; i >= 0; i--) {
        if (preload->items[i].layer == layer && as_variant_equal(&preload->items[i].variant, variant)) {
            return;
        }
    }
    as_preload_item *item = AS_APPEND(&preload->arena, preload->items, preload->count);
    if (item) {
        *item = (as_preload_item){.layer = layer, .variant = *variant};
    }
}

static bool make_requests(as_preload *preload, as_device *device) {
    preload->device = device;
    preload->requests = AS_NEW(&preload->arena, as_module_request, (size_t)preload->count);
    for (int32_t i = 0; preload->requests && i < preload->count; i++) {
        preload->requests[i].layer = preload->items[i].layer;
        preload->requests[i].variant = &preload->items[i].variant;
        preload->requests[i].settled = &preload->items[i].settled;
    }
    return preload->requests != NULL;
}

static void settle_all(const as_preload *preload) {
    for (int32_t i = 0; i < preload->count; i++) {
        as_lane_add(&preload->items[i].settled, 1, AS_ORDER_RELEASE);
    }
}

static void *load_all(void *context) {
    const as_preload *preload = context;
    preload->device->ops->load(preload->device, preload->requests, (size_t)preload->count);
    settle_all(preload);
    return NULL;
}

void as_preload_run(as_preload *preload, as_device *device) {
    if (make_requests(preload, device)) {
        load_all(preload);
    }
    as_preload_stop(preload);
}

void as_preload_start(as_preload *preload, as_device *device) {
    preload->has_thread = preload->count > 0 && make_requests(preload, device) &&
                          pthread_create(&preload->thread, NULL, load_all, preload) == 0;
}

void as_preload_wait(as_preload *preload, int32_t count) {
    const struct timespec pause = {.tv_nsec = 1000000}; /* a kernel compiles for hundreds of these */
    for (; preload->has_thread && preload->awaited < count; preload->awaited++) {
        const int64_t *settled = &preload->items[preload->awaited].settled;
        while (as_lane_load(settled, sizeof *settled, AS_ORDER_ACQUIRE) == 0) {
            nanosleep(&pause, NULL);
        }
    }
}

void as_preload_stop(as_preload *preload) {
    if (preload->has_thread) {
        settle_all(preload);
        pthread_join(preload->thread, NULL);
    }
    as_arena_release(&preload->arena);
    *preload = (as_preload){0};
}
