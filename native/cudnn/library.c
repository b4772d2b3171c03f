#include "native/cudnn/library.h"

#include <stdio.h>
#include <stdlib.h>

#include "core/base/error.h"
#include "native/system/library.h"

static as_status load(as_cudnn *cudnn, as_error *error) {
#define SYMBOL(name) AS_SYMBOL(as_cudnn, name)
    static const as_symbol symbols[] = {AS_CUDNN_FUNCTIONS(SYMBOL)};
    const as_library library = {.title = "cuDNN 9",
                                .variable = "ANYSHAPE_CUDNN",
                                .files = {"libcudnn.so.9"},
                                .symbols = symbols,
                                .symbol_count = AS_COUNT(symbols),
                                .is_nvidias = true,
                                .package_folders = cudnn->device->package_folders};
    AS_TRY(as_library_open(&library, cudnn, error));
    size_t version = cudnn->cudnnGetVersion();
    if (version / 10000 != 9) {
        return as_fail(error, AS_UNAVAILABLE, "cudnn", "cuDNN's version is %zu; it must be 9", version);
    }
    snprintf(cudnn->version, sizeof cudnn->version, "9.%zu.%zu", version / 100 % 100, version % 100);
    cudnnStatus_t status = cudnn->cudnnCreate(&cudnn->idle[0]);
    if (status != CUDNN_STATUS_SUCCESS) {
        return as_fail(error, AS_UNAVAILABLE, "cudnn", "cuDNN could not start: %s",
                       cudnn->cudnnGetErrorString(status));
    }
    cudnn->idle_count = cudnn->handle_count = 1;
    return AS_OK;
}

as_status as_cudnn_open(as_device *device, as_cudnn **out, as_error *error) {
    *out = NULL;
    as_cudnn *cudnn = malloc(sizeof *cudnn);
    if (!cudnn) {
        return as_fail_memory(error);
    }
    *cudnn =
        (as_cudnn){.device = device, .lock = PTHREAD_MUTEX_INITIALIZER, .returned = PTHREAD_COND_INITIALIZER};
    as_thread_state earlier = as_cudnn_enter(cudnn);
    as_status status = load(cudnn, error);
    as_cudnn_leave(cudnn, earlier);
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
    as_thread_state earlier = as_cudnn_enter(cudnn);
    for (int32_t i = 0; i < cudnn->idle_count; i++) {
        cudnn->cudnnDestroy(cudnn->idle[i]);
    }
    as_cudnn_leave(cudnn, earlier);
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
