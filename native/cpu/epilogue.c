/*
 * Loading, storing, and the epilogue, which runs one operation at a time over batches that stay in the cache.
 */
#include <string.h>

#include "core/base/integer.h"
#include "native/cpu/finish.h"
#include "native/cpu/simd/simd.h"

enum {
    BATCH = 384
};

static const as_steps one_row = {1, 0};

void as_cpu_load(float *to, const void *from, as_dtype dtype, int64_t offset, int64_t step, int64_t count) {
    if (as_dtype_is_integer(dtype)) {
        for (int64_t i = 0; i < count; i++) {
            to[i] = (float)as_integer_load(from, dtype, offset + i * step);
        }
    } else if (count > 0) {
        as_simd_best()->gather(to, count, as_cpu_element(from, dtype, offset), dtype, one_row,
                               (as_steps){count, step});
    }
}

/* `from` is a packed batch. */
static void store_batch(const as_simd *simd, void *to, as_dtype dtype, as_steps rows, as_steps columns,
                        const float *from) {
    if (columns.step == 1 && dtype == AS_F32) {
        simd->gather(to, rows.step, from, AS_F32, (as_steps){rows.count, columns.count},
                     (as_steps){columns.count, 1});
        return;
    }
    if (columns.step == 1 && (rows.count == 1 || rows.step == columns.count)) {
        simd->narrow(to, dtype, from, rows.count * columns.count);
        return;
    }
    uint16_t narrowed[BATCH];
    if (dtype != AS_F32) {
        simd->narrow(narrowed, dtype, from, rows.count * columns.count);
    }
    for (int64_t row = 0; row < rows.count; row++) {
        void *line = as_cpu_element(to, dtype, row * rows.step);
        int64_t first = row * columns.count;
        if (dtype == AS_F32) {
            for (int64_t i = 0; i < columns.count; i++) {
                ((float *)line)[i * columns.step] = from[first + i];
            }
        } else if (columns.step == 1) {
            memcpy(line, narrowed + first, (size_t)columns.count * sizeof *narrowed);
        } else {
            for (int64_t i = 0; i < columns.count; i++) {
                ((uint16_t *)line)[i * columns.step] = narrowed[first + i];
            }
        }
    }
}

void as_cpu_store(void *to, as_dtype dtype, int64_t offset, int64_t step, const float *from, int64_t count) {
    if (as_dtype_is_integer(dtype)) {
        for (int64_t i = 0; i < count; i++) {
            as_element_store(to, dtype, offset + i * step, from[i]);
        }
        return;
    }
    const as_simd *simd = as_simd_best();
    for (int64_t done = 0; done < count; done += BATCH) {
        store_batch(simd, as_cpu_element(to, dtype, offset + done * step), dtype, one_row,
                    (as_steps){as_min(BATCH, count - done), step}, from + done);
    }
}

/* The results of each operation for one batch. Only the rows of `room` that are used get touched. */
typedef struct batch {
    const float *results[AS_MAX_OPERATIONS];
    _Alignas(AS_LINE_BYTES) float room[AS_MAX_OPERATIONS][BATCH];
} batch;

/*
 * The caller sets results[0]. If `last` is not NULL, the last operation writes there, unless it only reads a
 * side.
 */
static void run_operations(const as_simd *simd, const as_epilogue *epilogue, batch *work,
                           const float *const *sides, float *last, int64_t count) {
    for (int32_t i = 1; i < epilogue->operation_count; i++) {
        const as_operation *operation = &epilogue->operations[i];
        if (operation->op == AS_EW_SIDE) {
            work->results[i] = sides[operation->a];
            continue;
        }
        float *to = last && i == epilogue->operation_count - 1 ? last : work->room[i];
        simd->apply(operation, to, work->results[operation->a], work->results[operation->b], count);
        work->results[i] = to;
    }
}

void as_cpu_epilogue(const as_epilogue *epilogue, float *values, const float *const *sides, float *second,
                     int64_t count) {
    const as_simd *simd = as_simd_best();
    bool ends_in_place = !second && epilogue->out == epilogue->operation_count - 1;
    batch work;
    for (int64_t done = 0; done < count; done += BATCH) {
        int64_t length = as_min(BATCH, count - done);
        const float *own_sides[AS_MAX_SIDES];
        for (int32_t side = 0; side < epilogue->side_count; side++) {
            own_sides[side] = sides[side] + done;
        }
        work.results[0] = values + done;
        run_operations(simd, epilogue, &work, own_sides, ends_in_place ? values + done : NULL, length);
        if (second) {
            memcpy(second + done, work.results[epilogue->out2], (size_t)length * sizeof *second);
        }
        if (work.results[epilogue->out] != values + done) {
            memcpy(values + done, work.results[epilogue->out], (size_t)length * sizeof *values);
        }
    }
}

static bool is_packed(as_steps rows, as_steps columns) {
    return columns.step == 1 && (rows.count == 1 || rows.step == columns.count);
}

/* The elements as packed floats: where they are, or else in `room`. */
static const float *packed(const as_simd *simd, float *room, const void *from, as_dtype dtype, int64_t offset,
                           as_steps rows, as_steps columns) {
    const void *first = as_cpu_element(from, dtype, offset);
    if (dtype == AS_F32 && is_packed(rows, columns)) {
        return first;
    }
    simd->gather(room, columns.count, first, dtype, rows, columns);
    return room;
}

