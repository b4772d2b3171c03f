#include "native/cpu/matrix.h"

#include <string.h>

#include "core/base/dtype.h"
#include "core/base/integer.h"

as_cpu_matrix as_cpu_operand_matrix(const as_cpu_call *call, int operand, int64_t at, int64_t row_step,
                                    int64_t column_step) {
    as_slice slice = call->layer->slices[operand];
    return (as_cpu_matrix){call->operands[operand], call->layer->dtypes[operand], as_slice_place(slice, at),
                           as_slice_place(slice, row_step) - slice.start,
                           as_slice_place(slice, column_step) - slice.start};
}

void as_cpu_matrix_copy(as_float_rows to, const as_cpu_matrix *from, as_cpu_extent extent) {
    if (!as_dtype_is_integer(from->dtype) && extent.rows > 0 && extent.columns > 0) {
        as_simd_best()->gather(to.first, to.pitch, as_cpu_element(from->data, from->dtype, from->at),
                               from->dtype, (as_steps){extent.rows, from->row_step},
                               (as_steps){extent.columns, from->column_step});
        return;
    }
    for (int64_t i = 0; i < extent.rows; i++) {
        for (int64_t j = 0; j < extent.columns; j++) {
            to.first[i * to.pitch + j] =
                (float)as_integer_load(from->data, from->dtype, as_cpu_matrix_from(*from, i, j).at);
        }
    }
}

static void write_integers(const as_cpu_matrix *to, as_float_rows from, as_cpu_extent extent) {
    for (int64_t i = 0; i < extent.rows; i++) {
        for (int64_t j = 0; j < extent.columns; j++) {
            as_element_store((void *)to->data, to->dtype, as_cpu_matrix_from(*to, i, j).at,
                             from.first[i * from.pitch + j]);
        }
    }
}

static void write_floats(const as_cpu_matrix *to, as_float_rows from, as_cpu_extent extent) {
    float *first = as_cpu_element(to->data, AS_F32, to->at);
    as_steps down = {extent.rows, from.pitch};
    as_steps across = {extent.columns, 1};
    if (to->column_step == 1) {
        as_simd_best()->gather(first, to->row_step, from.first, AS_F32, down, across);
    } else if (to->row_step == 1) {
        as_simd_best()->gather(first, to->column_step, from.first, AS_F32, across, down);
    } else {
        for (int64_t i = 0; i < extent.rows; i++) {
            for (int64_t j = 0; j < extent.columns; j++) {
                first[i * to->row_step + j * to->column_step] = from.first[i * from.pitch + j];
            }
        }
    }
}

static void write_halves(const as_cpu_matrix *to, as_float_rows from, as_cpu_extent extent) {
    const as_simd *simd = as_simd_best();
    uint16_t *first = as_cpu_element(to->data, to->dtype, to->at);
    float packed[AS_CPU_BATCH];
    if (extent.rows > 1 && from.pitch != extent.columns) {
        simd->gather(packed, extent.columns, from.first, AS_F32, (as_steps){extent.rows, from.pitch},
                     (as_steps){extent.columns, 1});
        from.first = packed;
    }
    if (to->column_step == 1 && (extent.rows == 1 || to->row_step == extent.columns)) {
        simd->narrow(first, to->dtype, from.first, extent.rows * extent.columns);
        return;
    }
    uint16_t narrowed[AS_CPU_BATCH];
    simd->narrow(narrowed, to->dtype, from.first, extent.rows * extent.columns);
    for (int64_t i = 0; i < extent.rows; i++) {
        uint16_t *line = first + i * to->row_step;
        const uint16_t *source = narrowed + i * extent.columns;
        if (to->column_step == 1) {
            memcpy(line, source, (size_t)extent.columns * sizeof *source);
            continue;
        }
        for (int64_t j = 0; j < extent.columns; j++) {
            line[j * to->column_step] = source[j];
        }
    }
}

void as_cpu_matrix_write(const as_cpu_matrix *to, as_float_rows from, as_cpu_extent extent) {
    if (to->dtype == AS_F32) {
        write_floats(to, from, extent);
    } else if (as_dtype_is_integer(to->dtype)) {
        write_integers(to, from, extent);
    } else {
        write_halves(to, from, extent);
    }
}

void as_cpu_load(float *to, const void *from, as_dtype dtype, int64_t offset, int64_t step, int64_t count) {
    as_cpu_matrix_copy((as_float_rows){to, count}, &(as_cpu_matrix){from, dtype, offset, 0, step},
                       (as_cpu_extent){1, count});
}

void as_cpu_store(void *to, as_dtype dtype, int64_t offset, int64_t step, const float *from, int64_t count) {
    for (int64_t done = 0; done < count; done += AS_CPU_BATCH) {
        as_cpu_matrix_write(&(as_cpu_matrix){to, dtype, offset + done * step, 0, step},
                            (as_float_rows){(float *)from + done, 0},
                            (as_cpu_extent){1, as_min(AS_CPU_BATCH, count - done)});
    }
}
