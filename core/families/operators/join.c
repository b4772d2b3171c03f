/* The host half of join.cu. */
#include "core/ops/join.h"
#include "core/families/operators/streaming.h"

enum {
    WARPS = 8,
    THREADS = 32 * WARPS
};
enum {
    MOST, /* elements in a vector */
    ITEMS
};

static void variants(const as_layer *layer, const as_target *target, as_variants *out) {
    (void)target;
    int32_t most = (int32_t)as_min(16 / (int64_t)as_dtype_bytes(layer->dtypes[AS_OPERAND_OUT]), 8);
    as_variants_add(out, (as_variant){.num_warps = WARPS, .values = {1, 1}, .has_long_indices = true});
    as_variants_add(out, (as_variant){.num_warps = WARPS, .values = {most, 1}});
    as_variants_add(out, (as_variant){.num_warps = WARPS, .values = {most, 4}});
}

static void recipe(const as_problem *problem, const as_variant *variant, const as_policy *policy,
                   as_recipe *out) {
    (void)policy;
    const int32_t *values = variant->values;
    int64_t tiles = 0;
    for (int part = 0; part < AS_MAX_JOINED; part++) {
        int64_t count = as_min(problem->layer->attributes[part], values[MOST]);
        tiles += as_ceil_div(as_join_elements(problem->sizes, part) / count, THREADS * values[ITEMS]);
    }
    out->steps[out->step_count++] = (as_step){.entry = "join", .tiles = tiles, .threads = THREADS};
    out->needs = (as_needs){values[MOST] > 1 ? 16 : 0, AS_INDEX_32_TENSOR};
}

static double estimate_us(const as_problem *problem, const as_variant *variant, const as_policy *policy) {
    const int32_t *values = variant->values;
    double elements = 0;
    for (int part = 0; part < AS_MAX_JOINED; part++) {
        int64_t in_flight = as_min(problem->layer->attributes[part], values[MOST]) * values[ITEMS];
        elements += (double)as_join_elements(problem->sizes, part) * (in_flight < 4 ? 4 : 2);
    }
    int64_t tiles = as_variant_recipe(problem, variant, policy).steps[0].tiles;
    return as_indexing_us(problem, variant, elements, 0.9, tiles);
}

const as_family as_family_join = {
    .name = "join",
    .kinds = {&as_join_layer},
    .device = AS_DEVICE_CUDA,
    .role = AS_FAMILY_FALLBACK,
    .parameters = {"MOST", "ITEMS"},
    .offers_long_indices = true,
    .variants = variants,
    .recipe = recipe,
    .estimate_us = estimate_us,
};
