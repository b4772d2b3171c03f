#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "tests/arrays/helpers.h"
#include "tests/support/spy.h"

#define MIB ((size_t)1 << 20)

static void *take(size_t bytes, as_stream stream) {
    void *memory = NULL;
    CHECK_OK(as_device_allocate(test_device(), bytes, stream, &memory, &test_error));
    CHECK(memory && (uintptr_t)memory % 256 == 0);
    return memory;
}

static void give(void *memory, as_stream stream) {
    as_device_free(test_device(), memory, stream);
}

static as_memory_stats start_empty(size_t limit_bytes) {
    as_device_set_memory_limit(test_device(), limit_bytes);
    as_device_reclaim(test_device());
    as_memory_stats stats = memory_stats();
    CHECK_INT(stats.used_bytes + stats.cached_bytes, 0);
    return stats;
}

TEST(freed_memory_is_reused_and_counted) {
    as_memory_stats before = start_empty(0);
    void *first = take(MIB, NULL);
    CHECK_INT(memory_stats().used_bytes, MIB);
    give(first, NULL);
    CHECK_INT(memory_stats().used_bytes, 0);
    CHECK_INT(memory_stats().cached_bytes, MIB);

    void *small = take(0, NULL);
    void *second = take(MIB - 1000, NULL);
    CHECK(second == first && small != first);
    CHECK_INT(memory_stats().allocations - before.allocations, 3);
    CHECK_INT(memory_stats().system_allocations - before.system_allocations, 2);
    CHECK(memory_stats().peak_used_bytes >= MIB + 256);
    give(second, NULL);
    give(small, NULL);
    give(NULL, NULL);
}

TEST(a_block_holds_its_request_and_wastes_little) {
    for (size_t bytes = 1; bytes < 4 * MIB; bytes += bytes / 7 + 85) {
        check_context("%zu bytes", bytes);
        start_empty(0);
        void *memory = take(bytes, NULL);
        uint64_t used_bytes = memory_stats().used_bytes;
        CHECK(used_bytes >= bytes && used_bytes <= bytes + bytes / 8 + 256);
        give(memory, NULL);
    }
}

TEST(the_next_owner_waits_for_the_last) {
    as_device *device = test_device();
    as_stream streams[2];
    start_empty(0);
    for (int i = 0; i < 2; i++) {
        CHECK_OK(device->ops->stream_create(device, &streams[i], &test_error));
    }
    spy_start();
    const size_t bytes = as_device_is_gpu(device) && !test_device_is_emulated() ? 256 * MIB : MIB;
    char *first = take(bytes, streams[0]);
    for (int i = 0; i < 8; i++) {
        CHECK_OK(device->ops->fill(device, first, 1, bytes, streams[0], &test_error));
    }
    give(first, streams[0]);
    char *second = take(bytes, streams[1]);
    CHECK(second == first && spy.last_record.stream == streams[0] && spy.last_wait.stream == streams[1]);
    CHECK(spy.last_wait.event && spy.last_wait.event == spy.last_record.event);
    spy_stop();

    char last = 0;
    CHECK_OK(device->ops->fill(device, second + bytes - 1, 2, 1, streams[1], &test_error));
    CHECK_OK(as_device_finish(device, streams[0], &test_error));
    CHECK_OK(as_device_download(device, &last, second + bytes - 1, 1, streams[1], &test_error));
    CHECK_INT(last, 2);
    give(second, streams[1]);
    for (int i = 0; i < 2; i++) {
        device->ops->stream_destroy(device, streams[i]);
    }
}

/* A cache of one block. */
typedef struct hoard {
    as_device *device;
    void *memory;
} hoard;

static int hoards_destroyed;

static as_status create_hoard(as_device *device, void **out, as_error *error) {
    hoard *h = calloc(1, sizeof *h);
    if (!h) {
        return as_fail_memory(error);
    }
    h->device = device;
    *out = h;
    return AS_OK;
}

static void reclaim_hoard(void *cache) {
    hoard *h = cache;
    as_device_free(h->device, h->memory, NULL);
    h->memory = NULL;
}

static void destroy_hoard(void *cache) {
    reclaim_hoard(cache);
    free(cache);
    hoards_destroyed++;
}

static const as_cache_kind hoard_kind = {create_hoard, reclaim_hoard, destroy_hoard};

TEST(a_capped_pool_reclaims_itself_and_the_caches) {
    as_memory_stats before = start_empty(4 * MIB);
    void *cache = NULL;
    CHECK_OK(as_device_cache(test_device(), &hoard_kind, &cache, &test_error));
    hoard *h = cache;
    h->memory = take(2 * MIB, NULL);
    give(take(MIB, NULL), NULL);
    CHECK(h->memory);

    void *all = take(4 * MIB, NULL);
    CHECK(!h->memory);
    CHECK_INT(memory_stats().reclaims - before.reclaims, 1);
    CHECK_INT(memory_stats().failures - before.failures, 0);

    void *more = &more;
    CHECK_STATUS(as_device_allocate(test_device(), 12345, NULL, &more, &test_error), AS_OUT_OF_MEMORY);
    CHECK(!more);
    CHECK_CONTAINS(test_error.message, "cannot allocate 12345 bytes");
    CHECK_CONTAINS(test_error.message, "the limit is 4194304 bytes");
    CHECK_INT(memory_stats().failures - before.failures, 1);
    give(all, NULL);
}

