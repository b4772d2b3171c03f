/* Gathers layers' variants, so that the device compiles them all in parallel before any is needed. */
#ifndef AS_TRIAL_PRELOAD_H
#define AS_TRIAL_PRELOAD_H

#include <pthread.h>

#include "core/dispatch/choice.h"
#include "native/device/device.h"

/* Zeroed, it is empty. It only saves time: what it fails to load is reported to whoever needs it next. */
typedef struct as_preload {
    as_arena arena;
    struct as_preload_item *items;
    int32_t count;

    /* Once it has started. */
    as_device *device;
    as_module_request *requests;
    pthread_t thread;
    bool has_thread;
    int32_t awaited;
} as_preload;

/* The layer must last until the load has ended. */
void as_preload_add(as_preload *preload, const as_layer *layer, const as_variant *variant);
/* Loads and empties it. */
void as_preload_run(as_preload *preload, as_device *device);

/* Loads in the background, in the order of adding. The preload must stay where it is until it is stopped. */
void as_preload_start(as_preload *preload, as_device *device);
/* Until the device is through with the first `count` variants. */
void as_preload_wait(as_preload *preload, int32_t count);
/* Drops the variants that the device has not begun, waits for the others, and empties it. */
void as_preload_stop(as_preload *preload);

#endif
