/*
 * What a network was compiled from, which saving and streaming forms need again. It is a copy of the model,
 * but a large one stays in its file: the source then holds that open, and a checksum of it.
 */
#ifndef AS_MODEL_SOURCE_H
#define AS_MODEL_SOURCE_H

#include <stdatomic.h>

#include "core/network/network.h"
#include "native/device/kernel_store.h"
#include "native/model/configure.h"
#include "native/model/file.h"

/* Read-only once it is made, so the forms of a network share it, and so do threads. */
typedef struct as_model_source {
    atomic_int users;
    as_arena arena;
    as_text model; /* from as_write_model, with the options applied; empty if it is in the file */

    int descriptor; /* or -1 */
    const char *path;
    uint64_t checksum;
    as_model_options options; /* the free axes and pins, to apply to the file's model */

    bool was_saved; /* it is from a saved session, which had these */
    as_kernel_store kernels;
} as_model_source;

/*
 * Gives the network its source. `model` is the file's after `options`, which have been checked and may be
 * NULL. `file` is NULL for a builder's model.
 */
as_status as_source_attach(as_network *network, const as_model *model, const as_model_file *file,
                           const as_model_options *options, as_error *error);
/* Gives `network` the source of `other`. */
void as_source_share(as_network *network, const as_network *other);

/* A source's model, read again. */
typedef struct as_reopened_model {
    as_model_file file;
    as_configured_model configured;
} as_reopened_model;

/* It fails if the file is no longer what it was. Release *out whatever the status. */
as_status as_source_reopen(const as_network *network, as_reopened_model *out, as_error *error);
void as_reopened_model_release(as_reopened_model *model);

/* NULL unless the network is from a saved session. */
static inline const as_kernel_store *as_saved_kernels(const as_network *network) {
    return network->source && network->source->was_saved ? &network->source->kernels : NULL;
}

#endif
