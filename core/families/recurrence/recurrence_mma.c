/*
 * The CUDA family of the recurrence that keeps the weights on chip. A cluster of blocks takes 8 items in one
 * direction, and each of its warps 8 units. The kernel's file describes the layout.
 */
#include "core/families/family.h"
#include "core/families/operators/streaming.h"
#include "core/ops/recurrence.h"

enum {
    CLUSTER,
    REGISTER_SLABS
};

enum {
    ITEMS = 8,
    WARP_UNITS = 8,
    SLAB_TERMS = 32,
    FRAGMENT_REGISTERS = 4,
    FRAGMENT_BYTES = 16,
    UNIT_BYTES = 16,  /* of the hidden state of all items */
    SPARE_BYTES = 32, /* the mailboxes, and an array of fragments that cannot be empty */
    MAX_WARPS = 16,
    MAX_CLUSTER = 8 /* the most that every GPU with clusters can run */
};

/* Nominal figures for a step: its chain of latencies, a block's work for each warp, and the exchange. */
static const double step_us = 0.25;
static const double warp_us = 0.02;
static const double warp_slab_us = 0.004;
static const double exchange_us = 0.2;
static const double start_us = 4;

static int64_t count_slabs(const as_layer *layer) {
    return as_ceil_div(layer->attributes[AS_RECURRENCE_WIDTH], SLAB_TERMS);
}

static int64_t slab_fragments(const as_layer *layer) {
    return as_round_up(as_recurrence_shape_of(layer).gates, 2);
}

static int64_t slab_bytes(const as_layer *layer, const as_variant *variant) {
    return slab_fragments(layer) * FRAGMENT_BYTES * 32 * variant->num_warps;
}

static int64_t shared_bytes(const as_layer *layer, const as_variant *variant) {
    int64_t units = (int64_t)variant->values[CLUSTER] * variant->num_warps * WARP_UNITS;
    int64_t shared_slabs = count_slabs(layer) - variant->values[REGISTER_SLABS];
    return 2 * units * UNIT_BYTES + SPARE_BYTES + shared_slabs * slab_bytes(layer, variant);
}

/* The registers that a thread can spare for weights without a spill. Optional operands take some, as do
 * ragged items. */
static int64_t weight_registers(const as_layer *layer, int32_t warps) {
    bool is_plain = layer->operands[AS_RECURRENCE_LENGTHS] == AS_NONE &&
                    layer->operands[AS_RECURRENCE_PEEPHOLES] == AS_NONE;
    return (warps == MAX_WARPS ? 48 : 144) + (is_plain ? 16 : 0) - (layer->per_item ? 32 : 0);
}

static void variants(const as_layer *layer, const as_target *target, as_variants *out) {
    as_dtype dtype = layer->dtypes[AS_OPERAND_B];
    if (dtype == AS_F32 || layer->dtypes[AS_OPERAND_A] != dtype ||
        layer->attributes[AS_ATTRIBUTE_MODE] == AS_CELL_GRU || !as_items_share_weights(layer)) {
        return;
    }
    int64_t all_warps = count_slabs(layer) * SLAB_TERMS / WARP_UNITS;
    for (int32_t warps = 4; warps <= MAX_WARPS && warps < 2 * all_warps; warps *= 2) {
        int32_t most_blocks = target->arch >= 90 && warps < MAX_WARPS ? MAX_CLUSTER : 1;
        int32_t blocks = as_power_of_two_over(as_ceil_div(all_warps, warps), most_blocks);
        int64_t held = weight_registers(layer, warps) / (slab_fragments(layer) * FRAGMENT_REGISTERS);
        as_variant variant = {.num_warps = warps,
                              .values = {blocks, (int32_t)as_min(held, count_slabs(layer))}};
        if ((int64_t)blocks * warps >= all_warps && shared_bytes(layer, &variant) <= target->shared_bytes) {
            as_variants_add(out, variant);
        }
    }
}

static void recipe(const as_problem *problem, const as_variant *variant, const as_policy *policy,
                   as_recipe *out) {
    (void)policy;
    const as_layer *layer = problem->layer;
    int32_t threads = 32 * variant->num_warps;
    int64_t blocks = as_recurrence_shape_of(layer).directions * variant->values[CLUSTER];
    out->steps[out->step_count++] = (as_step){.entry = "recurrence_mma_pack",
                                              .tiles = blocks * count_slabs(layer),
                                              .threads = threads,
                                              .prepares = true};
    out->steps[out->step_count++] = (as_step){
        .entry = "recurrence_mma",
        .tiles = blocks * as_ceil_div(problem->sizes[AS_RECURRENCE_BATCH], layer->per_item ? 1 : ITEMS),
        .threads = threads,
        .shared_bytes = (int32_t)shared_bytes(layer, variant),
        .cluster_blocks = variant->values[CLUSTER],
        .block_multiple = (int32_t)blocks};
    out->prepared_bytes = blocks * count_slabs(layer) * slab_bytes(layer, variant);
    out->prepared_format = (uint64_t)variant->num_warps;
}

static double estimate_us(const as_problem *problem, const as_variant *variant, const as_policy *policy) {
    int64_t units = (int64_t)problem->target->units * (problem->layer->per_item ? ITEMS : 1);
    int64_t waves = as_ceil_div(as_variant_recipe(problem, variant, policy).steps[1].tiles, units);
    double work_us = variant->num_warps * (warp_us + (double)count_slabs(problem->layer) * warp_slab_us);
    double each_us = step_us + work_us + (variant->values[CLUSTER] > 1 ? exchange_us : 0);
    return (double)waves * (start_us + (double)problem->sizes[AS_RECURRENCE_STEPS] * each_us);
}

const as_family as_family_recurrence_mma = {
    .name = "recurrence_mma",
    .kinds = {&as_recurrence_layer},
    .device = AS_DEVICE_CUDA,
    .parameters = {"CLUSTER", "REGISTER_SLABS"},
    .variants = variants,
    .recipe = recipe,
    .estimate_us = estimate_us,
};
