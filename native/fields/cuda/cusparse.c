/* Products with compressed rows by cuSPARSE, with its algorithm that repeats bit for bit. */
#include "native/fields/cuda/vendor.h"

#ifdef AS_HAVE_CUSPARSE

#include <cusparse.h>
#include <inttypes.h>

#include "native/fields/resource.h"

#define FUNCTIONS(X)                                                                                         \
    X(cusparseCreate)                                                                                        \
    X(cusparseDestroy)                                                                                       \
    X(cusparseSetStream)                                                                                     \
    X(cusparseCreateConstCsr)                                                                                \
    X(cusparseCreateConstDnVec)                                                                              \
    X(cusparseCreateDnVec)                                                                                   \
    X(cusparseDestroySpMat)                                                                                  \
    X(cusparseDestroyDnVec)                                                                                  \
    X(cusparseSpMV_bufferSize)                                                                               \
    X(cusparseSpMV)
#define SYMBOL(name) AS_SYMBOL(struct cusparse_functions, name)

static struct cusparse_functions { FUNCTIONS(AS_VENDOR_MEMBER) } cusparse;
static const as_symbol symbols[] = {FUNCTIONS(SYMBOL)};
static as_vendor vendor = {"cuSPARSE", AS_VENDOR_FILE("cusparse", CUSPARSE_VER_MAJOR),
                           symbols,    AS_COUNT(symbols),
                           &cusparse,  CUSPARSE_STATUS_ALLOC_FAILED,
                           false};

typedef struct descriptors {
    cudaDataType type;
    cusparseConstSpMatDescr_t matrix;
    cusparseConstDnVecDescr_t x;
    cusparseDnVecDescr_t out;
} descriptors;

static as_status check(const as_call *call, cusparseStatus_t result, const as_sparse_product *job) {
    return as_vendor_check(call, &vendor, (int)result,
                           "multiplying by a %" PRId64 " by %" PRId64 " matrix with %" PRId64 " entries",
                           job->rows, job->columns, job->entries);
}

static as_status create_handle(const as_call *call, as_resource *resource, const void *job) {
    AS_TRY(as_vendor_open(&vendor, call->error));
    cusparseHandle_t handle = NULL;
    AS_TRY(check(call, cusparse.cusparseCreate(&handle), job));
    resource->handle.pointer = handle;
    return AS_OK;
}

static void destroy_handle(as_resource *resource) {
    if (as_vendors_are_alive()) {
        cusparse.cusparseDestroy(resource->handle.pointer);
    }
}

static as_status describe(const as_call *call, const as_sparse_product *job, descriptors *out) {
    static const cudaDataType types[] = {
        [AS_F32] = CUDA_R_32F, [AS_F64] = CUDA_R_64F, [AS_C64] = CUDA_C_32F, [AS_C128] = CUDA_C_64F};
    out->type = types[job->dtype];
    AS_TRY(check(call,
                 cusparse.cusparseCreateConstCsr(&out->matrix, job->rows, job->columns, job->entries,
                                                 job->offsets, job->indices, job->values, CUSPARSE_INDEX_64I,
                                                 CUSPARSE_INDEX_64I, CUSPARSE_INDEX_BASE_ZERO, out->type),
                 job));
    AS_TRY(check(call, cusparse.cusparseCreateConstDnVec(&out->x, job->columns, job->x, out->type), job));
    return check(call, cusparse.cusparseCreateDnVec(&out->out, job->rows, job->out, out->type), job);
}

static as_status multiply(const as_call *call, cusparseHandle_t handle, const as_sparse_product *job,
                          const descriptors *d) {
    /* Each of these constants also serves the real type of its precision, since the real part comes first. */
    static const cuComplex narrow_one = {1, 0};
    static const cuDoubleComplex wide_one = {1, 0};
    static const cuDoubleComplex zero = {0, 0};
    const void *one = as_dtype_is_wide(job->dtype) ? (const void *)&wide_one : &narrow_one;
    size_t work_bytes = 0;
    AS_TRY(check(call, cusparse.cusparseSetStream(handle, call->stream), job));
    AS_TRY(
        check(call,
              cusparse.cusparseSpMV_bufferSize(handle, CUSPARSE_OPERATION_NON_TRANSPOSE, one, d->matrix, d->x,
                                               &zero, d->out, d->type, CUSPARSE_SPMV_CSR_ALG2, &work_bytes),
              job));
    void *work = NULL;
    AS_TRY(as_device_allocate(call->device, work_bytes, call->stream, &work, call->error));
    cusparseStatus_t result =
        cusparse.cusparseSpMV(handle, CUSPARSE_OPERATION_NON_TRANSPOSE, one, d->matrix, d->x, &zero, d->out,
                              d->type, CUSPARSE_SPMV_CSR_ALG2, work);
    as_device_free(call->device, work, call->stream);
    return check(call, result, job);
}

static as_status describe_and_multiply(const as_call *call, as_resource *resource, const void *job) {
    descriptors d = {0};
    as_status status = describe(call, job, &d);
    if (status == AS_OK) {
        status = multiply(call, resource->handle.pointer, job, &d);
    }
    if (d.matrix) {
        cusparse.cusparseDestroySpMat(d.matrix);
    }
    if (d.x) {
        cusparse.cusparseDestroyDnVec(d.x);
    }
    if (d.out) {
        cusparse.cusparseDestroyDnVec(d.out);
    }
    return status;
}

as_status as_cusparse_product(const as_call *call, const as_sparse_product *product) {
    static const as_resource_kind kind = {create_handle, destroy_handle};
    return as_resource_use(call, &kind, (as_resource_key){{0}}, describe_and_multiply, product);
}

#else

as_status as_cusparse_product(const as_call *call, const as_sparse_product *product) {
    (void)product;
    return as_vendor_left_out(call, "cuSPARSE");
}

#endif
