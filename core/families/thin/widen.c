/* From few channels to many: the host half of thin_widen_fma.cu and thin_widen_mma.cu. */
#include "core/base/integer.h"
#include "core/families/thin/thin.h"
#include "core/ops/conv.h"

enum {
    CHANNEL_BLOCK = AS_THIN_OWN,
    HELD_BLOCKS,
    VECTOR,
    UNROLL,             /* thin_widen_fma */
    WARP_ROWS = UNROLL, /* thin_widen_mma */
    PATCH_PITCH
};

enum {
    MAX_PRODUCTS = 1600, /* in the body of a loop, which bounds the time to compile */
    MAX_READS = 40,      /* of the source, that a thread has under way at once */
    FMA_WEIGHT_BYTES = 40 << 10,
    MMA_WEIGHT_BYTES = 72 << 10,
    MMA_INPUT_TILE_BYTES = 80 << 10
};

static int64_t window_taps(const as_thin *thin) {
    return thin->sources * thin->down.taps * thin->across.taps;
}

static int64_t count_slabs(const as_thin *thin, const as_variant *variant) {
    return as_ceil_div(thin->targets, (int64_t)variant->values[CHANNEL_BLOCK] * variant->values[HELD_BLOCKS]);
}

/* Cuts the target's channels into equal slabs of at most `most` blocks. */
static void set_blocks(as_variant *variant, const as_thin *thin, int64_t block, int64_t most) {
    int64_t blocks = as_ceil_div(thin->targets, block);
    variant->values[CHANNEL_BLOCK] = (int32_t)block;
    variant->values[HELD_BLOCKS] = (int32_t)as_ceil_div(blocks, as_ceil_div(blocks, as_max(most, 1)));
}

static int64_t fma_shared_bytes(const as_thin *thin, const as_variant *variant) {
    return as_round_up(window_taps(thin) * variant->values[CHANNEL_BLOCK] * variant->values[HELD_BLOCKS] * 4,
                       16);
}

/* The block of channels, of at most `most`, that wastes least on padding and on reading the source again. */
static int64_t fma_block(int64_t channels, int64_t most) {
    int64_t best = as_min(channels, 4);
    for (int64_t block = 8; block <= most; block += 4) {
        if (as_ceil_div(channels, block) * (block + 3) <= as_ceil_div(channels, best) * (best + 3)) {
            best = block;
        }
    }
    return best;
}

static void add_fma(as_variants *out, const as_thin *thin, const as_target *target, int64_t rows,
                    int64_t most_channels, int64_t most_blocks) {
    while (rows > 1 && (as_thin_slots(thin, rows) > 32 || rows * thin->down.max_taps * 4 > MAX_PRODUCTS)) {
        rows /= 2;
    }
    int64_t slots = as_thin_slots(thin, rows);
    int64_t block =
        fma_block(thin->targets, as_min(most_channels, MAX_PRODUCTS / (rows * thin->down.max_taps)));
    int64_t products = rows * thin->down.max_taps * block;
    int64_t unroll =
        as_clamp(as_min(MAX_PRODUCTS / 2 / products, MAX_READS / slots), 1, thin->across.max_taps);
    as_variant variant = as_thin_variant(thin, 4, 0, rows, 128);
    set_blocks(&variant, thin, block,
               as_min(most_blocks, FMA_WEIGHT_BYTES / (window_taps(thin) * block * 4)));
    variant.values[VECTOR] = (int32_t)as_thin_vector(thin, thin->targets, block);
    variant.values[UNROLL] = (int32_t)unroll;
    /*
     * With a tall strip, more resident warps hide memory latency better than more registers for addresses
     * would.
     */
    int64_t spare_registers = rows > 8 ? 24 : 44;
    if (slots <= AS_THIN_MAX_SLOTS) {
        as_thin_add(out, variant, target, rows * block + slots * as_min(unroll, 2) + spare_registers,
                    fma_shared_bytes(thin, &variant));
    }
}

