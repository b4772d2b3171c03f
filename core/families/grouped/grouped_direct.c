/* Depthwise layers and small groups on the FMA units: grouped_direct.cu and grouped_filter.cu. */
#include "core/base/error.h"
#include "core/base/integer.h"
#include "core/families/grouped/tiling.h"
#include "core/families/occupancy.h"

enum {
    MAX_UNROLLED_PRODUCTS = 2800, /* bounds the time to compile, and the instruction cache's misses */
    MAX_THREAD_SUMS = 64,
    MAX_LIVE_WEIGHTS = 100,
    MAX_ROW_SOURCES = 96, /* floats of one source row in a thread's registers */
    MAX_PHASES = 64,
    MAX_THREADS = 512,
    MAX_THREAD_SHARED_BYTES = 768,
    ROOMY_SHARED_BYTES = 48 * 1024 /* for each stage */
};

/* The tile shapes to start from. A layer's filter, stride or channels may force smaller ones. */
typedef struct preset {
    int16_t register_tile[2], tile[2];
    int16_t channels; /* of a thread, in NHWC */
    int16_t threads, stages;
} preset;

/*
 * Images are often 7 times a power of two, and planes of any size from 7 by 7 up need a tile that they fill.
 */
static const preset plane_presets[] = {
    {{7, 4}, {28, 64}, 1, 128, 2}, {{7, 4}, {28, 64}, 1, 128, 1}, {{7, 4}, {28, 32}, 1, 128, 1},
    {{4, 4}, {16, 16}, 1, 128, 1}, {{4, 4}, {8, 8}, 1, 128, 1},
};
static const preset plane_row_presets[] = {
    {{1, 12}, {1, 384}, 1, 128, 2},
    {{1, 28}, {1, 896}, 1, 128, 1},
    {{1, 12}, {1, 96}, 1, 128, 1},
};
static const preset pixel_presets[] = {
    {{4, 7}, {8, 28}, 2, 128, 2}, {{4, 7}, {8, 28}, 2, 128, 1}, {{4, 4}, {8, 8}, 2, 128, 1},
    {{2, 4}, {8, 8}, 4, 128, 2},  {{2, 2}, {4, 8}, 4, 128, 1},
};
static const preset pixel_row_presets[] = {
    {{1, 32}, {1, 128}, 2, 128, 2},
    {{1, 16}, {1, 128}, 4, 128, 1},
    {{1, 4}, {1, 16}, 4, 128, 1},
};

/* The largest power of two that divides `value` and is at most `limit`. */
static int32_t power_dividing(int64_t value, int64_t limit) {
    int32_t power = 1;
    while (2 * power <= limit && value % (2 * power) == 0) {
        power *= 2;
    }
    return power;
}

static int64_t targets_of(const as_grouped_shape *shape) {
    return shape->thread_groups * shape->thread_targets;
}

static int64_t pairs_of(const as_grouped_shape *shape) {
    return targets_of(shape) * shape->thread_sources;
}

static int64_t area(const int32_t pair[2]) {
    return (int64_t)pair[0] * pair[1];
}

static int64_t phases_of(const as_grouped_layer *layer) {
    return (int64_t)layer->axes[0].up * layer->axes[1].up;
}

static int64_t filter_taps(const as_grouped_layer *layer) {
    return (int64_t)layer->axes[0].taps * layer->axes[1].taps;
}

/* How many threads it takes to cover a tile's channels for one register tile. */
static int64_t lanes_of(const as_grouped_layer *layer, const as_grouped_shape *shape) {
    int64_t lanes = (int64_t)shape->tile_groups * layer->group_targets / targets_of(shape);
    return layer->pass == AS_BACKWARD_FILTER ? lanes * (layer->group_sources / shape->thread_sources) : lanes;
}

static int64_t register_tiles_of(const as_grouped_shape *shape) {
    return area(shape->tile) / area(shape->register_tile);
}

/* The multiply-adds of a register tile with the unrolled taps. */
static int64_t products_of(const as_grouped_layer *layer, const as_grouped_shape *shape) {
    return area(shape->register_tile) / phases_of(layer) * area(shape->taps) * pairs_of(shape);
}

