/* Moving arrays and bundles between devices. The result is built beside the source, which is only read. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/arena.h"
#include "core/base/map.h"
#include "native/arrays/array.h"

typedef struct mover {
    as_device *device;
    bool narrows;
    as_stream stream;
    as_device *stream_owner; /* NULL until a GPU is met */
    as_error *error;
    as_arena arena;
    as_member *done; /* the mover holds a reference to each until it ends */
    size_t done_count;
    as_map places; /* in `done`, by the address of the source */
} mover;

static as_stream stream_for(mover *m, as_device *device) {
    if (!m->stream_owner && as_device_is_gpu(device)) {
        m->stream_owner = device;
    }
    return device == m->stream_owner ? m->stream : NULL;
}

static as_dtype moved_dtype(const mover *m, as_dtype dtype) {
    if (m->narrows && as_dtype_is_wide(dtype)) {
        return dtype == AS_F64 ? AS_F32 : AS_C64;
    }
    return dtype;
}

/* Turns the host's copy of `array` into floats, in place. */
static as_status narrow(const as_array *array, char *host, as_error *error) {
    int64_t parts = as_dtype_is_complex(array->dtype) ? 2 : 1;
    for (int64_t i = 0; i < array->count * parts; i++) {
        double wide;
        memcpy(&wide, host + i * (int64_t)sizeof wide, sizeof wide);
        float value = (float)wide;
        if (isinf(value) && !isinf(wide)) {
            return as_fail(error, AS_LIMIT_EXCEEDED, "",
                           "element %" PRId64 " of %s holds %g, which is too large for 32 bits", i / parts,
                           as_describe(array).text, wide);
        }
        memcpy(host + i * (int64_t)sizeof value, &value, sizeof value);
    }
    return AS_OK;
}

/* The elements on the host, in their new type. Give them to free(), also after a failure. */
static as_status read_elements(mover *m, const as_array *array, void **out) {
    AS_TRY(as_array_to_host(array, stream_for(m, array->device), out, m->error));
    return moved_dtype(m, array->dtype) == array->dtype ? AS_OK : narrow(array, *out, m->error);
}

static as_status copy_array(mover *m, const as_array *source, as_array **out) {
    as_dtype dtype = moved_dtype(m, source->dtype);
    as_stream stream = stream_for(m, m->device);
    if (dtype == source->dtype && !as_array_is_on_gpu(source)) {
        return as_array_from_host(m->device, dtype, source->rank, source->dims, source->data, stream, out,
                                  m->error);
    }
    if (dtype == source->dtype && !as_device_is_gpu(m->device)) {
        AS_TRY(as_array_create(m->device, dtype, source->rank, source->dims, NULL, out, m->error));
        return as_array_download(source, (*out)->data, source->bytes, stream_for(m, source->device),
                                 m->error);
    }
    void *host = NULL;
    as_status status = read_elements(m, source, &host);
    if (status == AS_OK) {
        status =
            as_array_from_host(m->device, dtype, source->rank, source->dims, host, stream, out, m->error);
    }
    free(host);
    return status;
}

/* Between the CPU and a GPU, a sparse matrix changes its form, so its arrays cannot move one by one. */
static as_status recompress(mover *m, const as_bundle *source, as_bundle **out) {
    void *parts[3] = {0};
    as_status status = AS_OK;
    for (size_t i = 0; i < AS_COUNT(parts) && status == AS_OK; i++) {
        status = read_elements(m, source->members[i].array, &parts[i]);
    }
    if (status == AS_OK) {
        as_compressed matrix = {
            .header = source->header,
            .by_rows = source->has_gpu_array,
            .dtype = moved_dtype(m, source->members[AS_VALUES].array->dtype),
            .offsets = parts[AS_SPARSE_OFFSETS],
            .indices = parts[AS_SPARSE_INDICES],
            .values = parts[AS_VALUES],
        };
        status = as_sparse_place(&matrix, m->device, stream_for(m, m->device), out, m->error);
    }
    for (size_t i = 0; i < AS_COUNT(parts); i++) {
        free(parts[i]);
    }
    return status;
}

static as_status move_member(mover *m, as_member source, as_member *out);

