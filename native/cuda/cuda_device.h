/* What the files of the CUDA device share. */
#ifndef AS_CUDA_CUDA_DEVICE_H
#define AS_CUDA_CUDA_DEVICE_H

#include <pthread.h>

#include "core/base/text.h"
#include "native/cuda/cache.h"
#include "native/cuda/driver.h"
#include "native/cuda/nvrtc.h"
#include "native/device/device.h"

enum {
    AS_MODULE_BUCKETS = 1024
};

typedef struct as_cuda_device {
    as_device base;
    const as_driver *driver;
    CUdevice handle;
    CUcontext context; /* the primary one, which the CUDA runtime and PyTorch also use */
    uint32_t compile_threads;
    as_nvrtc nvrtc;
    as_error compiler_absence; /* if it lacks one */
    as_cache cache;
    as_text package_folders;
    int driver_number; /* 12030 for 12.3 */
    char name[128], driver_version[16];

    pthread_mutex_t modules_lock;
    as_module *modules[AS_MODULE_BUCKETS];
} as_cuda_device;

struct as_kernel {
    as_kernel *next;
    CUfunction function;
    char entry[];
};

static inline as_cuda_device *as_cuda(as_device *device) {
    return (as_cuda_device *)device;
}

/*
 * Bracket driver calls, and give the thread back the context that it had, or none.
 *
 * While a stream is being captured, the driver by default takes any thread's allocating, freeing or waiting
 * for a mistake, and ends the capture. as_cuda_enter lifts that rule for this thread, since none of it
 * concerns a captured stream. Calls that only queue work are on the hot path, and take the cheaper
 * as_cuda_enter_queue.
 */
as_thread_state as_cuda_enter(const as_cuda_device *cuda);
as_thread_state as_cuda_enter_queue(const as_cuda_device *cuda);
as_status as_cuda_leave(const as_cuda_device *cuda, as_thread_state previous, CUresult result,
                        const char *what, as_error *error);

/* target.c */
CUresult as_cuda_describe_target(const as_cuda_device *cuda, as_target *out);

/* modules.c */
void as_cuda_load(as_device *device, as_module_request *requests, size_t count);
bool as_cuda_is_saved(as_device *device, const as_module_request *request);
as_status as_cuda_gather(as_device *device, as_module_request *requests, size_t count, as_kernel_store *out,
                         as_error *error);
as_status as_cuda_kernel(as_device *device, as_module *module, const char *entry, as_kernel **out,
                         as_error *error);
void as_cuda_unload_all(as_cuda_device *cuda);

/* launch.c */
as_status as_cuda_launch(as_device *device, const as_launch *launch, as_stream stream, as_error *error);
as_status as_cuda_graph_create(as_device *device, const as_launch *launches, int32_t launch_count,
                               const as_edge *edges, int32_t edge_count, as_device_graph **out,
                               as_error *error);
as_status as_cuda_graph_update(as_device *device, as_device_graph *graph, int32_t node,
                               const as_launch *launch, as_error *error);
as_status as_cuda_graph_replay(as_device *device, as_device_graph *graph, as_stream stream, as_error *error);
void as_cuda_graph_destroy(as_device *device, as_device_graph *graph);

#endif
