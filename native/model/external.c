#include "native/model/external.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/error.h"

/* Known by its inode, so that many spellings of one name do not read it many times. */
typedef struct as_model_file {
    dev_t device;
    ino_t inode;
    char *data;
    size_t bytes;
} as_model_file;

static as_status fail_to_read(const char *location, as_error *error) {
    return as_fail(error, AS_IO_ERROR, location, "cannot read the model's weights in \"%s\": %s", location,
                   strerror(errno));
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

/* A download cache may link both the model and its data into one folder of blobs, so that folder counts too.
 */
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

static as_status read_once(as_model_folder *folder, int descriptor, const char *location, as_model_file *out,
                           as_error *error) {
    struct stat status;
    if (fstat(descriptor, &status) != 0) {
        return fail_to_read(location, error);
    }
    if (!S_ISREG(status.st_mode)) {
        return as_fail(error, AS_INVALID_MODEL, location,
                       "the model's weights in \"%s\" are not a regular file", location);
    }
    for (int32_t i = 0; i < folder->file_count; i++) {
        if (folder->files[i].device == status.st_dev && folder->files[i].inode == status.st_ino) {
            *out = folder->files[i];
            return AS_OK;
        }
    }
    *out = (as_model_file){status.st_dev, status.st_ino, AS_NEW(&folder->arena, char, (size_t)status.st_size),
                           0};
    as_model_file *kept = out->data ? AS_APPEND(&folder->arena, folder->files, folder->file_count) : NULL;
    if (!kept) {
        return as_fail_memory(error);
    }
    for (ssize_t got = 1; got != 0 && out->bytes < (size_t)status.st_size;) {
        got = read(descriptor, out->data + out->bytes, (size_t)status.st_size - out->bytes);
        if (got < 0 && errno != EINTR) {
            return fail_to_read(location, error);
        }
        out->bytes += got > 0 ? (size_t)got : 0;
    }
    *kept = *out;
    return AS_OK;
}

as_status as_model_folder_open(void *folder, const char *location, const void **data, size_t *bytes,
                               as_error *error) {
    char path[PATH_MAX];
    AS_TRY(resolve(((as_model_folder *)folder)->model_path, location, path, error));
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (descriptor < 0) {
        return fail_to_read(location, error);
    }
    as_model_file file = {0};
    as_status status = read_once(folder, descriptor, location, &file, error);
    close(descriptor);
    *data = file.data;
    *bytes = file.bytes;
    return status;
}
