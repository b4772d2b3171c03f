/* The filter gradient of thin layers: the host half of thin_filter_fma.cu and thin_filter_mma.cu. */
#include <math.h>

#include "core/base/integer.h"
#include "core/families/occupancy.h"
#include "core/families/thin/thin.h"
#include "core/ops/conv.h"

enum {
    SLAB_TARGETS = AS_THIN_OWN,
    SLAB_SOURCES,
    ROLES,
    TEAMS,
    SUMS,
    PATCH_PITCH,
    ROLE_TARGETS, /* thin_filter_fma */
    ROLE_LINES,
    ROLE_TAPS,
    TAP_TILES = ROLE_TARGETS, /* thin_filter_mma */
    VECTOR
};

enum {
    GATHERED_SUMS = 16,
    ADDING_THREADS = 512,
    MAX_FMA_REGISTERS = 168,
    MAX_MMA_SUMS = 80
};

extern const as_family as_family_thin_filter_mma;

static int64_t count_pixels(const as_variant *variant) {
    return (int64_t)variant->values[AS_THIN_ROWS] * variant->values[AS_THIN_COLUMNS];
}

static int64_t count_slabs(const as_thin *thin, const as_variant *variant) {
    return as_ceil_div(thin->targets, variant->values[SLAB_TARGETS]) *
           as_ceil_div(thin->sources, variant->values[SLAB_SOURCES]);
}

static int64_t input_tile_elements(const as_thin *thin, const as_variant *variant) {
    const int32_t *v = variant->values;
    return v[SLAB_SOURCES] * as_thin_slots(thin, v[AS_THIN_ROWS]) * v[PATCH_PITCH];
}

static int64_t shared_bytes(const as_thin *thin, const as_variant *variant, bool mma) {
    int64_t channels = variant->values[SLAB_TARGETS];
    int64_t pixels = count_pixels(variant);
    int64_t bytes = mma ? 2 : 4;
    int64_t padding_bytes = 16 * (mma && variant->values[VECTOR] > 1 ? pixels : channels);
    int64_t stage_bytes = (channels * pixels + input_tile_elements(thin, variant)) * bytes + padding_bytes;
    return as_max(variant->num_stages * stage_bytes, GATHERED_SUMS * variant->num_warps * 32 * 4);
}

/*
 * How many filter columns one thread of thin_filter_fma sums. thin_filter.cuh explains roles, teams and
 * slabs.
 */
static int64_t role_taps(const as_thin *thin) {
    return thin->across.taps <= 24 ? thin->across.taps : 12;
}

/* A variant for pieces of `rows` by `columns` cells, or of fewer rows if the window is high. */
static as_variant piece_variant(const as_thin *thin, int64_t warps, int64_t stages, int64_t rows,
                                int64_t columns, bool mma) {
    while (rows > 1 && as_thin_slots(thin, rows) > 32) {
        rows /= 2;
    }
    as_variant variant = as_thin_variant(thin, warps, stages, rows, columns);
    /*
     * The last role may reach past the filter. Its sums there are dropped, but it must read inside the input
     * tile.
     */
    int64_t spare_taps = mma ? 0 : as_round_up(thin->across.taps, role_taps(thin)) - thin->across.taps;
    int64_t spare_columns = as_ceil_div(spare_taps * thin->across.gap, thin->across.step);
    variant.values[PATCH_PITCH] =
        (int32_t)as_thin_input_tile_pitch(thin, columns + spare_columns, mma ? 2 : 4);
    return variant;
}

/* The 16-byte loads for one line of a role. */
static int64_t line_loads(const as_thin *thin, int64_t taps) {
    return as_min((3 * thin->across.step + (taps - 1) * thin->across.gap) / 4 + 1, 4 * taps);
}

