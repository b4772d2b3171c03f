#include "native/cpu/conv/input_tile.h"

#include <string.h>

#include "core/base/integer.h"

as_image_view as_image_view_of(const void *data, as_dtype dtype, as_layout layout, int64_t channels,
                               int64_t rows, int64_t columns) {
    int64_t image = channels * rows * columns;
    if (layout == AS_NHWC) {
        return (as_image_view){data, dtype, true, rows, columns, image, 1, columns * channels, channels};
    }
    return (as_image_view){data, dtype, false, rows, columns, image, rows * columns, columns, 1};
}

as_region as_region_at(const as_cpu_tiling *tiling, int64_t index) {
    const as_cpu_axis *y = &tiling->y;
    const as_cpu_axis *x = &tiling->x;
    int64_t left = index % x->regions * x->extent;
    int64_t top = index / x->regions % y->regions * y->extent;
    return (as_region){index / x->regions / y->regions, y->first + top, x->first + left,
                       as_min(y->extent, y->positions - top), as_min(x->extent, x->positions - left)};
}

int64_t as_pixel_vectors(const as_cpu_tiling *tiling, const as_region *region) {
    return as_ceil_div((region->height - 1) * tiling->x.length + region->width, tiling->lanes);
}

as_image_view as_operand_image(const as_cpu_call *call, as_operand operand, as_layout layout,
                               int64_t channels, int64_t rows, int64_t columns) {
    as_slice slice = call->layer->slices[operand];
    as_dtype dtype = call->layer->dtypes[operand];
    const void *data =
        slice.start ? as_cpu_element(call->operands[operand], dtype, slice.start) : call->operands[operand];
    return as_image_view_of(data, dtype, layout, as_slice_pitch(slice, channels), rows, columns);
}

/* Pixels that are a large power of two apart would fall into a few sets of the caches. */
static bool may_be_skipped(const as_cpu_tiling *tiling, const as_image_view *input) {
    const int64_t conflicting_pitch = 512;
    return !tiling->planar && tiling->geometry.pass == AS_FORWARD && input->channels_last &&
           input->dtype == AS_F32 && input->column_step % conflicting_pitch != 0 &&
           (!tiling->depthwise || tiling->outputs % tiling->lanes == 0) &&
           (double)as_cpu_reach(&tiling->y) * (double)input->row_step +
                   (double)as_cpu_reach(&tiling->x) * (double)input->column_step <
               INT32_MAX;
}

static void clear_tile(const as_input_tile *input_tile) {
    memset(input_tile->floats, 0,
           (size_t)(input_tile->tiling->input_tile_floats + AS_CPU_MAX_LANES) * sizeof(float));
}

as_input_tile as_input_tile_new(const as_cpu_call *call, const as_cpu_tiling *tiling, float *floats,
                                as_prefetcher *prefetcher) {
    const as_geometry *g = &tiling->geometry;
    as_image_view input =
        as_operand_image(call, AS_OPERAND_A, g->layout, g->pass == AS_BACKWARD_DATA ? g->k : g->c,
                         tiling->y.input, tiling->x.input);
    as_input_tile tile = {tiling, as_simd_best(), input, floats, prefetcher, may_be_skipped(tiling, &input),
                          {-1}};
    if (tiling->depthwise && tiling->outputs % tiling->lanes != 0) {
        clear_tile(&tile); /* the last vector's spare lanes are multiplied too, and subnormal ones are slow */
    }
    return tile;
}

static int64_t first_read(const as_cpu_axis *axis, int64_t position) {
    return position * axis->step + axis->origin;
}

/* Of `count` positions from `position` on, those whose taps all lie in the input. */
static as_inside inner_positions(const as_cpu_axis *axis, int64_t position, int64_t count) {
    return as_clip(first_read(axis, position), axis->step, count,
                   axis->input - (axis->taps - 1) * axis->tap_step);
}

as_region as_input_inner_part(const as_input_tile *input_tile, const as_region *region) {
    as_inside rows = inner_positions(&input_tile->tiling->y, region->y, region->height);
    as_inside columns = inner_positions(&input_tile->tiling->x, region->x, region->width);
    if (!input_tile->may_be_skipped || rows.count <= 0 || columns.count <= 0) {
        return (as_region){0};
    }
    return (as_region){region->image, region->y + rows.skip, region->x + columns.skip, rows.count,
                       columns.count};
}

const float *as_input_in_place(const as_input_tile *input_tile, const as_region *region) {
    const as_cpu_tiling *t = input_tile->tiling;
    const as_image_view *input = &input_tile->input;
    return (const float *)input->data + region->image * input->image_step +
           first_read(&t->y, region->y) * input->row_step + first_read(&t->x, region->x) * input->column_step;
}

