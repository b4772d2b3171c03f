/* What each device does for the library. Arguments have been checked, and no job is empty. */
#ifndef AS_FIELDS_BACKEND_H
#define AS_FIELDS_BACKEND_H

#include "native/fields/call.h"
#include "native/fields/kernels/arguments.h"

/* Numbers `offset` to `offset + count` of the sequence that cuRAND's Philox4x32-10 gives for `seed`. */
typedef struct as_draw {
    uint64_t seed, offset;
    as_distribution distribution;
    as_dtype dtype;
    int64_t count;
    void *out;
} as_draw;

/* Unscaled. The inverse may overwrite its half planes. */
typedef struct as_transform {
    as_dtype dtype; /* of the maps */
    bool is_inverse;
    int64_t batch, nx, ny;
    int64_t
        row_pitch; /* 0, or on a GPU: transform only along y, with so many elements between complex rows */
    void *maps, *planes;
} as_transform;

/* `out` starts as zeros. */
typedef struct as_sparse_product {
    as_dtype dtype;
    int64_t rows, columns, entries;
    const int64_t *offsets, *indices;
    const void *values, *x;
    void *out;
} as_sparse_product;

/* Householder QR in LAPACK's form: by columns, with a pitch of `rows`. */
typedef struct as_dense {
    enum {
        AS_DENSE_FACTOR, /* a becomes R and the reflectors */
        AS_DENSE_FORM_Q, /* the reflectors become the first min(rows, columns) columns of Q */
        AS_DENSE_SOLVE   /* the first rows of b become inverse(R) * adjoint(Q) * b */
    } step;
    as_dtype dtype;
    int rows, columns, sides;
    void *a, *tau, *b;
} as_dense;

/* Calls the one of LAPACK's four routines that is for `dtype`. */
#define AS_BY_TYPE(dtype, for_f32, for_f64, for_c64, for_c128, ...)                                          \
    ((dtype) == AS_F32   ? (for_f32)(__VA_ARGS__)                                                            \
     : (dtype) == AS_F64 ? (for_f64)(__VA_ARGS__)                                                            \
     : (dtype) == AS_C64 ? (for_c64)(__VA_ARGS__)                                                            \
                         : (for_c128)(__VA_ARGS__))

typedef struct as_backend {
    as_status (*map)(const as_call *call, const as_map_arguments *map);
    /* Into one element. */
    as_status (*reduce)(const as_call *call, const as_reduce_arguments *reduction);
    as_status (*sum_batch)(const as_call *call, const as_sum_batch_arguments *sum);
    as_status (*transpose)(const as_call *call, const as_transpose_arguments *transpose);
    as_status (*spectrum)(const as_call *call, const as_spectrum_arguments *spectrum);

    as_status (*draw)(const as_call *call, const as_draw *draw);
    as_status (*transform)(const as_call *call, const as_transform *transform);
    as_status (*sparse)(const as_call *call, const as_sparse_product *product);
    as_status (*dense)(const as_call *call, const as_dense *dense);

    /* Both may be NULL. See kernels/columns.cu. */
    bool (*can_filter_columns)(const as_call *call, int64_t length);
    as_status (*filter_columns)(const as_call *call, int64_t batch, int64_t length,
                                const as_columns_arguments *columns);
} as_backend;

extern const as_backend as_cpu_backend, as_cuda_backend;

static inline as_elements as_elements_of(const as_array *array) {
    return (as_elements){.data = array->data, .count = array->count, .type = (int)array->dtype};
}

/* The largest finite value of a floating type's parts. */
double as_largest_finite(as_dtype dtype);

/* Checks that `input` may repeat over `out`, and be read while `out` is written. */
as_status as_check_repeats(const as_call *call, const as_array *input, const char *name, const as_array *out);

/* out = op(a, b) with the factor alpha, unchecked. `a` and `b` may be NULL, for 0. */
as_status as_run_map(const as_call *call, as_array *out, as_map_op op, double alpha, const as_array *a,
                     const as_array *b);

/* Reduces `a`, which is not empty, with `b`, or 0 if that is NULL. Waits. */
as_status as_reduce_to_host(const as_call *call, as_reduce_op op, const as_array *a, const as_array *b,
                            as_scalar *out);

#endif
