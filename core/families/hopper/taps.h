/*
 * How the Hopper families group a filter's taps. Taps of one filter row that read the same source pixels,
 * only shifted, form a segment, and are all multiplied from one input tile in shared memory.
 */
#ifndef AS_FAMILIES_HOPPER_TAPS_H
#define AS_FAMILIES_HOPPER_TAPS_H

#include "core/families/family.h"
#include "core/ops/conv.h"

enum {
    AS_HOPPER_MAX_HALO = 64,
    AS_HOPPER_BARRIER_BYTES = 1024
};

typedef struct as_taps {
    int64_t shared_taps; /* the most in a segment */
    int64_t halo;        /* how many more pixels an input tile has than its output tile */
    int64_t phases;      /* classes of results that different taps reach: above 1 in strided backward data */
    int64_t segments;    /* of the phase that has most */
} as_taps;

/* Whether the device, types, layout and channel counts are such as the Hopper kernels take. */
bool as_hopper_takes(const as_layer *layer, const as_target *target);
/* Packed weights are padded with zeros, so with them the channels need not be multiples of 8. */
bool as_hopper_takes_packed(const as_layer *layer, const as_target *target);

as_taps as_hopper_taps(const as_geometry *g, int64_t shared_taps);
/* The most taps, up to `limit`, that are worth sharing an input tile. */
int32_t as_hopper_shared_taps(const as_geometry *g, int64_t limit);
/*
 * The unused positions after each line are multiplied too. True if there are so many that short lines may run
 * faster with an input tile for each tap, which needs no gap.
 */
bool as_hopper_gap_is_long(const as_geometry *g, int64_t shared_taps);

/* How many runs of `run` positions cover the lines, with a gap of `halo` after each. */
int64_t as_hopper_runs(int64_t lines, int64_t columns, int64_t halo, int64_t run);
/* The shared memory for buffers, if that many blocks are to share a multiprocessor. */
int64_t as_hopper_buffer_bytes(const as_target *target, int64_t blocks_per_unit);
/*
 * The shared memory that a block with these buffers asks for. If the grid has at most one block for each
 * multiprocessor, that is over half of all there is, so that no two blocks land on the same one.
 */
int32_t as_hopper_shared_bytes(const as_problem *problem, const as_policy *policy, int64_t buffer_bytes);
/*
 * The channels in a row of shared memory, 16, 32 or 64, that suit a tensor with this many: the widest that
 * adds little padding.
 */
int32_t as_hopper_chunk(int64_t channels);
#endif
