/* QR by cuSOLVER, and the triangular solve by the cuBLAS that comes with it. */
#include "native/fields/cuda/vendor.h"

#ifdef AS_HAVE_CUSOLVER

#include <cublas_v2.h>
#include <cusolverDn.h>

#include "core/base/integer.h"
#include "native/fields/resource.h"

/*
 * Room for cuSOLVER's `info` before the workspace. It is never read, since for these routines the returned
 * status says the same.
 */
#define INFO_BYTES 256

#define FOUR_TYPES(X, real, complex)                                                                         \
    X(cusolverDnS##real) X(cusolverDnD##real) X(cusolverDnC##complex) X(cusolverDnZ##complex)
#define SOLVER_FUNCTIONS(X)                                                                                  \
    X(cusolverDnCreate)                                                                                      \
    X(cusolverDnDestroy)                                                                                     \
    X(cusolverDnSetStream)                                                                                   \
    FOUR_TYPES(X, geqrf_bufferSize, geqrf_bufferSize)                                                        \
    FOUR_TYPES(X, geqrf, geqrf)                                                                              \
    FOUR_TYPES(X, orgqr_bufferSize, ungqr_bufferSize)                                                        \
    FOUR_TYPES(X, orgqr, ungqr)                                                                              \
    FOUR_TYPES(X, ormqr_bufferSize, unmqr_bufferSize)                                                        \
    FOUR_TYPES(X, ormqr, unmqr)
#define BLAS_FUNCTIONS(X)                                                                                    \
    X(cublasCreate)                                                                                          \
    X(cublasDestroy)                                                                                         \
    X(cublasSetStream)                                                                                       \
    X(cublasStrsm)                                                                                           \
    X(cublasDtrsm)                                                                                           \
    X(cublasCtrsm)                                                                                           \
    X(cublasZtrsm)
#define SOLVER_SYMBOL(name) AS_SYMBOL(struct solver_functions, name)
#define BLAS_SYMBOL(name) AS_SYMBOL(struct blas_functions, name)

static struct solver_functions { SOLVER_FUNCTIONS(AS_VENDOR_MEMBER) } solver;
static struct blas_functions { BLAS_FUNCTIONS(AS_VENDOR_MEMBER) } blas;
static const as_symbol solver_symbols[] = {SOLVER_FUNCTIONS(SOLVER_SYMBOL)};
static const as_symbol blas_symbols[] = {BLAS_FUNCTIONS(BLAS_SYMBOL)};
static as_vendor solver_vendor = {"cuSOLVER",     AS_VENDOR_FILE("cusolver", CUSOLVER_VER_MAJOR),
                                  solver_symbols, AS_COUNT(solver_symbols),
                                  &solver,        CUSOLVER_STATUS_ALLOC_FAILED,
                                  false};
static as_vendor blas_vendor = {"cuBLAS",     AS_VENDOR_FILE("cublas", CUBLAS_VER_MAJOR),
                                blas_symbols, AS_COUNT(blas_symbols),
                                &blas,        CUBLAS_STATUS_ALLOC_FAILED,
                                false};

#define SOLVER_CALL(job, real, complex, ...)                                                                 \
    AS_BY_TYPE((job)->dtype, solver.cusolverDnS##real, solver.cusolverDnD##real,                             \
               solver.cusolverDnC##complex, solver.cusolverDnZ##complex, __VA_ARGS__)

static as_status check(const as_call *call, const as_vendor *vendor, int result, const as_dense *job) {
    return as_vendor_check(call, vendor, result, "working on a matrix %s[%d, %d]", as_dtype_name(job->dtype),
                           job->rows, job->columns);
}

static as_status create_solver(const as_call *call, as_resource *resource, const void *job) {
    AS_TRY(as_vendor_open(&blas_vendor, call->error));
    AS_TRY(as_vendor_open(&solver_vendor, call->error));
    cusolverDnHandle_t handle = NULL;
    AS_TRY(check(call, &solver_vendor, (int)solver.cusolverDnCreate(&handle), job));
    resource->handle.pointer = handle;
    return AS_OK;
}

static void destroy_solver(as_resource *resource) {
    if (as_vendors_are_alive()) {
        solver.cusolverDnDestroy(resource->handle.pointer);
    }
}

static as_status create_blas(const as_call *call, as_resource *resource, const void *job) {
    AS_TRY(as_vendor_open(&blas_vendor, call->error));
    cublasHandle_t handle = NULL;
    AS_TRY(check(call, &blas_vendor, (int)blas.cublasCreate(&handle), job));
    resource->handle.pointer = handle;
    return AS_OK;
}

static void destroy_blas(as_resource *resource) {
    if (as_vendors_are_alive()) {
        blas.cublasDestroy(resource->handle.pointer);
    }
}

static cublasOperation_t adjoint_of(const as_dense *job) {
    return as_dtype_is_complex(job->dtype) ? CUBLAS_OP_C : CUBLAS_OP_T;
}

static cusolverStatus_t measure_step(cusolverDnHandle_t handle, const as_dense *job, int *work_count) {
    const int m = job->rows;
    const int k = (int)as_min(m, job->columns);
    switch (job->step) {
    case AS_DENSE_FACTOR:
        return SOLVER_CALL(job, geqrf_bufferSize, geqrf_bufferSize, handle, m, job->columns, job->a, m,
                           work_count);
    case AS_DENSE_FORM_Q:
        return SOLVER_CALL(job, orgqr_bufferSize, ungqr_bufferSize, handle, m, k, k, job->a, m, job->tau,
                           work_count);
    default:
        return SOLVER_CALL(job, ormqr_bufferSize, unmqr_bufferSize, handle, CUBLAS_SIDE_LEFT, adjoint_of(job),
                           m, job->sides, k, job->a, m, job->tau, job->b, m, work_count);
    }
}

static cusolverStatus_t launch_step(cusolverDnHandle_t handle, const as_dense *job, void *work,
                                    int work_count, int *info) {
    const int m = job->rows;
    const int k = (int)as_min(m, job->columns);
    switch (job->step) {
    case AS_DENSE_FACTOR:
        return SOLVER_CALL(job, geqrf, geqrf, handle, m, job->columns, job->a, m, job->tau, work, work_count,
                           info);
    case AS_DENSE_FORM_Q:
        return SOLVER_CALL(job, orgqr, ungqr, handle, m, k, k, job->a, m, job->tau, work, work_count, info);
    default:
        return SOLVER_CALL(job, ormqr, unmqr, handle, CUBLAS_SIDE_LEFT, adjoint_of(job), m, job->sides, k,
                           job->a, m, job->tau, job->b, m, work, work_count, info);
    }
}

static as_status run_step(const as_call *call, as_resource *resource, const void *dense) {
    const as_dense *job = dense;
    cusolverDnHandle_t handle = resource->handle.pointer;
    int work_count = 0;
    AS_TRY(check(call, &solver_vendor, (int)solver.cusolverDnSetStream(handle, call->stream), job));
    AS_TRY(check(call, &solver_vendor, (int)measure_step(handle, job, &work_count), job));
    void *memory = NULL;
    size_t bytes = INFO_BYTES + (size_t)work_count * as_dtype_bytes(job->dtype);
    AS_TRY(as_device_allocate(call->device, bytes, call->stream, &memory, call->error));
    cusolverStatus_t result = launch_step(handle, job, (char *)memory + INFO_BYTES, work_count, memory);
    as_device_free(call->device, memory, call->stream);
    return check(call, &solver_vendor, (int)result, job);
}

static as_status solve_triangle(const as_call *call, as_resource *resource, const void *dense) {
    static const cuComplex narrow_one = {1, 0};
    static const cuDoubleComplex wide_one = {1, 0};
    const as_dense *job = dense;
    const void *one = as_dtype_is_wide(job->dtype) ? (const void *)&wide_one : &narrow_one;
    cublasHandle_t handle = resource->handle.pointer;
    AS_TRY(check(call, &blas_vendor, (int)blas.cublasSetStream(handle, call->stream), job));
    cublasStatus_t result =
        AS_BY_TYPE(job->dtype, blas.cublasStrsm, blas.cublasDtrsm, blas.cublasCtrsm, blas.cublasZtrsm, handle,
                   CUBLAS_SIDE_LEFT, CUBLAS_FILL_MODE_UPPER, CUBLAS_OP_N, CUBLAS_DIAG_NON_UNIT, job->columns,
                   job->sides, one, job->a, job->rows, job->b, job->rows);
    return check(call, &blas_vendor, (int)result, job);
}

as_status as_cusolver_dense(const as_call *call, const as_dense *dense) {
    static const as_resource_kind solver_kind = {create_solver, destroy_solver};
    static const as_resource_kind blas_kind = {create_blas, destroy_blas};
    AS_TRY(as_resource_use(call, &solver_kind, (as_resource_key){{0}}, run_step, dense));
    if (dense->step != AS_DENSE_SOLVE) {
        return AS_OK;
    }
    return as_resource_use(call, &blas_kind, (as_resource_key){{0}}, solve_triangle, dense);
}

#else

as_status as_cusolver_dense(const as_call *call, const as_dense *dense) {
    (void)dense;
    return as_vendor_left_out(call, "cuSOLVER");
}

#endif
