/* The plain convolution kernels, which take any geometry, and the float64 references beside them. */
#include "core/families/general/conv_general.h"

#include <math.h>

#include "core/base/integer.h"
#include "core/ops/conv.h"

enum {
    THREADS = 256
};

static void variants(const as_layer *layer, const as_target *target, as_variants *out) {
    (void)layer;
    as_variants_add(out, (as_variant){.num_warps = target->kind == AS_DEVICE_CUDA ? THREADS / 32 : 0});
}

int64_t as_conv_output_elements(const as_layer *layer, const int64_t *sizes) {
    as_geometry g = as_layer_geometry(layer);
    if (g.pass == AS_BACKWARD_FILTER) {
        return g.k * (g.c / g.groups) * g.r * g.s;
    }
    if (g.pass == AS_FORWARD) {
        return sizes[AS_CONV_N] * g.k * sizes[AS_CONV_P] * sizes[AS_CONV_Q];
    }
    return sizes[AS_CONV_N] * g.c * sizes[AS_CONV_H] * sizes[AS_CONV_W];
}

/* A GPU thread makes one element, but in the backward-filter pass a whole block does. */
int64_t as_conv_general_tile(const as_layer *layer) {
    return as_layer_geometry(layer).pass == AS_BACKWARD_FILTER ? 1 : THREADS;
}

static as_step step_for(const as_problem *problem, const char *entry, int64_t elements) {
    bool cuda = problem->target->kind == AS_DEVICE_CUDA;
    int64_t tile = as_conv_general_tile(problem->layer);
    return (as_step){.entry = entry, .tiles = as_ceil_div(elements, tile), .threads = cuda ? THREADS : 0};
}

static void general_recipe(const as_problem *problem, const as_variant *variant, const as_policy *policy,
                           as_recipe *out) {
    (void)variant;
    (void)policy;
    out->steps[out->step_count++] =
        step_for(problem, "conv_general", as_conv_output_elements(problem->layer, problem->sizes));
}

static void reference_recipe(const as_problem *problem, const as_variant *variant, const as_policy *policy,
                             as_recipe *out) {
    (void)variant;
    int64_t samples = as_ceil_div(as_conv_output_elements(problem->layer, problem->sizes), policy->split);
    out->steps[out->step_count++] = step_for(problem, "conv_reference", samples);
    out->workspace_bytes = samples * 2 * (int64_t)sizeof(double);
}

/*
 * Small layers are bound by latency: a GPU thread waits for the loads of each term, and in the
 * backward-filter pass a block also waits for the reduction over its threads.
 */
static double latency_us(const as_problem *problem, int64_t tiles) {
    const double term_us = 0.04, pixel_us = 0.6, block_us = 1.4;
    as_geometry g = as_layer_geometry(problem->layer);
    const int64_t *sizes = problem->sizes;
    double waves = (double)as_ceil_div(tiles, 8 * (int64_t)problem->target->units);
    if (g.pass == AS_BACKWARD_FILTER) {
        double pixels = (double)sizes[AS_CONV_N] * (double)sizes[AS_CONV_P] * (double)sizes[AS_CONV_Q];
        return waves * (block_us + pixel_us * floor(pixels / THREADS));
    }
    int64_t channels = (g.pass == AS_FORWARD ? g.c : g.k) / g.groups;
    return waves * term_us * (double)channels * (double)(g.r * g.s);
}

static double estimate_us(const as_problem *problem, const as_variant *variant, const as_policy *policy) {
    /*
     * This is how far the kernel stays below the nominal rate: each product needs its own loads and index
     * arithmetic, and on the CPU it is scalar float64.
     */
    const double loads_slow_down = problem->target->kind == AS_DEVICE_CPU ? 600 : 24;
    double flops = problem->layer->op->flops(problem->layer, problem->sizes);
    double bytes = 16 * (double)as_conv_output_elements(problem->layer, problem->sizes);
    int64_t tiles = as_variant_recipe(problem, variant, policy).steps[0].tiles;
    double us = as_roofline_us(problem->target, AS_PRECISION_F32, bytes, loads_slow_down * flops, tiles, 8);
    return 3 + (problem->target->kind == AS_DEVICE_CPU ? us : fmax(us, latency_us(problem, tiles)));
}

#define FAMILY(family_name, kind, family_role, family_recipe)                                                \
    {                                                                                                        \
        .name = (family_name), .kinds = {AS_CONV_KINDS}, .device = (kind), .role = (family_role),            \
        .variants = variants, .recipe = (family_recipe), .estimate_us = estimate_us,                         \
    }

const as_family as_family_conv_general =
    FAMILY("conv_general", AS_DEVICE_CUDA, AS_FAMILY_FALLBACK, general_recipe);
const as_family as_family_conv_reference =
    FAMILY("conv_reference", AS_DEVICE_CUDA, AS_FAMILY_REFERENCE, reference_recipe);
const as_family as_family_cpu_conv_general =
    FAMILY("cpu_conv_general", AS_DEVICE_CPU, AS_FAMILY_FALLBACK, general_recipe);
const as_family as_family_cpu_conv_reference =
    FAMILY("cpu_conv_reference", AS_DEVICE_CPU, AS_FAMILY_REFERENCE, reference_recipe);
