/* Plans and scratch: reused, bounded, reclaimed, and safe on several streams. A plan shows as its event. */
#include <pthread.h>

#include "anyshape/fields.h"
#include "tests/arrays/helpers.h"
#include "tests/support/spy.h"

static as_bundle *constant_diagonal(double value, int64_t nx, int64_t ny) {
    as_array *values = blank_array(AS_F32, SHAPE(nx, ny / 2 + 1));
    CHECK_OK(as_fill(values, (as_scalar){value, 0}, NULL, &test_error));
    CHECK_OK(as_device_finish(test_device(), NULL, &test_error));
    return diagonal_of(values);
}

TEST(later_steps_neither_allocate_nor_touch_the_host) {
    static const int64_t sides[] = {256, 90};
    for (size_t i = 0; i < AS_COUNT(sides); i++) {
        int64_t side = sides[i];
        as_bundle *diagonal = constant_diagonal(2, side, side);
        as_array *signal = blank_array(AS_F32, SHAPE(side, side));
        as_array *data = blank_array(AS_F32, SHAPE(side, side));
        as_array *plane = blank_array(AS_C64, SHAPE(side, side / 2 + 1));
        for (int step = 0; step < 3; step++) {
            spy_start();
            CHECK_OK(as_simulate(signal, diagonal, NULL, NULL, &test_error));
            CHECK_OK(as_random_fill(data, AS_NORMAL, NULL, NULL, &test_error));
            CHECK_OK(as_combine(data, 1, signal, 0.5, data, NULL, &test_error));
            CHECK_OK(as_filter(data, diagonal, data, NULL, &test_error));
            CHECK_OK(as_rfft(plane, data, NULL, &test_error));
            CHECK_OK(as_irfft(data, plane, NULL, &test_error));
            spy_stop();
            CHECK_INT(spy.host_copies, 0);
            CHECK(step == 0 ? spy.events_created > 0 : spy.events_created + spy.allocations == 0);
        }
        release_all();
    }
}

TEST(plans_are_bounded_and_reclaimed) {
    as_array *map = random_array(AS_F32, SHAPE(1024));
    as_array *plane = blank_array(AS_C64, SHAPE(1024));
    as_device_reclaim(test_device());
    spy_start();
    for (int64_t batch = 1; batch <= 48; batch++) {
        as_array *views[2];
        CHECK_OK(as_array_wrap(test_device(), AS_F32, SHAPE(batch, 4, 4), as_array_data(map), &views[0],
                               &test_error));
        CHECK_OK(as_array_wrap(test_device(), AS_C64, SHAPE(batch, 4, 3), as_array_data(plane), &views[1],
                               &test_error));
        CHECK_OK(as_rfft(keep_array(views[1]), keep_array(views[0]), NULL, &test_error));
    }
    CHECK(spy.events_created >= 48);
    CHECK_INT(spy.events_destroyed, 48 - 32);
    as_device_reclaim(test_device());
    CHECK_INT(spy.events_destroyed, spy.events_created);
    spy_stop();
    release_all();
}

TEST(a_capped_pool_recovers_or_names_the_size) {
    as_device *device = test_device();
    as_array *map = random_array(AS_F32, SHAPE(128, 128));
    as_array *back = blank_array(AS_F32, SHAPE(128, 128));
    as_array *plane = blank_array(AS_C64, SHAPE(128, 65));
    CHECK_OK(as_rfft(plane, map, NULL, &test_error));
    as_device_reclaim(device);

    as_device_set_memory_limit(device, memory_stats().used_bytes + 1000);
    CHECK_STATUS(as_irfft(back, plane, NULL, &test_error), AS_OUT_OF_MEMORY);
    CHECK_CONTAINS(test_error.message, "cannot allocate 66560 bytes");

    /* Cached memory takes all the room, in a block too large to serve. */
    const size_t room_bytes = 1 << 20;
    void *filler = NULL;
    as_device_set_memory_limit(device, memory_stats().used_bytes + room_bytes);
    CHECK_OK(as_device_allocate(device, room_bytes, NULL, &filler, &test_error));
    as_device_free(device, filler, NULL);
    uint64_t reclaims = memory_stats().reclaims;
    CHECK_OK(as_irfft(back, plane, NULL, &test_error));
    CHECK_INT(memory_stats().reclaims - reclaims, 1);
    CHECK_VALUES(back, values_of(map), 1e-5);
    as_device_set_memory_limit(device, 0);
    release_all();
}

