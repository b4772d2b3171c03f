/*
 * Scatter-reduce on the CPU. A locked instruction costs about 20 cycles, and far more on a line that other
 * cores want, so each thread combines values privately first:
 *  - with few cells, in an accumulator for every cell. No cell is written before all lanes have been seen, so
 *    the lanes need no pass of their own to be checked.
 *  - otherwise in a small cache of accumulators. A cell is prefetched as it enters, and updated as it leaves.
 * Accumulators have the cells' type, or f32 for the 16-bit ones.
 */
#include <stdlib.h>
#include <sys/mman.h>

#include "core/base/error.h"
#include "core/base/integer.h"
#include "native/atomics/cpu_batch.h"

enum {
    MAX_PRIVATE_BYTES = 8 << 20, /* of one thread */
    LANES_PER_PRIVATE_CELL = 2,  /* with fewer, clearing and flushing cost more than they save */
    PRIVATE_GAP_BYTES = 128,     /* two cache lines, which some processors fetch together */
    HUGE_PAGE_BYTES = 2 << 20,
    CACHE_BITS = 8,
    CACHE_ENTRIES = 1 << CACHE_BITS
};

typedef struct reduce_job {
    const as_atomic_call *call;
    char *sums; /* [thread][pitch] */
    int64_t pitch, threads;
    int64_t bad_lanes;
} reduce_job;

AS_LANE as_dtype sum_dtype(as_dtype dtype) {
    return as_lane_bytes(dtype) == 2 ? AS_F32 : dtype;
}

/* The accumulator that changes no cell. */
AS_LANE uint64_t identity(as_atomic_op op, as_dtype dtype) {
    as_dtype type = sum_dtype(dtype);
    uint64_t ones = UINT64_MAX >> (64 - 8 * as_lane_bytes(type));
    if (op != AS_ATOMIC_FADD && op != AS_ATOMIC_MAX && op != AS_ATOMIC_MIN) {
        return op == AS_ATOMIC_AND || op == AS_ATOMIC_UMIN ? ones : 0;
    }
    if (type == AS_I32 || type == AS_I64) {
        return ones / 2 + (op == AS_ATOMIC_MAX);
    }
    float value = op == AS_ATOMIC_FADD ? -0.0f : op == AS_ATOMIC_MAX ? -INFINITY : INFINITY;
    return type == AS_F32 ? as_lane_f32_bits(value) : as_lane_f64_bits(value);
}

/* A lane's value, as an accumulator. */
AS_LANE uint64_t value_of(const void *values, int64_t lane, as_dtype dtype) {
    uint64_t bits = as_lane_get(values, lane, as_lane_bytes(dtype));
    if (dtype == AS_F16 || dtype == AS_BF16) {
        return as_lane_f32_bits(dtype == AS_F16 ? as_f16_to_float((uint16_t)bits)
                                                : as_bf16_to_float((uint16_t)bits));
    }
    return bits;
}

AS_LANE void flush(as_atomic_op op, as_dtype dtype, void *cell, uint64_t sum) {
    if (sum == identity(op, dtype)) {
        return;
    }
    if (dtype == AS_F16 || dtype == AS_BF16) {
        sum = dtype == AS_F16 ? as_float_to_f16(as_lane_f32(sum)) : as_float_to_bf16(as_lane_f32(sum));
    }
    as_lane_update(cell, op, dtype, sum, AS_ORDER_RELAXED);
}

AS_LANE void add_indexed(reduce_job *job, int64_t first, int64_t end, int worker, as_atomic_op op,
                         as_dtype dtype, as_dtype index_dtype) {
    const as_lanes lanes = job->call->lanes;
    const void *values = job->call->values;
    size_t bytes = as_lane_bytes(sum_dtype(dtype));
    char *sums = job->sums + (size_t)(worker * job->pitch) * bytes;
    for (int64_t lane = first; lane < end; lane++) {
        uint64_t index = as_lane_index(lanes.indices, lane, index_dtype);
        if (lanes.mask && !lanes.mask[lane]) {
            continue;
        }
        if (index >= lanes.length) {
            as_lane_add(&job->bad_lanes, 1, AS_ORDER_RELAXED);
            return;
        }
        uint64_t sum = as_lane_get(sums, (int64_t)index, bytes);
        as_lane_put(sums, (int64_t)index, bytes,
                    as_lane_combine(op, sum_dtype(dtype), sum, value_of(values, lane, dtype)));
    }
}

AS_LANE void add_to_private(reduce_job *job, int64_t first, int64_t end, int worker, as_atomic_op op,
                            as_dtype dtype) {
    if (job->call->lanes.index_dtype == AS_I32) {
        add_indexed(job, first, end, worker, op, dtype, AS_I32);
    } else if (job->call->lanes.index_dtype == AS_U32) {
        add_indexed(job, first, end, worker, op, dtype, AS_U32);
    } else {
        add_indexed(job, first, end, worker, op, dtype, AS_U64);
    }
}

/* Here `first` and `end` count cells. */
AS_LANE void flush_private(reduce_job *job, int64_t first, int64_t end, int worker, as_atomic_op op,
                           as_dtype dtype) {
    (void)worker;
    size_t bytes = as_lane_bytes(sum_dtype(dtype));
    for (int64_t cell = first; cell < end; cell++) {
        uint64_t sum = as_lane_get(job->sums, cell, bytes);
        for (int64_t thread = 1; thread < job->threads; thread++) {
            sum = as_lane_combine(op, sum_dtype(dtype), sum,
                                  as_lane_get(job->sums, thread * job->pitch + cell, bytes));
        }
        flush(op, dtype, (char *)job->call->lanes.base + (size_t)cell * as_lane_bytes(dtype), sum);
    }
}

