#include "core/families/cpu/tiling.h"

#include "core/base/integer.h"

enum {
    LINE_FLOATS = 16
};

static as_cpu_axis axis_of(as_pass pass, int64_t x, int64_t y, int64_t filter, int64_t stride,
                           int64_t dilation, int64_t pad) {
    if (pass != AS_BACKWARD_DATA) {
        return (as_cpu_axis){x, y, 0, y, stride, -pad, filter, dilation, .phases = 1, .live = 1, .full = 1};
    }
    int64_t common = as_gcd(stride, dilation);
    as_cpu_axis axis = {
        y, x, .step = 1, .phases = stride, .dilation = dilation, .pad = pad, .reversed = true};
    axis.live = stride / common;
    axis.taps = as_ceil_div(filter, axis.live);
    axis.tap_step = dilation / common;
    axis.origin = -(axis.taps - 1) * axis.tap_step;
    axis.full = filter - (axis.taps - 1) * axis.live;
    axis.first = as_ceil_div(pad - (axis.live - 1) * dilation - (common - 1), stride);
    axis.positions = x > 0 ? as_floor_div(x - 1 + pad, stride) + 1 - axis.first : 0;
    return axis;
}

static bool is_pointwise(const as_cpu_axis *axis) {
    return axis->taps == 1 && axis->step == 1 && axis->phases == 1 && axis->origin == 0 && axis->pad == 0 &&
           axis->input == axis->output;
}

/* Where each output reads only its own pixel, all pixels that follow each other in memory are one row. */
static void join_rows(as_cpu_tiling *tiling) {
    if (is_pointwise(&tiling->y) && is_pointwise(&tiling->x)) {
        int64_t pixels = tiling->y.output * tiling->x.output;
        if (tiling->geometry.layout == AS_NHWC || pixels == 1) {
            tiling->geometry.layout = AS_NHWC; /* for one pixel the layouts are the same */
            pixels *= tiling->images;
            tiling->images = 1;
        }
        tiling->y.input = tiling->y.output = tiling->y.positions = 1;
        tiling->x.input = tiling->x.output = tiling->x.positions = pixels;
    }
}

/*
 * Cuts an axis into equal regions of at most `most` positions. Taps share planes, unless choose_planes()
 * undoes that.
 */
static void cut_axis(as_cpu_axis *axis, int64_t most, int64_t multiple) {
    int64_t positions = as_max(axis->positions, 1);
    axis->extent = as_ceil_div(positions, as_ceil_div(positions, most));
    if (axis->extent < positions) {
        axis->extent = as_min(as_round_up(axis->extent, multiple), most);
    }
    axis->regions = as_ceil_div(axis->positions, axis->extent);
    int64_t common = as_gcd(axis->step, axis->tap_step);
    axis->planes = as_min(axis->step / common, axis->taps);
    axis->shift = axis->tap_step / common;
    axis->pick = axis->step;
    axis->spread = 1;
    axis->length = axis->extent + (axis->taps - 1) / axis->planes * axis->shift;
}

/*
 * Gives each tap a plane of its own if that is cheaper than the halo that shared planes need. `waste` is the
 * cost of one element of halo, in units of copying one element.
 */
static void choose_planes(as_cpu_axis *axis, int64_t waste) {
    int64_t halo = axis->length - axis->extent;
    if (axis->planes * axis->length + halo * waste > axis->taps * axis->extent ||
        (waste > 0 && halo > axis->extent)) {
        axis->planes = axis->taps;
        axis->length = axis->extent;
    }
}

static void prefer_plain_copy(as_cpu_axis *axis) {
    int64_t reach = as_cpu_reach(axis);
    if (4 * reach <= 5 * axis->planes * axis->length && axis->extent > 1) {
        axis->planes = axis->pick = 1;
        axis->spread = axis->step;
        axis->shift = axis->tap_step;
        axis->length = reach;
    }
}

/* An odd number of cache lines, so that a column does not fall into a few sets of the cache. */
static int64_t odd_lines(int64_t floats) {
    return (as_ceil_div(floats, LINE_FLOATS) | 1) * LINE_FLOATS;
}

static void cut_regions(as_cpu_tiling *tiling, int64_t pixels) {
    as_cpu_axis *y = &tiling->y;
    as_cpu_axis *x = &tiling->x;
    /* Long rows copy fastest, but a region needs some height to pay for its halo rows. */
    int64_t halo = y->tap_step > 2 ? 0 : (y->taps - 1) * y->tap_step / y->step;
    int64_t height = as_clamp(as_min(1 + 2 * halo, y->positions), 1, as_clamp(pixels / 32, 1, 16));
    cut_axis(x, pixels / height, tiling->along_pixels ? tiling->lanes : 1);
    cut_axis(y, pixels / x->extent, 1);
    choose_planes(y, 0);
    /* Vectors along pixels run on through the halo of each row. A copy costs about 6 multiply-adds. */
    bool runs_on = tiling->along_pixels && tiling->geometry.pass != AS_BACKWARD_FILTER;
    int64_t products = tiling->output_block * y->phases * x->phases * y->taps * x->taps;
    choose_planes(x, runs_on ? 1 + products * y->extent / (6 * y->planes * y->length) : 0);
    if (!tiling->along_pixels) {
        prefer_plain_copy(y);
        prefer_plain_copy(x);
    }

    int64_t elements = y->planes * x->planes * y->length * x->length;
    int64_t channels = tiling->input_tile_channels;
    tiling->channel_pitch = !tiling->planar ? 1 : elements < 2 * LINE_FLOATS ? elements : odd_lines(elements);
    tiling->pixel_pitch = tiling->planar ? 1 : channels % 64 == 0 ? odd_lines(channels) : channels;
    if (tiling->depthwise) {
        tiling->pixel_pitch = as_round_up(tiling->pixel_pitch, tiling->lanes);
    }
    tiling->input_tile_floats =
        tiling->planar ? channels * tiling->channel_pitch : elements * tiling->pixel_pitch;
}