/* The instructions that one thread spends on one piece. */
static double fma_instructions(const as_thin *thin, const as_variant *variant) {
    const int32_t *v = variant->values;
    int64_t iterations = as_ceil_div(count_pixels(variant) / 4, v[TEAMS]);
    int64_t loads = v[ROLE_TARGETS] + v[ROLE_LINES] * line_loads(thin, v[ROLE_TAPS]);
    int64_t copies = v[SLAB_TARGETS] * count_pixels(variant) + 2 * input_tile_elements(thin, variant);
    return (double)(iterations * (4 * v[SUMS] + 6 * loads + 12)) +
           6.0 * (double)copies / (variant->num_warps * 32) + 150;
}

static int64_t fma_registers(const as_thin *thin, const as_variant *variant) {
    const int32_t *v = variant->values;
    return v[SUMS] + 4 * v[ROLE_TARGETS] + 4 * as_min(line_loads(thin, v[ROLE_TAPS]), 6) + 28;
}

/* Completes a variant from the shape of its roles and slabs. False if a block cannot hold it. */
static bool set_roles(as_variant *variant, const as_thin *thin, int64_t targets, int64_t lines,
                      int64_t slabs) {
    int32_t *v = variant->values;
    int64_t threads = variant->num_warps * 32;
    int64_t taps = role_taps(thin);
    int64_t target_roles = as_ceil_div(thin->targets, slabs * targets);
    int64_t other_roles = target_roles * as_ceil_div(thin->across.taps, taps);
    int64_t most_sources = as_min(threads / other_roles * lines / thin->down.taps, 2 * AS_THIN_CHANNELS);
    if (most_sources < 1) {
        return false;
    }
    int64_t sources = as_ceil_div(thin->sources, as_ceil_div(thin->sources, most_sources));
    v[SLAB_TARGETS] = (int32_t)(target_roles * targets);
    v[SLAB_SOURCES] = (int32_t)sources;
    v[ROLES] = (int32_t)(other_roles * as_ceil_div(sources * thin->down.taps, lines));
    v[TEAMS] = (int32_t)as_min(threads / v[ROLES], count_pixels(variant) / 4);
    v[SUMS] = (int32_t)(targets * lines * taps);
    v[ROLE_TARGETS] = (int32_t)targets;
    v[ROLE_LINES] = (int32_t)lines;
    v[ROLE_TAPS] = (int32_t)taps;
    return fma_registers(thin, variant) <= as_min(MAX_FMA_REGISTERS, AS_UNIT_REGISTERS / threads);
}

/*
 * Searches the shapes of roles and slabs that leave room for `resident` blocks, and adds the variant that
 * takes the fewest instructions.
 */
static void add_fma(as_variants *out, const as_thin *thin, const as_target *target, as_variant variant,
                    int64_t resident) {
    as_variant best = variant;
    double least = INFINITY;
    int64_t fewest_slabs = as_ceil_div(thin->targets, 128);
    for (int64_t slabs = fewest_slabs; slabs <= 4 * fewest_slabs; slabs += fewest_slabs) {
        for (int64_t targets = as_min(thin->targets, 3); targets <= as_min(thin->targets, 9); targets++) {
            for (int64_t lines = 1; lines <= 9; lines++) {
                bool fits =
                    set_roles(&variant, thin, targets, lines, slabs) &&
                    fma_registers(thin, &variant) * variant.num_warps * 32 * resident <= AS_UNIT_REGISTERS &&
                    (shared_bytes(thin, &variant, false) + AS_RESERVED_SHARED_BYTES) * resident <=
                        target->shared_bytes;
                double cost =
                    fits ? (double)count_slabs(thin, &variant) * fma_instructions(thin, &variant) : least;
                best = cost < least ? variant : best;
                least = fmin(cost, least);
            }
        }
    }
    if (least < INFINITY && as_thin_slots(thin, best.values[AS_THIN_ROWS]) <= AS_THIN_MAX_SLOTS) {
        as_thin_add(out, best, target, fma_registers(thin, &best), shared_bytes(thin, &best, false));
    }
}

