/* Radial spectra on the half plane of a grid. Only the table is sent to the device. */
#include <inttypes.h>
#include <math.h>

#include "native/fields/backend.h"

static as_status check_row(const as_spectrum *spectrum, int64_t row, double scale, as_dtype dtype,
                           as_error *error) {
    double multipole = spectrum->multipoles[row];
    if (!isfinite(multipole) || (row > 0 && multipole <= spectrum->multipoles[row - 1])) {
        return as_fail(error, AS_INVALID_ARGUMENT, "spectrum",
                       "multipoles must be finite and strictly rising, but number %" PRId64 " is %g", row,
                       multipole);
    }
    double power = spectrum->powers[row];
    if (isfinite(power) && fabs(power) * scale > as_largest_finite(dtype)) {
        return as_fail(error, AS_LIMIT_EXCEEDED, "spectrum",
                       "the power %g at multipole %g becomes %g, which is too large for %s", power, multipole,
                       power * scale, as_dtype_name(dtype));
    }
    return AS_OK;
}

static as_status check_table(const as_spectrum *spectrum, double scale, as_dtype dtype, as_error *error) {
    AS_REQUIRE(spectrum, error);
    if (spectrum->count < 1) {
        return as_fail(error, AS_INVALID_ARGUMENT, "spectrum", "has no rows");
    }
    AS_REQUIRE(spectrum->multipoles, error);
    AS_REQUIRE(spectrum->powers, error);
    for (int64_t row = 0; row < spectrum->count; row++) {
        AS_TRY(check_row(spectrum, row, scale, dtype, error));
    }
    return AS_OK;
}

/* `table` has room for both columns. */
static as_status interpolate(const as_call *call, as_array *out, const as_spectrum *spectrum,
                             as_grid_shape shape, double scale, double *table) {
    size_t column_bytes = (size_t)spectrum->count * sizeof *table;
    double *powers = table + spectrum->count;
    AS_TRY(
        as_device_upload(call->device, table, spectrum->multipoles, column_bytes, call->stream, call->error));
    AS_TRY(as_device_upload(call->device, powers, spectrum->powers, column_bytes, call->stream, call->error));
    as_spectrum_arguments arguments = {
        .out = as_elements_of(out),
        .multipoles = table,
        .powers = powers,
        .count = spectrum->count,
        .nx = shape.nx,
        .ny = shape.ny,
        .step_x = as_grid_step(shape, shape.nx),
        .step_y = as_grid_step(shape, shape.ny),
        .scale = scale,
    };
    return call->backend->spectrum(call, &arguments);
}

static as_status spread(as_array *out, const as_spectrum *spectrum, as_grid_shape shape, double scale,
                        as_stream stream, as_error *error) {
    as_call call;
    AS_TRY(as_call_begin(&call, out, "out", stream, error));
    AS_TRY(as_call_expect(&call, out, "out", out->dtype, 2, (int64_t[]){shape.nx, shape.ny / 2 + 1}));
    AS_TRY(check_table(spectrum, scale, out->dtype, error));
    void *table = NULL;
    AS_TRY(
        as_device_allocate(call.device, 2 * (size_t)spectrum->count * sizeof(double), stream, &table, error));
    as_status status = interpolate(&call, out, spectrum, shape, scale, table);
    as_device_free(call.device, table, stream);
    return status;
}

as_status as_spectrum_on_grid(as_array *out, const as_spectrum *spectrum, const as_bundle *grid,
                              as_stream stream, as_error *error) {
    AS_TRY(as_check_bundle(grid, AS_GRID, "grid", error));
    return spread(out, spectrum, grid->header.grid, 1, stream, error);
}

as_status as_covariance_create(const as_spectrum *spectrum, const as_bundle *grid, as_stream stream,
                               as_bundle **out, as_error *error) {
    AS_REQUIRE(out, error);
    *out = NULL;
    AS_TRY(as_check_bundle(grid, AS_GRID, "grid", error));
    as_grid_shape shape = grid->header.grid;
    const as_array *lx = grid->members[0].array;
    as_array *values = NULL;
    AS_TRY(as_array_create(lx->device, lx->dtype, 2, (int64_t[]){shape.nx, shape.ny / 2 + 1}, stream, &values,
                           error));
    double side = as_grid_pixel_radians(shape);
    as_status status = spread(values, spectrum, shape, 1 / (side * side), stream, error);
    if (status == AS_OK) {
        status = as_diagonal_create(values, out, error);
    }
    as_array_release(values, stream);
    return status;
}
