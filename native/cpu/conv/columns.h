/*
 * Depthwise convolution by as_simd's `slide`, for filters whose taps lie below each other in the input tile
 * and can share loads.
 */
#ifndef AS_CPU_CONV_COLUMNS_H
#define AS_CPU_CONV_COLUMNS_H

#include "native/cpu/conv/results.h"

typedef struct as_columns {
    as_slide slide; /* no columns if the layer is not of this kind */
    bool folded;    /* a long row is seen as rows of one vector, so that taps a vector apart form a column */
} as_columns;

/* `offsets` are those of the filter's taps, and `room` takes a column for each of them. */
as_columns as_columns_new(const as_cpu_tiling *tiling, const int32_t *offsets, as_tap_column *room,
                          as_prefetcher *prefetcher);

bool as_columns_suit(const as_columns *columns, const as_cpu_tiling *tiling, const as_region *region);

/* Computes and finishes one channel. */
void as_columns_run(const as_columns *columns, const as_results *results, const as_region *region,
                    const float *input_tile, const float *weights, int64_t channel);

#endif
