/* Forward and backward data by wgmma: the host half of native/cuda/kernels/hopper/conv_hopper.cu. */
#include <math.h>

#include "core/base/error.h"
#include "core/base/integer.h"
#include "core/families/hopper/costs.h"
#include "core/families/hopper/taps.h"

enum {
    TILE_PIXELS,
    TILE_CHANNELS,
    CHUNK,
    PATCH_TAPS,
    WEIGHT_SLOTS,
    BLOCKS_PER_UNIT,
    MAX_PARTS
};

enum {
    PACK_THREADS = 256,
    MAX_STAGES = 12,
    MAX_WEIGHT_SLOTS = 48,
    PART_LIMIT = 528 /* a split stops at this many parts in all, which bounds the workspace */
};

typedef struct shape {
    int16_t pixels, channels, consumers, blocks_per_unit;
} shape;

/* Large tiles for rate, then small ones that leave room for the next launch and finish sooner. */
static const shape shapes[] = {
    {128, 256, 2, 1}, {128, 192, 2, 1}, {256, 128, 2, 1}, {256, 96, 2, 1}, {256, 64, 2, 1},
    {128, 128, 1, 2}, {128, 96, 1, 2},  {128, 64, 1, 2},  {256, 32, 1, 2}, {128, 32, 1, 2},
    {64, 128, 1, 2},  {64, 64, 1, 2},   {64, 32, 1, 2},
};

/* What follows from a layer and a variant, whatever the sizes. */
typedef struct layout {
    as_geometry g;
    as_taps taps;
    int64_t sources, results; /* channels in a group */
    int64_t chunks, channel_tiles;
    int64_t patch_bytes, block_bytes, weight_blocks;
} layout;

static layout layout_of(const as_layer *layer, const int32_t *values) {
    layout l = {.g = as_layer_geometry(layer)};
    l.taps = as_hopper_taps(&l.g, values[PATCH_TAPS]);
    l.sources = (l.g.pass == AS_FORWARD ? l.g.c : l.g.k) / l.g.groups;
    l.results = (l.g.pass == AS_FORWARD ? l.g.k : l.g.c) / l.g.groups;
    l.chunks = as_ceil_div(l.sources, values[CHUNK]);
    l.channel_tiles = l.g.groups * as_ceil_div(l.results, values[TILE_CHANNELS]);
    l.patch_bytes = as_round_up((values[TILE_PIXELS] + l.taps.halo) * values[CHUNK] * 2, 1024);
    l.block_bytes = values[TILE_CHANNELS] * values[CHUNK] * 2;
    l.weight_blocks = l.channel_tiles * l.g.r * l.g.s * l.chunks;
    return l;
}

/* Keeps all weights if they leave room for patches; otherwise both rings look equally far ahead. */
static bool size_rings(const layout *l, const as_target *target, as_variant *variant) {
    int64_t budget = as_hopper_buffer_bytes(target, variant->values[BLOCKS_PER_UNIT]);
    int64_t slots = l->weight_blocks;
    int64_t stages = (budget - slots * l->block_bytes) / l->patch_bytes;
    if (l->channel_tiles > 1 || slots > MAX_WEIGHT_SLOTS || stages < 3) {
        int64_t stage_bytes = l->patch_bytes + l->taps.patch_taps * l->block_bytes;
        stages = as_clamp((budget + stage_bytes / 2) / stage_bytes, 2, MAX_STAGES);
        slots = as_min((budget - stages * l->patch_bytes) / l->block_bytes, MAX_WEIGHT_SLOTS);
        if (slots < 3) {
            return false;
        }
    }
    variant->num_stages = (int32_t)as_min(stages, MAX_STAGES);
    variant->values[WEIGHT_SLOTS] = (int32_t)slots;
    return true;
}

/* A width is offered if it wastes little, and if it is not much narrower than it could be. */
static bool shape_suits(const shape *s, int64_t results) {
    int64_t padded = as_round_up(results, s->channels);
    if (s->channels % 96 == 0) {
        return padded < as_round_up(results, s->channels / 3 * 4) && padded <= as_round_up(results, 64);
    }
    bool wastes = 3 * padded > 4 * as_round_up(results, 32);
    bool narrow = s->pixels > 64 && s->channels < 128 &&
                  results > s->channels * (s->pixels == 128 && s->channels == 64 ? 4 : 1);
    return !wastes && !narrow;
}