TEST(a_device_has_one_cache_of_a_kind_until_it_closes) {
    as_device *device = NULL;
    void *caches[2];
    CHECK_OK(as_device_open("cpu", NULL, &device, &test_error));
    CHECK_OK(as_device_cache(device, &hoard_kind, &caches[0], &test_error));
    CHECK_OK(as_device_cache(device, &hoard_kind, &caches[1], &test_error));
    CHECK(caches[0] == caches[1]);
    as_device_close(device);
    CHECK_INT(hoards_destroyed, 1);
}

TEST(rounding_up_never_causes_a_failure) {
    start_empty(MIB + 256);
    give(take(MIB + 1, NULL), NULL);
    as_memory_stats before = memory_stats();
    give(take(MIB + 1, NULL), NULL);
    CHECK_INT(memory_stats().system_allocations, before.system_allocations);
}

TEST(a_refusal_of_the_system_is_tried_once_more) {
    start_empty(0);
    spy_start();
    spy.refuse_allocations.times = 1;
    give(take(1000, NULL), NULL);
    spy.refuse_allocations = (refusal){.times = 2};
    void *memory = NULL;
    CHECK_STATUS(as_device_allocate(test_device(), MIB, NULL, &memory, &test_error), AS_OUT_OF_MEMORY);
    CHECK_CONTAINS(test_error.message, "1048576 bytes");
    CHECK_INT(memory_stats().cached_bytes, 0);
    spy_stop();
    CHECK_STATUS(as_device_allocate(test_device(), SIZE_MAX, NULL, &memory, &test_error), AS_OUT_OF_MEMORY);
}

TEST(memory_freed_during_a_capture_is_not_reused) {
    start_empty(0);
    void *first = take(1000, NULL);
    void *second = NULL;
    spy_start();
    spy.is_capturing = true;
    give(first, NULL);
    CHECK_STATUS(as_device_allocate(test_device(), 1000, NULL, &second, &test_error), AS_UNSUPPORTED);
    spy_stop();
    second = take(1000, NULL);
    CHECK(second != first);
    give(second, NULL);
}

TEST(ever_larger_sizes_do_not_pile_up) {
    as_device *device = NULL;
    as_memory_stats stats = AS_MEMORY_STATS_INIT;
    CHECK_OK(as_device_open("cpu", NULL, &device, &test_error));
    for (size_t bytes = MIB; bytes < 40 * MIB; bytes += MIB / 2) {
        void *memory = NULL;
        CHECK_OK(as_device_allocate(device, bytes, NULL, &memory, &test_error));
        as_device_free(device, memory, NULL);
        as_device_get_memory_stats(device, &stats);
        CHECK(stats.cached_bytes <= 3 * stats.peak_used_bytes + 32 * MIB);
    }
    as_device_close(device);
}

/* Marks many blocks at once, and finds its marks intact. */
static void *churn(void *mark) {
    uint64_t state = *(uint8_t *)mark;
    char *blocks[100] = {0};
    for (int step = 0; step < 3000; step++) {
        char **block = &blocks[check_random(&state, 0, AS_COUNT(blocks) - 1)];
        CHECK(!*block || **block == *(char *)mark);
        as_device_free(host_device(), *block, NULL);
        size_t bytes = (size_t)check_random(&state, 1, 5000);
        CHECK_OK(as_device_allocate(host_device(), bytes, NULL, (void **)block, &test_error));
        memset(*block, *(char *)mark, bytes);
        if (step % 500 == 0) {
            as_device_reclaim(host_device());
        }
    }
    for (size_t i = 0; i < AS_COUNT(blocks); i++) {
        as_device_free(host_device(), blocks[i], NULL);
    }
    return NULL;
}

TEST(threads_share_a_pool) {
    as_device *device = host_device();
    char marks[] = {1, 2, 3};
    pthread_t threads[AS_COUNT(marks)];
    for (size_t i = 0; i < AS_COUNT(marks); i++) {
        CHECK_INT(pthread_create(&threads[i], NULL, churn, &marks[i]), 0);
    }
    for (size_t i = 0; i < AS_COUNT(marks); i++) {
        pthread_join(threads[i], NULL);
    }
    as_memory_stats stats = AS_MEMORY_STATS_INIT;
    as_device_get_memory_stats(device, &stats);
    CHECK_INT(stats.used_bytes, 0);
    CHECK_INT(stats.allocations, 9000);
}
