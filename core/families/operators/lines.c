/* The CUDA families of the kinds whose kernels start from lines.cuh. LANES threads share a line. */
#include <math.h>

#include "core/families/operators/streaming.h"
#include "core/ops/cumsum.h"
#include "core/ops/ranking.h"

enum {
    WARPS = 8,
    THREADS = 32 * WARPS,
    LANES = 0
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

static void recipe(const as_problem *problem, const as_variant *variant, const as_policy *policy,
                   as_recipe *out) {
    (void)policy;
    int64_t tiles = as_ceil_div(as_line_count(problem->sizes), THREADS / variant->values[LANES]);
    out->steps[out->step_count++] =
        (as_step){.entry = variant->family->name, .tiles = tiles, .threads = THREADS};
}

static double estimate_us(const as_problem *problem, const as_variant *variant, const as_policy *policy) {
    int32_t lanes = variant->values[LANES];
    double own_elements = ceil((double)problem->sizes[AS_LINE_LENGTH] / lanes);
    int64_t tiles = as_variant_recipe(problem, variant, policy).steps[0].tiles;
    bool coalesces = problem->sizes[AS_LINE_INNER] == 1 ? lanes > 1 : lanes < THREADS;
    double elements = (double)as_line_count(problem->sizes) * lanes * own_elements;
    return element_us * own_elements + as_streaming_us(problem, 2 * elements, coalesces ? 0.5 : 0.1, tiles);
}

#define LINE_FAMILY(op)                                                                                      \
    const as_family as_family_##op = {                                                                       \
        .name = #op,                                                                                         \
        .kinds = {&as_##op##_layer},                                                                         \
        .device = AS_DEVICE_CUDA,                                                                            \
        .role = AS_FAMILY_FALLBACK,                                                                          \
        .parameters = {"LANES"},                                                                             \
        .variants = variants,                                                                                \
        .recipe = recipe,                                                                                    \
        .estimate_us = estimate_us,                                                                          \
    }

LINE_FAMILY(cumsum);
LINE_FAMILY(arg_extreme);
