/* The CUDA device: opening it, and its memory, streams and events. */
#include <stdio.h>
#include <stdlib.h>

#include "native/cuda/compiler.h"
#include "native/cuda/cuda_device.h"

enum {
    OLDEST_ARCH = 80
};

as_thread_state as_cuda_enter_queue(const as_cuda_device *cuda) {
    CUcontext context = NULL;
    cuda->driver->cuCtxGetCurrent(&context);
    if (context != cuda->context) {
        cuda->driver->cuCtxSetCurrent(cuda->context);
    }
    return (as_thread_state){.context = context};
}

as_thread_state as_cuda_enter(const as_cuda_device *cuda) {
    as_thread_state previous = as_cuda_enter_queue(cuda);
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    previous.has_capture_mode = cuda->driver->cuThreadExchangeStreamCaptureMode(&mode) == CUDA_SUCCESS;
    previous.capture_mode = (int32_t)mode;
    return previous;
}

as_status as_cuda_leave(const as_cuda_device *cuda, as_thread_state previous, CUresult result,
                        const char *what, as_error *error) {
    if (previous.has_capture_mode) {
        CUstreamCaptureMode mode = (CUstreamCaptureMode)previous.capture_mode;
        cuda->driver->cuThreadExchangeStreamCaptureMode(&mode);
    }
    if (previous.context != cuda->context) {
        cuda->driver->cuCtxSetCurrent(previous.context);
    }
    return as_driver_check(cuda->driver, result, what, error);
}

/* The body of a function that makes one driver call on `device`. */
#define FORWARD_AFTER(entering, what, error, call)                                                           \
    const as_cuda_device *cuda = as_cuda(device);                                                            \
    as_thread_state previous = entering(cuda);                                                               \
    as_status status = as_cuda_leave(cuda, previous, cuda->driver->call, what, error)
#define FORWARD(what, error, call) FORWARD_AFTER(as_cuda_enter, what, error, call)
#define FORWARD_TO_QUEUE(what, error, call) FORWARD_AFTER(as_cuda_enter_queue, what, error, call)

static as_thread_state enter(as_device *device) {
    return as_cuda_enter(as_cuda(device));
}

static void leave(as_device *device, as_thread_state earlier) {
    as_cuda_leave(as_cuda(device), earlier, CUDA_SUCCESS, "", NULL);
}

static as_status allocate(as_device *device, size_t bytes, void **out, as_error *error) {
    *out = NULL;
    FORWARD("allocating", error, cuMemAlloc((CUdeviceptr *)out, bytes));
    if (status == AS_OUT_OF_MEMORY) {
        return as_fail(error, status, "cuda", "the GPU has no room for %zu more bytes", bytes);
    }
    return status;
}

static void release(as_device *device, void *memory) {
    if (memory) {
        FORWARD("freeing", NULL, cuMemFree((CUdeviceptr)memory));
        (void)status;
    }
}

static as_status allocate_mapped(as_device *device, size_t bytes, void **out, as_error *error) {
    *out = NULL;
    FORWARD("allocating on the host", error, cuMemHostAlloc(out, bytes, CU_MEMHOSTALLOC_DEVICEMAP));
    return status;
}

static void release_mapped(as_device *device, void *memory) {
    if (memory) {
        FORWARD("freeing on the host", NULL, cuMemFreeHost(memory));
        (void)status;
    }
}

static as_status stream_finish(as_device *device, as_stream stream, as_error *error) {
    FORWARD("waiting for a stream", error, cuStreamSynchronize(stream));
    return status;
}

static as_status copy(as_device *device, void *to, const void *from, size_t bytes, as_copy_kind kind,
                      as_stream stream, as_error *error) {
    const as_cuda_device *cuda = as_cuda(device);
    const as_driver *driver = cuda->driver;
    if (bytes == 0) {
        return AS_OK;
    }
    as_thread_state previous = as_cuda_enter(cuda);
    CUresult result;
    if (kind == AS_COPY_TO_DEVICE) {
        result = driver->cuMemcpyHtoDAsync((CUdeviceptr)to, from, bytes, stream);
    } else if (kind == AS_COPY_TO_HOST) {
        result = driver->cuMemcpyDtoHAsync(to, (CUdeviceptr)from, bytes, stream);
    } else {
        result = driver->cuMemcpyDtoDAsync((CUdeviceptr)to, (CUdeviceptr)from, bytes, stream);
    }
    /* If the host's side is pinned, the copy has not even started yet. */
    if (result == CUDA_SUCCESS && kind != AS_COPY_ON_DEVICE) {
        result = driver->cuStreamSynchronize(stream);
    }
    return as_cuda_leave(cuda, previous, result, "copying", error);
}

