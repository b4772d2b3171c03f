/* Arithmetic, reductions and diagonals, against the C library's complex functions. */
#include <math.h>

#include "anyshape/fields.h"
#include "tests/arrays/helpers.h"

/* Several blocks of a GPU, the last one ragged. */
#define COUNT 2500
#define PARTS(re, im) __builtin_complex((double)(re), (double)(im))

static const as_dtype standard_types[] = {AS_F32, AS_F64, AS_C64, AS_C128};

static bool is_complex(as_dtype dtype) {
    return dtype == AS_C64 || dtype == AS_C128;
}

static double complex unary_answer(as_unary_op op, double complex a) {
    const double complex answers[] = {a, conj(a), creal(a), cimag(a), cabs(a), carg(a), csqrt(a), 1};
    return answers[op];
}

static double complex binary_answer(as_binary_op op, double complex a, double complex b) {
    const double complex answers[] = {a + b, a - b, a * b, a / b, cpow(a, b)};
    return answers[op];
}

static void check_each(const as_array *array, const double complex *want, double tolerance) {
    const double complex *got = values_of(array);
    for (int64_t i = 0; i < as_array_count(array); i++) {
        CHECK_NEAR(cabs(got[i] - want[i]), 0, tolerance * cabs(want[i]));
    }
}

static as_array *unary(as_dtype dtype, as_unary_op op, const as_array *a) {
    as_array *out = blank_array(dtype, as_array_rank(a), as_array_dims(a));
    CHECK_OK(as_unary(out, op, a, NULL, &test_error));
    return out;
}

static bool equal(const as_array *a, const as_array *b) {
    bool result = false;
    CHECK_OK(as_equal(&result, a, b, NULL, &test_error));
    return result;
}

TEST(every_type_is_filled_and_converted) {
    static const as_dtype types[] = {AS_F16, AS_BF16, AS_F32, AS_F64, AS_C64, AS_C128};
    for (size_t i = 0; i < AS_COUNT(types); i++) {
        as_array *array = blank_array(types[i], SHAPE(3));
        as_scalar value = {-1.5, is_complex(types[i]) ? 2 : 0};
        double complex want = value.re + I * value.im;
        CHECK_OK(as_fill(array, value, NULL, &test_error));
        CHECK_VALUES(unary(AS_C128, AS_COPY, array), VALUES(want, want, want), 0);
        as_array *source = random_array(AS_F32, SHAPE(COUNT));
        CHECK_VALUES(
            unary(types[i], AS_COPY, source),
            values_of(unary(AS_F64, AS_REAL_PART, array_of(types[i], SHAPE(COUNT), values_of(source)))), 0);
    }
    CHECK_OK(as_fill(blank_array(AS_F32, SHAPE(0, 5)), (as_scalar){1, 0}, NULL, &test_error));
    release_all();
}

TEST(unary_operations) {
    for (size_t t = 0; t < AS_COUNT(standard_types); t++) {
        as_array *a = random_array(standard_types[t], SHAPE(COUNT));
        double tolerance = tolerance_of(standard_types[t]) / 10;
        for (as_unary_op op = AS_COPY; op <= AS_IS_FINITE; op++) {
            check_context("%s, operation %d", as_dtype_name(standard_types[t]), op);
            double complex *want = values_of(a);
            for (int i = 0; i < COUNT; i++) {
                want[i] = unary_answer(op, want[i]);
            }
            check_each(unary(tolerance < 1e-10 ? AS_C128 : AS_C64, op, a), want, tolerance);
        }
    }
    release_all();
}

