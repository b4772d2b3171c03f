/* Implicit GEMM for any convolution: dense_data (forward and backward data) and dense_filter. */
#include <math.h>

#include "core/base/error.h"
#include "core/base/integer.h"
#include "core/families/dense/split.h"
#include "core/families/occupancy.h"
#include "core/ops/conv.h"

enum {
    TILE_M,
    TILE_N,
    DEPTH,
    WARPS_M,
    RESIDENT, /* blocks on a multiprocessor that the registers must allow */
    PADDED_C, /* the channels of one tap, with their padding */
    BLOCK_C,
    WARPGROUPS /* 1 to multiply by wgmma */
};
#define PARAMETERS                                                                                           \
    { "TILE_M", "TILE_N", "DEPTH", "WARPS_M", "RESIDENT", "PADDED_C", "BLOCK_C", "WARPGROUPS" }

/* Beyond these the kernels' 32-bit arithmetic would not hold. */
enum {
    MAX_EXTENT = 1 << 20,
    MAX_PHASES = 1 << 12
};

/* A layer as a matrix product. */
typedef struct product {
    as_geometry g;
    bool filter_pass, tensor_cores;
    int64_t element_bytes;
    int64_t in_channels, out_channels; /* of one group: those under the window, and the n of the product */
    int64_t phases_h, phases_w;
    int64_t most_taps; /* of one phase */
    int64_t matrices;  /* of prepared weights, in one group: one for each phase that a tap reaches */
} product;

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
    int64_t spacing_h = p.phases_h / as_gcd(p.phases_h, g->dilation_h);
    int64_t spacing_w = p.phases_w / as_gcd(p.phases_w, g->dilation_w);
    p.most_taps = as_ceil_div(g->r, spacing_h) * as_ceil_div(g->s, spacing_w);
    p.matrices = as_min(spacing_h, g->r) * as_min(spacing_w, g->s);
    return p;
}

static bool is_within_limits(const product *p) {
    const as_geometry *g = &p->g;
    double weights = (double)g->groups * (double)(p->matrices * p->most_taps) *
                     (double)as_round_up(p->in_channels, 8) * (double)as_round_up(p->out_channels, 8);
    return g->r * g->dilation_h <= MAX_EXTENT && g->s * g->dilation_w <= MAX_EXTENT &&
           p->phases_h * p->phases_w <= MAX_PHASES && weights <= AS_DENSE_MAX_WEIGHTS &&
           p->phases_h * p->phases_w * g->groups * p->out_channels <= AS_DENSE_MAX_WEIGHTS;
}

/* ---- Variants ---- */

/* The kinds of kernel for which a tile shape is worth timing. */
enum {
    FMA = 1,
    MMA = 2,
    WGMMA = 4,
    SMALL_COPIES = 8, /* FMA or MMA with small copies, whose addresses leave few registers for sums */
    ANY = FMA | MMA | SMALL_COPIES
};

/* A warp's share is TILE_M / warps_m by TILE_N / warps_n. */
typedef struct shape {
    int16_t tile_m, tile_n;
    int8_t warps_m, warps_n;
    int8_t uses;
} shape;

static const shape shapes[] = {
    {128, 256, 8, 1, WGMMA},     {128, 128, 8, 1, WGMMA},
    {128, 128, 4, 1, WGMMA},     {128, 64, 4, 1, WGMMA},
    {64, 64, 4, 1, WGMMA},       {128, 32, 4, 1, WGMMA},
    {128, 128, 2, 2, FMA | MMA}, {128, 128, 2, 4, SMALL_COPIES},
    {256, 64, 4, 1, MMA},        {128, 64, 2, 2, ANY},
    {64, 64, 2, 2, ANY},         {256, 32, 4, 1, MMA},
    {128, 32, 4, 1, ANY},        {64, 32, 2, 2, ANY},
    {128, 16, 4, 1, ANY},
};

