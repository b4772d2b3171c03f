/* The sums of one tile of the forward or backward-data pass, and their way to the output. */
#ifndef AS_CPU_CONV_RESULTS_H
#define AS_CPU_CONV_RESULTS_H

#include "native/cpu/conv/patch.h"

typedef struct as_results {
    const as_cpu_call *call;
    const as_cpu_tiling *tiling;
    as_view output;
    float *sums, *spare;
    as_ahead *ahead; /* a pair that may advance during copies */
    /* Sums are channel by phase by row by column where vectors run along pixels; else the channel is last. */
    int64_t channel_pitch, phase_pitch;
} as_results;

as_results as_results_new(const as_cpu_call *call, const as_cpu_tiling *tiling, float *sums, float *spare,
                          as_ahead *ahead);

/* Finishes `channels` of them from the tile's channel `slot` on, which is `first_channel` of the output. */
void as_results_finish(const as_results *results, const as_region *region, int64_t slot,
                       int64_t first_channel, int64_t channels);

#endif