/* Builds the path of a failure from the inside out, such as "/data/values". */
static as_status fail_within(as_status status, const char *name, as_error *error) {
    if (error) {
        char path[2 * sizeof error->path];
        snprintf(path, sizeof path, "/%.200s%s", name, error->path[0] == '/' ? error->path : "");
        as_error_set(error, status, path, "%s", error->message);
    }
    return status;
}

static as_status move_bundle(mover *m, as_bundle *source, as_bundle **out) {
    if (source->header.kind == AS_SPARSE && source->has_gpu_array != as_device_is_gpu(m->device)) {
        return recompress(m, source, out);
    }
    as_member *members = AS_NEW(&m->arena, as_member, (size_t)source->count);
    if (!members) {
        return as_fail_memory(m->error);
    }
    bool changed = false;
    for (int32_t i = 0; i < source->count; i++) {
        as_member old = source->members[i];
        as_status status = move_member(m, old, &members[i]);
        if (status != AS_OK) {
            return fail_within(status, old.name, m->error);
        }
        members[i].name = old.name;
        changed |= members[i].array != old.array || members[i].bundle != old.bundle;
    }
    if (!changed) {
        *out = as_bundle_retain(source);
        return AS_OK;
    }
    return as_bundle_create(&source->header, members, source->count, out, m->error);
}

/* The result is lent until the mover ends. */
static as_status move_member(mover *m, as_member source, as_member *out) {
    uint64_t address = source.array ? (uintptr_t)source.array : (uintptr_t)source.bundle;
    int32_t place = as_map_get(&m->places, address);
    if (place >= 0 && (size_t)place < m->done_count) {
        *out = m->done[place];
        return AS_OK;
    }
    if (!as_map_reserve(&m->arena, &m->places, 1) ||
        !as_arena_grow(&m->arena, &m->done, m->done_count, sizeof *m->done)) {
        return as_fail_memory(m->error);
    }
    place = (int32_t)m->done_count++; /* moving a bundle adds more, and may move the list */
    as_map_put(&m->places, address, place);
    *out = (as_member){0};
    as_status status = AS_OK;
    if (!source.array) {
        status = move_bundle(m, source.bundle, &out->bundle);
    } else if (source.array->device == m->device &&
               moved_dtype(m, source.array->dtype) == source.array->dtype) {
        out->array = as_array_retain(source.array);
    } else {
        status = copy_array(m, source.array, &out->array);
    }
    m->done[place] = *out;
    return status;
}

static as_status move(as_member source, as_device *device, as_move_precision precision, as_stream stream,
                      as_member *out, as_error *error) {
    AS_REQUIRE(device, error);
    if (!source.array && !source.bundle) {
        return as_fail(error, AS_INVALID_ARGUMENT, "source", "must not be NULL");
    }
    if (precision != AS_KEEP_PRECISION && precision != AS_NARROW_TO_32) {
        return as_fail(error, AS_INVALID_ARGUMENT, "precision", "%d is not an as_move_precision",
                       (int)precision);
    }
    mover m = {.device = device, .narrows = precision == AS_NARROW_TO_32, .stream = stream, .error = error};
    as_stream target_stream = stream_for(&m, device);
    as_member result = {0};
    as_status status = move_member(&m, source, &result);
    if (status == AS_OK) {
        out->array = as_array_retain(result.array);
        out->bundle = as_bundle_retain(result.bundle);
    }
    for (size_t i = 0; i < m.done_count; i++) {
        as_array_release(m.done[i].array, target_stream);
        as_bundle_release(m.done[i].bundle, target_stream);
    }
    as_arena_release(&m.arena);
    return status;
}

as_status as_array_move(as_array *source, as_device *device, as_move_precision precision, as_stream stream,
                        as_array **out, as_error *error) {
    AS_REQUIRE(out, error);
    as_member result = {0};
    as_status status = move((as_member){.array = source}, device, precision, stream, &result, error);
    *out = result.array;
    return status;
}

as_status as_bundle_move(as_bundle *source, as_device *device, as_move_precision precision, as_stream stream,
                         as_bundle **out, as_error *error) {
    AS_REQUIRE(out, error);
    as_member result = {0};
    as_status status = move((as_member){.bundle = source}, device, precision, stream, &result, error);
    *out = result.bundle;
    return status;
}
