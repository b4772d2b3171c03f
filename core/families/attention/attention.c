/*
 * The families of attention. In each, a tile is some queries of one head, and a slice of the values' columns
 * if those are too many for a block's registers. It passes over the keys once, with a running softmax.
 */
#include "core/families/attention/attention.h"

#include "core/base/error.h"
#include "core/families/occupancy.h"
#include "core/families/operators/streaming.h"

enum {
    KEYS,           /* in a step */
    COLUMNS,        /* of the values, in a tile */
    ROW_BLOCKS,     /* of 16 queries, for each warp */
    BLOCKS_PER_UNIT /* blocks on a multiprocessor */
};
enum {
    FMA_WARPS = 8,
    FMA_QUERIES = 64,
    FMA_COLUMNS = 64,
    MOST_COLUMNS = 256,
    PANEL = 64, /* the elements in a swizzled row, for wgmma */
    STAGES = 2,
    PRODUCER_WARPS = 4,
    PRODUCER_REGISTERS = 56,
    BARRIER_BYTES = 1024,
    MOST_REGISTERS = 255,
    /* What a thread needs besides its sums and fragments. */
    SPARE_MMA_REGISTERS = 50,
    SPARE_HOPPER_REGISTERS = 32
};
enum {
    ON_FMA,
    ON_MMA,
    ON_HOPPER
};

static int64_t head_of(const as_layer *layer) {
    return layer->attributes[AS_ATTENTION_HEAD];
}

static int64_t value_head_of(const as_layer *layer) {
    return layer->attributes[AS_ATTENTION_VALUE_HEAD];
}

static int64_t tile_queries(int flavor, const as_variant *variant) {
    int32_t warps = variant->num_warps - (flavor == ON_HOPPER ? PRODUCER_WARPS : 0);
    return flavor == ON_FMA ? FMA_QUERIES : 16 * warps * variant->values[ROW_BLOCKS];
}

static int64_t count_tiles(const as_problem *problem, int64_t queries, int64_t columns) {
    const int64_t counts[] = {as_size_product(problem->sizes, 0, AS_ATTENTION_BATCH_RANK),
                              as_ceil_div(problem->sizes[AS_ATTENTION_QUERIES], queries),
                              as_ceil_div(value_head_of(problem->layer), columns)};
    return as_size_product(counts, 0, 3);
}

/* The queries, and stages of keys and values. Rows for ldmatrix are padded, and those for wgmma swizzled. */
static int64_t shared_bytes(const as_layer *layer, int flavor, const as_variant *variant) {
    int64_t padding = flavor == ON_MMA ? 8 : 0;
    int64_t head = as_round_up(head_of(layer), flavor == ON_MMA ? 16 : PANEL) + padding;
    int64_t stage = variant->values[KEYS] * (head + variant->values[COLUMNS] + padding);
    return 2 * (tile_queries(flavor, variant) * head + variant->num_stages * stage) +
           (flavor == ON_HOPPER ? BARRIER_BYTES : 0);
}

/* Equal slices of the values' columns, each a multiple of `step`. */
static int32_t slice_columns(const as_layer *layer, int64_t step) {
    int64_t slices = as_ceil_div(value_head_of(layer), MOST_COLUMNS);
    return (int32_t)as_round_up(as_ceil_div(value_head_of(layer), slices), step);
}

static void fma_variants(const as_layer *layer, const as_target *target, as_variants *out) {
    (void)target;
    as_variants_add(out, (as_variant){.num_warps = FMA_WARPS,
                                      .values = {64, value_head_of(layer) > FMA_COLUMNS ? 2 * FMA_COLUMNS
                                                                                        : FMA_COLUMNS}});
}

static void mma_variants(const as_layer *layer, const as_target *target, as_variants *out) {
    static const int32_t shapes[][3] = {{2, 32, 1}, {2, 64, 1}, {4, 32, 1},
                                        {4, 64, 1}, {4, 64, 2}, {8, 64, 1}};
    int64_t held_queries = head_of(layer) <= 128 ? as_round_up(head_of(layer), 16) / 4 : 0;
    for (size_t i = 0; i < AS_COUNT(shapes) && layer->dtypes[AS_OPERAND_A] != AS_F32; i++) {
        as_variant variant = {.num_warps = shapes[i][0],
                              .num_stages = STAGES,
                              .values = {shapes[i][1], slice_columns(layer, 16), shapes[i][2]}};
        int32_t *values = variant.values;
        int64_t registers = values[ROW_BLOCKS] * (values[COLUMNS] / 2 + values[KEYS] * 5 / 8 + held_queries) +
                            SPARE_MMA_REGISTERS;
        int64_t blocks = as_min(as_blocks_by_shared(target, shared_bytes(layer, ON_MMA, &variant)),
                                as_blocks_by_registers(32 * variant.num_warps, registers));
        values[BLOCKS_PER_UNIT] = (int32_t)as_min(blocks, 4);
        if (registers <= MOST_REGISTERS && blocks > 0) {
            as_variants_add(out, variant);
        }
    }
}

