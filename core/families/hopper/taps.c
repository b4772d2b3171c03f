#include "core/families/hopper/taps.h"

#include "core/base/integer.h"
#include "core/families/occupancy.h"

/* Two taps that are `period` apart read the same source pixels, shifted by column_shift() positions. */
static int64_t period(int64_t stride, int64_t dilation) {
    return stride / as_gcd(stride, dilation);
}

static int64_t column_shift(const as_geometry *g) {
    return g->dilation_w / as_gcd(g->stride_w, g->dilation_w);
}

static bool takes_but_for_alignment(const as_layer *layer, const as_target *target) {
    if (target->arch != 90 ||
        (layer->precision != AS_PRECISION_F16 && layer->precision != AS_PRECISION_BF16)) {
        return false;
    }
    as_geometry g = as_layer_geometry(layer);
    int64_t c = g.c / g.groups;
    int64_t k = g.k / g.groups;
    /* These bounds keep the kernels' counts of taps, input tiles and phases within 32 bits. */
    bool modest = g.r * g.s <= 1 << 12 && g.r * g.s * as_max(g.c, g.k) <= 1 << 22 &&
                  g.r * g.s * g.k * c < 1 << 30 && g.stride_h * g.stride_w <= 1 << 10;
    bool wide = g.groups == 1 || (c >= 16 && k >= 16);
    return g.layout == AS_NHWC && wide && modest;
}

bool as_hopper_takes(const as_layer *layer, const as_target *target) {
    as_geometry g = as_layer_geometry(layer);
    return takes_but_for_alignment(layer, target) && g.c / g.groups % 8 == 0 && g.k / g.groups % 8 == 0;
}

bool as_hopper_takes_packed(const as_layer *layer, const as_target *target) {
    as_geometry g = as_layer_geometry(layer);
    /* cp.async moves at least 4 aligned bytes. */
    return as_hopper_takes(layer, target) || (takes_but_for_alignment(layer, target) && as_conv_is_wide(&g) &&
                                              as_conv_alignment(layer, AS_OPERAND_A) >= 2);
}

as_taps as_hopper_taps(const as_geometry *g, int64_t shared_taps) {
    bool scatters = g->pass == AS_BACKWARD_DATA;
    int64_t column_period = period(g->stride_w, g->dilation_w);
    int64_t rows = scatters ? as_ceil_div(g->r, period(g->stride_h, g->dilation_h)) : g->r;
    int64_t classes = scatters ? 1 : as_min(column_period, g->s);
    return (as_taps){
        .shared_taps = shared_taps,
        .halo = (shared_taps - 1) * column_shift(g),
        .phases = scatters ? g->stride_h * g->stride_w : 1,
        .segments = rows * classes * as_ceil_div(as_ceil_div(g->s, column_period), shared_taps),
    };
}

int32_t as_hopper_shared_taps(const as_geometry *g, int64_t limit) {
    int64_t taps = as_ceil_div(g->s, period(g->stride_w, g->dilation_w));
    int64_t most = as_min(limit, AS_HOPPER_MAX_HALO / column_shift(g) + 1);
    return (int32_t)as_ceil_div(taps, as_ceil_div(taps, most));
}

bool as_hopper_gap_is_long(const as_geometry *g, int64_t shared_taps) {
    return g->r > 1 && (shared_taps - 1) * column_shift(g) > 6;
}

int64_t as_hopper_runs(int64_t lines, int64_t columns, int64_t halo, int64_t run) {
    return lines > 0 && columns > 0 ? as_ceil_div(lines * (columns + halo) - halo, run) : 0;
}

int64_t as_hopper_buffer_bytes(const as_target *target, int64_t blocks_per_unit) {
    return as_shared_bytes_for(target, blocks_per_unit) - AS_HOPPER_BARRIER_BYTES;
}

int32_t as_hopper_shared_bytes(const as_problem *problem, const as_policy *policy, int64_t buffer_bytes) {
    int64_t over_half = as_hopper_buffer_bytes(problem->target, 2) + 1024;
    bool apart = policy->grid_target <= problem->target->units && !problem->layer->per_item;
    return (int32_t)(as_max(buffer_bytes, apart ? over_half : 0) + AS_HOPPER_BARRIER_BYTES);
}

int32_t as_hopper_chunk(int64_t channels) {
    if (channels <= 16) {
        return 16;
    }
    return 4 * as_round_up(channels, 32) <= 3 * as_round_up(channels, 64) ? 32 : 64;
}
