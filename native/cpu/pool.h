/* A pool of threads that share out the tiles of one job at a time. */
#ifndef AS_CPU_POOL_H
#define AS_CPU_POOL_H

#include <stdint.h>

#include "anyshape/status.h"

enum {
    AS_POOL_SPIN_US = 100 /* how long a thread waits for work before it sleeps */
};

typedef struct as_pool as_pool;

/*
 * Does the tiles from `first` up to `end`. No two threads of a job have the same `worker`, which is from 0.
 * It must not start a job on the same pool.
 */
typedef void as_pool_task(void *context, int64_t first, int64_t end, int worker);

/* The CPUs in the process's affinity mask. */
int as_usable_cpus(void);

/* `threads` counts the caller; 0 means as_usable_cpus(). */
as_status as_pool_create(int threads, as_pool **out, as_error *error);
void as_pool_destroy(as_pool *pool);
int as_pool_threads(const as_pool *pool);

/*
 * Returns when all tiles are done, handing out `chunk` at a time. Calls from several threads run one at a
 * time.
 */
void as_pool_run(as_pool *pool, int64_t tiles, int64_t chunk, as_pool_task *task, void *context);

/* The pool of a CPU device. */
struct as_device;
as_pool *as_cpu_pool(struct as_device *device);

#endif
