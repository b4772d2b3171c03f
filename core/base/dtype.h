/* Element types and their conversions. Narrowing rounds to nearest, ties to even. */
#ifndef AS_BASE_DTYPE_H
#define AS_BASE_DTYPE_H

#include "anyshape/types.h"

bool as_dtype_is_float(as_dtype dtype);   /* f16, bf16, f32 or f64: not the complex types */
bool as_dtype_is_integer(as_dtype dtype); /* true for bool too */

float as_f16_to_float(uint16_t bits);
float as_bf16_to_float(uint16_t bits);
uint16_t as_float_to_f16(float value);
uint16_t as_float_to_bf16(float value);

/* Element `index` of an array of f16, bf16, f32 or f64. */
double as_element_load(const void *data, as_dtype dtype, int64_t index);
void as_element_store(void *data, as_dtype dtype, int64_t index, double value);

as_dtype as_precision_dtype(as_precision precision);
const char *as_precision_name(as_precision precision);
/* The largest allowed ||out - reference|| / ||reference|| of one operator, against float64. */
double as_precision_tolerance(as_precision precision);

/* False if the name is not one that the function above, or as_dtype_name, gives. */
bool as_precision_parse(const char *name, as_precision *out);
bool as_dtype_parse(const char *name, as_dtype *out);

#endif
