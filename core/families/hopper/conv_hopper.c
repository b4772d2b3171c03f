/* Forward and backward data by wgmma: the host half of conv_hopper.cu and conv_hopper_unpacked.cu. */
#include "core/base/error.h"
#include "core/families/hopper/data.h"

enum {
    PACK_THREADS = 256,
    MAX_STAGES = 8,
    MAX_WEIGHT_SLOTS = 48,
    STEP_CYCLES = 190 /* a step's barriers take about this long, however short its products */
};

typedef struct shape {
    int16_t pixels, channels, consumers, teams, blocks_per_unit;
} shape;

static const shape shapes[] = {
    /* Cooperative: two warpgroups share a large tile, which needs the fewest loads for each product. */
    {128, 256, 2, 1, 1},
    {128, 192, 2, 1, 1},
    {256, 128, 2, 1, 1},
    {256, 96, 2, 1, 1},
    /*
     * Ping-pong: one warpgroup stores its tile while the other multiplies. The smaller tiles leave shared
     * memory for many weights.
     */
    {128, 128, 2, 2, 1},
    {128, 96, 2, 2, 1},
    {128, 64, 2, 2, 1},
    {64, 128, 2, 2, 1},
    /*
     * One consumer warpgroup, which leaves room on the multiprocessor for another block or for the next
     * launch.
     */
    {128, 64, 1, 1, 2},
    {64, 128, 1, 1, 2},
    {64, 96, 1, 1, 2},
    {128, 32, 1, 1, 3},
    {64, 64, 1, 1, 3},
    {64, 32, 1, 1, 3},
};

/*
 * The cycles of one wgmma of 64 by `width` by 16. The tensor cores bound a wide one, and shared memory a
 * narrow one.
 */
static int64_t product_cycles(int64_t width) {
    return as_max(width / 2, 16 + width / 4);
}

/*
 * Gives a step enough panels that its products outlast its barriers. It takes one more if the channels then
 * divide evenly, since a partly empty step would be padded.
 */
static int32_t panels_for(const shape *s, int64_t sources, int64_t panel_channels) {
    int64_t all = as_ceil_div(sources, panel_channels);
    int64_t panel_cycles = s->pixels / 64 * panel_channels / 16 * product_cycles(s->channels);
    int64_t panels = as_min(as_ceil_div(STEP_CYCLES, panel_cycles), all);
    return (int32_t)(all % panels != 0 && all % (panels + 1) == 0 ? panels + 1 : panels);
}

/*
 * Sets the lengths of the two ring buffers. If all of a tile's weights fit beside a few input tiles, they
 * stay in shared memory. Otherwise the two rings are sized to run equally far ahead of the consumers. False
 * if the variant does not fit.
 */
static bool size_rings(const layout *l, const as_target *target, as_variant *variant) {
    int32_t *values = variant->values;
    int64_t budget = as_hopper_buffer_bytes(target, values[BLOCKS_PER_UNIT]);
    int64_t slots = l->tile_blocks;
    int64_t stages = (budget - slots * l->block_bytes) / l->input_tile_bytes;
    bool keeps = slots <= MAX_WEIGHT_SLOTS && stages >= (l->taps.shared_taps > 2 ? 2 : 3);
    if (!keeps) {
        int64_t stage_bytes = l->input_tile_bytes + l->taps.shared_taps * l->block_bytes;
        stages = as_clamp((budget + stage_bytes / 2) / stage_bytes, 2, MAX_STAGES);
        slots = as_min((budget - stages * l->input_tile_bytes) / l->block_bytes, MAX_WEIGHT_SLOTS);
    }
    variant->num_stages = (int32_t)as_min(stages, MAX_STAGES);
    values[WEIGHT_SLOTS] = (int32_t)slots;
    /*
     * Three blocks on a multiprocessor suit only short sums, since long ones need longer rings than then fit.
     */
    return keeps || (slots >= 3 && values[BLOCKS_PER_UNIT] < 3);
}

/*
 * A tile shape is offered if little of it is padding, and if it is not much narrower than the channels allow.
 */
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

