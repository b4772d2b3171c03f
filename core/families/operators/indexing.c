/*
 * The families of gather and scatter, and the CPU's top_k. A scatter's workspace holds a list of positions
 * for each place: a 64-bit head for each place, then a link for each position. That of top_k holds a key and
 * an index for each result.
 */
#include "core/ops/indexing.h"

#include "core/families/operators/streaming.h"
#include "core/ops/ranking.h"

enum {
    WARPS = 8,
    THREADS = 32 * WARPS
};
enum {
    COUNT
};

static int64_t position_count(const int64_t *sizes) {
    return sizes[AS_INDEXING_INNER] > 0 ? as_size_product(sizes, 0, AS_MAX_RANK) : 0;
}

static int64_t place_count(const int64_t *sizes) {
    return sizes[AS_INDEXING_INNER] > 0 ? sizes[AS_INDEXING_PLACES] : 0;
}

static int64_t scatter_workspace_bytes(const int64_t *sizes) {
    return (place_count(sizes) + position_count(sizes)) * (int64_t)sizeof(int64_t);
}

static double gather_elements(const int64_t *sizes) {
    return 2 * (double)position_count(sizes) * (double)sizes[AS_INDEXING_INNER];
}

static double scatter_elements(const int64_t *sizes) {
    return 2 * (double)(position_count(sizes) + place_count(sizes)) * (double)sizes[AS_INDEXING_INNER];
}

static double top_k_elements(const int64_t *sizes) {
    return (double)as_line_count(sizes) * (double)sizes[AS_LINE_LENGTH];
}

/* On CUDA, a thread of gather and of scatter's last step moves COUNT elements of a slice. */

static void slice_variants(const as_layer *layer, const as_target *target, as_variants *out) {
    (void)target;
    int32_t count = as_vector_within(layer, layer->fixed[AS_INDEXING_INNER]);
    as_variants_add(out, (as_variant){.num_warps = WARPS, .values = {1}, .has_long_indices = true});
    as_variants_add(out, (as_variant){.num_warps = WARPS, .values = {count}});
}

static void add_cuda_step(as_recipe *out, const char *entry, int64_t items) {
    out->steps[out->step_count++] =
        (as_step){.entry = entry, .tiles = as_ceil_div(items, THREADS), .threads = THREADS};
}

static as_needs slice_needs(const as_variant *variant) {
    return (as_needs){variant->values[COUNT] > 1 ? 16 : 0, AS_INDEX_32_TENSOR};
}

static void gather_recipe(const as_problem *problem, const as_variant *variant, const as_policy *policy,
                          as_recipe *out) {
    (void)policy;
    int64_t vectors = problem->sizes[AS_INDEXING_INNER] / variant->values[COUNT];
    out->needs = slice_needs(variant);
    add_cuda_step(out, "gather", position_count(problem->sizes) * vectors);
}

static void scatter_recipe(const as_problem *problem, const as_variant *variant, const as_policy *policy,
                           as_recipe *out) {
    (void)policy;
    const int64_t *sizes = problem->sizes;
    int64_t vectors = sizes[AS_INDEXING_INNER] / variant->values[COUNT];
    out->needs = slice_needs(variant);
    out->workspace_bytes = scatter_workspace_bytes(sizes);
    add_cuda_step(out, "scatter_clear", place_count(sizes));
    add_cuda_step(out, "scatter_link", position_count(sizes));
    if (problem->layer->attributes[AS_ATTRIBUTE_MODE] != AS_SCATTER_REPLACE) {
        add_cuda_step(out, "scatter_sort", place_count(sizes));
    }
    add_cuda_step(out, "scatter", place_count(sizes) * vectors);
}

static double slice_estimate_us(const as_problem *problem, const as_variant *variant, const as_policy *policy,
                                double moved_elements) {
    as_recipe recipe = as_variant_recipe(problem, variant, policy);
    double efficiency = variant->values[COUNT] < 4 ? 0.25 : 0.7;
    return recipe.step_count - 1 +
           as_indexing_us(problem, variant, moved_elements, efficiency,
                          recipe.steps[recipe.step_count - 1].tiles);
}

