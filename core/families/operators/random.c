/* The CUDA family of random. A thread makes the elements of one counter. */
#include "core/ops/random.h"

#include "core/families/operators/streaming.h"

enum {
    WARPS = 8,
    THREADS = 32 * WARPS
};

static int64_t count_tiles(const as_problem *problem) {
    return as_ceil_div(problem->sizes[AS_RANDOM_LENGTH], (int64_t)THREADS * AS_RANDOM_BLOCK);
}

static void variants(const as_layer *layer, const as_target *target, as_variants *out) {
    (void)layer, (void)target;
    as_variants_add(out, (as_variant){.num_warps = WARPS});
}

static void recipe(const as_problem *problem, const as_variant *variant, const as_policy *policy,
                   as_recipe *out) {
    (void)variant, (void)policy;
    out->steps[out->step_count++] =
        (as_step){.entry = "random_numbers", .tiles = count_tiles(problem), .threads = THREADS};
}

static double estimate_us(const as_problem *problem, const as_variant *variant, const as_policy *policy) {
    (void)variant, (void)policy;
    return as_streaming_us(problem, (double)problem->sizes[AS_RANDOM_LENGTH], 0.3, count_tiles(problem));
}

const as_family as_family_random = {
    .name = "random",
    .kinds = {&as_random_layer},
    .device = AS_DEVICE_CUDA,
    .role = AS_FAMILY_FALLBACK,
    .variants = variants,
    .recipe = recipe,
    .estimate_us = estimate_us,
};
