/* Launches the kernels in native/cuda/kernels/atomics. Nothing here waits or allocates on the device. */
#include <stdio.h>

#include "core/base/error.h"
#include "core/base/integer.h"
#include "native/atomics/call.h"
#include "native/device/device.h"

enum {
    THREADS = 256,
    BLOCKS_PER_UNIT = 32,
    /* As in atomic_reduce.cu, of which one block fills a multiprocessor. */
    REDUCE_THREADS = 1024,
    REDUCE_BATCH = 8,
    /*
     * Spare copies of cells take no more than this, which leaves the L1 cache room for the loads in flight.
     */
    COPIES_BYTES = 64 * 1024,
    MAX_SWEEPS = 6
};

/* Call in atomic_lanes.cuh. */
typedef struct kernel_argument {
    uint64_t count, indices, mask, base, length, status;
    uint64_t values, expected, old, cell_bytes;
    uint64_t op, order, copies, window;
} kernel_argument;

static const struct {
    const char *source, *entry;
} kernels[] = {
    [AS_CALL_LOAD] = {"atomic_bytes.cu", "atomic_load_lanes"},
    [AS_CALL_STORE] = {"atomic_bytes.cu", "atomic_store_lanes"},
    [AS_CALL_SWAP] = {"atomic_bytes.cu", "atomic_swap_lanes"},
    [AS_CALL_UPDATE] = {"atomic_update.cu", "atomic_update_lanes"},
    [AS_CALL_REDUCE] = {"atomic_reduce.cu", "atomic_reduce_many"},
};

static as_status find_kernel(as_device *device, const as_atomic_call *call, const char *entry,
                             as_kernel **out, as_error *error) {
    static const char *const types[AS_ATOMIC_DTYPE_COUNT] = {
        [AS_F32] = "float", [AS_F16] = "f16", [AS_BF16] = "bf16", [AS_F64] = "double",
        [AS_I32] = "int",   [AS_U32] = "u32", [AS_I64] = "i64",   [AS_U64] = "u64",
    };
    const as_lanes *lanes = &call->lanes;
    /*
     * A reduction is compiled for its one operation. Its loops are unrolled, so a kernel for all operations
     * would take seconds to compile.
     */
    int reduce_op = call->kind == AS_CALL_REDUCE ? (int)call->op : 0;
    char config[160];
    (void)snprintf(config, sizeof config,
                   "using Cell = %s;\nusing Index = %s;\nconstexpr bool BY_ADDRESS = %d, MASKED = %d;\n"
                   "constexpr int REDUCE_OP = %d;\n",
                   types[call->dtype], types[lanes->addresses ? AS_U64 : lanes->index_dtype],
                   lanes->addresses != NULL, lanes->mask != NULL, reduce_op);
    as_module_request request = {.source_name = kernels[call->kind].source, .config = config};
    return as_device_find_kernel(device, request, entry, out, error);
}

static kernel_argument argument_for(const as_atomic_call *call) {
    const as_lanes *lanes = &call->lanes;
    return (kernel_argument){
        .count = lanes->count,
        .indices = lanes->addresses ? (uintptr_t)lanes->addresses : (uintptr_t)lanes->indices,
        .mask = (uintptr_t)lanes->mask,
        .base = (uintptr_t)lanes->base,
        .length = lanes->length,
        .status = (uintptr_t)lanes->status,
        .values = (uintptr_t)call->values,
        .expected = (uintptr_t)call->expected,
        .old = (uintptr_t)call->old,
        .cell_bytes = call->cell_bytes,
        .op = call->op,
        .order = call->order,
        .window = lanes->length,
    };
}

/* Chooses between the kernels of atomic_reduce.cu. */
static void plan_reduction(const as_target *target, const as_atomic_call *call, kernel_argument *argument,
                           as_launch *launch) {
    int64_t count = (int64_t)call->lanes.count;
    int64_t cells = call->lanes.addresses ? 0 : (int64_t)call->lanes.length;
    int64_t sum_bytes = as_max((int64_t)call->cell_bytes, sizeof(float));

    bool fits = cells > 0 && cells <= target->shared_bytes / sum_bytes;
    int64_t blocks = as_clamp(as_ceil_div(count, REDUCE_THREADS * REDUCE_BATCH), 1, target->units);
    launch->threads = REDUCE_THREADS;
    launch->grid = (uint32_t)blocks;

    /* Accumulators pay if a block has more lanes than it has accumulators to clear and to fold. */
    int64_t block_lanes = count / blocks;
    if (fits && cells <= block_lanes) {
        int64_t most_sums = as_min(COPIES_BYTES / sum_bytes, block_lanes / 4);
        int64_t copies = 1;
        while (2 * copies <= REDUCE_THREADS && 2 * copies * cells <= most_sums) {
            copies *= 2;
        }
        argument->copies = (uint64_t)copies;
        launch->shared_bytes = (uint32_t)(cells * copies * sum_bytes);
        return;
    }
    /*
     * Several sweeps, each over a window of cells that fits the L2 cache, pay because a sweep reads 12 bytes
     * for each lane while a cache miss moves 64. A window gets under half of the cache, since the lanes pass
     * through it too.
     */
    int64_t cell_bytes = cells * (int64_t)call->cell_bytes;
    int64_t sweeps = as_ceil_div(cell_bytes, as_max(target->cache_bytes * 9 / 20, 1));
    if (sweeps > 1 && sweeps <= MAX_SWEEPS && count >= cells / 2) {
        argument->window = (uint64_t)as_ceil_div(cells, sweeps);
    }
}

as_status as_atomic_run_on_cuda(as_device *device, const as_atomic_call *call, as_stream stream,
                                as_error *error) {
    kernel_argument argument = argument_for(call);
    int64_t blocks =
        as_min(as_ceil_div((int64_t)call->lanes.count, THREADS), BLOCKS_PER_UNIT * device->target.units);
    as_launch launch = {.grid = (uint32_t)blocks,
                        .threads = THREADS,
                        .argument = &argument,
                        .argument_bytes = sizeof argument};
    if (call->kind == AS_CALL_REDUCE) {
        plan_reduction(&device->target, call, &argument, &launch);
    }
    AS_TRY(find_kernel(device, call, argument.copies > 0 ? "atomic_reduce_few" : kernels[call->kind].entry,
                       &launch.kernel, error));
    return call->lanes.count > 0 ? device->ops->launch(device, &launch, stream, error) : AS_OK;
}
