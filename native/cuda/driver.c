#include "native/cuda/driver.h"

#include <pthread.h>
#include <stdbool.h>

#include "core/base/error.h"
#include "native/device/device.h"
#include "native/system/library.h"

static as_driver functions;
static as_error open_error;
static bool hides_gpus;

static void open_once(void) {
#define SYMBOL(name) AS_SYMBOL(as_driver, name)
    static const as_symbol symbols[] = {AS_DRIVER_FUNCTIONS(SYMBOL)};
    const as_library library = {.title = "the CUDA driver",
                                .variable = "ANYSHAPE_CUDA_DRIVER",
                                .files = {"libcuda.so.1"},
                                .symbols = symbols,
                                .symbol_count = AS_COUNT(symbols)};
    if (as_library_open(&library, &functions, &open_error) != AS_OK) {
        hides_gpus = as_machine_has_gpu();
        return;
    }
    CUresult result = functions.cuInit(0);
    if (as_driver_check(&functions, result, "starting CUDA", &open_error) != AS_OK) {
        open_error.status = AS_UNAVAILABLE;
        hides_gpus = result != CUDA_ERROR_NO_DEVICE && as_machine_has_gpu();
    }
}

bool as_driver_hides_gpus(void) {
    return hides_gpus;
}

as_status as_driver_open(const as_driver **out, as_error *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT; /* glibc starts it afresh in a child forked halfway */
    pthread_once(&once, open_once);
    *out = &functions;
    if (open_error.status != AS_OK && error) {
        *error = open_error;
    }
    return open_error.status;
}

/* After one of these, the driver refuses all further work of the process on that GPU. */
static bool ends_context(CUresult result) {
    static const CUresult fatal[] = {
        CUDA_ERROR_ECC_UNCORRECTABLE,    CUDA_ERROR_ILLEGAL_ADDRESS,
        CUDA_ERROR_LAUNCH_TIMEOUT,       CUDA_ERROR_ASSERT,
        CUDA_ERROR_HARDWARE_STACK_ERROR, CUDA_ERROR_ILLEGAL_INSTRUCTION,
        CUDA_ERROR_MISALIGNED_ADDRESS,   CUDA_ERROR_INVALID_ADDRESS_SPACE,
        CUDA_ERROR_INVALID_PC,           CUDA_ERROR_LAUNCH_FAILED,
    };
    for (size_t i = 0; i < AS_COUNT(fatal); i++) {
        if (result == fatal[i]) {
            return true;
        }
    }
    return false;
}

as_status as_driver_check(const as_driver *driver, CUresult result, const char *what, as_error *error) {
    if (result == CUDA_SUCCESS) {
        return AS_OK;
    }
    const char *text = NULL;
    driver->cuGetErrorString(result, &text);
    as_status status = result == CUDA_ERROR_OUT_OF_MEMORY ? AS_OUT_OF_MEMORY
                       : ends_context(result)             ? AS_DEVICE_LOST
                                                          : AS_DEVICE_ERROR;
    return as_fail(error, status, "cuda", "%s: %s (CUDA error %d)%s", what, text ? text : "unknown",
                   (int)result, status == AS_DEVICE_LOST ? "; only a new process can use the GPU again" : "");
}
