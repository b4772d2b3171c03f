#include "native/fields/call.h"

#include <stdlib.h>
#include <string.h>

#include "native/fields/backend.h"
#include "native/fields/resource.h"

/* This library reads the main one's private structs. Every call comes here before it reaches the device. */
static as_status create_context(as_device *device, void **out, as_error *error) {
    if (strcmp(as_version(), AS_VERSION) != 0) {
        return as_fail(error, AS_UNAVAILABLE, "anyshape_fields",
                       "libanyshape_fields " AS_VERSION " needs libanyshape of the same version, not %s",
                       as_version());
    }
    as_context *context = calloc(1, sizeof *context);
    if (!context) {
        return as_fail_memory(error);
    }
    as_status status = as_generator_init(&context->generator, device, error);
    if (status != AS_OK) {
        free(context);
        return status;
    }
    context->generator.is_default = true;
    context->device = device;
    pthread_mutex_init(&context->lock, NULL);
    *out = context;
    return AS_OK;
}

static void reclaim_context(void *context) {
    as_resources_trim(context, 0);
}

static void destroy_context(void *cache) {
    as_context *context = cache;
    as_resources_trim(context, 0);
    pthread_mutex_destroy(&context->generator.lock);
    pthread_mutex_destroy(&context->lock);
    free(context);
}

as_status as_context_get(as_device *device, as_context **out, as_error *error) {
    static const as_cache_kind kind = {create_context, reclaim_context, destroy_context};
    void *context = NULL;
    AS_TRY(as_device_cache(device, &kind, &context, error));
    *out = context;
    return AS_OK;
}

as_status as_call_begin(as_call *call, const as_array *first, const char *name, as_stream stream,
                        as_error *error) {
    if (!first) {
        return as_fail(error, AS_INVALID_ARGUMENT, name, "must not be NULL");
    }
    as_device *device = as_array_device(first);
    *call = (as_call){.device = device, .stream = stream, .error = error, .backend = &as_cpu_backend};
#ifdef AS_HAVE_CUDA
    if (as_device_is_gpu(device)) {
        call->backend = &as_cuda_backend;
    }
#endif
    AS_TRY(as_context_get(device, &call->context, error));
    bool capturing = false;
    AS_TRY(device->ops->stream_is_capturing(device, stream, &capturing, error));
    if (capturing) {
        return as_fail(error, AS_UNSUPPORTED, "stream", "operations on fields cannot be captured in a graph");
    }
    return as_call_check(call, first, name);
}

as_status as_call_check(const as_call *call, const as_array *array, const char *name) {
    if (!array) {
        return as_fail(call->error, AS_INVALID_ARGUMENT, name, "must not be NULL");
    }
    if (array->device != call->device) {
        return as_fail(call->error, AS_INVALID_ARGUMENT, name,
                       "%s is not on the same as_device as the call's other arrays: move it first",
                       as_describe(array).text);
    }
    if (!as_dtype_is_floating(array->dtype)) {
        return as_fail(call->error, AS_WRONG_TYPE, name, "must be real or complex, not %s",
                       as_describe(array).text);
    }
    return AS_OK;
}

as_status as_call_expect(const as_call *call, const as_array *array, const char *name, as_dtype dtype,
                         int32_t rank, const int64_t *dims) {
    AS_TRY(as_call_check(call, array, name));
    as_array wanted = {.device = call->device, .dtype = dtype, .rank = rank};
    memcpy(wanted.dims, dims, (size_t)rank * sizeof *dims);
    if (array->dtype == dtype && array->rank == rank &&
        !memcmp(array->dims, wanted.dims, sizeof wanted.dims)) {
        return AS_OK;
    }
    return as_fail(call->error, array->dtype == dtype ? AS_INVALID_ARGUMENT : AS_WRONG_TYPE, name,
                   "must be %s, not %s", as_describe(&wanted).text, as_describe(array).text);
}

as_status as_check_bundle(const as_bundle *bundle, as_bundle_kind kind, const char *name, as_error *error) {
    static const char *const makers[] = {
        [AS_GRID] = "as_grid_create", [AS_DIAGONAL] = "as_diagonal_create", [AS_SPARSE] = "as_sparse_create"};
    if (!bundle || bundle->header.kind != kind) {
        return as_fail(error, AS_INVALID_ARGUMENT, name, "must be the kind of bundle that %s makes",
                       makers[kind]);
    }
    return AS_OK;
}

bool as_arrays_overlap(const as_array *a, const as_array *b) {
    uintptr_t a_start = (uintptr_t)a->data;
    uintptr_t b_start = (uintptr_t)b->data;
    return a->bytes && b->bytes && a_start < b_start + b->bytes && b_start < a_start + a->bytes;
}

as_array as_view(const as_call *call, as_dtype dtype, int64_t count, void *data) {
    return (as_array){.device = call->device,
                      .data = data,
                      .dtype = dtype,
                      .rank = 1,
                      .dims = {count},
                      .count = count,
                      .bytes = (size_t)count * as_dtype_bytes(dtype)};
}