static void cut_channels(as_cpu_tiling *tiling, const as_variant *variant) {
    const as_geometry *g = &tiling->geometry;
    bool backward = g->pass == AS_BACKWARD_DATA;
    tiling->groups = tiling->depthwise ? 1 : g->groups;
    tiling->inputs = (backward ? g->k : g->c) / g->groups;
    tiling->outputs = (backward ? g->c : g->k) / tiling->groups;
    tiling->lanes = variant->values[AS_CPU_LANES];
    tiling->group_block = variant->values[AS_CPU_GROUPS];
    tiling->output_block = variant->values[AS_CPU_OUTPUTS];
    tiling->input_block = variant->values[AS_CPU_INPUTS];
    tiling->panel = variant->values[AS_CPU_PANEL];
    tiling->group_blocks = as_ceil_div(tiling->groups, tiling->group_block);
    tiling->output_blocks = as_ceil_div(tiling->outputs, tiling->output_block);
    tiling->input_blocks = as_ceil_div(tiling->inputs, tiling->input_block);
    tiling->input_tile_channels =
        tiling->depthwise ? tiling->output_block : tiling->group_block * tiling->input_block;
}

as_cpu_tiling as_cpu_tiling_of(const as_layer *layer, const as_variant *variant, const int64_t *sizes) {
    as_geometry g = as_layer_geometry(layer);
    const as_family *family = variant->family;
    as_cpu_tiling tiling = {
        .geometry = g,
        .y = axis_of(g.pass, sizes[AS_CONV_H], sizes[AS_CONV_P], g.r, g.stride_h, g.dilation_h, g.pad_top),
        .x = axis_of(g.pass, sizes[AS_CONV_W], sizes[AS_CONV_Q], g.s, g.stride_w, g.dilation_w, g.pad_left),
        .images = sizes[AS_CONV_N],
        .along_pixels = family->flavor == AS_CPU_ALONG_PIXELS,
        .depthwise = family->flavor == AS_CPU_ALONG_GROUPS,
    };
    join_rows(&tiling);
    tiling.planar = tiling.along_pixels || (tiling.geometry.layout == AS_NCHW && !tiling.depthwise);
    cut_channels(&tiling, variant);
    /* A region of one position fits, since the variants bound the channels times the taps. */
    int64_t pixels = variant->values[AS_CPU_PIXELS];
    do {
        cut_regions(&tiling, pixels);
        pixels = tiling.y.extent * tiling.x.extent * 2 / 3;
    } while (tiling.input_tile_floats > AS_CPU_INPUT_TILE_FLOATS && pixels > 0);
    return tiling;
}

int64_t as_cpu_column_step(const as_cpu_tiling *tiling) {
    const as_cpu_axis *y = &tiling->y;
    const as_cpu_axis *x = &tiling->x;
    if (!tiling->along_pixels || tiling->inputs * tiling->outputs * y->phases * x->phases > 1) {
        return 0;
    }
    int64_t step = y->shift == 1 ? y->planes * x->taps : 0;
    if (y->taps == 1) {
        step = tiling->lanes % x->shift == 0 ? x->planes * tiling->lanes / x->shift : 0;
    }
    return step < y->taps * x->taps ? step : 0;
}

int64_t as_cpu_padded_outputs(const as_cpu_tiling *tiling) {
    return tiling->along_pixels ? tiling->outputs : as_round_up(tiling->outputs, tiling->lanes);
}

static int64_t take(int64_t *end, int64_t words) {
    int64_t start = *end;
    *end += as_round_up(words, LINE_FLOATS) + LINE_FLOATS; /* a last vector may reach past what is used */
    return start;
}

as_cpu_scratch as_cpu_scratch_of(const as_cpu_tiling *tiling, const as_variant *variant) {
    const as_geometry *g = &tiling->geometry;
    int64_t pixels = variant->values[AS_CPU_PIXELS];
    int64_t outputs = tiling->along_pixels ? tiling->group_block * tiling->output_block
                                           : as_round_up(tiling->output_block, tiling->lanes);
    int64_t terms = tiling->input_block * tiling->y.taps * tiling->x.taps;
    as_cpu_scratch at = {0};
    at.input_tile = take(&at.end, AS_CPU_INPUT_TILE_FLOATS);
    if (g->pass == AS_BACKWARD_FILTER) {
        at.results = take(&at.end, outputs * terms);
        at.totals = take(&at.end, outputs * terms);
        at.spare = take(&at.end, outputs * (pixels + 2 * LINE_FLOATS));
    } else {
        int64_t plane = tiling->along_pixels ? 2 * pixels + 2 * LINE_FLOATS : pixels;
        at.results = take(&at.end, outputs * tiling->y.phases * tiling->x.phases * plane);
        at.spare = take(&at.end, tiling->x.phases * plane);
    }
    at.offsets = take(&at.end, 4 * terms);
    at.rows = take(&at.end, 2 * pixels); /* where they are in the input, and in the output */
    return at;
}
