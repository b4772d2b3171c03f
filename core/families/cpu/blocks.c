#include "core/families/cpu/blocks.h"

#include <math.h>

#include "core/base/integer.h"

bool as_cpu_shape_of(const as_layer *layer, const as_target *target, as_cpu_shape *out) {
    as_geometry g = as_layer_geometry(layer);
    *out = (as_cpu_shape){
        g, as_clamp(target->arch / 32, 4, AS_CPU_MAX_LANES), g.c / g.groups, g.k / g.groups, g.r * g.s, 1};
    if (g.pass == AS_BACKWARD_DATA) {
        static const int64_t sizes[AS_CONV_SIZE_COUNT] = {0};
        static const as_family plainest = {.flavor = AS_CPU_ALONG_CHANNELS};
        as_variant variant = {.family = &plainest, .values = {4, 1, 1, 1, 1, 1}};
        as_cpu_tiling tiling = as_cpu_tiling_of(layer, &variant, sizes);
        out->inputs = tiling.inputs;
        out->outputs = tiling.outputs;
        out->taps = tiling.y.taps * tiling.x.taps;
        out->phases = g.stride_h * g.stride_w;
    }
    return out->taps <= AS_CPU_MAX_TAPS && out->phases <= AS_CPU_MAX_PHASES;
}

int64_t as_cpu_even_block(int64_t count, int64_t most, int64_t multiple) {
    int64_t blocks = as_ceil_div(count, as_max(most, multiple));
    return as_min(as_round_up(as_ceil_div(count, blocks), multiple), count);
}

/* With channels last, a tile should use whole cache lines of them. */
int64_t as_cpu_group_block(const as_cpu_shape *shape, int64_t pixels) {
    int64_t channels = shape->geometry.layout == AS_NHWC ? 16 : as_max(4096 / pixels, 1);
    int64_t groups = channels / as_max(shape->inputs, shape->outputs);
    groups = as_min(groups, (256 << 10) / (shape->outputs * shape->phases * pixels));
    return as_clamp(as_min(groups, 1024 / shape->taps / shape->inputs), 1, shape->geometry.groups);
}

int64_t as_cpu_channel_panel(const as_cpu_shape *shape, int64_t outputs) {
    int64_t vectors = as_ceil_div(outputs, shape->lanes);
    int64_t usual = AS_CPU_SUMS(shape->lanes) / AS_CPU_MAX_ROWS;
    return shape->lanes * (vectors % usual == 1 && vectors % 3 == 0 ? 3 : usual);
}

void as_cpu_add_variant(as_variants *out, const as_cpu_shape *shape, int64_t pixels, int64_t groups,
                        int64_t outputs, int64_t inputs, int64_t panel) {
    const int64_t most_results = 1 << 20;
    if (groups * inputs * shape->taps <= AS_CPU_INPUT_TILE_FLOATS / 2 &&
        groups * outputs * shape->phases * pixels <= most_results) {
        as_variants_add(out, (as_variant){.values = {(int32_t)shape->lanes, (int32_t)pixels, (int32_t)groups,
                                                     (int32_t)outputs, (int32_t)inputs, (int32_t)panel}});
    }
}

/*
 * A term takes as long as the slowest of three things: the multiply-adds' throughput, their latency, and the
 * loads. Unaligned loads count for more.
 */
double as_cpu_block_slots(const as_cpu_tiling *tiling, int64_t rows, int64_t vectors) {
    double loads = tiling->depthwise      ? (double)((rows + 1) * vectors)
                   : tiling->along_pixels ? (double)rows + 1.6 * (double)vectors
                                          : (double)(rows + vectors);
    return fmax(fmax((double)(rows * vectors), 8), loads + 1);
}

double as_cpu_copy_slots(const as_cpu_tiling *tiling, int64_t rows, int64_t length, bool transposes) {
    double vectors = (double)as_ceil_div(length, tiling->lanes);
    double row = length >= tiling->lanes ? vectors * (transposes ? 7 : 4) : (double)length * 2;
    return 100 + (double)rows * (row + (transposes ? 0 : 6));
}

double as_cpu_run_slots(const as_cpu_tiling *tiling, int64_t rows) {
    return tiling->x.regions > 1 ? 150 + 40 * (double)rows : tiling->y.regions > 1 ? 150 : 0;
}

double as_cpu_input_tile_slots(const as_cpu_tiling *tiling) {
    int64_t planes = tiling->y.planes * tiling->x.planes;
    int64_t channels = tiling->input_tile_channels;
    int64_t columns = tiling->x.length;
    if (tiling->geometry.layout == AS_NCHW && tiling->planar) {
        double copies =
            (double)planes * as_cpu_copy_slots(tiling, tiling->y.length, columns, tiling->x.pick > 1);
        return (double)channels * (copies + as_cpu_run_slots(tiling, tiling->y.planes * tiling->y.length));
    }
    if (tiling->geometry.layout == AS_NCHW) {
        return (double)channels * as_cpu_run_slots(tiling, tiling->y.planes * tiling->y.length) +
               (double)(planes * tiling->y.length) * as_cpu_copy_slots(tiling, columns, channels, true);
    }
    if (!tiling->planar && tiling->x.pick == 1 && tiling->pixel_pitch == tiling->groups * tiling->inputs) {
        return (double)(planes * tiling->y.length) * as_cpu_copy_slots(tiling, 1, columns * channels, false);
    }
    double row = !tiling->planar ? as_cpu_copy_slots(tiling, columns, channels, false)
                 : channels < 4  ? 2 * (double)(channels * columns)
                                 : as_cpu_copy_slots(tiling, channels, columns, true);
    return (double)(planes * tiling->y.length) * row;
}

double as_cpu_time_us(const as_problem *problem, const as_cpu_tiling *tiling, int64_t tiles,
                      double tile_slots) {
    const as_geometry *g = &tiling->geometry;
    const int64_t *sizes = problem->sizes;
    double x = (double)sizes[AS_CONV_H] * (double)sizes[AS_CONV_W] * (double)g->c;
    double y = (double)sizes[AS_CONV_P] * (double)sizes[AS_CONV_Q] * (double)g->k;
    double bytes =
        (problem->layer->dtypes[AS_OPERAND_A] == AS_F32 ? 4 : 2) * (double)sizes[AS_CONV_N] * (x + y);
    double flops = (double)tiles * (tile_slots + 600) * 2 * (double)tiling->lanes;
    return as_roofline_us(problem->target, AS_PRECISION_F32, bytes, flops, tiles, 1);
}
