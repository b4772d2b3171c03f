/* An element-wise program over strided operands, a block of the last two loops at a time. */
#include "core/ops/map.h"
#include "core/base/dtype.h"
#include "core/families/operators/cpu_operators.h"
#include "native/cpu/finish.h"

as_cpu_kernel as_cpu_map, as_cpu_integer_map;

enum {
    LAST = AS_MAX_RANK - 1,
    SHORT_LOOP = 4,
    LARGE_BLOCK = 16 * AS_CPU_BATCH
};

/* Without `a`, the place is the value itself and may be any integer, so the arithmetic wraps. */
static int64_t moved(int64_t at, int64_t steps, int64_t stride) {
    return (int64_t)((uint64_t)at + (uint64_t)steps * (uint64_t)stride);
}

/* Some results, whose rows and columns are the last two loops, in the order that `axes` gives. */
typedef struct block {
    int64_t index[AS_MAX_RANK];
    int axes[2];
    as_cpu_extent extent;
} block;

static as_cpu_matrix locate(const as_cpu_call *call, int operand, int slot, const block *at) {
    const int64_t *strides = &call->sizes[as_map_offset_at(slot) + 1];
    as_cpu_matrix matrix = {call->operands[operand], call->layer->dtypes[operand], strides[-1],
                            strides[at->axes[0]], strides[at->axes[1]]};
    for (int d = 0; d < AS_MAX_RANK; d++) {
        matrix.at = moved(matrix.at, at->index[d], strides[d]);
    }
    return matrix;
}

static int64_t place(const as_cpu_matrix *matrix, int64_t row, int64_t column) {
    return moved(moved(matrix->at, row, matrix->row_step), column, matrix->column_step);
}

static void map_block(const as_cpu_call *call, const block *at) {
    const as_layer *layer = call->layer;
    as_cpu_operands operands;
    float places[AS_CPU_BATCH];
    operands.values = locate(call, AS_OPERAND_A, AS_MAP_A, at);
    if (layer->operands[AS_OPERAND_A] == AS_NONE) {
        for (int64_t i = 0; i < at->extent.rows; i++) {
            for (int64_t j = 0; j < at->extent.columns; j++) {
                places[i * at->extent.columns + j] = (float)place(&operands.values, i, j);
            }
        }
        operands.values = (as_cpu_matrix){places, AS_F32, 0, at->extent.columns, 1};
    }
    for (int32_t i = 0; i < layer->epilogue.side_count; i++) {
        operands.sides[i] = locate(call, AS_OPERAND_SIDE + i, AS_MAP_SIDE + i, at);
    }
    operands.applied = 0;
    operands.out_count = layer->operands[AS_OPERAND_OUT2] != AS_NONE ? 2 : 1;
    for (int i = 0; i < operands.out_count; i++) {
        operands.outs[i] = locate(call, AS_OPERAND_OUT + i, AS_MAP_OUT, at);
    }
    as_cpu_epilogue(&layer->epilogue, &operands, at->extent);
}

static void load_integers(const as_cpu_call *call, int operand, int slot, const block *at, int64_t *to) {
    as_cpu_matrix from = locate(call, operand, slot, at);
    bool is_present = call->layer->operands[operand] != AS_NONE;
    for (int64_t i = 0; i < at->extent.rows; i++) {
        for (int64_t j = 0; j < at->extent.columns; j++) {
            *to++ =
                is_present ? as_integer_load(from.data, from.dtype, place(&from, i, j)) : place(&from, i, j);
        }
    }
}

static void store_integers(const as_cpu_call *call, int operand, const block *at, const int64_t *from) {
    as_cpu_matrix to = locate(call, operand, AS_MAP_OUT, at);
    for (int64_t i = 0; i < at->extent.rows; i++) {
        for (int64_t j = 0; j < at->extent.columns; j++) {
            as_integer_store(call->operands[operand], to.dtype, place(&to, i, j), *from++);
        }
    }
}

static void integer_map_block(const as_cpu_call *call, const block *at) {
    const as_layer *layer = call->layer;
    const as_epilogue *epilogue = &layer->epilogue;
    int64_t values[AS_MAX_OPERATIONS][AS_CPU_RUN];
    load_integers(call, AS_OPERAND_A, AS_MAP_A, at, values[0]);
    for (int32_t i = 1; i < epilogue->operation_count; i++) {
        const as_operation *operation = &epilogue->operations[i];
        if (operation->op == AS_EW_SIDE) {
            load_integers(call, AS_OPERAND_SIDE + operation->a, AS_MAP_SIDE + operation->a, at, values[i]);
        } else {
            as_elementwise_integers(operation, values[i], values[operation->a], values[operation->b],
                                    at->extent.rows * at->extent.columns);
        }
    }
    for (int slot = AS_OPERAND_OUT; slot <= AS_OPERAND_OUT2 && layer->operands[slot] != AS_NONE; slot++) {
        store_integers(call, slot, at, values[slot == AS_OPERAND_OUT ? epilogue->out : epilogue->out2]);
    }
}

/* Cuts the tiles into blocks of at most `most` results: whole rows if they fit, and else parts of one. */
static void for_each_block(const as_cpu_call *call, int64_t first, int64_t end, int64_t most,
                           void (*compute)(const as_cpu_call *, const block *)) {
    const int64_t *lengths = call->sizes;
    int64_t stop = as_min(end * AS_CPU_RUN, as_size_product(lengths, 0, AS_MAX_RANK));
    int64_t done = first * AS_CPU_RUN;
    block at = {.index[LAST] = done};
    int64_t *index = at.index;
    while (done < stop) {
        for (int d = LAST; d > 0 && index[d] >= lengths[d]; d--) {
            index[d - 1] += index[d] / lengths[d];
            index[d] %= lengths[d];
        }
        int64_t left = as_min(stop - done, most);
        int64_t columns = as_min(lengths[LAST] - index[LAST], left);
        int64_t rows =
            columns < lengths[LAST] ? 1 : as_min(lengths[LAST - 1] - index[LAST - 1], left / columns);
        bool is_turned = columns < SHORT_LOOP && rows > columns; /* vectors then run along the longer loop */
        at.axes[0] = is_turned ? LAST : LAST - 1;
        at.axes[1] = is_turned ? LAST - 1 : LAST;
        at.extent = is_turned ? (as_cpu_extent){columns, rows} : (as_cpu_extent){rows, columns};
        compute(call, &at);
        index[LAST - 1] += rows - 1;
        index[LAST] += columns;
        done += rows * columns;
    }
}

void as_cpu_map(const as_cpu_call *call, int64_t first, int64_t end, void *scratch) {
    (void)scratch;
    for_each_block(call, first, end,
                   call->layer->operands[AS_OPERAND_A] == AS_NONE ? AS_CPU_BATCH : LARGE_BLOCK, map_block);
}

void as_cpu_integer_map(const as_cpu_call *call, int64_t first, int64_t end, void *scratch) {
    (void)scratch;
    for_each_block(call, first, end, AS_CPU_RUN, integer_map_block);
}
