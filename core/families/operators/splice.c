/* The CUDA family of the splice layer. */
#include "core/ops/splice.h"

#include "core/families/operators/streaming.h"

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
    int32_t count = as_vector_within(layer, layer->fixed[AS_LINE_INNER]);
    count = layer->dtypes[AS_OPERAND_OUT] == AS_F32 ? (int32_t)as_min(count, 4) : count;
    as_variants_add(out, (as_variant){.num_warps = WARPS, .values = {1, 1}, .has_long_indices = true});
    as_variants_add(out, (as_variant){.num_warps = WARPS, .values = {count, 1}});
    as_variants_add(out, (as_variant){.num_warps = WARPS, .values = {count, 4}});
}

static int64_t elements_of(const int64_t *sizes) {
    return as_size_product((int64_t[]){sizes[AS_LINE_OUTER], as_spliced_columns(sizes), sizes[AS_LINE_INNER]},
                           0, 3);
}

static void recipe(const as_problem *problem, const as_variant *variant, const as_policy *policy,
                   as_recipe *out) {
    (void)policy;
    const int32_t *values = variant->values;
    int64_t tiles = as_ceil_div(elements_of(problem->sizes) / values[COUNT], THREADS * values[ITEMS]);
    out->steps[out->step_count++] = (as_step){.entry = "splice", .tiles = tiles, .threads = THREADS};
    out->needs = (as_needs){values[COUNT] > 1 ? 16 : 0, AS_INDEX_32_TENSOR};
}

static double estimate_us(const as_problem *problem, const as_variant *variant, const as_policy *policy) {
    double efficiency = variant->values[COUNT] < 4 ? 0.25 : variant->values[ITEMS] > 1 ? 0.8 : 0.5;
    int64_t tiles = as_variant_recipe(problem, variant, policy).steps[0].tiles;
    return as_indexing_us(problem, variant, 2 * (double)elements_of(problem->sizes), efficiency, tiles);
}

const as_family as_family_splice = {
    .name = "splice",
    .kinds = {&as_splice_layer},
    .device = AS_DEVICE_CUDA,
    .role = AS_FAMILY_FALLBACK,
    .parameters = {"COUNT", "ITEMS"},
    .offers_long_indices = true,
    .variants = variants,
    .recipe = recipe,
    .estimate_us = estimate_us,
};
