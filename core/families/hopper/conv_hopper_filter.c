/* The backward-filter pass by wgmma: the host half of native/cuda/kernels/hopper/conv_hopper_filter.cu. */
#include <math.h>

#include "core/base/error.h"
#include "core/base/integer.h"
#include "core/families/hopper/costs.h"
#include "core/families/hopper/taps.h"

enum {
    SLABS,
    TILE_PATCHES,
    CHUNK,
    PATCH_TAPS,
    RUN,
    BLOCKS_PER_UNIT
};

enum {
    JOIN_THREADS = 256,
    /*
     * The taps of one product overlap in their input tile, but compute-sanitizer checks a wgmma operand as if
     * it were packed. This much shared memory after the last stage keeps the widest operand within bounds.
     */
    TAIL_BYTES = 256 * 16 * 2,
    MAX_STAGES = 8,
    MAX_INPUT_TILES = 4,
    /* Tensor cores round their sums toward zero. Parts of at most this many pixels keep that harmless. */
    MAX_PART_PIXELS = 1 << 16
};

/*
 * The consumer warpgroups form a grid: `slabs` along the filters by `input_consumers` along the input tiles.
 * Each sums up to `width` columns.
 */
typedef struct shape {
    int16_t slabs, input_consumers, width;
} shape;

static const shape shapes[] = {{2, 1, 384}, {2, 1, 256}, {2, 1, 192}, {1, 3, 192}, {1, 2, 256}, {1, 1, 192}};

/* What follows from a layer and a variant, whatever the sizes. */
typedef struct layout {
    as_geometry g;
    as_taps taps;
    int64_t input_tiles; /* in a group */
    int64_t tiles, tile_sums, stage_bytes;
} layout;

static layout layout_of(const as_layer *layer, const int32_t *values) {
    layout l = {.g = as_layer_geometry(layer)};
    l.taps = as_hopper_taps(&l.g, values[PATCH_TAPS]);
    l.input_tiles = l.taps.segments * as_ceil_div(l.g.c / l.g.groups, values[CHUNK]);
    l.tiles = l.g.groups * as_ceil_div(l.g.k / l.g.groups, values[SLABS] * 64) *
              as_ceil_div(l.input_tiles, values[TILE_PATCHES]);
    l.tile_sums = values[SLABS] * 64 * values[TILE_PATCHES] * values[PATCH_TAPS] * values[CHUNK];
    int64_t input_tile_bytes = as_round_up((values[RUN] + l.taps.halo) * values[CHUNK] * 2, 1024);
    l.stage_bytes = values[SLABS] * values[RUN] * 128 + values[TILE_PATCHES] * input_tile_bytes;
    return l;
}

static void add_variant(const as_layer *layer, const as_target *target, const shape *s, int32_t shared_taps,
                        as_variants *out) {
    as_geometry g = as_layer_geometry(layer);
    int32_t consumers = s->slabs * s->input_consumers;
    int32_t chunk = (int32_t)as_max(as_hopper_chunk(g.c / g.groups), 32);
    int64_t input_tiles = as_hopper_taps(&g, shared_taps).segments * as_ceil_div(g.c / g.groups, chunk);
    int64_t own_input_tiles =
        as_min(as_min(s->width / (shared_taps * chunk), MAX_INPUT_TILES / s->input_consumers),
               input_tiles / s->input_consumers);
    bool one_slab = g.k / g.groups <= 64;
    if (own_input_tiles < 1 || (one_slab ? s->slabs > 1 : s->input_consumers > 1)) {
        return;
    }
    as_variant variant = {
        .num_warps = 4 * (consumers + 1),
        .values = {[SLABS] = s->slabs,
                   [TILE_PATCHES] = (int32_t)own_input_tiles * s->input_consumers,
                   [CHUNK] = chunk,
                   [PATCH_TAPS] = shared_taps,
                   [RUN] = 128,
                   [BLOCKS_PER_UNIT] = consumers == 1 ? 2 : 1},
    };
    int64_t budget = as_hopper_buffer_bytes(target, variant.values[BLOCKS_PER_UNIT]) - TAIL_BYTES;
    if (budget / layout_of(layer, variant.values).stage_bytes < 4) {
        variant.values[RUN] = 64;
    }
    variant.num_stages = (int32_t)as_min(budget / layout_of(layer, variant.values).stage_bytes, MAX_STAGES);
    if (variant.num_stages >= 3) {
        as_variants_add(out, variant);
    }
}

static void variants(const as_layer *layer, const as_target *target, as_variants *out) {
    if (!as_hopper_takes(layer, target)) {
        return;
    }
    as_geometry g = as_layer_geometry(layer);
    int32_t shared_taps = as_hopper_shared_taps(&g, 4);
    bool long_gap = as_hopper_gap_is_long(&g, shared_taps);
    for (size_t i = 0; i < AS_COUNT(shapes); i++) {
        add_variant(layer, target, &shapes[i], shared_taps, out);
        if (long_gap) {
            add_variant(layer, target, &shapes[i], 1, out);
        }
    }
}

