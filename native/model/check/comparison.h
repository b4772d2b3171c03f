/* How far a tensor is from the same one in f32, and what a list of such comparisons says. */
#ifndef AS_CHECK_COMPARISON_H
#define AS_CHECK_COMPARISON_H

#include "anyshape/model.h"
#include "core/base/text.h"

typedef struct as_host_tensor {
    as_dtype dtype;
    const void *data;
} as_host_tensor;

/* Joins two arrays of `count` elements into `row`, which keeps the worst of all that it is given. */
void as_compare_tensors(as_host_tensor own, as_host_tensor reference, int64_t count, double tolerance,
                        as_comparison *row);

/* Sets `first` and `passes` from the rows, and says them in words. `other_size` is NULL, or a size from data
 * that differs. */
void as_judge_check(as_check *check, as_precision precision, const as_comparison *other_size,
                    as_text *summary);

#endif