static as_status fill(as_device *device, void *to, uint8_t byte, size_t bytes, as_stream stream,
                      as_error *error) {
    if (bytes == 0) {
        return AS_OK;
    }
    FORWARD_TO_QUEUE("filling memory", error, cuMemsetD8Async((CUdeviceptr)to, byte, bytes, stream));
    return status;
}

static as_status stream_create(as_device *device, as_stream *out, as_error *error) {
    *out = NULL;
    FORWARD("creating a stream", error, cuStreamCreate((CUstream *)out, CU_STREAM_NON_BLOCKING));
    return status;
}

static void stream_destroy(as_device *device, as_stream stream) {
    if (stream) {
        FORWARD("destroying a stream", NULL, cuStreamDestroy(stream));
        (void)status;
    }
}

static as_status stream_is_capturing(as_device *device, as_stream stream, bool *out, as_error *error) {
    CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
    FORWARD_TO_QUEUE("asking about a stream", error, cuStreamIsCapturing(stream, &capture));
    *out = capture != CU_STREAM_CAPTURE_STATUS_NONE;
    return status;
}

static as_status stream_wait(as_device *device, as_stream stream, as_event *event, as_error *error) {
    FORWARD_TO_QUEUE("ordering streams", error, cuStreamWaitEvent(stream, (CUevent)event, 0));
    return status;
}

static as_status event_create(as_device *device, bool timed, as_event **out, as_error *error) {
    *out = NULL;
    FORWARD("creating an event", error,
            cuEventCreate((CUevent *)out, timed ? CU_EVENT_DEFAULT : CU_EVENT_DISABLE_TIMING));
    return status;
}

static void event_destroy(as_device *device, as_event *event) {
    if (event) {
        FORWARD("destroying an event", NULL, cuEventDestroy((CUevent)event));
        (void)status;
    }
}

static as_status event_record(as_device *device, as_event *event, as_stream stream, as_error *error) {
    FORWARD_TO_QUEUE("recording an event", error, cuEventRecord((CUevent)event, stream));
    return status;
}

static as_status event_finish(as_device *device, as_event *event, as_error *error) {
    FORWARD("waiting for an event", error, cuEventSynchronize((CUevent)event));
    return status;
}

static as_status event_elapsed(as_device *device, as_event *start, as_event *end, double *us,
                               as_error *error) {
    const as_cuda_device *cuda = as_cuda(device);
    float ms = 0;
    as_thread_state previous = as_cuda_enter(cuda);
    CUresult result = cuda->driver->cuEventSynchronize((CUevent)end);
    if (result == CUDA_SUCCESS) {
        result = cuda->driver->cuEventElapsedTime(&ms, (CUevent)start, (CUevent)end);
    }
    *us = 1e3 * ms;
    return as_cuda_leave(cuda, previous, result, "timing", error);
}

static void close_device(as_device *device) {
    as_cuda_device *cuda = as_cuda(device);
    if (cuda->context) {
        as_cuda_unload_all(cuda);
        cuda->driver->cuDevicePrimaryCtxRelease(cuda->handle);
    }
    pthread_mutex_destroy(&cuda->modules_lock);
    as_text_release(&cuda->cache.folder);
    as_text_release(&cuda->package_folders);
    free(cuda);
}

static const as_device_ops ops = {
    .close = close_device,
    .enter = enter,
    .leave = leave,
    .allocate = allocate,
    .release = release,
    .allocate_mapped = allocate_mapped,
    .release_mapped = release_mapped,
    .copy = copy,
    .fill = fill,
    .stream_create = stream_create,
    .stream_destroy = stream_destroy,
    .stream_finish = stream_finish,
    .stream_is_capturing = stream_is_capturing,
    .stream_wait = stream_wait,
    .event_create = event_create,
    .event_destroy = event_destroy,
    .event_record = event_record,
    .event_finish = event_finish,
    .event_elapsed = event_elapsed,
    .load = as_cuda_load,
    .is_saved = as_cuda_is_saved,
    .gather = as_cuda_gather,
    .kernel = as_cuda_kernel,
    .launch = as_cuda_launch,
    .graph_create = as_cuda_graph_create,
    .graph_update = as_cuda_graph_update,
    .graph_replay = as_cuda_graph_replay,
    .graph_destroy = as_cuda_graph_destroy,
};

