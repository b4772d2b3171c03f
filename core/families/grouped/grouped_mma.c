/* Small groups of 16-bit NHWC tensors on tensor cores: grouped_mma.cu and grouped_mma_filter.cu. */
#include "core/base/error.h"
#include "core/base/integer.h"
#include "core/families/grouped/tiling.h"

enum {
    SLAB = 16, /* channels on each side of a matrix, and register tiles in a set */
    PIXEL_PADDING = 8,
    FRAGMENT_BYTES = 512,
    MAX_SLAB_SOURCES = 64,
    MAX_TILE_CHANNELS = 128,
    MAX_TAPS = 16, /* each holds 4 registers of weights, or 8 of sums */
    MAX_PHASES = 8,
    MAX_WARPS = 16
};

typedef struct preset {
    int16_t channels, sets, stages;
} preset;

static const preset presets[] = {{64, 1, 2}, {128, 1, 2}, {64, 2, 2}, {32, 1, 1}};

/* The most source channels that a slab of the tile needs, from where first_source_of_slab() starts it. */
static int64_t slab_sources(const as_grouped_layer *layer, int64_t tile_groups) {
    int64_t most = 0;
    for (int64_t target = 0; target < tile_groups * layer->group_targets; target += SLAB) {
        int64_t first = target / layer->group_targets * layer->group_sources / 8 * 8;
        most = as_max(most, as_ceil_div(target + SLAB, layer->group_targets) * layer->group_sources - first);
    }
    return as_round_up(most, SLAB);
}

/* The fewest groups that fill whole slabs on both sides. */
static int32_t group_step(const as_grouped_layer *layer) {
    int32_t groups = 1;
    while (groups * layer->group_sources % SLAB != 0 || groups * layer->group_targets % SLAB != 0) {
        groups *= 2;
    }
    return groups;
}

static bool suits(const as_grouped_layer *layer) {
    bool depthwise = layer->group_sources == 1 || layer->group_targets == 1;
    int32_t step = group_step(layer);
    /*
     * Forward and in backward data, the block-diagonal weights would carry a NaN from one depthwise channel
     * to the next, so those passes are not offered. In the backward-filter pass, a depthwise layer with many
     * taps is faster on the FMA units.
     */
    bool few_taps = (int64_t)layer->axes[0].taps * layer->axes[1].taps <= MAX_TAPS;
    return layer->channels_last && layer->element_bytes == 2 &&
           (!depthwise || (layer->pass == AS_BACKWARD_FILTER && few_taps)) &&
           layer->groups * layer->group_sources % 8 == 0 && layer->groups * layer->group_targets % 8 == 0 &&
           step * as_max(layer->group_sources, layer->group_targets) <= MAX_TILE_CHANNELS &&
           slab_sources(layer, step) <= MAX_SLAB_SOURCES &&
           (int64_t)layer->axes[0].up * layer->axes[1].up <= MAX_PHASES;
}

/*
 * Cuts an axis's taps into equal parts of at most about `most`. Dilated taps share no pixels, so each is a
 * part of its own.
 */
static int32_t taps_along(const as_grouped_axis *axis, int64_t most) {
    int64_t parts = as_ceil_div(axis->taps, axis->gap > 1 ? 1 : as_max(most, 1));
    return (int32_t)as_min(as_round_up(as_ceil_div(axis->taps, parts), axis->up), axis->taps);
}

/*
 * The 16 register tiles of a set, each a few rows by one column, lie 2 by 8, so that a warp reads
 * neighbouring pixels. In a 1-D layer they lie in one row.
 */
static void choose_pixels(const as_grouped_layer *layer, int32_t sets, as_grouped_shape *shape) {
    const as_grouped_axis *rows = &layer->axes[0];
    const as_grouped_axis *columns = &layer->axes[1];
    int32_t tall = rows->down > 1 || columns->up > 1 ? 2 : 4;
    shape->register_tile[0] = (int32_t)as_round_up(layer->one_row ? 1 : tall, rows->up);
    shape->register_tile[1] = layer->one_row && columns->up == 1 ? 3 : columns->up;
    shape->tile[0] = shape->register_tile[0] * (layer->one_row ? 1 : 2);
    shape->tile[1] = shape->register_tile[1] * (layer->one_row ? SLAB : 8) * sets;
    shape->taps[1] = taps_along(columns, MAX_TAPS);
    shape->taps[0] = taps_along(rows, MAX_TAPS / shape->taps[1]);
    for (int axis = 0; axis < 2; axis++) {
        int64_t taps = layer->pass == AS_BACKWARD_FILTER ? shape->taps[axis] : layer->axes[axis].taps;
        shape->box[axis] =
            (int32_t)as_min(as_grouped_span(&layer->axes[axis], shape->tile[axis], taps), INT32_MAX);
    }
}

