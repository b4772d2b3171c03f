/*
 * The operators besides the convolutions. Each applies the layer's epilogue to its results, and each operand
 * may be f32, f16 or bf16. Except in a map, `out` is packed, an AS_SIDE_FULL side is laid out as `out`, and
 * an AS_SIDE_CHANNEL side goes by the index in the last dimension of `out`.
 */
#ifndef AS_OPERATORS_OPERATORS_H
#define AS_OPERATORS_OPERATORS_H

#include "core/network/network.h"

extern const as_operator as_map_operator, as_pad, as_pool, as_resize, as_reduce, as_normalize, as_matmul;

/* An operand that is reached by strides has these sizes, in elements: an offset, then six strides. */
enum {
    AS_STRIDED_SIZES = 1 + AS_MAX_RANK
};

/*
 * map: out[i] = a[i] for each index i of six dimensions, where a, out and each side have their own offset and
 * strides, and out2 those of out. Without `a`, the value is the number of the element that would be read.
 */
typedef enum as_map_slot {
    AS_MAP_A,
    AS_MAP_OUT,
    AS_MAP_SIDE,
    AS_MAP_SLOT_COUNT = AS_MAP_SIDE + AS_MAX_SIDES
} as_map_slot;

/* The lengths come first. This is the index of a slot's offset, which its strides follow. */
static inline int as_map_offset_at(int slot) {
    return AS_MAX_RANK + slot * AS_STRIDED_SIZES;
}

enum {
    AS_MAP_VECTOR, /* 1, 2, 4 or 8: it always divides the last length */
    AS_MAP_PACKED  /* a bit for each slot in which so many neighbours are neighbours in memory, and aligned */
};

/* pad, pool and resize turn an array of outer by h by w by inner into one of outer by p by q by inner. */
enum {
    AS_PLANE_OUTER,
    AS_PLANE_H,
    AS_PLANE_W,
    AS_PLANE_INNER,
    AS_PLANE_P,
    AS_PLANE_Q,
    AS_PLANE_SIZE_COUNT
};

/* pad: output row i is input row i - top. pool: its window starts at input row i * stride_h - top. */
enum {
    AS_PLANE_TOP = AS_PLANE_SIZE_COUNT,
    AS_PLANE_LEFT,
    AS_POOL_BOTTOM,
    AS_POOL_RIGHT
};

/* resize: output row i is at input row (i * step + start) / unit, moved inside. Columns' three follow. */
enum {
    AS_RESIZE_STEP = AS_PLANE_SIZE_COUNT,
    AS_RESIZE_START,
    AS_RESIZE_UNIT,
    AS_RESIZE_AXIS_SIZES = 3
};

/* The first attribute of all but map and matmul is one of the modes below. */
enum {
    AS_ATTRIBUTE_MODE
};

enum {
    AS_PAD_VALUE = 1
};
typedef enum as_pad_mode {
    AS_PAD_CONSTANT,
    AS_PAD_REFLECT,
    AS_PAD_EDGE,
    AS_PAD_WRAP
} as_pad_mode;

/* Each is followed by its like for the width. */
enum {
    AS_POOL_WINDOW = 1,
    AS_POOL_STRIDE = 3,
    AS_POOL_DILATION = 5
};
typedef enum as_pool_mode {
    AS_POOL_MAX, /* passes NaN on */
    AS_POOL_MEAN,
    AS_POOL_MEAN_WITH_PADDING
} as_pool_mode;

typedef enum as_resize_mode {
    AS_RESIZE_FLOOR,
    AS_RESIZE_FLOOR_F32, /* floorf(i * ((float)step / (float)unit)), which is how PyTorch rounds */
    AS_RESIZE_LINEAR
} as_resize_mode;

/*
 * reduce: outer by length by inner to outer by inner. Each run of `group` inner elements is reduced together,
 * and all of them get the result.
 */
enum {
    AS_REDUCE_OUTER,
    AS_REDUCE_LENGTH,
    AS_REDUCE_INNER
};
enum {
    AS_REDUCE_GROUP = 1
};
typedef enum as_reduce_mode {
    AS_REDUCE_MEAN,
    AS_REDUCE_SUM,
    AS_REDUCE_MAX,
    AS_REDUCE_VARIANCE /* the mean of (a - b)^2, where b is laid out as out, and is 0 if absent */
} as_reduce_mode;

/* normalize: each of `rows` rows of `length` elements by itself. */
enum {
    AS_NORMALIZE_ROWS,
    AS_NORMALIZE_LENGTH
};
enum {
    AS_NORMALIZE_EPSILON = 1
};
typedef enum as_normalize_mode {
    AS_NORMALIZE_STANDARD, /* (a - mean) / sqrt(variance + epsilon) */
    AS_NORMALIZE_SOFTMAX
} as_normalize_mode;

/* matmul: four batch dimensions, of m by k times k by n. a and b are reached by strides. */
enum {
    AS_MATMUL_BATCH_RANK = 4,
    AS_MATMUL_M = AS_MATMUL_BATCH_RANK,
    AS_MATMUL_N,
    AS_MATMUL_K,
    AS_MATMUL_A,
    AS_MATMUL_B = AS_MATMUL_A + AS_STRIDED_SIZES
};

/* A float as an attribute, which kernels get as an int. */
int64_t as_attribute_from_float(float value);
float as_attribute_to_float(int64_t attribute);

#endif
