/* Transforms by FFTW. Plans are estimated, not measured, so that results repeat from run to run. */
#include "native/fields/cpu/cpu.h"

#ifdef AS_HAVE_FFTW

#include <fftw3.h>

#include "native/fields/resource.h"
#include "native/system/lock.h"

/* Only running a plan is safe on several threads. */
static pthread_mutex_t planner_lock = PTHREAD_MUTEX_INITIALIZER;

/* A plan made for aligned arrays may use vector instructions, and serves no others. */
static bool is_aligned(const as_transform *job) {
    return fftw_alignment_of(job->maps) == 0 && fftw_alignment_of(job->planes) == 0;
}

static fftw_iodim64 axis_of(const as_transform *job, int64_t length, int64_t map_stride,
                            int64_t plane_stride) {
    return job->is_inverse ? (fftw_iodim64){length, plane_stride, map_stride}
                           : (fftw_iodim64){length, map_stride, plane_stride};
}

static void *make_plan(const as_transform *job) {
    int64_t width = job->ny / 2 + 1;
    fftw_iodim64 axes[] = {axis_of(job, job->nx, job->ny, width), axis_of(job, job->ny, 1, 1)};
    fftw_iodim64 batch = axis_of(job, job->batch, job->nx * job->ny, job->nx * width);
    unsigned flags = FFTW_ESTIMATE | (is_aligned(job) ? 0 : FFTW_UNALIGNED);
    if (job->dtype == AS_F32) {
        return job->is_inverse ? fftwf_plan_guru64_dft_c2r(2, axes, 1, &batch, job->planes, job->maps, flags)
                               : fftwf_plan_guru64_dft_r2c(2, axes, 1, &batch, job->maps, job->planes, flags);
    }
    return job->is_inverse ? fftw_plan_guru64_dft_c2r(2, axes, 1, &batch, job->planes, job->maps, flags)
                           : fftw_plan_guru64_dft_r2c(2, axes, 1, &batch, job->maps, job->planes, flags);
}

static as_status create_plan(const as_call *call, as_resource *plan, const void *job) {
    as_lock(&planner_lock);
    plan->handle.pointer = make_plan(job);
    as_unlock(&planner_lock);
    return plan->handle.pointer ? AS_OK
                                : as_fail(call->error, AS_UNSUPPORTED, "", "FFTW has no such transform");
}

static void destroy_plan(as_resource *plan) {
    as_lock(&planner_lock);
    if (plan->key.words[0] == AS_F32) {
        fftwf_destroy_plan(plan->handle.pointer);
    } else {
        fftw_destroy_plan(plan->handle.pointer);
    }
    as_unlock(&planner_lock);
}

static as_status execute(const as_call *call, as_resource *plan, const void *transform) {
    (void)call;
    const as_transform *job = transform;
    if (job->dtype == AS_F32 && job->is_inverse) {
        fftwf_execute_dft_c2r(plan->handle.pointer, job->planes, job->maps);
    } else if (job->dtype == AS_F32) {
        fftwf_execute_dft_r2c(plan->handle.pointer, job->maps, job->planes);
    } else if (job->is_inverse) {
        fftw_execute_dft_c2r(plan->handle.pointer, job->planes, job->maps);
    } else {
        fftw_execute_dft_r2c(plan->handle.pointer, job->maps, job->planes);
    }
    return AS_OK;
}

as_status as_fftw_transform(const as_call *call, const as_transform *transform) {
    static const as_resource_kind kind = {create_plan, destroy_plan};
    as_resource_key key = {{transform->dtype, transform->is_inverse, transform->batch, transform->nx,
                            transform->ny, is_aligned(transform)}};
    return as_resource_use(call, &kind, key, execute, transform);
}

#else

as_status as_fftw_transform(const as_call *call, const as_transform *transform) {
    (void)transform;
    return as_fail(call->error, AS_UNAVAILABLE, "FFTW",
                   "Fourier transforms on the CPU need FFTW, which this build of anyshape left out");
}

#endif
