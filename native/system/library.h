/* Shared libraries that are opened at run time, so that programs start without them. They stay open. */
#ifndef AS_SYSTEM_LIBRARY_H
#define AS_SYSTEM_LIBRARY_H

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
} as_library;

/* Fills `table` with the symbols' addresses. AS_UNAVAILABLE names the file or symbol that is missing. */
as_status as_library_open(const as_library *library, void *table, as_error *error);

#endif
