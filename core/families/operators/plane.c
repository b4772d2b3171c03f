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
    ITEMS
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
    int64_t tiles = as_ceil_div(output_elements(problem->sizes) / values[COUNT], THREADS * values[ITEMS]);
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

#define PLANE_FAMILY(op, list_variants)                                                                      \
    const as_family as_family_##op = {                                                                       \
        .name = #op,                                                                                         \
        .kinds = {&as_##op##_layer},                                                                         \
        .device = AS_DEVICE_CUDA,                                                                            \
        .role = AS_FAMILY_FALLBACK,                                                                          \
        .parameters = {"COUNT", "ITEMS"},                                                                    \
        .offers_long_indices = true,                                                                         \
        .variants = (list_variants),                                                                         \
        .recipe = recipe,                                                                                    \
        .estimate_us = estimate_us,                                                                          \
    }

PLANE_FAMILY(pad, light_variants);
PLANE_FAMILY(pool, light_variants);
PLANE_FAMILY(resize, light_variants);
PLANE_FAMILY(resample, variants);
PLANE_FAMILY(grid_sample, variants);