static void add_variant(const as_layer *layer, const as_target *target, const shape *s, int32_t shared_taps,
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
                   [PATCH_TAPS] = shared_taps,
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
    if (!as_hopper_takes_packed(layer, target)) {
        return;
    }
    as_geometry g = as_layer_geometry(layer);
    int32_t shared_taps = as_hopper_shared_taps(&g, g.s);
    /*
     * Sharing an input tile between taps costs the gap after each line. Where it saves only a third of the
     * loads, even a short gap may cost more, so variants without sharing are offered too.
     */
    as_taps taps = as_hopper_taps(&g, shared_taps);
    bool saves_little = g.r > 1 && 3 * taps.segments * taps.phases >= 2 * g.r * g.s;
    bool without_gap = saves_little || as_hopper_gap_is_long(&g, shared_taps);
    for (size_t i = 0; i < AS_COUNT(shapes); i++) {
        add_variant(layer, target, &shapes[i], shared_taps, out);
        if (without_gap) {
            add_variant(layer, target, &shapes[i], 1, out);
        }
    }
}

/* Not offered for constant weights: they are packed once for all calls, so there is no launch to save. */
static void unpacked_variants(const as_layer *layer, const as_target *target, as_variants *out) {
    if (as_hopper_takes(layer, target) && !(layer->constant_operands >> AS_OPERAND_B & 1)) {
        as_geometry g = as_layer_geometry(layer);
        if (g.filter_layout == AS_NHWC || g.r * g.s == 1) {
            variants(layer, target, out);
        }
    }
}

static void recipe(const as_problem *problem, const as_variant *variant, const as_policy *policy,
                   as_recipe *out) {
    const int32_t *values = variant->values;
    layout l = layout_of(problem->layer, values);
    int64_t tiles = tile_count(problem, variant, &l);
    int64_t multiple = keeping_blocks(variant, &l);
    int64_t buffer_bytes = variant->num_stages * l.input_tile_bytes + values[WEIGHT_SLOTS] * l.block_bytes;
    if (is_packed(variant)) {
        out->prepared_bytes = l.channel_tiles * l.tile_blocks * l.block_bytes;
        out->prepared_format =
            (uint64_t)(values[TILE_CHANNELS] << 16 | values[PANEL_CHANNELS] << 8 | values[PANELS]);
        out->steps[out->step_count++] =
            (as_step){.entry = "conv_hopper_pack",
                      .tiles = as_ceil_div(out->prepared_bytes, 16 * PACK_THREADS),
                      .threads = PACK_THREADS,
                      .whole_grid = true,
                      .prepares = true};
    }
    out->steps[out->step_count++] = (as_step){
        .entry = variant->family->name,
        /*
         * Launch as many blocks as the grid target allows. Spreading the tiles evenly over fewer blocks would
         * give some multiprocessors more blocks than others.
         */
        .tiles = as_min(tiles * actual_split(&l, tiles, policy->split), policy->grid_target),
        .threads = variant->num_warps * 32,
        .shared_bytes = as_hopper_shared_bytes(problem, policy, buffer_bytes),
        .block_multiple =
            (int32_t)(multiple <= as_min(policy->grid_target, problem->target->units) ? multiple : 1),
    };
    out->needs = (as_needs){.alignment_bytes = 16, .index = AS_INDEX_32_PIXELS};
    if (policy->split > 1) {
        int64_t parts = as_min(as_min(tiles, PART_LIMIT) * policy->split, PART_LIMIT);
        out->workspace_bytes = parts * values[TILE_PIXELS] * values[TILE_CHANNELS] * 4;
        out->counter_bytes = PART_LIMIT / 2 * (variant->num_warps - 4) / values[TEAMS] * 4;
    }
}

#define PARAMETERS                                                                                           \
    "TILE_PIXELS", "TILE_CHANNELS", "PANEL_CHANNELS", "PANELS", "PATCH_TAPS", "WEIGHT_SLOTS",                \
        "BLOCKS_PER_UNIT", "TEAMS", "MAX_PARTS"

const as_family as_family_conv_hopper = {
    .name = "conv_hopper",
    .kinds = {&as_conv_forward, &as_conv_backward_data},
    .flavor = PACKED_WEIGHTS,
    .device = AS_DEVICE_CUDA,
    .parameters = {PARAMETERS},
    .variants = variants,
    .policies = as_hopper_data_policies,
    .recipe = recipe,
    .estimate_us = as_hopper_data_estimate_us,
};

const as_family as_family_conv_hopper_unpacked = {
    .name = "conv_hopper_unpacked",
    .kinds = {&as_conv_forward, &as_conv_backward_data},
    .flavor = UNPACKED_WEIGHTS,
    .device = AS_DEVICE_CUDA,
    .parameters = {PARAMETERS},
    .variants = unpacked_variants,
    .policies = as_hopper_data_policies,
    .recipe = recipe,
    .estimate_us = as_hopper_data_estimate_us,
};
