/* The public calls: they check all that does not depend on a lane, and hand over to the device. */
#include <inttypes.h>
#include <stdio.h>

#include "core/base/error.h"
#include "core/base/integer.h"
#include "native/api/options.h"
#include "native/atomics/call.h"
#include "native/device/device.h"

#define MAX_LANES ((uint64_t)1 << 60)

static const char *const op_names[AS_ATOMIC_OP_COUNT] = {"add", "and", "or",   "xor",  "fadd",
                                                         "max", "min", "umax", "umin", "xchg"};

static as_status check_pair(const as_atomic_call *call, as_error *error) {
#define PAIR(op, dtype) [AS_ATOMIC_##op][AS_##dtype] = true,
    static const bool pairs[AS_ATOMIC_OP_COUNT][AS_ATOMIC_DTYPE_COUNT] = {AS_REDUCE_PAIRS(PAIR)
                                                                              AS_EXCHANGE_PAIRS(PAIR)};
#undef PAIR
    if ((unsigned)call->op >= AS_ATOMIC_OP_COUNT) {
        return as_fail(error, AS_INVALID_ARGUMENT, "op", "op is %d, which is no as_atomic_op", (int)call->op);
    }
    if (call->kind == AS_CALL_REDUCE && call->op == AS_ATOMIC_XCHG) {
        return as_fail(error, AS_INVALID_ARGUMENT, "op", "xchg is no reduction; use as_atomic_update");
    }
    if ((unsigned)call->dtype < AS_ATOMIC_DTYPE_COUNT && pairs[call->op][call->dtype]) {
        return AS_OK;
    }
    char allowed[64] = "";
    size_t used = 0;
    for (int dtype = 0; dtype < AS_ATOMIC_DTYPE_COUNT; dtype++) {
        if (pairs[call->op][dtype]) {
            used += (size_t)snprintf(allowed + used, sizeof allowed - used, "%s%s", used ? ", " : "",
                                     as_dtype_name((as_dtype)dtype));
        }
    }
    return as_fail(error, AS_WRONG_TYPE, "dtype", "no lane can do %s on %s; it takes %s", op_names[call->op],
                   as_dtype_name(call->dtype), allowed);
}

static as_status check_operation(const as_atomic_call *call, as_error *error) {
    size_t bytes = call->cell_bytes;
    if ((unsigned)call->order >= AS_ORDER_COUNT) {
        return as_fail(error, AS_INVALID_ARGUMENT, "order", "order is %d, which is no as_memory_order",
                       (int)call->order);
    }
    if (call->kind == AS_CALL_UPDATE || call->kind == AS_CALL_REDUCE) {
        return check_pair(call, error);
    }
    if (call->kind == AS_CALL_SWAP && bytes != 1 && bytes != 2 && bytes != 4 && bytes != 8) {
        return as_fail(error, AS_INVALID_ARGUMENT, "cell_bytes", "cell_bytes is %zu; it must be 1, 2, 4 or 8",
                       bytes);
    }
    if (bytes == 0 || bytes > INT64_MAX) {
        return as_fail(error, AS_INVALID_ARGUMENT, "cell_bytes",
                       "cell_bytes is %zu; it must be from 1 to 2^63 - 1", bytes);
    }
    return AS_OK;
}

static as_status check_extent(const char *name, uint64_t cells, size_t cell_bytes, as_error *error) {
    int64_t bytes;
    if (cells > MAX_LANES || !as_checked_mul((int64_t)cells, (int64_t)cell_bytes, &bytes)) {
        return as_fail(error, AS_LIMIT_EXCEEDED, name,
                       "%s is %" PRIu64 ": that many cells of %zu bytes fit in no memory", name, cells,
                       cell_bytes);
    }
    return AS_OK;
}

static as_status check_form(const as_atomic_call *call, as_error *error) {
    const as_lanes *lanes = &call->lanes;
    as_dtype index = lanes->index_dtype;
    if (lanes->addresses && (lanes->base || lanes->indices)) {
        return as_fail(error, AS_INVALID_ARGUMENT, "lanes",
                       "lanes has both addresses and a base or indices; give one form");
    }
    if (!lanes->addresses && index != AS_I32 && index != AS_U32 && index != AS_I64 && index != AS_U64) {
        return as_fail(error, AS_WRONG_TYPE, "lanes.index_dtype",
                       "indices are %s; they must be i32, u32, i64 or u64", as_dtype_name(index));
    }
    AS_TRY(check_extent("lanes.count", lanes->count, call->cell_bytes, error));
    return check_extent("lanes.length", lanes->length, call->cell_bytes, error);
}

