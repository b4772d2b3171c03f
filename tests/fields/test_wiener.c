#include "native/fields/wiener/wiener.h"
#include "tests/arrays/helpers.h"
#include "tests/fields/dft.h"

/* The filtered map x must satisfy x = S M (d - x) / N, which the direct transform checks. */
TEST(the_example_solves_the_wiener_equation) {
    const as_spectrum spectrum = {3, (double[]){200, 1000, 4000}, (double[]){0.02, 0.002, 0}};
    const wiener_options options = {
        .shape = {40, 33, 2}, .dtype = AS_F64, .tolerance = 1e-10, .max_iterations = 500};
    const int64_t count = options.shape.nx * options.shape.ny;
    as_generator *generator = NULL;
    CHECK_OK(as_generator_default(test_device(), &generator, &test_error));
    as_generator_seed(generator, 1, 0);
    wiener w = {0};
    CHECK_OK(wiener_run(&w, test_device(), &spectrum, &options, &test_error));
    CHECK(w.iterations > 1 && w.iterations < options.max_iterations);
    CHECK(w.filtered_error_rms < 0.7 * w.data_error_rms);

    double complex *weighted = values_of(w.data);
    const double complex *mask = values_of(w.mask);
    const double complex *filtered = values_of(w.filtered);
    int64_t hidden = 0;
    for (int64_t i = 0; i < count; i++) {
        hidden += mask[i] == 0;
        weighted[i] = mask[i] * (weighted[i] - filtered[i]) / (w.noise_rms * w.noise_rms);
    }
    CHECK(hidden > count / 20);
    const double complex *covariance = values_of(as_bundle_find(w.covariance, "values").array);
    CHECK_VALUES(w.filtered, dft_filter(weighted, covariance, options.shape.nx, options.shape.ny), 1e-7);
    wiener_release(&w);
    release_all();
}
