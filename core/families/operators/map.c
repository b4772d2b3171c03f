/* The two CUDA families of maps. */
#include "core/ops/map.h"
#include "core/families/operators/streaming.h"

enum {
    WARPS = 8,
    THREADS = 32 * WARPS,
    TILE_ELEMENTS = 2048,
    TILE_SIDE = 64
};
enum {
    COUNT,
    ITEMS
};
enum {
    ROWS,
    COLUMNS
};

static bool transposes(const as_layer *layer) {
    int a = as_map_offset_at(AS_MAP_A) + AS_MAX_RANK;
    int out = as_map_offset_at(AS_MAP_OUT) + AS_MAX_RANK;
    return layer->operands[AS_OPERAND_A] != AS_NONE && layer->fixed[a - 1] == 1 && layer->fixed[out] == 1 &&
           (layer->fixed[a] > 1 || !(layer->fixed_mask >> a & 1));
}

static void map_variants(const as_layer *layer, const as_target *target, as_variants *out) {
    (void)target;
    as_variants_add(out, (as_variant){.num_warps = WARPS, .values = {1, 1}, .has_long_indices = true});
    int32_t count = as_vector_within(layer, layer->attributes[AS_MAP_VECTOR]);
    as_variants_add(out, (as_variant){.num_warps = WARPS, .values = {count, count < 4 ? 4 : 1}});
}

static void map_recipe(const as_problem *problem, const as_variant *variant, const as_policy *policy,
                       as_recipe *out) {
    (void)policy;
    const int32_t *values = variant->values;
    int64_t runs = as_size_product(problem->sizes, 0, AS_MAX_RANK) / values[COUNT];
    out->steps[out->step_count++] =
        (as_step){.entry = "map", .tiles = as_ceil_div(runs, THREADS * values[ITEMS]), .threads = THREADS};
    out->needs = (as_needs){values[COUNT] > 1 ? 16 : 0, AS_INDEX_32_TENSOR};
}

static double estimate_at(const as_problem *problem, const as_variant *variant, const as_policy *policy,
                          double efficiency) {
    double elements = (double)as_size_product(problem->sizes, 0, AS_MAX_RANK);
    int64_t tiles = as_variant_recipe(problem, variant, policy).steps[0].tiles;
    return as_indexing_us(problem, variant, elements * (2 + 0.5 * problem->layer->epilogue.side_count),
                          efficiency, tiles);
}

static double map_estimate_us(const as_problem *problem, const as_variant *variant, const as_policy *policy) {
    double efficiency = variant->values[COUNT] < 4 ? 0.5 : 0.9;
    return estimate_at(problem, variant, policy, efficiency / (transposes(problem->layer) ? 3 : 1));
}

const as_family as_family_map = {
    .name = "map",
    .kinds = {&as_map_layer, &as_integer_map_layer},
    .device = AS_DEVICE_CUDA,
    .role = AS_FAMILY_FALLBACK,
    .parameters = {"COUNT", "ITEMS"},
    .offers_long_indices = true,
    .variants = map_variants,
    .recipe = map_recipe,
    .estimate_us = map_estimate_us,
};

static void transpose_variants(const as_layer *layer, const as_target *target, as_variants *out) {
    (void)target;
    if (!transposes(layer)) {
        return;
    }
    int64_t fixed_rows = layer->fixed[AS_MAX_RANK - 2];
    int64_t fixed_columns = layer->fixed[AS_MAX_RANK - 1];
    int32_t rows = TILE_SIDE;
    int32_t columns = TILE_ELEMENTS / TILE_SIDE;
    if (fixed_columns > 0 && fixed_columns < columns) {
        columns = (int32_t)fixed_columns;
        rows = TILE_ELEMENTS / as_power_of_two_over(columns, TILE_SIDE);
    } else if (fixed_rows > 0 && fixed_rows < rows) {
        rows = (int32_t)fixed_rows;
        columns = TILE_ELEMENTS / as_power_of_two_over(rows, TILE_SIDE);
    }
    as_variants_add(out, (as_variant){.num_warps = WARPS, .values = {rows, columns}});
}

static void transpose_recipe(const as_problem *problem, const as_variant *variant, const as_policy *policy,
                             as_recipe *out) {
    (void)policy;
    const int64_t *sizes = problem->sizes;
    const int64_t counts[] = {as_size_product(sizes, 0, AS_MAX_RANK - 2),
                              as_ceil_div(sizes[AS_MAX_RANK - 2], variant->values[ROWS]),
                              as_ceil_div(sizes[AS_MAX_RANK - 1], variant->values[COLUMNS])};
    out->steps[out->step_count++] =
        (as_step){.entry = "map_transpose", .tiles = as_size_product(counts, 0, 3), .threads = THREADS};
    out->needs.index = AS_INDEX_32_TENSOR;
}

static double transpose_estimate_us(const as_problem *problem, const as_variant *variant,
                                    const as_policy *policy) {
    return estimate_at(problem, variant, policy, 0.6);
}

const as_family as_family_map_transpose = {
    .name = "map_transpose",
    .kinds = {&as_map_layer, &as_integer_map_layer},
    .device = AS_DEVICE_CUDA,
    .parameters = {"ROWS", "COLUMNS"},
    .offers_long_indices = true,
    .variants = transpose_variants,
    .recipe = transpose_recipe,
    .estimate_us = transpose_estimate_us,
};
