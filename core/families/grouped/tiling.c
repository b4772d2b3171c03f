#include "core/families/grouped/tiling.h"

#include <math.h>
#include <string.h>

#include "core/base/dtype.h"
#include "core/base/error.h"
#include "core/base/integer.h"
#include "core/families/occupancy.h"
#include "core/ops/conv.h"

enum {
    SUM_THREADS = 256, /* these two as in grouped_parts.cuh */
    SUM_BATCH = 32,
    SECTOR_BYTES = 32,
    MAX_RESIDENT_THREADS = 1536,
    /* A float sum of more terms than this loses too much. */
    MAX_SUM_TERMS = 4096
};

_Static_assert(sizeof(as_grouped_shape) == sizeof(((as_variant *)0)->values), "a field for each parameter");

static as_grouped_axis axis_from(as_pass pass, int64_t taps, int64_t stride, int64_t dilation, int64_t pad,
                                 bool gathers) {
    bool transposed = pass == AS_BACKWARD_DATA;
    int64_t up = transposed ? stride : 1;
    int64_t before = transposed ? (taps - 1) * dilation - pad : pad;
    int64_t lattice = gathers && stride == 1 && taps > 1 ? dilation : 1;
    return (as_grouped_axis){
        .taps = (int32_t)taps,
        .down = (int32_t)(stride / up),
        .up = (int32_t)up,
        .gap = (int32_t)(dilation / lattice),
        .lattice = (int32_t)lattice,
        .shift = (int32_t)(before - as_floor_div(before, up) * up),
    };
}

bool as_grouped_layer_from(const as_layer *layer, as_grouped_layer *out) {
    as_geometry g = as_layer_geometry(layer);
    bool transposed = g.pass == AS_BACKWARD_DATA;
    int target_rows = transposed ? AS_CONV_H : AS_CONV_P;
    *out = (as_grouped_layer){
        .pass = g.pass,
        .channels_last = g.layout == AS_NHWC,
        .one_row = layer->fixed[target_rows] == 1,
        .element_bytes = (int32_t)as_dtype_bytes(as_precision_dtype(layer->precision)),
        .groups = (int32_t)g.groups,
        .group_sources = (int32_t)((transposed ? g.k : g.c) / g.groups),
        .group_targets = (int32_t)((transposed ? g.c : g.k) / g.groups),
        /*
         * In NCHW a tile never skips columns to undo a dilation, since its accesses would not be coalesced.
         */
        .axes = {axis_from(g.pass, g.r, g.stride_h, g.dilation_h, g.pad_top, true),
                 axis_from(g.pass, g.s, g.stride_w, g.dilation_w, g.pad_left, g.layout == AS_NHWC)},
    };
    bool grouped = g.groups > 1 || g.c * g.k == 1;
    return grouped && as_max(g.c, g.k) / g.groups <= AS_GROUPED_MAX_WIDTH &&
           g.k * (g.c / g.groups) * g.r * g.s < AS_NARROW_ELEMENTS;
}

as_grouped_shape as_grouped_shape_of(const as_variant *variant) {
    as_grouped_shape shape;
    memcpy(&shape, variant->values, sizeof shape);
    return shape;
}

int64_t as_grouped_span(const as_grouped_axis *axis, int64_t positions, int64_t taps) {
    return ((positions - 1) * axis->down + (taps - 1) * axis->gap - axis->shift) / axis->up + 1;
}

int64_t as_grouped_box_bytes(const as_grouped_layer *layer, int64_t channels, const int32_t pixels[2]) {
    /* A box that is clamped here is still far too large to fit, and the products below cannot overflow. */
    int64_t rows = as_min(pixels[0], 1 << 18);
    int64_t columns = as_min(pixels[1], 1 << 18);
    if (layer->channels_last) {
        return as_round_up(rows * columns * channels * layer->element_bytes, 16);
    }
    return channels * (rows * as_round_up(columns, 4) | 4) * (int64_t)sizeof(float);
}

