#include "core/import/saved.h"

#include <inttypes.h>
#include <string.h>

#include "core/base/checksum.h"
#include "core/base/dtype.h"

_Static_assert(sizeof(as_saved_header) == AS_SAVED_MAGIC_BYTES + 12, "the header has no padding");

bool as_is_saved(const void *data, size_t bytes) {
    return bytes > 0 &&
           memcmp(data, AS_SAVED_MAGIC, bytes < AS_SAVED_MAGIC_BYTES ? bytes : AS_SAVED_MAGIC_BYTES) == 0;
}

/* The checksum comes before the format, so that damage is never taken for a later release's work. */
static as_status verify(const uint8_t *data, size_t bytes, as_saved *out, as_error *error) {
    as_saved_header header;
    if (!as_is_saved(data, bytes)) {
        return as_fail(error, AS_INVALID_MODEL, "", "this is not a saved session, or its start is damaged");
    }
    if (bytes < sizeof header + sizeof out->checksum) {
        return as_fail(error, AS_INVALID_MODEL, "", "the saved session is damaged: it was cut short");
    }
    memcpy(&header, data, sizeof header);
    if (header.file_bytes != bytes) {
        return as_fail(error, AS_INVALID_MODEL, "",
                       "the saved session is damaged: it has %zu bytes, and should have %" PRIu64, bytes,
                       header.file_bytes);
    }
    bytes -= sizeof out->checksum;
    memcpy(&out->checksum, data + bytes, sizeof out->checksum);
    if (out->checksum != as_checksum(0, data, bytes)) {
        return as_fail(error, AS_INVALID_MODEL, "", "the saved session is damaged: its checksum is wrong");
    }
    if (header.format != AS_SAVED_FORMAT) {
        return as_fail(error, AS_UNSUPPORTED, "",
                       "the saved session has format %u, and needs a later anyshape", header.format);
    }
    out->format = header.format;
    return AS_OK;
}

static void read_kernel(as_reader *reader, as_bytes message, as_saved *out) {
    int64_t arch = as_find_integer(reader, message, AS_KERNEL_ARCH);
    as_bytes key = as_find_message(reader, message, AS_KERNEL_KEY);
    as_saved_kernel kernel = {(int32_t)arch, .code = as_find_message(reader, message, AS_KERNEL_CODE)};
    if (out->kernel_count == AS_MAX_SAVED_KERNELS) {
        as_reader_fail(reader, AS_LIMIT_EXCEEDED, message.at, "a saved session may have at most %d kernels",
                       AS_MAX_SAVED_KERNELS);
    } else if (!key.at || key.end - key.at != sizeof kernel.key || kernel.code.at == kernel.code.end) {
        as_reader_fail(reader, AS_INVALID_MODEL, message.at, "a kernel needs a key of 16 bytes, and code");
    } else if (as_arena_grow(&reader->model->arena, &out->kernels, (size_t)out->kernel_count,
                             sizeof kernel)) {
        memcpy(kernel.key, key.at, sizeof kernel.key);
        out->kernels[out->kernel_count++] = kernel;
    } else {
        reader->status = as_fail_memory(reader->error);
    }
}

as_status as_saved_read(const void *data, size_t bytes, as_model *model, as_saved *out, as_error *error) {
    *out = (as_saved){0};
    AS_TRY(verify(data, bytes, out, error));
    as_reader reader = {.file = data, .model = model, .error = error};
    as_bytes message = {reader.file + sizeof(as_saved_header), reader.file + bytes - sizeof out->checksum};
    const char *precision = as_find_string(&reader, message, AS_SAVED_PRECISION);
    const char *axis = as_find_string(&reader, message, AS_SAVED_STREAM_AXIS);
    out->stream_axis = *axis ? axis : NULL;
    out->version = as_find_string(&reader, message, AS_SAVED_VERSION);
    model->name = as_find_string(&reader, message, AS_SAVED_NAME);
    out->plan = as_find_message(&reader, message, AS_SAVED_PLAN);
    out->model = as_find_message(&reader, message, AS_SAVED_MODEL);
    if (!out->model.at || !as_precision_parse(precision, &out->precision)) {
        as_reader_fail(&reader, AS_INVALID_MODEL, message.at,
                       "a saved session needs a model and a precision");
    }
    for (as_field field; as_wire_next(&reader, &message, &field);) {
        if (field.number == AS_SAVED_KERNEL) {
            read_kernel(&reader, as_field_message(&reader, &field), out);
        }
    }
    return reader.status;
}
