#include "native/model/external.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/checksum.h"
#include "core/base/error.h"

enum {
    MAX_FILES = 1 << 12,
    MAX_REREADS = 4 /* tensors may overlap, and each gets its own copy */
};

/* Known by its inode, since one file can have many names. */
typedef struct as_data_file {
    dev_t device;
    ino_t inode;
    int64_t read_bytes;
} as_data_file;

static as_status fail_to_read(const char *location, as_error *error) {
    char reason[128];
    return as_fail(error, AS_IO_ERROR, location, "cannot read the model's weights in \"%s\": %s", location,
                   strerror_r(errno, reason, sizeof reason));
}

static bool is_under(const char *path, const char *folder) {
    size_t length = strcmp(folder, "/") == 0 ? 0 : strlen(folder);
    return strncmp(path, folder, length) == 0 && path[length] == '/';
}

static bool climbs(const char *location) {
    for (const char *at = strstr(location, ".."); at; at = strstr(at + 1, "..")) {
        if ((at == location || at[-1] == '/') && (at[2] == '/' || at[2] == '\0')) {
            return true;
        }
    }
    return *location == '/';
}

/* A download cache may link the model and its data into one folder of blobs, so that folder counts too. */
static as_status resolve(const char *model_path, const char *location, char *resolved, as_error *error) {
    char path[PATH_MAX];
    char named_folder[PATH_MAX];
    char real_model[PATH_MAX];
    if (!climbs(location)) {
        snprintf(path, sizeof path, "%s", model_path);
        if (!realpath(dirname(path), named_folder) || !realpath(model_path, real_model)) {
            return fail_to_read(location, error);
        }
        errno = ENAMETOOLONG;
        if (snprintf(path, sizeof path, "%s/%s", named_folder, location) >= PATH_MAX ||
            !realpath(path, resolved)) {
            return fail_to_read(location, error);
        }
        if (is_under(resolved, named_folder) || is_under(resolved, dirname(real_model))) {
            return AS_OK;
        }
    }
    return as_fail(
        error, AS_INVALID_MODEL, location,
        "the model's weights in \"%s\" lie outside its folder, so they are not read; copy them there",
        location);
}

static as_status find_file(as_model_folder *folder, const struct stat *facts, as_data_file **out,
                           as_error *error) {
    for (int32_t i = folder->file_count - 1; i >= 0; i--) {
        *out = &folder->files[i];
        if ((*out)->device == facts->st_dev && (*out)->inode == facts->st_ino) {
            return AS_OK;
        }
    }
    if (folder->file_count == MAX_FILES) {
        return as_fail(error, AS_LIMIT_EXCEEDED, "", "a model may have at most %d files of external data",
                       MAX_FILES);
    }
    *out = AS_APPEND(&folder->arena, folder->files, folder->file_count);
    if (!*out) {
        return as_fail_memory(error);
    }
    **out = (as_data_file){facts->st_dev, facts->st_ino, 0};
    return AS_OK;
}

static as_status check_part(as_model_folder *folder, int descriptor, const as_external_part *part,
                            as_error *error) {
    struct stat facts;
    if (fstat(descriptor, &facts) != 0) {
        return fail_to_read(part->location, error);
    }
    if (!S_ISREG(facts.st_mode)) {
        return as_fail(error, AS_INVALID_MODEL, part->location,
                       "the model's weights in \"%s\" are not a regular file", part->location);
    }
    if (part->offset > facts.st_size || part->bytes > facts.st_size - part->offset) {
        return as_fail(error, AS_INVALID_MODEL, part->location,
                       "the tensor \"%.200s\" takes %" PRId64 " bytes from byte %" PRId64
                       " of \"%.200s\", which has only %" PRId64,
                       part->tensor, part->bytes, part->offset, part->location, (int64_t)facts.st_size);
    }
    as_data_file *file;
    AS_TRY(find_file(folder, &facts, &file, error));
    file->read_bytes += part->bytes;
    if (file->read_bytes / MAX_REREADS > facts.st_size) {
        return as_fail(error, AS_LIMIT_EXCEEDED, part->location,
                       "the tensors in \"%.200s\" may take at most %d times its size, but they overlap more",
                       part->location, MAX_REREADS);
    }
    return AS_OK;
}

static as_status read_part(as_model_folder *folder, int descriptor, const as_external_part *part,
                           const void **out, as_error *error) {
    AS_TRY(check_part(folder, descriptor, part, error));
    char *data = AS_NEW(&folder->arena, char, (size_t)part->bytes);
    if (!data) {
        return as_fail_memory(error);
    }
    for (int64_t done = 0; done < part->bytes;) {
        errno = ENODATA; /* if the file has shrunk */
        ssize_t got = pread(descriptor, data + done, (size_t)(part->bytes - done), part->offset + done);
        if (got > 0) {
            done += got;
        } else if (errno != EINTR) {
            return fail_to_read(part->location, error);
        }
    }
    folder->bytes += part->bytes;
    folder->checksum = as_checksum(folder->checksum, data, (size_t)part->bytes);
    *out = data;
    return AS_OK;
}

as_status as_model_folder_read(void *folder, const as_external_part *part, const void **data,
                               as_error *error) {
    char path[PATH_MAX];
    AS_TRY(resolve(((as_model_folder *)folder)->model_path, part->location, path, error));
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (descriptor < 0) {
        return fail_to_read(part->location, error);
    }
    as_status status = read_part(folder, descriptor, part, data, error);
    close(descriptor);
    return status;
}
