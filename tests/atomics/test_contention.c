/* The caller's own threads on the same cells. Under ThreadSanitizer these also check the memory orders. */
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

#include "anyshape/atomics.h"
#include "core/base/dtype.h"
#include "tests/support/device.h"

enum {
    THREADS = 8,
    CELLS = 5,
    LANES = 200,
    ROUNDS = 50
};

/* Its pool has four threads, however few processors there are. */
static as_device *device;
static pthread_barrier_t start;

static void run_threads(void *(*body)(void *)) {
    as_device_options options = AS_DEVICE_OPTIONS_INIT;
    options.threads = 4;
    CHECK_OK(as_device_open("cpu", &options, &device, &test_error));
    CHECK_INT(pthread_barrier_init(&start, NULL, THREADS), 0);
    pthread_t threads[THREADS];
    int numbers[THREADS];
    for (int i = 0; i < THREADS; i++) {
        numbers[i] = i;
        CHECK_INT(pthread_create(&threads[i], NULL, body, &numbers[i]), 0);
    }
    for (int i = 0; i < THREADS; i++) {
        CHECK_INT(pthread_join(threads[i], NULL), 0);
    }
    pthread_barrier_destroy(&start);
    as_device_close(device);
}

static as_lanes lanes_into(void *base, uint64_t length, const int64_t *indices, uint64_t count) {
    return (as_lanes){sizeof(as_lanes), AS_I64, count, .base = base, .length = length, .indices = indices};
}

static struct {
    int32_t counts[CELLS];
    uint64_t greatest[CELLS];
    double sums[CELLS];
    uint16_t halves[CELLS];
    uint8_t bytes[CELLS];
} totals;

/* Half of the threads update and half reduce. */
static void apply(int thread, as_lanes lanes, as_atomic_op op, as_dtype dtype, const void *values) {
    CHECK_OK(thread % 2 ? as_atomic_reduce(device, &lanes, op, dtype, values, NULL, &test_error)
                        : as_atomic_update(device, &lanes, op, dtype, (as_memory_order)(thread / 2), values,
                                           NULL, NULL, &test_error));
}

static void increment_byte(int64_t cell) {
    as_lanes lanes = lanes_into(totals.bytes, CELLS, &cell, 1);
    uint8_t found = 0;
    uint8_t expected;
    do {
        expected = found;
        uint8_t desired = expected + 1;
        CHECK_OK(as_atomic_compare_swap(device, &lanes, 1, AS_ORDER_RELAXED, &expected, &desired, &found,
                                        NULL, &test_error));
    } while (found != expected);
}

static void *add_to_totals(void *number) {
    int thread = *(int *)number;
    int64_t indices[LANES];
    int32_t threes[LANES];
    uint64_t stamps[LANES];
    double quarters[LANES];
    uint16_t ones[LANES];
    pthread_barrier_wait(&start);
    for (int round = 0; round < ROUNDS; round++) {
        for (int lane = 0; lane < LANES; lane++) {
            indices[lane] = lane % CELLS;
            threes[lane] = -3;
            stamps[lane] = ((uint64_t)round * THREADS + (uint64_t)thread) * LANES + (uint64_t)lane;
            quarters[lane] = 0.25;
            ones[lane] = as_float_to_f16(1);
        }
        apply(thread, lanes_into(totals.counts, CELLS, indices, LANES), AS_ATOMIC_ADD, AS_I32, threes);
        apply(thread, lanes_into(totals.greatest, CELLS, indices, LANES), AS_ATOMIC_UMAX, AS_U64, stamps);
        apply(thread, lanes_into(totals.sums, CELLS, indices, LANES), AS_ATOMIC_FADD, AS_F64, quarters);
        apply(thread, lanes_into(totals.halves, CELLS, indices, 5 * CELLS), AS_ATOMIC_FADD, AS_F16, ones);
        increment_byte(round % CELLS);
        sched_yield();
    }
    return NULL;
}

