/* The epilogue, and as_cpu_finish, for a rectangle of results. */
#ifndef AS_CPU_FINISH_H
#define AS_CPU_FINISH_H

#include "core/base/dtype.h"
#include "native/cpu/matrix.h"

typedef struct as_cpu_operands {
    as_cpu_matrix values, sides[AS_MAX_SIDES], outs[2];
    int out_count;
    int32_t applied; /* the values are the results of this operation, and no later one reads an earlier one */
} as_cpu_operands;

/* For kernels that find their own sides and outputs. */
void as_cpu_epilogue(const as_epilogue *epilogue, const as_cpu_operands *operands, as_cpu_extent extent);

/*
 * One axis of the rectangle: its length, and how far a step along it moves in the sums, in the output, and in
 * the channels.
 */
typedef struct as_cpu_edge {
    int64_t count, value_step, offset_step, channel_step;
} as_cpu_edge;

/*
 * It is fastest when `columns` has an offset_step of 1. If an operand is a slice or goes by pixel, each axis
 * must step either by whole pixels or within one.
 */
void as_cpu_finish_block(const as_cpu_call *call, const float *values, int64_t offset, int64_t channel,
                         as_cpu_edge rows, as_cpu_edge columns);

/* Whether finishing is only a copy of floats, so that a kernel may as well store its sums itself. */
static inline bool as_cpu_finish_is_plain(const as_layer *layer) {
    return layer->epilogue.out == 0 && layer->operands[AS_OPERAND_OUT2] == AS_NONE &&
           layer->dtypes[AS_OPERAND_OUT] == AS_F32 && !layer->slices[AS_OPERAND_OUT].length;
}

#endif
