/*
 * The caller opens a job, and works on it with whichever workers arrive before its tiles run out. So it never
 * waits for a worker that is asleep or has lost its CPU, only for those that hold tiles. Waiting threads spin
 * for a moment first, because the next layer of a network comes sooner than a sleeping thread wakes.
 */
#include "native/cpu/pool.h"

#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/base/error.h"
#include "core/base/integer.h"
#include "native/atomics/lane.h"
#include "native/system/clock.h"
#include "native/system/lock.h"

enum {
    LINE_BYTES = 64,
    MAX_CPUS = 8192,
    MAX_SHARES = 8,      /* every thread looks at each before it leaves a job */
    GATE_OPEN = 1 << 30, /* the bits below count the workers in the job */
    GATE_WATCHED = 1 << 29
};

typedef struct worker {
    as_pool *pool;
    pthread_t thread;
} worker;

/*
 * A run of a job's chunks. A thread starts with the same share in every job, so a layer mostly reads what its
 * own core wrote in the layer before.
 */
typedef struct share {
    _Alignas(LINE_BYTES) int64_t next;
    int64_t end;
} share;

/* Each group of fields that threads write has a cache line of its own. */
struct as_pool {
    pthread_mutex_t job_lock;
    int worker_count, spin_us;
    pid_t process; /* that has the workers: in a forked child, the caller takes all the tiles */

    _Alignas(LINE_BYTES) _Atomic uint32_t generation; /* rises with each job; idle workers sleep on it */
    _Atomic uint32_t sleepers;
    atomic_bool stopping;

    _Alignas(LINE_BYTES) _Atomic uint32_t gate; /* opening it publishes the job; leaving, the results */
    as_pool_task *task;
    void *context;
    int64_t tiles, chunk;
    int share_count;
    unsigned float_mode;

    share shares[MAX_SHARES];
    _Alignas(LINE_BYTES) worker workers[];
};

#if defined(__x86_64__)
/* Workers round and flush as the caller does, so that a result does not depend on who computed it. */
#define FLOAT_MODE() __builtin_ia32_stmxcsr()
#define SET_FLOAT_MODE(mode) __builtin_ia32_ldmxcsr(mode)
#define RELAX() __builtin_ia32_pause()
#else
#define FLOAT_MODE() 0U
#define SET_FLOAT_MODE(mode) (void)(mode)
#define RELAX() (void)0
#endif

int as_usable_cpus(void) {
    cpu_set_t sets[MAX_CPUS / CPU_SETSIZE];
    return sched_getaffinity(0, sizeof sets, sets) == 0 ? CPU_COUNT_S(sizeof sets, sets) : 1;
}

static void sleep_while(_Atomic uint32_t *word, uint32_t value) {
    syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, value, NULL, NULL, 0);
}

static void wake(_Atomic uint32_t *word, int64_t threads) {
    syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, (int)as_min(threads, INT_MAX), NULL, NULL, 0);
}

/* Returns whether the word changed in time. */
static bool spin_while(const as_pool *pool, const _Atomic uint32_t *word, uint32_t value) {
    double deadline_us = as_clock_us() + pool->spin_us;
    do {
        for (int i = 0; i < 32; i++) {
            if (atomic_load_explicit(word, memory_order_relaxed) != value) {
                return true;
            }
            RELAX();
        }
    } while (as_clock_us() < deadline_us);
    return false;
}

static void take_tiles(as_pool *pool, int number) {
    for (int i = 0; i < pool->share_count; i++) {
        share *own = &pool->shares[(number + i) % pool->share_count];
        for (int64_t at; (at = as_lane_add(&own->next, 1, AS_ORDER_RELAXED)) < own->end;) {
            pool->task(pool->context, at * pool->chunk, as_min((at + 1) * pool->chunk, pool->tiles), number);
        }
    }
}

static void help(as_pool *pool, int number) {
    uint32_t gate = atomic_load(&pool->gate);
    while (gate & GATE_OPEN && !atomic_compare_exchange_weak(&pool->gate, &gate, gate + 1)) {
    }
    if (gate & GATE_OPEN) {
        SET_FLOAT_MODE(pool->float_mode);
        take_tiles(pool, number);
        if (atomic_fetch_sub(&pool->gate, 1) == (GATE_WATCHED | 1)) {
            wake(&pool->gate, 1);
        }
    }
}

