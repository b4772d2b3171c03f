/* A folder for a test's files, which goes when the program ends. */
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/support/device.h"

static char folder[1024];

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *place) {
    (void)facts, (void)kind, (void)place;
    return remove(path);
}

static void remove_folder(void) {
    nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

const char *test_scratch_path(const char *name) {
    static char paths[8][1280];
    static size_t next;
    if (!*folder) {
        snprintf(folder, sizeof folder, "%s/anyshape-test-XXXXXX",
                 getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
        CHECK(mkdtemp(folder));
        atexit(remove_folder);
    }
    char *path = paths[next++ % AS_COUNT(paths)];
    snprintf(path, sizeof paths[0], "%s/%s", folder, name);
    return path;
}
