/* Pad, pool and resize. */
#include <math.h>

#include "core/ops/pad.h"
#include "core/ops/pool.h"
#include "core/ops/resize.h"
#include "native/cpu/operators/pixel_runs.h"

as_cpu_kernel as_cpu_pad, as_cpu_pool_windows, as_cpu_resize;

/* The input index that stands at this place of the output, or -1 for the constant. */
static int64_t pad_source(const run *at, int axis) {
    as_pad_mode mode = (as_pad_mode)at->call->layer->attributes[AS_ATTRIBUTE_MODE];
    return as_pad_source(mode, at->pixel[axis] - at->call->sizes[AS_PLANE_TOP + axis],
                         at->call->sizes[AS_PLANE_H + axis]);
}

static void pad_run(const run *at, float *values) {
    int64_t row = pad_source(at, 0);
    int64_t column = pad_source(at, 1);
    if (row < 0 || column < 0) {
        fill(values, as_attribute_to_float(at->call->layer->attributes[AS_PAD_VALUE]), at->count);
    } else {
        load(at, row, column, values);
    }
}

void as_cpu_pad(const as_cpu_call *call, int64_t first, int64_t end, void *scratch) {
    (void)scratch;
    for_each_run(call, first, end, pad_run);
}

/* The taps of a window along one axis that lie in the input, or in the padded input. */
typedef struct taps {
    int64_t first, step, count;
} taps;

static taps find_taps(const run *at, int axis, bool padded) {
    const int64_t *sizes = at->call->sizes;
    const int64_t *attributes = at->call->layer->attributes;
    int64_t step = attributes[AS_POOL_DILATION + axis];
    int64_t start = at->pixel[axis] * attributes[AS_POOL_STRIDE + axis] - sizes[AS_PLANE_TOP + axis];
    int64_t end = sizes[AS_PLANE_H + axis] + (padded ? sizes[AS_POOL_BOTTOM + axis] : 0);
    int64_t skipped = padded ? 0 : as_max(as_ceil_div(-start, step), 0);
    int64_t count = as_min(as_ceil_div(end - start, step), attributes[AS_POOL_WINDOW + axis]) - skipped;
    return (taps){start + skipped * step, step, as_max(count, 0)};
}

static void keep_larger(float *restrict values, const float *tap, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        int wins = (tap[i] > values[i]) | (isnan(tap[i]) != 0); /* with no branch, so that it vectorises */
        values[i] = wins ? tap[i] : values[i];
    }
}

static void add(float *restrict values, const float *tap, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        values[i] += tap[i];
    }
}

static void pool_run(const run *at, float *restrict values) {
    as_pool_mode mode = (as_pool_mode)at->call->layer->attributes[AS_ATTRIBUTE_MODE];
    taps rows = find_taps(at, 0, false);
    taps columns = find_taps(at, 1, false);
    float tap[AS_CPU_RUN];
    fill(values, mode == AS_POOL_MAX ? -INFINITY : 0, at->count);
    for (int64_t r = 0; r < rows.count; r++) {
        for (int64_t s = 0; s < columns.count; s++) {
            load(at, rows.first + r * rows.step, columns.first + s * columns.step, tap);
            (mode == AS_POOL_MAX ? keep_larger : add)(values, tap, at->count);
        }
    }
    bool padded = mode == AS_POOL_MEAN_WITH_PADDING;
    int64_t count =
        padded ? find_taps(at, 0, true).count * find_taps(at, 1, true).count : rows.count * columns.count;
    for (int64_t i = 0; i < at->count && mode != AS_POOL_MAX; i++) {
        values[i] /= (float)as_max(count, 1);
    }
}

void as_cpu_pool_windows(const as_cpu_call *call, int64_t first, int64_t end, void *scratch) {
    (void)scratch;
    for_each_run(call, first, end, pool_run);
}

/* An input index, and the weight of the one after it. */
typedef struct between {
    int64_t index;
    float fraction;
} between;

static between resize_source(const run *at, int axis) {
    as_resize_mode mode = (as_resize_mode)at->call->layer->attributes[AS_ATTRIBUTE_MODE];
    const int64_t *sizes = &at->call->sizes[axis * AS_RESIZE_AXIS_SIZES];
    int64_t last = at->call->sizes[AS_PLANE_H + axis] - 1;
    int64_t unit = sizes[AS_RESIZE_UNIT];
    if (mode == AS_RESIZE_FLOOR_F32) {
        float scale = (float)sizes[AS_RESIZE_STEP] / (float)unit;
        return (between){as_min((int64_t)((float)at->pixel[axis] * scale), last), 0};
    }
    int64_t position = as_max(at->pixel[axis] * sizes[AS_RESIZE_STEP] + sizes[AS_RESIZE_START], 0);
    if (position / unit >= last || mode == AS_RESIZE_FLOOR) {
        return (between){as_min(position / unit, last), 0};
    }
    return (between){position / unit, (float)(position % unit) / (float)unit};
}

static void blend(float *restrict values, const float *next, float fraction, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        values[i] = (1 - fraction) * values[i] + fraction * next[i];
    }
}

static void load_between(const run *at, int64_t row, between x, float *values) {
    load(at, row, x.index, values);
    if (x.fraction > 0) {
        float next[AS_CPU_RUN];
        load(at, row, x.index + 1, next);
        blend(values, next, x.fraction, at->count);
    }
}

static void resize_run(const run *at, float *values) {
    between y = resize_source(at, 0);
    between x = resize_source(at, 1);
    load_between(at, y.index, x, values);
    if (y.fraction > 0) {
        float below[AS_CPU_RUN];
        load_between(at, y.index + 1, x, below);
        blend(values, below, y.fraction, at->count);
    }
}

void as_cpu_resize(const as_cpu_call *call, int64_t first, int64_t end, void *scratch) {
    (void)scratch;
    for_each_run(call, first, end, resize_run);
}
