/* The CUDA families of products: of two tensors, and of weights with single pixels. */
#include <math.h>

#include "core/families/operators/streaming.h"
#include "core/ops/conv.h"
#include "core/ops/matmul.h"

enum {
    MATMUL_WARPS = 8,
    MATMUL_TILE = 64,
    LEAST_PART_SLABS = 2,
    WIDE_TILE = 128,
    WIDE_STAGES = 4,
    WIDE_SHARED_BYTES =
        WIDE_STAGES * 2 * WIDE_TILE * 40 * 2, /* slabs of 32 terms, with a gap after each line */
    VECTOR_WARPS = 4,
    MAX_VECTOR_CHANNELS = 2048
};

static void matmul_variants(const as_layer *layer, const as_target *target, as_variants *out) {
    (void)target;
    (void)layer;
    as_variants_add(out, (as_variant){.num_warps = MATMUL_WARPS, .values = {16}});
}

static bool has_halves(const as_layer *layer) {
    as_dtype dtype = layer->dtypes[AS_OPERAND_A];
    return dtype != AS_F32 && layer->dtypes[AS_OPERAND_B] == dtype;
}

static void mma_variants(const as_layer *layer, const as_target *target, as_variants *out) {
    (void)target;
    if (has_halves(layer)) {
        as_variants_add(out, (as_variant){.num_warps = MATMUL_WARPS, .values = {32}});
    }
}

static int64_t count_tiles(const int64_t *sizes, int64_t side) {
    const int64_t counts[] = {as_size_product(sizes, 0, AS_MATMUL_BATCH_RANK),
                              as_ceil_div(sizes[AS_MATMUL_M], side), as_ceil_div(sizes[AS_MATMUL_N], side)};
    return as_size_product(counts, 0, 3);
}

static int64_t count_slabs(const as_problem *problem, const as_variant *variant) {
    return as_ceil_div(problem->sizes[AS_MATMUL_K], variant->values[0]);
}

/* A product with few results and long sums, such as a Gram matrix, fills the GPU only if those are cut. */
static void matmul_policies(const as_problem *problem, const as_variant *variant, as_policies *out) {
    as_add_filling_splits(problem, count_tiles(problem->sizes, MATMUL_TILE),
                          count_slabs(problem, variant) / LEAST_PART_SLABS, out);
}

static void matmul_recipe(const as_problem *problem, const as_variant *variant, const as_policy *policy,
                          as_recipe *out) {
    int64_t tiles = count_tiles(problem->sizes, MATMUL_TILE);
    int64_t parts = as_actual_split(policy, tiles, AS_MAX_PARTS);
    out->steps[out->step_count++] =
        (as_step){.entry = variant->family->name, .tiles = tiles * parts, .threads = 32 * MATMUL_WARPS};
    if (policy->split > 1) {
        out->steps[out->step_count++] = (as_step){.entry = "matmul_join",
                                                  .tiles = parts > 1 ? tiles * MATMUL_TILE : 0,
                                                  .threads = 32 * MATMUL_WARPS};
        out->workspace_bytes =
            as_parts_room(policy, tiles, AS_MAX_PARTS) * MATMUL_TILE * MATMUL_TILE * (int64_t)sizeof(float);
    }
}

static double matmul_estimate_us(const as_problem *problem, const as_variant *variant,
                                 const as_policy *policy) {
    const double slab_us = 0.45; /* a block waits for each */
    const double join_us = 3;
    int64_t tiles = count_tiles(problem->sizes, MATMUL_TILE);
    int64_t parts = as_actual_split(policy, tiles, AS_MAX_PARTS);
    double results = (double)tiles * MATMUL_TILE * MATMUL_TILE;
    double flops = 2 * results * (double)problem->sizes[AS_MATMUL_K];
    double slowdown = variant->family->role == AS_FAMILY_FALLBACK ? 2.5 : 0.8; /* loads bound matmul_mma */
    double rate_us = as_roofline_us(problem->target, AS_PRECISION_F32, 4 * results * (double)parts,
                                    slowdown * flops, tiles * parts, 2);
    double chain_us = slab_us * (double)as_ceil_div(count_slabs(problem, variant), parts);
    return fmax(rate_us, chain_us) + (policy->split > 1 ? join_us : 0);
}

const as_family as_family_matmul = {
    .name = "matmul",
    .kinds = {&as_matmul_layer},
    .device = AS_DEVICE_CUDA,
    .role = AS_FAMILY_FALLBACK,
    .parameters = {"DEPTH"},
    .variants = matmul_variants,
    .policies = matmul_policies,
    .recipe = matmul_recipe,
    .estimate_us = matmul_estimate_us,
};

