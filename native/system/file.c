#include "native/system/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/hash.h"
#include "native/system/clock.h"

static as_status fail_errno(as_error *error, const char *action, const char *path, int code) {
    char reason[128];
    as_error_set(error, AS_IO_ERROR, path, "cannot %s %s: %s", action, path,
                 strerror_r(code, reason, sizeof reason));
    return AS_IO_ERROR;
}

static as_status read_all(int file, const char *path, size_t max_bytes, as_text *out, as_error *error) {
    struct stat facts;
    bool too_large = fstat(file, &facts) == 0 && S_ISREG(facts.st_mode) && (size_t)facts.st_size > max_bytes;
    as_text_append(out, "", 0);
    while (!too_large && !out->failed) {
        char chunk[1 << 15];
        ssize_t bytes = read(file, chunk, sizeof chunk);
        if (bytes == 0) {
            return AS_OK;
        }
        if (bytes < 0 && errno != EINTR) {
            return fail_errno(error, "read", path, errno);
        }
        as_text_append(out, chunk, bytes < 0 ? 0 : (size_t)bytes);
        too_large = out->bytes > max_bytes;
    }
    if (too_large) {
        return as_fail(error, AS_LIMIT_EXCEEDED, path, "%s is larger than the limit of %zu bytes", path,
                       max_bytes);
    }
    return as_fail_memory(error);
}

as_status as_file_read(const char *path, size_t max_bytes, as_text *out, as_error *error) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) {
        return fail_errno(error, "open", path, errno);
    }
    as_status status = read_all(file, path, max_bytes, out, error);
    close(file);
    if (status != AS_OK) {
        as_text_release(out);
    }
    return status;
}

/* Closes the file. Gives 0 or the errno. */
static int write_and_close(int file, const char *data, size_t bytes, bool durable) {
    int code = 0;
    while (bytes > 0 && code == 0) {
        ssize_t written = write(file, data, bytes);
        if (written >= 0) {
            data += written;
            bytes -= (size_t)written;
        } else if (errno != EINTR) {
            code = errno;
        }
    }
    if (code == 0 && durable && fsync(file) != 0) {
        code = errno;
    }
    return close(file) != 0 && code == 0 ? errno : code;
}

static int write_by_rename(const char *path, const void *data, size_t bytes, bool durable) {
    /* The clock tells apart processes of different machines or containers that have the same id. */
    static atomic_uint serial;
    uint64_t unique = as_hash_word((uint64_t)getpid() << 32 | serial++, (uint64_t)(as_clock_us() * 1000));
    char temporary[PATH_MAX];
    if (snprintf(temporary, sizeof temporary, "%s.%016llx.tmp", path, (unsigned long long)unique) >=
        PATH_MAX) {
        return ENAMETOOLONG;
    }
    int file = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file < 0) {
        return errno;
    }
    int code = write_and_close(file, data, bytes, durable);
    if (code == 0 && rename(temporary, path) != 0) {
        code = errno;
    }
    if (code != 0) {
        unlink(temporary);
    }
    return code;
}

as_status as_file_replace(const char *path, const void *data, size_t bytes, bool durable, as_error *error) {
    struct stat facts;
    char resolved[PATH_MAX];
    int code;
    if (stat(path, &facts) == 0 && !S_ISREG(facts.st_mode)) {
        int file = open(path, O_WRONLY | O_CLOEXEC);
        code = file < 0 ? errno : write_and_close(file, data, bytes, false);
    } else {
        code = write_by_rename(realpath(path, resolved) ? resolved : path, data, bytes, durable);
    }
    return code == 0 ? AS_OK : fail_errno(error, "write", path, code);
}

as_status as_folder_create(const char *path, as_error *error) {
    char prefix[PATH_MAX];
    size_t length = strlen(path);
    if (length >= sizeof prefix) {
        return fail_errno(error, "create", path, ENAMETOOLONG);
    }
    for (size_t end = 1; end <= length; end++) {
        if (path[end] == '/' || end == length) {
            memcpy(prefix, path, end);
            prefix[end] = '\0';
            if (mkdir(prefix, 0777) != 0 && errno != EEXIST) {
                return fail_errno(error, "create", prefix, errno);
            }
        }
    }
    return AS_OK;
}