/* As Registers in hopper_pipeline.cuh shares them out. */
static int64_t consumer_registers(const as_variant *variant) {
    int64_t even = AS_UNIT_REGISTERS / (32 * variant->num_warps * variant->values[BLOCKS_PER_UNIT]) / 8 * 8;
    int64_t consumers = variant->num_warps / PRODUCER_WARPS - 1;
    return as_min((even + (even - PRODUCER_REGISTERS) / consumers) / 8 * 8, 232);
}

static void hopper_variants(const as_layer *layer, const as_target *target, as_variants *out) {
    /* Consumer warpgroups, keys in a step, and blocks on a multiprocessor. */
    static const int32_t shapes[][3] = {{1, 32, 1}, {1, 64, 2},  {1, 128, 1}, {1, 128, 2}, {2, 32, 1},
                                        {2, 64, 1}, {2, 128, 1}, {3, 64, 1},  {3, 96, 1}};
    bool suits = target->arch == 90 && layer->dtypes[AS_OPERAND_A] != AS_F32 &&
                 layer->attributes[AS_ATTENTION_ALIGNED] && head_of(layer) > PANEL / 2;
    for (size_t i = 0; i < AS_COUNT(shapes) && suits; i++) {
        as_variant variant = {.num_warps = 4 * shapes[i][0] + PRODUCER_WARPS,
                              .num_stages = STAGES + 1,
                              .values = {shapes[i][1], slice_columns(layer, PANEL), 1, shapes[i][2]}};
        int64_t most_bytes = as_shared_bytes_for(target, variant.values[BLOCKS_PER_UNIT]);
        while (variant.num_stages > 1 && shared_bytes(layer, ON_HOPPER, &variant) > most_bytes) {
            variant.num_stages--;
        }
        int64_t registers =
            variant.values[COLUMNS] / 2 + variant.values[KEYS] * 3 / 4 + SPARE_HOPPER_REGISTERS;
        if (variant.num_stages >= STAGES && registers <= consumer_registers(&variant) &&
            (variant.values[KEYS] > 32 || head_of(layer) > 128)) {
            as_variants_add(out, variant);
        }
    }
}

static void recipe(const as_problem *problem, const as_variant *variant, const as_policy *policy,
                   as_recipe *out) {
    (void)policy;
    int flavor = variant->family->flavor;
    out->steps[out->step_count++] = (as_step){
        .entry = variant->family->name,
        .tiles = count_tiles(problem, tile_queries(flavor, variant), variant->values[COLUMNS]),
        .threads = 32 * variant->num_warps,
        .shared_bytes = flavor == ON_FMA ? 0 : (int32_t)shared_bytes(problem->layer, flavor, variant),
    };
    if (flavor != ON_FMA) {
        out->needs =
            (as_needs){problem->layer->attributes[AS_ATTENTION_ALIGNED] ? 16 : 0, AS_INDEX_32_TENSOR};
    }
}

/* Where a block loops over tiles, its producer loads the next while the consumers store the last. */
static void hopper_policies(const as_problem *problem, const as_variant *variant, as_policies *out) {
    int64_t resident = (int64_t)problem->target->units * variant->values[BLOCKS_PER_UNIT];
    as_policies_add(out, AS_MAX_GRID, 1);
    if (count_tiles(problem, tile_queries(ON_HOPPER, variant), variant->values[COLUMNS]) > resident) {
        as_policies_add(out, resident, 1);
    }
}

/*
 * A step of 128 keys, with heads of 128, on a multiprocessor of an H100. The figures are rounded from the
 * timings that `tests/bench/sequences/against_pytorch.py --variants 14` leaves in its plans; those of the
 * fallback are nominal.
 */
static const struct {
    double latency_us;
    double us_for_64_queries;
    double softmax_share; /* which does not depend on the heads */
} step_costs[] = {[ON_FMA] = {5, 20, 0.05}, [ON_MMA] = {1.7, 1.2, 0.15}, [ON_HOPPER] = {0.5, 0.6, 0.55}};
static const double measured_flops_per_us = 5.8e6;
static const double launch_us = 2;
static const double overhead_keys = 16; /* what each step costs besides its keys, as a number of them */

