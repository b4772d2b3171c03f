/*
 * Compiled kernels on disk, a file for each key. Files are published by rename and carry a checksum, so
 * processes may share a folder, and one that is damaged, missing or unwritable costs only time.
 */
#ifndef AS_CUDA_CACHE_H
#define AS_CUDA_CACHE_H

#include "core/base/text.h"

typedef struct as_cache {
    as_text folder;  /* empty if there is to be no cache */
    bool is_default; /* the user did not choose it, so nothing in it is trusted that others could have written
                      */
} as_cache;

/* Takes the folder that as_device_options describes. Release `out->folder` afterwards. */
void as_cache_open(const char *option, as_cache *out);

/* Fills an empty `cubin`, or leaves it empty if the cache has none. It fails only if memory runs out. */
as_status as_cache_read(const as_cache *cache, const uint64_t key[2], as_text *cubin, as_error *error);
void as_cache_write(const as_cache *cache, const uint64_t key[2], const as_text *cubin);

#endif
