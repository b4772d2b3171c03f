/* What the partitions of one of ONNX Runtime's sessions share. */
#ifndef AS_ONNXRUNTIME_CONTEXT_H
#define AS_ONNXRUNTIME_CONTEXT_H

#include <pthread.h>

#include "native/onnxruntime/options.h"

typedef struct as_provider_context {
    as_ort ort;
    as_provider_options options;
    as_device *device;
    /*
     * Held during a call on a GPU. All calls there use one stream, on which a download reports the bad index
     * of whichever call came before it.
     */
    pthread_mutex_t gpu_turn;
} as_provider_context;

#endif