static void add_variant(const as_layer *layer, const as_target *target, const shape *s, int32_t patch_taps,
                        as_variants *out) {
    as_geometry g = as_layer_geometry(layer);
    as_variant variant = {
        .num_warps = 4 * (s->consumers + 1),
        .values = {[TILE_PIXELS] = s->pixels,
                   [TILE_CHANNELS] = s->channels,
                   [CHUNK] = as_hopper_chunk((g.pass == AS_FORWARD ? g.c : g.k) / g.groups),
                   [PATCH_TAPS] = patch_taps,
                   [BLOCKS_PER_UNIT] = s->blocks_per_unit,
                   [MAX_PARTS] = PART_LIMIT},
    };
    layout l = layout_of(layer, variant.values);
    if (shape_suits(s, l.results) && size_rings(&l, target, &variant)) {
        as_variants_add(out, variant);
    }
}

static void variants(const as_layer *layer, const as_target *target, as_variants *out) {
    if (!as_hopper_takes(layer, target) || layer->op == &as_conv_backward_filter) {
        return;
    }
    as_geometry g = as_layer_geometry(layer);
    int32_t patch_taps = as_hopper_patch_taps(&g, g.s);
    bool long_gap = as_hopper_gap_is_long(&g, patch_taps);
    for (size_t i = 0; i < AS_COUNT(shapes); i++) {
        add_variant(layer, target, &shapes[i], patch_taps, out);
        if (long_gap) {
            add_variant(layer, target, &shapes[i], 1, out);
        }
    }
}

static int64_t tile_count(const as_problem *problem, const as_variant *variant, const layout *l) {
    const int64_t *sizes = problem->sizes;
    bool forward = l->g.pass == AS_FORWARD;
    int64_t rows = forward ? sizes[AS_CONV_P] : as_ceil_div(sizes[AS_CONV_H], l->g.stride_h);
    int64_t columns = forward ? sizes[AS_CONV_Q] : as_ceil_div(sizes[AS_CONV_W], l->g.stride_w);
    int64_t runs =
        as_hopper_runs(sizes[AS_CONV_N] * rows, columns, l->taps.halo, variant->values[TILE_PIXELS]);
    return runs * l->channel_tiles * l->taps.phases;
}

/* As in the kernel's Tiling. */
static int64_t actual_split(const layout *l, int64_t tiles, int64_t split) {
    return as_max(as_min(as_min(split, l->taps.segments * l->chunks), PART_LIMIT / as_max(tiles, 1)), 1);
}

static void recipe(const as_problem *problem, const as_variant *variant, const as_policy *policy,
                   as_recipe *out) {
    const int32_t *values = variant->values;
    layout l = layout_of(problem->layer, values);
    int64_t tiles = tile_count(problem, variant, &l);
    out->prepared_bytes = l.weight_blocks * l.block_bytes;
    out->prepared_format = (uint64_t)values[TILE_CHANNELS] << 8 | (uint64_t)values[CHUNK];
    out->steps[out->step_count++] = (as_step){.entry = "conv_hopper_pack",
                                              .tiles = as_ceil_div(out->prepared_bytes, 16 * PACK_THREADS),
                                              .threads = PACK_THREADS,
                                              .whole_grid = true,
                                              .prepares = true};
    out->steps[out->step_count++] = (as_step){
        .entry = "conv_hopper",
        .tiles = tiles * actual_split(&l, tiles, policy->split),
        .threads = variant->num_warps * 32,
        .shared_bytes = (int32_t)(variant->num_stages * l.patch_bytes + values[WEIGHT_SLOTS] * l.block_bytes +
                                  AS_HOPPER_BARRIER_BYTES),
    };
    out->needs = (as_needs){.alignment_bytes = 16, .index = AS_INDEX_32_PIXELS};
    if (policy->split > 1) {
        int64_t parts = as_min(as_min(tiles, PART_LIMIT) * policy->split, PART_LIMIT);
        out->workspace_bytes = parts * values[TILE_PIXELS] * values[TILE_CHANNELS] * 4;
        out->counter_bytes = PART_LIMIT / 2 * (variant->num_warps - 4) * 4;
    }
}

/* The bytes that the chain reads and writes for each result. */
static double result_bytes(const as_layer *layer) {
    double bytes = layer->operands[AS_OPERAND_OUT2] == AS_NONE ? 2 : 4;
    for (int32_t i = 0; i < layer->chain.side_count; i++) {
        bytes += layer->chain.sides[i] == AS_SIDE_FULL ? 2 : 0;
    }
    return bytes;
}

