/*
 * The families of nonzero and suppress. The workspace of nonzero on CUDA holds a count for each run of
 * elements. That of suppress holds the scores of the boxes that are still in play.
 */
#include "core/ops/selection.h"

#include "core/families/operators/streaming.h"

enum {
    NONZERO_WARPS = 8,
    NONZERO_ITEMS = 8, /* of a thread */
    SUPPRESS_WARPS = 16,
    USUAL_KEPT_BOXES = 16
};

static void cpu_variants(const as_layer *layer, const as_target *target, as_variants *out) {
    (void)layer, (void)target;
    as_variants_add(out, (as_variant){0});
}

static void nonzero_variants(const as_layer *layer, const as_target *target, as_variants *out) {
    (void)layer, (void)target;
    as_variants_add(out, (as_variant){.num_warps = NONZERO_WARPS, .values = {NONZERO_ITEMS}});
}

static void nonzero_recipe(const as_problem *problem, const as_variant *variant, const as_policy *policy,
                           as_recipe *out) {
    (void)policy;
    int32_t threads = 32 * variant->num_warps;
    int64_t runs = as_ceil_div(problem->sizes[AS_NONZERO_LENGTH], (int64_t)threads * NONZERO_ITEMS);
    out->workspace_bytes = runs * (int64_t)sizeof(int64_t);
    out->steps[out->step_count++] = (as_step){.entry = "nonzero_count", .tiles = runs, .threads = threads};
    out->steps[out->step_count++] = (as_step){.entry = "nonzero_scan", .tiles = 1, .threads = threads};
    out->steps[out->step_count++] = (as_step){.entry = "nonzero", .tiles = runs, .threads = threads};
}

static void cpu_nonzero_recipe(const as_problem *problem, const as_variant *variant, const as_policy *policy,
                               as_recipe *out) {
    (void)problem, (void)variant, (void)policy;
    out->steps[out->step_count++] = (as_step){.entry = "nonzero", .tiles = 1};
}

static double nonzero_estimate_us(const as_problem *problem, const as_variant *variant,
                                  const as_policy *policy) {
    as_recipe recipe = as_variant_recipe(problem, variant, policy);
    return recipe.step_count - 1 +
           as_streaming_us(problem, (double)problem->sizes[AS_NONZERO_LENGTH], 0.25, recipe.steps[0].tiles);
}

static void suppress_variants(const as_layer *layer, const as_target *target, as_variants *out) {
    (void)layer, (void)target;
    as_variants_add(out, (as_variant){.num_warps = SUPPRESS_WARPS});
}

/* A tile is one class of one item. */
static void suppress_recipe(const as_problem *problem, const as_variant *variant, const as_policy *policy,
                            as_recipe *out) {
    (void)policy;
    const int64_t *sizes = problem->sizes;
    int64_t tiles = sizes[AS_SUPPRESS_MOST] > 0 ? as_size_product(sizes, 0, AS_SUPPRESS_BOXES) : 0;
    out->workspace_bytes = tiles * sizes[AS_SUPPRESS_BOXES] * (int64_t)sizeof(float);
    out->steps[out->step_count++] =
        (as_step){.entry = "suppress", .tiles = tiles, .threads = 32 * variant->num_warps};
}

static double suppress_estimate_us(const as_problem *problem, const as_variant *variant,
                                   const as_policy *policy) {
    double elements = USUAL_KEPT_BOXES * (double)as_size_product(problem->sizes, 0, AS_SUPPRESS_MOST);
    return as_streaming_us(problem, elements, 0.25,
                           as_variant_recipe(problem, variant, policy).steps[0].tiles);
}

#define FAMILY(family, op, device_kind, ...)                                                                 \
    const as_family as_family_##family = {                                                                   \
        .name = #family,                                                                                     \
        .kinds = {&as_##op##_layer},                                                                         \
        .device = (device_kind),                                                                             \
        .role = AS_FAMILY_FALLBACK,                                                                          \
        .estimate_us = op##_estimate_us,                                                                     \
        __VA_ARGS__,                                                                                         \
    }

FAMILY(nonzero, nonzero, AS_DEVICE_CUDA, .parameters = {"ITEMS"}, .variants = nonzero_variants,
       .recipe = nonzero_recipe);
FAMILY(cpu_nonzero, nonzero, AS_DEVICE_CPU, .variants = cpu_variants, .recipe = cpu_nonzero_recipe);
FAMILY(suppress, suppress, AS_DEVICE_CUDA, .variants = suppress_variants, .recipe = suppress_recipe);
FAMILY(cpu_suppress, suppress, AS_DEVICE_CPU, .variants = cpu_variants, .recipe = suppress_recipe);
