/* The CUDA families of the layers of core/ops/plane.h, which differ only in their kernels. */
#include "core/families/operators/streaming.h"
#include "core/ops/grid_sample.h"
#include "core/ops/pad.h"
#include "core/ops/pool.h"
#include "core/ops/resize.h"

enum {
    WARPS = 8,
    THREADS = 32 * WARPS
};
enum {
    COUNT,
    ITEMS,
    LANES /* of pool_lanes, and else 0 */
};

static void variants(const as_layer *layer, const as_target *target, as_variants *out) {
    (void)target;
    int32_t count = as_vector_within(layer, layer->fixed[AS_PLANE_INNER]);
    as_variants_add(out, (as_variant){.num_warps = WARPS, .values = {1, 1}, .has_long_indices = true});
    as_variants_add(out, (as_variant){.num_warps = WARPS, .values = {count, 1}});
}

/* For the kernels that have few loads for each pixel. */
static void light_variants(const as_layer *layer, const as_target *target, as_variants *out) {
    int32_t count = as_vector_within(layer, layer->fixed[AS_PLANE_INNER]);
    variants(layer, target, out);
    if (count < 4) {
        as_variants_add(out, (as_variant){.num_warps = WARPS, .values = {count, 4}});
    }
}

static int64_t output_elements(const int64_t *sizes) {
    return as_size_product(
        (int64_t[]){sizes[AS_PLANE_OUTER], as_size_product(sizes, AS_PLANE_INNER, AS_PLANE_SIZE_COUNT)}, 0,
        2);
}

static void recipe(const as_problem *problem, const as_variant *variant, const as_policy *policy,
                   as_recipe *out) {
    (void)policy;
    const int32_t *values = variant->values;
    int64_t tiles = as_ceil_div(output_elements(problem->sizes) / values[COUNT],
                                THREADS * values[ITEMS] / as_max(values[LANES], 1));
    out->steps[out->step_count++] =
        (as_step){.entry = variant->family->name, .tiles = tiles, .threads = THREADS};
    out->needs = (as_needs){values[COUNT] > 1 ? 16 : 0, AS_INDEX_32_TENSOR};
}

static double estimate_us(const as_problem *problem, const as_variant *variant, const as_policy *policy) {
    double elements =
        (double)output_elements(problem->sizes) + (double)as_size_product(problem->sizes, 0, AS_PLANE_P);
    double efficiency = variant->values[COUNT] * variant->values[ITEMS] < 4 ? 0.25 : 0.8;
    int64_t tiles = as_variant_recipe(problem, variant, policy).steps[0].tiles;
    return as_indexing_us(problem, variant, elements, efficiency, tiles);
}

static int64_t count_taps(const as_layer *layer) {
    return layer->attributes[AS_POOL_WINDOW] * layer->attributes[AS_POOL_WINDOW + 1];
}

static void lanes_variants(const as_layer *layer, const as_target *target, as_variants *out) {
    (void)target;
    int32_t count = as_vector_within(layer, layer->fixed[AS_PLANE_INNER]);
    for (int32_t lanes = 8; lanes <= 32 && 4 * lanes <= count_taps(layer); lanes *= 4) {
        as_variants_add(out, (as_variant){.num_warps = WARPS, .values = {count, 1, lanes}});
    }
}

/* A thread's taps are a chain of loads, a few at a time, and lanes cost their shuffles. */
static double pool_estimate_us(const as_problem *problem, const as_variant *variant,
                               const as_policy *policy) {
    const double tap_us = 0.04;
    const double lane_us = 3e-4;
    const int32_t *values = variant->values;
    double lanes = (double)output_elements(problem->sizes) * values[LANES];
    return estimate_us(problem, variant, policy) + lanes * lane_us / problem->target->units +
           tap_us * (double)count_taps(problem->layer) / (double)as_max(values[LANES], 1);
}

const as_family as_family_pool_lanes = {
    .name = "pool_lanes",
    .kinds = {&as_pool_layer},
    .device = AS_DEVICE_CUDA,
    .parameters = {"COUNT", "ITEMS", "LANES"},
    .offers_long_indices = true,
    .variants = lanes_variants,
    .recipe = recipe,
    .estimate_us = pool_estimate_us,
};

#define PLANE_FAMILY(op, list_variants, estimate)                                                            \
    const as_family as_family_##op = {                                                                       \
        .name = #op,                                                                                         \
        .kinds = {&as_##op##_layer},                                                                         \
        .device = AS_DEVICE_CUDA,                                                                            \
        .role = AS_FAMILY_FALLBACK,                                                                          \
        .parameters = {"COUNT", "ITEMS"},                                                                    \
        .offers_long_indices = true,                                                                         \
        .variants = (list_variants),                                                                         \
        .recipe = recipe,                                                                                    \
        .estimate_us = (estimate),                                                                           \
    }

PLANE_FAMILY(pad, light_variants, estimate_us);
PLANE_FAMILY(pool, light_variants, pool_estimate_us);
PLANE_FAMILY(resize, light_variants, estimate_us);
PLANE_FAMILY(resample, variants, estimate_us);
PLANE_FAMILY(grid_sample, variants, estimate_us);
