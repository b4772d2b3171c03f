#include "native/model/file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/checksum.h"
#include "core/import/onnx.h"
#include "native/saved/protobuf.h"
#include "native/system/file.h"

#define MAX_ONNX_BYTES ((size_t)1 << 31) /* protobuf's own limit */

static as_status refuse_external_data(void *context, const as_external_part *part, const void **data,
                                      as_error *error) {
    const as_model_file *file = context;
    *data = NULL;
    return as_fail(error, file->saved.format ? AS_INVALID_MODEL : AS_UNSUPPORTED, part->tensor,
                   "the data of \"%.200s\" are in the file \"%.200s\", %s", part->tensor, part->location,
                   file->saved.format ? "which a saved session cannot have"
                                      : "so load the model by its path");
}

static as_status parse(const void *data, size_t bytes, as_file_kinds kinds, as_model_file *file,
                       as_error *error) {
    const as_external_files none = {refuse_external_data, file};
    if (kinds == AS_SAVED_FILE || (kinds & AS_SAVED_FILE && as_is_saved(data, bytes))) {
        AS_TRY(as_saved_read(data, bytes, &file->model, &file->saved, error));
        const as_bytes model = file->saved.model;
        return as_onnx_read(model.at, (size_t)(model.end - model.at), &none, &file->model, error);
    }
    if (bytes > MAX_ONNX_BYTES) {
        return as_fail(error, AS_LIMIT_EXCEEDED, "bytes", "a model may have at most 2^31 bytes, not %zu",
                       bytes);
    }
    const as_external_files beside = {as_model_folder_read, &file->folder};
    return as_onnx_read(data, bytes, file->folder.model_path ? &beside : &none, &file->model, error);
}

/* A pipe cannot be looked into, so it has the lower limit. */
static size_t most_bytes(int descriptor) {
    char start[AS_SAVED_MAGIC_BYTES];
    bool is_saved =
        pread(descriptor, start, sizeof start, 0) == sizeof start && as_is_saved(start, sizeof start);
    return is_saved ? AS_MAX_MESSAGE_BYTES : MAX_ONNX_BYTES;
}

as_status as_model_file_read_open(int descriptor, const char *path, as_file_kinds kinds, as_model_file *file,
                                  as_error *error) {
    *file = (as_model_file){.folder.model_path = path};
    AS_TRY(as_file_read_open(descriptor, path, most_bytes(descriptor), &file->contents, error));
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    as_status status = as_model_copy_name(&file->model, name, strlen(name), &file->model.name, error);
    if (status == AS_OK) {
        status = parse(file->contents.data, file->contents.bytes, kinds, file, error);
    }
    if (status != AS_OK && error) {
        as_error_set(error, status, *error->path ? error->path : path, "%s: %s", path, error->message);
    }
    return status;
}

as_status as_model_file_read(const char *path, as_file_kinds kinds, as_model_file *file, as_error *error) {
    *file = (as_model_file){0};
    if (!path) {
        return as_fail(error, AS_INVALID_ARGUMENT, "path", "path must not be NULL");
    }
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) {
        return as_file_fail(error, "open", path, errno);
    }
    as_status status = as_model_file_read_open(descriptor, path, kinds, file, error);
    struct stat facts;
    file->descriptor = descriptor;
    file->is_open = fstat(descriptor, &facts) == 0 && S_ISREG(facts.st_mode);
    if (!file->is_open) {
        close(descriptor);
    }
    return status;
}

as_status as_model_file_from_bytes(const void *data, size_t bytes, as_file_kinds kinds, as_model_file *file,
                                   as_error *error) {
    *file = (as_model_file){.model.name = "model"};
    return data ? parse(data, bytes, kinds, file, error)
                : as_fail(error, AS_INVALID_ARGUMENT, "data", "data must not be NULL");
}

void as_model_file_release(as_model_file *file) {
    as_arena_release(&file->model.arena);
    as_arena_release(&file->folder.arena);
    as_text_release(&file->contents);
    if (file->is_open) {
        close(file->descriptor);
    }
}

uint64_t as_model_file_checksum(const as_model_file *file) {
    return file->saved.format ? file->saved.checksum
                              : as_checksum(file->folder.checksum, file->contents.data, file->contents.bytes);
}
