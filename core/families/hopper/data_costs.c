/* The cost model of conv_hopper and conv_hopper_unpacked, and the policies that it finds worth timing. */
#include <math.h>

#include "core/families/hopper/costs.h"
#include "core/families/hopper/data.h"

enum {
    COLD_RING_PASS_CYCLES = 2800 /* from requesting an input tile from DRAM until its stage is free again */
};

/* The bytes that the epilogue reads for each result. */
static double side_bytes(const as_layer *layer) {
    double bytes = 0;
    for (int32_t i = 0; i < layer->epilogue.side_count; i++) {
        bytes += layer->epilogue.sides[i] == AS_SIDE_FULL ? 2 : 0;
    }
    return bytes;
}

/* Those that it reads and writes. */
static double result_bytes(const as_layer *layer) {
    return side_bytes(layer) + (layer->operands[AS_OPERAND_OUT2] == AS_NONE ? 2 : 4);
}

/*
 * The cycles that one part of a tile spends on products or on loads, whichever take longer. Weights that stay
 * in shared memory are loaded once, so their cost is spread over the block's `waves`.
 */
static double sum_cycles(const as_variant *variant, const layout *l, int64_t split, double waves,
                         double l2_bytes_per_cycle) {
    const int32_t *values = variant->values;
    double input_tiles = (double)as_ceil_div(l->taps.segments * l->chunks, split);
    double steps =
        (double)l->tile_blocks / (double)(l->taps.phases * l->taps.segments * l->chunks) * input_tiles;
    double weight_loads = values[WEIGHT_SLOTS] == l->tile_blocks ? steps / waves : steps;
    double gathered = fmin(input_tiles, steps) * (double)l->input_tile_bytes;
    double copied = weight_loads * (double)l->block_bytes;
    double products = steps * values[TILE_PIXELS] * values[PANELS] * values[PANEL_CHANNELS] / (64 * 16);
    double tensor_cores = products * values[TILE_CHANNELS] / 2;
    double shared_memory = (products * (64 + values[TILE_CHANNELS]) * 32 +
                            0.4 * (gathered * (double)l->source_pieces + copied)) /
                           128;
    /* Bulk copies of weights that many blocks want at once come about twice as fast as input tiles. */
    double l2 = (gathered + copied / 2) / l2_bytes_per_cycle;
    double cycles = fmax(fmax(tensor_cores, shared_memory), l2);
    /* Gathering weights takes more of shared memory's time than a bulk copy. */
    return cycles + (is_packed(variant) ? 0 : copied / 330);
}

/* The kernel shortens the tiles of the last wave. This gives the saving, as a fraction of a whole tile. */
static double last_wave_saving(const as_problem *problem, const as_variant *variant, const layout *l,
                               int64_t grid, int64_t waves) {
    int64_t tile_slabs = variant->values[TILE_PIXELS] / 64;
    int64_t all_slabs = run_count(problem, l, 64) * l->channel_tiles * l->taps.phases;
    int64_t block_slabs = as_ceil_div(all_slabs, grid);
    return waves > 1 ? (double)as_min(waves * tile_slabs - block_slabs, tile_slabs - 1) / (double)tile_slabs
                     : 0;
}

