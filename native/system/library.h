/* Shared libraries that are opened at run time, so that programs start without them. They stay open. */
#ifndef AS_SYSTEM_LIBRARY_H
#define AS_SYSTEM_LIBRARY_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

#include "anyshape/status.h"

typedef struct as_symbol {
    const char *name;
    size_t offset; /* of its pointer in the table */
} as_symbol;

/* Expands `name` first, as vendors' headers turn some names into versioned ones. */
#define AS_SYMBOL(table_type, name) {AS_SYMBOL_TEXT(name), offsetof(table_type, name)},
#define AS_SYMBOL_TEXT(name) #name

typedef struct as_library {
    const char *title;    /* for messages: "the CUDA driver" */
    const char *variable; /* of the environment: if set, it names the only file to try */
    const char *files[6]; /* tried in order, up to the first NULL */
    const as_symbol *symbols;
    size_t symbol_count;

    /* After the loader's folders, each file is then sought in pip's nvidia-* wheels and in CUDA toolkits. */
    bool is_nvidias;
    const char *package_folders; /* as in as_device_options, or NULL */

    /* May be NULL. It sees the filled table, and a failure sends the search on to the next file. */
    as_status (*check)(void *table, const void *context, as_error *error);
    const void *context;
} as_library;

/* Fills `table` from the first file that fits. AS_UNAVAILABLE says why the first that loaded did not, if any
 * did. */
as_status as_library_open(const as_library *library, void *table, as_error *error);

/* The absolute path of the library or program that holds `address`. */
bool as_library_path(const void *address, char path[PATH_MAX]);
/* The folder of the library or program that holds this code, or "" if it is unknown. */
const char *as_own_folder(void);

#endif
