/* Nearest and linear resizes, which blend along a row and then between two rows. */
#include "core/ops/resize.h"
#include "native/cpu/operators/pixel_runs.h"

as_cpu_kernel as_cpu_resize;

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