/* The cycles of the busiest multiprocessor. */
static double busiest_cycles(const as_problem *problem, const as_variant *variant, const as_policy *policy,
                             const layout *l) {
    const int32_t *values = variant->values;
    int64_t tiles = as_max(tile_count(problem, variant, l), 1);
    int64_t split = actual_split(l, tiles, policy->split);
    double waves = as_hopper_waves(problem, policy, tiles * split, values[BLOCKS_PER_UNIT]);
    int64_t block_waves = as_ceil_div(tiles * split, policy->grid_target);
    double l2_bytes_per_cycle = as_hopper_l2_bytes_per_cycle(problem->target, tiles * split);
    double sum = sum_cycles(variant, l, split, (double)block_waves, l2_bytes_per_cycle);

    /* A shortened tile still loads all its weights, so it saves less time than pixels. */
    waves -= split == 1 ? 0.6 * last_wave_saving(problem, variant, l, policy->grid_target, block_waves) : 0;

    double results = values[TILE_PIXELS] * values[TILE_CHANNELS];
    double spill = split > 1 ? results * 4 / 24 : 0;
    double shuffle = is_packed(variant) || l->g.pass == AS_FORWARD ? 0 : results / 24;
    double accesses = (double)(1 + l->result_pieces) / 2;
    double store =
        300 + (accesses * results * result_bytes(problem->layer) / 24 + shuffle) / (double)split + spill;
    /* The sums of the largest tiles leave no registers to fetch sides ahead, so each fetch is waited for. */
    store += results > 128 * 128 ? results * side_bytes(problem->layer) / 8 : 0;
    bool overlaps = values[TEAMS] > 1 || policy->grid_target > problem->target->units;
    double hidden = overlaps ? 0.8 * fmin(sum, store) * (waves - 1) : 0;
    double join = split > 1 ? 2500 + (double)split * (200 + spill / 2) : 0;
    /* A block sets up while the launch before it runs, if there is room for both. */
    bool starts_early =
        policy->grid_target > problem->target->units && 2 * tiles * split <= policy->grid_target;
    /*
     * A single convolution finds the caches cold, so with few stages it waits for DRAM on each pass through
     * the ring.
     */
    double ring_passes = (double)as_ceil_div(l->taps.segments * l->chunks, split) / variant->num_stages;
    double cold = problem->layer->cache_is_warm ? 0 : fmax(ring_passes * COLD_RING_PASS_CYCLES - sum, 0);
    return waves * (sum + store) - hidden + join + cold + (starts_early ? 0 : 1000);
}

double as_hopper_data_estimate_us(const as_problem *problem, const as_variant *variant,
                                  const as_policy *policy) {
    const as_layer *layer = problem->layer;
    layout l = layout_of(layer, variant->values);
    double x = as_hopper_x_elements(problem);
    double y = as_hopper_y_elements(problem);
    double weight_bytes = (double)(l.channel_tiles * l.tile_blocks * l.block_bytes);
    double bytes = l.g.pass == AS_FORWARD ? 2 * x + result_bytes(layer) * y : 2 * y + result_bytes(layer) * x;
    double memory_us = (bytes + weight_bytes) / problem->target->bytes_per_us;
    double busy_us = busiest_cycles(problem, variant, policy, &l) / as_hopper_cycles_per_us(problem->target);
    bool constant = layer->constant_operands >> AS_OPERAND_B & 1;
    bool packs = is_packed(variant) && !constant;
    double pack_us = packs ? 0.8 + 2 * weight_bytes / problem->target->bytes_per_us : 0;
    return (constant ? 1.3 : 3.5) + pack_us + fmax(busy_us, memory_us) + 0.15 * fmin(busy_us, memory_us);
}

/*
 * The grid for so many blocks on each multiprocessor. If weights stay in shared memory, it is rounded down to
 * a multiple of the tiles that cover one run of pixels: each block then keeps the same channels, and never
 * reloads its weights.
 */
static int64_t grid_for(const as_problem *problem, const as_variant *variant, const layout *l,
                        int64_t blocks_per_unit) {
    int64_t grid = problem->target->units * blocks_per_unit;
    int64_t multiple = keeping_blocks(variant, l);
    return multiple <= grid ? grid - grid % multiple : grid;
}

/*
 * Offers a grid of as many blocks as fit, a grid of one block on each multiprocessor, and the two best splits
 * whose estimates beat no split.
 */
void as_hopper_data_policies(const as_problem *problem, const as_variant *variant, as_policies *out) {
    layout l = layout_of(problem->layer, variant->values);
    int64_t tiles = tile_count(problem, variant, &l);
    int64_t full = grid_for(problem, variant, &l, variant->values[BLOCKS_PER_UNIT]);
    int64_t apart = grid_for(problem, variant, &l, 1);
    as_policy policy = {full, 1};
    as_policies_add(out, full, 1);
    /*
     * Not in a network: a block that keeps a multiprocessor to itself also keeps the next layer from starting
     * early, which costs as much as it gains.
     */
    if (tiles <= apart && !problem->layer->cache_is_warm) {
        as_policies_add(out, apart, 1);
    }
    as_shortlist shortlist = as_shortlist_below(busiest_cycles(problem, variant, &policy, &l));
    for (policy.split = 2; policy.split <= actual_split(&l, tiles, 32); policy.split++) {
        policy.grid_target = tiles * policy.split <= apart ? apart : full;
        as_shortlist_offer(&shortlist, policy, busiest_cycles(problem, variant, &policy, &l));
    }
    as_shortlist_add_to(&shortlist, out);
    for (int32_t i = out->count - 1; i >= 0; i--) {
        as_policies_add(out, full, out->items[i].split);
    }
}