static void fma_variants(const as_layer *layer, const as_target *target, as_variants *out) {
    as_thin thin;
    if (!as_thin_describe(layer, &thin)) {
        return;
    }
    if (thin.sources > AS_THIN_CHANNELS && thin.across.step == 1) {
        add_fma(out, &thin, target, 8, 12, 1); /* for windows that are too wide for thin_narrow_fma */
        return;
    }
    add_fma(out, &thin, target, 4, 16, 8);
    if (as_thin_suits_tensor_cores(&thin)) {
        return;
    }
    /*
     * With one or two target channels, index arithmetic is half of a thread's work on a strip of 8 rows, so
     * 16 rows are offered too. That pays only if the loads of two source columns can still be in flight at
     * once.
     */
    if (thin.targets <= 2 && 2 * as_thin_slots(&thin, 16) <= MAX_READS) {
        add_fma(out, &thin, target, 16, 2, 1);
    }
    add_fma(out, &thin, target, 8, 8, 1);
    add_fma(out, &thin, target, 4, 32, 1);
    add_fma(out, &thin, target, thin.stacked ? 1 : 2, 32, 1);
}

static int64_t mma_block_bytes(const as_thin *thin, int64_t block) {
    return as_round_up(window_taps(thin), 16) * block * 2;
}

static int64_t mma_shared_bytes(const as_thin *thin, const as_variant *variant) {
    const int32_t *v = variant->values;
    int64_t table_bytes = as_round_up(window_taps(thin), 16) * 4;
    int64_t input_tile_bytes = thin->sources * as_thin_slots(thin, v[AS_THIN_ROWS]) * v[PATCH_PITCH] * 2;
    return mma_block_bytes(thin, v[CHANNEL_BLOCK]) * v[HELD_BLOCKS] + table_bytes + input_tile_bytes;
}

static int64_t mma_block(const as_thin *thin) {
    int64_t block = thin->targets <= 16 ? as_round_up(thin->targets, 8) : 32;
    int64_t blocks = as_ceil_div(thin->targets, block);
    /* Wider blocks gather the source less often, and fill whole lines of the target at once. */
    int64_t wide = block * (blocks % 2 == 0 ? 2 : blocks % 3 == 0 ? 3 : 1);
    return mma_block_bytes(thin, wide) <= MMA_WEIGHT_BYTES ? wide : block;
}

static void add_mma(as_variants *out, const as_thin *thin, const as_target *target, int64_t warps,
                    int64_t rows, int64_t columns, int64_t most_blocks) {
    int64_t block = mma_block(thin);
    int64_t slot_bytes = thin->sources * as_thin_input_tile_pitch(thin, columns, 2) * 2;
    while (rows > 1 && as_thin_slots(thin, rows) > as_min(32, MMA_INPUT_TILE_BYTES / slot_bytes)) {
        rows /= 2;
    }
    int64_t warp_rows = as_clamp(rows * columns / 16 / warps, 1, block <= 16 ? 4 : 2);
    as_variant variant = as_thin_variant(thin, warps, 0, rows, columns);
    set_blocks(&variant, thin, block, as_min(most_blocks, MMA_WEIGHT_BYTES / mma_block_bytes(thin, block)));
    variant.values[VECTOR] = (int32_t)as_thin_vector(thin, thin->targets, block / 4);
    variant.values[WARP_ROWS] = (int32_t)warp_rows;
    variant.values[PATCH_PITCH] = (int32_t)as_thin_input_tile_pitch(thin, columns, 2);
    if (as_thin_slots(thin, rows) <= AS_THIN_MAX_SLOTS) {
        as_thin_add(out, variant, target, as_max(warp_rows * block / 2 + 32, 80),
                    mma_shared_bytes(thin, &variant));
    }
}

static void mma_variants(const as_layer *layer, const as_target *target, as_variants *out) {
    as_thin thin;
    if (!as_thin_describe(layer, &thin) || thin.element_bytes != 2 ||
        thin.down.phases * thin.across.phases > 1 ||
        (thin.sources > AS_THIN_CHANNELS && thin.across.step == 1)) {
        return;
    }
    add_mma(out, &thin, target, 8, thin.stacked ? 1 : 8, 128, 8);
    add_mma(out, &thin, target, 8, 8, 64, 8);
    add_mma(out, &thin, target, 4, thin.stacked ? 1 : 4, 64, 1);
}

extern const as_family as_family_thin_widen_mma;

static int64_t count_tiles(const as_thin *thin, const as_problem *problem, const as_variant *variant) {
    int64_t halo = variant->family == &as_family_thin_widen_mma ? thin->across.span / thin->across.step : 0;
    int64_t pieces =
        as_ceil_div(as_thin_length(thin, problem, variant, halo), variant->values[AS_THIN_COLUMNS]);
    return pieces * thin->down.phases * thin->across.phases * count_slabs(thin, variant);
}