static void fma_variants(const as_layer *layer, const as_target *target, as_variants *out) {
    as_thin thin;
    if (!as_thin_describe(layer, &thin)) {
        return;
    }
    /* With few channels on both sides, a piece needs more pixels to be worth its barriers. */
    int64_t columns = thin.targets <= 2 ? 256 : thin.targets <= 16 ? 64 : 32;
    add_fma(out, &thin, target, piece_variant(&thin, 4, 1, 8, columns, false), 3);
    if (as_thin_suits_tensor_cores(&thin) && out->count > 0) {
        return;
    }
    add_fma(out, &thin, target, piece_variant(&thin, 4, 2, 4, columns, false), 3);
    add_fma(out, &thin, target, piece_variant(&thin, 8, 1, 4, 2 * columns, false), 2);
    add_fma(out, &thin, target, piece_variant(&thin, 12, 2, 8, columns, false), 1);
    if (thin.stacked || out->count == 0) {
        add_fma(out, &thin, target,
                piece_variant(&thin, 8, 1, 1, thin.stacked ? 8 * columns : columns, false), 1);
    }
}

/* Takes the widest slabs whose sums fit in the registers of a block. */
static void add_mma(as_variants *out, const as_thin *thin, const as_target *target, as_variant variant) {
    int32_t *v = variant.values;
    int64_t taps = thin->down.taps * thin->across.taps;
    int64_t all_tiles = as_ceil_div(thin->targets, 16);
    int64_t sources = as_clamp(384 / taps, 1, as_min(thin->sources, 2 * AS_THIN_CHANNELS));
    int64_t tap_tiles = as_ceil_div(sources * taps, 8);
    int64_t most_tiles = as_min(MAX_MMA_SUMS / 4 / as_ceil_div(tap_tiles, variant.num_warps), 4);
    if (most_tiles < 1 || as_thin_slots(thin, v[AS_THIN_ROWS]) > AS_THIN_MAX_SLOTS) {
        return;
    }
    int64_t target_tiles = as_ceil_div(all_tiles, as_ceil_div(all_tiles, most_tiles));
    int64_t team_warps = 1;
    while (team_warps < variant.num_warps &&
           as_ceil_div(tap_tiles, team_warps) > as_min(8, MAX_MMA_SUMS / 4 / target_tiles)) {
        team_warps *= 2;
    }
    v[SLAB_TARGETS] = (int32_t)(16 * target_tiles);
    v[SLAB_SOURCES] = (int32_t)sources;
    v[ROLES] = (int32_t)(32 * team_warps);
    v[TEAMS] = (int32_t)(variant.num_warps / team_warps);
    v[TAP_TILES] = (int32_t)as_ceil_div(tap_tiles, team_warps);
    v[SUMS] = (int32_t)(4 * target_tiles * v[TAP_TILES]);
    v[VECTOR] = as_thin_vector(thin, thin->targets, 8) == 8 ? 8 : 1;
    as_thin_add(out, variant, target, v[SUMS] + 48, shared_bytes(thin, &variant, true));
}

static void mma_variants(const as_layer *layer, const as_target *target, as_variants *out) {
    as_thin thin;
    if (!as_thin_describe(layer, &thin) || thin.element_bytes != 2) {
        return;
    }
    add_mma(out, &thin, target, piece_variant(&thin, 8, 2, 8, 32, true));
    add_mma(out, &thin, target, piece_variant(&thin, 4, 1, 8, 32, true));
    add_mma(out, &thin, target,
            thin.stacked ? piece_variant(&thin, 8, 1, 1, 256, true)
                         : piece_variant(&thin, 8, 1, 4, 64, true));
}

static int64_t count_pieces(const as_thin *thin, const as_problem *problem, const as_variant *variant) {
    int64_t length = as_thin_length(thin, problem, variant, thin->across.span / thin->across.step);
    return as_ceil_div(length, variant->values[AS_THIN_COLUMNS]);
}

/*
 * Offers the split that fills one wave. Small layers also get half of that, which leaves fewer parts to add
 * up.
 */
