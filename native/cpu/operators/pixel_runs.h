/* The loop of the kernels of core/ops/plane.h, which make a run along the inner dimension of one pixel. */
#ifndef AS_CPU_PIXEL_RUNS_H
#define AS_CPU_PIXEL_RUNS_H

#include "core/families/operators/cpu_operators.h"
#include "core/ops/plane.h"
#include "native/cpu/kernel.h"

typedef struct run {
    const as_cpu_call *call;
    int64_t origin; /* of its image and first channel in the input */
    int64_t count;
    int64_t image, channel, pixel[2];
} run;

static inline int64_t offset_of(const run *at, int64_t row, int64_t column) {
    const int64_t *sizes = at->call->sizes;
    return as_slice_place(at->call->layer->slices[AS_OPERAND_A],
                          at->origin + (row * sizes[AS_PLANE_W] + column) * sizes[AS_PLANE_INNER]);
}

static inline void load(const run *at, int64_t row, int64_t column, float *to) {
    const as_cpu_call *call = at->call;
    int64_t offset = offset_of(at, row, column);
    as_cpu_load(to, call->operands[AS_OPERAND_A], call->layer->dtypes[AS_OPERAND_A], offset, 1, at->count);
}

static inline void fill(float *values, float value, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        values[i] = value;
    }
}

static inline void for_each_run(const as_cpu_call *call, int64_t first, int64_t end,
                                void (*compute)(const run *, float *)) {
    const int64_t *sizes = call->sizes;
    int64_t inner = sizes[AS_PLANE_INNER];
    /* Single elements are gathered, so that the epilogue still works on runs. */
    int64_t together = inner == 1 ? AS_CPU_RUN : 1;
    float values[AS_CPU_RUN];
    for (int64_t line = first; line < end; line++) {
        int64_t image = line / sizes[AS_PLANE_P];
        int64_t origin = image * as_size_product(sizes, AS_PLANE_H, AS_PLANE_P);
        for (int64_t column = 0; column < sizes[AS_PLANE_Q]; column += together) {
            int64_t columns = as_min(together, sizes[AS_PLANE_Q] - column);
            for (int64_t channel = 0; channel < inner; channel += AS_CPU_RUN) {
                run at = {call,  origin + channel, as_min(AS_CPU_RUN, inner - channel),
                          image, channel,          {line % sizes[AS_PLANE_P], column}};
                for (int64_t i = 0; i < columns; i++, at.pixel[1]++) {
                    compute(&at, values + i);
                }
                int64_t offset = (line * sizes[AS_PLANE_Q] + column) * inner + channel;
                as_cpu_finish(call, values, columns * at.count, offset, 1, channel, inner > 1);
            }
        }
    }
}

#endif