static int64_t matrices_of(const as_grouped_layer *layer, const as_grouped_shape *shape) {
    return shape->tile_groups * layer->group_targets / SLAB * (shape->thread_sources / SLAB);
}

/* The size of Shared in the kernels. */
static int64_t shared_bytes_of(const as_grouped_layer *layer, const as_grouped_shape *shape, int64_t stages) {
    int64_t source =
        as_grouped_box_bytes(layer, shape->tile_groups * layer->group_sources + PIXEL_PADDING, shape->box);
    int64_t target =
        as_grouped_box_bytes(layer, shape->tile_groups * layer->group_targets + PIXEL_PADDING, shape->tile);
    if (layer->pass == AS_BACKWARD_FILTER) {
        return stages * (source + target);
    }
    return stages * source +
           matrices_of(layer, shape) * layer->axes[0].taps * layer->axes[1].taps * FRAGMENT_BYTES;
}

static void add_preset(const as_grouped_layer *layer, const as_target *target, const preset *wanted,
                       as_variants *out) {
    bool filter = layer->pass == AS_BACKWARD_FILTER;
    int64_t width = as_max(layer->group_sources, layer->group_targets);
    int32_t step = group_step(layer);
    as_grouped_shape shape = {
        .thread_groups = 1, .thread_targets = SLAB, .thread_sources = (int32_t)slab_sources(layer, step)};
    choose_pixels(layer, wanted->sets, &shape);
    int64_t groups = as_max(wanted->channels / width, step);
    as_grouped_block block = {.stages = wanted->stages};
    do {
        shape.tile_groups = as_grouped_tile_groups(layer, groups, step);
        block.shared_bytes = shared_bytes_of(layer, &shape, block.stages);
        groups /= 2;
    } while (groups >= step &&
             (2 * block.shared_bytes > target->shared_bytes || matrices_of(layer, &shape) > MAX_WARPS));

    int64_t slabs = shape.tile_groups * layer->group_targets / SLAB;
    int64_t taps = shape.taps[0] * shape.taps[1];
    int64_t pixels = shape.register_tile[0] * shape.register_tile[1];
    block.threads = 32 * (filter ? matrices_of(layer, &shape) : slabs * (slabs <= 4 ? wanted->sets : 1));
    block.registers = 52 + (filter ? 8 * taps + 4 * pixels : 4 * taps + 8 * pixels);
    as_grouped_add_variant(layer, target, shape, block, out);
}

static void add_variants(const as_layer *conv, const as_target *target, bool filter, as_variants *out) {
    as_grouped_layer layer;
    if (as_grouped_layer_from(conv, &layer) && (layer.pass == AS_BACKWARD_FILTER) == filter &&
        suits(&layer)) {
        for (size_t i = 0; i < AS_COUNT(presets); i++) {
            add_preset(&layer, target, &presets[i], out);
        }
    }
}

static void gather_variants(const as_layer *layer, const as_target *target, as_variants *out) {
    add_variants(layer, target, false, out);
}

static void filter_variants(const as_layer *layer, const as_target *target, as_variants *out) {
    add_variants(layer, target, true, out);
}

static void recipe(const as_problem *problem, const as_variant *variant, const as_policy *policy,
                   as_recipe *out) {
    as_grouped_work work = as_grouped_work_of(problem, variant);
    as_grouped_recipe(problem, variant, policy,
                      shared_bytes_of(&work.layer, &work.shape, variant->num_stages), out);
}

static double estimate_us(const as_problem *problem, const as_variant *variant, const as_policy *policy) {
    /* Two matrix instructions take as long as 16 others of a warp, and serve 16 pixels. */
    const double tap_instructions = 16.0 * 32 / SLAB;
    as_grouped_work work = as_grouped_work_of(problem, variant);
    const as_grouped_axis *axes = work.layer.axes;
    double taps = work.layer.pass == AS_BACKWARD_FILTER
                      ? (double)(work.shape.taps[0] * work.shape.taps[1])
                      : (double)axes[0].taps * axes[1].taps / (axes[0].up * axes[1].up);
    double pixels = work.shape.register_tile[0] * work.shape.register_tile[1];
    return as_grouped_estimate_us(problem, variant, policy,
                                  (double)matrices_of(&work.layer, &work.shape) * pixels * taps *
                                      tap_instructions);
}

const as_family as_family_grouped_mma =
    AS_GROUPED_FAMILY("grouped_mma", gather_variants, recipe, estimate_us);
const as_family as_family_grouped_mma_filter =
    AS_GROUPED_FAMILY("grouped_mma_filter", filter_variants, recipe, estimate_us);
