/* Pads copy the inside of a row at once, and its margins a pixel at a time. */
#include "core/ops/pad.h"
#include "native/cpu/operators/pixel_runs.h"

as_cpu_kernel as_cpu_pad;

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