AS_LANE void add_through_cache(reduce_job *job, int64_t first, int64_t end, int worker, as_atomic_op op,
                               as_dtype dtype) {
    (void)worker;
    struct {
        char *cell;
        uint64_t sum;
    } cache[CACHE_ENTRIES] = {0};
    as_batch batch;
    for (; first < end; first += AS_BATCH_LANES) {
        (void)as_batch_find(job->call, first, end, &batch);
        for (int64_t i = 0; i < batch.count; i++) {
            char *cell = batch.cells[i];
            if (!cell) {
                continue;
            }
            uint64_t value = value_of(job->call->values, first + i, dtype);
            /* Fibonacci hashing spreads cells that lie at any regular distance. */
            size_t slot = (uint64_t)(uintptr_t)cell * UINT64_C(0x9e3779b97f4a7c15) >> (64 - CACHE_BITS);
            if (cache[slot].cell == cell) {
                cache[slot].sum = as_lane_combine(op, sum_dtype(dtype), cache[slot].sum, value);
                continue;
            }
            __builtin_prefetch(cell, 1);
            if (cache[slot].cell) {
                flush(op, dtype, cache[slot].cell, cache[slot].sum);
            }
            cache[slot].cell = cell;
            cache[slot].sum = value;
        }
    }
    for (int slot = 0; slot < CACHE_ENTRIES; slot++) {
        if (cache[slot].cell) {
            flush(op, dtype, cache[slot].cell, cache[slot].sum);
        }
    }
}

#define TASK(body, op, dtype)                                                                                \
    static void body##_##op##_##dtype(void *job, int64_t first, int64_t end, int worker) {                   \
        body(job, first, end, worker, AS_ATOMIC_##op, AS_##dtype);                                           \
    }
#define TASKS(op, dtype)                                                                                     \
    TASK(add_to_private, op, dtype) TASK(flush_private, op, dtype) TASK(add_through_cache, op, dtype)
#define ROW(op, dtype)                                                                                       \
    [AS_ATOMIC_##op][AS_##dtype] = {add_to_private_##op##_##dtype, flush_private_##op##_##dtype,             \
                                    add_through_cache_##op##_##dtype},
AS_REDUCE_PAIRS(TASKS)

typedef struct reduce_tasks {
    as_pool_task *add_to_private, *flush_private, *add_through_cache;
} reduce_tasks;

static const reduce_tasks tasks_by_pair[AS_ATOMIC_OP_COUNT][AS_ATOMIC_DTYPE_COUNT] = {AS_REDUCE_PAIRS(ROW)};

/* Random accesses to megabytes of small pages would mostly wait for the TLB. */
static void *allocate_sums(size_t bytes) {
    if (bytes < HUGE_PAGE_BYTES) {
        return malloc(bytes);
    }
    size_t whole_bytes = (size_t)as_round_up((int64_t)bytes, HUGE_PAGE_BYTES);
    void *sums = aligned_alloc(HUGE_PAGE_BYTES, whole_bytes);
    if (sums) {
        (void)madvise(sums, whole_bytes, MADV_HUGEPAGE);
    }
    return sums;
}

/* Leaves job->sums NULL where they would not pay, or cannot be had. */
static void make_private_sums(as_pool *pool, reduce_job *job) {
    const as_lanes *lanes = &job->call->lanes;
    size_t bytes = as_lane_bytes(sum_dtype(job->call->dtype));
    if (lanes->addresses || lanes->length > MAX_PRIVATE_BYTES / bytes) {
        return;
    }
    job->threads = lanes->count < AS_PARALLEL_LANES ? 1 : as_pool_threads(pool);
    job->pitch = (int64_t)(lanes->length + PRIVATE_GAP_BYTES / bytes);
    int64_t count = job->threads * job->pitch;
    if (count * LANES_PER_PRIVATE_CELL > (int64_t)lanes->count) {
        return;
    }
    char *sums = job->sums = allocate_sums((size_t)count * bytes);
    uint64_t start = identity(job->call->op, job->call->dtype);
    for (int64_t i = 0; sums && i < count; i++) {
        as_lane_put(sums, i, bytes, start);
    }
}

as_status as_atomic_reduce_on_cpu(as_pool *pool, const as_atomic_call *call, as_error *error) {
    const reduce_tasks *tasks = &tasks_by_pair[call->op][call->dtype];
    reduce_job job = {.call = call};
    make_private_sums(pool, &job);
    if (!job.sums) {
        AS_TRY(as_lanes_check(pool, call, error));
        as_lanes_run(pool, call, tasks->add_through_cache, &job);
        return AS_OK;
    }
    as_lanes_run(pool, call, tasks->add_to_private, &job);
    as_status status = job.bad_lanes > 0 ? as_lanes_check(pool, call, error) : AS_OK;
    int64_t cells = (int64_t)call->lanes.length;
    if (status == AS_OK && cells * job.threads < AS_PARALLEL_LANES) {
        tasks->flush_private(&job, 0, cells, 0);
    } else if (status == AS_OK) {
        as_pool_run(pool, cells, AS_CHUNK_LANES / 4, tasks->flush_private, &job);
    }
    free(job.sums);
    return status;
}