#define SLICE_FAMILY(op)                                                                                     \
    static double op##_estimate_us(const as_problem *problem, const as_variant *variant,                     \
                                   const as_policy *policy) {                                                \
        return slice_estimate_us(problem, variant, policy, op##_elements(problem->sizes));                   \
    }                                                                                                        \
    const as_family as_family_##op = {                                                                       \
        .name = #op,                                                                                         \
        .kinds = {&as_##op##_layer},                                                                         \
        .device = AS_DEVICE_CUDA,                                                                            \
        .role = AS_FAMILY_FALLBACK,                                                                          \
        .parameters = {"COUNT"},                                                                             \
        .offers_long_indices = true,                                                                         \
        .variants = slice_variants,                                                                          \
        .recipe = op##_recipe,                                                                               \
        .estimate_us = op##_estimate_us,                                                                     \
    }

SLICE_FAMILY(gather);
SLICE_FAMILY(scatter);

/* On the CPU, a tile is a position of gather, a place of scatter, or a line of top_k. */

static void cpu_variants(const as_layer *layer, const as_target *target, as_variants *out) {
    (void)layer, (void)target;
    as_variants_add(out, (as_variant){0});
}

static void cpu_policies(const as_problem *problem, const as_variant *variant, as_policies *out) {
    (void)variant;
    as_policies_add(out, 4 * (int64_t)problem->target->units, 1);
}

static void cpu_gather_recipe(const as_problem *problem, const as_variant *variant, const as_policy *policy,
                              as_recipe *out) {
    (void)variant, (void)policy;
    out->steps[out->step_count++] = (as_step){.entry = "gather", .tiles = position_count(problem->sizes)};
}

static void cpu_scatter_recipe(const as_problem *problem, const as_variant *variant, const as_policy *policy,
                               as_recipe *out) {
    (void)variant, (void)policy;
    const int64_t *sizes = problem->sizes;
    out->workspace_bytes = scatter_workspace_bytes(sizes);
    out->steps[out->step_count++] = (as_step){.entry = "scatter_link", .tiles = sizes[AS_INDEXING_INNER] > 0};
    out->steps[out->step_count++] = (as_step){.entry = "scatter", .tiles = place_count(sizes)};
}

static void cpu_top_k_recipe(const as_problem *problem, const as_variant *variant, const as_policy *policy,
                             as_recipe *out) {
    (void)variant, (void)policy;
    const int64_t *sizes = problem->sizes;
    out->workspace_bytes = 2 * as_line_count(sizes) * sizes[AS_TOP_K_COUNT] * (int64_t)sizeof(int64_t);
    out->steps[out->step_count++] = (as_step){.entry = "top_k", .tiles = as_line_count(sizes)};
}

static double cpu_estimate_us(const as_problem *problem, const as_variant *variant, const as_policy *policy,
                              double moved_elements) {
    as_recipe recipe = as_variant_recipe(problem, variant, policy);
    return as_streaming_us(problem, moved_elements, 0.1, recipe.steps[recipe.step_count - 1].tiles);
}

#define CPU_FAMILY(op)                                                                                       \
    static double cpu_##op##_estimate_us(const as_problem *problem, const as_variant *variant,               \
                                         const as_policy *policy) {                                          \
        return cpu_estimate_us(problem, variant, policy, op##_elements(problem->sizes));                     \
    }                                                                                                        \
    const as_family as_family_cpu_##op = {                                                                   \
        .name = "cpu_" #op,                                                                                  \
        .kinds = {&as_##op##_layer},                                                                         \
        .device = AS_DEVICE_CPU,                                                                             \
        .role = AS_FAMILY_FALLBACK,                                                                          \
        .variants = cpu_variants,                                                                            \
        .policies = cpu_policies,                                                                            \
        .recipe = cpu_##op##_recipe,                                                                         \
        .estimate_us = cpu_##op##_estimate_us,                                                               \
    }

CPU_FAMILY(gather);
CPU_FAMILY(scatter);
CPU_FAMILY(top_k);