static void choose_channels(const as_grouped_layer *layer, const preset *wanted, as_grouped_shape *shape) {
    bool depthwise = layer->group_sources == 1 && layer->group_targets == 1;
    int64_t pairs = as_max(MAX_LIVE_WEIGHTS / filter_taps(layer), depthwise ? 2 : 4);
    int64_t width =
        as_min(depthwise ? wanted->channels : 4, as_min(pairs, MAX_THREAD_SUMS / phases_of(layer)));
    shape->thread_targets = power_dividing(layer->group_targets, width);
    bool wide_sources = layer->channels_last || layer->pass == AS_BACKWARD_FILTER;
    shape->thread_sources =
        power_dividing(layer->group_sources, wide_sources ? as_min(pairs / shape->thread_targets, 4) : 1);
    bool whole =
        shape->thread_targets == layer->group_targets && shape->thread_sources == layer->group_sources;
    int64_t spare = as_min(width / as_max(shape->thread_targets, shape->thread_sources),
                           pairs / (shape->thread_targets * shape->thread_sources));
    shape->thread_groups = power_dividing(layer->groups, layer->channels_last && whole ? spare : 1);
}

static void choose_register_tile(const as_grouped_layer *layer, const preset *wanted,
                                 as_grouped_shape *shape) {
    int32_t register_tile[2] = {wanted->register_tile[0], wanted->register_tile[1]};
    /* In NCHW, lanes that read four columns apart meet no bank conflicts. */
    if (!layer->channels_last) {
        register_tile[1] = (int32_t)as_max(register_tile[1] / layer->axes[1].down, 1);
    }
    int64_t most_sums = layer->pass == AS_BACKWARD_FILTER ? MAX_THREAD_SUMS / 2 : MAX_THREAD_SUMS;
    int64_t most_pixels = most_sums / targets_of(shape);
    while (area(register_tile) > most_pixels) {
        int axis = register_tile[0] > 1 ? 0 : 1;
        register_tile[axis] =
            axis == 1 && !layer->channels_last && register_tile[axis] > 4 ? 4 : (register_tile[axis] + 1) / 2;
    }
    for (int axis = 0; axis < 2; axis++) {
        shape->register_tile[axis] = (int32_t)as_round_up(register_tile[axis], layer->axes[axis].up);
        shape->tile[axis] = (int32_t)as_round_up(wanted->tile[axis], shape->register_tile[axis]);
    }
}

/* The taps whose sums, or weights, are in registers at once. */
static int64_t live_taps(const as_grouped_layer *layer, const as_grouped_shape *shape) {
    return layer->pass == AS_BACKWARD_FILTER
               ? area(shape->taps)
               : as_min(shape->taps[0], shape->register_tile[0] + 1) * shape->taps[1];
}

static bool taps_fit(const as_grouped_layer *layer, const as_grouped_shape *shape, int64_t most_products) {
    int64_t rows = as_grouped_span(&layer->axes[0], shape->register_tile[0], shape->taps[0]);
    int64_t columns = as_grouped_span(&layer->axes[1], shape->register_tile[1], shape->taps[1]);
    bool weights_fit = live_taps(layer, shape) * pairs_of(shape) <= MAX_LIVE_WEIGHTS;
    return weights_fit && as_max(rows, columns) <= MAX_ROW_SOURCES &&
           products_of(layer, shape) <= most_products;
}

/*
 * Unrolls all taps if they fit in registers and in the limit on code size. Otherwise it cuts them into equal
 * parts, rows before columns. False if no part fits.
 */
static bool choose_taps(const as_grouped_layer *layer, as_grouped_shape *shape) {
    shape->taps[0] = layer->axes[0].taps;
    shape->taps[1] = layer->axes[1].taps;
    if (taps_fit(layer, shape, MAX_UNROLLED_PRODUCTS)) {
        return true;
    }
    /* The last, shorter part of the taps is unrolled separately, which can double the code. */
    int64_t most_products = MAX_UNROLLED_PRODUCTS / (layer->pass == AS_BACKWARD_FILTER ? 1 : 2);
    for (int axis = 0; axis < 2; axis++) {
        const as_grouped_axis *along = &layer->axes[axis];
        for (int64_t parts = 2; shape->taps[axis] > along->up; parts += 1 + parts / 8) {
            int64_t taps = as_ceil_div(along->taps, parts);
            /* Parts of a multiple of four columns keep the reads of NCHW at 16 bytes. */
            int64_t multiple = axis == 1 && taps > 4 * along->up ? 4 * along->up : along->up;
            shape->taps[axis] = (int32_t)as_min(as_round_up(taps, multiple), along->taps);
            if (taps_fit(layer, shape, most_products)) {
                return true;
            }
        }
    }
    return false;
}

static int64_t threads_of(const as_grouped_layer *layer, const as_grouped_shape *shape, int64_t wanted) {
    int64_t lanes = lanes_of(layer, shape);
    int64_t workers = register_tiles_of(shape);
    while (layer->pass == AS_BACKWARD_FILTER && workers % 2 == 0 && lanes * workers > wanted * 3 / 2) {
        workers /= 2;
    }
    return as_round_up(lanes * workers, 32);
}