static void recipe(const as_problem *problem, const as_variant *variant, const as_policy *policy,
                   as_recipe *out) {
    (void)policy;
    as_thin thin = as_thin_of(problem->layer);
    bool mma = variant->family == &as_family_thin_widen_mma;
    as_thin_step(out, variant, count_tiles(&thin, problem, variant),
                 mma ? mma_shared_bytes(&thin, variant) : fma_shared_bytes(&thin, variant),
                 variant->values[VECTOR]);
}

static double fma_estimate_us(const as_problem *problem, const as_variant *variant, const as_policy *policy) {
    as_thin thin = as_thin_of(problem->layer);
    const int32_t *v = variant->values;
    double rows = v[AS_THIN_ROWS];
    double taps = (double)window_taps(&thin) / (double)(thin.down.phases * thin.across.phases);
    double columns = (double)(thin.sources * thin.across.max_taps);
    double lines = (double)as_min(thin.across.step * (thin.channels_last ? thin.sources : 1), 32);
    double loads = columns * (double)as_thin_slots(&thin, v[AS_THIN_ROWS]) * (3 + 2 * lines);
    double store = thin.channels_last ? 3 + (double)as_min(thin.targets, 64) / v[VECTOR] : 3;
    as_thin_work work = {
        .tiles = count_tiles(&thin, problem, variant),
        .instructions =
            v[HELD_BLOCKS] * (loads + v[CHANNEL_BLOCK] * (taps * (rows + 0.6) + rows * store)) + 100,
        .fill_instructions = (double)fma_shared_bytes(&thin, variant) / 64,
        .waits = (double)thin.sources,
        .traffic =
            (1.15 + 0.05 * (double)as_min(count_slabs(&thin, variant) - 1, 8)) * (double)thin.across.phases,
    };
    return as_thin_estimate_us(problem, variant, policy, work);
}

static double mma_estimate_us(const as_problem *problem, const as_variant *variant, const as_policy *policy) {
    as_thin thin = as_thin_of(problem->layer);
    const int32_t *v = variant->values;
    double threads = variant->num_warps * 32;
    double fragments = v[AS_THIN_ROWS] * v[AS_THIN_COLUMNS] * v[HELD_BLOCKS] * 2 / threads;
    double steps = (double)as_ceil_div(window_taps(&thin), 16);
    double input_tile =
        (double)(thin.sources * as_thin_slots(&thin, v[AS_THIN_ROWS]) * v[PATCH_PITCH]) / threads;
    double store = v[CHANNEL_BLOCK] * (1 + 8.0 / v[VECTOR]);
    as_thin_work work = {
        .tiles = count_tiles(&thin, problem, variant),
        .instructions = fragments * (steps * (32 + v[CHANNEL_BLOCK]) + store) + 10 * input_tile + 100,
        .fill_instructions = (double)mma_block_bytes(&thin, v[CHANNEL_BLOCK]) * v[HELD_BLOCKS] * 4 / threads,
        .waits = 1 + input_tile / 48,
        .traffic = thin.channels_last ? 1.15 : 3, /* in NCHW a store fills half a sector */
    };
    return as_thin_estimate_us(problem, variant, policy, work);
}

const as_family as_family_thin_widen_fma = {
    .name = "thin_widen_fma",
    .kinds = {&as_conv_forward, &as_conv_backward_data},
    .device = AS_DEVICE_CUDA,
    .parameters = {AS_THIN_PARAMETERS, "CHANNEL_BLOCK", "HELD_BLOCKS", "VECTOR", "UNROLL"},
    .offers_long_indices = true,
    .variants = fma_variants,
    .policies = as_thin_policies,
    .recipe = recipe,
    .estimate_us = fma_estimate_us,
};

const as_family as_family_thin_widen_mma = {
    .name = "thin_widen_mma",
    .kinds = {&as_conv_forward, &as_conv_backward_data},
    .device = AS_DEVICE_CUDA,
    .parameters = {AS_THIN_PARAMETERS, "CHANNEL_BLOCK", "HELD_BLOCKS", "VECTOR", "WARP_ROWS", "PATCH_PITCH"},
    .offers_long_indices = true,
    .variants = mma_variants,
    .policies = as_thin_policies,
    .recipe = recipe,
    .estimate_us = mma_estimate_us,
};
