/* Loads, stores, updates and swaps on the CPU: a loop for each width, or for each operation, type and order.
 */
#include "core/base/error.h"
#include "core/base/integer.h"
#include "native/atomics/cpu_batch.h"

enum {
    /* A locked instruction lets no later load overtake it, so only a prefetch can overlap the misses. */
    PREFETCH_LANES = 16
};

typedef void batch_loop(const as_atomic_call *call, const as_batch *batch);

AS_LANE void prefetch_ahead(const as_batch *batch, int64_t i) {
    if (i + PREFETCH_LANES < batch->count) {
        __builtin_prefetch(batch->cells[i + PREFETCH_LANES], 1);
    }
}

AS_LANE void put_old(void *old, int64_t lane, size_t bytes, uint64_t bits) {
    if (old) {
        as_lane_put(old, lane, bytes, bits);
    }
}

AS_LANE void update_batch(const as_atomic_call *call, const as_batch *batch, as_atomic_op op, as_dtype dtype,
                          as_memory_order order) {
    size_t bytes = as_lane_bytes(dtype);
    for (int64_t i = 0; i < batch->count; i++) {
        int64_t lane = batch->first + i;
        char *cell = batch->cells[i];
        prefetch_ahead(batch, i);
        put_old(call->old, lane, bytes,
                cell ? as_lane_update(cell, op, dtype, as_lane_get(call->values, lane, bytes), order) : 0);
    }
}

AS_LANE void swap_batch(const as_atomic_call *call, const as_batch *batch, size_t bytes,
                        as_memory_order order) {
    for (int64_t i = 0; i < batch->count; i++) {
        int64_t lane = batch->first + i;
        char *cell = batch->cells[i];
        uint64_t expected = as_lane_get(call->expected, lane, bytes);
        uint64_t desired = as_lane_get(call->values, lane, bytes);
        prefetch_ahead(batch, i);
        put_old(call->old, lane, bytes,
                cell ? as_lane_compare_swap(cell, bytes, expected, desired, order) : 0);
    }
}

AS_LANE void copy_batch(const as_atomic_call *call, const as_batch *batch, size_t bytes, as_call_kind kind) {
    for (int64_t i = 0; i < batch->count; i++) {
        size_t offset = (size_t)(batch->first + i) * bytes;
        char *cell = batch->cells[i];
        if (kind == AS_CALL_STORE) {
            if (cell) {
                memcpy(cell, (const char *)call->values + offset, bytes);
            }
        } else if (cell || call->values) {
            memcpy((char *)call->old + offset, cell ? cell : (const char *)call->values + offset, bytes);
        } else {
            memset((char *)call->old + offset, 0, bytes);
        }
    }
}

#define LOOP(name, body, ...)                                                                                \
    static void name(const as_atomic_call *call, const as_batch *batch) {                                    \
        body(call, batch, __VA_ARGS__);                                                                      \
    }
