/* What the CPU families share in choosing their blocks and in estimating their time. */
#ifndef AS_FAMILIES_CPU_BLOCKS_H
#define AS_FAMILIES_CPU_BLOCKS_H

#include "core/families/cpu/tiling.h"

/* A layer as the families see it, whatever its sizes. */
typedef struct as_cpu_shape {
    as_geometry geometry;
    int64_t lanes, inputs, outputs, taps, phases;
} as_cpu_shape;

/* False unless it is a convolution within the limits of tiling.h. */
bool as_cpu_shape_of(const as_layer *layer, const as_target *target, as_cpu_shape *out);

/* Cuts `count` into equal blocks of about `most`, each a multiple of `multiple` unless there is only one. */
int64_t as_cpu_even_block(int64_t count, int64_t most, int64_t multiple);

/* How many whole groups a tile takes, if it has `pixels` positions. */
int64_t as_cpu_group_block(const as_cpu_shape *shape, int64_t pixels);

/* The outputs in a panel whose vectors run along channels. */
int64_t as_cpu_channel_panel(const as_cpu_shape *shape, int64_t outputs);

/* Takes the parameters in the order of tiling.h, and leaves out a variant whose input tile might not fit. */
void as_cpu_add_variant(as_variants *out, const as_cpu_shape *shape, int64_t pixels, int64_t groups,
                        int64_t outputs, int64_t inputs, int64_t panel);

/* Costs are in slots: the time of one multiply-add of vectors at the nominal rate. */
double as_cpu_block_slots(const as_cpu_tiling *tiling, int64_t rows, int64_t vectors); /* for each term */
double as_cpu_copy_slots(const as_cpu_tiling *tiling, int64_t rows, int64_t length, bool transposes);
/*
 * The cost of starting to stream one channel's rows from memory in NCHW. The rows are one contiguous run if
 * the region is as wide as the plane.
 */
double as_cpu_run_slots(const as_cpu_tiling *tiling, int64_t rows);
double as_cpu_input_tile_slots(const as_cpu_tiling *tiling);
double as_cpu_time_us(const as_problem *problem, const as_cpu_tiling *tiling, int64_t tiles,
                      double tile_slots);

#endif
