/* Sessions on several threads, with one network, one plan and one copy of the weights. */
#include <pthread.h>

#include "native/runtime/session/session.h"
#include "tests/runtime/fixture.h"

enum {
    THREADS = 4,
    CALLS = 25
};

static fixture shared;

static void *serve(void *context) {
    as_device *device = test_device();
    uint64_t random = *(const uint64_t *)context;
    as_stream stream;
    as_session *session;
    CHECK_OK(device->ops->stream_create(device, &stream, &test_error));
    CHECK_OK(as_session_create(shared.network, device, shared.plan, NULL, &session, &test_error));
    CHECK(session->weights == shared.session->weights);
    for (int i = 0; i < CALLS; i++) {
        int64_t height = check_random(&random, 1, 24); /* some are past the ranges */
        branched_call call = branched_prepare(height, check_random(&random, 1, 24), random, stream);
        branched_run(session, &call, stream);
        branched_check(&call, stream);
    }
    as_session_destroy(session);
    device->ops->stream_destroy(device, stream);
    return NULL;
}

TEST(threads_share_a_plan_and_the_weights) {
    static const as_range ranges[] = {{"height", 1, 20}, {"width", 1, 20}};
    shared.network = branched_network();
    CHECK_OK(as_plan_create(shared.network, ranges, 2, NULL, 0, &shared.plan, &test_error));
    fixture_tune(&shared);
    fixture_start(&shared, NULL);
    pthread_t threads[THREADS];
    uint64_t seeds[THREADS];
    for (int i = 0; i < THREADS; i++) {
        seeds[i] = (uint64_t)i;
        CHECK_INT(pthread_create(&threads[i], NULL, serve, &seeds[i]), 0);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
    }
    fixture_close(&shared);
}