TEST(binary_operations_promote_and_repeat) {
    static const as_dtype triples[][3] = {{AS_F32, AS_F32, AS_F32},  {AS_F64, AS_F32, AS_F64},
                                          {AS_C64, AS_C64, AS_C64},  {AS_C64, AS_F16, AS_C64},
                                          {AS_C128, AS_C64, AS_F64}, {AS_C128, AS_C128, AS_C128}};
    for (size_t t = 0; t < AS_COUNT(triples); t++) {
        as_array *a = random_array(triples[t][1], SHAPE(4, COUNT / 4));
        a = is_complex(triples[t][0]) ? a : unary(triples[t][1], AS_MAGNITUDE, a);
        as_array *b = random_array(triples[t][2], SHAPE(COUNT / 4));
        as_array *out = blank_array(triples[t][0], SHAPE(4, COUNT / 4));
        const double complex *right = values_of(b);
        for (as_binary_op op = AS_ADD; op <= AS_POWER; op++) {
            check_context("types %zu, operation %d", t, op);
            double complex *want = values_of(a);
            for (int i = 0; i < COUNT; i++) {
                want[i] = binary_answer(op, want[i], right[i % (COUNT / 4)]);
            }
            CHECK_OK(as_binary(out, a, op, b, NULL, &test_error));
            check_each(out, want, tolerance_of(triples[t][0]));
        }
    }
    release_all();
}

TEST(scalars_and_combinations_work_in_place) {
    as_array *a = array_of(AS_C64, SHAPE(2), VALUES(1 + I, -4));
    CHECK_OK(as_binary_scalar(a, a, AS_MULTIPLY, (as_scalar){0, 2}, NULL, &test_error));
    CHECK_VALUES(a, VALUES(-2 + 2 * I, -8 * I), 0);
    CHECK_OK(as_combine(a, 0.5, a, -3, array_of(AS_F32, 0, NULL, VALUES(2)), NULL, &test_error));
    CHECK_VALUES(a, VALUES(-7 + I, -6 - 4 * I), 0);
    as_array *b = array_of(AS_F32, SHAPE(2, 2), VALUES(1, 2, 3, 4));
    CHECK_OK(
        as_combine_weighted(b, array_of(AS_F16, SHAPE(2), VALUES(0, 0.5)), 1, b, 2, b, NULL, &test_error));
    CHECK_VALUES(b, VALUES(0, 3, 0, 6), 0);
    CHECK_STATUS(as_combine_weighted(a, a, 1, a, 1, a, NULL, &test_error), AS_WRONG_TYPE);
    release_all();
}

TEST(branch_cuts_and_extremes) {
    double complex *inputs = VALUES(PARTS(-4, 0.0), PARTS(-4, -0.0), 0, PARTS(3e38, 3e38), PARTS(0, 0x1p-149),
                                    PARTS(-1e-30, 1e-38));
    for (size_t t = 2; t < AS_COUNT(standard_types); t++) {
        as_array *a = array_of(standard_types[t], SHAPE(6), inputs);
        double complex *want = values_of(a);
        for (int i = 0; i < 6; i++) {
            want[i] = csqrt(want[i]);
        }
        check_each(unary(standard_types[t], AS_SQRT, a), want, 1e-6);

        a = array_of(standard_types[t], SHAPE(3), inputs);
        check_each(unary(AS_F64, AS_ANGLE, a), VALUES(M_PI, -M_PI, 0), 1e-7);
        CHECK_OK(as_binary_scalar(a, a, AS_POWER, (as_scalar){1.5, 0}, NULL, &test_error));
        check_each(a, VALUES(-8 * I, 8 * I, 0), 1e-6);
        CHECK_OK(as_binary_scalar(a, a, AS_POWER, (as_scalar){0, 0}, NULL, &test_error));
        CHECK_VALUES(a, VALUES(1, 1, 1), 0);

        a = array_of(standard_types[t], SHAPE(4), VALUES(PARTS(1, INFINITY), PARTS(NAN, 0), -INFINITY, 3e38));
        CHECK_VALUES(unary(AS_F16, AS_IS_FINITE, a), VALUES(0, 0, 0, 1), 0);
    }
    CHECK(isnan(creal(values_of(unary(AS_F32, AS_SQRT, array_of(AS_F32, SHAPE(1), VALUES(-1))))[0])));
    release_all();
}

