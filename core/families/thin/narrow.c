/* From many channels to few: the host half of thin_narrow_fma.cu and thin_narrow_mma.cu. */
#include <assert.h>

#include "core/base/error.h"
#include "core/base/integer.h"
#include "core/families/thin/thin.h"
#include "core/ops/conv.h"

enum {
    HELD_CHANNELS = AS_THIN_OWN,
    SLICES,
    JOIN_ROWS,
    VECTOR,
    DEPTH,              /* thin_narrow_fma */
    HELD_PHASES = DEPTH /* thin_narrow_mma */
};

enum {
    MMA_DEPTH = 32,
    MANY_CHANNELS = 128, /* from here on, small images have too few pixels to keep a device busy */
    MAX_SUMS = 128,      /* in a thread's registers */
    MAX_PRODUCTS = 2600, /* in the body of a loop, which bounds the time to compile */
    PARTIAL_BYTES = 160, /* for each thread, where one row does not take more */
    FMA_WEIGHT_BYTES = 52 << 10,
    MMA_WEIGHT_BYTES = 88 << 10
};

static bool describe(const as_layer *layer, as_thin *thin) {
    return as_thin_describe(layer, thin) && thin->targets <= AS_THIN_CHANNELS && thin->across.step == 1 &&
           (thin->sources > 1 || thin->targets == 1);
}

static int64_t row_sums(const as_thin *thin) {
    return thin->across.taps * thin->targets;
}

/* The bytes of one source channel's weights for one phase. */
static int64_t channel_bytes(const as_thin *thin, bool mma) {
    return thin->down.max_taps *
           (mma ? as_round_up(row_sums(thin), 8) * 2 : as_round_up(row_sums(thin), 4) * 4);
}

static int64_t partial_row_bytes(const as_thin *thin, const as_variant *variant) {
    return row_sums(thin) * (variant->values[SLICES] * variant->values[AS_THIN_COLUMNS] + 4) * 4;
}

static int64_t weight_bytes(const as_thin *thin, const as_variant *variant, bool mma) {
    return channel_bytes(thin, mma) * variant->values[HELD_CHANNELS] *
           (mma ? variant->values[HELD_PHASES] : 1);
}

static int64_t shared_bytes(const as_thin *thin, const as_variant *variant, bool mma) {
    return weight_bytes(thin, variant, mma) + partial_row_bytes(thin, variant) * variant->values[JOIN_ROWS];
}

/*
 * Decides how many weights and partial sums shared memory holds, and adds the variant. It holds the weights
 * of all source channels if they fit, and else of a multiple of `granule`.
 */
static void add(as_variants *out, as_variant variant, const as_thin *thin, const as_target *target, bool mma,
                int64_t granule, int64_t registers) {
    int32_t *v = variant.values;
    int64_t channels = mma ? as_round_up(thin->sources, granule) : thin->sources;
    int64_t budget = as_min(mma ? MMA_WEIGHT_BYTES : FMA_WEIGHT_BYTES, target->shared_bytes / 2);
    int64_t room = budget / channel_bytes(thin, mma);
    if (mma) {
        v[HELD_PHASES] = (int32_t)(room >= channels * thin->down.phases ? thin->down.phases : 1);
    }
    v[HELD_CHANNELS] = (int32_t)(room >= channels ? channels : as_max(room / granule, 1) * granule);
    int64_t most_rows = as_max(PARTIAL_BYTES * variant.num_warps * 32 / partial_row_bytes(thin, &variant), 1);
    v[JOIN_ROWS] = (int32_t)as_ceil_div(v[AS_THIN_ROWS], as_ceil_div(v[AS_THIN_ROWS], most_rows));
    if (thin->across.span <= v[AS_THIN_COLUMNS] * 3 / 4) {
        as_thin_add(out, variant, target, registers, shared_bytes(thin, &variant, mma));
    }
}

/*
 * The channels in a step of the main loop: as many as keep it within `loads` loads, and in NHWC whole 32-byte
 * sectors where possible.
 */