void as_input_list_terms(const as_input_tile *input_tile, int32_t *to) {
    const as_cpu_tiling *t = input_tile->tiling;
    for (int64_t channel = 0; channel < t->input_block && input_tile->may_be_skipped; channel++) {
        for (int64_t u = 0; u < t->y.taps; u++) {
            for (int64_t v = 0; v < t->x.taps; v++) {
                *to++ = (int32_t)(channel + u * t->y.tap_step * input_tile->input.row_step +
                                  v * t->x.tap_step * input_tile->input.column_step);
            }
        }
    }
}

void as_input_list_pixels(const as_input_tile *input_tile, const as_region *region, int32_t *to) {
    const as_cpu_tiling *t = input_tile->tiling;
    input_tile->simd->list_places(to, (as_steps){region->height, t->y.step * input_tile->input.row_step},
                                  (as_steps){region->width, t->x.step * input_tile->input.column_step});
}

/* How much of a plane's length `count` positions read. Planar tiles are always filled whole. */
static int64_t used_length(const as_cpu_tiling *t, const as_cpu_axis *axis, int64_t count) {
    return t->planar ? axis->length : axis->length - (axis->extent - count) * axis->spread;
}

static as_inside plane_inputs(const as_cpu_axis *axis, int64_t position, int64_t plane, int64_t length) {
    return as_clip(first_read(axis, position) + plane * axis->tap_step, axis->pick, length, axis->input);
}

static void clear_pixels(const as_cpu_tiling *t, float *line, int64_t first, int64_t end) {
    if (first < end) {
        memset(line + first * t->pixel_pitch, 0, (size_t)((end - first) * t->pixel_pitch) * sizeof *line);
    }
}

/* Where the channels come last, the padding is a few long runs, which are zeroed for each region. */
static void clear_padding(const as_input_tile *input_tile, const as_region *region) {
    const as_cpu_tiling *t = input_tile->tiling;
    int64_t height = used_length(t, &t->y, region->height);
    int64_t width = used_length(t, &t->x, region->width);
    for (int64_t plane = 0; plane < t->y.planes * t->x.planes; plane++) {
        as_inside rows = plane_inputs(&t->y, region->y, plane / t->x.planes, height);
        as_inside columns = plane_inputs(&t->x, region->x, plane % t->x.planes, width);
        for (int64_t row = 0; row < height; row++) {
            float *line = input_tile->floats + (plane * t->y.length + row) * t->x.length * t->pixel_pitch;
            bool is_copied = row >= rows.skip && row < rows.skip + rows.count && columns.count > 0;
            clear_pixels(t, line, 0, is_copied ? columns.skip : width);
            clear_pixels(t, line, is_copied ? columns.skip + columns.count : width, width);
        }
    }
}

/*
 * The copies never write the padding, so a planar tile needs zeroing only when the padding differs from the
 * last region's.
 */
static void clear_margins(as_input_tile *input_tile, const as_region *region) {
    const as_cpu_axis *axes[2] = {&input_tile->tiling->y, &input_tile->tiling->x};
    int64_t margins[4];
    for (int i = 0; i < 2; i++) {
        int64_t first = first_read(axes[i], i ? region->x : region->y);
        margins[i] = as_max(-first, 0);
        margins[2 + i] = as_max(first + as_cpu_reach(axes[i]) - axes[i]->input, 0);
    }
    bool inner = (margins[0] | margins[1] | margins[2] | margins[3]) == 0 && input_tile->margins[0] >= 0;
    if (!inner && memcmp(margins, input_tile->margins, sizeof margins) != 0) {
        clear_tile(input_tile);
    }
    memcpy(input_tile->margins, margins, sizeof margins);
}

static void fill_plane(const as_input_tile *input_tile, float *to, int64_t offset, as_steps channels,
                       as_steps rows, as_steps columns) {
    const as_cpu_tiling *t = input_tile->tiling;
    const as_image_view *input = &input_tile->input;
    int64_t row_pitch = t->x.length * t->pixel_pitch;
    bool by_channel = t->planar && (!input->channels_last || channels.count < 4);
    as_steps outer = by_channel ? channels : rows;
    for (int64_t i = 0; i < outer.count; i++) {
        const void *from = as_cpu_element(input->data, input->dtype, offset + i * outer.step);
        if (by_channel) {
            input_tile->simd->gather(to + i * t->channel_pitch, row_pitch, from, input->dtype, rows, columns);
        } else if (t->planar) {
            input_tile->simd->gather(to + i * row_pitch, t->channel_pitch, from, input->dtype, channels,
                                     columns);
        } else {
            input_tile->simd->gather(to + i * row_pitch, t->pixel_pitch, from, input->dtype, columns,
                                     channels);
        }
    }
}

