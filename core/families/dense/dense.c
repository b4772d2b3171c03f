/* Implicit GEMM for any convolution: dense_data (forward and backward data) and dense_filter. */
#include <math.h>

#include "core/base/error.h"
#include "core/base/integer.h"
#include "core/families/family.h"
#include "core/operators/conv.h"

enum {
    TILE_M,
    TILE_N,
    DEPTH,
    WARPS_M,
    RESIDENT, /* blocks on a multiprocessor that the registers must allow */
    PADDED_C, /* the channels of one tap, with their padding */
    BLOCK_C
};
#define PARAMETERS                                                                                           \
    { "TILE_M", "TILE_N", "DEPTH", "WARPS_M", "RESIDENT", "PADDED_C", "BLOCK_C" }

/* As in the kernels. */
enum {
    WORKSPACE_FLOATS = 1 << 24,
    HELPER_THREADS = 256
};

/* Beyond these the kernels' 32-bit arithmetic would not hold. */
enum {
    MAX_EXTENT = 1 << 20,
    MAX_PHASES = 1 << 12,
    MAX_WEIGHTS = 1 << 30
};

/* A layer as a matrix product. */
typedef struct product {
    as_geometry g;
    bool filter_pass, tensor_cores;
    int64_t element_bytes;
    int64_t in_channels, out_channels; /* of one group: those under the window, and the n of the product */
    int64_t phases_h, phases_w;
    int64_t most_taps; /* of one phase */
    int64_t matrices;  /* of prepared weights, in one group */
} product;

