/* Gathers layers' variants, so that the device compiles them all in parallel before any is needed. */
#ifndef AS_TRIAL_PRELOAD_H
#define AS_TRIAL_PRELOAD_H

#include "core/dispatch/choice.h"
#include "native/device/device.h"

/* Zeroed, it is empty. It only saves time: what it fails to load is reported to whoever needs it next. */
typedef struct as_preload {
    as_arena arena;
    struct as_preload_item *items;
    int32_t count;
} as_preload;

/* The layer must last until the load. */
void as_preload_add(as_preload *preload, const as_layer *layer, const as_variant *variant);
/* Loads and empties it. */
void as_preload_run(as_preload *preload, as_device *device);

#endif
