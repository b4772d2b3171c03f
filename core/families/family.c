#include "core/families/family.h"

#include <math.h>
#include <string.h>

#include "core/base/integer.h"

bool as_variant_equal(const as_variant *a, const as_variant *b) {
    return a->family == b->family && a->num_warps == b->num_warps && a->num_stages == b->num_stages &&
           a->has_long_indices == b->has_long_indices && memcmp(a->values, b->values, sizeof a->values) == 0;
}

bool as_variants_have(const as_variants *variants, const as_variant *variant) {
    for (int32_t i = 0; i < variants->count; i++) {
        if (as_variant_equal(&variants->items[i], variant)) {
            return true;
        }
    }
    return false;
}

void as_variants_add(as_variants *variants, as_variant variant) {
    if (variants->count < AS_MAX_VARIANTS && !as_variants_have(variants, &variant)) {
        variants->items[variants->count++] = variant;
    }
}

void as_policies_add(as_policies *policies, int64_t grid_target, int64_t split) {
    as_policy policy = {as_clamp(grid_target, 1, AS_MAX_GRID), as_clamp(split, 1, AS_MAX_SPLIT)};
    for (int32_t i = 0; i < policies->count; i++) {
        if (policies->items[i].grid_target == policy.grid_target &&
            policies->items[i].split == policy.split) {
            return;
        }
    }
    if (policies->count < AS_MAX_POLICIES) {
        policies->items[policies->count++] = policy;
    }
}

int32_t as_family_kind_index(const as_family *family, const as_layer *layer) {
    for (int32_t i = 0; i < AS_MAX_FAMILY_KINDS && family->kinds[i]; i++) {
        if (family->kinds[i] == layer->op) {
            return i;
        }
    }
    return AS_NONE;
}

void as_family_variants(const as_family *family, const as_layer *layer, const as_target *target,
                        as_variants *out) {
    out->count = 0;
    if (family->device == target->kind && as_family_kind_index(family, layer) != AS_NONE) {
        family->variants(layer, target, out);
    }
    for (int32_t i = 0; i < out->count; i++) {
        out->items[i].family = family;
    }
}

bool as_variant_is_offered(const as_variant *variant, const as_layer *layer, const as_target *target) {
    as_variants offered;
    as_family_variants(variant->family, layer, target, &offered);
    for (int32_t i = 0; i < offered.count && variant->family->offers_long_indices; i++) {
        offered.items[i].has_long_indices |= variant->has_long_indices;
    }
    return as_variants_have(&offered, variant);
}

void as_variant_policies(const as_problem *problem, const as_variant *variant, as_policies *out) {
    out->count = 0;
    if (variant->family->policies) {
        variant->family->policies(problem, variant, out);
    }
    if (out->count == 0) {
        as_policies_add(out, AS_MAX_GRID, 1);
    }
}

as_recipe as_variant_recipe(const as_problem *problem, const as_variant *variant, const as_policy *policy) {
    as_recipe recipe = {0};
    variant->family->recipe(problem, variant, policy, &recipe);
    if (variant->has_long_indices) {
        recipe.needs.index = AS_INDEX_64;
    }
    return recipe;
}

double as_roofline_us(const as_target *target, as_precision precision, double bytes, double flops,
                      int64_t tiles, int resident) {
    const double launch_us = 2;
    if (tiles < 1) {
        return launch_us;
    }
    /*
     * The multiprocessor with the most tiles sets the time of the arithmetic. Memory reaches its nominal rate
     * only when enough tiles are in flight.
     */
    double units = target->units;
    double imbalance = (double)as_ceil_div(tiles, target->units) * units / (double)tiles;
    double in_flight = fmin(1, 2 * (double)tiles / (units * resident));
    double compute_us = flops / target->flops_per_us[precision] * imbalance;
    double memory_us = bytes / target->bytes_per_us / sqrt(in_flight);
    return launch_us + fmax(compute_us, memory_us) + 0.2 * fmin(compute_us, memory_us);
}