/* The size of Shared in the kernels. */
static int64_t shared_bytes_of(const as_grouped_layer *layer, const as_grouped_shape *shape, int64_t threads,
                               int64_t stages) {
    int64_t source =
        as_grouped_box_bytes(layer, (int64_t)shape->tile_groups * layer->group_sources, shape->box);
    int64_t target =
        as_grouped_box_bytes(layer, (int64_t)shape->tile_groups * layer->group_targets, shape->tile);
    if (layer->pass == AS_BACKWARD_FILTER) {
        return as_max(stages * (source + target), as_round_up(area(shape->taps) * (threads + 1) * 4, 16));
    }
    int64_t lane_weights = as_round_up(targets_of(shape) * layer->group_sources * filter_taps(layer), 4) | 4;
    return lanes_of(layer, shape) * lane_weights * 4 +
           stages * as_max(source, layer->channels_last ? 0 : target);
}

static as_grouped_block measure(const as_grouped_layer *layer, const preset *wanted,
                                as_grouped_shape *shape) {
    bool filter = layer->pass == AS_BACKWARD_FILTER;
    for (int axis = 0; axis < 2; axis++) {
        const as_grouped_axis *along = &layer->axes[axis];
        int64_t span = as_grouped_span(along, shape->tile[axis], filter ? shape->taps[axis] : along->taps);
        shape->box[axis] = (int32_t)as_min(span, INT32_MAX);
    }
    int64_t threads = threads_of(layer, shape, wanted->threads);

    int64_t row = as_grouped_span(&layer->axes[1], shape->register_tile[1], shape->taps[1]) *
                  shape->thread_groups * shape->thread_sources;
    int64_t registers = area(shape->register_tile) * targets_of(shape) +
                        live_taps(layer, shape) * pairs_of(shape) + as_min(row, 24) + 28;
    return (as_grouped_block){threads, as_min(registers, 248),
                              shared_bytes_of(layer, shape, threads, wanted->stages), wanted->stages};
}

static bool exceeds_block_limits(as_grouped_block block) {
    return block.threads > MAX_THREADS || block.threads * block.registers > AS_UNIT_REGISTERS;
}

/* The groups whose targets take so many bytes of a pixel. In NCHW, neighbouring groups share nothing. */
static int64_t groups_filling(const as_grouped_layer *layer, const as_grouped_shape *shape, int64_t bytes) {
    int64_t groups = layer->channels_last ? bytes / (layer->group_targets * layer->element_bytes) : 1;
    return as_max(groups, shape->thread_groups);
}

/*
 * Puts as many groups in a tile as it takes to give the preset's threads work. If the layer has too few, the
 * tile gets more pixels instead.
 */
static void choose_tile(const as_grouped_layer *layer, const preset *wanted, as_grouped_shape *shape) {
    shape->tile_groups = shape->thread_groups;
    int64_t steps = wanted->threads / (lanes_of(layer, shape) * register_tiles_of(shape));
    int64_t groups = as_max(steps * shape->thread_groups, groups_filling(layer, shape, 64));
    shape->tile_groups = as_grouped_tile_groups(layer, groups, shape->thread_groups);
    while (layer->channels_last && 2 * lanes_of(layer, shape) * register_tiles_of(shape) <= wanted->threads) {
        shape->tile[layer->one_row || shape->tile[0] >= shape->tile[1] ? 1 : 0] *= 2;
    }
}

/*
 * Shrinks the tile, first by groups and then by pixels, until several blocks fit on a multiprocessor, or
 * until shrinking would lose threads faster than it frees shared memory.
 */
static void shrink_tile(const as_grouped_layer *layer, const as_target *target, const preset *wanted,
                        as_grouped_shape *shape) {
    as_grouped_block block = measure(layer, wanted, shape);
    while (exceeds_block_limits(block) || block.shared_bytes > block.stages * ROOMY_SHARED_BYTES) {
        bool too_large = block.shared_bytes / block.stages > target->shared_bytes / 3;
        as_grouped_shape smaller = *shape;
        if (shape->tile_groups > groups_filling(layer, shape, too_large ? 32 : 64)) {
            smaller.tile_groups = as_grouped_tile_groups(layer, shape->tile_groups / 2, shape->thread_groups);
        } else if (!as_grouped_halve_tile(&smaller)) {
            break;
        }
        as_grouped_block less = measure(layer, wanted, &smaller);
        bool fits = !exceeds_block_limits(block) && block.shared_bytes <= target->shared_bytes;
        bool sparser = 5 * less.threads * block.shared_bytes < 4 * block.threads * less.shared_bytes;
        if (fits && (sparser || block.threads <= 64)) {
            break;
        }
        *shape = smaller;
        block = less;
    }
}

