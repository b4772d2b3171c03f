/* Fourier transforms, and the filters and simulations that are made of them. Scratch comes from the pool. */
#include <limits.h>
#include <string.h>

#include "core/base/integer.h"
#include "native/fields/backend.h"

/* Complex rows of scratch start on a cache line of the GPU. */
#define ROW_ALIGNMENT 16

/* The type and shape of the half planes of `maps`, without data. */
static as_array planes_of(const as_array *maps) {
    as_array planes = {.device = maps->device, .rank = maps->rank};
    planes.dtype = maps->dtype == AS_F32 ? AS_C64 : AS_C128;
    memcpy(planes.dims, maps->dims, sizeof planes.dims);
    planes.dims[maps->rank - 1] = maps->dims[maps->rank - 1] / 2 + 1;
    return planes;
}

static as_status check_maps(const as_call *call, const as_array *maps, const char *name) {
    AS_TRY(as_call_check(call, maps, name));
    if (maps->dtype != AS_F32 && maps->dtype != AS_F64) {
        return as_fail(call->error, AS_WRONG_TYPE, name, "maps are f32 or f64, not %s",
                       as_describe(maps).text);
    }
    if (maps->rank < 2 || maps->dims[maps->rank - 2] < 1 || maps->dims[maps->rank - 1] < 1) {
        return as_fail(call->error, AS_INVALID_ARGUMENT, name, "%s must end in two dimensions of at least 1",
                       as_describe(maps).text);
    }
    if (as_array_is_on_gpu(maps) && (uintptr_t)maps->data % (2 * as_dtype_bytes(maps->dtype)) != 0) {
        return as_fail(call->error, AS_INVALID_ARGUMENT, name, "cuFFT needs maps aligned to two elements");
    }
    return AS_OK;
}

static as_status check_pair(const as_call *call, const as_array *maps, const char *maps_name,
                            const as_array *planes, const char *planes_name) {
    AS_TRY(check_maps(call, maps, maps_name));
    as_array wanted = planes_of(maps);
    AS_TRY(as_call_expect(call, planes, planes_name, wanted.dtype, wanted.rank, wanted.dims));
    if (as_arrays_overlap(maps, planes)) {
        return as_fail(call->error, AS_INVALID_ARGUMENT, "out", "must not overlap the input");
    }
    return AS_OK;
}

static as_transform forward_of(const as_array *maps, void *planes) {
    int64_t nx = maps->dims[maps->rank - 2];
    int64_t ny = maps->dims[maps->rank - 1];
    return (as_transform){.dtype = maps->dtype,
                          .batch = maps->count / (nx * ny),
                          .nx = nx,
                          .ny = ny,
                          .maps = maps->data,
                          .planes = planes};
}

static as_transform inverse_of(as_array *maps, void *planes) {
    as_transform transform = forward_of(maps, planes);
    transform.is_inverse = true;
    return transform;
}

static double inverse_scale(const as_transform *transform) {
    return 1 / ((double)transform->nx * (double)transform->ny);
}

as_status as_rfft(as_array *out, const as_array *maps, as_stream stream, as_error *error) {
    as_call call;
    AS_TRY(as_call_begin(&call, maps, "maps", stream, error));
    AS_TRY(check_pair(&call, maps, "maps", out, "out"));
    if (maps->count == 0) {
        return AS_OK;
    }
    as_transform forward = forward_of(maps, out->data);
    AS_RETURN_RETRYING(&call, call.backend->transform(&call, &forward));
}

/* The libraries overwrite the input of an inverse. The copy that spares it also does the scaling. */
static as_status invert_copy(const as_call *call, as_array *out, const as_array *planes) {
    as_array *scratch = NULL;
    AS_TRY(
        as_array_create(call->device, planes->dtype, 1, &planes->count, call->stream, &scratch, call->error));
    as_transform inverse = inverse_of(out, scratch->data);
    as_status status = as_run_map(call, scratch, AS_MAP_SCALE, inverse_scale(&inverse), planes, NULL);
    if (status == AS_OK) {
        status = call->backend->transform(call, &inverse);
    }
    as_array_release(scratch, call->stream);
    return status;
}

as_status as_irfft(as_array *out, const as_array *half_planes, as_stream stream, as_error *error) {
    as_call call;
    AS_TRY(as_call_begin(&call, out, "out", stream, error));
    AS_TRY(check_pair(&call, out, "out", half_planes, "half_planes"));
    if (out->count == 0) {
        return AS_OK;
    }
    AS_RETURN_RETRYING(&call, invert_copy(&call, out, half_planes));
}

typedef struct filter {
    as_array *out;
    const as_array *maps, *factors;
    as_map_op op; /* AS_MAP_MULTIPLY or AS_MAP_COLOUR */
} filter;

