/* NumPy's .npy files of floating-point numbers. */
#ifndef AS_MODEL_NPY_H
#define AS_MODEL_NPY_H

#include <stdio.h>

#include "anyshape/types.h"

/* A packed array in C order and the host's byte order. */
typedef struct as_npy {
    as_dtype dtype; /* f16, bf16, f32 or f64 */
    int32_t rank;
    int64_t dims[AS_MAX_RANK];
    void *data;
    size_t bytes;
} as_npy;

/* Reads any float type, byte order and axis order, and converts to `dtype`. The caller frees out->data. */
as_status as_npy_read(const char *path, as_dtype dtype, as_npy *out, as_error *error);
/* The same from an open file or pipe, which it reads to the end. `name` is for messages. */
as_status as_npy_read_from(FILE *file, const char *name, as_dtype dtype, as_npy *out, as_error *error);

/* Writes the array as `stored` (f16, f32 or f64), by rename. array->bytes is not read. */
as_status as_npy_write(const char *path, const as_npy *array, as_dtype stored, as_error *error);

#endif