static int64_t factor_bytes(const product *p, int64_t lines, int64_t depth, bool k_major) {
    return k_major ? lines * (depth * p->element_bytes + 16)
                   : depth * (lines + (p->tensor_cores ? 8 : 4)) * p->element_bytes;
}

static int64_t shared_bytes(const product *p, const as_variant *variant) {
    const int32_t *v = variant->values;
    bool channels_last = p->g.layout == AS_NHWC;
    bool a_k_major = p->filter_pass ? !channels_last : channels_last && p->tensor_cores;
    int64_t stage = factor_bytes(p, v[TILE_M], v[DEPTH], a_k_major) +
                    factor_bytes(p, v[TILE_N], v[DEPTH], p->filter_pass ? !channels_last : p->tensor_cores);
    if (v[WARPGROUPS]) {
        stage = as_round_up(stage - 16 * v[TILE_N], 1024);
    }
    int64_t results =
        channels_last && !p->filter_pass ? v[TILE_M] * (v[TILE_N] + 8) : v[TILE_N] * (v[TILE_M] + 4);
    /* The barriers take another 1024 bytes, since the struct's size is a multiple of its alignment. */
    return as_round_up(as_max(stage * variant->num_stages, results * (int64_t)sizeof(float)), 1024) + 1024;
}

/* The bytes of one copy from a tensor with this many channels in a group. */
static int64_t copy_bytes(const product *p, int64_t channels) {
    bool in_runs = p->g.layout == AS_NHWC && (p->tensor_cores || p->filter_pass);
    return in_runs ? as_gcd(channels * p->element_bytes, 16) : p->element_bytes;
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
    } else if (p->g.pass == AS_FORWARD && p->most_taps % 2 == 0) {
        /*
         * Weights are prepared four channels at a time and copied 16 bytes at a time. With an even number of
         * taps, pairs of taps fill those copies, so four channels are padding enough.
         */
        padded = as_round_up(channels, 4);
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
    v[WARPGROUPS] = tile.uses == WGMMA;
    set_channel_order(p, v);
    int32_t most_stages = p->tensor_cores && !v[WARPGROUPS] ? 4 : 3;
    /*
     * Takes the most stages that leave shared memory for as many blocks as the registers allow. If no number
     * of stages does, it settles for fewer blocks.
     */
    for (v[RESIDENT] = (int32_t)as_blocks_by_registers(32 * warps, registers); v[RESIDENT] > 0;
         v[RESIDENT]--) {
        int32_t fewest = p->tensor_cores && !v[WARPGROUPS] && v[RESIDENT] > 2 ? 3 : 2;
        for (variant.num_stages = most_stages; variant.num_stages >= fewest; variant.num_stages--) {
            if (as_blocks_by_shared(target, shared_bytes(p, &variant)) >= v[RESIDENT]) {
                as_variants_add(out, variant);
                return;
            }
        }
    }
}

/* The widest tile whose padding costs at most a third more than that of the narrowest. */
static int64_t widest_tile_n(const product *p) {
    int64_t width = p->tensor_cores ? 256 : 128;
    while (width > 16 && as_round_up(p->out_channels, width) * 3 > as_round_up(p->out_channels, 16) * 4) {
        width /= 2;
    }
    return width;
}

static int use_for(const product *p, const as_target *target) {
    bool channels_last = p->g.layout == AS_NHWC;
    if (channels_last && (p->tensor_cores || p->filter_pass) && narrowest_copy_bytes(p) < 8) {
        return SMALL_COPIES;
    }
    /*
     * wgmma needs its second factor K-major here, which dy in NHWC is not. The rest of 16-bit NHWC is better
     * served by the hopper families.
     */
    bool suits_wgmma = !channels_last || (!p->filter_pass && p->element_bytes == 4);
    if (p->tensor_cores && target->arch == 90 && suits_wgmma && widest_tile_n(p) >= 32) {
        return WGMMA;
    }
    return narrowest_copy_bytes(p) < 4 ? SMALL_COPIES : p->tensor_cores ? MMA : FMA;
}

