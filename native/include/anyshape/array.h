/*
 * Arrays that know their device, and bundles of them that move between devices in one call.
 * docs/arrays.md is the guide; anyshape/fields.h computes with them.
 *
 * Both are counted references: each call that gives one through `out` must be matched by a release, which
 * accepts NULL. The last release frees the memory in the order of its stream. Threads may share them.
 */
#ifndef ANYSHAPE_ARRAY_H
#define ANYSHAPE_ARRAY_H

#include "anyshape.h"
#include "anyshape/memory.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Arrays: packed, with the last dimension fastest. Rank 0 holds one element. */

typedef struct as_array as_array;

/* The elements start undefined. */
AS_API as_status as_array_create(as_device *device, as_dtype dtype, int32_t rank, const int64_t *dims,
                                 as_stream stream, as_array **out, as_error *error);
/* Views the caller's memory on the device, which must outlive the array. */
AS_API as_status as_array_wrap(as_device *device, as_dtype dtype, int32_t rank, const int64_t *dims,
                               void *data, as_array **out, as_error *error);
AS_API as_array *as_array_retain(as_array *array);
AS_API void as_array_release(as_array *array, as_stream stream);

AS_API as_device *as_array_device(const as_array *array);
AS_API bool as_array_is_on_gpu(const as_array *array);
AS_API as_dtype as_array_dtype(const as_array *array);
AS_API int32_t as_array_rank(const as_array *array);
AS_API const int64_t *as_array_dims(const as_array *array);
AS_API int64_t as_array_count(const as_array *array);
/* The device's pointer, as sessions take it. */
AS_API void *as_array_data(const as_array *array);

/* `bytes` must be the size of the whole array. The host's side may be used as soon as the call returns. */
AS_API as_status as_array_upload(as_array *array, const void *host, size_t bytes, as_stream stream,
                                 as_error *error);
AS_API as_status as_array_download(const as_array *array, void *host, size_t bytes, as_stream stream,
                                   as_error *error);
/* Writes real floats as a NumPy .npy file, by rename. bf16 is stored as f32. */
AS_API as_status as_array_save(const as_array *array, const char *path, as_stream stream, as_error *error);

/* Such as "f32[2, 6, 4] on cuda:0". Writes and returns as snprintf does. */
AS_API size_t as_array_describe(const as_array *array, char *text, size_t capacity);
/* The values in nested brackets, without the middle of a large array. Give the text to free(). */
AS_API as_status as_array_format(const as_array *array, as_stream stream, char **out, as_error *error);

/* Bundles: named arrays and other bundles. Their members are fixed; the members' elements may change. */

typedef struct as_bundle as_bundle;

typedef enum as_bundle_kind {
    AS_RECORD = 0, /* any members */
    AS_GRID,       /* "lx" [nx] and "ly" [ny/2 + 1]: the multipoles along the axes of the half plane */
    AS_FIELD,      /* "values" and "grid" */
    AS_DIAGONAL,   /* "values" */
    AS_SPARSE      /* "offsets", "indices" and "values", which must not be changed but for the last */
} as_bundle_kind;

/* One of `array` and `bundle` is NULL. */
typedef struct as_member {
    const char *name;
    as_array *array;
    as_bundle *bundle;
} as_member;

/* Copies the names, and retains up to 4096 members, which may be on any devices. Bundles nest 64 deep. */
AS_API as_status as_record_create(const as_member *members, int32_t count, as_bundle **out, as_error *error);

/* A patch of flat sky. Maps on it are [nx][ny], and their Fourier half planes are [nx][ny/2 + 1]. */
typedef struct as_grid_shape {
    int64_t nx, ny;
    double pixel_arcmin;
} as_grid_shape;

/* `dtype` is AS_F32 or AS_F64: the precision of the grid's multipoles and covariances. */
AS_API as_status as_grid_create(as_device *device, as_dtype dtype, as_grid_shape shape, as_stream stream,
                                as_bundle **out, as_error *error);
/* Of a grid or a field; zeros for other bundles. */
AS_API as_grid_shape as_grid_get_shape(const as_bundle *bundle);

/* `values` are real maps or complex half planes on the grid's device, with or without a batch axis. */
AS_API as_status as_field_create(as_bundle *grid, as_array *values, as_bundle **out, as_error *error);

/* The operator that multiplies by `values`, element by element. */
AS_API as_status as_diagonal_create(as_array *values, as_bundle **out, as_error *error);

/* A sparse matrix in host memory, as compressed columns. Indices count from 0. */
typedef struct as_compressed_columns {
    as_dtype dtype; /* f32, f64, c64 or c128 */
    int64_t rows, columns;
    const int64_t *offsets; /* columns + 1 of them, from 0 to the number of entries */
    const int64_t *indices; /* the row of each entry, strictly rising within a column */
    const void *values;
} as_compressed_columns;

/* Checks and copies the matrix. The CPU keeps compressed columns, and a GPU compressed rows. */
AS_API as_status as_sparse_create(as_device *device, const as_compressed_columns *matrix, as_stream stream,
                                  as_bundle **out, as_error *error);

AS_API as_bundle *as_bundle_retain(as_bundle *bundle);
AS_API void as_bundle_release(as_bundle *bundle, as_stream stream);

AS_API as_bundle_kind as_bundle_get_kind(const as_bundle *bundle);
/* Members are lent for as long as the bundle lives. A member of NULLs if there is no such one. */
AS_API as_member as_bundle_find(const as_bundle *bundle, const char *name);
AS_API as_member as_bundle_member(const as_bundle *bundle, int32_t index);
/* Whether it holds arrays, and all of them are on GPUs. */
AS_API bool as_bundle_is_on_gpu(const as_bundle *bundle);
/* One line for each member, indented by depth. Give the text to free(). */
AS_API as_status as_bundle_describe(const as_bundle *bundle, char **out, as_error *error);

/* Moving. */

typedef enum as_move_precision {
    AS_KEEP_PRECISION = 0,
    AS_NARROW_TO_32 /* f64 becomes f32 and c128 becomes c64. A finite value that would not stay so is refused.
                     */
} as_move_precision;

/*
 * Gives the same thing on `device`, and never changes the source. What is already as wanted is shared with
 * the source, and what the source holds in two places is moved once. `stream` belongs to `device` if that is
 * a GPU, else to the first GPU that the source uses; other GPUs are read on their default stream.
 */
AS_API as_status as_array_move(as_array *source, as_device *device, as_move_precision precision,
                               as_stream stream, as_array **out, as_error *error);
AS_API as_status as_bundle_move(as_bundle *source, as_device *device, as_move_precision precision,
                                as_stream stream, as_bundle **out, as_error *error);

#ifdef __cplusplus
}
#endif

#endif