bool as_grouped_halve_tile(as_grouped_shape *shape) {
    int32_t rows = shape->tile[0] / shape->register_tile[0];
    int32_t columns = shape->tile[1] / shape->register_tile[1];
    int axis = rows > 1 && (columns == 1 || 2 * shape->tile[0] > shape->tile[1]) ? 0 : 1;
    shape->tile[axis] = ((axis == 0 ? rows : columns) + 1) / 2 * shape->register_tile[axis];
    return rows * columns > 1;
}

int32_t as_grouped_tile_groups(const as_grouped_layer *layer, int64_t wanted, int32_t step) {
    int64_t group_bytes = as_min(layer->group_sources, layer->group_targets) * layer->element_bytes;
    int32_t best = step;
    double best_score = 0;
    for (int32_t count = step; count <= as_min(as_round_up(layer->groups, step), wanted * 3 / 2);
         count += step) {
        double score = (double)layer->groups / (double)as_round_up(layer->groups, count);
        score *=
            1 - 0.3 * (double)(as_max(count, wanted) - as_min(count, wanted)) / (double)as_max(count, wanted);
        if (layer->channels_last && count < layer->groups && count * group_bytes % SECTOR_BYTES != 0) {
            score *= count * group_bytes % 16 == 0 ? 0.8 : 0.5;
        }
        if (score > best_score) {
            best = count;
            best_score = score;
        }
    }
    return best;
}

void as_grouped_add_variant(const as_grouped_layer *layer, const as_target *target, as_grouped_shape shape,
                            as_grouped_block block, as_variants *out) {
    int64_t warps = as_ceil_div(block.threads, 32);
    if (warps > 32 || warps * 32 * block.registers > AS_UNIT_REGISTERS ||
        block.shared_bytes > target->shared_bytes) {
        return;
    }
    int64_t by_shared = as_blocks_by_shared(target, block.shared_bytes);
    int64_t by_registers = as_blocks_by_registers(warps * 32, block.registers);
    int64_t by_threads = MAX_RESIDENT_THREADS / (warps * 32);
    shape.resident = (int32_t)as_clamp(as_min(by_shared, as_min(by_registers, by_threads)), 1, 16);
    shape.lattice[0] = layer->axes[0].lattice;
    shape.lattice[1] = layer->axes[1].lattice;
    as_variant variant = {.num_warps = (int32_t)warps, .num_stages = (int32_t)block.stages};
    memcpy(variant.values, &shape, sizeof shape);
    as_variants_add(out, variant);
}

void as_grouped_add_atomic_variant(const as_layer *layer, as_variants *out) {
    if (as_layer_geometry(layer).pass == AS_BACKWARD_FILTER && layer->allow_unrepeatable && out->count > 0) {
        as_variant variant = out->items[0];
        variant.values[offsetof(as_grouped_shape, atomic) / sizeof(int32_t)] = 1;
        as_variants_add(out, variant);
    }
}

/* How many tiles of `size` positions cover a length, if each takes every lattice-th position. */
static int64_t pieces(int64_t length, int64_t size, int64_t lattice) {
    return length / (size * lattice) * lattice + as_min(length % (size * lattice), lattice);
}

as_grouped_work as_grouped_work_of(const as_problem *problem, const as_variant *variant) {
    as_grouped_work work = {.shape = as_grouped_shape_of(variant), .tap_parts = 1};
    (void)as_grouped_layer_from(problem->layer, &work.layer);
    const as_grouped_layer *layer = &work.layer;
    const int64_t *sizes = problem->sizes;
    const int64_t *source = sizes + (layer->pass == AS_BACKWARD_DATA ? AS_CONV_P : AS_CONV_H);
    const int64_t *target = sizes + (layer->pass == AS_BACKWARD_DATA ? AS_CONV_H : AS_CONV_P);
    work.group_tiles = as_max(as_ceil_div(layer->groups, work.shape.tile_groups), 1);
    work.column_tiles = pieces(target[1], work.shape.tile[1], work.shape.lattice[1]);
    work.pixel_tiles = sizes[AS_CONV_N];
    work.register_tiles = (double)sizes[AS_CONV_N];
    work.filter_elements = (int64_t)layer->groups * layer->group_sources * layer->group_targets;
    for (int axis = 0; axis < 2; axis++) {
        work.pixel_tiles *= pieces(target[axis], work.shape.tile[axis], work.shape.lattice[axis]);
        work.register_tiles *=
            (double)pieces(target[axis], work.shape.register_tile[axis], work.shape.lattice[axis]);
        work.filter_elements *= layer->axes[axis].taps;
        if (layer->pass == AS_BACKWARD_FILTER) {
            work.tap_parts *= as_ceil_div(layer->axes[axis].taps, work.shape.taps[axis]);
        }
    }
    double group_elements = (double)source[0] * (double)source[1] * layer->group_sources +
                            (double)target[0] * (double)target[1] * layer->group_targets;
    work.tensor_bytes = (double)sizes[AS_CONV_N] * layer->groups * group_elements * layer->element_bytes;
    return work;
}

