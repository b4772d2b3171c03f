/* QR by LAPACKE. Its routines that take a workspace never allocate, so they have no failure to print. */
#include "native/fields/cpu/cpu.h"

#ifdef AS_HAVE_LAPACKE

#include <lapacke.h>
#include <limits.h>

#include "core/base/integer.h"

/* A workspace of this many elements for each column, and one such square, allows LAPACK's blocked methods. */
#define BLOCK_COLUMNS 65

static lapack_int solve(const as_dense *job, void *work, lapack_int work_count) {
    const int m = job->rows;
    const int n = job->columns;
    char adjoint = as_dtype_is_complex(job->dtype) ? 'C' : 'T';
    lapack_int info = AS_BY_TYPE(job->dtype, LAPACKE_sormqr_work, LAPACKE_dormqr_work, LAPACKE_cunmqr_work,
                                 LAPACKE_zunmqr_work, LAPACK_COL_MAJOR, 'L', adjoint, m, job->sides, n,
                                 job->a, m, job->tau, job->b, m, work, work_count);
    if (info != 0) {
        return info;
    }
    return AS_BY_TYPE(job->dtype, LAPACKE_strtrs_work, LAPACKE_dtrtrs_work, LAPACKE_ctrtrs_work,
                      LAPACKE_ztrtrs_work, LAPACK_COL_MAJOR, 'U', 'N', 'N', n, job->sides, job->a, m, job->b,
                      m);
}

static lapack_int run_step(const as_dense *job, void *work, lapack_int work_count) {
    const int m = job->rows;
    const int k = (int)as_min(m, job->columns);
    switch (job->step) {
    case AS_DENSE_FACTOR:
        return AS_BY_TYPE(job->dtype, LAPACKE_sgeqrf_work, LAPACKE_dgeqrf_work, LAPACKE_cgeqrf_work,
                          LAPACKE_zgeqrf_work, LAPACK_COL_MAJOR, m, job->columns, job->a, m, job->tau, work,
                          work_count);
    case AS_DENSE_FORM_Q:
        return AS_BY_TYPE(job->dtype, LAPACKE_sorgqr_work, LAPACKE_dorgqr_work, LAPACKE_cungqr_work,
                          LAPACKE_zungqr_work, LAPACK_COL_MAJOR, m, k, k, job->a, m, job->tau, work,
                          work_count);
    default:
        return solve(job, work, work_count);
    }
}

as_status as_lapack_dense(const as_call *call, const as_dense *dense) {
    int64_t work_count =
        as_min((as_max(dense->columns, dense->sides) + BLOCK_COLUMNS) * BLOCK_COLUMNS, INT_MAX);
    void *work = NULL;
    AS_TRY(as_device_allocate(call->device, (size_t)work_count * as_dtype_bytes(dense->dtype), call->stream,
                              &work, call->error));
    lapack_int info = run_step(dense, work, (lapack_int)work_count);
    as_device_free(call->device, work, call->stream);
    return info == 0 ? AS_OK : as_fail(call->error, AS_DEVICE_ERROR, "", "LAPACK failed with %d", (int)info);
}

#else

as_status as_lapack_dense(const as_call *call, const as_dense *dense) {
    (void)dense;
    return as_fail(call->error, AS_UNAVAILABLE, "LAPACKE",
                   "QR and least squares on the CPU need LAPACKE, which this build of anyshape left out");
}

#endif
