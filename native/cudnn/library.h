/* The opened library, and its pool of handles. */
#ifndef AS_CUDNN_LIBRARY_H
#define AS_CUDNN_LIBRARY_H

#include <cudnn.h>
#include <pthread.h>

#include "native/cudnn/cudnn_engines.h"
#include "native/device/device.h"

#define AS_CUDNN_FUNCTIONS(X)                                                                                \
    X(cudnnGetVersion)                                                                                       \
    X(cudnnGetErrorString)                                                                                   \
    X(cudnnCreate)                                                                                           \
    X(cudnnDestroy)                                                                                          \
    X(cudnnSetStream)                                                                                        \
    X(cudnnBackendCreateDescriptor)                                                                          \
    X(cudnnBackendDestroyDescriptor)                                                                         \
    X(cudnnBackendFinalize)                                                                                  \
    X(cudnnBackendSetAttribute)                                                                              \
    X(cudnnBackendGetAttribute)                                                                              \
    X(cudnnBackendExecute)

enum {
    AS_CUDNN_MAX_HANDLES = 16
};

struct as_cudnn {
#define AS_POINTER(name) __typeof__(name) *(name);
    AS_CUDNN_FUNCTIONS(AS_POINTER)
#undef AS_POINTER
    char version[32];
    as_device *device;

    /* A handle serves one thread at a time, so threads borrow them. A forked child cannot use the GPU, so
     * this needs no as_lock. */
    pthread_mutex_t lock;
    pthread_cond_t returned;
    cudnnHandle_t idle[AS_CUDNN_MAX_HANDLES];
    int32_t idle_count, handle_count;
};

/* Bracket all calls of cuDNN. */
static inline as_thread_state as_cudnn_enter(const as_cudnn *cudnn) {
    return cudnn->device->ops->enter(cudnn->device);
}

static inline void as_cudnn_leave(const as_cudnn *cudnn, as_thread_state earlier) {
    cudnn->device->ops->leave(cudnn->device, earlier);
}

/* Waits for an idle handle. Making another allocates on the device, which a captured stream forbids. */
cudnnHandle_t as_cudnn_borrow(as_cudnn *cudnn, bool may_create);
void as_cudnn_give_back(as_cudnn *cudnn, cudnnHandle_t handle);

/* Turns a status of cuDNN's into ours. `action` completes "cuDNN could not ...". */
as_status as_cudnn_check(const as_cudnn *cudnn, cudnnStatus_t status, const char *action, as_error *error);

#endif
