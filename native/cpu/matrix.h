/* Strided rectangles of a tensor's elements, and how kernels read and write them as floats. */
#ifndef AS_CPU_MATRIX_H
#define AS_CPU_MATRIX_H

#include "core/base/integer.h"
#include "native/cpu/kernel.h"
#include "native/cpu/simd/simd.h"

enum {
    AS_CPU_BATCH = 512 /* the elements that kernels work on at once, so that they stay in the first cache */
};

/* Element (i, j) is data[at + i * row_step + j * column_step]. */
typedef struct as_cpu_matrix {
    const void *data;
    as_dtype dtype;
    int64_t at, row_step, column_step;
} as_cpu_matrix;

typedef struct as_cpu_extent {
    int64_t rows, columns;
} as_cpu_extent;

/*
 * The rectangle of an operand whose elements have these numbers. If the operand is a slice, each step goes
 * either from pixel to pixel or within one.
 */
as_cpu_matrix as_cpu_operand_matrix(const as_cpu_call *call, int operand, int64_t at, int64_t row_step,
                                    int64_t column_step);

static inline as_cpu_matrix as_cpu_matrix_from(as_cpu_matrix matrix, int64_t row, int64_t column) {
    matrix.at += row * matrix.row_step + column * matrix.column_step;
    return matrix;
}

/* Whether vectors can work on the elements where they are, and mostly be full. */
static inline bool as_cpu_matrix_is_direct(const as_simd *simd, const as_cpu_matrix *matrix,
                                           as_cpu_extent extent) {
    return matrix->dtype == AS_F32 && matrix->column_step == 1 &&
           (extent.columns >= simd->lanes || extent.rows == 1 || matrix->row_step == extent.columns);
}

/* For a matrix that is direct. */
static inline as_float_rows as_cpu_matrix_rows(const as_cpu_matrix *matrix) {
    return (as_float_rows){(float *)matrix->data + matrix->at, matrix->row_step};
}

/* Converts the elements, of any type. */
void as_cpu_matrix_copy(as_float_rows to, const as_cpu_matrix *from, as_cpu_extent extent);

/* The elements as floats, to be read only: where they are if they are direct, and else packed in `room`. */
static inline as_float_rows as_cpu_matrix_read(const as_simd *simd, const as_cpu_matrix *matrix,
                                               as_cpu_extent extent, float *room) {
    if (as_cpu_matrix_is_direct(simd, matrix, extent)) {
        return as_cpu_matrix_rows(matrix);
    }
    as_float_rows packed = {room, extent.columns};
    as_cpu_matrix_copy(packed, matrix, extent);
    return packed;
}

/* Converts and stores at most a batch. */
void as_cpu_matrix_write(const as_cpu_matrix *to, as_float_rows from, as_cpu_extent extent);

/* Of the `count` indices start + i * step, those from i = skip on that lie within a length. */
typedef struct as_inside {
    int64_t skip, count, start; /* if there are none, the count may be negative */
} as_inside;

static inline as_inside as_clip(int64_t start, int64_t step, int64_t count, int64_t length) {
    int64_t skip = start >= 0 ? 0 : step == 1 ? -start : as_ceil_div(-start, step);
    int64_t end = start + (count - 1) * step < length ? count : as_ceil_div(length - start, step);
    return (as_inside){skip, end - skip, start + skip * step};
}

/* For f32, f16 and bf16. */
static inline int64_t as_cpu_element_bytes(as_dtype dtype) {
    return dtype == AS_F32 ? 4 : 2;
}

static inline void *as_cpu_element(const void *data, as_dtype dtype, int64_t offset) {
    return (char *)data + offset * as_cpu_element_bytes(dtype);
}

#endif
