/*
 * The CUDA families of the recurrence that spread each step over the whole GPU, in f32 and on tensor cores.
 * recurrence_queue.cuh describes their queue of tiles.
 */
#include <math.h>

#include "core/base/dtype.h"
#include "core/base/integer.h"
#include "core/families/family.h"
#include "core/ops/recurrence.h"

enum {
    ITEMS
};

enum {
    WARPS = 8, /* a tile has as many units */
    PIECE_BYTES = 512,
    QUEUE_BYTES = 256,
    STATIC_SHARED_BYTES = 1024, /* the number of a block's tile, with the alignment of what follows */
    ROUNDS_IN_GRID = 2          /* so that the next round's blocks have their weights when this one ends */
};

/* Nominal figures: a round's chain of latencies, and the rates of the L2 cache and of one block's products.
 */
static const double round_us = 1.8;
static const double cache_bytes_per_us = 5e6;
static const double block_fma_per_us = 50e3;
static const double block_mma_per_us = 400e3;
static const double start_us = 5;

static bool has_halves(const as_layer *layer) {
    return layer->dtypes[AS_OPERAND_B] != AS_F32;
}

static int64_t weight_bytes(const as_layer *layer) {
    return (int64_t)as_dtype_bytes(layer->dtypes[AS_OPERAND_B]);
}

static int64_t count_pieces(const as_layer *layer) {
    return as_ceil_div(layer->attributes[AS_RECURRENCE_WIDTH] * weight_bytes(layer), PIECE_BYTES);
}

static int64_t padded_width(const as_layer *layer) {
    return count_pieces(layer) * PIECE_BYTES / weight_bytes(layer);
}

/* Tensor cores take the gates in pairs. */
static int64_t tile_weights(const as_layer *layer) {
    return WARPS * as_round_up(as_recurrence_shape_of(layer).gates, has_halves(layer) ? 2 : 1) *
           padded_width(layer);
}

static int64_t shared_bytes(const as_layer *layer, int32_t items) {
    int64_t sums = WARPS * as_recurrence_shape_of(layer).gates * WARPS * 8 * (as_ceil_div(items, 8) | 1);
    return (has_halves(layer) ? sums : items * (padded_width(layer) + 4)) * (int64_t)sizeof(float);
}

static void add_variant(const as_layer *layer, const as_target *target, int32_t wanted_items,
                        as_variants *out) {
    int32_t items = as_items_share_weights(layer) ? wanted_items : 1;
    if (shared_bytes(layer, items) + STATIC_SHARED_BYTES <= target->shared_bytes) {
        as_variants_add(out, (as_variant){.num_warps = WARPS, .values = {items}});
    }
}

static void fma_variants(const as_layer *layer, const as_target *target, as_variants *out) {
    if (!has_halves(layer)) {
        add_variant(layer, target, 1, out);
        add_variant(layer, target, 8, out);
    }
}

static void mma_variants(const as_layer *layer, const as_target *target, as_variants *out) {
    if (has_halves(layer)) {
        add_variant(layer, target, 8, out);
        add_variant(layer, target, 32, out);
    }
}

static int64_t count_chunks(const as_layer *layer) {
    as_recurrence_shape shape = as_recurrence_shape_of(layer);
    return shape.directions * as_ceil_div(shape.width, WARPS);
}

static int64_t round_tiles(const as_problem *problem, const as_variant *variant) {
    int64_t run_items = problem->layer->per_item ? 1 : variant->values[ITEMS];
    return count_chunks(problem->layer) * as_ceil_div(problem->sizes[AS_RECURRENCE_BATCH], run_items);
}

static void recipe(const as_problem *problem, const as_variant *variant, const as_policy *policy,
                   as_recipe *out) {
    (void)policy;
    const as_layer *layer = problem->layer;
    int64_t sequences = as_recurrence_shape_of(layer).directions * problem->sizes[AS_RECURRENCE_BATCH];
    out->steps[out->step_count++] = (as_step){.entry = "recurrence_queue_pack",
                                              .tiles = count_chunks(layer) * count_pieces(layer),
                                              .threads = 32 * WARPS,
                                              .prepares = true};
    out->steps[out->step_count++] =
        (as_step){.entry = "recurrence_queue_start", .tiles = sequences, .threads = 32 * WARPS};
    out->steps[out->step_count++] =
        (as_step){.entry = variant->family->name,
                  .tiles = ROUNDS_IN_GRID * round_tiles(problem, variant),
                  .threads = 32 * WARPS,
                  .shared_bytes = (int32_t)shared_bytes(layer, variant->values[ITEMS])};
    out->prepared_bytes = count_chunks(layer) * tile_weights(layer) * weight_bytes(layer);
    out->workspace_bytes =
        QUEUE_BYTES + sequences * padded_width(layer) * 2 * (weight_bytes(layer) + (int64_t)sizeof(float));
}

static double estimate_us(const as_problem *problem, const as_variant *variant, const as_policy *policy) {
    (void)policy;
    const as_layer *layer = problem->layer;
    int32_t items = variant->values[ITEMS];
    /* In a ragged batch, the target is an item's share of the GPU, and so many items share a tile. */
    double units = (double)problem->target->units * (layer->per_item ? items : 1);
    double tiles = (double)round_tiles(problem, variant);
    double weights = (double)tile_weights(layer);
    double tile_us = round_us + weights * items / (has_halves(layer) ? block_mma_per_us : block_fma_per_us);
    double fetch_us = tiles * weights * (double)weight_bytes(layer) / cache_bytes_per_us;
    double rounds = (double)problem->sizes[AS_RECURRENCE_STEPS] *
                    (layer->attributes[AS_ATTRIBUTE_MODE] == AS_CELL_GRU ? 2 : 1);
    return start_us + rounds * fmax(tile_us * fmax(tiles / units, 1), fetch_us);
}

const as_family as_family_recurrence_queue = {
    .name = "recurrence_queue",
    .kinds = {&as_recurrence_layer},
    .device = AS_DEVICE_CUDA,
    .parameters = {"ITEMS"},
    .variants = fma_variants,
    .recipe = recipe,
    .estimate_us = estimate_us,
};

const as_family as_family_recurrence_queue_mma = {
    .name = "recurrence_queue_mma",
    .kinds = {&as_recurrence_layer},
    .device = AS_DEVICE_CUDA,
    .parameters = {"ITEMS"},
    .variants = mma_variants,
    .recipe = recipe,
    .estimate_us = estimate_us,
};
