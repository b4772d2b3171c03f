/*
 * The forward and backward-data passes on the CPU; native/cpu/conv/direct.c has their kernel. The families
 * differ in what a vector holds:
 *   cpu_pixels      neighbouring pixels of one channel: for NCHW, and for few outputs in either layout
 *   cpu_channels    neighbouring outputs of one pixel: for NHWC, and for small planes in NCHW
 *   cpu_depthwise   neighbouring groups of one channel each: for NHWC, and for small planes in NCHW
 */
#include "core/base/error.h"
#include "core/base/integer.h"
#include "core/families/cpu/blocks.h"

enum {
    DEPTH = 288 /* terms that a block of sums takes at once: a panel then stays in the first cache */
};

static bool is_depthwise(const as_cpu_shape *shape) {
    const as_geometry *g = &shape->geometry;
    return g->c == g->groups && g->k == g->groups && g->groups >= 4 &&
           shape->taps * AS_CPU_MAX_LANES <= AS_CPU_INPUT_TILE_FLOATS / 8 && shape->phases <= 256;
}

static void pixels_variants(const as_layer *layer, const as_target *target, as_variants *out) {
    as_cpu_shape shape;
    if (!as_cpu_shape_of(layer, target, &shape)) {
        return;
    }
    bool is_wide = shape.outputs >= 2 * shape.lanes && shape.phases <= 256;
    if (shape.geometry.layout == AS_NHWC && (is_wide || is_depthwise(&shape))) {
        return;
    }
    int64_t panel = shape.outputs % 4 == 0 && shape.outputs % 6 != 0 && shape.outputs < 64 ? 4 : 6;
    panel = shape.phases > 1024 ? 1 : panel;
    /*
     * With few results for each pixel, the sums leave room for a large region. Its input tile then takes
     * fewer input channels at a time.
     */
    bool few_results = shape.outputs * shape.phases <= 16;
    int64_t depth = few_results ? DEPTH / 8 : shape.inputs * shape.taps > DEPTH ? DEPTH / 2 : DEPTH;
    if (few_results && shape.geometry.layout == AS_NHWC) {
        depth = as_min(8 * shape.taps, 4 * DEPTH);
    }
    int64_t inputs = as_cpu_even_block(shape.inputs, depth / shape.taps, 1);
    /*
     * In NCHW, if one block of inputs completes the sums, each panel's are stored at once, so only one
     * panel's need room.
     */
    bool passes_through = inputs == shape.inputs && shape.geometry.layout == AS_NCHW;
    /* Regions come in several sizes. Small ones suit small planes, and then take several small groups. */
    bool has_small_groups = shape.geometry.groups > 1 && few_results;
    for (int size = 0; size < (has_small_groups ? 3 : 2); size++) {
        int64_t outputs = as_cpu_even_block(shape.outputs, (size ? 64 : 256) / shape.phases, panel);
        int64_t held = (passes_through ? as_min(outputs, panel) : outputs) * shape.phases;
        int64_t staged = inputs * shape.geometry.stride_h * shape.geometry.stride_w / shape.phases;
        int64_t pixels = as_clamp((64 << 10) / (held + 2 * staged) / 64 * 64, 512, 4096);
        pixels = as_max(as_min(pixels, (512 << 10) / (outputs * shape.phases)) >> 2 * size, 32);
        bool whole = inputs == shape.inputs && outputs == shape.outputs;
        as_cpu_add_variant(out, &shape, pixels, whole ? as_cpu_group_block(&shape, pixels) : 1, outputs,
                           inputs, panel);
    }
}

static void channels_variants(const as_layer *layer, const as_target *target, as_variants *out) {
    as_cpu_shape shape;
    if (!as_cpu_shape_of(layer, target, &shape) ||
        shape.outputs < (shape.geometry.layout == AS_NHWC ? shape.lanes / 2 + 1 : 2 * shape.lanes)) {
        return;
    }
    int64_t panel = as_cpu_channel_panel(&shape, shape.outputs);
    int64_t inputs = as_cpu_even_block(shape.inputs, DEPTH / shape.taps, shape.taps <= 18 ? 16 : 1);
    for (int small = 0; small < 2; small++) {
        int64_t outputs = as_cpu_even_block(shape.outputs, (256 >> 2 * small) / shape.phases, panel);
        int64_t pixels = as_clamp((64 << 10) / (outputs * shape.phases), 6,
                                  small           ? 96
                                  : outputs <= 32 ? 720
                                                  : 240);
        as_cpu_add_variant(out, &shape, pixels, 1, outputs, inputs, panel);
    }
}

static void depthwise_variants(const as_layer *layer, const as_target *target, as_variants *out) {
    as_cpu_shape shape;
    if (!as_cpu_shape_of(layer, target, &shape) || !is_depthwise(&shape)) {
        return;
    }
    int64_t channels = shape.geometry.groups;
    int64_t panel = 2 * shape.lanes;
    /* A large region reads less halo, and a small one stays in a nearer cache. */
    static const struct { int64_t outputs, pixels; } most[] = {{32, 256}, {128, 256}, {128, 1024}};
    for (size_t i = 0; i < AS_COUNT(most); i++) {
        int64_t outputs = as_cpu_even_block(channels, most[i].outputs, panel);
        int64_t pixels = outputs <= 16 ? 1024 : most[i].pixels;
        if ((outputs + 2 * AS_CPU_MAX_LANES) * shape.taps <= AS_CPU_INPUT_TILE_FLOATS) {
            as_cpu_add_variant(out, &shape, as_max(pixels / shape.phases, 6), 1, outputs, 1, panel);
        }
    }
}

