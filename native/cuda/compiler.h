/* The source of a module, and what NVRTC is given for it. */
#ifndef AS_CUDA_COMPILER_H
#define AS_CUDA_COMPILER_H

#include "core/base/text.h"
#include "native/cuda/nvrtc.h"
#include "native/device/device.h"

/* All that decides a module's code. */
typedef struct as_source {
    char name[80];
    const char *text;
    as_text config;
    char arch_option[48];
    const as_nvrtc *nvrtc;
    uint64_t key[2]; /* see as_source_hash */
} as_source;

/* Release `out->config` afterwards, whatever the status. */
as_status as_source_for(const as_nvrtc *nvrtc, const as_module_request *request, const as_target *target,
                        as_source *out, as_error *error);
bool as_source_equal(const as_source *a, const as_source *b);
/* Sets its key, from its text, its headers and the architecture. That needs no compiler. */
void as_source_hash(as_source *source);
/* The key in the cache on disk, which also tells compilers and their options apart. */
void as_source_cache_key(const as_source *source, uint64_t key[2]);
/* It points into the source. */
as_nvrtc_input as_source_input(const as_source *source);
/* Compiles in this process. `report` may be NULL; it gets the assembler's figures on registers and spills. */
as_status as_compile(const as_source *source, as_text *cubin, as_text *report, as_error *error);

/* The text of "config.cuh" for a variant, as native/cuda/kernels/common/layer.cuh describes it. */
void as_write_config(const as_layer *layer, const as_variant *variant, const as_target *target, as_text *out);

#endif
