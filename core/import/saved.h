/* Reads the bytes of a saved session, which may be hostile. docs/saved-sessions.md gives the format. */
#ifndef AS_IMPORT_SAVED_H
#define AS_IMPORT_SAVED_H

#include "core/import/wire.h"

#define AS_SAVED_MAGIC                                                                                       \
    "\x89"                                                                                                   \
    "anyshape\r\n\x1A"

enum {
    AS_SAVED_FORMAT = 1,
    AS_SAVED_MAGIC_BYTES = sizeof AS_SAVED_MAGIC - 1,
    AS_MAX_SAVED_KERNELS = 1 << 16
};

/* It starts the file in every format. A protobuf message follows, and then the checksum of both. */
typedef struct as_saved_header {
    char magic[AS_SAVED_MAGIC_BYTES];
    uint32_t format;
    uint64_t file_bytes;
} as_saved_header;

/* The fields of that message, and of a kernel's. */
enum {
    AS_SAVED_VERSION = 1,
    AS_SAVED_NAME = 2,
    AS_SAVED_PRECISION = 3,
    AS_SAVED_STREAM_AXIS = 4,
    AS_SAVED_PLAN = 5,
    AS_SAVED_KERNEL = 6,
    AS_SAVED_MODEL = 7
};
enum {
    AS_KERNEL_ARCH = 1,
    AS_KERNEL_KEY = 2,
    AS_KERNEL_CODE = 3
};

/* The machine code of a module. */
typedef struct as_saved_kernel {
    int32_t arch;
    uint64_t key[2]; /* a hash of its source and architecture */
    as_bytes code;
} as_saved_kernel;

typedef struct as_saved {
    uint32_t format;
    uint64_t checksum;
    const char *version; /* of the library that wrote it */
    as_precision precision;
    const char *stream_axis; /* NULL unless the network is a streaming form */
    as_bytes model;          /* for as_onnx_read */
    as_bytes plan;           /* JSON. It starts at NULL if there is none. */
    as_saved_kernel *kernels;
    int32_t kernel_count;
} as_saved;

/* Whether the bytes start as a saved session does, as far as they go. */
bool as_is_saved(const void *data, size_t bytes);

/*
 * Verifies the file and finds its parts, which point into `data`. The zeroed model gets its name, and holds
 * the rest of *out; release it whatever the status.
 */
as_status as_saved_read(const void *data, size_t bytes, as_model *model, as_saved *out, as_error *error);

#endif
