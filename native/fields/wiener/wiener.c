/*
 * The data are d = M (s + n): a signal of covariance S, white noise of variance N, and a mask of 0 and 1.
 * The likeliest signal x solves (1/S + M/N) x = d/N. As S may be 0, this solves for u in x = R u, R =
 * sqrt(S):
 *
 *     (1 + R M R / N) u = R d / N
 *
 * by conjugate gradients, preconditioned by the exact inverse for no mask. The maps stay on the device, and
 * only scalar products come back. Nothing here depends on which device that is.
 */
#include "native/fields/wiener/wiener.h"

#include <math.h>
#include <stdlib.h>

#include "core/base/dtype.h"
#include "core/base/error.h"

/* A slanted band, such as a galaxy leaves, and round holes for bright sources. Sides run from 0 to 1. */
static bool is_observed(double x, double y) {
    static const double holes[][3] = {{0.18, 0.22, 0.05},  {0.25, 0.70, 0.03}, {0.42, 0.45, 0.02},
                                      {0.12, 0.52, 0.015}, {0.88, 0.30, 0.04}, {0.50, 0.12, 0.025}};
    for (size_t i = 0; i < AS_COUNT(holes); i++) {
        if (hypot(x - holes[i][0], y - holes[i][1]) < holes[i][2]) {
            return false;
        }
    }
    return fabs(x - 0.6 - 0.2 * y) > 0.03;
}

static as_status draw_mask(as_array *mask, as_grid_shape shape, as_error *error) {
    size_t bytes = (size_t)as_array_count(mask) * as_dtype_bytes(as_array_dtype(mask));
    void *host = malloc(bytes);
    if (!host) {
        return as_fail_memory(error);
    }
    for (int64_t x = 0; x < shape.nx; x++) {
        for (int64_t y = 0; y < shape.ny; y++) {
            bool seen = is_observed((double)x / (double)shape.nx, (double)y / (double)shape.ny);
            as_element_store(host, as_array_dtype(mask), x * shape.ny + y, seen);
        }
    }
    as_status status = as_array_upload(mask, host, bytes, NULL, error);
    free(host);
    return status;
}

static as_status dot(double *out, const as_array *a, const as_array *b, as_error *error) {
    as_scalar product = {0, 0};
    AS_TRY(as_dot(&product, a, b, NULL, error));
    *out = product.re;
    return AS_OK;
}

static as_status rms(double *out, const as_array *map, as_error *error) {
    AS_TRY(dot(out, map, map, error));
    *out = sqrt(*out / (double)as_array_count(map));
    return AS_OK;
}

static as_status observe(wiener *w, const wiener_options *options, as_error *error) {
    AS_TRY(as_simulate(w->signal, w->covariance, NULL, NULL, error));
    AS_TRY(rms(&w->signal_rms, w->signal, error));
    if (!(w->signal_rms > 0) || isinf(w->signal_rms)) {
        return as_fail(
            error, AS_INVALID_ARGUMENT, "",
            "the signal's rms is %g: the spectrum needs power at the grid's multipoles, from about "
            "%.4g to %.4g, and none below 0",
            w->signal_rms, 21600 / (options->shape.pixel_arcmin * (double)options->shape.nx),
            10800 / options->shape.pixel_arcmin);
    }
    w->noise_rms = options->noise_rms > 0 ? options->noise_rms : w->signal_rms / 2;
    AS_TRY(draw_mask(w->mask, options->shape, error));
    AS_TRY(as_random_fill(w->data, AS_NORMAL, NULL, NULL, error));
    return as_combine_weighted(w->data, w->mask, 1, w->signal, w->noise_rms, w->data, NULL, error);
}

/* A new diagonal like the covariance. `values` is lent. */
static as_status create_diagonal(const as_array *like, as_bundle **out, as_array **values, as_error *error) {
    AS_TRY(as_array_create(as_array_device(like), as_array_dtype(like), 2, as_array_dims(like), NULL, values,
                           error));
    as_status status = as_diagonal_create(*values, out, error);
    as_array_release(*values, NULL);
    return status;
}

static as_status create_operators(wiener *w, as_error *error) {
    const as_array *covariance = as_bundle_find(w->covariance, "values").array;
    as_array *values = NULL;
    AS_TRY(create_diagonal(covariance, &w->root, &values, error));
    AS_TRY(as_unary(values, AS_SQRT, covariance, NULL, error));

    AS_TRY(create_diagonal(covariance, &w->preconditioner, &values, error));
    AS_TRY(as_binary_scalar(values, covariance, AS_DIVIDE, (as_scalar){w->noise_rms * w->noise_rms, 0}, NULL,
                            error));
    AS_TRY(as_binary_scalar(values, values, AS_ADD, (as_scalar){1, 0}, NULL, error));
    return as_binary_scalar(values, values, AS_POWER, (as_scalar){-1, 0}, NULL, error);
}