static int64_t count_tiles(const as_cpu_tiling *t) {
    return t->images * t->y.regions * t->x.regions * t->group_blocks * t->output_blocks;
}

/*
 * Sixteen runs of tiles for each thread: a thread prefetches only within a run, and several runs balance the
 * load.
 */
static void policies(const as_problem *problem, const as_variant *variant, as_policies *out) {
    (void)variant;
    as_policies_add(out, 16 * (int64_t)problem->target->units, 1);
}

static void recipe(const as_problem *problem, const as_variant *variant, const as_policy *policy,
                   as_recipe *out) {
    (void)policy;
    as_cpu_tiling t = as_cpu_tiling_of(problem->layer, variant, problem->sizes);
    out->steps[out->step_count++] = (as_step){
        .entry = "conv_pack", .tiles = t.groups * as_ceil_div(t.outputs, t.panel), .prepares = true};
    out->steps[out->step_count++] =
        (as_step){.entry = "conv_direct",
                  .tiles = count_tiles(&t),
                  .shared_bytes = (int32_t)as_cpu_scratch_of(&t, variant).end * 4};
    out->prepared_bytes = t.groups * as_cpu_padded_outputs(&t) * t.inputs * t.geometry.r * t.geometry.s * 4;
    out->prepared_format = (uint64_t)(t.panel * 64 + t.lanes);
}

/* The cost of one term: one input channel and one filter tap, for one group of a tile. */
static double term_slots(const as_cpu_tiling *t) {
    int64_t sums = AS_CPU_SUMS(t->lanes);
    if (as_cpu_column_step(t) > 0) {
        return 1.3 * (double)(t->y.extent * as_ceil_div(t->x.extent, t->lanes));
    }
    if (t->along_pixels) {
        int64_t rows = as_min(t->output_block * t->y.full * t->x.full, t->panel);
        int64_t strip = as_min(sums / rows, 8);
        int64_t vectors = as_ceil_div((t->y.extent - 1) * t->x.length + t->x.extent, t->lanes);
        int64_t strips = vectors / strip;
        double rest = vectors % strip ? as_cpu_block_slots(t, rows, vectors % strip) : 0;
        return ((double)strips * as_cpu_block_slots(t, rows, strip) + rest + 1) * (double)t->output_block /
               (double)rows;
    }
    int64_t all = as_ceil_div(t->output_block, t->lanes);
    int64_t vectors = as_min(all, t->panel / t->lanes);
    int64_t rows = as_min(as_min(sums / vectors, AS_CPU_MAX_ROWS), t->y.extent * t->x.extent);
    int64_t strips = as_ceil_div(t->y.extent * t->x.extent, rows);
    return ((double)strips * as_cpu_block_slots(t, rows, vectors) / (double)vectors + 3) * (double)all;
}

static double finish_slots(const as_cpu_tiling *t) {
    int64_t channels = t->group_block * t->output_block;
    double phases = (double)(t->y.phases * t->x.phases);
    if (t->geometry.layout == AS_NHWC) {
        return phases * (double)t->y.extent * as_cpu_copy_slots(t, t->x.extent, channels, t->along_pixels);
    }
    double runs = (double)channels * as_cpu_run_slots(t, t->y.extent * t->y.phases);
    if (t->along_pixels) {
        double each = 150 + as_cpu_copy_slots(t, t->y.extent, t->x.extent, false);
        return runs + phases * (double)channels * each;
    }
    /* Phases that are neighbours in memory are stored an element at a time. */
    double scatter = t->x.phases > 1 ? 3 * (double)(channels * t->x.extent) : 0;
    return runs +
           phases * (double)t->y.extent * (as_cpu_copy_slots(t, channels, t->x.extent, true) + scatter);
}

static double estimate_us(const as_problem *problem, const as_variant *variant, const as_policy *policy) {
    (void)policy;
    as_cpu_tiling t = as_cpu_tiling_of(problem->layer, variant, problem->sizes);
    /* Starting and storing a block of sums takes as long as about three terms. */
    int64_t terms = t.inputs * t.geometry.r * t.geometry.s + 3 * t.input_blocks * t.y.phases * t.x.phases;
    double slots = term_slots(&t) * (double)(terms * t.group_block) +
                   as_cpu_input_tile_slots(&t) * (double)t.input_blocks + finish_slots(&t);
    return as_cpu_time_us(problem, &t, count_tiles(&t), slots);
}

#define FAMILY(family_name, family_flavor, family_variants)                                                  \
    {                                                                                                        \
        .name = (family_name), .kinds = {&as_conv_forward, &as_conv_backward_data}, .device = AS_DEVICE_CPU, \
        .flavor = (family_flavor), .parameters = AS_CPU_PARAMETERS, .variants = (family_variants),           \
        .policies = policies, .recipe = recipe, .estimate_us = estimate_us,                                  \
    }

const as_family as_family_cpu_pixels = FAMILY("cpu_pixels", AS_CPU_ALONG_PIXELS, pixels_variants);
const as_family as_family_cpu_channels = FAMILY("cpu_channels", AS_CPU_ALONG_CHANNELS, channels_variants);
const as_family as_family_cpu_depthwise = FAMILY("cpu_depthwise", AS_CPU_ALONG_GROUPS, depthwise_variants);