static void variants(const as_layer *layer, const as_target *target, as_variants *out) {
    if (target->arch < 80) {
        return;
    }
    product p = product_of(layer);
    if (!is_within_limits(&p)) {
        return;
    }
    int64_t widest = widest_tile_n(&p);
    int use = use_for(&p, target);
    for (size_t i = 0; i < AS_COUNT(shapes); i++) {
        shape tile = shapes[i];
        bool too_long = p.filter_pass && tile.tile_m > 64 && tile.tile_n > 16 &&
                        tile.tile_m * 2 > p.most_taps * p.in_channels * 3;
        if (tile.uses & use && tile.tile_n <= widest && tile.tile_n >= as_min(widest, 64) && !too_long) {
            add_variant(&p, target, tile, out);
        }
    }
}

/* ---- Launches ---- */

static as_dense_work work_of(const product *p, const int64_t *sizes, const int32_t *v) {
    const as_geometry *g = &p->g;
    const int64_t *size = sizes + (g->pass == AS_BACKWARD_DATA ? AS_CONV_H : AS_CONV_P);
    int64_t pixels = sizes[AS_CONV_N] * as_ceil_div(size[0], p->phases_h) * as_ceil_div(size[1], p->phases_w);
    int64_t columns = g->r * g->s * v[PADDED_C];
    return (as_dense_work){
        .tiles = as_ceil_div(p->filter_pass ? columns : pixels, v[TILE_M]) * p->matrices * g->groups *
                 as_ceil_div(p->out_channels, v[TILE_N]),
        .tile_floats = v[TILE_M] * v[TILE_N],
        .steps = (double)as_ceil_div(p->filter_pass ? pixels : columns, v[DEPTH]) / (double)p->matrices,
        .most_steps = p->filter_pass ? 0 : (double)as_ceil_div(p->most_taps * v[PADDED_C], v[DEPTH]),
        .filter_pass = p->filter_pass,
    };
}

static void add_prepare(const product *p, const int32_t *v, as_recipe *out) {
    int64_t taps = p->g.r * p->g.s;
    int64_t side = taps <= 2 ? 32 : 16;
    int64_t lines = as_round_up(p->out_channels, 8);
    int64_t matrix_bytes = lines * as_round_up(p->most_taps * v[PADDED_C] * p->element_bytes, 128);
    out->prepared_bytes = p->g.groups * p->matrices * matrix_bytes;
    out->prepared_format =
        (uint64_t)(v[WARPGROUPS] * v[DEPTH]) << 56 | (uint64_t)v[PADDED_C] << 28 | (uint64_t)v[BLOCK_C];
    int64_t boxes = as_ceil_div(lines, side) * as_ceil_div(v[PADDED_C], side) * as_ceil_div(taps, 16);
    as_dense_add_prepare(p->g.groups * boxes, out);
}

static void recipe(const as_problem *problem, const as_variant *variant, const as_policy *policy,
                   as_recipe *out) {
    product p = product_of(problem->layer);
    as_dense_work work = work_of(&p, problem->sizes, variant->values);
    if (!p.filter_pass) {
        add_prepare(&p, variant->values, out);
    }
    as_step step = {.entry = variant->family->name,
                    .threads = 32 * variant->num_warps,
                    .shared_bytes = (int32_t)shared_bytes(&p, variant)};
    as_dense_add_steps(&work, policy->split, step, out);
}

/* ---- The cost model, fitted on an H100 ---- */

#define CYCLES_PER_US 1750.0

/*
 * The cycles for which a step's copies and reads occupy the L1 cache and shared memory, which are one unit.
 */
