/* The public calls on devices. */
#include <stdlib.h>
#include <string.h>

#include "native/api/options.h"
#include "native/device/index_watch.h"
#include "native/memory/memory.h"

enum {
    MAX_THREADS = 1024
};

const char *as_version(void) {
    return AS_VERSION;
}

static as_status open_cuda(int32_t ordinal, const as_device_options *options, as_device **out,
                           as_error *error) {
#ifdef AS_HAVE_CUDA
    return as_cuda_open(ordinal, options, out, error);
#else
    (void)options, (void)out;
    return as_fail(error, AS_UNAVAILABLE, ordinal == 0 && as_machine_has_gpu() ? "cuda:0" : "cuda",
                   "this build of anyshape has no CUDA device: it was made without the CUDA toolkit");
#endif
}

static as_status open_named(const char *name, const as_device_options *options, as_device **out,
                            as_error *error) {
    if (strcmp(name, "cpu") == 0) {
        return as_cpu_open(options, out, error);
    }
    if (strcmp(name, "cuda") == 0) {
        return open_cuda(0, options, out, error);
    }
    if (strcmp(name, "auto") == 0) {
        as_status status = open_cuda(0, options, out, error);
        return status == AS_UNAVAILABLE ? as_cpu_open(options, out, error) : status;
    }
    size_t digits = strncmp(name, "cuda:", 5) == 0 ? strspn(name + 5, "0123456789") : 0;
    if (digits == 0 || digits > 4 || name[5 + digits] != '\0') {
        return as_fail(error, AS_INVALID_ARGUMENT, "device",
                       "\"%s\" is no device; use auto, cpu, cuda or cuda:N", name);
    }
    return open_cuda((int32_t)strtol(name + 5, NULL, 10), options, out, error);
}

as_status as_device_open(const char *name, const as_device_options *options, as_device **out,
                         as_error *error) {
    *out = NULL;
    as_device_options own = AS_DEVICE_OPTIONS_INIT;
    AS_TRY(as_options_copy(&own, options, "as_device_options", error));
    if (own.threads > MAX_THREADS) {
        return as_fail(error, AS_INVALID_ARGUMENT, "threads", "%u threads; the most is %d", own.threads,
                       MAX_THREADS);
    }
    as_device *device = NULL;
    AS_TRY(open_named(name ? name : "auto", &own, &device, error));
    as_status status = as_memory_open(device, error);
    if (status != AS_OK) {
        device->ops->close(device);
        return status;
    }
    *out = device;
    return AS_OK;
}

void as_device_close(as_device *device) {
    if (device) {
        as_memory_close(device);
        device->ops->close(device);
    }
}

bool as_device_is_gpu(const as_device *device) {
    return device->target.kind == AS_DEVICE_CUDA;
}

const char *as_device_name(const as_device *device) {
    return device->identity.name;
}

as_status as_device_finish(as_device *device, as_stream stream, as_error *error) {
    AS_TRY(device->ops->stream_finish(device, stream, error));
    return as_index_watch_check_stream(device, stream, error);
}

as_status as_device_allocate(as_device *device, size_t bytes, as_stream stream, void **out, as_error *error) {
    return as_memory_allocate(device, bytes, stream, out, error);
}

void as_device_free(as_device *device, void *memory, as_stream stream) {
    as_memory_release(device, memory, stream);
}

as_status as_device_upload(as_device *device, void *to, const void *host, size_t bytes, as_stream stream,
                           as_error *error) {
    return device->ops->copy(device, to, host, bytes, AS_COPY_TO_DEVICE, stream, error);
}

as_status as_device_download(as_device *device, void *host, const void *from, size_t bytes, as_stream stream,
                             as_error *error) {
    AS_TRY(device->ops->copy(device, host, from, bytes, AS_COPY_TO_HOST, stream, error));
    return as_index_watch_check_stream(device, stream, error);
}
