/* The host half of moments.cu. */
#include <math.h>

#include "core/families/operators/streaming.h"
#include "core/ops/moments.h"

enum {
    COUNT,
    LANES,
    MAX_PARTS
};
enum {
    PART_LIMIT =
        1024, /* a split stops at this many parts in all, which bounds the workspace and the counters */
    PART_BYTES = 16,
    SHORT_LENGTH = 512,
    IN_FLIGHT = 4
};

static int64_t group_of(const as_layer *layer) {
    return layer->attributes[AS_MOMENTS_GROUP];
}

/* A column is whole groups and whole vectors: as many as `width` channels hold, and at least one of each. */
static void add_variant(const as_layer *layer, int32_t warps, int32_t count, int64_t width,
                        as_variants *out) {
    int64_t inner = layer->fixed[AS_LINE_INNER];
    int64_t least = group_of(layer) / as_gcd(group_of(layer), count) * count;
    int64_t lanes = as_max((inner > 0 ? as_min(width, inner) : width) / least, 1) * least / count;
    int64_t length = layer->fixed[AS_LINE_LENGTH];
    warps = length > 0 && length * lanes <= SHORT_LENGTH ? 1 : warps;
    as_variants_add(out, (as_variant){.num_warps = (int32_t)as_max(warps, as_ceil_div(lanes, 32)),
                                      .values = {count, (int32_t)lanes, PART_LIMIT}});
}

static void variants(const as_layer *layer, const as_target *target, as_variants *out) {
    (void)target;
    add_variant(layer, 8, 1, 32, out);
    int32_t count = as_vector_within(layer, layer->fixed[AS_LINE_INNER]);
    if (count > 1 && group_of(layer) / as_gcd(group_of(layer), count) <= 256) {
        add_variant(layer, 16, count, 2 * count, out);
        add_variant(layer, 16, count, 8 * count, out);
        add_variant(layer, 8, count, 16 * count, out);
    }
}

static int64_t width_of(const as_variant *variant) {
    return variant->values[COUNT] * variant->values[LANES];
}

static int64_t count_columns(const as_problem *problem, const as_variant *variant) {
    return problem->sizes[AS_LINE_OUTER] * as_ceil_div(problem->sizes[AS_LINE_INNER], width_of(variant));
}

static int64_t pass_rows(const as_variant *variant) {
    return IN_FLIGHT * (32 * variant->num_warps / variant->values[LANES]);
}

static void policies(const as_problem *problem, const as_variant *variant, as_policies *out) {
    int64_t columns = as_max(count_columns(problem, variant), 1);
    int64_t passes = problem->sizes[AS_LINE_LENGTH] / pass_rows(variant);
    as_policies_add(out, AS_MAX_GRID, 1);
    int64_t resident = variant->num_warps <= 8 ? 3 : 1; /* as the kernel's launch bounds say */
    for (int64_t blocks_per_unit = 1; blocks_per_unit <= resident; blocks_per_unit++) {
        as_policies_add(out, AS_MAX_GRID, as_min(blocks_per_unit * problem->target->units / columns, passes));
    }
}

static void recipe(const as_problem *problem, const as_variant *variant, const as_policy *policy,
                   as_recipe *out) {
    int64_t columns = count_columns(problem, variant);
    out->steps[out->step_count++] = (as_step){.entry = "moments",
                                              .tiles = columns * as_actual_split(policy, columns, PART_LIMIT),
                                              .threads = 32 * variant->num_warps};
    if (policy->split > 1) {
        int64_t parts = as_parts_room(policy, columns, PART_LIMIT);
        out->workspace_bytes = parts * (width_of(variant) / group_of(problem->layer)) * PART_BYTES;
        out->counter_bytes = PART_LIMIT / 2 * (int64_t)sizeof(uint32_t);
    }
    out->needs.alignment_bytes = variant->values[COUNT] > 1 ? 16 : 0;
}

static double estimate_us(const as_problem *problem, const as_variant *variant, const as_policy *policy) {
    const double pass_us = 0.5;
    const double join_us = 1.2;
    int64_t columns = count_columns(problem, variant);
    int64_t split = as_actual_split(policy, columns, PART_LIMIT);
    int64_t passes = as_ceil_div(problem->sizes[AS_LINE_LENGTH], split * pass_rows(variant));
    double bytes = (double)as_size_product(problem->sizes, 0, 3) *
                   (double)as_dtype_bytes(problem->layer->dtypes[AS_OPERAND_A]);
    double efficiency = variant->values[COUNT] > 1 ? 0.9 : 0.4;
    double streaming_us =
        as_roofline_us(problem->target, AS_PRECISION_F32, bytes / efficiency, 0, columns * split, 4);
    double starts_us = as_block_starts_us(problem, columns * split);
    return fmax(fmax(streaming_us, starts_us), 2 + pass_us * (double)passes) + (split > 1 ? join_us : 0);
}

const as_family as_family_moments = {
    .name = "moments",
    .kinds = {&as_moments_layer},
    .device = AS_DEVICE_CUDA,
    .role = AS_FAMILY_FALLBACK,
    .parameters = {"COUNT", "LANES", "MAX_PARTS"},
    .variants = variants,
    .policies = policies,
    .recipe = recipe,
    .estimate_us = estimate_us,
};
