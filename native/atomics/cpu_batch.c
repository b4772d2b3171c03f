#include "native/atomics/cpu_batch.h"

#include <inttypes.h>
#include <stdio.h>

#include "core/base/error.h"
#include "core/base/integer.h"

AS_LANE bool find_indexed(const as_atomic_call *call, as_dtype dtype, bool masked, as_batch *restrict batch) {
    const as_lanes lanes = call->lanes;
    const size_t cell_bytes = call->cell_bytes;
    bool bad = false;
    for (int64_t i = 0; i < batch->count; i++) {
        uint64_t index = as_lane_index(lanes.indices, batch->first + i, dtype);
        bool on = !masked || lanes.mask[batch->first + i] != 0;
        bad |= on && index >= lanes.length;
        batch->cells[i] = on && index < lanes.length ? (char *)lanes.base + index * cell_bytes : NULL;
    }
    return !bad;
}

static bool find_addressed(const as_atomic_call *call, as_batch *restrict batch) {
    bool bad = false;
    for (int64_t i = 0; i < batch->count; i++) {
        char *address = call->lanes.addresses[batch->first + i];
        bool on = !call->lanes.mask || call->lanes.mask[batch->first + i] != 0;
        bool valid = address && ((uintptr_t)address & (call->alignment - 1)) == 0;
        bad |= on && !valid;
        batch->cells[i] = on && valid ? address : NULL;
    }
    return !bad;
}

AS_LANE bool find_typed(const as_atomic_call *call, as_dtype dtype, as_batch *batch) {
    return call->lanes.mask ? find_indexed(call, dtype, true, batch)
                            : find_indexed(call, dtype, false, batch);
}

bool as_batch_find(const as_atomic_call *call, int64_t first, int64_t end, as_batch *out) {
    out->first = first;
    out->count = as_min(end - first, AS_BATCH_LANES);
    if (call->lanes.addresses) {
        return find_addressed(call, out);
    }
    switch (call->lanes.index_dtype) {
    case AS_I32:
        return find_typed(call, AS_I32, out);
    case AS_U32:
        return find_typed(call, AS_U32, out);
    default:
        return find_typed(call, AS_U64, out);
    }
}

void as_lanes_run(as_pool *pool, const as_atomic_call *call, as_pool_task *task, void *context) {
    int64_t count = (int64_t)call->lanes.count;
    if (count < AS_PARALLEL_LANES || as_pool_threads(pool) == 1) {
        task(context, 0, count, 0);
    } else {
        as_pool_run(pool, count, AS_CHUNK_LANES, task, context);
    }
}

static as_status refuse_lane(const as_atomic_call *call, int64_t lane, as_error *error) {
    const as_lanes *lanes = &call->lanes;
    char path[48];
    (void)snprintf(path, sizeof path, "lanes.%s[%" PRId64 "]", lanes->addresses ? "addresses" : "indices",
                   lane);
    if (lanes->addresses && !lanes->addresses[lane]) {
        return as_fail(error, AS_INVALID_ARGUMENT, path, "lane %" PRId64 " has a null address", lane);
    }
    if (lanes->addresses) {
        return as_fail(error, AS_INVALID_ARGUMENT, path,
                       "lane %" PRId64 " has the misaligned address %p; it must be a multiple of %zu", lane,
                       lanes->addresses[lane], call->alignment);
    }
    uint64_t index = as_lane_index(lanes->indices, lane, lanes->index_dtype);
    bool negative = lanes->index_dtype != AS_U64 && index > INT64_MAX;
    return as_fail(error, AS_INDEX_OUT_OF_RANGE, path,
                   "lane %" PRId64 " has the index %s%" PRIu64 "; it must be at least 0 and below %" PRIu64,
                   lane, negative ? "-" : "", negative ? -index : index, lanes->length);
}

typedef struct check_job {
    const as_atomic_call *call;
    int64_t lowest_bad;
} check_job;

static void check_lanes(void *context, int64_t first, int64_t end, int worker) {
    (void)worker;
    check_job *job = context;
    as_batch batch;
    while (first < end && as_batch_find(job->call, first, end, &batch)) {
        first += batch.count;
    }
    while (first < end && as_batch_find(job->call, first, first + 1, &batch)) {
        first++;
    }
    if (first < end) {
        as_lane_update(&job->lowest_bad, AS_ATOMIC_MIN, AS_I64, (uint64_t)first, AS_ORDER_RELAXED);
    }
}

as_status as_lanes_check(as_pool *pool, const as_atomic_call *call, as_error *error) {
    check_job job = {call, INT64_MAX};
    as_lanes_run(pool, call, check_lanes, &job);
    return job.lowest_bad == INT64_MAX ? AS_OK : refuse_lane(call, job.lowest_bad, error);
}
