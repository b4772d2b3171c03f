/*
 * The CUDA driver, opened at run time so that programs start on machines without it.
 * ANYSHAPE_CUDA_DRIVER names another library to open instead of libcuda.so.1.
 */
#ifndef AS_CUDA_DRIVER_H
#define AS_CUDA_DRIVER_H

#include <cuda.h>
#include <stdbool.h>

#include "anyshape/status.h"

/* From CUDA 12.8 on, cuda.h turns this name into a symbol that earlier drivers lack. All have the first. */
#undef cuEventElapsedTime
CUresult CUDAAPI cuEventElapsedTime(float *ms, CUevent start, CUevent end);

/* cuda.h turns some of these names into their versioned symbols. A driver for CUDA 12.3 must have each. */
#define AS_DRIVER_FUNCTIONS(X)                                                                               \
    X(cuInit)                                                                                                \
    X(cuDriverGetVersion)                                                                                    \
    X(cuGetErrorString)                                                                                      \
    X(cuDeviceGetCount)                                                                                      \
    X(cuDeviceGet)                                                                                           \
    X(cuDeviceGetName)                                                                                       \
    X(cuDeviceGetAttribute)                                                                                  \
    X(cuDeviceTotalMem)                                                                                      \
    X(cuDevicePrimaryCtxRetain)                                                                              \
    X(cuDevicePrimaryCtxRelease)                                                                             \
    X(cuCtxGetCurrent)                                                                                       \
    X(cuCtxSetCurrent)                                                                                       \
    X(cuThreadExchangeStreamCaptureMode)                                                                     \
    X(cuMemAlloc)                                                                                            \
    X(cuMemFree)                                                                                             \
    X(cuMemHostAlloc)                                                                                        \
    X(cuMemFreeHost)                                                                                         \
    X(cuMemcpyHtoDAsync)                                                                                     \
    X(cuMemcpyDtoHAsync)                                                                                     \
    X(cuMemcpyDtoDAsync)                                                                                     \
    X(cuMemsetD8Async)                                                                                       \
    X(cuStreamCreate)                                                                                        \
    X(cuStreamDestroy)                                                                                       \
    X(cuStreamSynchronize)                                                                                   \
    X(cuStreamWaitEvent)                                                                                     \
    X(cuStreamIsCapturing)                                                                                   \
    X(cuStreamBeginCapture)                                                                                  \
    X(cuStreamEndCapture)                                                                                    \
    X(cuEventCreate)                                                                                         \
    X(cuEventDestroy)                                                                                        \
    X(cuEventRecord)                                                                                         \
    X(cuEventSynchronize)                                                                                    \
    X(cuEventElapsedTime)                                                                                    \
    X(cuModuleLoadData)                                                                                      \
    X(cuModuleUnload)                                                                                        \
    X(cuModuleGetFunction)                                                                                   \
    X(cuFuncGetAttribute)                                                                                    \
    X(cuFuncSetAttribute)                                                                                    \
    X(cuLaunchKernelEx)                                                                                      \
    X(cuGraphCreate)                                                                                         \
    X(cuGraphDestroy)                                                                                        \
    X(cuGraphAddKernelNode)                                                                                  \
    X(cuGraphAddDependencies_v2)                                                                             \
    X(cuGraphInstantiateWithFlags)                                                                           \
    X(cuGraphUpload)                                                                                         \
    X(cuGraphExecKernelNodeSetParams)                                                                        \
    X(cuGraphLaunch)                                                                                         \
    X(cuGraphExecDestroy)

typedef struct as_driver {
#define AS_MEMBER(name) __typeof__(name) *(name);
    AS_DRIVER_FUNCTIONS(AS_MEMBER)
#undef AS_MEMBER
} as_driver;

/* Opens and initialises it once for the process. AS_UNAVAILABLE says what is missing. */
as_status as_driver_open(const as_driver **out, as_error *error);
/* After that has failed: whether the machine seems to have a GPU all the same. */
bool as_driver_hides_gpus(void);

/* A failure is AS_OUT_OF_MEMORY, AS_DEVICE_LOST or AS_DEVICE_ERROR, with the driver's text after `what`. */
as_status as_driver_check(const as_driver *driver, CUresult result, const char *what, as_error *error);

#endif
