/*
 * The epilogue runs one operation at a time over batches that stay in the cache. Operations read f32 operands
 * where they are, and the last one writes straight to its output, so that nothing is copied only to be
 * packed.
 */
#include "core/base/integer.h"
#include "native/cpu/finish.h"

enum {
    FEW_ROWS = 4
};

/* The results of each operation for one batch. Only the rooms that are used get touched. */
typedef struct batch {
    as_float_rows sides[AS_MAX_SIDES], results[AS_MAX_OPERATIONS];
    _Alignas(AS_LINE_BYTES) float side_room[AS_MAX_SIDES][AS_CPU_BATCH];
    _Alignas(AS_LINE_BYTES) float room[AS_MAX_OPERATIONS][AS_CPU_BATCH];
} batch;

/* If `last` is not NULL, the last operation writes there, unless it only reads a side. */
static void run_operations(const as_simd *simd, const as_epilogue *epilogue, int32_t applied, batch *work,
                           const as_cpu_matrix *last, as_cpu_extent extent) {
    for (int32_t i = 1; i < epilogue->operation_count; i++) {
        const as_operation *operation = &epilogue->operations[i];
        if (operation->op == AS_EW_SIDE || i <= applied) {
            work->results[i] = operation->op == AS_EW_SIDE ? work->sides[operation->a] : work->results[0];
            continue;
        }
        work->results[i] = last && i == epilogue->operation_count - 1
                               ? as_cpu_matrix_rows(last)
                               : (as_float_rows){work->room[i], extent.columns};
        simd->apply(operation, &work->results[i], &work->results[operation->a], &work->results[operation->b],
                    extent.rows, extent.columns);
    }
}

/* The operands from a column on, in rows that are short enough for a batch to hold at least one. */
static void run_rows(const as_simd *simd, const as_epilogue *epilogue, const as_cpu_operands *operands,
                     int64_t column, as_cpu_extent whole) {
    int32_t sources[2] = {epilogue->out, epilogue->out2};
    batch work;
    int64_t most = AS_CPU_BATCH / (int)whole.columns;
    for (int64_t row = 0; row < whole.rows; row += most) {
        as_cpu_extent extent = {as_min(most, whole.rows - row), whole.columns};
        for (int32_t i = 0; i < epilogue->side_count; i++) {
            if (row == 0 || operands->sides[i].row_step != 0) {
                as_cpu_matrix side = as_cpu_matrix_from(operands->sides[i], row, column);
                work.sides[i] = as_cpu_matrix_read(simd, &side, extent, work.side_room[i]);
            }
        }
        as_cpu_matrix values = as_cpu_matrix_from(operands->values, row, column);
        work.results[0] = as_cpu_matrix_read(simd, &values, extent, work.room[0]);
        as_cpu_matrix outs[2];
        const as_cpu_matrix *last = NULL;
        for (int i = 0; i < operands->out_count; i++) {
            outs[i] = as_cpu_matrix_from(operands->outs[i], row, column);
            if (sources[i] == epilogue->operation_count - 1 &&
                as_cpu_matrix_is_direct(simd, &outs[i], extent)) {
                last = &outs[i];
            }
        }
        run_operations(simd, epilogue, operands->applied, &work, last, extent);
        for (int i = 0; i < operands->out_count; i++) {
            if (last != &outs[i] || work.results[sources[i]].first != as_cpu_matrix_rows(last).first) {
                as_cpu_matrix_write(&outs[i], work.results[sources[i]], extent);
            }
        }
    }
}

void as_cpu_epilogue(const as_epilogue *epilogue, const as_cpu_operands *operands, as_cpu_extent extent) {
    const as_simd *simd = as_simd_best();
    /* A few rows that are interleaved in the output share a batch, so that it is stored in whole vectors. */
    bool is_interleaved =
        extent.rows <= FEW_ROWS && operands->outs[0].row_step == 1 && operands->outs[0].column_step > 1;
    int64_t width = is_interleaved ? AS_CPU_BATCH / FEW_ROWS : AS_CPU_BATCH;
    for (int64_t column = 0; column < extent.columns; column += width) {
        run_rows(simd, epilogue, operands, column,
                 (as_cpu_extent){extent.rows, as_min(width, extent.columns - column)});
    }
}

static as_cpu_matrix side_matrix(const as_cpu_call *call, int32_t side, int64_t offset, int64_t channel,
                                 as_cpu_edge rows, as_cpu_edge columns) {
    const as_epilogue *epilogue = &call->layer->epilogue;
    int operand = AS_OPERAND_SIDE + side;
    if (epilogue->sides[side] == AS_SIDE_FULL) {
        return as_cpu_operand_matrix(call, operand, offset, rows.offset_step, columns.offset_step);
    }
    const void *data = call->operands[operand];
    as_dtype dtype = call->layer->dtypes[operand];
    if (epilogue->sides[side] == AS_SIDE_CHANNEL) {
        return (as_cpu_matrix){data, dtype, channel, rows.channel_step, columns.channel_step};
    }
    int64_t pixel = epilogue->pixel_length;
    return (as_cpu_matrix){data, dtype, offset / pixel, rows.offset_step / pixel,
                           columns.offset_step / pixel};
}

void as_cpu_finish_block(const as_cpu_call *call, const float *values, int64_t offset, int64_t channel,
                         as_cpu_edge rows, as_cpu_edge columns) {
    const as_layer *layer = call->layer;
    as_cpu_extent extent = {rows.count, columns.count};
    as_cpu_operands operands;
    operands.values = (as_cpu_matrix){values, AS_F32, 0, rows.value_step, columns.value_step};
    operands.applied = call->applied;
    operands.out_count = layer->operands[AS_OPERAND_OUT2] != AS_NONE ? 2 : 1;
    for (int i = 0; i < operands.out_count; i++) {
        operands.outs[i] =
            as_cpu_operand_matrix(call, AS_OPERAND_OUT + i, offset, rows.offset_step, columns.offset_step);
    }
    if (as_cpu_finish_is_plain(layer) && columns.offset_step == 1) {
        as_cpu_matrix_copy(as_cpu_matrix_rows(&operands.outs[0]), &operands.values, extent);
        return;
    }
    for (int32_t i = 0; i < layer->epilogue.side_count; i++) {
        operands.sides[i] = side_matrix(call, i, offset, channel, rows, columns);
    }
    as_cpu_epilogue(&layer->epilogue, &operands, extent);
}

void as_cpu_finish(const as_cpu_call *call, const float *values, int64_t count, int64_t offset,
                   int64_t offset_step, int64_t channel, int64_t channel_step) {
    as_cpu_finish_block(call, values, offset, channel, (as_cpu_edge){1, 0, 0, 0},
                        (as_cpu_edge){count, 1, offset_step, channel_step});
}
