/* The CUDA families of reduce and normalize, and that of the moments of short lines. */
#include <math.h>

#include "core/families/operators/streaming.h"
#include "core/ops/moments.h"
#include "core/ops/normalize.h"
#include "core/ops/reduce.h"

enum {
    COUNT,
    LANES
};
enum {
    SHORT_LENGTH = 512,
    IN_FLIGHT = 4,
    LEAST_SPLIT_PASSES = 16 /* over a row; fewer do not pay for a second launch */
};

static const double load_us = 0.5; /* of IN_FLIGHT loads that a thread waits for */

static void add_variant(as_variants *out, int32_t warps, int32_t count, int32_t lanes) {
    as_variants_add(out, (as_variant){.num_warps = warps, .values = {count, lanes}});
}

static void reduce_variants(const as_layer *layer, const as_target *target, as_variants *out) {
    (void)target;
    int64_t inner = layer->fixed[AS_REDUCE_INNER];
    int64_t length = layer->fixed[AS_REDUCE_LENGTH];
    int32_t lanes = inner > 0 ? as_power_of_two_over(inner, 32) : 32;
    bool is_short = length > 0 && length * lanes <= SHORT_LENGTH;
    add_variant(out, is_short ? 1 : 8, 1, lanes);
    int32_t count = as_vector_within(layer, inner);
    if (count > 1 && !is_short) {
        add_variant(out, 16, count, as_power_of_two_over(inner / count, 2));
        add_variant(out, 8, count, as_power_of_two_over(inner / count, 8));
    }
}

static int64_t block_rows(const as_variant *variant) {
    return 32 * variant->num_warps / variant->values[LANES];
}

static int64_t count_columns(const as_problem *problem, const as_variant *variant) {
    int64_t width = variant->values[COUNT] * variant->values[LANES];
    return problem->sizes[AS_REDUCE_OUTER] * as_ceil_div(problem->sizes[AS_REDUCE_INNER], width);
}

static void reduce_policies(const as_problem *problem, const as_variant *variant, as_policies *out) {
    as_policies_add(out, AS_MAX_GRID, 1);
    int64_t to_fill = 2 * problem->target->units / as_max(count_columns(problem, variant), 1);
    int64_t passes = problem->sizes[AS_REDUCE_LENGTH] / (IN_FLIGHT * block_rows(variant));
    as_policies_add(out, AS_MAX_GRID, as_min(to_fill, passes));
}

static void reduce_recipe(const as_problem *problem, const as_variant *variant, const as_policy *policy,
                          as_recipe *out) {
    int32_t threads = 32 * variant->num_warps;
    int64_t group = problem->layer->attributes[AS_REDUCE_GROUP];
    int64_t results = problem->sizes[AS_REDUCE_OUTER] * problem->sizes[AS_REDUCE_INNER];
    out->steps[out->step_count++] = (as_step){
        .entry = "reduce", .tiles = count_columns(problem, variant) * policy->split, .threads = threads};
    if (policy->split > 1 || group > 1) {
        out->steps[out->step_count++] = (as_step){.entry = "reduce_parts",
                                                  .tiles = as_ceil_div(results / group, variant->num_warps),
                                                  .threads = threads};
        size_t sum_bytes = problem->layer->op->computes_in_integers ? sizeof(int64_t) : sizeof(float);
        out->workspace_bytes = results * policy->split * (int64_t)sum_bytes;
    }
    out->needs.alignment_bytes = variant->values[COUNT] > 1 ? 16 : 0;
}

static double reduce_estimate_us(const as_problem *problem, const as_variant *variant,
                                 const as_policy *policy) {
    as_recipe recipe = as_variant_recipe(problem, variant, policy);
    double elements = (double)as_size_product(problem->sizes, 0, 3);
    int64_t passes =
        as_ceil_div(problem->sizes[AS_REDUCE_LENGTH], policy->split * IN_FLIGHT * block_rows(variant));
    double streaming_us =
        as_streaming_us(problem, elements, variant->values[COUNT] > 1 ? 0.9 : 0.4, recipe.steps[0].tiles);
    double starts_us = as_block_starts_us(problem, recipe.steps[0].tiles);
    return fmax(fmax(streaming_us, starts_us), 2 + load_us * (double)passes) + 2 * (recipe.step_count - 1);
}

const as_family as_family_reduce = {
    .name = "reduce",
    .kinds = {&as_reduce_layer, &as_integer_reduce_layer},
    .device = AS_DEVICE_CUDA,
    .role = AS_FAMILY_FALLBACK,
    .parameters = {"COUNT", "LANES"},
    .variants = reduce_variants,
    .policies = reduce_policies,
    .recipe = reduce_recipe,
    .estimate_us = reduce_estimate_us,
};

/* A thread's sum is a plain chain, which loses precision if it is long. */
static void add_lines_variant(const as_layer *layer, int64_t group, as_variants *out) {
    int64_t length = layer->fixed[AS_REDUCE_LENGTH];
    bool is_packed = layer->fixed[AS_REDUCE_INNER] == 1;
    int32_t count = is_packed ? as_vector_within(layer, length) : 1;
    int32_t lanes = is_packed && length > 0 ? as_power_of_two_over(as_ceil_div(length, 2 * count), 32) : 1;
    if (group == 1 && length > 0 && length <= lanes * SHORT_LENGTH) {
        add_variant(out, 8, count, lanes);
    }
}

static void lines_variants(const as_layer *layer, const as_target *target, as_variants *out) {
    (void)target;
    add_lines_variant(layer, layer->attributes[AS_REDUCE_GROUP], out);
}

