/* Temporary folders, and whole files. */
#ifndef AS_EMULATOR_FILES_H
#define AS_EMULATOR_FILES_H

#include <stdbool.h>
#include <stddef.h>

enum {
    PATH_BYTES = 1024
};

bool join_path(char path[PATH_BYTES], const char *folder, const char *name);
bool make_folder(char path[PATH_BYTES]);
/* With the files in it, unless ANYSHAPE_EMULATED_DEBUG is set. */
void remove_folder(const char *path);
bool write_file(const char *folder, const char *name, const void *data, size_t bytes);
/* NULL on failure. The caller frees the data, after which comes a zero byte. `bytes` may be NULL. */
char *read_file(const char *folder, const char *name, size_t *bytes);

#endif
