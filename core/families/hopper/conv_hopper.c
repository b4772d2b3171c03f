/* Forward and backward data by wgmma: the host half of native/cuda/kernels/hopper/conv_hopper.cu. */
#include <math.h>

#include "core/base/error.h"
#include "core/base/integer.h"
#include "core/families/hopper/costs.h"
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
    PACK_THREADS = 256,
    MAX_STAGES = 8,
    MAX_WEIGHT_SLOTS = 48,
    STEP_CYCLES = 190, /* a step's barriers take about this long, however short its products */
    PART_LIMIT = 528   /* a split stops at this many parts in all, which bounds the workspace */
};

typedef struct shape {
    int16_t pixels, channels, consumers, teams, blocks_per_unit;
} shape;

static const shape shapes[] = {
    /* Two warpgroups share a tile, which loads least. */
    {128, 256, 2, 1, 1},
    {128, 192, 2, 1, 1},
    {256, 128, 2, 1, 1},
    {256, 96, 2, 1, 1},
    /* Two take turns, which hides the stores and has room to keep many weights. */
    {128, 128, 2, 2, 1},
    {128, 96, 2, 2, 1},
    {128, 64, 2, 2, 1},
    {64, 128, 2, 2, 1},
    /* These leave room for another block, or for the next launch. */
    {128, 64, 1, 1, 2},
    {64, 128, 1, 1, 2},
    {64, 96, 1, 1, 2},
    {128, 32, 1, 1, 3},
    {64, 64, 1, 1, 3},
    {64, 32, 1, 1, 3},
};

/* What follows from a layer and a variant, whatever the sizes. */
typedef struct layout {
    as_geometry g;
    as_taps taps;
    int64_t sources, results; /* channels in a group */
    int64_t chunks, channel_tiles, tile_blocks;
    int64_t patch_bytes, block_bytes;
} layout;

static layout layout_of(const as_layer *layer, const int32_t *values) {
    layout l = {.g = as_layer_geometry(layer)};
    int64_t row_bytes = values[PANEL_CHANNELS] * 2;
    l.taps = as_hopper_taps(&l.g, values[PATCH_TAPS]);
    l.sources = (l.g.pass == AS_FORWARD ? l.g.c : l.g.k) / l.g.groups;
    l.results = (l.g.pass == AS_FORWARD ? l.g.k : l.g.c) / l.g.groups;
    l.chunks = as_ceil_div(l.sources, values[PANELS] * values[PANEL_CHANNELS]);
    l.channel_tiles = l.g.groups * as_ceil_div(l.results, values[TILE_CHANNELS]);
    l.tile_blocks = l.g.r * l.g.s * l.chunks;
    l.patch_bytes = values[PANELS] * as_round_up((values[TILE_PIXELS] + l.taps.halo) * row_bytes, 1024);
    l.block_bytes = values[PANELS] * values[TILE_CHANNELS] * row_bytes;
    return l;
}

/* A product of 64 by `width` by 16 waits for the tensor cores or, if narrow, for shared memory. */
static int64_t product_cycles(int64_t width) {
    return as_max(width / 2, 16 + width / 4);
}

/* Enough panels to make a step worth its barriers, or one more if that saves a padded one. */
static int32_t panels_for(const shape *s, int64_t sources, int64_t panel_channels) {
    int64_t all = as_ceil_div(sources, panel_channels);
    int64_t panel_cycles = s->pixels / 64 * panel_channels / 16 * product_cycles(s->channels);
    int64_t panels = as_min(as_ceil_div(STEP_CYCLES, panel_cycles), all);
    return (int32_t)(all % panels != 0 && all % (panels + 1) == 0 ? panels + 1 : panels);
}

/* Keeps a tile's weights if they leave room for patches; otherwise both rings look equally far ahead. */
static bool size_rings(const layout *l, const as_target *target, as_variant *variant) {
    int32_t *values = variant->values;
    int64_t budget = as_hopper_buffer_bytes(target, values[BLOCKS_PER_UNIT]);
    int64_t slots = l->tile_blocks;
    int64_t stages = (budget - slots * l->block_bytes) / l->patch_bytes;
    bool keeps = slots <= MAX_WEIGHT_SLOTS && stages >= (l->taps.patch_taps > 2 ? 2 : 3);
    if (!keeps) {
        int64_t stage_bytes = l->patch_bytes + l->taps.patch_taps * l->block_bytes;
        stages = as_clamp((budget + stage_bytes / 2) / stage_bytes, 2, MAX_STAGES);
        slots = as_min((budget - stages * l->patch_bytes) / l->block_bytes, MAX_WEIGHT_SLOTS);
    }
    variant->num_stages = (int32_t)as_min(stages, MAX_STAGES);
    values[WEIGHT_SLOTS] = (int32_t)slots;
    /* A third block on a multiprocessor is for short sums only: long ones need the longer rings. */
    return keeps || (slots >= 3 && values[BLOCKS_PER_UNIT] < 3);
}