static void moments_lines_variants(const as_layer *layer, const as_target *target, as_variants *out) {
    (void)target;
    add_lines_variant(layer, layer->attributes[AS_MOMENTS_GROUP], out);
}

static void lines_recipe(const as_problem *problem, const as_variant *variant, const as_policy *policy,
                         as_recipe *out) {
    (void)policy;
    int64_t lines = problem->sizes[AS_REDUCE_OUTER] * problem->sizes[AS_REDUCE_INNER];
    out->steps[out->step_count++] = (as_step){.entry = variant->family->name,
                                              .tiles = as_ceil_div(lines, block_rows(variant)),
                                              .threads = 32 * variant->num_warps};
    out->needs.alignment_bytes = variant->values[COUNT] > 1 ? 16 : 0;
}

static double lines_estimate_us(const as_problem *problem, const as_variant *variant,
                                const as_policy *policy) {
    int64_t width = variant->values[COUNT] * variant->values[LANES];
    int64_t passes = as_ceil_div(problem->sizes[AS_REDUCE_LENGTH], IN_FLIGHT * width);
    int64_t tiles = as_variant_recipe(problem, variant, policy).steps[0].tiles;
    double elements = (double)as_size_product(problem->sizes, 0, 3);
    return fmax(as_streaming_us(problem, elements, variant->values[COUNT] > 1 ? 0.9 : 0.4, tiles),
                1.5 + load_us * (double)passes);
}

const as_family as_family_reduce_lines = {
    .name = "reduce_lines",
    .kinds = {&as_reduce_layer, &as_integer_reduce_layer},
    .device = AS_DEVICE_CUDA,
    .parameters = {"COUNT", "LANES"},
    .variants = lines_variants,
    .recipe = lines_recipe,
    .estimate_us = lines_estimate_us,
};

const as_family as_family_moments_lines = {
    .name = "moments_lines",
    .kinds = {&as_moments_layer},
    .device = AS_DEVICE_CUDA,
    .parameters = {"COUNT", "LANES"},
    .variants = moments_lines_variants,
    .recipe = lines_recipe,
    .estimate_us = lines_estimate_us,
};

static void normalize_variants(const as_layer *layer, const as_target *target, as_variants *out) {
    (void)target;
    const int32_t warps = 8;
    int64_t length = layer->fixed[AS_NORMALIZE_LENGTH];
    int32_t count = as_vector_within(layer, length);
    add_variant(out, warps, 1, length > 4 * SHORT_LENGTH ? 32 * warps : 32);
    if (length > 0 && length <= 4 * SHORT_LENGTH) {
        add_variant(out, warps, count, as_power_of_two_over(as_ceil_div(length, 2 * count), 32));
    }
    if (length == 0 || length > SHORT_LENGTH) {
        add_variant(out, 2 * warps, count, 64 * warps);
    }
}

static void normalize_policies(const as_problem *problem, const as_variant *variant, as_policies *out) {
    int64_t passes = problem->sizes[AS_NORMALIZE_LENGTH] / (variant->values[COUNT] * variant->values[LANES]);
    as_add_filling_splits(problem, problem->sizes[AS_NORMALIZE_ROWS],
                          block_rows(variant) == 1 && passes >= LEAST_SPLIT_PASSES ? passes / 2 : 1, out);
}

static void normalize_recipe(const as_problem *problem, const as_variant *variant, const as_policy *policy,
                             as_recipe *out) {
    int32_t threads = 32 * variant->num_warps;
    int64_t tiles = as_ceil_div(problem->sizes[AS_NORMALIZE_ROWS], block_rows(variant));
    bool has_split = policy->split > 1 && block_rows(variant) == 1;
    if (has_split) {
        int64_t parts = as_actual_split(policy, tiles, AS_MAX_PARTS);
        out->workspace_bytes = as_parts_room(policy, tiles, AS_MAX_PARTS) * 2 * (int64_t)sizeof(float);
        tiles *= parts;
        out->steps[out->step_count++] =
            (as_step){.entry = "normalize_measure", .tiles = parts > 1 ? tiles : 0, .threads = threads};
    }
    out->steps[out->step_count++] =
        (as_step){.entry = has_split ? "normalize_parts" : "normalize", .tiles = tiles, .threads = threads};
    out->needs.alignment_bytes = variant->values[COUNT] > 1 ? 16 : 0;
}

static double normalize_estimate_us(const as_problem *problem, const as_variant *variant,
                                    const as_policy *policy) {
    const double pass_us = 0.1;
    as_recipe recipe = as_variant_recipe(problem, variant, policy);
    int64_t rows = problem->sizes[AS_NORMALIZE_ROWS];
    int64_t parts = recipe.step_count > 1 ? as_actual_split(policy, rows, AS_MAX_PARTS) : 1;
    int64_t width = variant->values[COUNT] * variant->values[LANES] * parts;
    int64_t passes = as_ceil_div(problem->sizes[AS_NORMALIZE_LENGTH], width);
    double elements = 2 * (double)rows * (double)(passes * width);
    int64_t tiles = recipe.steps[recipe.step_count - 1].tiles;
    return as_streaming_us(problem, elements, variant->values[COUNT] > 1 ? 0.8 : 0.3, tiles) +
           pass_us * (double)passes + 2 * (recipe.step_count - 1);
}

const as_family as_family_normalize = {
    .name = "normalize",
    .kinds = {&as_normalize_layer},
    .device = AS_DEVICE_CUDA,
    .role = AS_FAMILY_FALLBACK,
    .parameters = {"COUNT", "LANES"},
    .variants = normalize_variants,
    .policies = normalize_policies,
    .recipe = normalize_recipe,
    .estimate_us = normalize_estimate_us,
};
