/*
 * Fields: arithmetic, random numbers, Fourier transforms and small solves on arrays, on either device.
 * This is the library anyshape_fields. docs/fields.md is the guide.
 *
 * A call works on the device of its arrays, which must all be on one. It writes into an `out` that the caller
 * has made, is queued on `stream`, and waits only where it says so. Threads may call at the same time.
 * An operation whose library is missing gives AS_UNAVAILABLE.
 */
#ifndef ANYSHAPE_FIELDS_H
#define ANYSHAPE_FIELDS_H

#include "anyshape/array.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct as_scalar {
    double re, im;
} as_scalar;

/*
 * Element by element, on any real or complex types. An input's dimensions are those of `out`, or the last few
 * of them, and it then repeats. `out` may be an input. A complex result needs a complex `out`.
 */

typedef enum as_unary_op {
    AS_COPY = 0, /* converts to the type of `out` */
    AS_CONJUGATE,
    AS_REAL_PART,
    AS_IMAGINARY_PART,
    AS_MAGNITUDE,
    AS_ANGLE,    /* in radians, from -pi to pi */
    AS_SQRT,     /* the principal root if `out` is complex */
    AS_IS_FINITE /* 1 if both parts are, else 0 */
} as_unary_op;

typedef enum as_binary_op {
    AS_ADD = 0,
    AS_SUBTRACT,
    AS_MULTIPLY,
    AS_DIVIDE,
    AS_POWER /* the principal branch if `out` is complex */
} as_binary_op;

AS_API as_status as_fill(as_array *out, as_scalar value, as_stream stream, as_error *error);
AS_API as_status as_unary(as_array *out, as_unary_op op, const as_array *a, as_stream stream,
                          as_error *error);
AS_API as_status as_binary(as_array *out, const as_array *a, as_binary_op op, const as_array *b,
                           as_stream stream, as_error *error);
AS_API as_status as_binary_scalar(as_array *out, const as_array *a, as_binary_op op, as_scalar b,
                                  as_stream stream, as_error *error);
/* alpha * a + beta * b, in one pass. */
AS_API as_status as_combine(as_array *out, double alpha, const as_array *a, double beta, const as_array *b,
                            as_stream stream, as_error *error);
/* The same times real `weights`, such as a mask, still in one pass. NULL: no weights. */
AS_API as_status as_combine_weighted(as_array *out, const as_array *weights, double alpha, const as_array *a,
                                     double beta, const as_array *b, as_stream stream, as_error *error);

/* Reductions. They add in f64, in an order that is fixed for a device and size. */

#define AS_ALL_AXES (-1) /* into an `out` of one element */
#define AS_BATCH_AXIS 0  /* [batch][nx][ny] into [nx][ny] */

AS_API as_status as_sum(as_array *out, const as_array *a, int32_t axis, as_stream stream, as_error *error);
/* The sum of conj(a) * b. Waits. */
AS_API as_status as_dot(as_scalar *out, const as_array *a, const as_array *b, as_stream stream,
                        as_error *error);
/* Whether the dimensions are the same, and the elements after promotion. NaN equals nothing. Waits. */
AS_API as_status as_equal(bool *out, const as_array *a, const as_array *b, as_stream stream, as_error *error);

/* Diagonal and sparse operators. */

/* The diagonal repeats over a batch. */
AS_API as_status as_diagonal_apply(as_array *out, const as_bundle *diagonal, const as_array *x,
                                   as_stream stream, as_error *error);
/* Each reciprocal where that is finite, else 0. */
AS_API as_status as_diagonal_pseudo_inverse(const as_bundle *diagonal, as_stream stream, as_bundle **out,
                                            as_error *error);
/* AS_SINGULAR names the first element that is 0. Waits. */
AS_API as_status as_diagonal_inverse(const as_bundle *diagonal, as_stream stream, as_bundle **out,
                                     as_error *error);

/* `x` has an element for each column and `out` one for each row, in any shape and in the matrix's type. */
AS_API as_status as_sparse_apply(as_array *out, const as_bundle *matrix, const as_array *x, as_stream stream,
                                 as_error *error);

/* Dense matrices [rows][columns], all of one type: f32, f64, c64 or c128. */

