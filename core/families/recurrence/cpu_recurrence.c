/* The CPU family of the recurrence. A tile is all steps of ITEMS items in one direction. */
#include "core/families/recurrence/cpu_recurrence.h"

#include "core/families/family.h"

/* A core's time for one weight and item, and the number of items whose time it takes to fetch that weight. */
static const double weight_us = 5e-5;
static const double fetch_in_items = 2;

static void variants(const as_layer *layer, const as_target *target, as_variants *out) {
    (void)layer;
    (void)target;
    as_variants_add(out, (as_variant){.values = {1}});
    as_variants_add(out, (as_variant){.values = {AS_CPU_RECURRENCE_ITEMS}});
}

static void recipe(const as_problem *problem, const as_variant *variant, const as_policy *policy,
                   as_recipe *out) {
    (void)policy;
    as_recurrence_shape shape = as_recurrence_shape_of(problem->layer);
    int64_t items = variant->values[0];
    int64_t row_bytes = as_cpu_recurrence_pitch(problem->layer) * (int64_t)sizeof(float);
    int64_t scratch_rows = items * AS_CPU_RECURRENCE_ITEM_ROWS + AS_CPU_RECURRENCE_SHARED_ROWS;
    out->steps[out->step_count++] =
        (as_step){.entry = "recurrence_pack", .tiles = shape.directions * shape.gates, .prepares = true};
    out->steps[out->step_count++] =
        (as_step){.entry = "recurrence",
                  .tiles = shape.directions * as_ceil_div(problem->sizes[AS_RECURRENCE_BATCH], items),
                  .shared_bytes = (int32_t)(scratch_rows * row_bytes)};
    out->prepared_bytes = shape.directions * shape.gates * shape.width * row_bytes;
}

static double estimate_us(const as_problem *problem, const as_variant *variant, const as_policy *policy) {
    as_recurrence_shape shape = as_recurrence_shape_of(problem->layer);
    int64_t waves =
        as_ceil_div(as_variant_recipe(problem, variant, policy).steps[1].tiles, problem->target->units);
    double items = (double)as_min(variant->values[0], problem->sizes[AS_RECURRENCE_BATCH]);
    double step_us = (double)(shape.gates * shape.width * shape.width) * (items + fetch_in_items) * weight_us;
    return 1 + (double)waves * (double)problem->sizes[AS_RECURRENCE_STEPS] * step_us;
}

const as_family as_family_cpu_recurrence = {
    .name = "cpu_recurrence",
    .kinds = {&as_recurrence_layer},
    .device = AS_DEVICE_CPU,
    .role = AS_FAMILY_FALLBACK,
    .parameters = {"ITEMS"},
    .variants = variants,
    .recipe = recipe,
    .estimate_us = estimate_us,
};
