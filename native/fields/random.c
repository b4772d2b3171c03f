/* Generators: a seed and an offset. The devices turn those into numbers. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#include "core/base/hash.h"
#include "native/fields/backend.h"
#include "native/fields/cpu/cpu.h"
#include "native/system/lock.h"

#define MAX_OFFSET ((uint64_t)1 << 62)

as_status as_generator_init(as_generator *generator, as_device *device, as_error *error) {
    *generator = (as_generator){.device = device};
    if (getentropy(&generator->seed, sizeof generator->seed) != 0) {
        return as_fail(error, AS_IO_ERROR, "", "the system gives no random seed: %s", strerror(errno));
    }
    pthread_mutex_init(&generator->lock, NULL);
    return AS_OK;
}

as_status as_generator_create(as_device *device, as_generator **out, as_error *error) {
    AS_REQUIRE(out, error);
    *out = NULL;
    AS_REQUIRE(device, error);
    as_generator *generator = malloc(sizeof *generator);
    if (!generator) {
        return as_fail_memory(error);
    }
    as_status status = as_generator_init(generator, device, error);
    if (status != AS_OK) {
        free(generator);
        return status;
    }
    *out = generator;
    return AS_OK;
}

as_status as_generator_default(as_device *device, as_generator **out, as_error *error) {
    AS_REQUIRE(out, error);
    *out = NULL;
    AS_REQUIRE(device, error);
    as_context *context = NULL;
    AS_TRY(as_context_get(device, &context, error));
    *out = &context->generator;
    return AS_OK;
}

void as_generator_destroy(as_generator *generator) {
    if (generator && !generator->is_default) {
        pthread_mutex_destroy(&generator->lock);
        free(generator);
    }
}

void as_generator_seed(as_generator *generator, uint64_t seed, uint64_t offset) {
    as_lock(&generator->lock);
    generator->seed = seed;
    generator->offset = offset;
    as_unlock(&generator->lock);
}

void as_generator_get_state(as_generator *generator, uint64_t *seed, uint64_t *offset) {
    as_lock(&generator->lock);
    *seed = generator->seed;
    *offset = generator->offset;
    as_unlock(&generator->lock);
}

/* Fills in the seed and the offset of a draw. The generator is locked. */
static as_status place_draw(const as_generator *generator, as_draw *draw, as_error *error) {
    if (draw->distribution != AS_NORMAL && draw->distribution != AS_UNIFORM) {
        return as_fail(error, AS_INVALID_ARGUMENT, "distribution", "%d is not an as_distribution",
                       (int)draw->distribution);
    }
    if (generator->offset > MAX_OFFSET - (uint64_t)draw->count) {
        return as_fail(error, AS_LIMIT_EXCEEDED, "generator", "the offset %" PRIu64 " would pass 2^62",
                       generator->offset);
    }
    /* Kinds use the bits at different rates, so on one sequence they would use some twice. as_mix(0) is 0. */
    uint64_t kind = 2 * (uint64_t)draw->distribution + (draw->dtype == AS_F64);
    draw->seed = generator->seed ^ as_mix(kind);
    draw->offset = generator->offset;
    return AS_OK;
}

static as_status draw_through_host(const as_call *call, as_draw draw, as_array *out) {
    draw.out = malloc(out->bytes);
    if (!draw.out) {
        return as_fail(call->error, AS_OUT_OF_MEMORY, "", "cannot allocate %zu bytes on the host",
                       out->bytes);
    }
    as_philox_draw(&draw);
    as_status status = as_array_upload(out, draw.out, out->bytes, call->stream, call->error);
    free(draw.out);
    return status;
}

static as_status fill_locked(const as_call *call, const as_generator *generator, as_distribution distribution,
                             as_array *out) {
    as_draw draw = {.distribution = distribution, .dtype = out->dtype, .count = out->count, .out = out->data};
    AS_TRY(place_draw(generator, &draw, call->error));
    if (draw.count == 0) {
        return AS_OK;
    }
    if (generator->device != call->device) {
        return draw_through_host(call, draw, out);
    }
    AS_RETURN_RETRYING(call, call->backend->draw(call, &draw));
}

as_status as_random_fill(as_array *out, as_distribution distribution, as_generator *generator,
                         as_stream stream, as_error *error) {
    as_call call;
    AS_TRY(as_call_begin(&call, out, "out", stream, error));
    if (out->dtype != AS_F32 && out->dtype != AS_F64) {
        return as_fail(error, AS_WRONG_TYPE, "out", "random numbers are f32 or f64, not %s",
                       as_describe(out).text);
    }
    generator = generator ? generator : &call.context->generator;
    if (generator->device != call.device && as_device_is_gpu(generator->device)) {
        return as_fail(error, AS_INVALID_ARGUMENT, "generator", "belongs to a GPU, and %s is not on it",
                       as_describe(out).text);
    }
    as_lock(&generator->lock);
    as_status status = fill_locked(&call, generator, distribution, out);
    if (status == AS_OK) {
        generator->offset += (uint64_t)out->count;
    }
    as_unlock(&generator->lock);
    return status;
}

as_status as_random_draw(double *out, as_distribution distribution, as_generator *generator,
                         as_error *error) {
    AS_REQUIRE(out, error);
    AS_REQUIRE(generator, error);
    as_draw draw = {.distribution = distribution, .dtype = AS_F64, .count = 1, .out = out};
    as_lock(&generator->lock);
    as_status status = place_draw(generator, &draw, error);
    if (status == AS_OK) {
        as_philox_draw(&draw);
        generator->offset++;
    }
    as_unlock(&generator->lock);
    return status;
}
