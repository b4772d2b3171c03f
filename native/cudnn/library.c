#include "native/cudnn/library.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/base/error.h"
#include "core/base/integer.h"

static as_status load(as_cudnn *cudnn, as_error *error) {
    const char *named = getenv("ANYSHAPE_CUDNN");
    const char *file = named && named[0] ? named : "libcudnn.so.9";
    /* cuDNN registers handlers that run at exit, so it must stay mapped. */
    const int mode = RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE;
    cudnn->library = dlopen(file, mode);
    if (!cudnn->library && file != named) {
        cudnn->library = dlopen("/usr/local/cuda/lib64/libcudnn.so.9", mode);
    }
    if (!cudnn->library) {
        return as_fail(error, AS_UNAVAILABLE, file, "cuDNN 9 could not be opened (%s); set ANYSHAPE_CUDNN",
                       dlerror());
    }
#define AS_RESOLVE(name)                                                                                     \
    *(void **)&cudnn->name = dlsym(cudnn->library, #name);                                                   \
    if (!cudnn->name) {                                                                                      \
        return as_fail(error, AS_UNAVAILABLE, file, "this is not cuDNN 9: it has no %s", #name);             \
    }
    AS_CUDNN_FUNCTIONS(AS_RESOLVE)
#undef AS_RESOLVE
    size_t version = cudnn->cudnnGetVersion();
    if (version / 10000 != 9) {
        return as_fail(error, AS_UNAVAILABLE, file, "cuDNN's version is %zu; it must be 9", version);
    }
    snprintf(cudnn->version, sizeof cudnn->version, "9.%zu.%zu", version / 100 % 100, version % 100);
    cudnnStatus_t status = cudnn->cudnnCreate(&cudnn->idle[0]);
    if (status != CUDNN_STATUS_SUCCESS) {
        return as_fail(error, AS_UNAVAILABLE, file, "cuDNN could not start: %s",
                       cudnn->cudnnGetErrorString(status));
    }
    cudnn->idle_count = cudnn->handle_count = 1;
    return AS_OK;
}

as_status as_cudnn_open(as_cudnn **out, as_error *error) {
    *out = NULL;
    as_cudnn *cudnn = malloc(sizeof *cudnn);
    if (!cudnn) {
        return as_fail_memory(error);
    }
    *cudnn = (as_cudnn){.lock = PTHREAD_MUTEX_INITIALIZER, .returned = PTHREAD_COND_INITIALIZER};
    as_status status = load(cudnn, error);
    if (status != AS_OK) {
        as_cudnn_close(cudnn);
        return status;
    }
    *out = cudnn;
    return AS_OK;
}

void as_cudnn_close(as_cudnn *cudnn) {
    if (!cudnn) {
        return;
    }
    for (int32_t i = 0; i < cudnn->idle_count; i++) {
        cudnn->cudnnDestroy(cudnn->idle[i]);
    }
    if (cudnn->library) {
        dlclose(cudnn->library);
    }
    pthread_cond_destroy(&cudnn->returned);
    pthread_mutex_destroy(&cudnn->lock);
    free(cudnn);
}

const char *as_cudnn_version(const as_cudnn *cudnn) {
    return cudnn->version;
}

cudnnHandle_t as_cudnn_borrow(as_cudnn *cudnn, bool may_create) {
    cudnnHandle_t handle = NULL;
    pthread_mutex_lock(&cudnn->lock);
    if (may_create && cudnn->idle_count == 0 && cudnn->handle_count < AS_CUDNN_MAX_HANDLES &&
        cudnn->cudnnCreate(&handle) == CUDNN_STATUS_SUCCESS) {
        cudnn->handle_count++;
    } else {
        while (cudnn->idle_count == 0) {
            pthread_cond_wait(&cudnn->returned, &cudnn->lock);
        }
        handle = cudnn->idle[--cudnn->idle_count];
    }
    pthread_mutex_unlock(&cudnn->lock);
    return handle;
}

void as_cudnn_give_back(as_cudnn *cudnn, cudnnHandle_t handle) {
    pthread_mutex_lock(&cudnn->lock);
    cudnn->idle[cudnn->idle_count++] = handle;
    pthread_cond_signal(&cudnn->returned);
    pthread_mutex_unlock(&cudnn->lock);
}

cudnnBackendDescriptor_t as_descriptor_new(as_descriptors *owner, cudnnBackendDescriptorType_t type) {
    cudnnBackendDescriptor_t descriptor = NULL;
    if (owner->status == CUDNN_STATUS_SUCCESS) {
        owner->status = owner->count == AS_CUDNN_MAX_DESCRIPTORS
                            ? CUDNN_STATUS_NOT_SUPPORTED
                            : owner->cudnn->cudnnBackendCreateDescriptor(type, &descriptor);
    }
    if (owner->status == CUDNN_STATUS_SUCCESS) {
        owner->items[owner->count++] = descriptor;
    }
    return descriptor;
}

void as_descriptor_set(as_descriptors *owner, cudnnBackendDescriptor_t descriptor,
                       cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, int64_t count,
                       const void *values) {
    if (owner->status == CUDNN_STATUS_SUCCESS) {
        owner->status = owner->cudnn->cudnnBackendSetAttribute(descriptor, name, type, count, values);
    }
}

void as_descriptor_set_integer(as_descriptors *owner, cudnnBackendDescriptor_t descriptor,
                               cudnnBackendAttributeName_t name, int64_t value) {
    as_descriptor_set(owner, descriptor, name, CUDNN_TYPE_INT64, 1, &value);
}

void as_descriptor_link(as_descriptors *owner, cudnnBackendDescriptor_t descriptor,
                        cudnnBackendAttributeName_t name, cudnnBackendDescriptor_t other) {
    as_descriptor_set(owner, descriptor, name, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, (const void *)&other);
}

void as_descriptor_finalize(as_descriptors *owner, cudnnBackendDescriptor_t descriptor) {
    if (owner->status == CUDNN_STATUS_SUCCESS) {
        owner->status = owner->cudnn->cudnnBackendFinalize(descriptor);
    }
}

int64_t as_descriptor_get(as_descriptors *owner, cudnnBackendDescriptor_t descriptor,
                          cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type,
                          int64_t capacity, void *values) {
    int64_t count = 0;
    if (owner->status == CUDNN_STATUS_SUCCESS) {
        owner->status =
            owner->cudnn->cudnnBackendGetAttribute(descriptor, name, type, capacity, &count, values);
    }
    if (owner->status != CUDNN_STATUS_SUCCESS) {
        return 0;
    }
    return capacity > 0 ? as_min(count, capacity) : count;
}

int64_t as_descriptor_get_integer(as_descriptors *owner, cudnnBackendDescriptor_t descriptor,
                                  cudnnBackendAttributeName_t name) {
    int64_t value = 0;
    as_descriptor_get(owner, descriptor, name, CUDNN_TYPE_INT64, 1, &value);
    return value;
}

void as_descriptors_destroy(as_descriptors *owner) {
    while (owner->count > 0) {
        owner->cudnn->cudnnBackendDestroyDescriptor(owner->items[--owner->count]);
    }
}

as_status as_cudnn_check(const as_cudnn *cudnn, cudnnStatus_t status, const char *action, as_error *error) {
    if (status == CUDNN_STATUS_SUCCESS) {
        return AS_OK;
    }
    int category = (int)status / 1000 * 1000;
    as_status ours = AS_DEVICE_ERROR;
    if (category == CUDNN_STATUS_NOT_SUPPORTED || category == CUDNN_STATUS_BAD_PARAM) {
        ours = AS_UNSUPPORTED;
    } else if (status == CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED ||
               status == CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED) {
        ours = AS_OUT_OF_MEMORY;
    }
    return as_fail(error, ours, "cudnn", "cuDNN could not %s: %s", action,
                   cudnn->cudnnGetErrorString(status));
}
