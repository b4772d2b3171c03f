/* What the grouped families share: the layer as a gather (see grouped_axis.cuh), and the shape of a tile. */
#ifndef AS_FAMILIES_GROUPED_TILING_H
#define AS_FAMILIES_GROUPED_TILING_H

#include "core/families/family.h"
#include "core/ops/conv.h"

enum {
    AS_GROUPED_MAX_WIDTH = 32 /* channels in a group, on either side */
};

typedef struct as_grouped_axis {
    int32_t taps, down, up, gap, lattice, shift;
} as_grouped_axis;

typedef struct as_grouped_layer {
    as_pass pass;
    bool channels_last;
    bool one_row; /* a 1-D layer */
    int32_t element_bytes;
    int32_t groups, group_sources, group_targets;
    as_grouped_axis axes[2];
} as_grouped_layer;

/*
 * A variant's values, in the order of AS_GROUPED_PARAMETERS. Pairs are {rows, columns}. In plans, the
 * register tile is PATCH_H by PATCH_W.
 */
typedef struct as_grouped_shape {
    int32_t tile_groups;
    int32_t tile[2];          /* target pixels of a block */
    int32_t lattice[2];       /* the distance between them */
    int32_t box[2];           /* source pixels of a block */
    int32_t resident;         /* blocks that must fit on a multiprocessor */
    int32_t register_tile[2]; /* target pixels of a thread; of a warp on tensor cores */
    int32_t taps[2];          /* unrolled together */
    int32_t thread_groups, thread_targets, thread_sources;
    int32_t atomic; /* backward filter: parts are added as they come */
} as_grouped_shape;

#define AS_GROUPED_PARAMETERS                                                                                \
    {                                                                                                        \
        "TILE_GROUPS", "TILE_H", "TILE_W", "LATTICE_H", "LATTICE_W", "BOX_H", "BOX_W", "RESIDENT",           \
            "PATCH_H", "PATCH_W", "TAPS_H", "TAPS_W", "THREAD_GROUPS", "THREAD_TARGETS", "THREAD_SOURCES",   \
            "ATOMIC"                                                                                         \
    }

/* False unless the layer is a convolution in narrow groups. */
bool as_grouped_layer_from(const as_layer *layer, as_grouped_layer *out);
as_grouped_shape as_grouped_shape_of(const as_variant *variant);

/* The source pixels under so many neighbouring target pixels and taps. */
int64_t as_grouped_span(const as_grouped_axis *axis, int64_t positions, int64_t taps);
/* The size of a Box of grouped_box.cuh. */
int64_t as_grouped_box_bytes(const as_grouped_layer *layer, int64_t channels, const int32_t pixels[2]);
/* Halves the tile along its longer side, in whole register tiles. False if it is one register tile. */
bool as_grouped_halve_tile(as_grouped_shape *shape);
/* About `wanted` groups, a multiple of `step`, that cut the channels into even tiles of whole sectors. */
int32_t as_grouped_tile_groups(const as_grouped_layer *layer, int64_t wanted, int32_t step);

/* The resources of a multiprocessor that one block takes. */
typedef struct as_grouped_block {
    int64_t threads, registers, shared_bytes, stages;
} as_grouped_block;

/* Sets the shape's lattice and residency and adds it, if it fits the target. */
void as_grouped_add_variant(const as_grouped_layer *layer, const as_target *target, as_grouped_shape shape,
                            as_grouped_block block, as_variants *out);

/* Adds a copy of the first variant that sums its parts by atomics, if the layer has parts and allows it. */
void as_grouped_add_atomic_variant(const as_layer *layer, as_variants *out);

/* A variant at one size. */
typedef struct as_grouped_work {
    as_grouped_layer layer;
    as_grouped_shape shape;
    int64_t group_tiles, column_tiles, pixel_tiles;
    int64_t tap_parts; /* blocks that share out a filter's taps, in the backward-filter pass */
    int64_t filter_elements;
    double register_tiles; /* in one group, those that hold a target pixel */
    double tensor_bytes;   /* of the source and the target */
} as_grouped_work;

as_grouped_work as_grouped_work_of(const as_problem *problem, const as_variant *variant);

/* The policies and the recipe of any of the families, whose main kernel has the family's name. */
void as_grouped_policies(const as_problem *problem, const as_variant *variant, as_policies *out);
void as_grouped_recipe(const as_problem *problem, const as_variant *variant, const as_policy *policy,
                       int64_t shared_bytes, as_recipe *out);
/*
 * `register_tile_instructions` are those that all threads together spend on one register tile of a tile's
 * groups.
 */
double as_grouped_estimate_us(const as_problem *problem, const as_variant *variant, const as_policy *policy,
                              double register_tile_instructions);

#define AS_GROUPED_FAMILY(family_name, family_variants, family_recipe, family_estimate)                      \
    {                                                                                                        \
        .name = (family_name), .kinds = {AS_CONV_KINDS}, .device = AS_DEVICE_CUDA,                           \
        .parameters = AS_GROUPED_PARAMETERS, .offers_long_indices = true, .variants = (family_variants),     \
        .policies = as_grouped_policies, .recipe = (family_recipe), .estimate_us = (family_estimate),        \
    }

#endif
