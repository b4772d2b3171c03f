/*
 * The CPU takes lanes in batches. One loop turns a batch's indices or addresses into cells, and another, made
 * for the operation, type and order, works on them. So nothing is decided lane by lane, and cells can be
 * prefetched.
 */
#ifndef AS_ATOMICS_CPU_BATCH_H
#define AS_ATOMICS_CPU_BATCH_H

#include "native/atomics/call.h"
#include "native/atomics/lane.h"
#include "native/cpu/pool.h"

enum {
    AS_BATCH_LANES = 256,
    AS_PARALLEL_LANES = 1 << 16, /* smaller calls stay on the caller's thread */
    AS_CHUNK_LANES = 1 << 14     /* what a thread of the pool takes at a time */
};

typedef struct as_batch {
    int64_t first, count;
    char *cells[AS_BATCH_LANES]; /* NULL for a lane that is masked off, or bad */
} as_batch;

/* Fills in a batch from lane `first` up to `end` at most. False if it has a bad lane. */
bool as_batch_find(const as_atomic_call *call, int64_t first, int64_t end, as_batch *out);

/* Runs task(context, first, end, worker) over all lanes. Only a large call uses the pool. */
void as_lanes_run(as_pool *pool, const as_atomic_call *call, as_pool_task *task, void *context);

/* AS_OK, or the error of the lowest bad lane. */
as_status as_lanes_check(as_pool *pool, const as_atomic_call *call, as_error *error);

as_status as_atomic_reduce_on_cpu(as_pool *pool, const as_atomic_call *call, as_error *error);

/* Element `lane` of an array of 1, 2, 4 or 8 bytes each, zero-extended. */
AS_LANE uint64_t as_lane_get(const void *array, int64_t lane, size_t bytes) {
#define AS_LANE_GET(type)                                                                                    \
    if (bytes == sizeof(type)) {                                                                             \
        type element;                                                                                        \
        memcpy(&element, (const type *)array + lane, sizeof element);                                        \
        return element;                                                                                      \
    }
    AS_LANE_GET(uint8_t)
    AS_LANE_GET(uint16_t)
    AS_LANE_GET(uint32_t)
    AS_LANE_GET(uint64_t)
#undef AS_LANE_GET
    return 0;
}

AS_LANE void as_lane_put(void *array, int64_t lane, size_t bytes, uint64_t bits) {
#define AS_LANE_PUT(type)                                                                                    \
    if (bytes == sizeof(type)) {                                                                             \
        type element = (type)bits;                                                                           \
        memcpy((type *)array + lane, &element, sizeof element);                                              \
    }
    AS_LANE_PUT(uint8_t)
    AS_LANE_PUT(uint16_t)
    AS_LANE_PUT(uint32_t)
    AS_LANE_PUT(uint64_t)
#undef AS_LANE_PUT
}

/* A negative index becomes one that no length reaches. */
AS_LANE uint64_t as_lane_index(const void *indices, int64_t lane, as_dtype dtype) {
    uint64_t bits = as_lane_get(indices, lane, as_lane_bytes(dtype));
    return dtype == AS_I32 ? (uint64_t)(int32_t)bits : bits;
}

#endif