TEST(equality_promotes) {
    as_array *narrow = random_array(AS_F32, SHAPE(COUNT));
    double complex *values = values_of(narrow);
    CHECK(equal(narrow, array_of(AS_C128, SHAPE(COUNT), values)));
    CHECK(!equal(narrow, array_of(AS_F32, SHAPE(1, COUNT), values)));
    values[COUNT - 1] += 1e-300 * I;
    CHECK(!equal(narrow, array_of(AS_C128, SHAPE(COUNT), values)));
    CHECK(!equal(array_of(AS_F32, SHAPE(1), VALUES(0.1)), array_of(AS_F64, SHAPE(1), VALUES(0.1))));
    CHECK(equal(array_of(AS_F16, SHAPE(2), VALUES(-0.0, 0.5)), array_of(AS_BF16, SHAPE(2), VALUES(0, 0.5))));
    as_array *nans = blank_array(AS_F32, SHAPE(1));
    CHECK(!equal(nans, nans));
    CHECK(equal(blank_array(AS_F32, SHAPE(0)), blank_array(AS_F64, SHAPE(0))));
    release_all();
}

static void check_sums(as_dtype dtype, int64_t batch, int64_t nx, int64_t ny) {
    as_array *a = random_array(dtype, SHAPE(batch, nx, ny));
    as_array *b = random_array(AS_C64, SHAPE(batch, nx, ny));
    const double complex *left = values_of(a);
    const double complex *right = values_of(b);
    double complex *per_pixel = scratch((size_t)(nx * ny), sizeof *per_pixel);
    long double complex total = 0;
    long double complex product = 0;
    for (int64_t i = 0; i < batch * nx * ny; i++) {
        per_pixel[i % (nx * ny)] += left[i];
        total += left[i];
        product += conj(left[i]) * right[i];
    }
    as_array *out = blank_array(dtype, SHAPE(nx, ny));
    CHECK_OK(as_sum(out, a, AS_BATCH_AXIS, NULL, &test_error));
    CHECK_VALUES(out, per_pixel, tolerance_of(dtype));
    out = blank_array(AS_C128, 0, NULL);
    CHECK_OK(as_sum(out, a, AS_ALL_AXES, NULL, &test_error));
    CHECK_VALUES(out, VALUES((double complex)total), 1e-12);
    as_scalar dot;
    CHECK_OK(as_dot(&dot, a, b, NULL, &test_error));
    CHECK_NEAR(cabs(dot.re + I * dot.im - (double complex)product), 0, 1e-10);
    release_all();
}

TEST(sums_and_products) {
    for (size_t t = 0; t < AS_COUNT(standard_types); t++) {
        check_sums(standard_types[t], 3, 31, 29);
    }
    check_sums(AS_F32, 0, 2, 2);
    check_sums(AS_F32, 1, 1, 1);
    if (!test_device_is_emulated()) {
        check_sums(AS_F32, 2, 1001, 601); /* more than one wave of the GPU's grid */
    }
}

