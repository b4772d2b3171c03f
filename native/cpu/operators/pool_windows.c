/* Pools. Vectors run along a pixel's channels if it has enough of them, and else along a row's pixels too. */
#include <math.h>

#include "core/base/dtype.h"
#include "core/ops/pool.h"
#include "native/cpu/operators/pixel_runs.h"

as_cpu_kernel as_cpu_pool_windows;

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

/* The windows that have all their taps go together, and those at the margins one by one. */
static void pool_wide_pixels(const run *at, as_elementwise op, as_inside rows, float *values) {
    const as_cpu_call *call = at->call;
    const int64_t *attributes = call->layer->attributes;
    int64_t stride = attributes[AS_POOL_STRIDE + 1];
    int64_t dilation = attributes[AS_POOL_DILATION + 1];
    int64_t reach = (attributes[AS_POOL_WINDOW + 1] - 1) * dilation;
    as_inside whole =
        as_clip(window_start(call, 1, at->pixel[1]), stride, at->pixels, call->sizes[AS_PLANE_W] - reach);
    for (int64_t i = 0, pixels = 0; i < at->pixels; i += pixels) {
        pixels = i == whole.skip ? as_max(whole.count, 1) : 1;
        as_inside taps = find_taps(call, 1, at->pixel[1] + i, false);
        as_cpu_matrix from = input_from(at, rows.start, taps.start, stride);
        as_windows windows = {
            as_cpu_element(from.data, from.dtype, rows.count > 0 && taps.count > 0 ? from.at : 0),
            from.dtype,
            {pixels, from.row_step},
            {rows.count, attributes[AS_POOL_DILATION] * call->sizes[AS_PLANE_W] * at->pitch},
            {taps.count, dilation * at->pitch},
            at->count};
        as_simd_best()->fold_windows(values + i * at->count, op, &windows);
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
    as_elementwise op = mode == AS_POOL_MAX ? AS_EW_MAX : AS_EW_ADD;
    if (at->count >= as_simd_best()->lanes && !as_dtype_is_integer(at->call->layer->dtypes[AS_OPERAND_A])) {
        pool_wide_pixels(at, op, rows, values);
    } else {
        fill(values, mode == AS_POOL_MAX ? -INFINITY : 0, at->pixels * at->count);
        for (int64_t r = 0; r < rows.count; r++) {
            pool_row(at, op, rows.start + r * attributes[AS_POOL_DILATION], values);
        }
    }
    if (mode != AS_POOL_MAX) {
        divide_by_taps(at, mode == AS_POOL_MEAN_WITH_PADDING, values);
    }
}

void as_cpu_pool_windows(const as_cpu_call *call, int64_t first, int64_t end, void *scratch) {
    (void)scratch;
    for_each_run(call, first, end, pool_run);
}