/* A shape is offered if it wastes little, and if it is not much narrower than it could be. */
static bool shape_suits(const shape *s, const layout *l) {
    int64_t padded = as_round_up(l->results, s->channels);
    if (s->channels % 96 == 0) {
        return padded < as_round_up(l->results, s->channels / 3 * 4) && padded <= as_round_up(l->results, 64);
    }
    bool wastes = 3 * padded > 4 * as_round_up(l->results, 32);
    bool narrow = s->pixels >= 4 * s->channels && l->results > s->channels;
    bool short_sum = l->g.r * l->g.s * l->sources < 256 * l->taps.phases;
    return !wastes && !narrow && !(s->teams > 1 && short_sum);
}

static void add_variant(const as_layer *layer, const as_target *target, const shape *s, int32_t patch_taps,
                        as_variants *out) {
    as_geometry g = as_layer_geometry(layer);
    int64_t sources = (g.pass == AS_FORWARD ? g.c : g.k) / g.groups;
    int32_t panel_channels = as_hopper_chunk(sources);
    as_variant variant = {
        .num_warps = 4 * (s->consumers + 1),
        .values = {[TILE_PIXELS] = s->pixels,
                   [TILE_CHANNELS] = s->channels,
                   [PANEL_CHANNELS] = panel_channels,
                   [PANELS] = panels_for(s, sources, panel_channels),
                   [PATCH_TAPS] = patch_taps,
                   [BLOCKS_PER_UNIT] = s->blocks_per_unit,
                   [TEAMS] = s->teams,
                   [MAX_PARTS] = PART_LIMIT},
    };
    layout l = layout_of(layer, variant.values);
    bool fits = size_rings(&l, target, &variant);
    if (!fits && s->blocks_per_unit > 2) {
        variant.values[BLOCKS_PER_UNIT] = 2;
        fits = size_rings(&l, target, &variant);
    }
    if (fits && shape_suits(s, &l)) {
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
    int64_t buffer_bytes = variant->num_stages * l.patch_bytes + values[WEIGHT_SLOTS] * l.block_bytes;
    out->prepared_bytes = l.channel_tiles * l.tile_blocks * l.block_bytes;
    out->prepared_format =
        (uint64_t)(values[TILE_CHANNELS] << 16 | values[PANEL_CHANNELS] << 8 | values[PANELS]);
    out->steps[out->step_count++] = (as_step){.entry = "conv_hopper_pack",
                                              .tiles = as_ceil_div(out->prepared_bytes, 16 * PACK_THREADS),
                                              .threads = PACK_THREADS,
                                              .whole_grid = true,
                                              .prepares = true};
    out->steps[out->step_count++] = (as_step){
        .entry = "conv_hopper",
        /* The whole target: an even spread over fewer blocks would leave multiprocessors unevenly filled. */
        .tiles = as_min(tiles * actual_split(&l, tiles, policy->split), policy->grid_target),
        .threads = variant->num_warps * 32,
        .shared_bytes = as_hopper_shared_bytes(problem->target, policy, buffer_bytes),
    };
    out->needs = (as_needs){.alignment_bytes = 16, .index = AS_INDEX_32_PIXELS};
    if (policy->split > 1) {
        int64_t parts = as_min(as_min(tiles, PART_LIMIT) * policy->split, PART_LIMIT);
        out->workspace_bytes = parts * values[TILE_PIXELS] * values[TILE_CHANNELS] * 4;
        out->counter_bytes = PART_LIMIT / 2 * (variant->num_warps - 4) / values[TEAMS] * 4;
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

/* The cycles of a part's products or of its loads, whichever take longer. Weights that stay count once in
 * `turns`. */
static double sum_cycles(const as_variant *variant, const layout *l, int64_t split, double turns,
                         double link_bytes_per_cycle) {
    const int32_t *values = variant->values;
    double patches = (double)as_ceil_div(l->taps.segments * l->chunks, split);
    double steps = (double)l->tile_blocks / (double)(l->taps.phases * l->taps.segments * l->chunks) * patches;
    double weight_loads = values[WEIGHT_SLOTS] == l->tile_blocks ? steps / turns : steps;
    double gathered = fmin(patches, steps) * (double)l->patch_bytes;
    double copied = weight_loads * (double)l->block_bytes;
    double products = steps * values[TILE_PIXELS] * values[PANELS] * values[PANEL_CHANNELS] / (64 * 16);
    double tensor_cores = products * values[TILE_CHANNELS] / 2;
    double shared_memory = (products * (64 + values[TILE_CHANNELS]) * 32 + 0.4 * (gathered + copied)) / 128;
    /* Bulk copies of weights that many blocks want at once come about twice as fast as patches. */
    double link = (gathered + copied / 2) / link_bytes_per_cycle;
    return fmax(fmax(tensor_cores, shared_memory), link);
}

/* The cycles of the busiest multiprocessor. */
static double busiest_cycles(const as_problem *problem, const as_variant *variant, const as_policy *policy,
                             const layout *l) {
    const int32_t *values = variant->values;
    int64_t tiles = as_max(tile_count(problem, variant, l), 1);
    int64_t split = actual_split(l, tiles, policy->split);
    double turns = as_hopper_turns(problem, policy, tiles * split, values[BLOCKS_PER_UNIT]);
    double block_turns = (double)as_ceil_div(tiles * split, policy->grid_target);
    double link_bytes_per_cycle = as_hopper_link_bytes_per_cycle(problem->target, tiles * split);
    double sum = sum_cycles(variant, l, split, block_turns, link_bytes_per_cycle);

    double results = values[TILE_PIXELS] * values[TILE_CHANNELS];
    double spill = split > 1 ? results * 4 / 24 : 0;
    double store = 300 + results * result_bytes(problem->layer) / 24 / (double)split + spill;
    bool overlaps = values[TEAMS] > 1 || policy->grid_target > problem->target->units;
    double hidden = overlaps ? 0.8 * fmin(sum, store) * (turns - 1) : 0;
    double join = split > 1 ? 2500 + (double)split * (200 + spill / 2) : 0;
    /* A block sets up while the launch before it runs, if there is room for both. */
    bool starts_early =
        policy->grid_target > problem->target->units && 2 * tiles * split <= policy->grid_target;
    return turns * (sum + store) - hidden + join + (starts_early ? 0 : 1000);
}

static double estimate_us(const as_problem *problem, const as_variant *variant, const as_policy *policy) {
    const as_layer *layer = problem->layer;
    layout l = layout_of(layer, variant->values);
    double x = as_hopper_x_elements(problem);
    double y = as_hopper_y_elements(problem);
    double weight_bytes = (double)(l.channel_tiles * l.tile_blocks * l.block_bytes);
    double bytes = l.g.pass == AS_FORWARD ? 2 * x + result_bytes(layer) * y : 2 * y + result_bytes(layer) * x;
    double memory_us = (bytes + weight_bytes) / problem->target->bytes_per_us;
    double busy_us = busiest_cycles(problem, variant, policy, &l) / as_hopper_cycles_per_us(problem->target);
    bool packs = !(layer->constant_operands >> AS_OPERAND_B & 1);
    double pack_us = packs ? 1.5 + 2 * weight_bytes / problem->target->bytes_per_us : 0;
    return (packs ? 3.5 : 1.3) + pack_us + fmax(busy_us, memory_us) + 0.15 * fmin(busy_us, memory_us);
}

/* Where it can, it is a multiple of a run's tiles, so that each block keeps to one channel tile. */
static int64_t grid_for(const as_problem *problem, const as_variant *variant, const layout *l,
                        int64_t blocks_per_unit) {
    int64_t grid = problem->target->units * blocks_per_unit;
    int64_t run_tiles = l->channel_tiles * l->taps.phases;
    bool keeps_weights = variant->values[WEIGHT_SLOTS] == l->tile_blocks && l->channel_tiles > 1;
    return keeps_weights && run_tiles <= grid ? grid - grid % run_tiles : grid;
}

/* As many blocks as fit, or a multiprocessor for each; and the splits that may pay. */
static void policies(const as_problem *problem, const as_variant *variant, as_policies *out) {
    layout l = layout_of(problem->layer, variant->values);
    int64_t tiles = tile_count(problem, variant, &l);
    int64_t full = grid_for(problem, variant, &l, variant->values[BLOCKS_PER_UNIT]);
    int64_t apart = grid_for(problem, variant, &l, 1);
    as_policy policy = {full, 1};
    as_policies_add(out, full, 1);
    /* In a network the room that they leave for the next layer is worth as much. */
    if (tiles <= apart && !problem->layer->from_table) {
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

const as_family as_family_conv_hopper = {
    .name = "conv_hopper",
    .device = AS_DEVICE_CUDA,
    .parameters = {"TILE_PIXELS", "TILE_CHANNELS", "PANEL_CHANNELS", "PANELS", "PATCH_TAPS", "WEIGHT_SLOTS",
                   "BLOCKS_PER_UNIT", "TEAMS", "MAX_PARTS"},
    .variants = variants,
    .policies = policies,
    .recipe = recipe,
    .estimate_us = estimate_us,
};
