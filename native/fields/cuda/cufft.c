/* Transforms by cuFFT. A plan owns no work area: each run takes one from the pool, in stream order. */
#include "native/fields/cuda/vendor.h"

#ifdef AS_HAVE_CUFFT

#include <cufft.h>
#include <inttypes.h>

#include "native/fields/resource.h"

#define FUNCTIONS(X)                                                                                         \
    X(cufftCreate)                                                                                           \
    X(cufftDestroy)                                                                                          \
    X(cufftSetAutoAllocation)                                                                                \
    X(cufftMakePlanMany64)                                                                                   \
    X(cufftSetStream)                                                                                        \
    X(cufftSetWorkArea)                                                                                      \
    X(cufftExecR2C)                                                                                          \
    X(cufftExecC2R)                                                                                          \
    X(cufftExecD2Z)                                                                                          \
    X(cufftExecZ2D)
#define SYMBOL(name) AS_SYMBOL(struct cufft_functions, name)

static struct cufft_functions { FUNCTIONS(AS_VENDOR_MEMBER) } cufft;
static const as_symbol symbols[] = {FUNCTIONS(SYMBOL)};
static as_vendor vendor = {
    "cuFFT", AS_VENDOR_FILE("cufft", CUFFT_VER_MAJOR), symbols, AS_COUNT(symbols), &cufft, CUFFT_ALLOC_FAILED,
    false};

static as_status check(const as_call *call, cufftResult result, const char *verb, const as_transform *job) {
    return as_vendor_check(call, &vendor, (int)result,
                           "%s a transform of %s[%" PRId64 ", %" PRId64 ", %" PRId64 "]", verb,
                           as_dtype_name(job->dtype), job->batch, job->nx, job->ny);
}

static cufftType type_of(const as_transform *job) {
    if (job->dtype == AS_F32) {
        return job->is_inverse ? CUFFT_C2R : CUFFT_R2C;
    }
    return job->is_inverse ? CUFFT_Z2D : CUFFT_D2Z;
}

static cufftResult make_plan(cufftHandle plan, const as_transform *job, size_t *work_bytes) {
    long long sizes[] = {job->nx, job->ny};
    if (!job->row_pitch) {
        return cufft.cufftMakePlanMany64(plan, 2, sizes, NULL, 1, 0, NULL, 1, 0, type_of(job), job->batch,
                                         work_bytes);
    }
    long long in_pitch = job->is_inverse ? job->row_pitch : job->ny;
    long long out_pitch = job->is_inverse ? job->ny : job->row_pitch;
    return cufft.cufftMakePlanMany64(plan, 1, &sizes[1], &in_pitch, 1, in_pitch, &out_pitch, 1, out_pitch,
                                     type_of(job), job->batch * job->nx, work_bytes);
}

static as_status create_plan(const as_call *call, as_resource *plan, const void *job) {
    AS_TRY(as_vendor_open(&vendor, call->error));
    AS_TRY(check(call, cufft.cufftCreate(&plan->handle.number), "planning", job));
    cufftResult result = cufft.cufftSetAutoAllocation(plan->handle.number, 0);
    if (result == CUFFT_SUCCESS) {
        result = make_plan(plan->handle.number, job, &plan->work_bytes);
    }
    if (result != CUFFT_SUCCESS) {
        cufft.cufftDestroy(plan->handle.number);
    }
    return check(call, result, "planning", job);
}

static void destroy_plan(as_resource *plan) {
    if (as_vendors_are_alive()) {
        cufft.cufftDestroy(plan->handle.number);
    }
}

static cufftResult launch(cufftHandle plan, const as_transform *job) {
    switch (type_of(job)) {
    case CUFFT_R2C:
        return cufft.cufftExecR2C(plan, job->maps, job->planes);
    case CUFFT_C2R:
        return cufft.cufftExecC2R(plan, job->planes, job->maps);
    case CUFFT_D2Z:
        return cufft.cufftExecD2Z(plan, job->maps, job->planes);
    default:
        return cufft.cufftExecZ2D(plan, job->planes, job->maps);
    }
}

static as_status execute(const as_call *call, as_resource *plan, const void *job) {
    void *work = NULL;
    AS_TRY(as_device_allocate(call->device, plan->work_bytes, call->stream, &work, call->error));
    cufftResult result = cufft.cufftSetStream(plan->handle.number, call->stream);
    if (result == CUFFT_SUCCESS) {
        result = cufft.cufftSetWorkArea(plan->handle.number, work);
    }
    if (result == CUFFT_SUCCESS) {
        result = launch(plan->handle.number, job);
    }
    as_device_free(call->device, work, call->stream);
    return check(call, result, "running", job);
}

as_status as_cufft_transform(const as_call *call, const as_transform *transform) {
    static const as_resource_kind kind = {create_plan, destroy_plan};
    as_resource_key key = {
        {type_of(transform), transform->batch, transform->nx, transform->ny, transform->row_pitch}};
    return as_resource_use(call, &kind, key, execute, transform);
}

#else

as_status as_cufft_transform(const as_call *call, const as_transform *transform) {
    (void)transform;
    return as_vendor_left_out(call, "cuFFT");
}

#endif
