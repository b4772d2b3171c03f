/* An exclusive lock for a file that is replaced by rename, and so cannot carry a lock itself. */
#ifndef AS_CLI_LOCK_H
#define AS_CLI_LOCK_H

#include <limits.h>

typedef struct cli_lock {
    int file; /* -1 if nothing is held */
    char path[PATH_MAX];
} cli_lock;

/* Locks `path`.lock, and says so if it has to wait. Where that cannot be done, it goes on without. */
void cli_lock_take(cli_lock *lock, const char *path);
/* Also removes the file. A lock file that a killed process left behind blocks nobody. */
void cli_lock_release(cli_lock *lock);

#endif
