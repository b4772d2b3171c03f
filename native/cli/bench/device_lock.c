/* Exclusive use of the device, by an advisory lock on a file. The system releases it if the process dies. */
#include <fcntl.h>
#include <sys/file.h>

#include "native/cli/peer.h"

static int lock_file = -1;

as_status cli_open_device_lock(const char *path, as_error *error) {
    lock_file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (lock_file < 0 || flock(lock_file, LOCK_UN) != 0) {
        return as_fail(error, AS_IO_ERROR, path, "cannot use %s as a lock", path);
    }
    return AS_OK;
}

void cli_lock_device(void) {
    if (lock_file >= 0) {
        flock(lock_file, LOCK_EX);
    }
}

void cli_unlock_device(void) {
    if (lock_file >= 0) {
        flock(lock_file, LOCK_UN);
    }
}
