/*
 * How the CPU families cut a convolution into tiles. The recipes and the kernels both work from it.
 *
 * All passes are described alike. Along each axis there is a grid of positions, and position i reads the
 * input at i * step + origin + t * tap_step for each tap t. The forward pass makes one output from each
 * position. The backward-data pass makes `stride` of them, its phases, each from its own part of the filter,
 * so that nothing is multiplied by the zeros between strides. A tile is a region of the grid and a block of
 * channels.
 *
 * The input that a tile reads is copied, as floats, to its input tile, with zeros for the padding, and sorted
 * into planes in which neighbouring positions are neighbours. Taps share a plane, at different shifts, unless
 * the halo that this needs costs more than a plane for each tap. Where vectors run along channels, positions
 * need not be neighbours, and a plain copy of the input serves as the one plane if it is not much larger.
 */
#ifndef AS_FAMILIES_CPU_TILING_H
#define AS_FAMILIES_CPU_TILING_H

#include "core/families/family.h"
#include "core/ops/conv.h"

enum {
    AS_CPU_MAX_LANES = 16,
    AS_CPU_MAX_ROWS = 6,    /* of a block of sums in registers */
    AS_CPU_MAX_VECTORS = 4, /* of one whose vectors run along channels */
    AS_CPU_INPUT_TILE_FLOATS = 96 << 10,
    AS_CPU_MAX_TAPS = 1 << 14,
    AS_CPU_MAX_PHASES = 1 << 12,
    AS_CPU_FILTER_TILE = 1024 /* elements of the filter whose parts one tile adds up */
};

/* The vectors of sums that fit in the registers. */
#define AS_CPU_SUMS(lanes) ((lanes) == 16 ? 24 : 12)

/* The flavors of these families: what a vector runs along. */
enum {
    AS_CPU_ALONG_CHANNELS,
    AS_CPU_ALONG_PIXELS,
    AS_CPU_ALONG_GROUPS /* of one channel each: depthwise */
};

/* The parameters of all these families. Inputs and outputs are channels of one group. */
enum {
    AS_CPU_LANES,
    AS_CPU_PIXELS, /* the most positions in a region */
    AS_CPU_GROUPS, /* in a tile; above 1 only if it has all their inputs and outputs */
    AS_CPU_OUTPUTS,
    AS_CPU_INPUTS, /* in the input tile at once */
    AS_CPU_PANEL   /* outputs whose weights are packed together */
};
#define AS_CPU_PARAMETERS                                                                                    \
    { "LANES", "PIXELS", "GROUPS", "OUTPUTS", "INPUTS", "PANEL" }

typedef struct as_cpu_axis {
    int64_t input, output; /* the lengths of the tensors */
    int64_t first, positions;
    int64_t step, origin, taps, tap_step;
    /*
     * Phase f of position i is the output i * phases + f % live * dilation + f / live - pad. The first `full`
     * phases have `taps` taps, the others up to `live` have one fewer, and the rest have none. Tap u of phase
     * f is the filter's element f + u * live.
     */
    int64_t phases, live, full, dilation, pad;
    bool reversed; /* tap u reads as t = taps - 1 - u */

    int64_t extent, regions;
    int64_t planes, shift, length; /* t is in plane t % planes, from element t / planes * shift on */
    int64_t pick, spread; /* a plane has every pick-th input, and a position at every spread-th element */
} as_cpu_axis;

/* From the first input that a whole region reads to the last. */
static inline int64_t as_cpu_reach(const as_cpu_axis *axis) {
    return (axis->extent - 1) * axis->step + (axis->taps - 1) * axis->tap_step + 1;
}

typedef struct as_cpu_tiling {
    as_geometry geometry;
    as_cpu_axis y, x;
    int64_t images, groups, inputs, outputs; /* cpu_depthwise sees one group, with one input to each output */
    int64_t lanes, group_block, output_block, input_block, panel;
    int64_t group_blocks, output_blocks, input_blocks;
    bool along_pixels, depthwise;
    bool planar; /* the input tile is channel by plane by row by column; else the channel comes last */
    int64_t input_tile_channels, channel_pitch, pixel_pitch, input_tile_floats;
} as_cpu_tiling;

as_cpu_tiling as_cpu_tiling_of(const as_layer *layer, const as_variant *variant, const int64_t *sizes);

/* The parts of a thread's scratch, as offsets in 4-byte words. They do not depend on the sizes. */
typedef struct as_cpu_scratch {
    int64_t input_tile, results, spare, totals, offsets, rows, end;
} as_cpu_scratch;

as_cpu_scratch as_cpu_scratch_of(const as_cpu_tiling *tiling, const as_variant *variant);

/*
 * In groups of one input and one output, how many taps apart those are that can share loads: they lie one
 * below the other in the input tile, or in a filter of one row a vector apart. 0 if there are none.
 */
int64_t as_cpu_column_step(const as_cpu_tiling *tiling);

/* Packed weights hold this many outputs for each group. */
int64_t as_cpu_padded_outputs(const as_cpu_tiling *tiling);

#endif
