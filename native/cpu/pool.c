#include "native/cpu/pool.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "core/base/error.h"
#include "core/base/integer.h"

struct as_pool {
    pthread_mutex_t turn, lock;
    pthread_cond_t wake, done;
    uint64_t generation;
    int started, numbered, busy;
    bool stopping;

    as_pool_task *task;
    void *context;
    int64_t tiles, chunk;
    _Atomic int64_t next;
    pthread_t threads[];
};

int as_usable_cpus(void) {
    cpu_set_t set;
    return sched_getaffinity(0, sizeof set, &set) == 0 ? CPU_COUNT(&set) : 1;
}

static void take_tiles(as_pool *pool, int worker) {
    for (;;) {
        int64_t first = atomic_fetch_add_explicit(&pool->next, pool->chunk, memory_order_relaxed);
        if (first >= pool->tiles) {
            return;
        }
        pool->task(pool->context, first, as_min(first + pool->chunk, pool->tiles), worker);
    }
}

static void *serve(void *context) {
    as_pool *pool = context;
    uint64_t seen = 0;
    pthread_mutex_lock(&pool->lock);
    int worker = ++pool->numbered;
    while (!pool->stopping) {
        if (seen == pool->generation) {
            pthread_cond_wait(&pool->wake, &pool->lock);
            continue;
        }
        seen = pool->generation;
        pthread_mutex_unlock(&pool->lock);
        take_tiles(pool, worker);
        pthread_mutex_lock(&pool->lock);
        if (--pool->busy == 0) {
            pthread_cond_signal(&pool->done);
        }
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

as_status as_pool_create(int threads, as_pool **out, as_error *error) {
    threads = threads > 0 ? threads : as_usable_cpus();
    as_pool *pool = *out = calloc(1, sizeof *pool + sizeof(pthread_t) * (size_t)threads);
    if (!pool) {
        return as_fail_memory(error);
    }
    pthread_mutex_init(&pool->turn, NULL);
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->wake, NULL);
    pthread_cond_init(&pool->done, NULL);
    while (pool->started + 1 < threads &&
           pthread_create(&pool->threads[pool->started], NULL, serve, pool) == 0) {
        pool->started++;
    }
    return AS_OK;
}

void as_pool_destroy(as_pool *pool) {
    if (!pool) {
        return;
    }
    pthread_mutex_lock(&pool->lock);
    pool->stopping = true;
    pthread_cond_broadcast(&pool->wake);
    pthread_mutex_unlock(&pool->lock);
    for (int i = 0; i < pool->started; i++) {
        pthread_join(pool->threads[i], NULL);
    }
    free(pool);
}

int as_pool_threads(const as_pool *pool) {
    return pool->started + 1;
}

void as_pool_run(as_pool *pool, int64_t tiles, int64_t chunk, as_pool_task *task, void *context) {
    pthread_mutex_lock(&pool->turn);
    pthread_mutex_lock(&pool->lock);
    pool->task = task;
    pool->context = context;
    pool->tiles = tiles;
    pool->chunk = as_max(chunk, 1);
    pool->next = 0;
    if (tiles > pool->chunk) {
        pool->busy = pool->started;
        pool->generation++;
        pthread_cond_broadcast(&pool->wake);
    }
    pthread_mutex_unlock(&pool->lock);
    take_tiles(pool, 0);
    pthread_mutex_lock(&pool->lock);
    while (pool->busy > 0) {
        pthread_cond_wait(&pool->done, &pool->lock);
    }
    pthread_mutex_unlock(&pool->lock);
    pthread_mutex_unlock(&pool->turn);
}
