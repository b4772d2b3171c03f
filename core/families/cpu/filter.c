/*
 * The backward-filter pass on the CPU; native/cpu/conv/filter.c has its kernels. A tile is a block of the
 * filter and one of `split` parts of the regions, and a second step adds the parts in order.
 *   cpu_filter_outer   a vector holds neighbouring outputs: for groups with many of them
 *   cpu_filter_dots    a vector holds neighbouring pixels, and is summed at the end of a region
 */
#include "core/base/integer.h"
#include "core/families/cpu/blocks.h"
#include "core/families/general/conv_general.h"

static void outer_variants(const as_layer *layer, const as_target *target, as_variants *out) {
    as_cpu_shape shape;
    if (!as_cpu_shape_of(layer, target, &shape) || shape.outputs < shape.lanes) {
        return;
    }
    int64_t panel = as_cpu_channel_panel(&shape, shape.outputs);
    for (int small = 0; small < 2; small++) {
        int64_t inputs = as_cpu_even_block(shape.inputs, as_min(576 / shape.taps, 256) >> small, 1);
        int64_t most = as_min(128 >> small, (128 << 10) / (inputs * shape.taps));
        as_cpu_add_variant(out, &shape, 256, 1, as_cpu_even_block(shape.outputs, most, panel), inputs, panel);
    }
}

static void dots_variants(const as_layer *layer, const as_target *target, as_variants *out) {
    as_cpu_shape shape;
    if (!as_cpu_shape_of(layer, target, &shape) ||
        (shape.outputs >= 2 * shape.lanes && shape.inputs * shape.taps > 4)) {
        return;
    }
    int64_t most_inputs = shape.geometry.layout == AS_NHWC ? 16 : 4;
    int64_t inputs = as_cpu_even_block(shape.inputs, as_min(most_inputs, 1024 / shape.taps), 1);
    int64_t outputs = as_cpu_even_block(shape.outputs, 32, 1);
    bool whole = inputs == shape.inputs && outputs == shape.outputs;
    for (int64_t pixels = 1024; pixels <= 4096; pixels *= 4) {
        as_cpu_add_variant(out, &shape, pixels, whole ? as_cpu_group_block(&shape, 2 * pixels) : 1, outputs,
                           inputs, 1);
    }
}

static int64_t count_blocks(const as_cpu_tiling *t) {
    return t->group_blocks * t->output_blocks * t->input_blocks;
}

static int64_t count_regions(const as_cpu_tiling *t) {
    return t->images * t->y.regions * t->x.regions;
}

static void policies(const as_problem *problem, const as_variant *variant, as_policies *out) {
    as_cpu_tiling t = as_cpu_tiling_of(problem->layer, variant, problem->sizes);
    int64_t units = problem->target->units;
    for (int64_t tiles = units; tiles <= 8 * units; tiles *= 8) {
        as_policies_add(out, 16 * units, as_min(as_ceil_div(tiles, count_blocks(&t)), count_regions(&t)));
    }
}

static void recipe(const as_problem *problem, const as_variant *variant, const as_policy *policy,
                   as_recipe *out) {
    as_cpu_tiling t = as_cpu_tiling_of(problem->layer, variant, problem->sizes);
    int64_t elements = as_conv_output_elements(problem->layer, problem->sizes);
    out->steps[out->step_count++] =
        (as_step){.entry = "conv_filter",
                  .tiles = count_blocks(&t) * policy->split,
                  .shared_bytes = (int32_t)as_cpu_scratch_of(&t, variant).end * 4};
    out->steps[out->step_count++] =
        (as_step){.entry = "conv_filter_sum", .tiles = as_ceil_div(elements, AS_CPU_FILTER_TILE)};
    out->workspace_bytes = elements * policy->split * 4;
}

static double region_slots(const as_cpu_tiling *t) {
    int64_t terms = t->input_block * t->y.taps * t->x.taps;
    int64_t channels = t->group_block * t->output_block;
    bool transposes = t->along_pixels == (t->geometry.layout == AS_NHWC);
    double copies =
        as_cpu_input_tile_slots(t) +
        (double)t->y.extent * (t->along_pixels ? as_cpu_copy_slots(t, channels, t->x.extent, transposes)
                                               : as_cpu_copy_slots(t, t->x.extent, channels, transposes));
    if (t->along_pixels) {
        int64_t vectors = t->y.extent * (as_ceil_div(t->x.extent, t->lanes) + 1) + 8;
        return copies + (double)(vectors * channels * terms) * (t->output_block == 1 ? 1.7 : 1.15);
    }
    int64_t vectors = as_ceil_div(t->output_block, t->lanes);
    int64_t products = (t->y.extent * t->x.extent + 3) * as_round_up(terms, AS_CPU_MAX_ROWS) * vectors;
    return copies + (double)products * (vectors == 1 ? 1.33 : 1);
}

static double estimate_us(const as_problem *problem, const as_variant *variant, const as_policy *policy) {
    as_cpu_tiling t = as_cpu_tiling_of(problem->layer, variant, problem->sizes);
    double block = (double)(t.group_block * t.output_block * t.input_block * t.y.taps * t.x.taps);
    double slots = (double)as_ceil_div(count_regions(&t), policy->split) * region_slots(&t) + 3 * block;
    return 2 + as_cpu_time_us(problem, &t, count_blocks(&t) * policy->split, slots);
}

#define FAMILY(family_name, family_flavor, family_variants)                                                  \
    {                                                                                                        \
        .name = (family_name), .kinds = {&as_conv_backward_filter}, .device = AS_DEVICE_CPU,                 \
        .flavor = (family_flavor), .parameters = AS_CPU_PARAMETERS, .variants = (family_variants),           \
        .policies = policies, .recipe = recipe, .estimate_us = estimate_us,                                  \
    }

const as_family as_family_cpu_filter_outer =
    FAMILY("cpu_filter_outer", AS_CPU_ALONG_CHANNELS, outer_variants);
const as_family as_family_cpu_filter_dots = FAMILY("cpu_filter_dots", AS_CPU_ALONG_PIXELS, dots_variants);
