/* Simulating a masked, noisy map of the sky, and recovering the sky from it. */
#ifndef AS_WIENER_WIENER_H
#define AS_WIENER_WIENER_H

#include "anyshape/fields.h"

typedef struct wiener_options {
    as_grid_shape shape;
    as_dtype dtype;
    double noise_rms; /* for each pixel, in the map's unit. 0: half the signal's. */
    double tolerance; /* of the residual, relative to the first */
    uint64_t max_iterations;
} wiener_options;

/* Start from a zeroed one. wiener_release frees it, also after a failure. */
typedef struct wiener {
    as_array *signal, *mask, *data, *filtered;
    double signal_rms, noise_rms;
    double data_error_rms, filtered_error_rms; /* against the signal */
    double relative_residual;
    uint64_t iterations;

    as_bundle *grid, *covariance, *root, *preconditioner;
    as_array *solution, *residual, *direction, *work;
} wiener;

/* Draws from the device's default generator. */
as_status wiener_run(wiener *w, as_device *device, const as_spectrum *spectrum, const wiener_options *options,
                     as_error *error);
void wiener_release(wiener *w);

#endif
