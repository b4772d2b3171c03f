#include "native/cuda/cache.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/hash.h"
#include "native/system/file.h"

enum {
    MAX_CUBIN_BYTES = 1 << 26,
    OTHERS_WRITE = S_IWGRP | S_IWOTH
};

/* False if it is another user's. One that is ours but open to others, as a lax umask leaves it, is closed. */
static bool claim_folder(const char *folder) {
    struct stat facts;
    if (stat(folder, &facts) != 0) {
        return true; /* the first write makes it */
    }
    if (facts.st_uid == geteuid() && S_ISDIR(facts.st_mode) && facts.st_mode & OTHERS_WRITE) {
        chmod(folder, S_IRWXU);
    }
    return facts.st_uid == geteuid();
}

void as_cache_open(const char *option, as_cache *out) {
    const char *chosen = option ? option : secure_getenv("ANYSHAPE_CACHE");
    const char *caches = secure_getenv("XDG_CACHE_HOME");
    const char *home = secure_getenv("HOME");
    *out = (as_cache){.is_default = !chosen};
    if (chosen) {
        as_text_print(&out->folder, "%s", chosen);
    } else if (caches && *caches) {
        as_text_print(&out->folder, "%s/anyshape", caches);
    } else if (home && *home) {
        as_text_print(&out->folder, "%s/.cache/anyshape", home);
    }
    if (out->is_default && out->folder.bytes > 0 && !out->folder.failed && !claim_folder(out->folder.data)) {
        as_text_release(&out->folder);
    }
}

/* False if there is no cache. */
static bool path_for(const as_cache *cache, const uint64_t key[2], char path[PATH_MAX]) {
    return cache->folder.bytes > 0 && snprintf(path, PATH_MAX, "%s/%016" PRIx64 "%016" PRIx64 ".cubin",
                                               cache->folder.data, key[0], key[1]) < PATH_MAX;
}

/* It asks about the open file, since its name may come to mean another. */
static bool may_load(const as_cache *cache, int file) {
    struct stat facts;
    if (fstat(file, &facts) != 0 || !S_ISREG(facts.st_mode)) {
        return false;
    }
    return !cache->is_default || (facts.st_uid == geteuid() && !(facts.st_mode & OTHERS_WRITE));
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

as_status as_cache_read(const as_cache *cache, const uint64_t key[2], as_text *cubin, as_error *error) {
    char path[PATH_MAX];
    /* A pipe of that name would block an ordinary open. */
    int file = path_for(cache, key, path) ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
    if (file < 0) {
        return AS_OK;
    }
    as_status status =
        may_load(cache, file) ? as_file_read_open(file, path, MAX_CUBIN_BYTES, cubin, NULL) : AS_OK;
    close(file);
    if (status == AS_OUT_OF_MEMORY) {
        return as_fail_memory(error);
    }
    if (!strip_checksum(key, cubin)) {
        as_text_release(cubin);
    }
    return AS_OK;
}

void as_cache_write(const as_cache *cache, const uint64_t key[2], const as_text *cubin) {
    char path[PATH_MAX];
    if (!path_for(cache, key, path) || as_folder_create_private(cache->folder.data, NULL) != AS_OK) {
        return;
    }
    uint64_t checksum = as_hash_bytes(key[0], cubin->data, cubin->bytes);
    as_text file = {0};
    as_text_append(&file, cubin->data, cubin->bytes);
    as_text_append(&file, (const char *)&checksum, sizeof checksum);
    if (!file.failed) {
        as_file_publish(path, file.data, file.bytes, NULL);
    }
    as_text_release(&file);
}
