/* QR and least squares, judged by their residuals. */
#include <math.h>

#include "anyshape/fields.h"
#include "tests/arrays/helpers.h"

static const as_dtype types[] = {AS_F32, AS_F64, AS_C64, AS_C128};

/* a [rows][inner], or the adjoint of a [inner][rows], times b [inner][columns]. */
static double complex *product(const double complex *a, bool adjoint, const double complex *b, int64_t rows,
                               int64_t inner, int64_t columns) {
    double complex *out = scratch((size_t)(rows * columns), sizeof *out);
    for (int64_t i = 0; i < rows * columns; i++) {
        for (int64_t k = 0; k < inner; k++) {
            int64_t row = i / columns;
            out[i] += (adjoint ? conj(a[k * rows + row]) : a[row * inner + k]) * b[k * columns + i % columns];
        }
    }
    return out;
}

static void check_qr(as_dtype dtype, int64_t m, int64_t n) {
    check_context("%s[%d, %d]", as_dtype_name(dtype), (int)m, (int)n);
    int64_t k = m < n ? m : n;
    as_array *a = random_array(dtype, SHAPE(m, n));
    as_array *q = blank_array(dtype, SHAPE(m, k));
    as_array *r = blank_array(dtype, SHAPE(k, n));
    CHECK_OK(as_qr(q, r, a, NULL, &test_error));
    const double complex *basis = values_of(q);
    const double complex *triangle = values_of(r);
    CHECK_VALUES(a, product(basis, false, triangle, m, k, n), tolerance_of(dtype));
    const double complex *gram = product(basis, true, basis, k, m, k);
    for (int64_t i = 0; i < k * k; i++) {
        CHECK_NEAR(cabs(gram[i] - (i / k == i % k)), 0, tolerance_of(dtype));
        CHECK(i / k <= i % k || triangle[i / k * n + i % k] == 0);
    }
    release_all();
}

TEST(factors_are_orthonormal_and_triangular) {
    static const int64_t shapes[][2] = {{1, 1}, {7, 3}, {3, 7}, {70, 45}, {33, 33}, {0, 4}};
    for (size_t i = 0; i < AS_COUNT(types) * AS_COUNT(shapes); i++) {
        check_qr(types[i % AS_COUNT(types)], shapes[i / AS_COUNT(types)][0], shapes[i / AS_COUNT(types)][1]);
    }
}

static void check_solve(as_dtype dtype, int64_t m, int64_t n, int64_t sides) {
    check_context("%s[%d, %d], %d sides", as_dtype_name(dtype), (int)m, (int)n, (int)sides);
    as_array *a = random_array(dtype, SHAPE(m, n));
    as_array *b = random_array(dtype, sides == 1 ? 1 : 2, (int64_t[]){m, sides});
    as_array *x = blank_array(dtype, sides == 1 ? 1 : 2, (int64_t[]){n, sides});
    CHECK_OK(as_least_squares(x, a, b, NULL, &test_error));
    double complex *residual = product(values_of(a), false, values_of(x), m, n, sides);
    const double complex *right = values_of(b);
    for (int64_t i = 0; i < m * sides; i++) {
        residual[i] -= right[i];
    }
    /* At the minimum, the residual is orthogonal to each column. */
    const double complex *gradient = product(values_of(a), true, residual, n, m, sides);
    for (int64_t i = 0; i < n * sides; i++) {
        CHECK_NEAR(cabs(gradient[i]), 0, tolerance_of(dtype) * (double)m);
    }
    release_all();
}

TEST(solutions_minimise_the_residual) {
    for (size_t t = 0; t < AS_COUNT(types); t++) {
        check_solve(types[t], 1, 1, 1);
        check_solve(types[t], 4, 4, 1);
        check_solve(types[t], 90, 35, 3);
        check_solve(types[t], 9, 2, 40);
        check_solve(types[t], 9, 2, 0);
    }
}

TEST(columns_of_very_different_scales_are_independent) {
    as_array *a = array_of(AS_F32, SHAPE(3, 2), VALUES(1e9, 0, 1e9, 1e-9, 1e9, 2e-9));
    as_array *x = blank_array(AS_F32, SHAPE(2));
    CHECK_OK(as_least_squares(x, a, array_of(AS_F32, SHAPE(3), VALUES(1, 3, 5)), NULL, &test_error));
    CHECK_NEAR(creal(values_of(x)[0]) * 1e9, 1, 1e-5);
    CHECK_NEAR(creal(values_of(x)[1]) / 1e9, 2, 1e-5);
    release_all();
}

