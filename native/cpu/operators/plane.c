/* Pad, pool and resize. */
#include <math.h>

#include "core/ops/pad.h"
#include "core/ops/pool.h"
#include "core/ops/resize.h"
#include "native/cpu/operators/pixel_runs.h"

as_cpu_kernel as_cpu_pad, as_cpu_pool_windows, as_cpu_resize;

/* The run's channels of the input's pixels from this one on, `step` pixels apart. */
static as_cpu_matrix input_from(const run *at, int64_t row, int64_t column, int64_t step) {
    return (as_cpu_matrix){at->call->operands[AS_OPERAND_A], at->call->layer->dtypes[AS_OPERAND_A],
                           offset_of(at, row, column), step * at->pitch, 1};
}

/* The input index that stands at this index of the output, or -1 for the constant. */
static int64_t pad_source(const as_cpu_call *call, int axis, int64_t index) {
    as_pad_mode mode = (as_pad_mode)call->layer->attributes[AS_ATTRIBUTE_MODE];
    return as_pad_source(mode, index - call->sizes[AS_PLANE_TOP + axis], call->sizes[AS_PLANE_H + axis]);
}

static void pad_run(const run *at, float *values) {
    const int64_t *sizes = at->call->sizes;
    int64_t row = pad_source(at->call, 0, at->pixel[0]);
    as_inside inside = as_clip(at->pixel[1] - sizes[AS_PLANE_LEFT], 1, at->pixels, sizes[AS_PLANE_W]);
    for (int64_t i = 0, pixels = 0; i < at->pixels; i += pixels) {
        int64_t column = pad_source(at->call, 1, at->pixel[1] + i);
        pixels = i == inside.skip ? as_max(inside.count, 1) : 1;
        float *to = values + i * at->count;
        if (row < 0 || column < 0) {
            fill(to, as_attribute_to_float(at->call->layer->attributes[AS_PAD_VALUE]), pixels * at->count);
        } else {
            as_cpu_matrix from = input_from(at, row, column, 1);
            as_cpu_matrix_copy((as_float_rows){to, at->count}, &from, (as_cpu_extent){pixels, at->count});
        }
    }
}

void as_cpu_pad(const as_cpu_call *call, int64_t first, int64_t end, void *scratch) {
    (void)scratch;
    for_each_run(call, first, end, pad_run);
}

static int64_t window_start(const as_cpu_call *call, int axis, int64_t index) {
    return index * call->layer->attributes[AS_POOL_STRIDE + axis] - call->sizes[AS_PLANE_TOP + axis];
}

/* The taps of a window along one axis that lie in the input, or in the padded input. */
static as_inside find_taps(const as_cpu_call *call, int axis, int64_t index, bool padded) {
    const int64_t *attributes = call->layer->attributes;
    int64_t before = padded ? call->sizes[AS_PLANE_TOP + axis] : 0;
    int64_t after = padded ? call->sizes[AS_POOL_BOTTOM + axis] : 0;
    return as_clip(window_start(call, axis, index) + before, attributes[AS_POOL_DILATION + axis],
                   attributes[AS_POOL_WINDOW + axis], before + call->sizes[AS_PLANE_H + axis] + after);
}

/* Joins one row of the input into the run's windows, a tap at a time for all the pixels that have it. */
static void pool_row(const run *at, as_elementwise op, int64_t row, float *values) {
    const as_simd *simd = as_simd_best();
    const as_cpu_call *call = at->call;
    int64_t stride = call->layer->attributes[AS_POOL_STRIDE + 1];
    int64_t dilation = call->layer->attributes[AS_POOL_DILATION + 1];
    as_inside left = find_taps(call, 1, at->pixel[1], false);
    as_inside right = find_taps(call, 1, at->pixel[1] + at->pixels - 1, false);
    _Alignas(AS_LINE_BYTES) float room[AS_CPU_BATCH];
    for (int64_t tap = right.skip; tap < left.skip + left.count; tap++) {
        as_inside pixels = as_clip(window_start(call, 1, at->pixel[1]) + tap * dilation, stride, at->pixels,
                                   call->sizes[AS_PLANE_W]);
        if (pixels.count > 0) {
            as_cpu_matrix from = input_from(at, row, pixels.start, stride);
            as_float_rows terms =
                as_cpu_matrix_read(simd, &from, (as_cpu_extent){pixels.count, at->count}, room);
            as_float_rows totals = {values + pixels.skip * at->count, at->count};
            simd->apply(&(as_operation){.op = op}, &totals, &terms, &totals, pixels.count, at->count);
        }
    }
}

