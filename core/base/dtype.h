/* Element types and their conversions. Narrowing rounds to nearest, ties to even. */
#ifndef AS_BASE_DTYPE_H
#define AS_BASE_DTYPE_H

#include "anyshape/types.h"

bool as_dtype_is_float(as_dtype dtype);   /* f16, bf16, f32 or f64: not the complex types */
bool as_dtype_is_integer(as_dtype dtype); /* true for bool too */
/* Whether a network's tensor may have this type: f32, f16, bf16, bool, i8, u8, i32, u32 or i64. */
bool as_dtype_suits_networks(as_dtype dtype);

float as_f16_to_float(uint16_t bits);
float as_bf16_to_float(uint16_t bits);
uint16_t as_float_to_f16(float value);
uint16_t as_float_to_bf16(float value);
void as_floats_to_f16(const float *values, int64_t count, uint16_t *out);

/* Element `index` of an array of any real type. An integer type gets the value truncated, and a bool value !=
 * 0. */
double as_element_load(const void *data, as_dtype dtype, int64_t index);
void as_element_store(void *data, as_dtype dtype, int64_t index, double value);

/* Truncates toward zero and saturates. NaN gives 0. */
int64_t as_integer_from_double(double value);
/* Element `index` of an array of any real type, exactly if that is an integer. A bool is 0 or 1. */
int64_t as_integer_load(const void *data, as_dtype dtype, int64_t index);
/* Into an array of an integer type, which keeps the low bits, or of bool, which gets value != 0. */
void as_integer_store(void *data, as_dtype dtype, int64_t index, int64_t value);

/* The range of an integer type or bool. That of u64 is cut to what an int64_t holds. */
int64_t as_dtype_lowest(as_dtype dtype);
int64_t as_dtype_highest(as_dtype dtype);

as_dtype as_precision_dtype(as_precision precision);
const char *as_precision_name(as_precision precision);
/* The largest allowed ||out - reference|| / ||reference|| of one operator, against float64. */
double as_precision_tolerance(as_precision precision);

/* False if the name is not one that the function above, or as_dtype_name, gives. */
bool as_precision_parse(const char *name, as_precision *out);
bool as_dtype_parse(const char *name, as_dtype *out);

/* The type of one of ONNX's numbers for element types. False for those that anyshape lacks. */
bool as_dtype_from_onnx(int64_t code, as_dtype *out);
/* The reverse, or 0, which is no type. */
int64_t as_dtype_to_onnx(as_dtype dtype);

#endif