/* a [m][n] = q [m][k] r [k][n] with k = min(m, n): q has orthonormal columns, and r is upper triangular. */
AS_API as_status as_qr(as_array *q, as_array *r, const as_array *a, as_stream stream, as_error *error);
/*
 * Minimises |a x - b| for a [m][n], with b [m] and x [n], or b [m][k] and x [n][k]. If the rank of `a` is
 * below n in its precision, AS_SINGULAR names a column that depends on the others, and x is unchanged. Waits.
 */
AS_API as_status as_least_squares(as_array *x, const as_array *a, const as_array *b, as_stream stream,
                                  as_error *error);

/*
 * Random numbers, f32 or f64. A seed gives one sequence for each distribution and type. The offset is the
 * place of the next number, and each number drawn adds 1, so any split into draws gives the same numbers.
 */

typedef struct as_generator as_generator; /* threads may share one */

typedef enum as_distribution {
    AS_NORMAL = 0, /* mean 0, variance 1 */
    AS_UNIFORM     /* above 0, up to and with 1 */
} as_distribution;

/* It starts with a seed from the operating system. */
AS_API as_status as_generator_create(as_device *device, as_generator **out, as_error *error);
/* The same, but the device has only one, and owns it. */
AS_API as_status as_generator_default(as_device *device, as_generator **out, as_error *error);
/* Accepts NULL and default generators, and then does nothing. */
AS_API void as_generator_destroy(as_generator *generator);

AS_API void as_generator_seed(as_generator *generator, uint64_t seed, uint64_t offset);
/* What as_generator_seed needs to go on from here. */
AS_API void as_generator_get_state(as_generator *generator, uint64_t *seed, uint64_t *offset);

/*
 * A NULL generator is the default one of the array's device. One of the CPU also fills arrays on a GPU, with
 * the bits that it would give on the CPU; a GPU's own numbers differ from those by rounding.
 */
AS_API as_status as_random_fill(as_array *out, as_distribution distribution, as_generator *generator,
                                as_stream stream, as_error *error);
/* The next f64 number. It needs no work of the device. */
AS_API as_status as_random_draw(double *out, as_distribution distribution, as_generator *generator,
                                as_error *error);

/*
 * Fourier transforms over the last two axes, between maps [...][nx][ny] (f32 or f64) and half planes
 * [...][nx][ny/2 + 1] (c64 or c128). The inverse divides by nx * ny. Inputs stay intact.
 */

AS_API as_status as_rfft(as_array *out, const as_array *maps, as_stream stream, as_error *error);
AS_API as_status as_irfft(as_array *out, const as_array *half_planes, as_stream stream, as_error *error);
/* irfft(diagonal * rfft(maps)), faster than the three calls. `out` may be `maps`. */
AS_API as_status as_filter(as_array *out, const as_bundle *diagonal, const as_array *maps, as_stream stream,
                           as_error *error);
/* irfft(sqrt(covariance) * rfft(unit noise)), for a real covariance that is nowhere negative. */
AS_API as_status as_simulate(as_array *out, const as_bundle *covariance, as_generator *generator,
                             as_stream stream, as_error *error);

/* Spectra. */

/* A table in host memory. It is linear between its rows, and 0 outside them or where it is not finite. */
typedef struct as_spectrum {
    int64_t count;
    const double *multipoles; /* strictly rising */
    const double *powers;
} as_spectrum;

/*
 * Reads text with a multipole and a power on each line, or the temperature's spectrum from a table of CAMB or
 * CLASS. The powers come out as C(l). as_spectrum_release frees what it allocates.
 */
AS_API as_status as_spectrum_load(const char *path, as_spectrum *out, as_error *error);
AS_API void as_spectrum_release(as_spectrum *spectrum);

/* The power C at each mode of the grid's half plane, into a real or complex [nx][ny/2 + 1]. */
AS_API as_status as_spectrum_on_grid(as_array *out, const as_spectrum *spectrum, const as_bundle *grid,
                                     as_stream stream, as_error *error);
/* The diagonal C / (a pixel's solid angle), on the grid's device and in its precision. */
AS_API as_status as_covariance_create(const as_spectrum *spectrum, const as_bundle *grid, as_stream stream,
                                      as_bundle **out, as_error *error);

#ifdef __cplusplus
}
#endif

#endif
