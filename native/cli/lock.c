#include "native/cli/lock.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static bool wait_for(int file, const char *path) {
    if (flock(file, LOCK_EX | LOCK_NB) == 0) {
        return true;
    }
    if (errno != EWOULDBLOCK) {
        return false;
    }
    fprintf(stderr, "waiting for another process that is writing %s\n", path);
    return flock(file, LOCK_EX) == 0;
}

/*
 * Whether the lock file that this process holds is still the one under its name. The previous holder may have
 * removed it, and another process may have locked a new one.
 */
static bool is_current(const cli_lock *lock) {
    struct stat held;
    struct stat named;
    return fstat(lock->file, &held) == 0 && stat(lock->path, &named) == 0 && held.st_ino == named.st_ino;
}

void cli_lock_take(cli_lock *lock, const char *path) {
    char resolved[PATH_MAX];
    lock->file = -1;
    if (snprintf(lock->path, PATH_MAX, "%s.lock", realpath(path, resolved) ? resolved : path) >= PATH_MAX) {
        return;
    }
    for (;;) {
        lock->file = open(lock->path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
        if (lock->file < 0 || !wait_for(lock->file, path) || is_current(lock)) {
            return;
        }
        close(lock->file);
    }
}

void cli_lock_release(cli_lock *lock) {
    if (lock->file >= 0) {
        unlink(lock->path);
        close(lock->file);
        lock->file = -1;
    }
}
