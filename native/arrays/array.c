#include "native/arrays/array.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/base/integer.h"
#include "native/memory/memory.h"

static as_status set_shape(as_array *array, as_dtype dtype, int32_t rank, const int64_t *dims,
                           as_error *error) {
    int64_t element_bytes = (int64_t)as_dtype_bytes(dtype);
    if (element_bytes == 0) {
        return as_fail(error, AS_INVALID_ARGUMENT, "dtype", "%d is not an as_dtype", (int)dtype);
    }
    if (element_bytes == 1) {
        return as_fail(error, AS_WRONG_TYPE, "dtype",
                       "an array cannot be %s, which is a type for networks only", as_dtype_name(dtype));
    }
    if (rank < 0 || rank > AS_MAX_RANK) {
        return as_fail(error, AS_INVALID_ARGUMENT, "rank", "must be 0 to %d, not %d", AS_MAX_RANK, rank);
    }
    if (rank > 0) {
        AS_REQUIRE(dims, error);
    }
    int64_t span_bytes = element_bytes; /* without empty axes, so that any product of dimensions is safe */
    array->count = 1;
    for (int32_t axis = 0; axis < rank; axis++) {
        if (dims[axis] < 0) {
            return as_fail(error, AS_INVALID_ARGUMENT, "dims", "dimension %d is negative: %" PRId64, axis,
                           dims[axis]);
        }
        if (!as_checked_mul(span_bytes, as_max(dims[axis], 1), &span_bytes)) {
            return as_fail(error, AS_LIMIT_EXCEEDED, "dims", "the array would pass 2^63 bytes");
        }
        array->dims[axis] = dims[axis];
        array->count *= dims[axis];
    }
    array->dtype = dtype;
    array->rank = rank;
    array->bytes = (size_t)(array->count * element_bytes);
    return AS_OK;
}

/* An array without data. */
static as_status create_header(as_device *device, as_dtype dtype, int32_t rank, const int64_t *dims,
                               as_array **out, as_error *error) {
    AS_REQUIRE(out, error);
    *out = NULL;
    AS_REQUIRE(device, error);
    as_array header = {.references = 1, .device = device};
    AS_TRY(set_shape(&header, dtype, rank, dims, error));
    *out = malloc(sizeof header);
    if (!*out) {
        return as_fail_memory(error);
    }
    **out = header;
    return AS_OK;
}

/* Takes back a new array if `status` is a failure. */
static as_status keep_if_ok(as_status status, as_array **array, as_stream stream) {
    if (status != AS_OK) {
        as_array_release(*array, stream);
        *array = NULL;
    }
    return status;
}

as_status as_array_create(as_device *device, as_dtype dtype, int32_t rank, const int64_t *dims,
                          as_stream stream, as_array **out, as_error *error) {
    AS_TRY(create_header(device, dtype, rank, dims, out, error));
    as_array *array = *out;
    array->owns_data = true;
    return keep_if_ok(as_memory_allocate(device, array->bytes, stream, &array->data, error), out, stream);
}

static as_status check_foreign_data(const as_array *array, as_error *error) {
    if (!array->data && array->count > 0) {
        return as_fail(error, AS_INVALID_ARGUMENT, "data", "must not be NULL");
    }
    /* A GPU loads a complex element in one access. */
    as_dtype unit = as_array_is_on_gpu(array) ? array->dtype : as_dtype_part(array->dtype);
    if ((uintptr_t)array->data % as_dtype_bytes(unit) != 0) {
        return as_fail(error, AS_INVALID_ARGUMENT, "data", "%p is not aligned to %zu bytes, as %s needs",
                       array->data, as_dtype_bytes(unit), as_describe(array).text);
    }
    return AS_OK;
}

as_status as_array_wrap(as_device *device, as_dtype dtype, int32_t rank, const int64_t *dims, void *data,
                        as_array **out, as_error *error) {
    AS_TRY(create_header(device, dtype, rank, dims, out, error));
    (*out)->data = data;
    return keep_if_ok(check_foreign_data(*out, error), out, NULL);
}

as_status as_array_from_host(as_device *device, as_dtype dtype, int32_t rank, const int64_t *dims,
                             const void *host, as_stream stream, as_array **out, as_error *error) {
    AS_TRY(as_array_create(device, dtype, rank, dims, stream, out, error));
    return keep_if_ok(as_array_upload(*out, host, (*out)->bytes, stream, error), out, stream);
}

as_status as_array_to_host(const as_array *array, as_stream stream, void **out, as_error *error) {
    *out = malloc(array->bytes ? array->bytes : 1);
    if (!*out) {
        return as_fail(error, AS_OUT_OF_MEMORY, "", "cannot allocate %zu bytes on the host", array->bytes);
    }
    as_status status = as_array_download(array, *out, array->bytes, stream, error);
    if (status != AS_OK) {
        free(*out);
        *out = NULL;
    }
    return status;
}

as_array *as_array_retain(as_array *array) {
    if (array) {
        array->references++;
    }
    return array;
}

void as_array_release(as_array *array, as_stream stream) {
    if (!array || --array->references > 0) {
        return;
    }
    if (array->owns_data) {
        as_memory_release(array->device, array->data, stream);
    }
    free(array);
}

as_device *as_array_device(const as_array *array) {
    return array->device;
}

bool as_array_is_on_gpu(const as_array *array) {
    return as_device_is_gpu(array->device);
}

as_dtype as_array_dtype(const as_array *array) {
    return array->dtype;
}

int32_t as_array_rank(const as_array *array) {
    return array->rank;
}

const int64_t *as_array_dims(const as_array *array) {
    return array->dims;
}

int64_t as_array_count(const as_array *array) {
    return array->count;
}

void *as_array_data(const as_array *array) {
    return array->data;
}

static as_status check_transfer(const as_array *array, const void *host, size_t bytes, as_error *error) {
    AS_REQUIRE(array, error);
    if (bytes != array->bytes) {
        return as_fail(error, AS_INVALID_ARGUMENT, "bytes", "%s has %zu bytes, not %zu",
                       as_describe(array).text, array->bytes, bytes);
    }
    if (bytes > 0) {
        AS_REQUIRE(host, error);
    }
    return AS_OK;
}

as_status as_array_upload(as_array *array, const void *host, size_t bytes, as_stream stream,
                          as_error *error) {
    AS_TRY(check_transfer(array, host, bytes, error));
    return bytes ? as_device_upload(array->device, array->data, host, bytes, stream, error) : AS_OK;
}

as_status as_array_download(const as_array *array, void *host, size_t bytes, as_stream stream,
                            as_error *error) {
    AS_TRY(check_transfer(array, host, bytes, error));
    return bytes ? as_device_download(array->device, host, array->data, bytes, stream, error) : AS_OK;
}
