/* ONNX and .npy files of any size, and what reads them. tests/support/protobuf.h explains the notation. */
#ifndef AS_TESTS_LIMITS_MODEL_INPUTS_H
#define AS_TESTS_LIMITS_MODEL_INPUTS_H

#include <stdbool.h>

#include "core/network/network.h"
#include "tests/limits/cost.h"
#include "tests/support/protobuf.h"

/* Fields of a graph: an input of 1 by 1 by frames, a list of one integer, and a filter of one weight. */
#define INPUT(name) " 11{1'" name "' 2{1{1:1 2{1{1:1} 1{1:1} 1{2'frames'}}}}}"
#define INTEGER(name, value) " 5{1:1 2:7 7:" value " 8'" name "'}"
#define FILTER(name) " 5{1:1 1:1 1:1 2:1 4=1 8'" name "'}"

/*
 * Appends `format` for each i below `count`. In it, %1$d is i and %2$d is i + 1; it must use the first if it
 * uses the second.
 */
void repeat_fields(as_text *out, const char *format, int32_t count);
/* Adds the input "v0" and the output `result` to a graph's fields, and gives the file in their place. */
as_text model_of(as_text *graph, const char *result);
/* The fields `start`, and then `link` repeated. The output is "v<count>". */
as_text chain_model(const char *start, const char *link, int32_t count);
/* `branch`, repeated, makes "b<i>". One node reads them all: `join` has its operator and attributes. */
as_text fan_model(const char *start, const char *branch, const char *join, int32_t count);

/* The header of an .npy file of f32. */
as_text npy_header(const char *shape, bool fortran_order);

as_status network_of(const as_text *input, as_network **out, as_error *error);
consumer lower_model, read_npy;

#endif
