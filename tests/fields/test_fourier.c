#include <math.h>

#include "anyshape/fields.h"
#include "tests/arrays/helpers.h"
#include "tests/fields/dft.h"

static as_dtype complex_of(as_dtype dtype) {
    return dtype == AS_F32 ? AS_C64 : AS_C128;
}

static void check_transforms(as_dtype dtype, int64_t batch, int64_t nx, int64_t ny) {
    check_context("%s[%d, %d, %d]", as_dtype_name(dtype), (int)batch, (int)nx, (int)ny);
    as_array *maps = random_array(dtype, SHAPE(batch, nx, ny));
    as_array *planes = blank_array(complex_of(dtype), SHAPE(batch, nx, ny / 2 + 1));
    const double complex *pixels = values_of(maps);
    CHECK_OK(as_rfft(planes, maps, NULL, &test_error));
    CHECK_VALUES(planes, dft_half_planes(pixels, batch, nx, ny), tolerance_of(dtype));
    CHECK_VALUES(maps, pixels, 0);

    const double complex *modes = values_of(planes);
    as_array *back = blank_array(dtype, SHAPE(batch, nx, ny));
    CHECK_OK(as_irfft(back, planes, NULL, &test_error));
    CHECK_VALUES(back, pixels, tolerance_of(dtype));
    CHECK_VALUES(planes, modes, 0);
    release_all();
}

TEST(transforms_match_the_direct_sums) {
    static const int64_t shapes[][3] = {{1, 6, 4}, {3, 5, 7}, {2, 8, 5},    {2, 9, 6}, {1, 1, 1},
                                        {2, 1, 8}, {2, 7, 1}, {1, 64, 131}, {0, 4, 4}};
    for (size_t i = 0; i < AS_COUNT(shapes); i++) {
        check_transforms(AS_F32, shapes[i][0], shapes[i][1], shapes[i][2]);
        check_transforms(AS_F64, shapes[i][0], shapes[i][1], shapes[i][2]);
    }
}

/* The factors are the transform of a real map, or its magnitude, so that the result is real. */
static void check_filter(as_dtype dtype, bool is_complex, int64_t nx, int64_t ny) {
    check_context("%s[2, %d, %d], complex %d", as_dtype_name(dtype), (int)nx, (int)ny, is_complex);
    double complex *factors = dft_half_planes(values_of(random_array(dtype, SHAPE(nx, ny))), 1, nx, ny);
    for (int64_t i = 0; !is_complex && i < nx * (ny / 2 + 1); i++) {
        factors[i] = cabs(factors[i]);
    }
    as_bundle *diagonal =
        diagonal_of(array_of(is_complex ? complex_of(dtype) : dtype, SHAPE(nx, ny / 2 + 1), factors));
    as_array *maps = random_array(dtype, SHAPE(2, nx, ny));
    double complex *want = values_of(maps);
    for (double complex *map = want; map < want + 2 * nx * ny; map += nx * ny) {
        const double complex *filtered = dft_filter(map, factors, nx, ny);
        for (int64_t i = 0; i < nx * ny; i++) {
            map[i] = filtered[i];
        }
    }
    as_array *out = blank_array(dtype, SHAPE(2, nx, ny));
    CHECK_OK(as_filter(out, diagonal, maps, NULL, &test_error));
    CHECK_VALUES(out, want, tolerance_of(dtype));
    CHECK_OK(as_filter(maps, diagonal, maps, NULL, &test_error));
    CHECK_VALUES(maps, values_of(out), 0);
    release_all();
}

TEST(filters_match_the_direct_sums) {
    check_filter(AS_F32, false, 9, 14);
    check_filter(AS_F64, true, 12, 7);
    check_filter(AS_F32, true, 256, 32);
    /* A GPU fuses these. */
    check_filter(AS_F32, false, 256, 64);
    check_filter(AS_F32, false, 512, 37);
}

static as_bundle *covariance_of(const as_spectrum *spectrum, as_dtype dtype, as_grid_shape shape) {
    as_bundle *grid = NULL;
    as_bundle *covariance = NULL;
    CHECK_OK(as_grid_create(test_device(), dtype, shape, NULL, &grid, &test_error));
    CHECK_OK(as_covariance_create(spectrum, keep_bundle(grid), NULL, &covariance, &test_error));
    return keep_bundle(covariance);
}

static const as_spectrum falling = {2, (const double[]){0, 8000}, (const double[]){9e-3, 1e-3}};

