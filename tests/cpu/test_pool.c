#include <fenv.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "native/cpu/pool.h"
#include "tests/support/conformance.h"

enum {
    THREADS = 4,
    MANY_THREADS = 11, /* more than a job has shares */
    MAX_TILES = 64
};

/* Plain memory, so that ThreadSanitizer judges the pool's ordering. */
typedef struct tally {
    int64_t chunk;
    int visits[MAX_TILES];
    int by_worker[MANY_THREADS];
} tally;

static void count_visits(void *context, int64_t first, int64_t end, int worker) {
    tally *counts = context;
    CHECK(first < end && end - first <= counts->chunk && worker >= 0 && worker < MANY_THREADS);
    for (int64_t tile = first; tile < end; tile++) {
        counts->visits[tile]++;
        counts->by_worker[worker]++;
    }
    if (first % 16 == 5) {
        sched_yield();
    }
}

static void *run_many_jobs(void *pool) {
    uint64_t seed = 1;
    for (int job = 0; job < 300; job++) {
        tally counts = {.chunk = check_random(&seed, 1, 9)};
        int64_t tiles = check_random(&seed, 0, MAX_TILES);
        as_pool_run(pool, tiles, counts.chunk, count_visits, &counts);
        for (int64_t tile = 0; tile < MAX_TILES; tile++) {
            CHECK_INT(counts.visits[tile], tile < tiles);
        }
        for (int worker = 0; worker < as_pool_threads(pool); worker++) {
            tiles -= counts.by_worker[worker];
        }
        CHECK_INT(tiles, 0);
    }
    return NULL;
}

static void on_three_threads(void *(*body)(void *), void *context) {
    pthread_t callers[3];
    for (size_t i = 0; i < AS_COUNT(callers); i++) {
        CHECK_INT(pthread_create(&callers[i], NULL, body, context), 0);
    }
    for (size_t i = 0; i < AS_COUNT(callers); i++) {
        pthread_join(callers[i], NULL);
    }
}

TEST(each_tile_runs_once_for_several_callers) {
    for (int threads = 1; threads <= MANY_THREADS;
         threads += threads < THREADS ? 1 : MANY_THREADS - THREADS) {
        as_pool *pool;
        CHECK_OK(as_pool_create(threads, &pool, &test_error));
        CHECK_INT(as_pool_threads(pool), threads);
        on_three_threads(run_many_jobs, pool);
        as_pool_destroy(pool);
    }
}

typedef struct meeting {
    pthread_barrier_t barrier;
    long thread_ids[THREADS];
    float thirds[THREADS];
} meeting;

/* It returns only if every thread of the pool takes a tile. */
static void meet(void *context, int64_t first, int64_t end, int worker) {
    (void)first, (void)end;
    meeting *all = context;
    volatile float three = 3;
    all->thread_ids[worker] = syscall(SYS_gettid);
    all->thirds[worker] = 1 / three;
    pthread_barrier_wait(&all->barrier);
    usleep(worker * 1000); /* longer than the caller spins */
}

typedef struct starts {
    pthread_barrier_t barrier;
    int64_t tiles[THREADS]; /* the first of each thread, or -1 */
} starts;

/* No thread runs out of its own tiles before all have begun. */
static void note_start(void *context, int64_t first, int64_t end, int worker) {
    (void)end;
    starts *all = context;
    if (all->tiles[worker] < 0) {
        all->tiles[worker] = first;
        pthread_barrier_wait(&all->barrier);
    }
}

TEST(each_thread_starts_with_its_own_share_of_every_job) {
    as_pool *pool;
    starts all;
    pthread_barrier_init(&all.barrier, NULL, THREADS);
    CHECK_OK(as_pool_create(THREADS, &pool, &test_error));
    for (int64_t each = 2; each < 20; each += 2) {
        memset(all.tiles, -1, sizeof all.tiles);
        as_pool_run(pool, THREADS * each, 2, note_start, &all);
        for (int worker = 0; worker < THREADS; worker++) {
            CHECK_INT(all.tiles[worker], worker * each);
        }
    }
    as_pool_destroy(pool);
    pthread_barrier_destroy(&all.barrier);
}

static bool is_asleep(long thread_id) {
    char text[512];
    snprintf(text, sizeof text, "/proc/self/task/%ld/stat", thread_id);
    FILE *file = fopen(text, "r");
    CHECK(file && fgets(text, sizeof text, file));
    fclose(file);
    return strstr(text, ") S ") != NULL;
}

TEST(idle_workers_sleep_and_wake_again) {
    as_pool *pool;
    meeting all;
    int threads = 2;
    pthread_barrier_init(&all.barrier, NULL, threads);
    CHECK_OK(as_pool_create(threads, &pool, &test_error));
    for (int round = 0; round < 3; round++) {
        as_pool_run(pool, threads, 1, meet, &all);
        for (int tries = 0; !is_asleep(all.thread_ids[1]); tries++) {
            CHECK(tries < 20000);
            usleep(1000);
        }
    }
#if defined(__x86_64__)
    float nearest = all.thirds[1];
    fesetround(FE_DOWNWARD);
    as_pool_run(pool, threads, 1, meet, &all);
    fesetround(FE_TONEAREST);
    CHECK(all.thirds[1] == all.thirds[0] && all.thirds[1] < nearest);
#endif
    as_pool_destroy(pool);
    pthread_barrier_destroy(&all.barrier);
}

TEST(the_thread_count_follows_the_affinity_mask_or_the_option) {
    cpu_set_t all;
    cpu_set_t one;
    CHECK_INT(sched_getaffinity(0, sizeof all, &all), 0);
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    for (uint32_t option = 0; option <= 3; option += 3) {
        as_device *device;
        as_device_options options = {sizeof options, option, NULL};
        CHECK_INT(sched_setaffinity(0, sizeof one, &one), 0);
        CHECK_OK(as_device_open("cpu", &options, &device, &test_error));
        CHECK_INT(sched_setaffinity(0, sizeof all, &all), 0);
        CHECK_INT(as_pool_threads(as_cpu_pool(device)), option ? option : 1);
        as_device_close(device);
    }
    as_pool *pool;
    CHECK_STATUS(as_pool_create(1 << 20, &pool, &test_error), AS_INVALID_ARGUMENT);
    CHECK_CONTAINS(test_error.message, "limit of 8192");
}

/* Each caller has a layer of its own width, so the device's scratch grows while the others run. */
static void *convolve(void *device) {
    static atomic_int callers;
    char text[64];
    snprintf(text, sizeof text, "c=3 k=%d filter=3", 4 << callers++);
    as_network *network = conv_case_network(&(conv_case){.conv = text});
    as_lab *lab;
    as_trial *trial;
    as_variants variants;
    CHECK_OK(as_lab_create(device, &lab, &test_error));
    CHECK_OK(
        as_trial_create(lab, network, 0, (int64_t[]){4, 9, 20}, &(as_trial_options){0}, &trial, &test_error));
    as_family_variants(as_family_find("cpu_pixels"), trial->layer, trial->problem.target, &variants);
    for (int32_t i = 0; i < 8; i++) {
        as_runner runner;
        as_choice choice = {variants.items[i % variants.count], {4, 1}, 0};
        CHECK_OK(as_trial_enter(trial, &choice, &runner, &test_error));
        CHECK_OK(as_trial_check(trial, &runner, NULL, &test_error));
    }
    as_trial_destroy(trial);
    as_lab_destroy(lab);
    as_network_free(network);
    return NULL;
}

TEST(several_threads_launch_on_one_device) {
    on_three_threads(convolve, test_device());
}