void as_grouped_policies(const as_problem *problem, const as_variant *variant, as_policies *out) {
    as_grouped_work work = as_grouped_work_of(problem, variant);
    int64_t wave = (int64_t)problem->target->units * work.shape.resident;
    if (work.layer.pass != AS_BACKWARD_FILTER) {
        as_policies_add(out, variant->num_stages > 1 ? wave : AS_MAX_GRID, 1);
        if (work.pixel_tiles * work.group_tiles > 4 * wave) {
            as_policies_add(out, variant->num_stages > 1 ? 2 * wave : wave, 1);
        }
        return;
    }
    int64_t tiles = as_max(work.pixel_tiles, 1);
    int64_t most_tiles_in_part = as_max(1, MAX_SUM_TERMS / work.shape.tile[0] * 16 / work.shape.tile[1]);
    const int64_t unit_blocks[] = {work.shape.resident, (work.shape.resident + 1) / 2,
                                   2 * work.shape.resident};
    for (size_t i = 0; i < AS_COUNT(unit_blocks); i++) {
        int64_t parts =
            as_max(1, problem->target->units * unit_blocks[i] / (work.group_tiles * work.tap_parts));
        as_policies_add(out, AS_MAX_GRID,
                        as_ceil_div(tiles, as_min(as_ceil_div(tiles, parts), most_tiles_in_part)));
    }
}

/* A grid that is a multiple of the group tiles keeps each block with its groups, and so with its weights. */
static int64_t blocks_of(const as_grouped_work *work, const as_policy *policy) {
    if (work->layer.pass == AS_BACKWARD_FILTER) {
        return work->group_tiles * work->tap_parts * policy->split;
    }
    return work->group_tiles * as_min(work->pixel_tiles, as_max(policy->grid_target / work->group_tiles, 1));
}

void as_grouped_recipe(const as_problem *problem, const as_variant *variant, const as_policy *policy,
                       int64_t shared_bytes, as_recipe *out) {
    as_grouped_work work = as_grouped_work_of(problem, variant);
    bool splits = work.layer.pass == AS_BACKWARD_FILTER;
    out->needs = (as_needs){.alignment_bytes = work.layer.channels_last ? 16 : 0, .index = AS_INDEX_32_IMAGE};
    out->steps[out->step_count++] = (as_step){
        .entry = variant->family->name,
        .tiles = blocks_of(&work, policy),
        .threads = variant->num_warps * 32,
        .shared_bytes = (int32_t)shared_bytes,
    };
    if (splits) {
        out->steps[out->step_count++] = (as_step){
            .entry = "grouped_sum_parts",
            .tiles = as_ceil_div(work.filter_elements,
                                 work.shape.atomic || policy->split <= SUM_BATCH ? SUM_THREADS : 32),
            .threads = SUM_THREADS};
        int64_t filter_bytes = work.filter_elements * (int64_t)sizeof(float);
        out->workspace_bytes = work.shape.atomic ? 0 : policy->split * filter_bytes;
        out->counter_bytes = work.shape.atomic ? filter_bytes : 0;
    }
}

static double box_elements(const as_grouped_work *work) {
    const as_grouped_shape *shape = &work->shape;
    return shape->tile_groups * ((double)shape->box[0] * shape->box[1] * work->layer.group_sources +
                                 (double)shape->tile[0] * shape->tile[1] * work->layer.group_targets);
}

/*
 * The layer's memory traffic, scaled up by its inefficiencies, so that dividing by the nominal bandwidth
 * gives the time.
 */
