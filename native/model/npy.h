/* NumPy's .npy files of floats, integers and bools. */
#ifndef AS_MODEL_NPY_H
#define AS_MODEL_NPY_H

#include <stdio.h>

#include "anyshape/types.h"

/* A packed array in C order and the host's byte order. */
typedef struct as_npy {
    as_dtype dtype; /* any but the complex types */
    int32_t rank;
    int64_t dims[AS_MAX_RANK];
    void *data;
    size_t bytes;
} as_npy;

/*
 * Reads any byte order and axis order, and converts to `dtype`: floats to a float, and integers or bools to
 * an integer or bool. It refuses a value that `dtype` cannot hold. The caller frees out->data.
 */
as_status as_npy_read(const char *path, as_dtype dtype, as_npy *out, as_error *error);
/* The same to f64 or i64, whichever suits the file. */
as_status as_npy_read_widened(const char *path, as_npy *out, as_error *error);
/* as_npy_read from an open file or pipe, which it reads to the end. `name` is for messages. */
as_status as_npy_read_from(FILE *file, const char *name, as_dtype dtype, as_npy *out, as_error *error);

/* Writes by rename, floats as `stored` (f16, f32 or f64) and others in their own type. `bytes` is not read.
 */
as_status as_npy_write(const char *path, const as_npy *array, as_dtype stored, as_error *error);

#endif