static void policies(const as_problem *problem, const as_variant *variant, as_policies *out) {
    as_thin thin = as_thin_of(problem->layer);
    int64_t blocks = (int64_t)problem->target->units * variant->values[AS_THIN_RESIDENT];
    int64_t pieces = count_pieces(&thin, problem, variant);
    int64_t split = as_clamp(blocks / count_slabs(&thin, variant), 1, as_max(pieces, 1));
    as_policies_add(out, AS_MAX_GRID, split);
    if (pieces < 4 * split) {
        as_policies_add(out, AS_MAX_GRID, split / 2);
    }
}

static void recipe(const as_problem *problem, const as_variant *variant, const as_policy *policy,
                   as_recipe *out) {
    as_thin thin = as_thin_of(problem->layer);
    bool mma = variant->family == &as_family_thin_filter_mma;
    int64_t slabs = count_slabs(&thin, variant);
    int64_t sums = slabs * variant->values[ROLES] * variant->values[SUMS];
    as_thin_step(out, variant, slabs * policy->split, shared_bytes(&thin, variant, mma),
                 mma ? variant->values[VECTOR] : 1);
    out->steps[out->step_count++] = (as_step){.entry = "thin_filter_add",
                                              .tiles = as_ceil_div(sums, 32),
                                              .threads = ADDING_THREADS,
                                              .shared_bytes = ADDING_THREADS * 4,
                                              .whole_grid = true};
    out->workspace_bytes = sums * policy->split * 4;
}

static double mma_instructions(const as_thin *thin, const as_variant *variant) {
    const int32_t *v = variant->values;
    int64_t iterations = as_ceil_div(count_pixels(variant) / 16, v[TEAMS]);
    int64_t copies = v[SLAB_TARGETS] * count_pixels(variant) / v[VECTOR] + input_tile_elements(thin, variant);
    return (double)(iterations * (2 * v[SUMS] + 16 * v[TAP_TILES] + v[SLAB_TARGETS])) +
           10.0 * (double)copies / (variant->num_warps * 32) + 150;
}

static double estimate_us(const as_problem *problem, const as_variant *variant, const as_policy *policy) {
    const double adding_us = 2.5;
    as_thin thin = as_thin_of(problem->layer);
    bool mma = variant->family == &as_family_thin_filter_mma;
    double pieces = (double)as_ceil_div(count_pieces(&thin, problem, variant), policy->split);
    double instructions = mma ? mma_instructions(&thin, variant) : fma_instructions(&thin, variant);
    bool overlapped = variant->num_stages > 1 && thin.element_bytes == 4;
    as_thin_work work = {
        .tiles = count_slabs(&thin, variant) * policy->split,
        .instructions = 0.8 * pieces * instructions + 8 * variant->values[SUMS],
        .waits = overlapped ? 1 : 2 * pieces,
        .traffic = 1.2,
    };
    return as_thin_estimate_us(problem, variant, policy, work) + adding_us;
}

#define SHARED_PARAMETERS                                                                                    \
    AS_THIN_PARAMETERS, "SLAB_TARGETS", "SLAB_SOURCES", "ROLES", "TEAMS", "SUMS", "PATCH_PITCH"

const as_family as_family_thin_filter_fma = {
    .name = "thin_filter_fma",
    .kinds = {&as_conv_backward_filter},
    .device = AS_DEVICE_CUDA,
    .parameters = {SHARED_PARAMETERS, "ROLE_TARGETS", "ROLE_LINES", "ROLE_TAPS"},
    .offers_long_indices = true,
    .variants = fma_variants,
    .policies = policies,
    .recipe = recipe,
    .estimate_us = estimate_us,
};

const as_family as_family_thin_filter_mma = {
    .name = "thin_filter_mma",
    .kinds = {&as_conv_backward_filter},
    .device = AS_DEVICE_CUDA,
    .parameters = {SHARED_PARAMETERS, "TAP_TILES", "VECTOR"},
    .offers_long_indices = true,
    .variants = mma_variants,
    .policies = policies,
    .recipe = recipe,
    .estimate_us = estimate_us,
};
