/* The plain CUDA family of the recurrence. A tile is all steps of one item in one direction. */
#include "core/ops/recurrence.h"
#include "core/base/dtype.h"
#include "core/base/integer.h"
#include "core/families/family.h"

/* Nominal figures: the weights that one block gets through, and a step's barriers and round trips. */
static const double block_weights_per_us = 10e3;
static const double step_latency_us = 0.6;

static void variants(const as_layer *layer, const as_target *target, as_variants *out) {
    (void)target;
    as_recurrence_shape shape = as_recurrence_shape_of(layer);
    int64_t warps = as_min(as_ceil_div(shape.gates * shape.width, 32), 32);
    as_variants_add(out, (as_variant){.num_warps = (int32_t)warps});
}

static void recipe(const as_problem *problem, const as_variant *variant, const as_policy *policy,
                   as_recipe *out) {
    (void)policy;
    as_recurrence_shape shape = as_recurrence_shape_of(problem->layer);
    int32_t threads = 32 * variant->num_warps;
    int64_t tiles = shape.directions * problem->sizes[AS_RECURRENCE_BATCH];
    out->steps[out->step_count++] = (as_step){.entry = "recurrence_pack",
                                              .tiles = shape.directions * shape.width,
                                              .threads = threads,
                                              .prepares = true};
    out->steps[out->step_count++] = (as_step){.entry = "recurrence",
                                              .tiles = tiles,
                                              .threads = threads,
                                              .block_multiple = (int32_t)shape.directions};
    out->prepared_bytes = shape.directions * shape.gates * shape.width * shape.width *
                          (int64_t)as_dtype_bytes(problem->layer->dtypes[AS_OPERAND_B]);
    out->workspace_bytes = tiles * (shape.gates + 2) * shape.width * (int64_t)sizeof(float);
}

static double estimate_us(const as_problem *problem, const as_variant *variant, const as_policy *policy) {
    as_recipe own = as_variant_recipe(problem, variant, policy);
    as_recurrence_shape shape = as_recurrence_shape_of(problem->layer);
    double weights = (double)(shape.gates * shape.width * shape.width);
    double waves = (double)as_ceil_div(own.steps[1].tiles, problem->target->units);
    double steps = (double)problem->sizes[AS_RECURRENCE_STEPS] + 1;
    return waves * steps * (step_latency_us + weights / block_weights_per_us);
}

const as_family as_family_recurrence = {
    .name = "recurrence",
    .kinds = {&as_recurrence_layer},
    .device = AS_DEVICE_CUDA,
    .role = AS_FAMILY_FALLBACK,
    .variants = variants,
    .recipe = recipe,
    .estimate_us = estimate_us,
};
