/* The opened library, its pool of handles, and descriptors that are built without a check on every line. */
#ifndef AS_CUDNN_LIBRARY_H
#define AS_CUDNN_LIBRARY_H

#include <cudnn.h>
#include <pthread.h>

#include "native/cudnn/cudnn_engines.h"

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
    AS_CUDNN_MAX_HANDLES = 16,
    AS_CUDNN_MAX_DESCRIPTORS = 64
};

struct as_cudnn {
#define AS_POINTER(name) __typeof__(name) *(name);
    AS_CUDNN_FUNCTIONS(AS_POINTER)
#undef AS_POINTER
    void *library;
    char version[32];

    /* A handle serves one thread at a time, so threads borrow them. */
    pthread_mutex_t lock;
    pthread_cond_t returned;
    cudnnHandle_t idle[AS_CUDNN_MAX_HANDLES];
    int32_t idle_count, handle_count;
};

/* Waits for an idle handle. Making another allocates on the device, which a captured stream forbids. */
cudnnHandle_t as_cudnn_borrow(as_cudnn *cudnn, bool may_create);
void as_cudnn_give_back(as_cudnn *cudnn, cudnnHandle_t handle);

/* Owns descriptors, which refer to each other and so go together. After a failure its calls do nothing. */
typedef struct as_descriptors {
    as_cudnn *cudnn;
    cudnnStatus_t status; /* the first failure */
    int32_t count;
    cudnnBackendDescriptor_t items[AS_CUDNN_MAX_DESCRIPTORS];
} as_descriptors;

cudnnBackendDescriptor_t as_descriptor_new(as_descriptors *owner, cudnnBackendDescriptorType_t type);
void as_descriptor_set(as_descriptors *owner, cudnnBackendDescriptor_t descriptor,
                       cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, int64_t count,
                       const void *values);
void as_descriptor_set_integer(as_descriptors *owner, cudnnBackendDescriptor_t descriptor,
                               cudnnBackendAttributeName_t name, int64_t value);
void as_descriptor_link(as_descriptors *owner, cudnnBackendDescriptor_t descriptor,
                        cudnnBackendAttributeName_t name, cudnnBackendDescriptor_t other);
void as_descriptor_finalize(as_descriptors *owner, cudnnBackendDescriptor_t descriptor);
/* How many values it wrote; with no capacity, how many there are. */
int64_t as_descriptor_get(as_descriptors *owner, cudnnBackendDescriptor_t descriptor,
                          cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type,
                          int64_t capacity, void *values);
int64_t as_descriptor_get_integer(as_descriptors *owner, cudnnBackendDescriptor_t descriptor,
                                  cudnnBackendAttributeName_t name);
void as_descriptors_destroy(as_descriptors *owner);

/* Turns a status of cuDNN's into ours. `action` completes "cuDNN could not ...". */
as_status as_cudnn_check(const as_cudnn *cudnn, cudnnStatus_t status, const char *action, as_error *error);

#endif
