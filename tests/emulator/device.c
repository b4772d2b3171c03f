/* The emulated device's properties, its one context, and errors. */
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/emulator/driver.h"

struct CUctx_st {
    char unused;
};

driver_faults emulated_faults;
static struct CUctx_st primary;
static _Thread_local CUcontext current;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local CUresult last_result;
static _Thread_local char last_text[FAULT_BYTES];

bool lock_driver(void) {
    pthread_mutex_lock(&lock);
    return current != NULL;
}

void unlock_driver(const bool *has_context) {
    (void)has_context;
    pthread_mutex_unlock(&lock);
}

/* 0 past the last GPU. */
static int arch_of(CUdevice device) {
    const char *list = getenv("ANYSHAPE_EMULATED_ARCH");
    list = list ? list : "90";
    for (int i = 0; i < device && list; i++) {
        list = strchr(list, ',');
        list = list ? list + 1 : NULL;
    }
    return list ? (int)strtol(list, NULL, 10) : 0;
}

int emulated_arch(void) {
    return arch_of(0) == 80 ? 80 : 90;
}

int shared_limit_bytes(void) {
    return emulated_arch() == 80 ? 163 * 1024 : MAX_SHARED_BYTES;
}

CUresult refuse(CUresult result, const char *format, ...) {
    va_list values;
    va_start(values, format);
    vsnprintf(last_text, sizeof last_text, format, values);
    va_end(values);
    last_result = result;
    return result;
}

CUresult cuGetErrorString(CUresult result, const char **text) {
    if (result == CUDA_SUCCESS) {
        *text = "no error";
    } else if (result == last_result) {
        *text = last_text;
    } else if (result == CUDA_ERROR_INVALID_CONTEXT) {
        *text = "this thread has no current context";
    } else {
        *text = result == CUDA_ERROR_OUT_OF_MEMORY ? "out of memory" : "invalid argument";
    }
    return CUDA_SUCCESS;
}

CUresult cuInit(unsigned flags) {
    (void)flags;
    return arch_of(0) ? CUDA_SUCCESS : refuse(CUDA_ERROR_NO_DEVICE, "no CUDA-capable device is detected");
}

CUresult cuDriverGetVersion(int *version) {
    FAIL_IF_TOLD();
    const char *chosen = getenv("ANYSHAPE_EMULATED_DRIVER");
    *version = chosen ? (int)strtol(chosen, NULL, 10) : CUDA_VERSION;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count) {
    FAIL_IF_TOLD();
    *count = 0;
    while (arch_of(*count)) {
        ++*count;
    }
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
    FAIL_IF_TOLD();
    *device = ordinal;
    return arch_of(ordinal) ? CUDA_SUCCESS : refuse(CUDA_ERROR_INVALID_DEVICE, "invalid device ordinal");
}

CUresult cuDeviceGetName(char *name, int bytes, CUdevice device) {
    FAIL_IF_TOLD();
    snprintf(name, bytes, "Emulated sm_%d", arch_of(device));
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
    FAIL_IF_TOLD();
    const struct {
        CUdevice_attribute attribute;
        int value;
    } known[] = {
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, arch_of(device) / 10},
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, arch_of(device) % 10},
        {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 4},
        {CU_DEVICE_ATTRIBUTE_WARP_SIZE, WARP_THREADS},
        {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, MAX_THREADS},
        {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, 2048},
        {CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR, 32},
        {CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR, 65536},
        {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, 48 * 1024},
        {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, shared_limit_bytes()},
        {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, shared_limit_bytes() + 1024},
        {CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, 256 * 1024},
        {CU_DEVICE_ATTRIBUTE_CLOCK_RATE, 1750000},
        {CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, 2600000},
        {CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, 160},
    };
    for (size_t i = 0; i < sizeof known / sizeof *known; i++) {
        if (known[i].attribute == attribute) {
            *value = known[i].value;
            return CUDA_SUCCESS;
        }
    }
    return refuse(CUDA_ERROR_INVALID_VALUE, "the emulator lacks device attribute %d", (int)attribute);
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
    FAIL_IF_TOLD();
    (void)device;
    *context = &primary;
    emulated_faults.held++;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
    (void)device;
    emulated_faults.held--;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *context) {
    *context = current;
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) {
    current = context;
    return CUDA_SUCCESS;
}
