/*
 * Most epilogues start with some of a bias, a residual and a clamp, in that order. Where vectors run along
 * the channels of NHWC, the inner loops do that much in registers. If it is the whole epilogue they also
 * store the results, so that the stores' misses overlap the next sums.
 */
#ifndef AS_CPU_CONV_ENDING_H
#define AS_CPU_CONV_ENDING_H

#include "native/cpu/conv/input_tile.h"

typedef struct as_conv_ending {
    bool is_used, stores;
    int32_t last_operation;
    int bias, residual; /* operands, or AS_NONE */
    float low, high;
} as_conv_ending;

as_conv_ending as_conv_ending_of(const as_layer *layer, const as_cpu_tiling *tiling);

/* For `count` of a region's output channels, from `channel` on. */
as_ending as_ending_at(const as_conv_ending *ending, const as_cpu_call *call, const as_cpu_tiling *tiling,
                       const as_region *region, const int32_t *pixels, int64_t channel, int64_t count);

#endif
