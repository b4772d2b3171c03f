/* Whether a matrix has full column rank, judged from the triangle of its QR factorisation. */
#ifndef AS_FIELDS_RANK_H
#define AS_FIELDS_RANK_H

#include <complex.h>

#include "anyshape/types.h"

/*
 * `r` is [columns][columns] on the host, from a matrix of `rows` and `dtype` that was factored in double
 * precision; it is overwritten.
 * AS_SINGULAR if the columns, scaled to one length, come within the type's rounding errors of dependence.
 */
as_status as_check_full_rank(double complex *r, int64_t rows, int64_t columns, as_dtype dtype,
                             as_error *error);

#endif