static void divide_by_taps(const run *at, bool padded, float *values) {
    const as_simd *simd = as_simd_best();
    int64_t rows = as_max(find_taps(at->call, 0, at->pixel[0], padded).count, 0);
    float counts[AS_CPU_BATCH];
    float divisors[AS_CPU_BATCH];
    for (int64_t i = 0; i < at->pixels; i++) {
        counts[i] = (float)as_max(rows * find_taps(at->call, 1, at->pixel[1] + i, padded).count, 1);
    }
    simd->gather(divisors, at->count, counts, AS_F32, (as_steps){at->pixels, 1}, (as_steps){at->count, 0});
    as_simd_apply_row(simd, (as_operation){.op = AS_EW_DIV}, values, values, divisors,
                      at->pixels * at->count);
}

static void pool_run(const run *at, float *values) {
    const int64_t *attributes = at->call->layer->attributes;
    as_pool_mode mode = (as_pool_mode)attributes[AS_ATTRIBUTE_MODE];
    as_inside rows = find_taps(at->call, 0, at->pixel[0], false);
    fill(values, mode == AS_POOL_MAX ? -INFINITY : 0, at->pixels * at->count);
    for (int64_t r = 0; r < rows.count; r++) {
        pool_row(at, mode == AS_POOL_MAX ? AS_EW_MAX : AS_EW_ADD,
                 rows.start + r * attributes[AS_POOL_DILATION], values);
    }
    if (mode != AS_POOL_MAX) {
        divide_by_taps(at, mode == AS_POOL_MEAN_WITH_PADDING, values);
    }
}

void as_cpu_pool_windows(const as_cpu_call *call, int64_t first, int64_t end, void *scratch) {
    (void)scratch;
    for_each_run(call, first, end, pool_run);
}

/* The input index at an index of the output, and the weight of the one after it. */
static as_pick resize_source(const as_cpu_call *call, int axis, int64_t index) {
    as_resize_mode mode = (as_resize_mode)call->layer->attributes[AS_ATTRIBUTE_MODE];
    const int64_t *sizes = &call->sizes[axis * AS_RESIZE_AXIS_SIZES];
    int64_t last = call->sizes[AS_PLANE_H + axis] - 1;
    int64_t unit = sizes[AS_RESIZE_UNIT];
    if (mode == AS_RESIZE_FLOOR_F32) {
        float scale = (float)sizes[AS_RESIZE_STEP] / (float)unit;
        return (as_pick){as_min((int64_t)((float)index * scale), last), 0};
    }
    int64_t position = as_max(index * sizes[AS_RESIZE_STEP] + sizes[AS_RESIZE_START], 0);
    if (position / unit >= last || mode == AS_RESIZE_FLOOR) {
        return (as_pick){as_min(position / unit, last), 0};
    }
    return (as_pick){position / unit, (float)(position % unit) / (float)unit};
}

static void resize_run(const run *at, float *values) {
    const as_simd *simd = as_simd_best();
    as_pick y = resize_source(at->call, 0, at->pixel[0]);
    as_pick picks[AS_CPU_BATCH];
    for (int64_t i = 0; i < at->pixels; i++) {
        picks[i] = resize_source(at->call, 1, at->pixel[1] + i);
        picks[i].offset *= at->pitch;
    }
    _Alignas(AS_LINE_BYTES) float rows[2 * AS_CPU_BATCH];
    for (int i = 0; i <= (y.fraction > 0); i++) {
        as_cpu_matrix from = input_from(at, y.offset + i, 0, 1);
        simd->interpolate(y.fraction > 0 ? rows + i * AS_CPU_BATCH : values,
                          as_cpu_element(from.data, from.dtype, from.at), from.dtype, picks, at->pitch,
                          at->pixels, at->count);
    }
    if (y.fraction > 0) {
        simd->interpolate(values, rows, AS_F32, &(as_pick){0, y.fraction}, AS_CPU_BATCH, 1,
                          at->pixels * at->count);
    }
}

void as_cpu_resize(const as_cpu_call *call, int64_t first, int64_t end, void *scratch) {
    (void)scratch;
    for_each_run(call, first, end, resize_run);
}
