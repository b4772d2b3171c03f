/*
 * What the kinds of layer share. Unless its header says otherwise, a kind applies the layer's epilogue to its
 * results, each operand may be f32, f16 or bf16, `out` is packed, an AS_SIDE_FULL side is laid out as `out`,
 * and an AS_SIDE_CHANNEL side goes by the index in the last dimension of `out`.
 */
#ifndef AS_OPS_KIND_H
#define AS_OPS_KIND_H

#include "core/network/network.h"

/* The names of the operands that follow a and b in a kind that has an epilogue. */
#define AS_EPILOGUE_OPERANDS "out", "out2", "side0", "side1", "side2", "side3"

/* An operand that is reached by strides has these sizes, in elements: an offset, then six strides. */
enum {
    AS_STRIDED_SIZES = 1 + AS_MAX_RANK
};
#define AS_STRIDED_NAMES(name)                                                                               \
    name "_offset", name "_stride0", name "_stride1", name "_stride2", name "_stride3", name "_stride4",     \
        name "_stride5"

/* A kind that has modes keeps the mode in its first attribute. */
enum {
    AS_ATTRIBUTE_MODE
};

/* The first sizes of a kind that works along one axis: `a` is [outer][length][inner], a line for each outer
 * and inner. */
enum {
    AS_LINE_OUTER,
    AS_LINE_LENGTH,
    AS_LINE_INNER
};

/* A float as an attribute, which kernels get as an int. */
int64_t as_attribute_from_float(float value);
float as_attribute_to_float(int64_t attribute);

/*
 * For a kind's `extent`: the product of the sizes from `first` up to `end`. A length of 0 counts as 1, since
 * the others are also multiplied without it, and a negative one as infinite.
 */
double as_extent_elements(const int64_t *sizes, int first, int end);

/* The `extent` of a kind that works along one axis. */
double as_line_extent(const as_layer *layer, const int64_t *sizes);

/* The `validate` of a kind that takes `a` of any type, and whose attributes are all 0 or 1. */
as_status as_layer_check_flags(const as_layer *layer, as_error *error);
/* For a kind's `validate`. `allowed` gives the range of the attribute of that number. */
as_status as_layer_check_attributes(const as_layer *layer, as_interval (*allowed)(const as_layer *, int),
                                    as_error *error);
/* Refuses a layer that lacks this operand. */
as_status as_layer_check_present(const as_layer *layer, int operand, as_error *error);
/* Refuses an operand that is present and whose type `takes` rejects. `wanted` lists the types for people. */
as_status as_layer_check_type(const as_layer *layer, int operand, bool (*takes)(as_dtype), const char *wanted,
                              as_error *error);
/* Refuses a layer that lacks `a`, or that has any operand which is not a float. */
as_status as_layer_check_floats(const as_layer *layer, as_error *error);

#endif
