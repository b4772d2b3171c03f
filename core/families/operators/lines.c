/* The CUDA families of the kinds whose kernels start from lines.cuh. LANES threads share a line. */
#include <math.h>

#include "core/families/operators/streaming.h"
#include "core/ops/cumsum.h"
#include "core/ops/ranking.h"

enum {
    WARPS = 8,
    THREADS = 32 * WARPS,
    LANES = 0,
    LEAST_OWN_ELEMENTS = 8, /* of a thread, in a part */
    PART_BYTES = 16
};
enum {
    SUMS,
    PICKS
};

/* What a thread waits for each element of its own, with several loads in flight. */
static const double element_us = 0.05;

static void variants(const as_layer *layer, const as_target *target, as_variants *out) {
    (void)target;
    int32_t some = layer->fixed[AS_LINE_INNER] == 1 ? 32 : 8; /* keeps a warp's accesses together */
    as_variants_add(out, (as_variant){.num_warps = WARPS, .values = {some}});
    as_variants_add(out, (as_variant){.num_warps = WARPS, .values = {1}});
    as_variants_add(out, (as_variant){.num_warps = WARPS, .values = {THREADS}});
}

static int64_t count_tiles(const as_problem *problem, const as_variant *variant) {
    return as_ceil_div(as_line_count(problem->sizes), THREADS / variant->values[LANES]);
}

static void policies(const as_problem *problem, const as_variant *variant, as_policies *out) {
    int64_t most = problem->sizes[AS_LINE_LENGTH] / (variant->values[LANES] * LEAST_OWN_ELEMENTS);
    as_add_filling_splits(problem, count_tiles(problem, variant), most, out);
}

static void recipe(const as_problem *problem, const as_variant *variant, const as_policy *policy,
                   as_recipe *out) {
    int64_t tiles = count_tiles(problem, variant);
    int64_t parts = as_actual_split(policy, tiles, AS_MAX_PARTS);
    int64_t cut_tiles = parts > 1 ? tiles : 0;
    bool sums = variant->family->flavor == SUMS;
    if (policy->split > 1 && sums) {
        out->steps[out->step_count++] =
            (as_step){.entry = "cumsum_totals", .tiles = cut_tiles * parts, .threads = THREADS};
    }
    out->steps[out->step_count++] =
        (as_step){.entry = variant->family->name, .tiles = tiles * parts, .threads = THREADS};
    if (policy->split > 1 && !sums) {
        out->steps[out->step_count++] =
            (as_step){.entry = "arg_extreme_join", .tiles = cut_tiles, .threads = THREADS};
    }
    if (policy->split > 1) {
        out->workspace_bytes =
            as_parts_room(policy, tiles, AS_MAX_PARTS) * (THREADS / variant->values[LANES]) * PART_BYTES;
    }
}

static double estimate_us(const as_problem *problem, const as_variant *variant, const as_policy *policy) {
    int32_t lanes = variant->values[LANES];
    int64_t tiles = count_tiles(problem, variant);
    int64_t parts = as_actual_split(policy, tiles, AS_MAX_PARTS);
    double own_elements = ceil((double)problem->sizes[AS_LINE_LENGTH] / (double)(lanes * parts));
    bool coalesces = problem->sizes[AS_LINE_INNER] == 1 ? lanes > 1 : lanes < THREADS;
    double elements = (double)as_line_count(problem->sizes) * (double)(lanes * parts) * own_elements;
    double join_us = policy->split > 1 ? 2.5 + element_us * (double)parts / lanes : 0;
    return element_us * own_elements + join_us +
           as_streaming_us(problem, 2 * elements, coalesces ? 0.5 : 0.1, tiles * parts);
}

#define LINE_FAMILY(op, work)                                                                                \
    const as_family as_family_##op = {                                                                       \
        .name = #op,                                                                                         \
        .kinds = {&as_##op##_layer},                                                                         \
        .device = AS_DEVICE_CUDA,                                                                            \
        .role = AS_FAMILY_FALLBACK,                                                                          \
        .flavor = (work),                                                                                    \
        .parameters = {"LANES"},                                                                             \
        .variants = variants,                                                                                \
        .policies = policies,                                                                                \
        .recipe = recipe,                                                                                    \
        .estimate_us = estimate_us,                                                                          \
    }

LINE_FAMILY(cumsum, SUMS);
LINE_FAMILY(arg_extreme, PICKS);
