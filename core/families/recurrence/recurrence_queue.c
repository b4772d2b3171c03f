/*
 * The CUDA family of the recurrence that spreads each step over the whole GPU, for the layers whose weights
 * no cluster holds. The kernel's file describes its queue of tiles.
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
    WARPS = 8, /* each has a unit */
    PIECE_BYTES = 512,
    QUEUE_BYTES = 256,
    STATE_ARRAYS = 4,
    ROUNDS_IN_GRID = 2 /* so that the next round's blocks have their weights when this one ends */
};

/* Nominal figures: a round's chain of latencies, and the rates of the L2 cache and of one block's products.
 */
static const double round_us = 2.5;
static const double cache_bytes_per_us = 4e6;
static const double block_products_per_us = 100e3;
static const double start_us = 5;

static int64_t weight_bytes(const as_layer *layer) {
    return (int64_t)as_dtype_bytes(layer->dtypes[AS_OPERAND_B]);
}

static int64_t padded_width(const as_layer *layer) {
    return as_round_up(layer->attributes[AS_RECURRENCE_WIDTH], PIECE_BYTES / weight_bytes(layer));
}

static int64_t shared_bytes(const as_layer *layer, int32_t items) {
    return items * (padded_width(layer) + 4) * (int64_t)sizeof(float) + (int64_t)sizeof(uint64_t);
}

static void variants(const as_layer *layer, const as_target *target, as_variants *out) {
    for (int32_t items = 1; items <= (as_items_share_weights(layer) ? 8 : 1); items *= 8) {
        if (shared_bytes(layer, items) <= target->shared_bytes) {
            as_variants_add(out, (as_variant){.num_warps = WARPS, .values = {items}});
        }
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
    as_recurrence_shape shape = as_recurrence_shape_of(layer);
    int64_t sequences = shape.directions * problem->sizes[AS_RECURRENCE_BATCH];
    out->steps[out->step_count++] = (as_step){.entry = "recurrence_queue_pack",
                                              .tiles = count_chunks(layer),
                                              .threads = 32 * WARPS,
                                              .prepares = true};
    out->steps[out->step_count++] =
        (as_step){.entry = "recurrence_queue_start", .tiles = sequences, .threads = 32 * WARPS};
    out->steps[out->step_count++] =
        (as_step){.entry = "recurrence_queue",
                  .tiles = ROUNDS_IN_GRID * round_tiles(problem, variant),
                  .threads = 32 * WARPS,
                  .shared_bytes = (int32_t)shared_bytes(layer, variant->values[ITEMS])};
    out->prepared_bytes =
        shape.directions * shape.width * shape.gates * padded_width(layer) * weight_bytes(layer);
    out->workspace_bytes =
        QUEUE_BYTES + sequences * STATE_ARRAYS * padded_width(layer) * (int64_t)sizeof(float);
}

static double estimate_us(const as_problem *problem, const as_variant *variant, const as_policy *policy) {
    (void)policy;
    const as_layer *layer = problem->layer;
    int32_t items = variant->values[ITEMS];
    /* In a ragged batch, the target is an item's share of the GPU, and so many items share a tile. */
    double units = (double)problem->target->units * (layer->per_item ? items : 1);
    double tiles = (double)round_tiles(problem, variant);
    double weights = (double)(WARPS * as_recurrence_shape_of(layer).gates * padded_width(layer));
    double tile_us = round_us + weights * items / block_products_per_us;
    double fetch_us = tiles * weights * (double)weight_bytes(layer) / cache_bytes_per_us;
    double rounds = (double)problem->sizes[AS_RECURRENCE_STEPS] *
                    (layer->attributes[AS_ATTRIBUTE_MODE] == AS_CELL_GRU ? 2 : 1);
    return start_us + rounds * fmax(tile_us * ceil(tiles / units / (items == 1 ? 2 : 1)), fetch_us);
}

const as_family as_family_recurrence_queue = {
    .name = "recurrence_queue",
    .kinds = {&as_recurrence_layer},
    .device = AS_DEVICE_CUDA,
    .parameters = {"ITEMS"},
    .variants = variants,
    .recipe = recipe,
    .estimate_us = estimate_us,
};