/*
 * If weights or a halo take so much shared memory that few threads would be resident, this halves the
 * register tiles' height, which doubles the threads that share that memory.
 */
static as_grouped_block spread_register_tiles(const as_grouped_layer *layer, const preset *wanted,
                                              as_grouped_shape *shape) {
    as_grouped_block block = measure(layer, wanted, shape);
    while (block.shared_bytes > block.threads * MAX_THREAD_SHARED_BYTES && 2 * block.threads <= MAX_THREADS &&
           shape->register_tile[0] % (2 * layer->axes[0].up) == 0 &&
           area(shape->register_tile) * targets_of(shape) >= 32 && layer->pass != AS_BACKWARD_FILTER) {
        shape->register_tile[0] /= 2;
        block = measure(layer, wanted, shape);
    }
    return block;
}

static void add_presets(const as_grouped_layer *layer, const as_target *target, const preset *presets,
                        size_t count, as_variants *out) {
    for (size_t i = 0; i < count; i++) {
        as_grouped_shape shape = {0};
        choose_channels(layer, &presets[i], &shape);
        choose_register_tile(layer, &presets[i], &shape);
        if (choose_taps(layer, &shape)) {
            choose_tile(layer, &presets[i], &shape);
            shrink_tile(layer, target, &presets[i], &shape);
            as_grouped_block block = spread_register_tiles(layer, &presets[i], &shape);
            as_grouped_add_variant(layer, target, shape, block, out);
        }
    }
}

static void add_variants(const as_layer *conv, const as_target *target, bool filter, as_variants *out) {
    as_grouped_layer layer;
    if (!as_grouped_layer_from(conv, &layer) || (layer.pass == AS_BACKWARD_FILTER) != filter ||
        phases_of(&layer) > MAX_PHASES) {
        return;
    }
    if (layer.channels_last && layer.one_row) {
        add_presets(&layer, target, pixel_row_presets, AS_COUNT(pixel_row_presets), out);
    } else if (layer.channels_last) {
        add_presets(&layer, target, pixel_presets, AS_COUNT(pixel_presets), out);
    } else if (layer.one_row) {
        add_presets(&layer, target, plane_row_presets, AS_COUNT(plane_row_presets), out);
    } else {
        /* In NCHW the preset with two stages pays only in the backward-filter pass, which writes little. */
        size_t first = filter ? 0 : 1;
        add_presets(&layer, target, plane_presets + first, AS_COUNT(plane_presets) - first, out);
    }
}

static void direct_variants(const as_layer *layer, const as_target *target, as_variants *out) {
    add_variants(layer, target, false, out);
}

static void filter_variants(const as_layer *layer, const as_target *target, as_variants *out) {
    add_variants(layer, target, true, out);
    as_grouped_add_atomic_variant(layer, out);
}

static void recipe(const as_problem *problem, const as_variant *variant, const as_policy *policy,
                   as_recipe *out) {
    as_grouped_work work = as_grouped_work_of(problem, variant);
    as_grouped_recipe(problem, variant, policy,
                      shared_bytes_of(&work.layer, &work.shape, variant->num_warps * 32, variant->num_stages),
                      out);
}

static double estimate_us(const as_problem *problem, const as_variant *variant, const as_policy *policy) {
    as_grouped_work work = as_grouped_work_of(problem, variant);
    const as_grouped_layer *layer = &work.layer;
    const as_grouped_shape *shape = &work.shape;
    double sources = (double)(as_grouped_span(&layer->axes[0], shape->register_tile[0], shape->taps[0]) *
                              as_grouped_span(&layer->axes[1], shape->register_tile[1], shape->taps[1]));
    double conversions =
        layer->channels_last && layer->element_bytes == 2 ? shape->thread_groups * shape->thread_sources : 0;
    double step = (double)products_of(layer, shape) + sources * (1 + conversions);
    double steps = 1;
    if (layer->pass != AS_BACKWARD_FILTER) {
        step += (double)(area(shape->taps) * pairs_of(shape)) / 4;
        steps = (double)(filter_taps(layer) * layer->group_sources) /
                (double)(area(shape->taps) * shape->thread_sources);
    }
    double lane = steps * step + 2 * (double)(area(shape->register_tile) * targets_of(shape));
    return as_grouped_estimate_us(problem, variant, policy, lane * (double)lanes_of(layer, shape));
}

const as_family as_family_grouped_direct =
    AS_GROUPED_FAMILY("grouped_direct", direct_variants, recipe, estimate_us);
const as_family as_family_grouped_filter =
    AS_GROUPED_FAMILY("grouped_filter", filter_variants, recipe, estimate_us);