TEST(eight_threads_reach_exact_totals) {
    run_threads(add_to_totals);
    const int lanes_per_cell = THREADS * ROUNDS * LANES / CELLS;
    for (int cell = 0; cell < CELLS; cell++) {
        CHECK_INT(totals.counts[cell], -3 * lanes_per_cell);
        CHECK_INT(totals.greatest[cell], THREADS * ROUNDS * LANES - CELLS + cell);
        CHECK_NEAR(totals.sums[cell], 0.25 * lanes_per_cell, 0);
        CHECK_NEAR(as_f16_to_float(totals.halves[cell]), THREADS * ROUNDS * 5, 0);
        CHECK_INT(totals.bytes[cell], THREADS * ROUNDS / CELLS);
    }
}

enum {
    LARGE_LANES = 80000,
    MANY_CELLS = 1 << 20
};

static float large_totals[MANY_CELLS];

/* Through the pool, by all three ways: plain updates, private accumulators, and the cache of accumulators. */
static void *add_in_large_calls(void *number) {
    int thread = *(int *)number;
    int64_t *indices = malloc(LARGE_LANES * sizeof *indices);
    float *ones = malloc(LARGE_LANES * sizeof *ones);
    CHECK(indices && ones);
    for (int lane = 0; lane < LARGE_LANES; lane++) {
        indices[lane] = lane % 1000;
        ones[lane] = 1;
    }
    as_lanes lanes = lanes_into(large_totals, thread % 4 == 1 ? 1000 : MANY_CELLS, indices, LARGE_LANES);
    pthread_barrier_wait(&start);
    apply(thread, lanes, AS_ATOMIC_FADD, AS_F32, ones);
    /* And as small calls, which run beside the others' large ones. */
    lanes.count = LARGE_LANES / 2;
    apply(thread + 1 < THREADS ? thread + 1 : 0, lanes, AS_ATOMIC_FADD, AS_F32, ones);
    free(indices);
    free(ones);
    return NULL;
}

TEST(large_calls_from_eight_threads_reach_exact_totals) {
    run_threads(add_in_large_calls);
    for (int cell = 0; cell < 1001; cell++) {
        CHECK_NEAR(large_totals[cell], cell < 1000 ? THREADS * 1.5 * LARGE_LANES / 1000 : 0, 0);
    }
}

static uint32_t lock;
static struct { int64_t first, second; } guarded;

static void *work_under_lock(void *number) {
    bool strongest = *(int *)number % 2;
    const uint32_t unlocked = 0;
    const uint32_t owner = 1 + (uint32_t) * (int *)number;
    void *const address = &lock;
    as_lanes lanes = AS_LANES_INIT;
    lanes.count = 1;
    lanes.addresses = &address;
    pthread_barrier_wait(&start);
    for (int done = 0; done < 10 * ROUNDS; sched_yield()) {
        uint32_t old;
        CHECK_OK(as_atomic_compare_swap(device, &lanes, sizeof lock,
                                        strongest ? AS_ORDER_ACQ_REL : AS_ORDER_ACQUIRE, &unlocked, &owner,
                                        &old, NULL, &test_error));
        if (old != unlocked) {
            continue;
        }
        CHECK_INT(guarded.first++, guarded.second);
        /* Others run into the lock while the data are half written. */
        if (done++ % 50 == 0) {
            sched_yield();
        }
        guarded.second++;
        CHECK_OK(as_atomic_update(device, &lanes, AS_ATOMIC_XCHG, AS_U32,
                                  strongest ? AS_ORDER_ACQ_REL : AS_ORDER_RELEASE, &unlocked, &old, NULL,
                                  &test_error));
        CHECK_INT(old, owner);
    }
    return NULL;
}

TEST(a_lock_of_swap_and_exchange_guards_plain_data) {
    run_threads(work_under_lock);
    CHECK_INT(guarded.first, THREADS * 10 * ROUNDS);
    CHECK_INT(guarded.second, THREADS * 10 * ROUNDS);
}
