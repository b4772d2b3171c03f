/* Products of blocks of matrices, for kernels whose factors are both made at run time. */
#ifndef AS_CPU_OPERATORS_PRODUCTS_H
#define AS_CPU_OPERATORS_PRODUCTS_H

#include "native/cpu/matrix.h"

/*
 * Packs a right factor, whose rows are the terms, in the order in which as_multiply_packed reads it. `to` is
 * aligned to a cache line, and has room for the columns rounded up to AS_CPU_MAX_LANES.
 */
void as_pack_factor(float *to, const as_cpu_matrix *from, as_cpu_extent extent);

/*
 * Sets `results`, or adds to them, the product of `left`, which has `rows` rows, and a packed factor of that
 * extent. The rows of `results` are aligned to a cache line, and their last vector is written whole.
 */
void as_multiply_packed(as_float_rows results, bool adds, as_float_rows left, int64_t rows,
                        const float *right, as_cpu_extent extent);

#endif
