#include "native/cuda/cache.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "core/base/hash.h"
#include "native/system/file.h"

enum {
    MAX_CUBIN_BYTES = 1 << 26
};

void as_cache_folder(const char *option, as_text *out) {
    const char *chosen = option ? option : secure_getenv("ANYSHAPE_CACHE");
    const char *caches = secure_getenv("XDG_CACHE_HOME");
    const char *home = secure_getenv("HOME");
    if (chosen) {
        as_text_print(out, "%s", chosen);
    } else if (caches && *caches) {
        as_text_print(out, "%s/anyshape", caches);
    } else if (home && *home) {
        as_text_print(out, "%s/.cache/anyshape", home);
    }
}

/* False if there is no cache, or if a folder, a pipe or a device has the file's name. */
static bool path_for(const as_text *folder, const uint64_t key[2], char path[PATH_MAX]) {
    if (folder->bytes == 0 || snprintf(path, PATH_MAX, "%s/%016" PRIx64 "%016" PRIx64 ".cubin", folder->data,
                                       key[0], key[1]) >= PATH_MAX) {
        return false;
    }
    struct stat facts;
    return stat(path, &facts) != 0 || S_ISREG(facts.st_mode);
}

/* The checksum follows the code, which so stays a file that disassemblers open. */
static bool strip_checksum(const uint64_t key[2], as_text *file) {
    uint64_t checksum;
    if (file->bytes <= sizeof checksum) {
        return false;
    }
    file->bytes -= sizeof checksum;
    memcpy(&checksum, file->data + file->bytes, sizeof checksum);
    return checksum == as_hash_bytes(key[0], file->data, file->bytes);
}

as_status as_cache_read(const as_text *folder, const uint64_t key[2], as_text *cubin, as_error *error) {
    char path[PATH_MAX];
    if (path_for(folder, key, path) && as_file_read(path, MAX_CUBIN_BYTES, cubin, NULL) == AS_OUT_OF_MEMORY) {
        return as_fail_memory(error);
    }
    if (!strip_checksum(key, cubin)) {
        as_text_release(cubin);
    }
    return AS_OK;
}

void as_cache_write(const as_text *folder, const uint64_t key[2], const as_text *cubin) {
    char path[PATH_MAX];
    if (!path_for(folder, key, path) || as_folder_create(folder->data, NULL) != AS_OK) {
        return;
    }
    uint64_t checksum = as_hash_bytes(key[0], cubin->data, cubin->bytes);
    as_text file = {0};
    as_text_append(&file, cubin->data, cubin->bytes);
    as_text_append(&file, (const char *)&checksum, sizeof checksum);
    if (!file.failed) {
        as_file_replace(path, file.data, file.bytes, false, NULL);
    }
    as_text_release(&file);
}
