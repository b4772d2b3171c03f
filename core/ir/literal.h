/* An array that a model holds: weights, or the numbers of an attribute. */
#ifndef AS_IR_LITERAL_H
#define AS_IR_LITERAL_H

#include <stdbool.h>

#include "anyshape/types.h"

/* Little-endian and packed, at any alignment. */
typedef struct as_literal {
    as_dtype dtype; /* a float type, bool, i8, u8, i32, u32 or i64 */
    int32_t rank;
    int64_t dims[AS_MAX_RANK];
    int64_t count;
    const void *data;    /* NULL if it is in a file that was not read */
    const char *refusal; /* if not NULL, why no node can use it, such as "holds strings" */
} as_literal;

/* Sets rank, dims and count. False if a length is negative, or they make over 2^39 elements. */
bool as_literal_set_shape(as_literal *literal, const int64_t *dims, int32_t rank);
/* Elements of any type, converted. One that was not read is 0.5, which no rewrite treats specially. */
double as_literal_real(const as_literal *literal, int64_t index);
/* A float is truncated and saturated, and NaN gives 0. */
int64_t as_literal_integer(const as_literal *literal, int64_t index);

#endif