static int64_t fma_depth(const as_thin *thin, int64_t rows, int64_t loads, int64_t slices) {
    int64_t most = as_min((thin->channels_last ? 32 : loads) / as_thin_slots(thin, rows),
                          MAX_PRODUCTS / (2 * rows * thin->down.max_taps * row_sums(thin)));
    int64_t depth = as_gcd(thin->sources / slices, 8);
    while (depth > as_max(most, 1)) {
        depth /= 2;
    }
    return depth;
}

static void add_fma(as_variants *out, const as_thin *thin, const as_target *target, int64_t rows,
                    int64_t loads, int64_t slices) {
    int64_t slots = as_thin_slots(thin, rows);
    int64_t products = rows * thin->down.max_taps * row_sums(thin);
    int64_t depth = fma_depth(thin, rows, loads, slices);
    assert(depth > 0);
    int64_t warps = thin->across.span > 16 || thin->sources == 1 || slices > 1 ? 8 : 4;
    /*
     * Where phases differ in their taps the loop branches, and two stages would wait for each other's loads.
     */
    bool branches = thin->down.max_taps * thin->down.phases != thin->down.taps;
    int64_t stages = branches || 2 * products > MAX_PRODUCTS ? 1 : as_gcd(thin->sources / depth / slices, 2);
    as_variant variant = as_thin_variant(thin, warps, stages, rows, warps * 32 / slices);
    variant.values[SLICES] = (int32_t)slices;
    variant.values[VECTOR] = (int32_t)as_thin_vector(thin, depth, 8);
    variant.values[DEPTH] = (int32_t)depth;
    if (products <= MAX_PRODUCTS && slots <= AS_THIN_MAX_SLOTS) {
        add(out, variant, thin, target, false, depth * stages * slices,
            rows * row_sums(thin) + 2 * depth * slots + (branches ? 36 : 24));
    }
}

/*
 * Each tile takes long, so a partly filled last wave costs much. Offering several strip heights lets the
 * tuner avoid one.
 */
static void fma_variants(const as_layer *layer, const as_target *target, as_variants *out) {
    as_thin thin;
    if (!describe(layer, &thin) || row_sums(&thin) > MAX_SUMS) {
        return;
    }
    int64_t rows = as_clamp(100 / row_sums(&thin), 1, thin.channels_last || thin.stacked ? 4 : 9);
    int64_t half = as_max(rows / 2, 1);
    add_fma(out, &thin, target, rows, 12, 1);
    if (as_thin_suits_tensor_cores(&thin)) {
        return;
    }
    add_fma(out, &thin, target, thin.stacked ? 1 : as_max(rows - 1, 1), 12, 1);
    add_fma(out, &thin, target, half, 24, 1);
    if (thin.sources >= MANY_CHANNELS && thin.sources % 8 == 0) {
        add_fma(out, &thin, target, half, 12, thin.across.span > 4 ? 4 : 8);
    }
}

static void add_mma(as_variants *out, const as_thin *thin, const as_target *target, int64_t rows,
                    int64_t warps, int64_t stages, int64_t slices) {
    int64_t vector = as_thin_vector(thin, thin->sources, 8) == 8 ? 8 : 1;
    int64_t slots = as_thin_slots(thin, rows);
    int64_t sums = rows * as_round_up(row_sums(thin), 8) / 2;
    stages = vector == 8 ? as_min(stages, as_ceil_div(thin->sources, MMA_DEPTH * slices)) : 1;
    warps = thin->across.span > 32 ? 16 : thin->across.span > 12 ? 8 : warps;
    as_variant variant = as_thin_variant(thin, warps, stages, rows, warps * 16 / slices);
    variant.values[SLICES] = (int32_t)slices;
    variant.values[VECTOR] = (int32_t)vector;
    if (slots <= 16) {
        add(out, variant, thin, target, true, MMA_DEPTH * slices, sums + 8 * slots * stages + 24);
    }
}

