/*
 * What the dense families share on the host: a tile's terms may be cut into parts, which dense_join adds.
 * native/cuda/kernels/dense/dense_results.cuh is the other side.
 */
#ifndef AS_FAMILIES_DENSE_SPLIT_H
#define AS_FAMILIES_DENSE_SPLIT_H

#include "core/families/family.h"

enum {
    AS_DENSE_HELPER_THREADS = 256,  /* of dense_prepare and dense_join */
    AS_DENSE_MAX_WEIGHTS = 1 << 30, /* with their padding */
};

typedef struct as_dense_work {
    int64_t tiles;
    int64_t tile_floats;
    double steps; /* of the main loop, for a whole tile; their mean if tiles differ */

    bool filter_pass;  /* it always goes through the workspace */
    double most_steps; /* of the longest tile, or 0 */
} as_dense_work;

/* The times of one block, from which the cost model works out a launch's. */
typedef struct as_dense_block_times {
    double step_us;   /* for which a step keeps its multiprocessor busy */
    double stall_us;  /* for which a step waits besides, unless other blocks fill the time */
    double tile_us;   /* busy besides the steps */
    int32_t resident; /* blocks on a multiprocessor */
} as_dense_block_times;

/* Adds `step` with a tile for each part of the work's tiles, then the join if there is one. */
void as_dense_add_steps(const as_dense_work *work, int64_t split, as_step step, as_recipe *out);
void as_dense_add_prepare(int64_t tiles, as_recipe *out);

double as_dense_estimate_us(const as_problem *problem, const as_dense_work *work,
                            const as_dense_block_times *times, int64_t split);
/* Tries the splits that fill whole waves, and adds the few with the lowest estimates. */
void as_dense_policies(const as_problem *problem, const as_dense_work *work,
                       const as_dense_block_times *times, as_policies *out);

#endif
