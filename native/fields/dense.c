/* QR and least squares. Arrays are stored by rows and the libraries work by columns, so all is transposed. */
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>

#include "core/base/integer.h"
#include "native/fields/backend.h"
#include "native/fields/rank.h"

/* The arrays of a call: q and r for a factorisation, or x and b for a solve. */
typedef struct problem {
    const as_array *a, *b;
    as_array *q, *r, *x;
} problem;

static as_status transpose(const as_call *call, as_array out, as_array in, int64_t rows, int64_t columns,
                           int64_t pitch, bool zero_above) {
    as_transpose_arguments arguments = {
        as_elements_of(&out), as_elements_of(&in), rows, columns, pitch, zero_above};
    return rows > 0 && columns > 0 ? call->backend->transpose(call, &arguments) : AS_OK;
}

static as_array view_by_columns(const as_call *call, const as_dense *dense, void *data, int64_t columns) {
    return as_view(call, dense->dtype, dense->rows * columns, data);
}

static as_status run_step(const as_call *call, as_dense *dense, int step) {
    dense->step = step;
    return call->backend->dense(call, dense);
}

static as_status extract_r(const as_call *call, const as_dense *dense, const as_array *r) {
    as_array factors = view_by_columns(call, dense, dense->a, dense->columns);
    return transpose(call, *r, factors, dense->columns, as_min(dense->rows, dense->columns), dense->rows,
                     true);
}

static as_status check_rank(const as_call *call, const as_dense *dense, as_dtype given) {
    as_array *r = NULL;
    int64_t dims[] = {dense->columns, dense->columns};
    AS_TRY(as_array_create(call->device, AS_C128, 2, dims, call->stream, &r, call->error));
    double complex *host = malloc(r->bytes);
    as_status status = host ? extract_r(call, dense, r) : as_fail_memory(call->error);
    if (status == AS_OK) {
        status = as_array_download(r, host, r->bytes, call->stream, call->error);
    }
    if (status == AS_OK) {
        status = as_check_full_rank(host, dense->rows, dense->columns, given, call->error);
    }
    free(host);
    as_array_release(r, call->stream);
    return status;
}

static as_status finish_qr(const as_call *call, const problem *job, as_dense *dense) {
    int64_t reflectors = as_min(dense->rows, dense->columns);
    AS_TRY(extract_r(call, dense, job->r));
    AS_TRY(run_step(call, dense, AS_DENSE_FORM_Q));
    as_array q = view_by_columns(call, dense, dense->a, reflectors);
    return transpose(call, *job->q, q, reflectors, dense->rows, dense->rows, false);
}

static as_status finish_solve(const as_call *call, const problem *job, as_dense *dense) {
    AS_TRY(check_rank(call, dense, job->a->dtype));
    if (dense->sides == 0) {
        return AS_OK;
    }
    as_array sides = view_by_columns(call, dense, dense->b, dense->sides);
    AS_TRY(transpose(call, sides, *job->b, dense->rows, dense->sides, dense->sides, false));
    AS_TRY(run_step(call, dense, AS_DENSE_SOLVE));
    return transpose(call, *job->x, sides, dense->sides, dense->columns, dense->rows, false);
}

static as_status factor_and_finish(const as_call *call, const problem *job, as_dense *dense) {
    as_array factors = view_by_columns(call, dense, dense->a, dense->columns);
    AS_TRY(transpose(call, factors, *job->a, dense->rows, dense->columns, dense->columns, false));
    AS_TRY(run_step(call, dense, AS_DENSE_FACTOR));
    return job->b ? finish_solve(call, job, dense) : finish_qr(call, job, dense);
}

/*
 * In single precision, the sums down a long column lose so many digits that dependent columns cannot be told
 * from those of an ordinary fit. So least squares work in double precision.
 */
