/* Element types, layouts and the description of one convolution. */
#ifndef ANYSHAPE_TYPES_H
#define ANYSHAPE_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "anyshape/status.h"

#ifdef __cplusplus
extern "C" {
#endif

#define AS_MAX_RANK 6

typedef enum as_dtype {
    AS_F32 = 0,
    AS_F16,
    AS_BF16,
    AS_F64,
    AS_C64,  /* two f32 */
    AS_C128, /* two f64 */
    AS_I32,
    AS_U32,
    AS_I64,
    AS_U64,
    AS_BOOL, /* one byte, 0 or 1 */
    AS_I8,
    AS_U8
} as_dtype;

/* Sums are always kept in f32. TF32 stores f32 and may round the factors to 10 bits of fraction. */
typedef enum as_precision {
    AS_PRECISION_F32 = 0,
    AS_PRECISION_TF32,
    AS_PRECISION_F16,
    AS_PRECISION_BF16
} as_precision;

/* For filters, NCHW means [k][c/groups][r][s] and NHWC means [k][r][s][c/groups]. */
typedef enum as_layout {
    AS_NCHW = 0,
    AS_NHWC
} as_layout;

typedef enum as_pass {
    AS_FORWARD = 0,    /* inputs x, w; output y */
    AS_BACKWARD_DATA,  /* inputs dy, w; output dx. This is also the transposed convolution. */
    AS_BACKWARD_FILTER /* inputs x, dy; output dw */
} as_pass;

typedef enum as_activation {
    AS_ACTIVATION_NONE = 0,
    AS_ACTIVATION_RELU,
    AS_ACTIVATION_RELU6,
    AS_ACTIVATION_LEAKY_RELU,
    AS_ACTIVATION_SIGMOID,
    AS_ACTIVATION_TANH,
    AS_ACTIVATION_SILU,
    AS_ACTIVATION_GELU,
    AS_ACTIVATION_HARD_SWISH
} as_activation;

/* A size that is given with each call. */
#define AS_ANY (-1)

/*
 * One convolution, always in the terms of its forward pass. Start from AS_CONV_INIT; new fields go last.
 * Pairs are {height, width}. A 1-D convolution has height 1 and a filter of height 1.
 *
 * The result is activation(alpha * sum + beta * old output + bias + residual).
 *
 * Those of batch, height and width that are AS_ANY become the network's axes, in that order and under
 * those names. The inputs are the two of the pass, then "bias" and "residual" where asked for.
 */
typedef struct as_conv {
    uint32_t struct_size;
    as_pass pass;
    as_precision precision;
    as_layout layout;
    as_layout filter_layout;
    int64_t batch, height, width; /* of x. Its size also settles a transposed convolution's output padding. */
    int64_t channels, filters;    /* of x and of y, over all groups */
    int64_t groups;
    int64_t filter[2], stride[2], dilation[2];
    int64_t pad_before[2], pad_after[2]; /* negative padding crops */
    float alpha, beta;
    bool bias;     /* one value for each channel of the output; not in the backward-filter pass */
    bool residual; /* a tensor like the output; not in the backward-filter pass */
    as_activation activation;
    float leaky_slope;
    bool allow_unrepeatable; /* admit kernels whose last bits may change from run to run (float atomics) */
} as_conv;

#define AS_CONV_INIT                                                                                         \
    {                                                                                                        \
        sizeof(as_conv), AS_FORWARD, AS_PRECISION_F32, AS_NCHW, AS_NCHW, AS_ANY, AS_ANY, AS_ANY, 1, 1, 1,    \
            {1, 1}, {1, 1}, {1, 1}, {0, 0}, {0, 0}, 1.0f, 0.0f, false, false, AS_ACTIVATION_NONE, 0.01f,     \
            false                                                                                            \
    }

/* Rising, inclusive upper bounds for an axis, or for a product of axes such as "height*width". */
typedef struct as_buckets {
    const char *axis;
    const int64_t *bounds;
    int32_t bound_count;
} as_buckets;

/* 0 and "unknown" for a value outside the enumeration. */
AS_API size_t as_dtype_bytes(as_dtype dtype);
AS_API const char *as_dtype_name(as_dtype dtype);

/* The most items in a ragged batch, and the two axes that a plan for such batches has besides the network's.
 */
#define AS_MAX_ITEMS 1024
#define AS_ITEM_COUNT "item_count"
#define AS_TOTAL_SIZE "total_size"

#ifdef __cplusplus
}
#endif

#endif
