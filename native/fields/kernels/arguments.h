/* What the kernels of the fields library are given. Both C and CUDA C++ compile this, without any header. */
#ifndef AS_FIELDS_ARGUMENTS_H
#define AS_FIELDS_ARGUMENTS_H

/* The floating types of as_dtype, under the same numbers. */
enum {
    AS_ELEMENT_F32 = 0,
    AS_ELEMENT_F16,
    AS_ELEMENT_BF16,
    AS_ELEMENT_F64,
    AS_ELEMENT_C64,
    AS_ELEMENT_C128
};

#define AS_KERNEL_THREADS 256
#define AS_MAP_ITEMS 4 /* that a thread of a light map has in flight */
#define AS_TRANSPOSE_TILE 32

/* `count` elements, which repeat; or, where `data` is NULL, one constant. */
typedef struct as_elements {
    void *data;
    long long count;
    int type;
    double re, im;
} as_elements;

typedef enum as_map_op {
    AS_MAP_COMBINE,  /* alpha * a + beta * b */
    AS_MAP_MULTIPLY, /* alpha * a * b */
    AS_MAP_SCALE,    /* alpha * a */
    AS_MAP_COLOUR,   /* alpha * a * sqrt(b), for a real b */
    AS_MAP_CONJUGATE,
    AS_MAP_REAL_PART,
    AS_MAP_IMAGINARY_PART,

    /* The operations from here on are bound by arithmetic, not by memory. */
    AS_MAP_FIRST_HEAVY,
    AS_MAP_DIVIDE = AS_MAP_FIRST_HEAVY,
    AS_MAP_POWER,
    AS_MAP_SQRT,
    AS_MAP_MAGNITUDE,
    AS_MAP_ANGLE,
    AS_MAP_IS_FINITE,
    AS_MAP_RECIPROCAL,
    AS_MAP_PSEUDO_INVERSE
} as_map_op;

typedef struct as_map_arguments {
    as_elements out, a, b;
    as_elements weights; /* real factors for the result of a light operation; none if their `data` is NULL */
    as_map_op op;
    int is_complex; /* whether roots and powers of negative numbers exist */
    double alpha, beta;
    double largest; /* finite value of the output's type */
} as_map_arguments;

typedef enum as_reduce_op {
    AS_REDUCE_SUM,
    AS_REDUCE_DOT,
    /* These give the first index at which a and b are so, or infinity. */
    AS_REDUCE_FIRST_EQUAL,
    AS_REDUCE_FIRST_DIFFERENT,
    AS_REDUCE_LEAST
} as_reduce_op;

/* `a` is cut into a share for each element of `out`; `b` is as long, or a constant. */
typedef struct as_reduce_arguments {
    as_elements out, a, b;
    as_reduce_op op;
} as_reduce_arguments;

/* `a` is some number of arrays like `out`. */
typedef struct as_sum_batch_arguments {
    as_elements out, a;
} as_sum_batch_arguments;

/* out[column][row] = a[row][column], or 0 if `zero_above` and column > row. */
typedef struct as_transpose_arguments {
    as_elements out, a;
    long long rows, columns, pitch; /* of `a`, in elements; `out` is packed */
    int zero_above;
} as_transpose_arguments;

typedef struct as_spectrum_arguments {
    as_elements out;
    const double *multipoles, *powers;
    long long count, nx, ny;
    double step_x, step_y; /* between multipoles */
    double scale;
} as_spectrum_arguments;

/* Turns each four random words into two f64 numbers, in place. */
typedef struct as_widen_arguments {
    void *words;
    long long pair_count;
    int is_normal;
} as_widen_arguments;

/* The middle of a filter in f32: see columns.cu. */
#define AS_COLUMN_ITEMS 16
#define AS_COLUMN_MIN_LENGTH 256
#define AS_COLUMN_MAX_LENGTH 4096
/* A block takes at least the four columns that fill a sector, and has at least 256 threads. */
#define AS_BLOCK_COLUMNS(length) ((length) >= 1024 ? 4 : 4096 / (length))
#define AS_COLUMN_SHARED_BYTES(length)                                                                       \
    (((length) + (length) / AS_COLUMN_ITEMS) * AS_BLOCK_COLUMNS(length) * 8)

typedef struct as_columns_arguments {
    void *planes;         /* c64 [batch][length][pitch] */
    const float *factors; /* [length][width] */
    int width, pitch;
    int takes_root; /* of each factor */
    float scale;
} as_columns_arguments;

#endif
