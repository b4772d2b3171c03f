/* Holds a device's element-wise operations to their definitions in core/network/elementwise.def. */
#ifndef AS_TESTS_ELEMENTWISE_H
#define AS_TESTS_ELEMENTWISE_H

#include <stddef.h>

#include "core/network/epilogue.h"

/* Relative errors. CUDA documents up to 4 units in the last place for a function, and some rows use two. */
#define CPU_TOLERANCE 5e-7
#define CUDA_TOLERANCE 1e-6

/* Values of many magnitudes, among them NaN, infinities, subnormals and the edges of operations' cases. */
void fill_with_hard_values(float *values, size_t count, uint64_t seed);
/* Two arrays of such values, which start with every pair of the special ones. */
void fill_with_hard_operands(float *a, float *b, size_t count);

/* Applies the operation to the layer's result, as a, and to one side, as b. */
as_epilogue epilogue_of(as_elementwise op);

void check_epilogue_results(const as_epilogue *epilogue, const float *a, const float *b, const float *results,
                            size_t count, double tolerance);

#endif