TEST(a_simulation_colours_the_hosts_noise) {
    const as_grid_shape shape = {256, 33, 2};
    as_bundle *covariance = covariance_of(&falling, AS_F32, shape);
    double complex *roots = values_of(as_bundle_find(covariance, "values").array);
    for (int64_t i = 0; i < shape.nx * (shape.ny / 2 + 1); i++) {
        roots[i] = csqrt(roots[i]);
    }
    as_generator *generator = NULL;
    as_array *noise = NULL;
    CHECK_OK(as_generator_default(host_device(), &generator, &test_error));
    CHECK_OK(as_array_create(host_device(), AS_F32, SHAPE(shape.nx, shape.ny), NULL, &noise, &test_error));
    as_generator_seed(generator, 11, 0);
    CHECK_OK(as_random_fill(keep_array(noise), AS_NORMAL, generator, NULL, &test_error));

    as_array *field = blank_array(AS_F32, SHAPE(shape.nx, shape.ny));
    as_generator_seed(generator, 11, 0);
    CHECK_OK(as_simulate(field, covariance, generator, NULL, &test_error));
    CHECK_VALUES(field, dft_filter(values_of(noise), roots, shape.nx, shape.ny), 1e-5);
    release_all();
}

/* In each band, the mean of |mode|^2 * (pixel area) / (pixel count) over C must be 1, to five sigma. */
static void check_recovered_spectrum(as_dtype dtype, as_grid_shape shape) {
    enum {
        BATCH = 8,
        BANDS = 7,
        BAND_WIDTH = 1000
    };
    const int64_t width = shape.ny / 2 + 1;
    const double side = shape.pixel_arcmin * M_PI / 10800;
    as_generator *generator = NULL;
    CHECK_OK(as_generator_default(test_device(), &generator, &test_error));
    as_generator_seed(generator, 2, 0);
    as_array *fields = blank_array(dtype, SHAPE(BATCH, shape.nx, shape.ny));
    as_array *planes = blank_array(complex_of(dtype), SHAPE(BATCH, shape.nx, width));
    CHECK_OK(as_simulate(fields, covariance_of(&falling, dtype, shape), NULL, NULL, &test_error));
    CHECK_OK(as_rfft(planes, fields, NULL, &test_error));

    const double complex *modes = values_of(planes);
    double sums[BANDS] = {0};
    double counts[BANDS] = {0};
    for (int64_t i = 0; i < BATCH * shape.nx * width; i++) {
        double x = (double)(i / width % shape.nx) / (double)shape.nx;
        double multipole = 2 * M_PI / side * hypot(fmin(x, 1 - x), (double)(i % width) / (double)shape.ny);
        int band = (int)(multipole / BAND_WIDTH);
        if (band < BANDS) {
            double power = pow(cabs(modes[i]) * side, 2) / (double)(shape.nx * shape.ny);
            sums[band] += power / (9e-3 - 1e-6 * multipole);
            counts[band]++;
        }
    }
    for (int band = 0; band < BANDS; band++) {
        check_context("%s, band %d", as_dtype_name(dtype), band);
        CHECK(counts[band] > 2000);
        CHECK_NEAR(sums[band] / counts[band], 1, 5 / sqrt(counts[band]));
    }
    release_all();
}

TEST(simulations_have_their_spectrum) {
    check_recovered_spectrum(AS_F32, (as_grid_shape){256, 192, 2});
    check_recovered_spectrum(AS_F64, (as_grid_shape){189, 225, 2});
}

TEST(misfits_are_refused) {
    as_array *map = random_array(AS_F32, SHAPE(6, 4));
    as_array *plane = blank_array(AS_C64, SHAPE(6, 3));
    CHECK_STATUS(as_rfft(blank_array(AS_C64, SHAPE(6, 4)), map, NULL, &test_error), AS_INVALID_ARGUMENT);
    CHECK_CONTAINS(test_error.message, "must be c64[6, 3]");
    CHECK_STATUS(as_irfft(map, blank_array(AS_C128, SHAPE(6, 3)), NULL, &test_error), AS_WRONG_TYPE);
    CHECK_STATUS(as_rfft(plane, plane, NULL, &test_error), AS_WRONG_TYPE);
    CHECK_STATUS(as_rfft(plane, blank_array(AS_F32, SHAPE(6)), NULL, &test_error), AS_INVALID_ARGUMENT);
    CHECK_STATUS(as_rfft(plane, blank_array(AS_F32, SHAPE(6, 0)), NULL, &test_error), AS_INVALID_ARGUMENT);
    CHECK_STATUS(as_filter(map, diagonal_of(map), map, NULL, &test_error), AS_INVALID_ARGUMENT);
    CHECK_STATUS(as_simulate(map, diagonal_of(plane), NULL, NULL, &test_error), AS_WRONG_TYPE);
    release_all();
}