/* A rectangle of an operand's elements. */
typedef struct patch {
    int64_t at;
    as_steps down, across;
} patch;

/* In a slice, each of the two steps goes either from pixel to pixel or within one. */
static patch placed(const as_layer *layer, int operand, patch own) {
    as_slice slice = layer->slices[operand];
    if (slice.length) {
        own.at = as_slice_place(slice, own.at);
        own.down.step = as_slice_place(slice, own.down.step) - slice.start;
        own.across.step = as_slice_place(slice, own.across.step) - slice.start;
    }
    return own;
}

static patch by_pixel(const as_epilogue *epilogue, patch own) {
    own.at /= epilogue->pixel_length;
    own.down.step /= epilogue->pixel_length;
    own.across.step /= epilogue->pixel_length;
    return own;
}

/* The rows are short enough for a batch to hold at least one. */
static void finish_rows(const as_simd *simd, const as_cpu_call *call, const float *values, int64_t offset,
                        int64_t channel, as_cpu_edge rows, as_cpu_edge columns) {
    const as_layer *layer = call->layer;
    const as_epilogue *epilogue = &layer->epilogue;
    bool has_second = layer->operands[AS_OPERAND_OUT2] != AS_NONE;
    bool ends_in_out = !has_second && layer->dtypes[AS_OPERAND_OUT] == AS_F32 &&
                       epilogue->out == epilogue->operation_count - 1;
    _Alignas(AS_LINE_BYTES) float side_room[AS_MAX_SIDES][BATCH];
    const float *sides[AS_MAX_SIDES];
    batch work;
    int64_t most = BATCH / (int)columns.count;
    for (int64_t row = 0; row < rows.count; row += most) {
        as_steps down = {as_min(most, rows.count - row), rows.offset_step};
        patch own = {offset + row * rows.offset_step, down, {columns.count, columns.offset_step}};
        for (int32_t i = 0; i < epilogue->side_count; i++) {
            const void *side = call->operands[AS_OPERAND_SIDE + i];
            as_dtype dtype = layer->dtypes[AS_OPERAND_SIDE + i];
            if (epilogue->sides[i] != AS_SIDE_CHANNEL) {
                patch from = epilogue->sides[i] == AS_SIDE_FULL ? placed(layer, AS_OPERAND_SIDE + i, own)
                                                                : by_pixel(epilogue, own);
                sides[i] = packed(simd, side_room[i], side, dtype, from.at, from.down, from.across);
            } else if (row == 0 || rows.channel_step != 0) {
                sides[i] = packed(simd, side_room[i], side, dtype, channel + row * rows.channel_step,
                                  (as_steps){down.count, rows.channel_step},
                                  (as_steps){columns.count, columns.channel_step});
            }
        }
        work.results[0] =
            packed(simd, work.room[0], values, AS_F32, row * rows.value_step,
                   (as_steps){down.count, rows.value_step}, (as_steps){columns.count, columns.value_step});
        patch to = placed(layer, AS_OPERAND_OUT, own);
        void *out = as_cpu_element(call->operands[AS_OPERAND_OUT], layer->dtypes[AS_OPERAND_OUT], to.at);
        run_operations(simd, epilogue, &work, sides,
                       ends_in_out && is_packed(to.down, to.across) ? out : NULL, down.count * columns.count);
        if (has_second) {
            as_dtype dtype = layer->dtypes[AS_OPERAND_OUT2];
            patch second = placed(layer, AS_OPERAND_OUT2, own);
            store_batch(simd, as_cpu_element(call->operands[AS_OPERAND_OUT2], dtype, second.at), dtype,
                        second.down, second.across, work.results[epilogue->out2]);
        }
        if (work.results[epilogue->out] != out) {
            store_batch(simd, out, layer->dtypes[AS_OPERAND_OUT], to.down, to.across,
                        work.results[epilogue->out]);
        }
    }
}

void as_cpu_finish_block(const as_cpu_call *call, const float *values, int64_t offset, int64_t channel,
                         as_cpu_edge rows, as_cpu_edge columns) {
    const as_simd *simd = as_simd_best();
    const as_layer *layer = call->layer;
    if (rows.count < 1 || columns.count < 1) {
        return;
    }
    if (as_cpu_finish_is_plain(layer) && columns.offset_step == 1) {
        simd->gather((float *)call->operands[AS_OPERAND_OUT] + offset, rows.offset_step, values, AS_F32,
                     (as_steps){rows.count, rows.value_step}, (as_steps){columns.count, columns.value_step});
        return;
    }
    for (int64_t done = 0; done < columns.count; done += BATCH) {
        as_cpu_edge part = columns;
        part.count = as_min(BATCH, columns.count - done);
        finish_rows(simd, call, values + done * columns.value_step, offset + done * columns.offset_step,
                    channel + done * columns.channel_step, rows, part);
    }
}

void as_cpu_finish(const as_cpu_call *call, float *values, int64_t count, int64_t offset, int64_t offset_step,
                   int64_t channel, int64_t channel_step) {
    as_cpu_finish_block(call, values, offset, channel, (as_cpu_edge){1, 0, 0, 0},
                        (as_cpu_edge){count, 1, offset_step, channel_step});
}
