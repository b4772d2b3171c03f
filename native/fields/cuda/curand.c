/* Random numbers by cuRAND. One cached generator serves all seeds, and is seeded again only when it must be.
 */
#include "native/fields/cuda/vendor.h"

#ifdef AS_HAVE_CURAND

#include <curand.h>
#include <inttypes.h>

#include "core/base/integer.h"
#include "native/fields/resource.h"

/* Philox gives numbers in fours, and cuRAND wants even counts, so it is only asked for whole groups. */
#define GROUP_COUNT 4

#define FUNCTIONS(X)                                                                                         \
    X(curandCreateGenerator)                                                                                 \
    X(curandDestroyGenerator)                                                                                \
    X(curandSetStream)                                                                                       \
    X(curandSetPseudoRandomGeneratorSeed)                                                                    \
    X(curandSetGeneratorOffset)                                                                              \
    X(curandGenerate)                                                                                        \
    X(curandGenerateUniform)                                                                                 \
    X(curandGenerateNormal)
#define SYMBOL(name) AS_SYMBOL(struct curand_functions, name)

static struct curand_functions { FUNCTIONS(AS_VENDOR_MEMBER) } curand;
static const as_symbol symbols[] = {FUNCTIONS(SYMBOL)};
static as_vendor vendor = {"cuRAND", AS_VENDOR_FILE("curand", CURAND_VER_MAJOR),
                           symbols,  AS_COUNT(symbols),
                           &curand,  CURAND_STATUS_ALLOCATION_FAILED,
                           false};

static as_status check(const as_call *call, curandStatus_t result, const char *verb, const as_draw *job) {
    return as_vendor_check(call, &vendor, (int)result, "%s %" PRId64 " numbers of %s", verb, job->count,
                           as_dtype_name(job->dtype));
}

static as_status create_generator(const as_call *call, as_resource *resource, const void *job) {
    AS_TRY(as_vendor_open(&vendor, call->error));
    curandGenerator_t generator = NULL;
    AS_TRY(check(call, curand.curandCreateGenerator(&generator, CURAND_RNG_PSEUDO_PHILOX4_32_10),
                 "making a generator for", job));
    resource->handle.pointer = generator;
    return AS_OK;
}

static void destroy_generator(as_resource *resource) {
    if (as_vendors_are_alive()) {
        curand.curandDestroyGenerator(resource->handle.pointer);
    }
}

/* cuRAND's own f64 numbers depend on how a draw is split, so each is made here from two of its words. */
static uint64_t words_per_number(const as_draw *job) {
    return job->dtype == AS_F64 ? 2 : 1;
}

static curandStatus_t generate(curandGenerator_t generator, const as_draw *job) {
    size_t word_count = (size_t)job->count * words_per_number(job);
    if (job->dtype == AS_F64) {
        return curand.curandGenerate(generator, job->out, word_count);
    }
    return job->distribution == AS_NORMAL ? curand.curandGenerateNormal(generator, job->out, word_count, 0, 1)
                                          : curand.curandGenerateUniform(generator, job->out, word_count);
}

static as_status seed_and_generate(const as_call *call, as_resource *resource, const void *draw) {
    const as_draw *job = draw;
    curandGenerator_t generator = resource->handle.pointer;
    uint64_t offset = job->offset * words_per_number(job);
    AS_TRY(check(call, curand.curandSetStream(generator, call->stream), "choosing a stream for", job));
    if (!resource->position.is_seeded || resource->position.seed != job->seed ||
        resource->position.offset != offset) {
        AS_TRY(check(call, curand.curandSetPseudoRandomGeneratorSeed(generator, job->seed), "seeding", job));
        AS_TRY(check(call, curand.curandSetGeneratorOffset(generator, offset), "seeding", job));
    }
    resource->position.is_seeded = true;
    resource->position.seed = job->seed;
    resource->position.offset = offset + (uint64_t)job->count * words_per_number(job);
    return check(call, generate(generator, job), "drawing", job);
}

static as_status draw_groups(const as_call *call, const as_draw *draw) {
    static const as_resource_kind kind = {create_generator, destroy_generator};
    AS_TRY(as_resource_use(call, &kind, (as_resource_key){{0}}, seed_and_generate, draw));
    as_widen_arguments words = {draw->out, draw->count / 2, draw->distribution == AS_NORMAL};
    return draw->dtype == AS_F64 ? as_cuda_widen(call, &words) : AS_OK;
}

as_status as_curand_draw(const as_call *call, const as_draw *draw) {
    size_t element_bytes = as_dtype_bytes(draw->dtype);
    size_t skipped = draw->offset % GROUP_COUNT;
    if (!skipped && draw->count % GROUP_COUNT == 0 &&
        (uintptr_t)draw->out % (GROUP_COUNT * element_bytes) == 0) {
        return draw_groups(call, draw);
    }
    as_device *device = call->device;
    as_draw whole = *draw;
    whole.offset -= skipped;
    whole.count = as_round_up(draw->count + (int64_t)skipped, GROUP_COUNT);
    AS_TRY(as_device_allocate(device, (size_t)whole.count * element_bytes, call->stream, &whole.out,
                              call->error));
    as_status status = draw_groups(call, &whole);
    if (status == AS_OK) {
        status = device->ops->copy(device, draw->out, (char *)whole.out + skipped * element_bytes,
                                   (size_t)draw->count * element_bytes, AS_COPY_ON_DEVICE, call->stream,
                                   call->error);
    }
    as_device_free(device, whole.out, call->stream);
    return status;
}

#else

as_status as_curand_draw(const as_call *call, const as_draw *draw) {
    (void)draw;
    return as_vendor_left_out(call, "cuRAND");
}

#endif