static as_status identify(as_cuda_device *cuda, as_error *error) {
    static const char what[] = "asking about the GPU";
    const as_driver *driver = cuda->driver;
    int version = 0;
    size_t memory_bytes = 0;
    AS_TRY(as_driver_check(driver, driver->cuDeviceGet(&cuda->handle, cuda->base.ordinal), what, error));
    AS_TRY(as_driver_check(driver, driver->cuDeviceGetName(cuda->name, sizeof cuda->name, cuda->handle), what,
                           error));
    AS_TRY(as_driver_check(driver, driver->cuDriverGetVersion(&version), what, error));
    AS_TRY(as_driver_check(driver, driver->cuDeviceTotalMem(&memory_bytes, cuda->handle), what, error));
    snprintf(cuda->driver_version, sizeof cuda->driver_version, "%d.%d", version / 1000, version % 1000 / 10);
    cuda->driver_number = version;
    cuda->base.memory_bytes = (int64_t)memory_bytes;
    return as_driver_check(driver, as_cuda_describe_target(cuda, &cuda->base.target), what, error);
}

/* Marks a failure as that of a GPU which is there. */
static as_status fail_unusable(int32_t ordinal, const char *reason, as_error *error) {
    char name[24];
    snprintf(name, sizeof name, "cuda:%d", ordinal);
    return as_fail(error, AS_UNAVAILABLE, name, "%s", reason);
}

static as_status choose_compiler(as_cuda_device *cuda, bool is_optional, as_error *error) {
    as_device *device = &cuda->base;
    if (device->target.arch < OLDEST_ARCH) {
        return as_fail(error, AS_UNAVAILABLE, "", "%s is sm_%d; anyshape needs sm_%d or later", cuda->name,
                       device->target.arch, OLDEST_ARCH);
    }
    as_status status = as_nvrtc_choose(cuda->driver_number, device->target.arch, device->package_folders,
                                       &cuda->nvrtc, error);
    if (status == AS_OK || !is_optional) {
        return status;
    }
    device->lacks_compiler = true;
    cuda->compiler_absence = *error;
    cuda->nvrtc = (as_nvrtc){0};
    return AS_OK;
}

static as_status start(as_cuda_device *cuda, const as_device_options *options, as_error *error) {
    const as_driver *driver = cuda->driver;
    as_device *device = &cuda->base;
    int count = 0;
    AS_TRY(as_driver_check(driver, driver->cuDeviceGetCount(&count), "counting GPUs", error));
    if (device->ordinal >= count) {
        return as_fail(error, AS_UNAVAILABLE, "cuda", "there is no cuda:%d; this machine has %d GPU%s",
                       device->ordinal, count, count == 1 ? "" : "s");
    }
    AS_TRY(identify(cuda, error));
    as_error reason;
    if (choose_compiler(cuda, options->compiler_is_optional, &reason) != AS_OK) {
        return fail_unusable(device->ordinal, reason.message, error);
    }
    device->identity =
        (as_identity){cuda->name, cuda->driver_version, cuda->nvrtc.version, "", as_cuda_kernels_identity};
    return as_driver_check(driver, driver->cuDevicePrimaryCtxRetain(&cuda->context, cuda->handle),
                           "opening the GPU", error);
}

int32_t as_cuda_count(void) {
    const as_driver *driver;
    int count = 0;
    return as_driver_open(&driver, NULL) == AS_OK && driver->cuDeviceGetCount(&count) == CUDA_SUCCESS ? count
                                                                                                      : 0;
}

as_status as_cuda_open(int32_t ordinal, const as_device_options *options, as_device **out, as_error *error) {
    const as_driver *driver;
    as_error reason;
    if (as_driver_open(&driver, &reason) != AS_OK) {
        return as_driver_hides_gpus() ? fail_unusable(ordinal, reason.message, error)
                                      : as_fail(error, AS_UNAVAILABLE, "cuda", "%s", reason.message);
    }
    as_cuda_device *cuda = calloc(1, sizeof *cuda);
    if (!cuda) {
        return as_fail_memory(error);
    }
    cuda->base.ops = &ops;
    cuda->base.ordinal = ordinal;
    cuda->driver = driver;
    cuda->compile_threads = options->threads;
    pthread_mutex_init(&cuda->modules_lock, NULL);
    as_cache_open(options->cache_folder, &cuda->cache);
    if (options->package_folders) {
        as_text_print(&cuda->package_folders, "%s", options->package_folders);
        cuda->base.package_folders = cuda->package_folders.data;
    }
    bool lacks_memory = cuda->cache.folder.failed || cuda->package_folders.failed;
    as_status status = lacks_memory ? as_fail_memory(error) : start(cuda, options, error);
    if (status != AS_OK) {
        close_device(&cuda->base);
        return status;
    }
    *out = &cuda->base;
    return AS_OK;
}
