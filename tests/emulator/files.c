#include "tests/emulator/files.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

bool join_path(char path[PATH_BYTES], const char *folder, const char *name) {
    return snprintf(path, PATH_BYTES, "%s/%s", folder, name) < PATH_BYTES;
}

bool make_folder(char path[PATH_BYTES]) {
    const char *parent = getenv("TMPDIR");
    return join_path(path, parent ? parent : "/tmp", "anyshape-emulator-XXXXXX") && mkdtemp(path);
}

void remove_folder(const char *path) {
    DIR *folder = getenv("ANYSHAPE_EMULATED_DEBUG") ? NULL : opendir(path);
    if (!folder) {
        return;
    }
    for (const struct dirent *file = readdir(folder); file; file = readdir(folder)) {
        unlinkat(dirfd(folder), file->d_name, 0);
    }
    closedir(folder);
    rmdir(path);
}

static FILE *open_file(const char *folder, const char *name, const char *mode) {
    char path[PATH_BYTES];
    return join_path(path, folder, name) ? fopen(path, mode) : NULL;
}

bool write_file(const char *folder, const char *name, const void *data, size_t bytes) {
    FILE *file = open_file(folder, name, "wbe");
    if (!file) {
        return false;
    }
    const bool written = fwrite(data, 1, bytes, file) == bytes;
    return fclose(file) == 0 && written;
}

char *read_file(const char *folder, const char *name, size_t *bytes) {
    FILE *file = open_file(folder, name, "rbe");
    if (!file) {
        return NULL;
    }
    struct stat facts;
    const bool is_plain = fstat(fileno(file), &facts) == 0 && S_ISREG(facts.st_mode);
    char *data = is_plain ? calloc(1, facts.st_size + 1) : NULL;
    const size_t length = data ? fread(data, 1, facts.st_size, file) : 0;
    fclose(file);
    if (bytes) {
        *bytes = length;
    }
    return data;
}