/*
 * With a stride of 2, one pass over the input fills both planes. Returns false if the rows are not of that
 * kind.
 */
static bool unzip_planes(const as_input_tile *input_tile, float *to, int64_t offset, int64_t first_column,
                         as_steps channels, as_steps rows) {
    const as_cpu_tiling *t = input_tile->tiling;
    const as_image_view *input = &input_tile->input;
    as_inside columns = as_clip(first_column, 1, 2 * t->x.length, t->x.input);
    if (t->x.planes != 2 || t->x.pick != 2 || t->x.tap_step != 1 || !t->planar || input->column_step != 1 ||
        columns.count < 2 * t->lanes) {
        return false;
    }
    for (int64_t channel = 0; channel < channels.count; channel++) {
        float *planes[2];
        for (int i = 0; i < 2; i++) {
            planes[i] = to + channel * t->channel_pitch + (columns.skip + i) % 2 * t->y.length * t->x.length +
                        (columns.skip + i) / 2;
        }
        int64_t first = offset + channel * channels.step + columns.start;
        input_tile->simd->unzip(planes, t->x.length, as_cpu_element(input->data, input->dtype, first),
                                input->dtype, rows, columns.count, input_tile->prefetcher);
    }
    return true;
}

/* Fills the planes that take the same rows. */
static void fill_planes(const as_input_tile *input_tile, float *to, int64_t offset, const as_region *region,
                        as_steps channels, as_steps rows) {
    const as_cpu_tiling *t = input_tile->tiling;
    const as_cpu_axis *x = &t->x;
    int64_t column_step = input_tile->input.column_step;
    if (unzip_planes(input_tile, to, offset, first_read(x, region->x), channels, rows)) {
        return;
    }
    for (int64_t plane = 0; plane < x->planes; plane++) {
        as_inside columns = plane_inputs(x, region->x, plane, used_length(t, x, region->width));
        if (columns.count > 0) {
            fill_plane(input_tile, to + (plane * t->y.length * x->length + columns.skip) * t->pixel_pitch,
                       offset + columns.start * column_step, channels, rows,
                       (as_steps){columns.count, x->pick * column_step});
        }
    }
}

/* Fills the columns of those planes that the region reads outside the input, if they are not zeros. */
static void extend_planes(const as_input_tile *input_tile, float *to, int64_t offset, const as_region *region,
                          as_steps channels, as_steps rows) {
    const as_cpu_tiling *t = input_tile->tiling;
    const as_cpu_axis *x = &t->x;
    int64_t first = first_read(x, region->x);
    int64_t end = first + as_cpu_reach(x) - (x->extent - region->width) * x->step;
    if (t->geometry.pad_mode == AS_PAD_CONSTANT || (first >= 0 && end <= x->input)) {
        return;
    }
    for (int64_t plane = 0; plane < x->planes; plane++) {
        for (int64_t i = 0, column = first + plane * x->tap_step; i < x->length && column < end;
             i++, column += x->pick) {
            int64_t source = as_conv_source_column(t->geometry.pad_mode, column, x->input);
            if (source != column) {
                fill_plane(input_tile, to + (plane * t->y.length * x->length + i) * t->pixel_pitch,
                           offset + source * input_tile->input.column_step, channels, rows,
                           (as_steps){1, input_tile->input.column_step});
            }
        }
    }
}

void as_input_tile_fill(as_input_tile *input_tile, const as_region *region, int64_t first_channel,
                        int64_t channels) {
    const as_cpu_tiling *t = input_tile->tiling;
    const as_cpu_axis *y = &t->y;
    const as_image_view *input = &input_tile->input;
    int64_t offset = region->image * input->image_step + first_channel * input->channel_step;
    if (t->planar) {
        clear_margins(input_tile, region);
    } else {
        clear_padding(input_tile, region);
    }
    for (int64_t plane = 0; plane < y->planes; plane++) {
        as_inside rows = plane_inputs(y, region->y, plane, used_length(t, y, region->height));
        if (rows.count > 0) {
            int64_t first_row = plane * t->x.planes * y->length + rows.skip;
            float *to = input_tile->floats + first_row * t->x.length * t->pixel_pitch;
            int64_t from = offset + rows.start * input->row_step;
            as_steps depth = {channels, input->channel_step};
            as_steps down = {rows.count, y->pick * input->row_step};
            fill_planes(input_tile, to, from, region, depth, down);
            extend_planes(input_tile, to, from, region, depth, down);
        }
    }
}

/* The tap's place along an axis whose planes and elements are that far apart. */
static int64_t tap_place(const as_cpu_axis *axis, int64_t tap, int64_t plane_pitch, int64_t pitch) {
    int64_t t = axis->reversed ? axis->taps - 1 - tap : tap;
    return t % axis->planes * plane_pitch + t / axis->planes * axis->shift * pitch;
}