static void check_refused(as_dtype dtype, int64_t m, const double complex *values, as_status status,
                          const char *message) {
    as_array *x = array_of(dtype, SHAPE(3), VALUES(1, 2, 3));
    as_array *a = array_of(dtype, SHAPE(m, 3), values);
    CHECK_STATUS(as_least_squares(x, a, random_array(dtype, SHAPE(m)), NULL, &test_error), status);
    CHECK_CONTAINS(test_error.message, message);
    CHECK_VALUES(x, VALUES(1, 2, 3), 0);
}

TEST(deficient_rank_is_refused) {
    for (size_t t = 0; t < AS_COUNT(types); t++) {
        check_context("%s", as_dtype_name(types[t]));
        check_refused(types[t], 4, VALUES(1, 0, 2, 3, 0, 5, 7, 0, 1, 2, 0, 9), AS_SINGULAR,
                      "column 1 is 0 or");
        check_refused(types[t], 4, VALUES(1, 2, 3, 3, 2, 5, 7, 1, 8, 2, 9, 11), AS_SINGULAR,
                      "column 2 is 0 or");
        /* The last column is the small difference of the others, so no diagonal element of R is small. */
        check_refused(types[t], 4, VALUES(9001, 9000, 1, 7002, 7003, -1, 5005, 5003, 2, 8001, 8001, 0),
                      AS_SINGULAR, "the rank is below 3");
        check_refused(types[t], 2, VALUES(1, 2, 3, 4, 5, 7), AS_SINGULAR, "only 2 rows");
        check_refused(types[t], 3, VALUES(1, 2, 3, 4, NAN, 7, 2, 1, 0), AS_INVALID_ARGUMENT, "not finite");
    }
    release_all();
}

TEST(the_number_of_rows_does_not_decide_the_rank) {
    const int64_t m = 100000;
    double complex *powers = scratch((size_t)m * 5, sizeof *powers);
    double complex *sums = scratch((size_t)m, sizeof *sums);
    double complex *dependent = scratch((size_t)m * 3, sizeof *dependent);
    for (int64_t i = 0; i < m; i++) {
        double t = (double)i / (double)(m - 1);
        for (int k = 0; k < 5; k++) {
            powers[i * 5 + k] = pow(t, k);
            sums[i] += (k + 1) * pow(t, k);
        }
        dependent[i * 3] = 1;
        dependent[i * 3 + 1] = 0.3;
        dependent[i * 3 + 2] = t;
    }
    for (size_t t = 0; t < AS_COUNT(types); t++) {
        check_context("%s", as_dtype_name(types[t]));
        as_array *x = blank_array(types[t], SHAPE(5));
        as_array *a = array_of(types[t], SHAPE(m, 5), powers);
        CHECK_OK(as_least_squares(x, a, array_of(types[t], SHAPE(m), sums), NULL, &test_error));
        CHECK_VALUES(x, VALUES(1, 2, 3, 4, 5), 1e-5);
        check_refused(types[t], m, dependent, AS_SINGULAR, "column 1 is 0 or");
    }
    release_all();
}

TEST(misfits_are_refused) {
    as_array *a = random_array(AS_F32, SHAPE(5, 2));
    as_array *x = blank_array(AS_F32, SHAPE(2));
    CHECK_STATUS(as_least_squares(x, a, blank_array(AS_F32, SHAPE(4)), NULL, &test_error),
                 AS_INVALID_ARGUMENT);
    CHECK_CONTAINS(test_error.message, "must be f32[5]");
    CHECK_STATUS(as_least_squares(x, a, blank_array(AS_F64, SHAPE(5)), NULL, &test_error), AS_WRONG_TYPE);
    CHECK_STATUS(as_qr(a, x, a, NULL, &test_error), AS_INVALID_ARGUMENT);
    CHECK_STATUS(as_qr(a, a, x, NULL, &test_error), AS_INVALID_ARGUMENT);
    release_all();
}
