/* The arithmetic of the CPU's backend, and its parts that have files of their own. */
#ifndef AS_FIELDS_CPU_CPU_H
#define AS_FIELDS_CPU_CPU_H

#include <math.h>

#include "native/fields/backend.h"

typedef double as_real;
#define AS_INFINITY ((double)INFINITY)
#define AS_INLINE static inline
#include "native/fields/kernels/number.h"

/* Into host memory. */
void as_philox_draw(const as_draw *draw);

/* AS_UNAVAILABLE in a build without the library. */
as_status as_fftw_transform(const as_call *call, const as_transform *transform);
as_status as_lapack_dense(const as_call *call, const as_dense *dense);

#endif
