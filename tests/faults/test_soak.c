/*
 * 100,000 calls of changing size from eight threads, which share a device, a network and a plan. Four of them
 * last, and the other four are replaced in each round, with their sessions and streams.
 */
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "anyshape/memory.h"
#include "tests/runtime/fixture.h"
#include "tests/support/allocations.h"

enum {
    LASTING = 4,
    THREADS = 8,
    HIGHEST = 4,
    WIDEST_PLANNED = 500,
    WIDEST = 520,
    CHECKED_ONE_IN = 100,
    SLACK_BYTES = 4096 /* for the pool's table, which follows the most blocks that were ever in use at once */
};

typedef struct server {
    pthread_t thread;
    uint64_t random;
    as_stream stream;
    as_session *session;
    branched_call room; /* of the largest size, for the calls that are not checked */
} server;

typedef struct holdings {
    host_memory host;
    int64_t device_bytes, device_objects;
} holdings;

static fixture shared;
static int rounds = 25, calls_per_round = 500;
static pthread_barrier_t round_ended, round_begins; /* of the lasting threads and the main one */
static _Atomic int64_t all_calls, unplanned_calls, checked_calls;

static void call_unchecked(server *self, int64_t height, int64_t width) {
    self->room.axes[0] = height;
    self->room.axes[1] = width;
    branched_run(self->session, &self->room, self->stream);
}

static void open_server(server *self) {
    CHECK_OK(test_device()->ops->stream_create(test_device(), &self->stream, &test_error));
    CHECK_OK(
        as_session_create(shared.network, test_device(), shared.plan, NULL, &self->session, &test_error));
    self->room = branched_prepare(HIGHEST, WIDEST, self->random, self->stream);
    /* Past the ranges, the first call of each doubling of size chooses and loads kernels. */
    for (int64_t height = HIGHEST; height >= 1; height--) {
        call_unchecked(self, height, WIDEST);
        call_unchecked(self, height, WIDEST_PLANNED + 1);
    }
}

static void close_server(server *self) {
    as_session_stats stats = stats_of(self->session);
    all_calls += (int64_t)stats.calls;
    unplanned_calls += (int64_t)stats.unplanned_calls;
    branched_free(&self->room, self->stream);
    as_session_destroy(self->session);
    test_device()->ops->stream_destroy(test_device(), self->stream);
}

static void serve_round(server *self) {
    for (int i = 1; i <= calls_per_round; i++) {
        int64_t height = check_random(&self->random, 1, HIGHEST);
        int64_t width = check_random(&self->random, 1, WIDEST);
        if (i % CHECKED_ONE_IN != 0 && i != calls_per_round) {
            call_unchecked(self, height, width);
            continue;
        }
        branched_call call = branched_prepare(height, width, self->random, self->stream);
        branched_run(self->session, &call, self->stream);
        branched_check(&call, self->stream);
        checked_calls++;
    }
}

static void *serve_briefly(void *context) {
    open_server(context);
    serve_round(context);
    close_server(context);
    return NULL;
}

static void *serve_throughout(void *context) {
    server *self = context;
    open_server(self);
    for (int round = 0; round < rounds; round++) {
        serve_round(self);
        pthread_barrier_wait(&round_ended);
        pthread_barrier_wait(&round_begins);
    }
    close_server(self);
    return NULL;
}

/* What the pool has cached depends on how the threads met, so it is held to its bound, and then left out. */
static holdings take_stock(void) {
    as_memory_stats pool = AS_MEMORY_STATS_INIT;
    as_device_get_memory_stats(test_device(), &pool);
    CHECK(pool.cached_bytes <= 3 * pool.peak_used_bytes + (32 << 20));
    as_device_reclaim(test_device());
    return (holdings){allocations_held(), (int64_t)pool.used_bytes, spy.held};
}

static void start_servers(server *servers, int count, void *(*serve)(void *)) {
    static uint64_t seed;
    for (int i = 0; i < count; i++) {
        servers[i] = (server){.random = seed++ << 32};
        CHECK_INT(pthread_create(&servers[i].thread, NULL, serve, &servers[i]), 0);
    }
}

static void join_servers(server *servers, int count) {
    for (int i = 0; i < count; i++) {
        CHECK_INT(pthread_join(servers[i].thread, NULL), 0);
    }
}

static void compare_stock(const holdings *first, const holdings *last) {
    printf("held after the first and the last round: %" PRId64 " and %" PRId64
           " bytes of host allocations, %" PRId64 " and %" PRId64 " of the device's pool\n",
           first->host.bytes, last->host.bytes, first->device_bytes, last->device_bytes);
    CHECK_INT(last->host.blocks, first->host.blocks);
    CHECK(last->host.bytes <= first->host.bytes + SLACK_BYTES);
    CHECK_INT(last->device_bytes, first->device_bytes);
    CHECK_INT(last->device_objects, first->device_objects);
}

static void run_rounds(void) {
    server servers[THREADS];
    holdings first = {0};
    start_servers(servers, LASTING, serve_throughout);
    for (int round = 0; round < rounds; round++) {
        start_servers(servers + LASTING, THREADS - LASTING, serve_briefly);
        join_servers(servers + LASTING, THREADS - LASTING);
        pthread_barrier_wait(&round_ended);
        if (round == 0) {
            first = take_stock();
        } else if (round == rounds - 1) {
            holdings last = take_stock();
            compare_stock(&first, &last);
        }
        pthread_barrier_wait(&round_begins);
    }
    join_servers(servers, LASTING);
}

TEST(memory_stays_flat_and_results_right) {
    static const as_range ranges[] = {{"height", 1, HIGHEST}, {"width", 1, WIDEST_PLANNED}};
    static const int64_t bounds[] = {100, 700};
    if (test_device_is_emulated() || getenv("ANYSHAPE_SANITIZER")) {
        rounds = 3;
        calls_per_round = 4;
    }
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    rounds = 3;
    calls_per_round = calls_per_round / 25 + 1;
#endif
    spy_start();
    shared.network = branched_network();
    CHECK_OK(as_plan_create(shared.network, ranges, 2, &(as_buckets){"height*width", bounds, 2}, 1,
                            &shared.plan, &test_error));
    fixture_estimate(&shared);
    CHECK_INT(pthread_barrier_init(&round_ended, NULL, LASTING + 1), 0);
    CHECK_INT(pthread_barrier_init(&round_begins, NULL, LASTING + 1), 0);
    run_rounds();
    fixture_close(&shared);
    printf("%" PRId64 " calls, %" PRId64 " of them past the ranges and %" PRId64 " checked\n", all_calls,
           unplanned_calls, checked_calls);
    CHECK(all_calls >= (int64_t)THREADS * rounds * calls_per_round && unplanned_calls > 0);
    CHECK_INT(take_stock().device_bytes, 0);
}
