/* What conv_hopper.c and data_costs.c share: a variant's parameters, and its tiles. */
#ifndef AS_FAMILIES_HOPPER_DATA_H
#define AS_FAMILIES_HOPPER_DATA_H

#include "core/base/integer.h"
#include "core/families/hopper/taps.h"

enum {
    TILE_PIXELS,
    TILE_CHANNELS,
    PANEL_CHANNELS,
    PANELS,
    PATCH_TAPS,
    WEIGHT_SLOTS,
    BLOCKS_PER_UNIT,
    TEAMS,
    MAX_PARTS
};

enum {
    PART_LIMIT = 528 /* a split stops at this many parts in all, which bounds the workspace */
};

/* The flavors of the two families. */
enum {
    PACKED_WEIGHTS,
    UNPACKED_WEIGHTS
};

static inline bool is_packed(const as_variant *variant) {
    return variant->family->flavor == PACKED_WEIGHTS;
}

/* What follows from a layer and a variant, whatever the sizes. */
typedef struct layout {
    as_geometry g;
    as_taps taps;
    int64_t sources, results; /* channels in a group */
    int64_t chunks, channel_tiles, tile_blocks;
    int64_t input_tile_bytes, block_bytes;
    int64_t source_pieces, result_pieces; /* the accesses that move 8 channels */
} layout;

/* If weights stay in shared memory, each block keeps the same channels where this divides the grid. */
static inline int64_t keeping_blocks(const as_variant *variant, const layout *l) {
    bool keeps_weights = variant->values[WEIGHT_SLOTS] == l->tile_blocks && l->channel_tiles > 1;
    return keeps_weights ? l->channel_tiles * l->taps.phases : 1;
}

static inline layout layout_of(const as_layer *layer, const int32_t *values) {
    layout l = {.g = as_layer_geometry(layer)};
    int64_t row_bytes = values[PANEL_CHANNELS] * 2;
    l.taps = as_hopper_taps(&l.g, values[PATCH_TAPS]);
    l.sources = (l.g.pass == AS_FORWARD ? l.g.c : l.g.k) / l.g.groups;
    l.results = (l.g.pass == AS_FORWARD ? l.g.k : l.g.c) / l.g.groups;
    l.chunks = as_ceil_div(l.sources, values[PANELS] * values[PANEL_CHANNELS]);
    l.channel_tiles = l.g.groups * as_ceil_div(l.results, values[TILE_CHANNELS]);
    l.tile_blocks = l.g.r * l.g.s * l.chunks;
    l.input_tile_bytes = values[PANELS] * as_round_up((values[TILE_PIXELS] + l.taps.halo) * row_bytes, 1024);
    l.block_bytes = values[PANELS] * values[TILE_CHANNELS] * row_bytes;
    l.source_pieces = AS_SLICE_VECTOR / as_conv_alignment(layer, AS_OPERAND_A);
    l.result_pieces = AS_SLICE_VECTOR / as_conv_alignment(layer, AS_OPERAND_OUT);
    return l;
}

static inline int64_t run_count(const as_problem *problem, const layout *l, int64_t run_pixels) {
    const int64_t *sizes = problem->sizes;
    bool forward = l->g.pass == AS_FORWARD;
    int64_t rows = forward ? sizes[AS_CONV_P] : as_ceil_div(sizes[AS_CONV_H], l->g.stride_h);
    int64_t columns = forward ? sizes[AS_CONV_Q] : as_ceil_div(sizes[AS_CONV_W], l->g.stride_w);
    return as_hopper_runs(sizes[AS_CONV_N] * rows, columns, l->taps.halo, run_pixels);
}

static inline int64_t tile_count(const as_problem *problem, const as_variant *variant, const layout *l) {
    return run_count(problem, l, variant->values[TILE_PIXELS]) * l->channel_tiles * l->taps.phases;
}

/* The split that the kernel really uses. It must agree with Tiling in hopper_tiles.cuh. */
static inline int64_t actual_split(const layout *l, int64_t tiles, int64_t split) {
    return as_max(as_min(as_min(split, l->taps.segments * l->chunks), PART_LIMIT / as_max(tiles, 1)), 1);
}

double as_hopper_data_estimate_us(const as_problem *problem, const as_variant *variant,
                                  const as_policy *policy);
void as_hopper_data_policies(const as_problem *problem, const as_variant *variant, as_policies *out);

#endif
