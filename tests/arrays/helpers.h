/* Making, reading and comparing arrays in tests. What these make lives until release_all(). */
#ifndef AS_TESTS_ARRAYS_HELPERS_H
#define AS_TESTS_ARRAYS_HELPERS_H

#include <complex.h>

#include "anyshape/array.h"
#include "tests/support/device.h"

/* Stands for the two arguments `rank` and `dims`. */
#define SHAPE(...) (int32_t)(sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)), ((int64_t[]){__VA_ARGS__})
#define VALUES(...) ((double complex[]){__VA_ARGS__})

as_array *keep_array(as_array *array);
as_bundle *keep_bundle(as_bundle *bundle);
void *scratch(size_t count, size_t item_bytes);
void release_all(void);

/* A CPU device besides test_device(), which stays open. */
as_device *host_device(void);

/* On test_device(). The first is full of NaN; the last has parts between -1 and 1. */
as_array *blank_array(as_dtype dtype, int32_t rank, const int64_t *dims);
as_array *array_of(as_dtype dtype, int32_t rank, const int64_t *dims, const double complex *values);
as_array *random_array(as_dtype dtype, int32_t rank, const int64_t *dims);
as_bundle *diagonal_of(as_array *values);

double complex *values_of(const as_array *array);
/* 1e-5 for 32-bit types and 1e-13 for 64-bit ones. */
double tolerance_of(as_dtype dtype);
/* Each element must be within `tolerance` times the root mean square of `want`. NaN never passes. */
#define CHECK_VALUES(array, want, tolerance) check_values(__FILE__, __LINE__, array, want, tolerance)
void check_values(const char *file, int line, const as_array *array, const double complex *want,
                  double tolerance);

as_memory_stats memory_stats(void);

#endif