int32_t *as_input_tile_list_terms(const as_cpu_tiling *tiling, int64_t taps_y, int64_t taps_x, int32_t *to) {
    const as_cpu_axis *y = &tiling->y;
    const as_cpu_axis *x = &tiling->x;
    int64_t plane = y->length * x->length;
    int64_t taps = taps_y * taps_x;
    for (int64_t u = 0; u < taps_y; u++) {
        int64_t down = tap_place(y, u, x->planes * plane, x->length);
        for (int64_t v = 0; v < taps_x; v++) {
            to[u * taps_x + v] = (int32_t)((down + tap_place(x, v, plane, 1)) * tiling->pixel_pitch);
        }
    }
    for (int64_t i = taps; i < tiling->input_block * taps; i++) {
        to[i] = to[i - taps] + (int32_t)tiling->channel_pitch;
    }
    return to + tiling->input_block * taps;
}

void as_input_tile_list_pixels(const as_cpu_tiling *tiling, const as_region *region, int32_t *to) {
    as_simd_best()->list_places(
        to, (as_steps){region->height, tiling->y.spread * tiling->x.length * tiling->pixel_pitch},
        (as_steps){region->width, tiling->x.spread * tiling->pixel_pitch});
}

/* The spans go from the innermost outwards, and the first has a step of 1. */
static void fetch_box(as_prefetcher *prefetcher, const as_image_view *view, int64_t offset, as_steps spans[3],
                      int64_t vectors) {
    for (int i = 0; i < 2 && spans[1].step == spans[0].count; i++) {
        spans[0].count *= spans[1].count;
        spans[1] = spans[2];
        spans[2] = (as_steps){1, 0};
    }
    int64_t bytes = as_cpu_element_bytes(view->dtype);
    int64_t run_bytes = spans[0].count * bytes;
    int64_t lines = (run_bytes / AS_LINE_BYTES + 1) * spans[1].count * spans[2].count;
    const char *first = as_cpu_element(view->data, view->dtype, offset);
    *prefetcher = (as_prefetcher){.rate = lines * AS_LINE_CREDIT / as_max(vectors, 1) + 1,
                                  .run = first,
                                  .plane = first,
                                  .done_bytes = -(int64_t)((uintptr_t)first % AS_LINE_BYTES),
                                  .run_bytes = run_bytes,
                                  .runs_left = spans[1].count,
                                  .runs = spans[1].count,
                                  .run_step_bytes = spans[1].step * bytes,
                                  .planes_left = spans[2].count,
                                  .plane_step_bytes = spans[2].step * bytes};
}

static void fetch(as_prefetcher *prefetcher, const as_image_view *view, int64_t offset, int64_t channels,
                  as_inside rows, as_inside columns, int64_t vectors) {
    *prefetcher = (as_prefetcher){0};
    if (rows.count > 0 && columns.count > 0) {
        as_steps across = {columns.count, view->column_step};
        as_steps down = {rows.count, view->row_step};
        as_steps depth = {channels, view->channel_step};
        fetch_box(prefetcher, view, offset + rows.start * view->row_step + columns.start * view->column_step,
                  view->channels_last ? (as_steps[]){depth, across, down} : (as_steps[]){across, down, depth},
                  vectors);
    }
}

void as_prefetch_input(as_prefetcher *prefetcher, const as_input_tile *input_tile, const as_region *region,
                       int64_t first_channel, int64_t channels, int64_t vectors) {
    const as_cpu_axis *y = &input_tile->tiling->y;
    const as_cpu_axis *x = &input_tile->tiling->x;
    const as_image_view *input = &input_tile->input;
    as_inside rows = as_clip(first_read(y, region->y), 1, as_cpu_reach(y), y->input);
    as_inside columns = as_clip(first_read(x, region->x), 1, as_cpu_reach(x), x->input);
    /* Wide strides or dilations may leave most of the box unread. */
    if (rows.count * columns.count > 4 * y->planes * y->length * x->planes * x->length) {
        rows.count = 0;
    }
    fetch(prefetcher, input, region->image * input->image_step + first_channel * input->channel_step,
          channels, rows, columns, vectors);
}

void as_prefetch_output(as_prefetcher *prefetcher, const as_cpu_tiling *tiling, const as_image_view *output,
                        const as_region *region, int64_t first_channel, int64_t channels, int64_t vectors) {
    const as_cpu_axis *y = &tiling->y;
    const as_cpu_axis *x = &tiling->x;
    fetch(prefetcher, output, region->image * output->image_step + first_channel * output->channel_step,
          channels, as_clip(region->y * y->phases - y->pad, 1, region->height * y->phases, y->output),
          as_clip(region->x * x->phases - x->pad, 1, region->width * x->phases, x->output), vectors);
}
