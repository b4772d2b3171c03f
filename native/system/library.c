#include "native/system/library.h"

#include <dlfcn.h>
#include <glob.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/error.h"

static char own_folder[PATH_MAX];

bool as_library_path(const void *address, char path[PATH_MAX]) {
    Dl_info info;
    struct link_map *map = NULL;
    return dladdr1(address, &info, (void **)&map, RTLD_DL_LINKMAP) &&
           realpath(*map->l_name ? map->l_name : "/proc/self/exe", path);
}

/* The loader's name for this file may be relative, so it is resolved before the program can change folder. */
__attribute__((constructor)) static void find_own_folder(void) {
    char *end = as_library_path(own_folder, own_folder) ? strrchr(own_folder, '/') : own_folder;
    *end = '\0';
}

const char *as_own_folder(void) {
    return own_folder;
}

typedef struct search {
    const as_library *library;
    void *table;
    as_error reason; /* its status is AS_OK until a file has failed */
    bool loaded_one;
} search;

static as_status fill_table(const search *state, void *handle, as_error *error) {
    const as_library *library = state->library;
    for (size_t i = 0; i < library->symbol_count; i++) {
        const as_symbol *symbol = &library->symbols[i];
        void *address = dlsym(handle, symbol->name);
        if (!address) {
            return as_fail(error, AS_UNAVAILABLE, symbol->name, "%s is too old: it lacks %s", library->title,
                           symbol->name);
        }
        memcpy((char *)state->table + symbol->offset, &address, sizeof address);
    }
    return library->check ? library->check(state->table, library->context, error) : AS_OK;
}

static bool try_file(search *state, const char *file) {
    void *handle = dlopen(file, RTLD_LAZY | RTLD_LOCAL);
    if (!handle) {
        const char *why = dlerror();
        if (state->reason.status == AS_OK) {
            as_error_set(&state->reason, AS_UNAVAILABLE, file, "%s was not found (%s)", state->library->title,
                         why);
        }
        return false;
    }
    if (fill_table(state, handle, state->loaded_one ? NULL : &state->reason) == AS_OK) {
        return true;
    }
    state->loaded_one = true;
    dlclose(handle);
    return false;
}

/* The folder above ours may be one like /tmp, where anybody can put a library. */
static bool has_trusted_owner(const char *path) {
    struct stat file;
    struct stat own;
    return stat(path, &file) == 0 && stat(own_folder, &own) == 0 &&
           (file.st_uid == 0 || file.st_uid == geteuid() || file.st_uid == own.st_uid);
}

/* Tries each match of FOLDER/PATTERN/FILE, where only the pattern has wildcards. */
static bool try_matches(search *state, const char *folder, size_t folder_bytes, const char *pattern,
                        const char *file) {
    char whole[3 * PATH_MAX];
    size_t used = 0;
    if (folder_bytes == 0 || folder_bytes >= PATH_MAX) {
        return false;
    }
    for (size_t i = 0; i < folder_bytes; i++) {
        if (strchr("*?[\\", folder[i])) {
            whole[used++] = '\\';
        }
        whole[used++] = folder[i];
    }
    snprintf(whole + used, sizeof whole - used, "/%s/%s", pattern, file);
    glob_t matches = {0};
    size_t count = glob(whole, 0, NULL, &matches) == 0 ? matches.gl_pathc : 0;
    bool found = false;
    for (size_t i = 0; i < count && !found; i++) {
        const char *path = matches.gl_pathv[i];
        found = (folder != own_folder || has_trusted_owner(path)) && try_file(state, path);
    }
    globfree(&matches);
    return found;
}

static bool try_nvidias_folders(search *state, const char *file) {
    for (const char *list = state->library->package_folders; list && *list;) {
        size_t bytes = strcspn(list, ":");
        if (try_matches(state, list, bytes, "nvidia/*/lib", file)) {
            return true;
        }
        list += bytes + (list[bytes] == ':');
    }
    static const struct {
        const char *folder, *pattern;
    } places[] = {
        {own_folder, "../nvidia/*/lib"},                          /* from a wheel's library */
        {own_folder, "../lib*/python3*/*-packages/nvidia/*/lib"}, /* from a wheel's command */
        {AS_TOOLKIT_FOLDER, "."},
        {"/usr/local", "cuda*/lib64"},
    };
    for (size_t i = 0; i < AS_COUNT(places); i++) {
        if (try_matches(state, places[i].folder, strlen(places[i].folder), places[i].pattern, file)) {
            return true;
        }
    }
    return false;
}

static bool try_all(search *state) {
    const as_library *library = state->library;
    const char *chosen = library->variable ? secure_getenv(library->variable) : NULL;
    if (chosen && *chosen) {
        return try_file(state, chosen);
    }
    for (size_t i = 0; i < AS_COUNT(library->files) && library->files[i]; i++) {
        const char *file = library->files[i];
        if (try_file(state, file) || (library->is_nvidias && try_nvidias_folders(state, file))) {
            return true;
        }
    }
    return false;
}

as_status as_library_open(const as_library *library, void *table, as_error *error) {
    search state = {.library = library, .table = table};
    return try_all(&state) ? AS_OK
                           : as_fail(error, AS_UNAVAILABLE, state.reason.path, "%s", state.reason.message);
}
