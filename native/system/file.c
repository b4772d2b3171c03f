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
#include "native/system/pages.h"

as_status as_file_fail(as_error *error, const char *action, const char *path, int code) {
    char reason[128];
    as_error_set(error, AS_IO_ERROR, path, "cannot %s %s: %s", action, path,
                 strerror_r(code, reason, sizeof reason));
    return AS_IO_ERROR;
}

/* Makes room for a file of this size, its terminator, and the read that finds its end. */
static void make_room(as_text *out, size_t bytes) {
    out->capacity_bytes = bytes + 2;
    out->data = malloc(out->capacity_bytes);
    out->failed = !out->data;
    as_prefer_huge_pages(out->data, bytes);
}

/* A regular file is read by position, so threads and processes may share its descriptor. */
static as_status read_all(int file, const char *path, size_t max_bytes, as_text *out, as_error *error) {
    struct stat facts;
    bool is_regular = fstat(file, &facts) == 0 && S_ISREG(facts.st_mode);
    bool too_large = is_regular && (size_t)facts.st_size > max_bytes;
    make_room(out, is_regular && !too_large ? (size_t)facts.st_size : 0);
    while (!too_large && as_text_reserve(out, 1)) {
        char *end = out->data + out->bytes;
        size_t room = out->capacity_bytes - out->bytes - 1;
        ssize_t bytes = is_regular ? pread(file, end, room, (off_t)out->bytes) : read(file, end, room);
        if (bytes == 0) {
            *end = '\0';
            return AS_OK;
        }
        if (bytes < 0 && errno != EINTR) {
            return as_file_fail(error, "read", path, errno);
        }
        out->bytes += bytes < 0 ? 0 : (size_t)bytes;
        too_large = out->bytes > max_bytes;
    }
    if (too_large) {
        return as_fail(error, AS_LIMIT_EXCEEDED, path, "%s is larger than the limit of %zu bytes", path,
                       max_bytes);
    }
    return as_fail_memory(error);
}

as_status as_file_read_open(int file, const char *path, size_t max_bytes, as_text *out, as_error *error) {
    as_status status = read_all(file, path, max_bytes, out, error);
    if (status != AS_OK) {
        as_text_release(out);
    }
    return status;
}

as_status as_file_read(const char *path, size_t max_bytes, as_text *out, as_error *error) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) {
        return as_file_fail(error, "open", path, errno);
    }
    as_status status = as_file_read_open(file, path, max_bytes, out, error);
    close(file);
    return status;
}

/* These give 0 or the errno. */

static int write_all(int file, const char *data, size_t bytes, bool durable) {
    while (bytes > 0) {
        ssize_t written = write(file, data, bytes);
        if (written < 0 && errno != EINTR) {
            return errno;
        }
        data += written < 0 ? 0 : written;
        bytes -= written < 0 ? 0 : (size_t)written;
    }
    return durable && fsync(file) != 0 ? errno : 0;
}

/* Some file systems report a full disk only here. */
static int close_after(int file, int code) {
    return close(file) != 0 && code == 0 ? errno : code;
}

typedef struct contents {
    const void *data;
    size_t bytes;
    bool durable;
    const struct stat *earlier; /* of the file that it replaces, or NULL */
    mode_t mode;                /* of a new file, before the umask */
} contents;

static int fill_file(int file, const contents *what) {
    if (what->earlier) { /* a file system without permissions may refuse, which does no harm */
        fchmod(file, what->earlier->st_mode & ACCESSPERMS);
    }
    return write_all(file, what->data, what->bytes, what->durable);
}

/*
 * Names the file only once it is whole, so a process that is killed leaves no part of one behind.
 * EOPNOTSUPP where the file system cannot do that.
 */
static int create_whole(const char *path, const contents *what) {
    char name[PATH_MAX];
    const char *slash = strrchr(path, '/');
    snprintf(name, sizeof name, "%.*s.", slash ? (int)(slash + 1 - path) : 0, path);
    int file = open(name, O_WRONLY | O_TMPFILE | O_CLOEXEC, what->mode);
    if (file < 0) {
        return EOPNOTSUPP;
    }
    int code = fill_file(file, what);
    snprintf(name, sizeof name, "/proc/self/fd/%d", file);
    if (code == 0 && linkat(AT_FDCWD, name, AT_FDCWD, path, AT_SYMLINK_FOLLOW) != 0) {
        code = EOPNOTSUPP;
    }
    return close_after(file, code);
}

static int create_in_place(const char *path, const contents *what) {
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, what->mode);
    return file < 0 ? errno : close_after(file, fill_file(file, what));
}

static int write_by_rename(const char *path, const contents *what) {
    /* The clock tells apart processes of different machines or containers that have the same id. */
    static atomic_uint serial;
    uint64_t unique = as_hash_word((uint64_t)getpid() << 32 | serial++, (uint64_t)(as_clock_us() * 1000));
    char temporary[PATH_MAX];
    if (snprintf(temporary, sizeof temporary, "%s.%016llx.tmp", path, (unsigned long long)unique) >=
        PATH_MAX) {
        return ENAMETOOLONG;
    }
    int code = create_whole(temporary, what);
    if (code == EOPNOTSUPP) {
        code = create_in_place(temporary, what);
    }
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
    contents what = {data, bytes, durable, stat(path, &facts) == 0 ? &facts : NULL, 0666};
    int code;
    if (what.earlier && !S_ISREG(facts.st_mode)) {
        int file = open(path, O_WRONLY | O_CLOEXEC);
        code = file < 0 ? errno : close_after(file, write_all(file, data, bytes, false));
    } else {
        code = write_by_rename(realpath(path, resolved) ? resolved : path, &what);
    }
    return code == 0 ? AS_OK : as_file_fail(error, "write", path, code);
}

as_status as_file_publish(const char *path, const void *data, size_t bytes, as_error *error) {
    int code = write_by_rename(path, &(contents){.data = data, .bytes = bytes, .mode = 0644});
    return code == 0 ? AS_OK : as_file_fail(error, "write", path, code);
}

static as_status create_folders(const char *path, mode_t mode, as_error *error) {
    char prefix[PATH_MAX];
    size_t length = strlen(path);
    if (length >= sizeof prefix) {
        return as_file_fail(error, "create", path, ENAMETOOLONG);
    }
    for (size_t end = 1; end <= length; end++) {
        if (path[end] == '/' || end == length) {
            memcpy(prefix, path, end);
            prefix[end] = '\0';
            if (mkdir(prefix, mode) != 0 && errno != EEXIST) {
                return as_file_fail(error, "create", prefix, errno);
            }
        }
    }
    return AS_OK;
}

as_status as_folder_create(const char *path, as_error *error) {
    return create_folders(path, ACCESSPERMS, error);
}

as_status as_folder_create_private(const char *path, as_error *error) {
    return create_folders(path, S_IRWXU, error);
}
