/* The CUDA family of top_k. A block takes a line, or with a split first a part of one. */
#include <math.h>

#include "core/families/operators/streaming.h"
#include "core/ops/ranking.h"

enum {
    MERGES
};
enum {
    ITEM_BYTES = 16, /* a score and an index */
    IN_FLIGHT = 4,
    PASSES = 5, /* over the candidates, as a rule */
    RESIDENT_WARPS = 32
};

static const double load_us = 0.3;     /* for a thread's loads in flight, from the cache */
static const double barrier_us = 0.05; /* and the little work between two */
static const double launch_us = 2;

static int64_t run_length(int32_t warps) {
    return 2 * 32 * (int64_t)warps;
}

static void variants(const as_layer *layer, const as_target *target, as_variants *out) {
    (void)target;
    as_variants_add(out, (as_variant){.num_warps = 8, .has_long_indices = true});
    as_variants_add(out, (as_variant){.num_warps = 1});
    as_variants_add(out, (as_variant){.num_warps = 16});
    int64_t k = layer->fixed[AS_TOP_K_COUNT];
    if (k == 0 || k > run_length(16)) {
        as_variants_add(out, (as_variant){.num_warps = 16, .values = {true}});
    }
}

/* The two launches have equal work for a block at a split of sqrt(length / k). */
static void policies(const as_problem *problem, const as_variant *variant, as_policies *out) {
    const int64_t *sizes = problem->sizes;
    int64_t length = sizes[AS_LINE_LENGTH];
    int64_t balanced = (int64_t)sqrt((double)length / (double)as_max(sizes[AS_TOP_K_COUNT], 1));
    int64_t to_fill = 2 * (int64_t)problem->target->units / as_max(as_line_count(sizes), 1);
    int64_t rounds = length / ((int64_t)IN_FLIGHT * 32 * variant->num_warps);
    as_policies_add(out, AS_MAX_GRID, 1);
    as_policies_add(out, AS_MAX_GRID, as_min(as_min(balanced, to_fill), rounds));
}

static void recipe(const as_problem *problem, const as_variant *variant, const as_policy *policy,
                   as_recipe *out) {
    int64_t lines = as_line_count(problem->sizes);
    int32_t threads = 32 * variant->num_warps;
    int64_t parts = policy->split > 1 ? policy->split : 0;
    if (parts > 0) {
        out->steps[out->step_count++] =
            (as_step){.entry = "top_k_parts", .tiles = lines * parts, .threads = threads};
    }
    out->steps[out->step_count++] = (as_step){.entry = "top_k", .tiles = lines, .threads = threads};
    if (variant->values[MERGES]) {
        int64_t k = problem->sizes[AS_TOP_K_COUNT];
        out->steps[out->step_count++] =
            (as_step){.entry = "top_k_runs",
                      .tiles = lines * as_ceil_div(k, run_length(variant->num_warps)),
                      .threads = threads};
        out->steps[out->step_count++] =
            (as_step){.entry = "top_k_merge", .tiles = as_ceil_div(lines * k, threads), .threads = threads};
    }
    out->needs.index = AS_INDEX_32_TENSOR;
    out->workspace_bytes = lines * problem->sizes[AS_TOP_K_COUNT] * (1 + parts) * ITEM_BYTES;
}

/* A launch whose blocks each choose from so many candidates, and then sort so many. */
static double step_us(const as_problem *problem, const as_variant *variant, double blocks, double candidates,
                      double sorted) {
    double threads = 32.0 * variant->num_warps;
    double waves = ceil(blocks * variant->num_warps / (RESIDENT_WARPS * problem->target->units));
    double levels = log2(fmax(sorted, 1));
    double barriers = 3 * PASSES + levels * (levels + 1) / 2 * ceil(sorted / threads);
    return launch_us +
           waves * (PASSES * ceil(candidates / (IN_FLIGHT * threads)) * load_us + barriers * barrier_us);
}

/* Sorts the runs, and searches each of them for each item. */
static double merge_us(const as_problem *problem, const as_variant *variant, double lines, double k) {
    double run = (double)run_length(variant->num_warps);
    double runs = ceil(k / run);
    double waves = ceil(lines * k / (32.0 * RESIDENT_WARPS * problem->target->units));
    return step_us(problem, variant, lines * runs, 0, fmin(k, run)) + launch_us +
           waves * ceil(runs / IN_FLIGHT) * log2(run) * load_us;
}

static double estimate_us(const as_problem *problem, const as_variant *variant, const as_policy *policy) {
    double lines = (double)as_line_count(problem->sizes);
    double length = (double)problem->sizes[AS_LINE_LENGTH];
    double k = (double)problem->sizes[AS_TOP_K_COUNT];
    double split = (double)policy->split;
    double sorted = variant->values[MERGES] ? 0 : k;
    double us = split > 1 ? step_us(problem, variant, lines * split, length / split, 0) +
                                step_us(problem, variant, lines, k * split, sorted)
                          : step_us(problem, variant, lines, length, sorted);
    us += variant->values[MERGES] ? merge_us(problem, variant, lines, k) : 0;
    return variant->has_long_indices ? 4 * us : us; /* shared memory has no atomic addition of 64 bits */
}

const as_family as_family_top_k = {
    .name = "top_k",
    .kinds = {&as_top_k_layer},
    .device = AS_DEVICE_CUDA,
    .role = AS_FAMILY_FALLBACK,
    .parameters = {"MERGES"},
    .offers_long_indices = true,
    .variants = variants,
    .policies = policies,
    .recipe = recipe,
    .estimate_us = estimate_us,
};
