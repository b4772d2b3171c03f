#include "native/system/library.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/error.h"

static void *open_first(const as_library *library, as_error *error) {
    const char *chosen = library->variable ? secure_getenv(library->variable) : NULL;
    const char *const only[2] = {chosen, NULL};
    const char *const *files = chosen && *chosen ? only : library->files;
    for (size_t i = 0; i < AS_COUNT(library->files) && files[i]; i++) {
        void *handle = dlopen(files[i], RTLD_LAZY | RTLD_LOCAL);
        if (handle) {
            return handle;
        }
        if (i == 0) {
            as_error_set(error, AS_UNAVAILABLE, files[i], "%s was not found (%s)", library->title, dlerror());
        }
    }
    return NULL;
}

as_status as_library_open(const as_library *library, void *table, as_error *error) {
    void *handle = open_first(library, error);
    if (!handle) {
        return AS_UNAVAILABLE;
    }
    for (size_t i = 0; i < library->symbol_count; i++) {
        const as_symbol *symbol = &library->symbols[i];
        void *address = dlsym(handle, symbol->name);
        if (!address) {
            return as_fail(error, AS_UNAVAILABLE, symbol->name, "%s is too old: it lacks %s", library->title,
                           symbol->name);
        }
        memcpy((char *)table + symbol->offset, &address, sizeof address);
    }
    return AS_OK;
}
