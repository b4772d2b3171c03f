/* The sums of one tile of the forward or backward-data pass, and how they are stored. */
#ifndef AS_CPU_CONV_RESULTS_H
#define AS_CPU_CONV_RESULTS_H

#include "native/cpu/conv/input_tile.h"

typedef struct as_results {
    const as_cpu_call *call;
    const as_cpu_tiling *tiling;
    as_image_view output;
    float *sums, *spare;
    as_prefetcher *prefetcher; /* two, which may advance during copies */
    /* Sums are channel by phase by row by column where vectors run along pixels; else the channel is last. */
    int64_t channel_pitch, phase_pitch;
} as_results;

as_results as_results_new(const as_cpu_call *call, const as_cpu_tiling *tiling, float *sums, float *spare,
                          as_prefetcher *prefetcher);

/* Finishes `channels` of them from the tile's channel `slot` on, which is `first_channel` of the output. */
void as_results_finish(const as_results *results, const as_region *region, int64_t slot,
                       int64_t first_channel, int64_t channels);

#endif
