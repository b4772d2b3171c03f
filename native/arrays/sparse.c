/* Sparse matrices: checking them, and turning compressed columns into compressed rows and back. */
#include <inttypes.h>
#include <string.h>

#include "core/base/arena.h"
#include "native/arrays/array.h"

#define MAX_SIDE ((int64_t)1 << 48)

static int64_t line_count(const as_compressed *matrix) {
    return matrix->by_rows ? matrix->header.rows : matrix->header.columns;
}

/* A counting sort of the entries by their index, in time and memory linear in entries and lines. */
static as_status recompress(const as_compressed *from, as_arena *arena, as_compressed *to, as_error *error) {
    *to = *from;
    to->by_rows = !from->by_rows;
    size_t entries = (size_t)from->offsets[line_count(from)];
    size_t element_bytes = as_dtype_bytes(from->dtype);
    /* Line i counts at i + 2, starts at i + 1 after the running sum, and ends there once it is filled. */
    int64_t *offsets = AS_NEW(arena, int64_t, (size_t)line_count(to) + 2);
    int64_t *indices = AS_NEW(arena, int64_t, entries);
    char *values = as_arena_allocate(arena, entries, element_bytes);
    if (!offsets || !indices || !values) {
        return as_fail(error, AS_OUT_OF_MEMORY, "",
                       "out of host memory for %" PRId64 " lines and %zu entries", line_count(to), entries);
    }
    for (size_t entry = 0; entry < entries; entry++) {
        offsets[from->indices[entry] + 2]++;
    }
    for (int64_t line = 0; line < line_count(to); line++) {
        offsets[line + 2] += offsets[line + 1];
    }
    for (int64_t line = 0; line < line_count(from); line++) {
        for (int64_t entry = from->offsets[line]; entry < from->offsets[line + 1]; entry++) {
            size_t place = (size_t)offsets[from->indices[entry] + 1]++;
            indices[place] = line;
            memcpy(values + place * element_bytes, (const char *)from->values + (size_t)entry * element_bytes,
                   element_bytes);
        }
    }
    to->offsets = offsets;
    to->indices = indices;
    to->values = values;
    return AS_OK;
}

static as_status upload(const as_compressed *matrix, as_device *device, as_stream stream, as_bundle **out,
                        as_error *error) {
    int64_t entries = matrix->offsets[line_count(matrix)];
    const struct {
        const char *name;
        as_dtype dtype;
        int64_t count;
        const void *host;
    } parts[] = {
        [AS_VALUES] = {"values", matrix->dtype, entries, matrix->values},
        [AS_SPARSE_OFFSETS] = {"offsets", AS_I64, line_count(matrix) + 1, matrix->offsets},
        [AS_SPARSE_INDICES] = {"indices", AS_I64, entries, matrix->indices},
    };
    as_member members[AS_COUNT(parts)] = {0};
    as_status status = AS_OK;
    for (size_t i = 0; i < AS_COUNT(parts) && status == AS_OK; i++) {
        members[i].name = parts[i].name;
        status = as_array_from_host(device, parts[i].dtype, 1, &parts[i].count, parts[i].host, stream,
                                    &members[i].array, error);
    }
    if (status == AS_OK) {
        status = as_bundle_create(&matrix->header, members, AS_COUNT(parts), out, error);
    }
    for (size_t i = 0; i < AS_COUNT(parts); i++) {
        as_array_release(members[i].array, stream);
    }
    return status;
}

as_status as_sparse_place(const as_compressed *matrix, as_device *device, as_stream stream, as_bundle **out,
                          as_error *error) {
    if (matrix->by_rows == as_device_is_gpu(device)) {
        return upload(matrix, device, stream, out, error);
    }
    as_arena arena = {0};
    as_compressed recompressed;
    as_status status = recompress(matrix, &arena, &recompressed, error);
    if (status == AS_OK) {
        status = upload(&recompressed, device, stream, out, error);
    }
    as_arena_release(&arena);
    return status;
}

static as_status check_offsets(const as_compressed_columns *matrix, as_error *error) {
    const int64_t *offsets = matrix->offsets;
    AS_REQUIRE(offsets, error);
    if (offsets[0] != 0) {
        return as_fail(error, AS_INVALID_ARGUMENT, "offsets", "must start at 0, not %" PRId64, offsets[0]);
    }
    for (int64_t column = 0; column < matrix->columns; column++) {
        if (offsets[column + 1] < offsets[column] || offsets[column + 1] - offsets[column] > matrix->rows) {
            return as_fail(error, AS_INVALID_ARGUMENT, "offsets",
                           "column %" PRId64 " runs from %" PRId64 " to %" PRId64
                           ", but can have only 0 to %" PRId64 " entries",
                           column, offsets[column], offsets[column + 1], matrix->rows);
        }
    }
    return AS_OK;
}

static as_status check_column(const as_compressed_columns *matrix, int64_t column, as_error *error) {
    int64_t previous = -1;
    for (int64_t entry = matrix->offsets[column]; entry < matrix->offsets[column + 1]; entry++) {
        int64_t row = matrix->indices[entry];
        if (row < 0 || row >= matrix->rows) {
            return as_fail(error, AS_INDEX_OUT_OF_RANGE, "indices",
                           "entry %" PRId64 " is in row %" PRId64 ", but rows count from 0 to %" PRId64,
                           entry, row, matrix->rows - 1);
        }
        if (row <= previous) {
            return as_fail(error, AS_INVALID_ARGUMENT, "indices",
                           "in column %" PRId64 ", row %" PRId64 " follows row %" PRId64
                           ": sort each column, and add up repeated entries",
                           column, row, previous);
        }
        previous = row;
    }
    return AS_OK;
}

static as_status check_matrix(const as_compressed_columns *matrix, as_error *error) {
    AS_REQUIRE(matrix, error);
    if (!as_dtype_is_standard(matrix->dtype)) {
        return as_fail(error, AS_WRONG_TYPE, "dtype", "a sparse matrix is f32, f64, c64 or c128, not %s",
                       as_dtype_name(matrix->dtype));
    }
    if (matrix->rows < 0 || matrix->columns < 0 || matrix->rows > MAX_SIDE || matrix->columns > MAX_SIDE) {
        return as_fail(error, AS_INVALID_ARGUMENT, "matrix",
                       "has 0 to 2^48 rows and columns, not %" PRId64 " and %" PRId64, matrix->rows,
                       matrix->columns);
    }
    AS_TRY(check_offsets(matrix, error));
    if (matrix->offsets[matrix->columns] == 0) {
        return AS_OK;
    }
    AS_REQUIRE(matrix->indices, error);
    AS_REQUIRE(matrix->values, error);
    for (int64_t column = 0; column < matrix->columns; column++) {
        AS_TRY(check_column(matrix, column, error));
    }
    return AS_OK;
}

as_status as_sparse_create(as_device *device, const as_compressed_columns *matrix, as_stream stream,
                           as_bundle **out, as_error *error) {
    AS_REQUIRE(out, error);
    *out = NULL;
    AS_REQUIRE(device, error);
    AS_TRY(check_matrix(matrix, error));
    as_compressed compressed = {
        .header = {.kind = AS_SPARSE, .rows = matrix->rows, .columns = matrix->columns},
        .dtype = matrix->dtype,
        .offsets = matrix->offsets,
        .indices = matrix->indices,
        .values = matrix->values,
    };
    return as_sparse_place(&compressed, device, stream, out, error);
}
