/* What arrays and bundles hold. The fields library reads these structs too, and is built with them. */
#ifndef AS_ARRAYS_ARRAY_H
#define AS_ARRAYS_ARRAY_H

#include <stdatomic.h>

#include "anyshape/array.h"
#include "core/base/error.h"

#define AS_MAX_BUNDLE_DEPTH 64
#define AS_PI 3.14159265358979323846

struct as_array {
    _Atomic int64_t references;
    as_device *device;
    void *data;
    bool owns_data;
    as_dtype dtype;
    int32_t rank;
    int64_t dims[AS_MAX_RANK];
    int64_t count;
    size_t bytes;
};

/* The places of the members. */
enum {
    AS_VALUES = 0, /* of a field, a diagonal or a sparse matrix */
    AS_FIELD_GRID = 1,
    AS_SPARSE_OFFSETS = 1,
    AS_SPARSE_INDICES = 2
};

/* What a bundle is, besides its members. */
typedef struct as_bundle_header {
    as_bundle_kind kind;
    as_grid_shape grid;    /* of a grid or a field */
    int64_t rows, columns; /* of a sparse matrix */
} as_bundle_header;

struct as_bundle {
    _Atomic int64_t references;
    as_bundle_header header;
    int32_t depth;
    bool has_cpu_array, has_gpu_array;
    int32_t count;
    as_member members[]; /* their names follow them */
};

/* Copies the names and retains the members, which the caller has checked. */
as_status as_bundle_create(const as_bundle_header *header, const as_member *members, int32_t count,
                           as_bundle **out, as_error *error);

/* A new array with a copy of the host's elements. */
as_status as_array_from_host(as_device *device, as_dtype dtype, int32_t rank, const int64_t *dims,
                             const void *host, as_stream stream, as_array **out, as_error *error);
/* A copy of the elements, to give to free(). */
as_status as_array_to_host(const as_array *array, as_stream stream, void **out, as_error *error);

/* A sparse matrix in host memory, by rows or by columns. */
typedef struct as_compressed {
    as_bundle_header header;
    bool by_rows;
    as_dtype dtype;
    const int64_t *offsets, *indices;
    const void *values;
} as_compressed;

/* A new bundle with a copy of the matrix, compressed as the device wants it. */
as_status as_sparse_place(const as_compressed *matrix, as_device *device, as_stream stream, as_bundle **out,
                          as_error *error);

/* Returns from the calling function if the argument is NULL. */
#define AS_REQUIRE(argument, error)                                                                          \
    do {                                                                                                     \
        if (!(argument)) {                                                                                   \
            return as_fail(error, AS_INVALID_ARGUMENT, #argument, "must not be NULL");                       \
        }                                                                                                    \
    } while (0)

/* An array's description, as a value that can be passed straight to as_fail. */
typedef struct as_description {
    char text[192];
} as_description;

static inline as_description as_describe(const as_array *array) {
    as_description description;
    as_array_describe(array, description.text, sizeof description.text);
    return description;
}

static inline bool as_dtype_is_complex(as_dtype dtype) {
    return dtype == AS_C64 || dtype == AS_C128;
}

static inline bool as_dtype_is_wide(as_dtype dtype) {
    return dtype == AS_F64 || dtype == AS_C128;
}

/* The types that FFT, solver and sparse libraries take. */
static inline bool as_dtype_is_standard(as_dtype dtype) {
    return dtype == AS_F32 || dtype == AS_F64 || as_dtype_is_complex(dtype);
}

static inline bool as_dtype_is_floating(as_dtype dtype) {
    return as_dtype_is_standard(dtype) || dtype == AS_F16 || dtype == AS_BF16;
}

/* The type of the real part. */
static inline as_dtype as_dtype_part(as_dtype dtype) {
    if (as_dtype_is_complex(dtype)) {
        return dtype == AS_C64 ? AS_F32 : AS_F64;
    }
    return dtype;
}

static inline double as_grid_pixel_radians(as_grid_shape shape) {
    return shape.pixel_arcmin * AS_PI / 10800;
}

/* The distance between multipoles along an axis of so many pixels. */
static inline double as_grid_step(as_grid_shape shape, int64_t pixels) {
    return 2 * AS_PI / ((double)pixels * as_grid_pixel_radians(shape));
}

#endif
