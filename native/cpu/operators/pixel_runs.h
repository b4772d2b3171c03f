/* The loop of the kernels of core/ops/plane.h, which make some channels of neighbouring pixels at a time. */
#ifndef AS_CPU_PIXEL_RUNS_H
#define AS_CPU_PIXEL_RUNS_H

#include "core/families/operators/cpu_operators.h"
#include "core/ops/plane.h"
#include "native/cpu/finish.h"

/* `count` channels from `channel` on, of `pixels` pixels of one row from `pixel` on. */
typedef struct run {
    const as_cpu_call *call;
    int64_t origin, pitch; /* where its image and first channel are in the input, and from pixel to pixel */
    int64_t count, pixels;
    int64_t image, channel, pixel[2];
} run;

static inline int64_t offset_of(const run *at, int64_t row, int64_t column) {
    return at->origin + (row * at->call->sizes[AS_PLANE_W] + column) * at->pitch;
}

/* The run's channels of the input's pixels from this one on, `step` pixels apart. */
static inline as_cpu_matrix input_from(const run *at, int64_t row, int64_t column, int64_t step) {
    return (as_cpu_matrix){at->call->operands[AS_OPERAND_A], at->call->layer->dtypes[AS_OPERAND_A],
                           offset_of(at, row, column), step * at->pitch, 1};
}

static inline void fill(float *values, float value, int64_t count) {
    as_simd_best()->gather(values, count, &value, AS_F32, (as_steps){1, 0}, (as_steps){count, 0});
}

/* `compute` packs a run's results, pixel by pixel. They are at most a batch. */
static inline void for_each_run(const as_cpu_call *call, int64_t first, int64_t end,
                                void (*compute)(const run *, float *)) {
    const int64_t *sizes = call->sizes;
    int64_t inner = sizes[AS_PLANE_INNER];
    as_slice slice = call->layer->slices[AS_OPERAND_A];
    _Alignas(AS_LINE_BYTES) float values[AS_CPU_BATCH];
    run at = {call, .pitch = as_slice_pitch(slice, inner)};
    for (int64_t line = first; line < end; line++) {
        int64_t together = AS_CPU_BATCH / as_min(inner, AS_CPU_RUN);
        at.image = line / sizes[AS_PLANE_P];
        at.pixel[0] = line % sizes[AS_PLANE_P];
        for (at.pixel[1] = 0; at.pixel[1] < sizes[AS_PLANE_Q]; at.pixel[1] += together) {
            at.pixels = as_min(together, sizes[AS_PLANE_Q] - at.pixel[1]);
            for (at.channel = 0; at.channel < inner; at.channel += AS_CPU_RUN) {
                at.origin =
                    at.image * sizes[AS_PLANE_H] * sizes[AS_PLANE_W] * at.pitch + slice.start + at.channel;
                at.count = as_min(AS_CPU_RUN, inner - at.channel);
                compute(&at, values);
                as_cpu_finish_block(
                    call, values, (line * sizes[AS_PLANE_Q] + at.pixel[1]) * inner + at.channel, at.channel,
                    (as_cpu_edge){at.pixels, at.count, inner, 0}, (as_cpu_edge){at.count, 1, 1, 1});
            }
        }
    }
}

#endif