/* The cycles of the busiest multiprocessor: the slower of products and loads, and what they do not hide. */
static double busiest_cycles(const as_problem *problem, const as_variant *variant, const as_policy *policy,
                             const layout *l) {
    const int32_t *values = variant->values;
    int64_t units = problem->target->units;
    int64_t tiles = tile_count(problem, variant, l);
    int64_t split = actual_split(l, tiles, policy->split);
    double turns = (double)as_ceil_div(tiles * split, units);
    double link_bytes_per_cycle = as_hopper_link_bytes_per_cycle(problem->target, tiles * split);

    double width = values[TILE_CHANNELS];
    double steps = (double)(l->g.r * l->g.s * l->chunks) / (double)(l->taps.phases * split);
    double patches = fmin(steps, (double)(l->taps.segments * l->chunks) / (double)split);
    double products = values[TILE_PIXELS] * values[CHUNK] / (64.0 * 16);
    double multiply = steps * fmax(products * fmax(width / 2, 20 + width / 4), 100);
    bool weights_stay = values[WEIGHT_SLOTS] == l->weight_blocks;
    double loaded =
        patches * (double)l->patch_bytes + steps * (double)l->block_bytes / (weights_stay ? turns : 1);
    double results = values[TILE_PIXELS] * width;
    double store = 300 + results * result_bytes(problem->layer) / link_bytes_per_cycle / (double)split;
    double join = split > 1 ? results * 4 / link_bytes_per_cycle : 0;

    double main = fmax(multiply, loaded / link_bytes_per_cycle);
    bool overlapped = policy->grid_target > units;
    double hidden = overlapped ? 0.7 * fmin(main, store + join) * (turns - 1) : 0;
    return turns * (main + store + join) - hidden + (split > 1 ? 2000 + (double)split * (300 + join) : 0);
}

static double estimate_us(const as_problem *problem, const as_variant *variant, const as_policy *policy) {
    const as_layer *layer = problem->layer;
    layout l = layout_of(layer, variant->values);
    double x = as_hopper_x_elements(problem);
    double y = as_hopper_y_elements(problem);
    double weight_bytes = (double)(l.weight_blocks * l.block_bytes);
    double bytes = l.g.pass == AS_FORWARD ? 2 * x + result_bytes(layer) * y : 2 * y + result_bytes(layer) * x;
    double memory_us = (bytes + weight_bytes) / problem->target->bytes_per_us;
    double busy_us = busiest_cycles(problem, variant, policy, &l) / as_hopper_cycles_per_us(problem->target);
    bool packs = !(layer->constant_operands >> AS_OPERAND_B & 1);
    double pack_us = packs ? 1.5 + 2 * weight_bytes / problem->target->bytes_per_us : 0;
    return 2.5 + pack_us + fmax(busy_us, memory_us) + 0.15 * fmin(busy_us, memory_us);
}

/* No split, and the two splits that the model likes best, if it likes them nearly as much. */
static void policies(const as_problem *problem, const as_variant *variant, as_policies *out) {
    layout l = layout_of(problem->layer, variant->values);
    int64_t tiles = tile_count(problem, variant, &l);
    int64_t grid = (int64_t)problem->target->units * variant->values[BLOCKS_PER_UNIT];
    as_policies_add(out, grid, 1);
    as_policy policy = {grid, 1};
    as_shortlist shortlist = as_shortlist_below(1.2 * busiest_cycles(problem, variant, &policy, &l));
    for (policy.split = 2; policy.split <= actual_split(&l, tiles, 32); policy.split++) {
        as_shortlist_offer(&shortlist, policy.split, busiest_cycles(problem, variant, &policy, &l));
    }
    as_shortlist_add_to(&shortlist, grid, out);
}

const as_family as_family_conv_hopper = {
    .name = "conv_hopper",
    .device = AS_DEVICE_CUDA,
    .parameters = {"TILE_PIXELS", "TILE_CHANNELS", "CHUNK", "PATCH_TAPS", "WEIGHT_SLOTS", "BLOCKS_PER_UNIT",
                   "MAX_PARTS"},
    .variants = variants,
    .policies = policies,
    .recipe = recipe,
    .estimate_us = estimate_us,
};