#define ORDERED_LOOPS(name, ...)                                                                             \
    LOOP(name##_acq_rel, __VA_ARGS__, AS_ORDER_ACQ_REL)                                                      \
    LOOP(name##_acquire, __VA_ARGS__, AS_ORDER_ACQUIRE)                                                      \
    LOOP(name##_release, __VA_ARGS__, AS_ORDER_RELEASE)                                                      \
    LOOP(name##_relaxed, __VA_ARGS__, AS_ORDER_RELAXED)
#define ORDERED_ROW(name)                                                                                    \
    { name##_acq_rel, name##_acquire, name##_release, name##_relaxed }

#define UPDATE_LOOPS(op, dtype) ORDERED_LOOPS(update_##op##_##dtype, update_batch, AS_ATOMIC_##op, AS_##dtype)
#define UPDATE_ROW(op, dtype) [AS_ATOMIC_##op][AS_##dtype] = ORDERED_ROW(update_##op##_##dtype),
AS_REDUCE_PAIRS(UPDATE_LOOPS)
AS_EXCHANGE_PAIRS(UPDATE_LOOPS)
static batch_loop *const update_loops[AS_ATOMIC_OP_COUNT][AS_ATOMIC_DTYPE_COUNT][AS_ORDER_COUNT] = {
    AS_REDUCE_PAIRS(UPDATE_ROW) AS_EXCHANGE_PAIRS(UPDATE_ROW)};

#define WIDTHS(X) X(1) X(2) X(4) X(8)
#define WIDTH_LOOPS(bytes)                                                                                   \
    ORDERED_LOOPS(swap_##bytes, swap_batch, bytes)                                                           \
    LOOP(load_##bytes, copy_batch, bytes, AS_CALL_LOAD)                                                      \
    LOOP(store_##bytes, copy_batch, bytes, AS_CALL_STORE)
#define WIDTH_ROW(bytes) [bytes] = {load_##bytes, store_##bytes, ORDERED_ROW(swap_##bytes)},
WIDTHS(WIDTH_LOOPS)
LOOP(copy_any_width, copy_batch, call->cell_bytes, call->kind)
static const struct { batch_loop *load, *store, *swaps[AS_ORDER_COUNT]; } width_loops[] = {WIDTHS(WIDTH_ROW)};

static batch_loop *loop_for(const as_atomic_call *call) {
    size_t bytes = call->cell_bytes;
    if (call->kind == AS_CALL_UPDATE) {
        return update_loops[call->op][call->dtype][call->order];
    }
    if (call->kind == AS_CALL_SWAP) {
        return width_loops[bytes].swaps[call->order];
    }
    if (bytes >= AS_COUNT(width_loops) || !width_loops[bytes].load) {
        return copy_any_width;
    }
    return call->kind == AS_CALL_LOAD ? width_loops[bytes].load : width_loops[bytes].store;
}

typedef struct call_job {
    const as_atomic_call *call;
    batch_loop *loop;
    int64_t share_cells; /* in a store on several threads */
} call_job;

static void run_lanes(void *context, int64_t first, int64_t end, int worker) {
    (void)worker;
    const call_job *job = context;
    as_batch batch;
    for (; first < end; first += AS_BATCH_LANES) {
        (void)as_batch_find(job->call, first, end, &batch);
        job->loop(job->call, &batch);
    }
}

/* Two plain stores to a cell would race, so threads share out the cells, and each goes through all the lanes.
 */
static void store_shares(void *context, int64_t first_share, int64_t end_share, int worker) {
    (void)worker;
    const call_job *job = context;
    const as_atomic_call *call = job->call;
    size_t share_bytes = (size_t)job->share_cells * call->cell_bytes;
    uintptr_t start = (uintptr_t)call->lanes.base + (size_t)first_share * share_bytes;
    size_t bytes = (size_t)(end_share - first_share) * share_bytes;
    as_batch batch;
    for (int64_t first = 0; first < (int64_t)call->lanes.count; first += AS_BATCH_LANES) {
        (void)as_batch_find(call, first, (int64_t)call->lanes.count, &batch);
        for (int64_t i = 0; i < batch.count; i++) {
            batch.cells[i] = (uintptr_t)batch.cells[i] - start < bytes ? batch.cells[i] : NULL;
        }
        job->loop(call, &batch);
    }
}

as_status as_atomic_run_on_cpu(as_device *device, const as_atomic_call *call, as_error *error) {
    as_pool *pool = as_cpu_pool(device);
    if (call->kind == AS_CALL_REDUCE) {
        return as_atomic_reduce_on_cpu(pool, call, error);
    }
    AS_TRY(as_lanes_check(pool, call, error));
    call_job job = {call, loop_for(call), as_ceil_div((int64_t)call->lanes.length, as_pool_threads(pool))};
    if (call->kind != AS_CALL_STORE) {
        as_lanes_run(pool, call, run_lanes, &job);
    } else if (call->lanes.addresses || call->lanes.count < AS_PARALLEL_LANES) {
        run_lanes(&job, 0, (int64_t)call->lanes.count, 0);
    } else {
        as_pool_run(pool, as_pool_threads(pool), 1, store_shares, &job);
    }
    return AS_OK;
}
