/* Winograd's F(2x2, 3x3) in strict f32: winograd_data (forward and backward data) and winograd_filter. */
#include "core/base/integer.h"
#include "core/families/dense/split.h"
#include "core/ops/conv.h"

/* As in winograd.cuh. */
enum {
    NARROW = 32,
    WIDE = 64,
    DEPTH = 8,
    PLACES = 16,
    WARPS = 8,
    SHARED_BYTES = PLACES * WIDE * (NARROW + 4) * 4
};

/*
 * Returns the steps that a tile takes through the input channels, and sets `tiles` to the number of tiles of
 * output channels over all groups.
 */
static int64_t weight_steps(const as_geometry *g, int64_t *tiles) {
    bool backward = g->pass == AS_BACKWARD_DATA;
    *tiles = g->groups * as_ceil_div((backward ? g->c : g->k) / g->groups, WIDE);
    return as_ceil_div((backward ? g->k : g->c) / g->groups, DEPTH);
}

static void variants(const as_layer *layer, const as_target *target, as_variants *out) {
    if (layer->precision != AS_PRECISION_F32 || target->shared_bytes < SHARED_BYTES) {
        return;
    }
    as_geometry g = as_layer_geometry(layer);
    bool plain_3x3 = g.r == 3 && g.s == 3 && g.stride_h * g.stride_w * g.dilation_h * g.dilation_w == 1;
    bool wide_enough = as_min(g.c, g.k) / g.groups >= 16;
    if (plain_3x3 && wide_enough && g.k * (g.c / g.groups) <= AS_DENSE_MAX_WEIGHTS / (8 * PLACES)) {
        as_variants_add(out, (as_variant){.num_warps = WARPS, .num_stages = 2});
    }
}

static as_dense_work work_of(const as_problem *problem) {
    as_geometry g = as_layer_geometry(problem->layer);
    const int64_t *size = problem->sizes + (g.pass == AS_BACKWARD_DATA ? AS_CONV_H : AS_CONV_P);
    int64_t input_tiles = problem->sizes[AS_CONV_N] * as_ceil_div(size[0], 2) * as_ceil_div(size[1], 2);
    int64_t tiles;
    int64_t steps = weight_steps(&g, &tiles);
    if (g.pass == AS_BACKWARD_FILTER) {
        return (as_dense_work){tiles * as_ceil_div(g.c / g.groups, NARROW), 9 * NARROW * WIDE,
                               (double)as_ceil_div(input_tiles, DEPTH), true, 0};
    }
    return (as_dense_work){tiles * as_ceil_div(input_tiles, NARROW), 4 * NARROW * WIDE, (double)steps, false,
                           0};
}

static as_dense_block_times block_times_of(const as_problem *problem) {
    const as_target *target = problem->target;
    double math_us =
        2.0 * PLACES * NARROW * WIDE * DEPTH * target->units / target->flops_per_us[AS_PRECISION_F32];
    double transforms = as_layer_geometry(problem->layer).pass == AS_BACKWARD_FILTER ? 1.45 : 1.25;
    return (as_dense_block_times){.step_us = transforms * math_us, .tile_us = 2, .resident = 1};
}

static void recipe(const as_problem *problem, const as_variant *variant, const as_policy *policy,
                   as_recipe *out) {
    as_dense_work work = work_of(problem);
    if (!work.filter_pass) {
        as_geometry g = as_layer_geometry(problem->layer);
        int64_t tiles;
        int64_t steps = weight_steps(&g, &tiles);
        as_dense_add_prepare(tiles * steps * DEPTH * WIDE / AS_DENSE_HELPER_THREADS, out);
        out->prepared_bytes = tiles * steps * PLACES * DEPTH * WIDE * (int64_t)sizeof(float);
    }
    as_step step = {.entry = variant->family->name, .threads = 32 * WARPS, .shared_bytes = SHARED_BYTES};
    as_dense_add_steps(&work, policy->split, step, out);
}

static double estimate_us(const as_problem *problem, const as_variant *variant, const as_policy *policy) {
    (void)variant;
    as_dense_work work = work_of(problem);
    as_dense_block_times times = block_times_of(problem);
    return as_dense_estimate_us(problem, &work, &times, policy->split);
}

static void policies(const as_problem *problem, const as_variant *variant, as_policies *out) {
    (void)variant;
    as_dense_work work = work_of(problem);
    as_dense_block_times times = block_times_of(problem);
    as_dense_policies(problem, &work, &times, out);
}

#define FAMILY(family_name, ...)                                                                             \
    {                                                                                                        \
        .name = (family_name), .kinds = {__VA_ARGS__}, .device = AS_DEVICE_CUDA, .variants = variants,       \
        .policies = policies, .recipe = recipe, .estimate_us = estimate_us,                                  \
    }

const as_family as_family_winograd_data = FAMILY("winograd_data", &as_conv_forward, &as_conv_backward_data);
const as_family as_family_winograd_filter = FAMILY("winograd_filter", &as_conv_backward_filter);
