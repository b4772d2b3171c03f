/* Tensors whose data lie in other files. The core opens none itself. */
#ifndef AS_IMPORT_EXTERNAL_H
#define AS_IMPORT_EXTERNAL_H

#include "anyshape/status.h"

#define AS_MAX_EXTERNAL_BYTES ((int64_t)1 << 36)

/* Where a tensor says that its data are. Neither number is negative. */
typedef struct as_external_part {
    const char *tensor, *location;
    int64_t offset, bytes;
} as_external_part;

/* The data that `read` gives must stay until the model is released. */
typedef struct as_external_files {
    as_status (*read)(void *context, const as_external_part *part, const void **data, as_error *error);
    void *context;
} as_external_files;

#endif