static void recipe(const as_problem *problem, const as_variant *variant, const as_policy *policy,
                   as_recipe *out) {
    layout l = layout_of(problem->layer, variant->values);
    int64_t split = policy->split;
    out->steps[out->step_count++] = (as_step){
        .entry = "conv_hopper_filter",
        .tiles = l.tiles * split,
        .threads = variant->num_warps * 32,
        .shared_bytes =
            as_hopper_shared_bytes(problem, policy, variant->num_stages * l.stage_bytes + TAIL_BYTES),
    };
    out->needs = (as_needs){.alignment_bytes = 16, .index = AS_INDEX_32_PIXELS};
    if (split > 1) {
        int64_t team = split > 32 ? 8 : split > 16 ? 4 : split > 8 ? 2 : 1;
        out->steps[out->step_count++] = (as_step){.entry = "conv_hopper_filter_join",
                                                  .tiles = l.tiles * l.tile_sums * team / (4 * JOIN_THREADS),
                                                  .threads = JOIN_THREADS,
                                                  .shared_bytes = JOIN_THREADS * 16,
                                                  .whole_grid = true};
        out->workspace_bytes = split * l.tiles * l.tile_sums * 4;
    }
}

static int64_t run_count(const as_problem *problem, const as_variant *variant, const layout *l) {
    const int64_t *sizes = problem->sizes;
    return as_hopper_runs(sizes[AS_CONV_N] * sizes[AS_CONV_P], sizes[AS_CONV_Q], l->taps.halo,
                          variant->values[RUN]);
}

static double estimate_us(const as_problem *problem, const as_variant *variant, const as_policy *policy) {
    const as_target *target = problem->target;
    layout l = layout_of(problem->layer, variant->values);
    int64_t parts = l.tiles * policy->split;
    double l2_bytes_per_cycle = as_hopper_l2_bytes_per_cycle(target, parts);
    double multiply = (double)(l.tile_sums * variant->values[RUN]) / 2048 * 1.05;
    double stage = fmax(multiply, (double)l.stage_bytes / l2_bytes_per_cycle);
    double stages = (double)as_ceil_div(run_count(problem, variant, &l), policy->split);
    double store = 500 + (double)l.tile_sums * 4 / l2_bytes_per_cycle;
    double cycles = (double)as_ceil_div(parts, target->units) * (stages * stage + store);
    double busy_us = cycles / as_hopper_cycles_per_us(target);
    double bytes = 2 * (as_hopper_x_elements(problem) + as_hopper_y_elements(problem));
    double memory_us = bytes / target->bytes_per_us;
    double join_us = policy->split > 1 ? 2 + (double)(parts * l.tile_sums) * 4 / target->bytes_per_us : 0;
    return 3 + fmax(busy_us, memory_us) + 0.15 * fmin(busy_us, memory_us) + join_us;
}

/* Tries the splits that just fill a number of quarter waves, and adds the two with the lowest estimates. */
static void policies(const as_problem *problem, const as_variant *variant, as_policies *out) {
    layout l = layout_of(problem->layer, variant->values);
    int64_t units = problem->target->units;
    int64_t runs = run_count(problem, variant, &l);
    int64_t least = as_clamp(as_ceil_div(runs * variant->values[RUN], MAX_PART_PIXELS), 1, AS_MAX_SPLIT);
    int64_t most = as_clamp(runs, least, AS_MAX_SPLIT);
    int64_t first_quarter = 4 * (least * l.tiles / units);
    as_policy policy = {units * variant->values[BLOCKS_PER_UNIT], 0};
    as_shortlist shortlist = as_shortlist_below(INFINITY);
    for (int64_t quarters = first_quarter; quarters <= first_quarter + 24; quarters++) {
        int64_t split = as_clamp(quarters * units / 4 / l.tiles, least, most);
        if (split != policy.split) {
            policy.split = split;
            as_shortlist_offer(&shortlist, policy, estimate_us(problem, variant, &policy));
        }
    }
    as_shortlist_add_to(&shortlist, out);
}

const as_family as_family_conv_hopper_filter = {
    .name = "conv_hopper_filter",
    .kinds = {&as_conv_backward_filter},
    .device = AS_DEVICE_CUDA,
    .parameters = {"SLABS", "TILE_PATCHES", "CHUNK", "PATCH_TAPS", "RUN", "BLOCKS_PER_UNIT"},
    .variants = variants,
    .policies = policies,
    .recipe = recipe,
    .estimate_us = estimate_us,
};