static double effective_bytes(const as_grouped_work *work, double tiles, bool loops) {
    const as_grouped_layer *layer = &work->layer;
    /* Halos come from the cache, and boxes that hang over the border keep fewer bytes in flight. */
    double box_bytes = tiles * box_elements(work) * layer->element_bytes;
    double bytes = 0.85 * work->tensor_bytes + 0.2 * fmax(box_bytes, work->tensor_bytes);
    /*
     * Short runs waste requests, and in NCHW they also share their first and last sectors with other tiles.
     */
    double run = layer->channels_last ? work->shape.tile_groups * layer->group_targets : work->shape.tile[1];
    double runs_in_sector = SECTOR_BYTES / (run * layer->element_bytes);
    if (layer->channels_last ? work->group_tiles > 1 : work->column_tiles > 1) {
        bytes *= 1 + (layer->channels_last ? 0.2 : 0.5) * runs_in_sector * fmin(runs_in_sector, 1);
    }
    /* Persistent blocks drift apart in time, and then no longer write neighbouring cache lines together. */
    return loops && layer->pass != AS_BACKWARD_FILTER ? 1.06 * bytes : bytes;
}

static double sum_parts_us(const as_target *target, const as_grouped_work *work, const as_policy *policy) {
    const double part_us = 0.01;
    double bytes = 3 * sizeof(float) * (double)policy->split * (double)work->filter_elements;
    return 2 + part_us * (double)policy->split + bytes / target->bytes_per_us;
}

double as_grouped_estimate_us(const as_problem *problem, const as_variant *variant, const as_policy *policy,
                              double register_tile_instructions) {
    const double tile_latency_us = 1;
    const double thread_weight_us = 0.08;
    const double thread_instruction_us = 0.0006;
    as_grouped_work work = as_grouped_work_of(problem, variant);
    const as_grouped_layer *layer = &work.layer;
    double threads = 32.0 * variant->num_warps;
    double jobs = (double)(work.group_tiles * work.tap_parts);
    double tiles = jobs * (double)work.pixel_tiles;
    int64_t blocks = blocks_of(&work, policy);
    double at_once = (double)as_clamp(blocks, 1, (int64_t)problem->target->units * work.shape.resident);

    /*
     * Each block reads this many weights or, in the backward-filter pass, reduces this many sums over its
     * threads.
     */
    double weights = (double)work.filter_elements / jobs;
    /*
     * Moving the boxes costs a few instructions for each access, and every thread works out its addresses
     * again for each tile.
     */
    double accesses = box_elements(&work) * (layer->channels_last ? layer->element_bytes / 16.0 : 1);
    double instructions = jobs * work.register_tiles * register_tile_instructions +
                          tiles * (6 * accesses + 200 * threads) + (double)blocks * 20 * weights;
    /* A multiprocessor needs about eight warps to issue all the time. */
    double warps = at_once * variant->num_warps / fmin(at_once, problem->target->units);
    double issue_efficiency = 0.85 * fmin(1, 0.5 + 0.0625 * warps);
    double us = as_roofline_us(problem->target, AS_PRECISION_F32,
                               effective_bytes(&work, tiles, (double)blocks < tiles),
                               2 * instructions / issue_efficiency, blocks, work.shape.resident);
    /* A persistent block with one stage has no loads in flight while it multiplies. */
    bool stalls = variant->num_stages == 1 && (double)blocks < tiles;
    us = fmax(stalls ? 1.06 * us : us, 2 + tiles / at_once * tile_latency_us);
    if (layer->pass == AS_BACKWARD_FILTER) {
        return us + sum_parts_us(problem->target, &work, policy);
    }
    /* Constant weights cost half, since they are read while the previous layer is still finishing. */
    bool constant = problem->layer->constant_operands >> AS_OPERAND_B & 1;
    us += (constant ? 0.5 : 1) * thread_weight_us * weights / threads;
    /*
     * No loads overlap the arithmetic of the last tile, so its latency counts in full. That favours small
     * register tiles in small layers.
     */
    double register_tiles = (double)work.shape.tile[0] * work.shape.tile[1] /
                            (work.shape.register_tile[0] * work.shape.register_tile[1]);
    return us + thread_instruction_us * register_tiles * register_tile_instructions / threads;
}
