/* anyshape/fields.h: arithmetic, a stored spectrum, a stored seed, and what needs an optional library. */
#include <anyshape/fields.h>
#include <math.h>

#include "client.h"

static bool is_near(double got, double want) {
    return fabs(got - want) <= 1e-6 * fabs(want);
}

static as_array *wrap(as_device *device, as_dtype dtype, int64_t rows, int64_t columns, double *data) {
    as_array *array = NULL;
    TRY(as_array_wrap(device, dtype, 2, (int64_t[]){rows, columns}, data, &array, &error));
    return array;
}

static void check_arithmetic(as_device *device) {
    double values[] = {1, 4, 9};
    as_array *a = wrap(device, AS_F64, 1, 3, values);
    as_scalar dot;
    TRY(as_unary(a, AS_SQRT, a, NULL, &error));
    TRY(as_binary_scalar(a, a, AS_SUBTRACT, (as_scalar){1, 0}, NULL, &error));
    TRY(as_combine(a, 3, a, -1, a, NULL, &error));
    TRY(as_dot(&dot, a, a, NULL, &error));
    EXPECT(dot.re == 20 && dot.im == 0);
    as_bundle *diagonal = NULL;
    as_bundle *inverse = NULL;
    TRY(as_diagonal_create(a, &diagonal, &error));
    EXPECT(as_diagonal_inverse(diagonal, NULL, &inverse, &error) == AS_SINGULAR);
    TRY(as_diagonal_pseudo_inverse(diagonal, NULL, &inverse, &error));
    TRY(as_diagonal_apply(a, inverse, a, NULL, &error));
    EXPECT(values[0] == 0 && values[1] == 1 && values[2] == 1);
    as_bundle_release(inverse, NULL);
    as_bundle_release(diagonal, NULL);
    as_array_release(a, NULL);
}

static void check_spectrum(as_device *device) {
    double powers[6][3];
    as_array *plane = wrap(device, AS_F64, 6, 3, &powers[0][0]);
    as_spectrum spectrum;
    as_bundle *grid = NULL;
    TRY(as_spectrum_load("spectrum.txt", &spectrum, &error));
    TRY(as_grid_create(device, AS_F64, (as_grid_shape){6, 4, 3}, NULL, &grid, &error));
    TRY(as_spectrum_on_grid(plane, &spectrum, grid, NULL, &error));
    EXPECT(powers[0][0] == 0 && is_near(powers[1][0], 7.602801) && is_near(powers[2][1], 4.001001));
    as_spectrum_release(&spectrum);
    as_bundle_release(grid, NULL);
    as_array_release(plane, NULL);
}

/* A seed and an offset that were written down give the same numbers. */
static void check_random(as_device *device) {
    double numbers[2];
    as_array *pair = wrap(device, AS_F64, 1, 2, numbers);
    as_generator *generator = NULL;
    TRY(as_generator_create(device, &generator, &error));
    as_generator_seed(generator, 7, 5);
    TRY(as_random_fill(pair, AS_NORMAL, generator, NULL, &error));
    EXPECT(is_near(numbers[0], 0.0904495277) && is_near(numbers[1], 0.251915956));
    TRY(as_random_draw(numbers, AS_UNIFORM, generator, &error));
    EXPECT(is_near(numbers[0], 0.819669819));
    uint64_t seed = 0;
    uint64_t offset = 0;
    as_generator_get_state(generator, &seed, &offset);
    EXPECT(seed == 7 && offset == 8);
    as_generator_destroy(generator);
    as_array_release(pair, NULL);
}

/* A build may leave out FFTW and LAPACKE. */
static void check_libraries(as_device *device) {
    double modes[8] = {0};
    double solution[2] = {0};
    as_array *arrays[] = {wrap(device, AS_F64, 2, 2, (double[]){1, 2, 3, 4}),
                          wrap(device, AS_C128, 2, 2, modes), wrap(device, AS_F64, 2, 1, (double[]){5, 11}),
                          wrap(device, AS_F64, 2, 1, solution)};
    as_status status = as_rfft(arrays[1], arrays[0], NULL, &error);
    EXPECT(status == AS_UNAVAILABLE ||
           (status == AS_OK && modes[0] == 10 && modes[2] == -2 && modes[4] == -4));
    status = as_least_squares(arrays[3], arrays[0], arrays[2], NULL, &error);
    EXPECT(status == AS_UNAVAILABLE ||
           (status == AS_OK && is_near(solution[0], 1) && is_near(solution[1], 2)));
    for (int i = 0; i < 4; i++) {
        as_array_release(arrays[i], NULL);
    }
}

int main(void) {
    as_device *device = open_cpu();
    check_arithmetic(device);
    check_spectrum(device);
    check_random(device);
    check_libraries(device);
    as_device_close(device);
    return 0;
}