static double step_memory_cycles(const product *p, const as_variant *variant) {
    const int32_t *v = variant->values;
    double line_bytes = v[DEPTH] * (double)p->element_bytes;
    double spread = 1; /* the pixels of one copy lie in more sectors */
    if (p->g.layout == AS_NCHW && p->g.pass != AS_BACKWARD_DATA) {
        spread = fmin(8, 0.6 + 0.4 * (double)p->g.stride_w);
    }
    double copies = spread * v[TILE_M] * line_bytes / 32 / (double)copy_bytes(p, p->in_channels);
    if (p->filter_pass || !v[WARPGROUPS]) {
        copies +=
            v[TILE_N] * line_bytes / 32 / (double)(p->filter_pass ? copy_bytes(p, p->out_channels) : 16);
    }
    double warps_n = (double)variant->num_warps / v[WARPS_M];
    double lines =
        v[WARPGROUPS] ? v[TILE_M] * (1 + v[TILE_N] / 64.0) : v[TILE_M] * warps_n + v[TILE_N] * v[WARPS_M];
    return lines * line_bytes / (p->tensor_cores ? 128 : 64) + (p->filter_pass ? 3 : 3.5) * copies;
}

static as_dense_block_times block_times_of(const product *p, const as_problem *problem,
                                           const as_variant *variant) {
    const as_target *target = problem->target;
    const int32_t *v = variant->values;
    double rate = target->flops_per_us[problem->layer->precision] / target->units;
    if (p->tensor_cores && target->arch >= 90) {
        rate *= v[WARPGROUPS] ? 1.2 : 0.65; /* the nominal rate is that of a whole library call */
    }
    double math_us = 2.0 * v[TILE_M] * v[TILE_N] * v[DEPTH] / rate;
    double memory_us = step_memory_cycles(p, variant) / CYCLES_PER_US;
    double step_us = fmax(math_us, memory_us) + (v[WARPGROUPS] ? 0.15 : 0.3) * fmin(math_us, memory_us);
    /* The L2 cache gives a multiprocessor about 38 bytes a cycle. */
    step_us =
        fmax(step_us, (double)((v[TILE_M] + v[TILE_N]) * v[DEPTH] * p->element_bytes) / 38 / CYCLES_PER_US);
    double scatter = p->g.layout == AS_NCHW ? fmin(8, (double)p->phases_w) : 1;
    double stores = (double)(p->phases_h * p->phases_w) / (double)p->matrices;
    return (as_dense_block_times){step_us, 0.08 + 0.15 * step_us,
                                  stores * scatter * v[TILE_M] * v[TILE_N] / 12000, v[RESIDENT]};
}

static double estimate_us(const as_problem *problem, const as_variant *variant, const as_policy *policy) {
    product p = product_of(problem->layer);
    as_dense_work work = work_of(&p, problem->sizes, variant->values);
    as_dense_block_times times = block_times_of(&p, problem, variant);
    return as_dense_estimate_us(problem, &work, &times, policy->split);
}

static void policies(const as_problem *problem, const as_variant *variant, as_policies *out) {
    product p = product_of(problem->layer);
    as_dense_work work = work_of(&p, problem->sizes, variant->values);
    as_dense_block_times times = block_times_of(&p, problem, variant);
    as_dense_policies(problem, &work, &times, out);
}

const as_family as_family_dense_data = {
    .name = "dense_data",
    .kinds = {&as_conv_forward, &as_conv_backward_data},
    .device = AS_DEVICE_CUDA,
    .parameters = PARAMETERS,
    .offers_long_indices = true,
    .variants = variants,
    .policies = policies,
    .recipe = recipe,
    .estimate_us = estimate_us,
};

const as_family as_family_dense_filter = {
    .name = "dense_filter",
    .kinds = {&as_conv_backward_filter},
    .device = AS_DEVICE_CUDA,
    .parameters = PARAMETERS,
    .offers_long_indices = true,
    .variants = variants,
    .policies = policies,
    .recipe = recipe,
    .estimate_us = estimate_us,
};