const as_family as_family_matmul_mma = {
    .name = "matmul_mma",
    .kinds = {&as_matmul_layer},
    .device = AS_DEVICE_CUDA,
    .parameters = {"DEPTH"},
    .variants = mma_variants,
    .policies = matmul_policies,
    .recipe = matmul_recipe,
    .estimate_us = matmul_estimate_us,
};

/* Whether the factor, whose sizes start here, has a stride of 1 along one of its matrices' axes. */
static bool has_packed_lines(const as_layer *layer, int first) {
    return layer->fixed[first + AS_STRIDED_SIZES - 2] == 1 || layer->fixed[first + AS_STRIDED_SIZES - 1] == 1;
}

static void wide_variants(const as_layer *layer, const as_target *target, as_variants *out) {
    if (has_halves(layer) && has_packed_lines(layer, AS_MATMUL_A) && has_packed_lines(layer, AS_MATMUL_B) &&
        target->shared_bytes >= WIDE_SHARED_BYTES) {
        as_variants_add(out,
                        (as_variant){.num_warps = MATMUL_WARPS, .num_stages = WIDE_STAGES, .values = {32}});
    }
}

static void wide_recipe(const as_problem *problem, const as_variant *variant, const as_policy *policy,
                        as_recipe *out) {
    (void)policy;
    out->steps[out->step_count++] = (as_step){.entry = variant->family->name,
                                              .tiles = count_tiles(problem->sizes, WIDE_TILE),
                                              .threads = 32 * MATMUL_WARPS,
                                              .shared_bytes = WIDE_SHARED_BYTES};
    out->needs.alignment_bytes = 16;
}

static double wide_estimate_us(const as_problem *problem, const as_variant *variant,
                               const as_policy *policy) {
    (void)policy;
    const double slowdown = 3; /* mma.sync, with one block's stores beside another's products */
    const double tile_latency_us = 1.5;
    const double slab_us = 0.25;
    int64_t tiles = count_tiles(problem->sizes, WIDE_TILE);
    double results = (double)tiles * WIDE_TILE * WIDE_TILE;
    double flops = 2 * results * (double)problem->sizes[AS_MATMUL_K];
    return tile_latency_us +
           fmax(as_roofline_us(problem->target, AS_PRECISION_F16, 2 * results, slowdown * flops, tiles, 2),
                slab_us * (double)count_slabs(problem, variant));
}

const as_family as_family_matmul_wide = {
    .name = "matmul_wide",
    .kinds = {&as_matmul_layer},
    .device = AS_DEVICE_CUDA,
    .parameters = {"DEPTH"},
    .variants = wide_variants,
    .recipe = wide_recipe,
    .estimate_us = wide_estimate_us,
};

static void vector_variants(const as_layer *layer, const as_target *target, as_variants *out) {
    (void)target;
    as_geometry g = as_layer_geometry(layer);
    if (as_size_product(layer->fixed, AS_CONV_H, AS_CONV_SIZE_COUNT) == 1 && g.r * g.s * g.groups == 1 &&
        g.pad_top == 0 && g.pad_left == 0 && g.c <= MAX_VECTOR_CHANNELS) {
        as_variants_add(out,
                        (as_variant){.num_warps = VECTOR_WARPS, .values = {as_vector_within(layer, g.c)}});
    }
}

static void vector_recipe(const as_problem *problem, const as_variant *variant, const as_policy *policy,
                          as_recipe *out) {
    (void)policy;
    int64_t tiles =
        problem->sizes[AS_CONV_N] * as_ceil_div(as_layer_geometry(problem->layer).k, VECTOR_WARPS);
    out->steps[out->step_count++] =
        (as_step){.entry = "conv_vector", .tiles = tiles, .threads = 32 * VECTOR_WARPS};
    out->needs.alignment_bytes = variant->values[0] > 1 ? 16 : 0;
}

/* Each image reads all the weights again. */
static double vector_estimate_us(const as_problem *problem, const as_variant *variant,
                                 const as_policy *policy) {
    int64_t tiles = as_variant_recipe(problem, variant, policy).steps[0].tiles;
    double row = (double)as_max(as_layer_geometry(problem->layer).c, 256);
    return as_streaming_us(problem, (double)tiles * VECTOR_WARPS * row, 1, tiles) - 0.5;
}

const as_family as_family_conv_vector = {
    .name = "conv_vector",
    .kinds = {&as_conv_forward},
    .device = AS_DEVICE_CUDA,
    .parameters = {"COUNT"},
    .variants = vector_variants,
    .recipe = vector_recipe,
    .estimate_us = vector_estimate_us,
};