static double estimate_us(const as_problem *problem, const as_variant *variant, const as_policy *policy) {
    const as_target *target = problem->target;
    int flavor = variant->family->flavor;
    int64_t each = as_ceil_div(as_variant_recipe(problem, variant, policy).steps[0].tiles, target->units);
    double waves = (double)as_ceil_div(each, flavor == ON_FMA ? 2 : variant->values[BLOCKS_PER_UNIT]);
    double queries = (double)each * (double)tile_queries(flavor, variant);
    double steps = 1 + (double)as_ceil_div(problem->sizes[AS_ATTENTION_KEYS], variant->values[KEYS]);
    double widths = (double)(head_of(problem->layer) + variant->values[COLUMNS]) / 256;
    double share = step_costs[flavor].softmax_share;
    double step_us =
        (waves * step_costs[flavor].latency_us + queries / 64 * step_costs[flavor].us_for_64_queries) *
        (variant->values[KEYS] + overhead_keys) / (128 + overhead_keys) * (share + (1 - share) * widths);
    return launch_us +
           steps * step_us * measured_flops_per_us * target->units / target->flops_per_us[AS_PRECISION_F16];
}

const as_family as_family_attention = {
    .name = "attention",
    .kinds = {&as_attention_layer},
    .device = AS_DEVICE_CUDA,
    .role = AS_FAMILY_FALLBACK,
    .flavor = ON_FMA,
    .parameters = {"KEYS", "COLUMNS"},
    .variants = fma_variants,
    .recipe = recipe,
    .estimate_us = estimate_us,
};

const as_family as_family_attention_mma = {
    .name = "attention_mma",
    .kinds = {&as_attention_layer},
    .device = AS_DEVICE_CUDA,
    .flavor = ON_MMA,
    .parameters = {"KEYS", "COLUMNS", "ROW_BLOCKS", "BLOCKS_PER_UNIT"},
    .offers_long_indices = true,
    .variants = mma_variants,
    .recipe = recipe,
    .estimate_us = estimate_us,
};

const as_family as_family_attention_hopper = {
    .name = "attention_hopper",
    .kinds = {&as_attention_layer},
    .device = AS_DEVICE_CUDA,
    .flavor = ON_HOPPER,
    .parameters = {"KEYS", "COLUMNS", "ROW_BLOCKS", "BLOCKS_PER_UNIT"},
    .offers_long_indices = true,
    .variants = hopper_variants,
    .policies = hopper_policies,
    .recipe = recipe,
    .estimate_us = estimate_us,
};

static void cpu_variants(const as_layer *layer, const as_target *target, as_variants *out) {
    (void)layer;
    (void)target;
    as_variants_add(out, (as_variant){0});
}

static void cpu_policies(const as_problem *problem, const as_variant *variant, as_policies *out) {
    (void)variant;
    as_policies_add(out, 4 * (int64_t)problem->target->units, 1);
}

/* A thread's scratch holds the queries, their scores and their results, and a block of keys and of values. */
static void cpu_recipe(const as_problem *problem, const as_variant *variant, const as_policy *policy,
                       as_recipe *out) {
    (void)variant;
    (void)policy;
    int64_t row =
        head_of(problem->layer) + as_round_up(value_head_of(problem->layer), AS_CPU_ATTENTION_COLUMNS);
    int64_t floats = (AS_CPU_ATTENTION_QUERIES + AS_CPU_ATTENTION_KEYS) * row +
                     (int64_t)AS_CPU_ATTENTION_QUERIES * AS_CPU_ATTENTION_KEYS;
    out->steps[out->step_count++] = (as_step){
        .entry = "attention",
        .tiles = count_tiles(problem, AS_CPU_ATTENTION_QUERIES, AS_MAX_HEAD),
        .shared_bytes = (int32_t)(floats * (int64_t)sizeof(float)),
    };
}

static double cpu_estimate_us(const as_problem *problem, const as_variant *variant, const as_policy *policy) {
    const double slowdown = 2; /* the softmax takes about as long as the products */
    int64_t tiles = as_variant_recipe(problem, variant, policy).steps[0].tiles;
    return as_roofline_us(problem->target, AS_PRECISION_F32, 0,
                          slowdown * problem->layer->op->flops(problem->layer, problem->sizes), tiles, 1);
}

const as_family as_family_cpu_attention = {
    .name = "cpu_attention",
    .kinds = {&as_attention_layer},
    .device = AS_DEVICE_CPU,
    .role = AS_FAMILY_FALLBACK,
    .variants = cpu_variants,
    .policies = cpu_policies,
    .recipe = cpu_recipe,
    .estimate_us = cpu_estimate_us,
};