static as_status check_arrays(const as_atomic_call *call, as_error *error) {
    static const char *const value_names[] = {"other", "values", "desired", "values", "values"};
    const as_lanes *lanes = &call->lanes;
    const struct {
        const char *name;
        const void *start;
        size_t alignment;
        bool needed;
    } arrays[] = {
        {"lanes.addresses", (const void *)lanes->addresses, sizeof(void *), false},
        {"lanes.indices", lanes->indices, lanes->indices ? as_dtype_bytes(lanes->index_dtype) : 1,
         !lanes->addresses},
        {"lanes.base", lanes->base, call->alignment, !lanes->addresses && lanes->length > 0},
        {"lanes.status", lanes->status, sizeof(uint64_t), false},
        {value_names[call->kind], call->values, call->alignment, call->kind != AS_CALL_LOAD},
        {"expected", call->expected, call->alignment, call->kind == AS_CALL_SWAP},
        {call->kind == AS_CALL_LOAD ? "out" : "old", call->old, call->alignment, call->kind == AS_CALL_LOAD},
    };
    for (size_t i = 0; i < AS_COUNT(arrays) && lanes->count > 0; i++) {
        const char *name = arrays[i].name;
        if (arrays[i].needed && !arrays[i].start) {
            return as_fail(error, AS_INVALID_ARGUMENT, name, "%s is NULL", name);
        }
        if ((uintptr_t)arrays[i].start % arrays[i].alignment != 0) {
            return as_fail(error, AS_INVALID_ARGUMENT, name,
                           "%s is %p, so no lane, from lane 0 on, is aligned to %zu bytes", name,
                           arrays[i].start, arrays[i].alignment);
        }
    }
    return AS_OK;
}

static as_status run(as_device *device, const as_lanes *lanes, as_atomic_call call, as_stream stream,
                     as_error *error) {
    if (!device || !lanes) {
        const char *name = device ? "lanes" : "device";
        return as_fail(error, AS_INVALID_ARGUMENT, name, "%s is NULL", name);
    }
    call.lanes = (as_lanes)AS_LANES_INIT;
    call.alignment = call.kind == AS_CALL_LOAD || call.kind == AS_CALL_STORE ? 1 : call.cell_bytes;
    AS_TRY(as_options_copy(&call.lanes, lanes, "lanes", error));
    AS_TRY(check_operation(&call, error));
    AS_TRY(check_form(&call, error));
    AS_TRY(check_arrays(&call, error));
    return as_device_is_gpu(device) ? as_atomic_run_on_cuda(device, &call, stream, error)
                                    : as_atomic_run_on_cpu(device, &call, error);
}

as_status as_atomic_load(as_device *device, const as_lanes *lanes, size_t cell_bytes, const void *other,
                         void *out, as_stream stream, as_error *error) {
    as_atomic_call call = {.kind = AS_CALL_LOAD,
                           .order = AS_ORDER_RELAXED,
                           .cell_bytes = cell_bytes,
                           .values = other,
                           .old = out};
    return run(device, lanes, call, stream, error);
}

as_status as_atomic_store(as_device *device, const as_lanes *lanes, size_t cell_bytes, const void *values,
                          as_stream stream, as_error *error) {
    as_atomic_call call = {
        .kind = AS_CALL_STORE, .order = AS_ORDER_RELAXED, .cell_bytes = cell_bytes, .values = values};
    return run(device, lanes, call, stream, error);
}

as_status as_atomic_update(as_device *device, const as_lanes *lanes, as_atomic_op op, as_dtype dtype,
                           as_memory_order order, const void *values, void *old, as_stream stream,
                           as_error *error) {
    as_atomic_call call = {.kind = AS_CALL_UPDATE,
                           .op = op,
                           .dtype = dtype,
                           .order = order,
                           .cell_bytes = as_dtype_bytes(dtype),
                           .values = values,
                           .old = old};
    return run(device, lanes, call, stream, error);
}

as_status as_atomic_compare_swap(as_device *device, const as_lanes *lanes, size_t cell_bytes,
                                 as_memory_order order, const void *expected, const void *desired, void *old,
                                 as_stream stream, as_error *error) {
    as_atomic_call call = {.kind = AS_CALL_SWAP,
                           .order = order,
                           .cell_bytes = cell_bytes,
                           .values = desired,
                           .expected = expected,
                           .old = old};
    return run(device, lanes, call, stream, error);
}

as_status as_atomic_reduce(as_device *device, const as_lanes *lanes, as_atomic_op op, as_dtype dtype,
                           const void *values, as_stream stream, as_error *error) {
    as_atomic_call call = {.kind = AS_CALL_REDUCE,
                           .op = op,
                           .dtype = dtype,
                           .order = AS_ORDER_RELAXED,
                           .cell_bytes = as_dtype_bytes(dtype),
                           .values = values};
    return run(device, lanes, call, stream, error);
}

as_status as_atomic_check(as_device *device, uint64_t *status, as_stream stream, as_error *error) {
    static const char *const reasons[] = {
        [AS_FAULT_NONE] = "unknown: the status word did not start as 0",
        [AS_FAULT_INDEX] = "an index out of range",
        [AS_FAULT_NULL] = "a null address",
        [AS_FAULT_ALIGNMENT] = "a misaligned address",
    };
    if (!device || !status) {
        const char *name = device ? "status" : "device";
        return as_fail(error, AS_INVALID_ARGUMENT, name, "%s is NULL", name);
    }
    uint64_t word;
    AS_TRY(as_device_download(device, &word, status, sizeof word, stream, error));
    if (word == 0) {
        return AS_OK;
    }
    AS_TRY(device->ops->fill(device, status, 0, sizeof word, stream, error));
    char path[48];
    uint64_t lane = ~word >> 2;
    bool by_index = word % 4 == AS_FAULT_INDEX;
    (void)snprintf(path, sizeof path, "lanes.%s[%" PRIu64 "]", by_index ? "indices" : "addresses", lane);
    return as_fail(error, by_index ? AS_INDEX_OUT_OF_RANGE : AS_INVALID_ARGUMENT, path,
                   "lane %" PRIu64 " was skipped, and perhaps later ones; the reason is %s", lane,
                   reasons[word % 4]);
}
