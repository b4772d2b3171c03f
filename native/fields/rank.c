/*
 * Without pivoting, a small diagonal element proves dependence, but dependence need not leave one. So this
 * also estimates the least singular value, by the inverse iteration of LINPACK's condition estimator.
 */
#include "native/fields/rank.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "native/arrays/array.h"

static double length_of(const double complex *items, int64_t count, int64_t stride) {
    double length = 0;
    for (int64_t i = 0; i < count; i++) {
        length = hypot(length, cabs(items[i * stride]));
    }
    return length;
}

static as_status fail_dependent(int64_t column, int64_t columns, as_dtype dtype, as_error *error) {
    return as_fail(error, AS_SINGULAR, "a",
                   "the rank is below %" PRId64 ": to the precision of %s, column %" PRId64
                   " is 0 or a combination of the others",
                   columns, as_dtype_name(dtype), column);
}

/* Solves adjoint(R) y = d, choosing each d[j] on the unit circle so that y grows most. */
static void solve_growing(const double complex *r, int64_t n, double complex *y) {
    for (int64_t j = 0; j < n; j++) {
        double complex sum = 0;
        for (int64_t i = 0; i < j; i++) {
            sum -= conj(r[i * n + j]) * y[i];
        }
        y[j] = (sum + (sum == 0 ? 1 : sum / cabs(sum))) / conj(r[j * n + j]);
    }
}

/* Solves R z = y in place. */
static void solve_backwards(const double complex *r, int64_t n, double complex *z) {
    for (int64_t i = n - 1; i >= 0; i--) {
        for (int64_t j = i + 1; j < n; j++) {
            z[i] -= r[i * n + j] * z[j];
        }
        z[i] /= r[i * n + i];
    }
}

/* The column with the largest share in a combination that nearly vanishes, or -1. */
static int64_t find_dependent(const double complex *r, int64_t n, double tolerance, double complex *weights) {
    solve_growing(r, n, weights);
    double image_length = length_of(weights, n, 1);
    solve_backwards(r, n, weights);
    if (image_length > tolerance * length_of(weights, n, 1)) {
        return -1;
    }
    int64_t largest = 0;
    for (int64_t j = 1; j < n; j++) {
        if (cabs(weights[j]) > cabs(weights[largest])) {
            largest = j;
        }
    }
    return largest;
}

as_status as_check_full_rank(double complex *r, int64_t rows, int64_t columns, as_dtype dtype,
                             as_error *error) {
    double epsilon = as_dtype_is_wide(dtype) ? DBL_EPSILON : FLT_EPSILON;
    /* The rounding of the elements does not add up over the rows, but that of the factorisation's sums does.
     */
    double tolerance = fmax(16 * epsilon, (double)rows * DBL_EPSILON);
    for (int64_t j = 0; j < columns; j++) {
        double length = length_of(&r[j], j + 1, columns);
        if (!isfinite(length)) {
            return as_fail(error, AS_INVALID_ARGUMENT, "a",
                           "holds a value that is not finite, or overflows %s", as_dtype_name(dtype));
        }
        if (cabs(r[j * columns + j]) <= tolerance * length) {
            return fail_dependent(j, columns, dtype, error);
        }
        for (int64_t i = 0; i <= j; i++) {
            r[i * columns + j] /= length;
        }
    }
    double complex *weights = calloc((size_t)columns + 1, sizeof *weights);
    if (!weights) {
        return as_fail_memory(error);
    }
    int64_t dependent = find_dependent(r, columns, tolerance, weights);
    free(weights);
    return dependent < 0 ? AS_OK : fail_dependent(dependent, columns, dtype, error);
}