static as_dtype working_dtype(const problem *job) {
    if (!job->b) {
        return job->a->dtype;
    }
    return as_dtype_is_complex(job->a->dtype) ? AS_C128 : AS_F64;
}

static as_status run_once(const as_call *call, const problem *job) {
    const as_array *a = job->a;
    as_dense dense = {.dtype = working_dtype(job), .rows = (int)a->dims[0], .columns = (int)a->dims[1]};
    dense.sides = job->b ? (int)(job->b->count / dense.rows) : 0;
    void **buffers[] = {&dense.a, &dense.tau, &dense.b};
    int64_t counts[] = {a->count, dense.columns, job->b ? job->b->count : 0};
    as_status status = AS_OK;
    for (size_t i = 0; i < AS_COUNT(buffers) && status == AS_OK; i++) {
        size_t bytes = (size_t)counts[i] * as_dtype_bytes(dense.dtype);
        status = as_device_allocate(call->device, bytes, call->stream, buffers[i], call->error);
    }
    if (status == AS_OK) {
        status = factor_and_finish(call, job, &dense);
    }
    for (size_t i = 0; i < AS_COUNT(buffers); i++) {
        as_device_free(call->device, *buffers[i], call->stream);
    }
    return status;
}

static as_status run(const as_call *call, const problem *job) {
    if (job->a->count > INT_MAX || (job->b && job->b->count > INT_MAX)) {
        return as_fail(call->error, AS_LIMIT_EXCEEDED, "", "a dense matrix has fewer than 2^31 elements");
    }
    if (job->a->count == 0) {
        return AS_OK;
    }
    AS_RETURN_RETRYING(call, run_once(call, job));
}

static as_status begin(as_call *call, const as_array *a, as_stream stream, as_error *error) {
    AS_TRY(as_call_begin(call, a, "a", stream, error));
    if (!as_dtype_is_standard(a->dtype)) {
        return as_fail(error, AS_WRONG_TYPE, "a", "must be f32, f64, c64 or c128, not %s",
                       as_describe(a).text);
    }
    if (a->rank != 2) {
        return as_fail(error, AS_INVALID_ARGUMENT, "a", "must be a matrix, not %s", as_describe(a).text);
    }
    return AS_OK;
}

as_status as_qr(as_array *q, as_array *r, const as_array *a, as_stream stream, as_error *error) {
    as_call call;
    AS_TRY(begin(&call, a, stream, error));
    int64_t reflectors = as_min(a->dims[0], a->dims[1]);
    AS_TRY(as_call_expect(&call, q, "q", a->dtype, 2, (int64_t[]){a->dims[0], reflectors}));
    AS_TRY(as_call_expect(&call, r, "r", a->dtype, 2, (int64_t[]){reflectors, a->dims[1]}));
    if (as_arrays_overlap(q, r) || as_arrays_overlap(a, r)) {
        return as_fail(error, AS_INVALID_ARGUMENT, "r", "must not overlap `q` or `a`");
    }
    return run(&call, &(problem){.a = a, .q = q, .r = r});
}

as_status as_least_squares(as_array *x, const as_array *a, const as_array *b, as_stream stream,
                           as_error *error) {
    as_call call;
    AS_TRY(begin(&call, a, stream, error));
    AS_TRY(as_call_check(&call, b, "b"));
    int32_t rank = b->rank >= 2 ? 2 : 1;
    AS_TRY(as_call_expect(&call, b, "b", a->dtype, rank, (int64_t[]){a->dims[0], b->dims[1]}));
    AS_TRY(as_call_expect(&call, x, "x", a->dtype, rank, (int64_t[]){a->dims[1], b->dims[1]}));
    if (a->dims[0] < a->dims[1]) {
        return as_fail(error, AS_SINGULAR, "a",
                       "the rank is below %" PRId64 ": there are only %" PRId64 " rows", a->dims[1],
                       a->dims[0]);
    }
    return run(&call, &(problem){.a = a, .b = b, .x = x});
}