static void mma_variants(const as_layer *layer, const as_target *target, as_variants *out) {
    as_thin thin;
    if (!describe(layer, &thin) || thin.element_bytes != 2 || thin.sources < 8 ||
        row_sums(&thin) > 2 * MAX_SUMS) {
        return;
    }
    int64_t rows = as_clamp(128 / as_round_up(row_sums(&thin), 8), 1, 4);
    add_mma(out, &thin, target, rows, 4, 1, 1);
    add_mma(out, &thin, target, thin.stacked ? 1 : as_max(rows / 2, 1), 8, 2, 1);
    if (thin.sources >= MANY_CHANNELS) {
        add_mma(out, &thin, target, thin.stacked ? 1 : as_max(rows / 2, 1), 8, 2, 4);
    }
}

extern const as_family as_family_thin_narrow_mma;

static int64_t count_tiles(const as_thin *thin, const as_problem *problem, const as_variant *variant) {
    int64_t halo = thin->across.span;
    int64_t length = as_thin_length(thin, problem, variant, halo);
    return as_ceil_div(length, variant->values[AS_THIN_COLUMNS] - halo) * thin->down.phases;
}

static void recipe(const as_problem *problem, const as_variant *variant, const as_policy *policy,
                   as_recipe *out) {
    (void)policy;
    as_thin thin = as_thin_of(problem->layer);
    as_thin_step(out, variant, count_tiles(&thin, problem, variant),
                 shared_bytes(&thin, variant, variant->family == &as_family_thin_narrow_mma),
                 variant->values[VECTOR]);
}

static double estimate_us(const as_problem *problem, const as_variant *variant, const as_policy *policy) {
    as_thin thin = as_thin_of(problem->layer);
    const int32_t *v = variant->values;
    bool mma = variant->family == &as_family_thin_narrow_mma;
    double rows = v[AS_THIN_ROWS];
    double slots = (double)as_thin_slots(&thin, v[AS_THIN_ROWS]);
    double sums = (double)row_sums(&thin);
    double taps = (double)thin.down.taps / (double)thin.down.phases;
    double steps = (double)as_ceil_div(thin.sources, (int64_t)v[SLICES] * (mma ? MMA_DEPTH : v[DEPTH]));
    /* In NHWC each lane of an FMA warp reads another line. */
    double load = mma                  ? (v[VECTOR] == 8 ? 16 : 100)
                  : thin.channels_last ? 64.0 * v[DEPTH] / v[VECTOR]
                                       : 4 * v[DEPTH];
    double products = mma ? taps * (sums + 4) * (1.6 * rows + 1) : taps * sums * (rows + 0.6) * v[DEPTH];
    double held_bytes = (double)weight_bytes(&thin, variant, mma);
    double fill = held_bytes * (mma ? 5 : 1) / (variant->num_warps * 32);
    double refills = v[HELD_CHANNELS] < thin.sources ? (double)thin.sources / v[HELD_CHANNELS] : 0;
    as_thin_work work = {
        .tiles = count_tiles(&thin, problem, variant),
        .instructions = steps * (slots * load + products) + rows * sums * 5 + 200 + refills * fill,
        .fill_instructions = fill,
        .waits = steps / (mma ? variant->num_stages : 2) + 1,
        .traffic = 1 + 0.1 * slots / rows * (double)thin.down.phases,
    };
    return as_thin_estimate_us(problem, variant, policy, work);
}

const as_family as_family_thin_narrow_fma = {
    .name = "thin_narrow_fma",
    .kinds = {&as_conv_forward, &as_conv_backward_data},
    .device = AS_DEVICE_CUDA,
    .parameters = {AS_THIN_PARAMETERS, "HELD_CHANNELS", "SLICES", "JOIN_ROWS", "VECTOR", "DEPTH"},
    .offers_long_indices = true,
    .variants = fma_variants,
    .recipe = recipe,
    .estimate_us = estimate_us,
};

const as_family as_family_thin_narrow_mma = {
    .name = "thin_narrow_mma",
    .kinds = {&as_conv_forward, &as_conv_backward_data},
    .device = AS_DEVICE_CUDA,
    .parameters = {AS_THIN_PARAMETERS, "HELD_CHANNELS", "SLICES", "JOIN_ROWS", "VECTOR", "HELD_PHASES"},
    .offers_long_indices = true,
    .variants = mma_variants,
    .policies = as_thin_policies,
    .recipe = recipe,
    .estimate_us = estimate_us,
};