/* The pitch of complex rows if one kernel can do all the work along x, else 0. */
static int64_t fused_row_pitch(const as_call *call, const filter *job, const as_transform *forward) {
    int64_t pitch = as_round_up(forward->ny / 2 + 1, ROW_ALIGNMENT);
    bool can_fuse = call->backend->can_filter_columns &&
                    call->backend->can_filter_columns(call, forward->nx) && forward->dtype == AS_F32 &&
                    job->factors->dtype == AS_F32 && job->factors->rank == 2 &&
                    forward->ny >= 2 * ROW_ALIGNMENT && forward->batch * pitch <= INT_MAX;
    return can_fuse ? pitch : 0;
}

static as_status apply_factors(const as_call *call, const filter *job, const as_transform *forward,
                               as_array *planes) {
    if (!forward->row_pitch) {
        return as_run_map(call, planes, job->op, inverse_scale(forward), planes, job->factors);
    }
    as_columns_arguments columns = {
        .planes = planes->data,
        .factors = job->factors->data,
        .width = (int)(forward->ny / 2 + 1),
        .pitch = (int)forward->row_pitch,
        .takes_root = job->op == AS_MAP_COLOUR,
        .scale = (float)inverse_scale(forward),
    };
    return call->backend->filter_columns(call, forward->batch, forward->nx, &columns);
}

static as_status multiply_modes_once(const as_call *call, const filter *job, const as_transform *forward,
                                     as_array *planes) {
    AS_TRY(call->backend->transform(call, forward));
    return apply_factors(call, job, forward, planes);
}

static as_status multiply_modes(const as_call *call, const filter *job, const as_transform *forward,
                                as_array *planes) {
    AS_RETURN_RETRYING(call, multiply_modes_once(call, job, forward, planes));
}

static as_status run_filter(const as_call *call, const filter *job) {
    if (job->out->count == 0) {
        return AS_OK;
    }
    as_transform forward = forward_of(job->maps, NULL);
    forward.row_pitch = fused_row_pitch(call, job, &forward);
    int64_t dims[] = {forward.batch, forward.nx, forward.row_pitch ? forward.row_pitch : forward.ny / 2 + 1};
    as_array *planes = NULL;
    AS_TRY(as_array_create(call->device, planes_of(job->maps).dtype, 3, dims, call->stream, &planes,
                           call->error));
    forward.planes = planes->data;
    as_transform inverse = inverse_of(job->out, planes->data);
    inverse.row_pitch = forward.row_pitch;

    as_status status = multiply_modes(call, job, &forward, planes);
    if (status == AS_OK) {
        /* This is not tried again: it overwrites the planes, and the maps too if they are `out`. */
        status = call->backend->transform(call, &inverse);
    }
    as_array_release(planes, call->stream);
    return status;
}

/* Checks `out` and the diagonal, and gives its values. */
static as_status begin_filter(as_call *call, as_array *out, const as_bundle *diagonal, const char *name,
                              const as_array **factors, as_stream stream, as_error *error) {
    AS_TRY(as_check_bundle(diagonal, AS_DIAGONAL, name, error));
    AS_TRY(as_call_begin(call, out, "out", stream, error));
    AS_TRY(check_maps(call, out, "out"));
    *factors = diagonal->members[AS_VALUES].array;
    as_array planes = planes_of(out);
    return as_check_repeats(call, *factors, name, &planes);
}

as_status as_filter(as_array *out, const as_bundle *diagonal, const as_array *maps, as_stream stream,
                    as_error *error) {
    as_call call;
    filter job = {.out = out, .maps = maps, .op = AS_MAP_MULTIPLY};
    AS_TRY(begin_filter(&call, out, diagonal, "diagonal", &job.factors, stream, error));
    AS_TRY(as_call_expect(&call, maps, "maps", out->dtype, out->rank, out->dims));
    AS_TRY(check_maps(&call, maps, "maps"));
    return run_filter(&call, &job);
}

as_status as_simulate(as_array *out, const as_bundle *covariance, as_generator *generator, as_stream stream,
                      as_error *error) {
    as_call call;
    filter job = {.out = out, .maps = out, .op = AS_MAP_COLOUR};
    AS_TRY(begin_filter(&call, out, covariance, "covariance", &job.factors, stream, error));
    if (as_dtype_is_complex(job.factors->dtype)) {
        return as_fail(error, AS_WRONG_TYPE, "covariance", "must be real, not %s",
                       as_describe(job.factors).text);
    }
    if (as_arrays_overlap(out, job.factors)) {
        return as_fail(error, AS_INVALID_ARGUMENT, "out", "must not overlap the covariance");
    }
    AS_TRY(as_random_fill(out, AS_NORMAL, generator, stream, error));
    return run_filter(&call, &job);
}