/* A second try must not filter what the first has already written. */
TEST(a_filter_in_place_survives_any_one_failure) {
    refusal *faults[] = {&spy.refuse_events, &spy.refuse_allocations, &spy.refuse_records};
    as_bundle *diagonal = constant_diagonal(-1, 30, 20);
    for (size_t kind = 0; kind < AS_COUNT(faults); kind++) {
        for (int attempt = 0; attempt < 6; attempt++) {
            check_context("fault %zu, attempt %d", kind, attempt);
            as_array *map = random_array(AS_F32, SHAPE(30, 20));
            double complex *want = values_of(map);
            for (int i = 0; i < 600; i++) {
                want[i] = -want[i];
            }
            as_device_reclaim(test_device());
            spy_start();
            faults[kind]->after = attempt;
            faults[kind]->times = 1;
            CHECK_OK(as_filter(map, diagonal, map, NULL, &test_error));
            spy_stop();
            CHECK(attempt > 0 || faults[kind]->refused == 1);
            CHECK_VALUES(map, want, 1e-5);
        }
    }
    release_all();
}

enum {
    WORKERS = 3,
    ROUNDS = 20,
    SIDE = 256
};

typedef struct worker {
    as_array *map, *plane;
    as_bundle *identity;
    bool reclaims;
} worker;

static void *transform_back_and_forth(void *context) {
    const worker *w = context;
    as_device *device = test_device();
    as_stream stream = NULL;
    CHECK_OK(device->ops->stream_create(device, &stream, &test_error));
    for (int round = 0; round < ROUNDS; round++) {
        CHECK_OK(as_rfft(w->plane, w->map, stream, &test_error));
        CHECK_OK(as_irfft(w->map, w->plane, stream, &test_error));
        CHECK_OK(as_filter(w->map, w->identity, w->map, stream, &test_error));
        if (w->reclaims && round == ROUNDS / 2) {
            as_device_reclaim(device);
        }
    }
    CHECK_OK(as_device_finish(device, stream, &test_error));
    device->ops->stream_destroy(device, stream);
    return NULL;
}

TEST(threads_and_streams_share_the_caches) {
    worker workers[WORKERS];
    pthread_t threads[WORKERS];
    const double complex *want[WORKERS];
    as_bundle *identity = constant_diagonal(1, SIDE, SIDE);
    for (int i = 0; i < WORKERS; i++) {
        as_array *map = random_array(AS_F32, SHAPE(SIDE, SIDE));
        workers[i] = (worker){map, blank_array(AS_C64, SHAPE(SIDE, SIDE / 2 + 1)), identity, i == 0};
        want[i] = values_of(map);
    }
    for (int i = 0; i < WORKERS; i++) {
        CHECK_INT(pthread_create(&threads[i], NULL, transform_back_and_forth, &workers[i]), 0);
    }
    for (int i = 0; i < WORKERS; i++) {
        pthread_join(threads[i], NULL);
    }
    for (int i = 0; i < WORKERS; i++) {
        CHECK_VALUES(workers[i].map, want[i], 1e-4);
    }
    release_all();
}

TEST(a_capture_is_refused) {
    as_array *map = blank_array(AS_F32, SHAPE(4, 4));
    spy_start();
    spy.is_capturing = true;
    CHECK_STATUS(as_fill(map, (as_scalar){0, 0}, NULL, &test_error), AS_UNSUPPORTED);
    spy_stop();
    release_all();
}