TEST(diagonals_apply_and_invert) {
    for (size_t t = 0; t < AS_COUNT(standard_types); t++) {
        as_dtype dtype = standard_types[t];
        double complex last = is_complex(dtype) ? 1 + I : 8;
        as_bundle *diagonal = diagonal_of(array_of(dtype, SHAPE(3), VALUES(2, -0.25, last)));
        as_array *x = array_of(dtype, SHAPE(2, 3), VALUES(1, 2, 3, 4, 5, 6));
        CHECK_OK(as_diagonal_apply(x, diagonal, x, NULL, &test_error));
        CHECK_VALUES(x, VALUES(2, -0.5, 3 * last, 8, -1.25, 6 * last), 0);
        as_bundle *inverse = NULL;
        CHECK_OK(as_diagonal_inverse(diagonal, NULL, &inverse, &test_error));
        CHECK_OK(as_diagonal_apply(x, keep_bundle(inverse), x, NULL, &test_error));
        CHECK_VALUES(x, VALUES(1, 2, 3, 4, 5, 6), 0);

        double tiny = tolerance_of(dtype) < 1e-10 ? 1e-310 : 1e-40;
        diagonal = diagonal_of(array_of(dtype, SHAPE(6), VALUES(4, 0, NAN, INFINITY, tiny, last)));
        CHECK_OK(as_diagonal_pseudo_inverse(diagonal, NULL, &inverse, &test_error));
        CHECK_VALUES(as_bundle_find(keep_bundle(inverse), "values").array, VALUES(0.25, 0, 0, 0, 0, 1 / last),
                     0);
    }
    release_all();
}

TEST(a_singular_diagonal_names_its_first_zero) {
    double complex *values = values_of(random_array(AS_F32, SHAPE(COUNT)));
    values[1207] = values[2400] = 0;
    as_bundle *inverse = NULL;
    CHECK_STATUS(as_diagonal_inverse(diagonal_of(array_of(AS_C64, SHAPE(25, 100), values)), NULL, &inverse,
                                     &test_error),
                 AS_SINGULAR);
    CHECK(!inverse);
    CHECK_CONTAINS(test_error.message, "element [12, 7] of c64[25, 100]");
    release_all();
}

TEST(misfits_are_refused) {
    as_array *field = random_array(AS_F32, SHAPE(2, 3, 4));
    as_array *map = random_array(AS_F32, SHAPE(3, 4));
    CHECK_STATUS(as_sum(map, field, 1, NULL, &test_error), AS_INVALID_ARGUMENT);
    CHECK_CONTAINS(test_error.message, "over axis 1");
    CHECK_STATUS(as_sum(blank_array(AS_F32, SHAPE(4)), map, AS_BATCH_AXIS, NULL, &test_error),
                 AS_INVALID_ARGUMENT);
    CHECK_STATUS(as_sum(map, field, AS_ALL_AXES, NULL, &test_error), AS_INVALID_ARGUMENT);
    CHECK_STATUS(as_binary(map, map, AS_ADD, field, NULL, &test_error), AS_INVALID_ARGUMENT);
    CHECK_TEXT(test_error.path, "b");
    CHECK_STATUS(as_unary(map, AS_SQRT, random_array(AS_C64, SHAPE(3, 4)), NULL, &test_error), AS_WRONG_TYPE);
    CHECK_STATUS(as_fill(map, (as_scalar){0, 1}, NULL, &test_error), AS_WRONG_TYPE);
    CHECK_STATUS(as_fill(blank_array(AS_I32, SHAPE(1)), (as_scalar){0, 0}, NULL, &test_error), AS_WRONG_TYPE);
    CHECK_STATUS(as_unary(map, (as_unary_op)99, map, NULL, &test_error), AS_INVALID_ARGUMENT);
    CHECK_STATUS(as_unary(map, AS_COPY, NULL, NULL, NULL), AS_INVALID_ARGUMENT);

    as_array *other = NULL;
    CHECK_OK(as_array_wrap(test_device(), AS_F32, SHAPE(3, 4), as_array_data(field), &other, &test_error));
    CHECK_STATUS(as_binary(field, field, AS_ADD, keep_array(other), NULL, &test_error), AS_INVALID_ARGUMENT);
    CHECK_CONTAINS(test_error.message, "overlaps");
    CHECK_OK(as_array_move(map, host_device(), AS_KEEP_PRECISION, NULL, &other, &test_error));
    CHECK_STATUS(as_binary(map, map, AS_ADD, keep_array(other), NULL, &test_error), AS_INVALID_ARGUMENT);
    CHECK_CONTAINS(test_error.message, "move it first");
    release_all();
}
