/* From an ONNX file, its bytes or any model, and the caller's options to a network. */
#include "native/model/load.h"

#include <string.h>

#include "core/import/onnx.h"
#include "native/model/configure.h"
#include "native/system/file.h"

#define MAX_MODEL_BYTES ((size_t)1 << 31) /* protobuf's own limit */

as_status as_network_from_model(const as_model *model, const as_model_options *options, as_network **out,
                                as_error *error) {
    as_configured_model configured;
    as_status status = as_model_configure(model, options, &configured, error);
    if (status == AS_OK) {
        status = as_compile_model(&configured.model, &configured.options, out, error);
    }
    as_arena_release(&configured.model.arena);
    return status;
}

as_status as_onnx_file_read(const char *path, as_onnx_file *file, as_error *error) {
    *file = (as_onnx_file){.folder.model_path = path};
    if (!path) {
        return as_fail(error, AS_INVALID_ARGUMENT, "path", "path must not be NULL");
    }
    AS_TRY(as_file_read(path, MAX_MODEL_BYTES, &file->contents, error));
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    as_status status = as_model_copy_name(&file->model, name, strlen(name), &file->model.name, error);
    if (status == AS_OK) {
        status = as_onnx_read(file->contents.data, file->contents.bytes,
                              &(as_external_files){as_model_folder_read, &file->folder}, &file->model, error);
    }
    if (status != AS_OK && error) {
        as_error_set(error, status, *error->path ? error->path : path, "%s: %s", path, error->message);
    }
    return status;
}

void as_onnx_file_release(as_onnx_file *file) {
    as_arena_release(&file->model.arena);
    as_arena_release(&file->folder.arena);
    as_text_release(&file->contents);
}

static as_status refuse_external_data(void *context, const as_external_part *part, const void **data,
                                      as_error *error) {
    (void)context;
    *data = NULL;
    return as_fail(error, AS_UNSUPPORTED, part->tensor,
                   "the data of \"%.200s\" are in the file \"%.200s\", so load the model by its path",
                   part->tensor, part->location);
}

as_status as_onnx_file_from_bytes(const void *data, size_t bytes, as_onnx_file *file, as_error *error) {
    *file = (as_onnx_file){.model.name = "model"};
    if (!data) {
        return as_fail(error, AS_INVALID_ARGUMENT, "data", "data must not be NULL");
    }
    if (bytes > MAX_MODEL_BYTES) {
        return as_fail(error, AS_LIMIT_EXCEEDED, "bytes", "a model may have at most 2^31 bytes, not %zu",
                       bytes);
    }
    return as_onnx_read(data, bytes, &(as_external_files){refuse_external_data, NULL}, &file->model, error);
}

/* Compiles the file if reading it gave AS_OK, and releases it. */
static as_status compile_file(as_status status, as_onnx_file *file, const as_model_options *options,
                              as_network **out, as_error *error) {
    if (out) {
        *out = NULL;
    } else {
        status = as_fail(error, AS_INVALID_ARGUMENT, "out", "out must not be NULL");
    }
    if (status == AS_OK) {
        status = as_network_from_model(&file->model, options, out, error);
    }
    as_onnx_file_release(file);
    return status;
}

as_status as_network_from_onnx(const char *path, const as_model_options *options, as_network **out,
                               as_error *error) {
    as_onnx_file file;
    return compile_file(as_onnx_file_read(path, &file, error), &file, options, out, error);
}

as_status as_network_from_onnx_bytes(const void *data, size_t bytes, const as_model_options *options,
                                     as_network **out, as_error *error) {
    as_onnx_file file;
    return compile_file(as_onnx_file_from_bytes(data, bytes, &file, error), &file, options, out, error);
}