static void *serve(void *context) {
    const worker *self = context;
    as_pool *pool = self->pool;
    for (;;) {
        uint32_t seen = atomic_load(&pool->generation);
        if (atomic_load(&pool->stopping)) {
            return NULL;
        }
        help(pool, (int)(self - pool->workers) + 1);
        if (!spin_while(pool, &pool->generation, seen)) {
            /* No wake-up is lost: either announce() sees this count, or the futex sees the new generation. */
            atomic_fetch_add(&pool->sleepers, 1);
            sleep_while(&pool->generation, seen);
            atomic_fetch_sub(&pool->sleepers, 1);
        }
    }
}

static void announce(as_pool *pool, int64_t helpers) {
    atomic_fetch_add(&pool->generation, 1);
    if (atomic_load(&pool->sleepers) > 0) {
        wake(&pool->generation, helpers);
    }
}

static void close_gate(as_pool *pool) {
    uint32_t gate = atomic_fetch_and(&pool->gate, ~(uint32_t)GATE_OPEN) & ~(uint32_t)GATE_OPEN;
    while (gate & ~(uint32_t)GATE_WATCHED) {
        if (gate & GATE_WATCHED) {
            sleep_while(&pool->gate, gate);
        } else if (!spin_while(pool, &pool->gate, gate)) {
            atomic_fetch_or(&pool->gate, GATE_WATCHED);
        }
        gate = atomic_load(&pool->gate);
    }
}

/* Workers inherit a mask that leaves the program's signals to its own threads. */
static int start_workers(as_pool *pool, int count) {
    sigset_t blocked;
    sigset_t earlier;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &blocked, &earlier);
    int fault = 0;
    while (pool->worker_count < count && fault == 0) {
        worker *next = &pool->workers[pool->worker_count];
        next->pool = pool;
        fault = pthread_create(&next->thread, NULL, serve, next);
        pool->worker_count += fault == 0;
    }
    pthread_sigmask(SIG_SETMASK, &earlier, NULL);
    return fault;
}

as_status as_pool_create(int threads, as_pool **out, as_error *error) {
    *out = NULL;
    if (threads < 0 || threads > MAX_CPUS) {
        return as_fail(error, AS_INVALID_ARGUMENT, "threads", "%u threads are more than the limit of %d",
                       (unsigned)threads, MAX_CPUS);
    }
    int cpus = as_usable_cpus();
    threads = threads > 0 ? threads : cpus;
    size_t bytes = (size_t)as_round_up((int64_t)(sizeof(as_pool) + sizeof(worker) * threads), LINE_BYTES);
    as_pool *pool = aligned_alloc(LINE_BYTES, bytes);
    if (!pool) {
        return as_fail_memory(error);
    }
    memset(pool, 0, bytes);
    pthread_mutex_init(&pool->job_lock, NULL);
    pool->process = getpid();
    pool->spin_us = threads <= cpus ? AS_POOL_SPIN_US
                                    : 0; /* with too few CPUs, spinning would starve the awaited thread */
    int fault = start_workers(pool, threads - 1);
    if (fault != 0) {
        int started = pool->worker_count + 1;
        as_pool_destroy(pool);
        return as_fail(error, AS_OUT_OF_MEMORY, "threads", "only %d of %d threads could start (%s)", started,
                       threads, strerror(fault));
    }
    *out = pool;
    return AS_OK;
}

void as_pool_destroy(as_pool *pool) {
    if (!pool) {
        return;
    }
    atomic_store(&pool->stopping, true);
    announce(pool, pool->worker_count);
    for (int i = 0; i < pool->worker_count && pool->process == getpid(); i++) {
        pthread_join(pool->workers[i].thread, NULL);
    }
    pthread_mutex_destroy(&pool->job_lock);
    free(pool);
}

int as_pool_threads(const as_pool *pool) {
    return pool->worker_count + 1;
}

void as_pool_run(as_pool *pool, int64_t tiles, int64_t chunk, as_pool_task *task, void *context) {
    chunk = as_clamp(chunk, 1, as_max(tiles, 1));
    int64_t chunks = as_ceil_div(tiles, chunk);
    int64_t helpers = as_min(chunks - 1, pool->worker_count);
    as_lock(&pool->job_lock);
    pool->task = task;
    pool->context = context;
    pool->tiles = tiles;
    pool->chunk = chunk;
    pool->share_count = (int)as_min(helpers + 1, MAX_SHARES);
    for (int i = 0; i < pool->share_count; i++) {
        pool->shares[i] = (share){chunks * i / pool->share_count, chunks * (i + 1) / pool->share_count};
    }
    if (helpers > 0) {
        pool->float_mode = FLOAT_MODE();
        atomic_store(&pool->gate, GATE_OPEN);
        announce(pool, helpers);
    }
    take_tiles(pool, 0);
    close_gate(pool);
    as_unlock(&pool->job_lock);
}
