/* What a CPU kernel is given. It is the CPU's counterpart of native/cuda/kernels/common/layer.cuh. */
#ifndef AS_CPU_KERNEL_H
#define AS_CPU_KERNEL_H

#include "core/families/family.h"

/* One launch, with the table already read. */
typedef struct as_cpu_call {
    const as_layer *layer;
    const as_variant *variant;
    void *operands[AS_OPERAND_COUNT];
    void *workspace, *counters, *prepared;
    uint32_t *index_flag; /* see AS_WORD_INDEX_FLAG */
    uint64_t seed;
    int32_t applied; /* the last operation of the epilogue that the kernel has applied itself */
    int64_t split;
    int64_t sizes[AS_MAX_SIZES];
} as_cpu_call;

/* Does the tiles from `first` up to `end`. `scratch` is the thread's own, of the step's shared_bytes. */
typedef void as_cpu_kernel(const as_cpu_call *call, int64_t first, int64_t end, void *scratch);

/*
 * Applies the layer's epilogue to `count` results, and stores them to out (and out2). Result i goes
 * to element offset + i * offset_step, and belongs to the channel channel + i * channel_step.
 */
void as_cpu_finish(const as_cpu_call *call, const float *values, int64_t count, int64_t offset,
                   int64_t offset_step, int64_t channel, int64_t channel_step);

/* Convert `count` elements, `step` apart from element `offset` on, from and to any type of tensor. */
void as_cpu_load(float *to, const void *from, as_dtype dtype, int64_t offset, int64_t step, int64_t count);
void as_cpu_store(void *to, as_dtype dtype, int64_t offset, int64_t step, const float *from, int64_t count);
/* Copies neighbours of an operand to `out`. It converts them if the types differ, and integers stay exact. */
void as_cpu_copy_to_out(const as_cpu_call *call, int64_t to, int operand, int64_t from, int64_t count);

#endif
