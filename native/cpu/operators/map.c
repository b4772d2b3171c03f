/* An element-wise program over strided operands, a run along one of the last two loops at a time. */
#include "core/ops/map.h"
#include "core/base/dtype.h"
#include "core/families/operators/cpu_operators.h"
#include "native/cpu/kernel.h"

as_cpu_kernel as_cpu_map, as_cpu_integer_map;

enum {
    LAST = AS_MAX_RANK - 1,
    SHORT_LOOP = 16
};

/* Where a run starts in an operand, and how far apart its elements are. */
typedef struct strided {
    int64_t at, step;
} strided;

/* Without `a`, the place is the value itself and may be any integer, so the arithmetic wraps. */
static int64_t moved(int64_t at, int64_t steps, int64_t stride) {
    return (int64_t)((uint64_t)at + (uint64_t)steps * (uint64_t)stride);
}

static strided locate(const int64_t *sizes, int slot, const int64_t *index, int axis) {
    const int64_t *strides = &sizes[as_map_offset_at(slot) + 1];
    strided run = {strides[-1], strides[axis]};
    for (int d = 0; d < AS_MAX_RANK; d++) {
        run.at = moved(run.at, index[d], strides[d]);
    }
    return run;
}

static void load(const as_cpu_call *call, as_operand operand, strided run, float *to, int64_t count) {
    if (call->layer->operands[operand] != AS_NONE) {
        as_cpu_load(to, call->operands[operand], call->layer->dtypes[operand], run.at, run.step, count);
        return;
    }
    for (int64_t i = 0; i < count; i++) {
        to[i] = (float)moved(run.at, i, run.step);
    }
}

static void map_run(const as_cpu_call *call, const int64_t *index, int axis, int64_t count) {
    const as_layer *layer = call->layer;
    float results[2][AS_CPU_RUN];
    float sides[AS_MAX_SIDES][AS_CPU_RUN];
    load(call, AS_OPERAND_A, locate(call->sizes, AS_MAP_A, index, axis), results[0], count);
    for (int32_t i = 0; i < layer->epilogue.side_count; i++) {
        load(call, AS_OPERAND_SIDE + i, locate(call->sizes, AS_MAP_SIDE + i, index, axis), sides[i], count);
    }
    bool two = layer->operands[AS_OPERAND_OUT2] != AS_NONE;
    as_cpu_epilogue(&layer->epilogue, results[0],
                    (const float *const[]){sides[0], sides[1], sides[2], sides[3]}, two ? results[1] : NULL,
                    count);
    strided out = locate(call->sizes, AS_MAP_OUT, index, axis);
    for (int i = 0; i <= two; i++) {
        as_cpu_store(call->operands[AS_OPERAND_OUT + i], layer->dtypes[AS_OPERAND_OUT + i], out.at, out.step,
                     results[i], count);
    }
}

static void load_integers(const as_cpu_call *call, as_operand operand, strided run, int64_t *to,
                          int64_t count) {
    const void *from = call->operands[operand];
    bool is_present = call->layer->operands[operand] != AS_NONE;
    for (int64_t i = 0; i < count; i++) {
        int64_t at = moved(run.at, i, run.step);
        to[i] = is_present ? as_integer_load(from, call->layer->dtypes[operand], at) : at;
    }
}

static void integer_map_run(const as_cpu_call *call, const int64_t *index, int axis, int64_t count) {
    const as_layer *layer = call->layer;
    const as_epilogue *epilogue = &layer->epilogue;
    int64_t values[AS_MAX_OPERATIONS][AS_CPU_RUN];
    load_integers(call, AS_OPERAND_A, locate(call->sizes, AS_MAP_A, index, axis), values[0], count);
    for (int32_t i = 1; i < epilogue->operation_count; i++) {
        const as_operation *operation = &epilogue->operations[i];
        if (operation->op == AS_EW_SIDE) {
            strided side = locate(call->sizes, AS_MAP_SIDE + operation->a, index, axis);
            load_integers(call, AS_OPERAND_SIDE + operation->a, side, values[i], count);
        } else {
            as_elementwise_integers(operation, values[i], values[operation->a], values[operation->b], count);
        }
    }
    strided out = locate(call->sizes, AS_MAP_OUT, index, axis);
    for (int slot = AS_OPERAND_OUT; slot <= AS_OPERAND_OUT2 && layer->operands[slot] != AS_NONE; slot++) {
        const int64_t *results = values[slot == AS_OPERAND_OUT ? epilogue->out : epilogue->out2];
        for (int64_t i = 0; i < count; i++) {
            as_integer_store(call->operands[slot], layer->dtypes[slot], out.at + i * out.step, results[i]);
        }
    }
}

/* Computes `count` results along `axis`, from `index` on. */
typedef void run_function(const as_cpu_call *call, const int64_t *index, int axis, int64_t count);

static void for_each_run(const as_cpu_call *call, int64_t first, int64_t end, run_function *compute) {
    const int64_t *lengths = call->sizes;
    int64_t stop = as_min(end * AS_CPU_RUN, as_size_product(lengths, 0, AS_MAX_RANK));
    int64_t at = first * AS_CPU_RUN;
    int64_t index[AS_MAX_RANK] = {[LAST] = at};
    while (at < stop) {
        for (int d = LAST; d > 0 && index[d] >= lengths[d]; d--) {
            index[d - 1] += index[d] / lengths[d];
            index[d] %= lengths[d];
        }
        int64_t rows =
            as_min(as_min(lengths[LAST - 1] - index[LAST - 1], (stop - at) / lengths[LAST]), AS_CPU_RUN);
        if (index[LAST] == 0 && lengths[LAST] < SHORT_LOOP && rows > lengths[LAST]) {
            for (; index[LAST] < lengths[LAST]; index[LAST]++) {
                compute(call, index, LAST - 1, rows);
            }
            index[LAST - 1] += rows - 1;
            at += rows * lengths[LAST];
        } else {
            int64_t count = as_min(as_min(lengths[LAST] - index[LAST], stop - at), AS_CPU_RUN);
            compute(call, index, LAST, count);
            index[LAST] += count;
            at += count;
        }
    }
}

void as_cpu_map(const as_cpu_call *call, int64_t first, int64_t end, void *scratch) {
    (void)scratch;
    for_each_run(call, first, end, map_run);
}

void as_cpu_integer_map(const as_cpu_call *call, int64_t first, int64_t end, void *scratch) {
    (void)scratch;
    for_each_run(call, first, end, integer_map_run);
}