/* out = (1 + R M R / N) u */
static as_status apply_system(const wiener *w, as_array *out, const as_array *u, as_error *error) {
    AS_TRY(as_filter(out, w->root, u, NULL, error));
    AS_TRY(as_binary(out, out, AS_MULTIPLY, w->mask, NULL, error));
    AS_TRY(as_filter(out, w->root, out, NULL, error));
    return as_combine(out, 1, u, 1 / (w->noise_rms * w->noise_rms), out, NULL, error);
}

/* `size` is the squared length of the residual under the preconditioner, before and after. */
static as_status iterate(wiener *w, double *size, as_error *error) {
    double curvature = 0;
    AS_TRY(apply_system(w, w->work, w->direction, error));
    AS_TRY(dot(&curvature, w->direction, w->work, error));
    double step = *size / curvature;
    AS_TRY(as_combine(w->solution, 1, w->solution, step, w->direction, NULL, error));
    AS_TRY(as_combine(w->residual, 1, w->residual, -step, w->work, NULL, error));

    double old_size = *size;
    AS_TRY(as_filter(w->work, w->preconditioner, w->residual, NULL, error));
    AS_TRY(dot(size, w->residual, w->work, error));
    return as_combine(w->direction, 1, w->work, *size / old_size, w->direction, NULL, error);
}

static as_status solve(wiener *w, const wiener_options *options, as_error *error) {
    as_scalar variance = {w->noise_rms * w->noise_rms, 0};
    AS_TRY(as_fill(w->solution, (as_scalar){0, 0}, NULL, error));
    AS_TRY(as_filter(w->residual, w->root, w->data, NULL, error));
    AS_TRY(as_binary_scalar(w->residual, w->residual, AS_DIVIDE, variance, NULL, error));
    AS_TRY(as_filter(w->direction, w->preconditioner, w->residual, NULL, error));
    double first_size = 0;
    AS_TRY(dot(&first_size, w->residual, w->direction, error));

    double size = first_size;
    w->relative_residual = first_size == 0 ? 0 : 1;
    while (w->relative_residual > options->tolerance && w->iterations < options->max_iterations) {
        AS_TRY(iterate(w, &size, error));
        w->relative_residual = sqrt(fabs(size / first_size));
        w->iterations++;
    }
    return as_filter(w->filtered, w->root, w->solution, NULL, error);
}

static as_status measure_error(const wiener *w, const as_array *map, double *out, as_error *error) {
    AS_TRY(as_binary(w->work, map, AS_SUBTRACT, w->signal, NULL, error));
    return rms(out, w->work, error);
}

#define MAPS(w)                                                                                              \
    {                                                                                                        \
        &(w)->signal, &(w)->mask, &(w)->data, &(w)->filtered, &(w)->solution, &(w)->residual,                \
            &(w)->direction, &(w)->work                                                                      \
    }

as_status wiener_run(wiener *w, as_device *device, const as_spectrum *spectrum, const wiener_options *options,
                     as_error *error) {
    AS_TRY(as_grid_create(device, options->dtype, options->shape, NULL, &w->grid, error));
    AS_TRY(as_covariance_create(spectrum, w->grid, NULL, &w->covariance, error));
    as_array **maps[] = MAPS(w);
    for (size_t i = 0; i < AS_COUNT(maps); i++) {
        int64_t dims[] = {options->shape.nx, options->shape.ny};
        AS_TRY(as_array_create(device, options->dtype, 2, dims, NULL, maps[i], error));
    }
    AS_TRY(observe(w, options, error));
    AS_TRY(create_operators(w, error));
    AS_TRY(solve(w, options, error));
    AS_TRY(measure_error(w, w->data, &w->data_error_rms, error));
    return measure_error(w, w->filtered, &w->filtered_error_rms, error);
}

void wiener_release(wiener *w) {
    as_array **maps[] = MAPS(w);
    for (size_t i = 0; i < AS_COUNT(maps); i++) {
        as_array_release(*maps[i], NULL);
    }
    as_bundle_release(w->grid, NULL);
    as_bundle_release(w->covariance, NULL);
    as_bundle_release(w->root, NULL);
    as_bundle_release(w->preconditioner, NULL);
}