static int64_t common_divisor(int64_t a, int64_t b) {
    while (b != 0) {
        int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

static product product_of(const as_layer *layer) {
    product p = {.g = as_layer_geometry(layer), .tensor_cores = layer->precision != AS_PRECISION_F32};
    const as_geometry *g = &p.g;
    bool backward = g->pass == AS_BACKWARD_DATA;
    p.filter_pass = g->pass == AS_BACKWARD_FILTER;
    p.element_bytes = layer->precision >= AS_PRECISION_F16 ? 2 : 4;
    p.in_channels = (backward ? g->k : g->c) / g->groups;
    p.out_channels = (backward ? g->c : g->k) / g->groups;
    p.phases_h = backward ? g->stride_h : 1;
    p.phases_w = backward ? g->stride_w : 1;
    int64_t spacing_h = p.phases_h / common_divisor(p.phases_h, g->dilation_h);
    int64_t spacing_w = p.phases_w / common_divisor(p.phases_w, g->dilation_w);
    p.most_taps = as_ceil_div(g->r, spacing_h) * as_ceil_div(g->s, spacing_w);
    p.matrices = as_min(spacing_h, g->r) * as_min(spacing_w, g->s);
    return p;
}

static bool is_within_limits(const product *p) {
    const as_geometry *g = &p->g;
    double weights = (double)g->groups * (double)(p->matrices * p->most_taps) *
                     (double)as_round_up(p->in_channels, 8) * (double)as_round_up(p->out_channels, 4);
    return g->r * g->dilation_h <= MAX_EXTENT && g->s * g->dilation_w <= MAX_EXTENT &&
           p->phases_h * p->phases_w <= MAX_PHASES && weights <= MAX_WEIGHTS &&
           p->phases_h * p->phases_w * g->groups * p->out_channels <= MAX_WEIGHTS;
}

/* ---- Variants ---- */

/* A warp's share is TILE_M / warps_m by TILE_N / warps_n. */
typedef struct shape {
    int16_t tile_m, tile_n;
    int8_t warps_m, warps_n;
} shape;

static const shape shapes[] = {
    {128, 256, 2, 4}, {128, 128, 2, 2}, {128, 128, 2, 4}, {256, 64, 4, 1}, {128, 64, 2, 2},
    {64, 64, 2, 2},   {256, 32, 4, 1},  {128, 32, 4, 1},  {64, 32, 2, 2},  {128, 16, 4, 1},
};

static int64_t factor_bytes(const product *p, int64_t lines, int64_t depth, bool deep) {
    return deep ? lines * (depth * p->element_bytes + 16)
                : depth * (lines + (p->tensor_cores ? 8 : 0)) * p->element_bytes;
}

static int64_t shared_bytes(const product *p, const as_variant *variant) {
    const int32_t *v = variant->values;
    bool channels_last = p->g.layout == AS_NHWC;
    int64_t stage = factor_bytes(p, v[TILE_M], v[DEPTH], channels_last != p->filter_pass) +
                    factor_bytes(p, v[TILE_N], v[DEPTH], p->filter_pass ? !channels_last : p->tensor_cores);
    int64_t results =
        channels_last && !p->filter_pass ? v[TILE_M] * (v[TILE_N] + 8) : v[TILE_N] * (v[TILE_M] + 4);
    return as_max(stage * variant->num_stages, results * (int64_t)sizeof(float));
}

/* The bytes of one copy from a tensor with this many channels in a group. */
static int64_t copy_bytes(const product *p, int64_t channels) {
    return p->g.layout == AS_NHWC ? common_divisor(channels * p->element_bytes, 16) : p->element_bytes;
}

static int64_t narrowest_copy_bytes(const product *p) {
    return as_min(copy_bytes(p, p->in_channels), p->filter_pass ? copy_bytes(p, p->out_channels) : 16);
}

static int32_t depth_for(const product *p) {
    if (p->filter_pass && p->g.layout == AS_NCHW) {
        return 32; /* a warp reads one line of pixels */
    }
    if (!p->tensor_cores) {
        return 16;
    }
    bool few_terms = !p->filter_pass && p->most_taps * p->in_channels * p->element_bytes < 512;
    bool narrow = narrowest_copy_bytes(p) < 2 * p->element_bytes && p->element_bytes == 2;
    return (few_terms || narrow ? 64 : 128) / (int32_t)p->element_bytes;
}

static void set_channel_order(const product *p, int32_t *v) {
    int64_t channels = p->in_channels;
    int64_t padded = as_round_up(channels, 16 / p->element_bytes);
    if (p->g.layout == AS_NCHW && channels > 4) {
        padded = as_round_up(channels, 8);
    } else if (p->g.layout == AS_NHWC && p->filter_pass) {
        padded = channels;
    }
    /* A step that stays within one tap needs less arithmetic, which is worth a little padding. */
    int64_t block = p->filter_pass ? 32 : v[DEPTH];
    if (as_round_up(channels, block) * 15 <= padded * 16) {
        padded = as_round_up(channels, block);
    }
    v[PADDED_C] = (int32_t)padded;
    v[BLOCK_C] = (int32_t)(padded % block == 0 ? block : padded);
}

static void add_variant(const product *p, const as_target *target, shape tile, as_variants *out) {
    int32_t warps = tile.warps_m * tile.warps_n;
    int32_t sums = tile.tile_m * tile.tile_n / (32 * warps);
    int32_t registers = sums > 64 ? 256 : sums > 32 && warps == 4 ? 168 : 128;
    if (p->element_bytes == 2 && narrowest_copy_bytes(p) == 2 && sums > 16) {
        registers = sums > 32 ? 256 : 168;
    }
    as_variant variant = {.num_warps = warps,
                          .values = {tile.tile_m, tile.tile_n, depth_for(p), tile.warps_m}};
    int32_t *v = variant.values;
    set_channel_order(p, v);
    /* The most stages that leave room for the blocks that the registers allow; then fewer blocks. */
    for (v[RESIDENT] = 2048 / (registers * warps); v[RESIDENT] > 0; v[RESIDENT]--) {
        int32_t fewest = p->tensor_cores && v[RESIDENT] > 2 ? 3 : 2;
        for (variant.num_stages = p->tensor_cores ? 4 : 3; variant.num_stages >= fewest;
             variant.num_stages--) {
            if ((shared_bytes(p, &variant) + 1024) * v[RESIDENT] <= target->shared_bytes + 1024) {
                as_variants_add(out, variant);
                return;
            }
        }
    }
}

/* The widest tile whose padding costs at most a quarter more than that of the narrowest. */
static int64_t widest_tile_n(const product *p) {
    int64_t width = p->tensor_cores ? 256 : 128;
    while (width > 16 && as_round_up(p->out_channels, width) * 3 > as_round_up(p->out_channels, 16) * 4) {
        width /= 2;
    }
    return width;
}

static void add_variants(const as_layer *layer, const as_target *target, bool filter_pass, as_variants *out) {
    if (!as_layer_is_conv(layer) || target->arch < 80) {
        return;
    }
    product p = product_of(layer);
    if (p.filter_pass != filter_pass || !is_within_limits(&p)) {
        return;
    }
    int64_t widest = widest_tile_n(&p);
    /* Narrow copies need an address each, and leave no registers for the largest shares. */
    bool crowded = p.g.layout == AS_NHWC ? narrowest_copy_bytes(&p) < 8 : narrowest_copy_bytes(&p) < 4;
    for (size_t i = 0; i < AS_COUNT(shapes); i++) {
        shape tile = shapes[i];
        bool largest_share = tile.tile_m * tile.tile_n > 2048 * tile.warps_m * tile.warps_n;
        bool too_long = filter_pass && tile.tile_m > 64 && tile.tile_n > 16 &&
                        tile.tile_m * 2 > p.most_taps * p.in_channels * 3;
        if (tile.tile_n <= widest && tile.tile_n >= as_min(widest, 64) && !too_long &&
            !(crowded && (largest_share || tile.tile_m > 128))) {
            add_variant(&p, target, tile, out);
        }
    }
}

static void data_variants(const as_layer *layer, const as_target *target, as_variants *out) {
    add_variants(layer, target, false, out);
}

static void filter_variants(const as_layer *layer, const as_target *target, as_variants *out) {
    add_variants(layer, target, true, out);
}

/* ---- Launches ---- */

typedef struct work {
    int64_t tiles;
    int64_t parts; /* of each tile's terms */
    double steps;  /* of a whole tile, as a mean over the phases */
} work;

static work work_of(const product *p, const int64_t *sizes, const int32_t *v, int64_t split) {
    const as_geometry *g = &p->g;
    int64_t pixels = sizes[AS_CONV_N] * sizes[AS_CONV_P] * sizes[AS_CONV_Q];
    if (g->pass == AS_BACKWARD_DATA) {
        pixels = sizes[AS_CONV_N] * as_ceil_div(sizes[AS_CONV_H], p->phases_h) *
                 as_ceil_div(sizes[AS_CONV_W], p->phases_w);
    }
    int64_t phases = p->phases_h * p->phases_w;
    int64_t columns = g->r * g->s * v[PADDED_C];
    work w = {.steps = (double)as_ceil_div(p->filter_pass ? pixels : columns, v[DEPTH]) / (double)phases};
    w.tiles = as_ceil_div(p->filter_pass ? columns : pixels, v[TILE_M]) * phases * g->groups *
              as_ceil_div(p->out_channels, v[TILE_N]);
    int64_t room = WORKSPACE_FLOATS / (v[TILE_M] * v[TILE_N]);
    w.parts = as_min(split, room / as_clamp(w.tiles, 1, room));
    return w;
}

static as_step prepare_step(const product *p, const int32_t *v, as_recipe *out) {
    int64_t taps = p->g.r * p->g.s;
    int64_t side = taps <= 2 ? 32 : 16;
    int64_t lines = as_round_up(p->out_channels, 4);
    int64_t matrix_bytes = lines * as_round_up(p->most_taps * v[PADDED_C] * p->element_bytes, 128);
    out->prepared_bytes = p->g.groups * p->matrices * matrix_bytes;
    out->prepared_format = (uint64_t)v[PADDED_C] << 32 | (uint64_t)v[BLOCK_C];
    int64_t boxes = as_ceil_div(lines, side) * as_ceil_div(v[PADDED_C], side) * as_ceil_div(taps, 16);
    return (as_step){.entry = "dense_prepare",
                     .tiles = p->g.groups * boxes,
                     .threads = HELPER_THREADS,
                     .whole_grid = true,
                     .prepares = true};
}

static void recipe(const as_problem *problem, const as_variant *variant, const as_policy *policy,
                   as_recipe *out) {
    const int32_t *v = variant->values;
    product p = product_of(problem->layer);
    work w = work_of(&p, problem->sizes, v, policy->split);
    out->needs.index = AS_INDEX_32_IMAGE;
    if (!p.filter_pass) {
        out->steps[out->step_count++] = prepare_step(&p, v, out);
    }
    out->steps[out->step_count++] = (as_step){.entry = p.filter_pass ? "dense_filter" : "dense_data",
                                              .tiles = w.tiles * w.parts,
                                              .threads = 32 * variant->num_warps,
                                              .shared_bytes = (int32_t)shared_bytes(&p, variant)};
    if (p.filter_pass || policy->split > 1) {
        int64_t floats = w.tiles * v[TILE_M] * v[TILE_N];
        int64_t sharers = w.parts > 128 ? 32 : w.parts > 32 ? 8 : w.parts > 8 ? 2 : 1;
        int64_t blocks = p.filter_pass || w.parts > 1 ? floats / 4 * sharers / HELPER_THREADS : 0;
        out->steps[out->step_count++] =
            (as_step){.entry = "dense_join", .tiles = blocks, .threads = HELPER_THREADS, .whole_grid = true};
        int64_t held = p.filter_pass
                           ? floats * w.parts
                           : as_min(as_min(floats, WORKSPACE_FLOATS) * policy->split, WORKSPACE_FLOATS);
        out->workspace_bytes = held * (int64_t)sizeof(float);
    }
}

/* ---- The cost model ---- */

/* The time that one step of one block keeps a multiprocessor busy. */
static double step_us(const product *p, const as_problem *problem, const as_variant *variant) {
    const as_target *target = problem->target;
    const int32_t *v = variant->values;
    const double cycle_us = 1.0 / 1700;
    double rate = target->flops_per_us[problem->layer->precision] / target->units;
    if (p->tensor_cores && target->arch >= 90) {
        rate *= 0.65; /* mma.sync does not reach the rate of wgmma */
    }
    double math_us = 2.0 * v[TILE_M] * v[TILE_N] * v[DEPTH] / rate;
    /* Shared memory moves 128 bytes a cycle, and a warp's copy takes about four cycles at any width. */
    double warps_n = (double)variant->num_warps / v[WARPS_M];
    double read_bytes = (v[TILE_M] * warps_n + v[TILE_N] * v[WARPS_M]) * v[DEPTH] * (double)p->element_bytes;
    double copies = v[TILE_M] / (double)copy_bytes(p, p->in_channels) +
                    v[TILE_N] / (double)(p->filter_pass ? copy_bytes(p, p->out_channels) : 16);
    copies *= v[DEPTH] * (double)p->element_bytes / 32;
    double memory_us = (read_bytes / (p->tensor_cores ? 128 : 64) + 4 * copies) * cycle_us;
    return fmax(math_us, memory_us) + 0.35 * fmin(math_us, memory_us);
}

static double estimate_us(const as_problem *problem, const as_variant *variant, const as_policy *policy) {
    const as_target *target = problem->target;
    const int64_t *sizes = problem->sizes;
    const int32_t *v = variant->values;
    product p = product_of(problem->layer);
    work w = work_of(&p, sizes, v, policy->split);
    double element_bytes = (double)p.element_bytes;
    double tile_floats = v[TILE_M] * v[TILE_N];

    /* Blocks that share a multiprocessor hide each other's waits; a lone block pays for them. */
    double steps = fmax(1, w.steps / (double)w.parts);
    double busy_us = steps * step_us(&p, problem, variant) + tile_floats / 20000;
    double alone_us = 1.5 + 1.15 * busy_us + 0.08 * steps;
    int64_t queue = as_ceil_div(w.tiles * w.parts, target->units);
    int64_t waves = queue / v[RESIDENT];
    int64_t rest = queue % v[RESIDENT];
    double compute_us = (double)waves * fmax(alone_us, v[RESIDENT] * busy_us) +
                        (rest ? fmax(alone_us, (double)rest * busy_us) : 0);

    double weight_bytes = (double)(p.g.k * (p.g.c / p.g.groups) * p.g.r * p.g.s) * element_bytes;
    double image_bytes = ((double)p.g.c * (double)sizes[AS_CONV_H] * (double)sizes[AS_CONV_W] +
                          (double)p.g.k * (double)sizes[AS_CONV_P] * (double)sizes[AS_CONV_Q]) *
                         element_bytes;
    double memory_us = ((double)sizes[AS_CONV_N] * image_bytes + weight_bytes) / target->bytes_per_us;
    double us = 2 + fmax(compute_us, memory_us) + 0.2 * fmin(compute_us, memory_us);
    if (p.filter_pass || policy->split > 1) {
        us += 2 + 6 * tile_floats * (double)(w.tiles * w.parts) / target->bytes_per_us;
    }
    if (!p.filter_pass && !(problem->layer->constant_operands >> AS_OPERAND_B & 1)) {
        us += 2 + 2 * weight_bytes / target->bytes_per_us;
    }
    return us;
}

/* The splits that fill whole rounds of the multiprocessors, of which the model's best three are timed. */
static void policies(const as_problem *problem, const as_variant *variant, as_policies *out) {
    static const int rounds[] = {0, 1, 2, 3, 4, 6, 8, 12};
    product p = product_of(problem->layer);
    work w = work_of(&p, problem->sizes, variant->values, AS_MAX_SPLIT);
    int64_t most = as_clamp((int64_t)(w.steps / 2), 1, w.parts);
    as_policy candidates[AS_COUNT(rounds)];
    double costs[AS_COUNT(rounds)];
    for (size_t i = 0; i < AS_COUNT(rounds); i++) {
        int64_t split = (int64_t)rounds[i] * problem->target->units / as_max(w.tiles, 1);
        candidates[i] = (as_policy){AS_MAX_GRID, as_clamp(split, 1, most)};
        costs[i] = estimate_us(problem, variant, &candidates[i]);
    }
    double limit_us = INFINITY;
    for (size_t turn = 0; turn < AS_COUNT(rounds) && out->count < 3; turn++) {
        size_t best = 0;
        for (size_t i = 1; i < AS_COUNT(rounds); i++) {
            best = costs[i] < costs[best] ? i : best;
        }
        limit_us = fmin(limit_us, 1.25 * costs[best]);
        if (costs[best] <= limit_us) {
            as_policies_add(out, AS_MAX_GRID, candidates[best].split);
        }
        costs[best] = INFINITY;
    }
}

const as_family as_family_dense_data = {
    .name = "dense_data",
    .device = AS_DEVICE_CUDA,
    .parameters = PARAMETERS,
    .variants = data_variants,
    .policies = policies,
    .recipe = recipe,
    .estimate_us = estimate_us,
};

const as_family as_family_dense_filter = {
    .name = "dense_filter",
    .device = AS_DEVICE_CUDA,
    .parameters = PARAMETERS,
    .variants = filter_variants,
    .policies = policies,
    .recipe = recipe,
    .estimate_us = estimate_us,
};
