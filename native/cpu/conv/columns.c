#include "native/cpu/conv/columns.h"

#include "core/base/integer.h"

/*
 * The taps that are `apart` from each other lie in one column of the input tile. Each such column is cut into
 * `pieces` equal pieces, and this lists the pieces that have `length` taps.
 */
static void list_columns(as_slide *slide, as_tap_column *room, const as_cpu_tiling *tiling,
                         const int32_t *offsets, int64_t pieces, int64_t length) {
    int64_t taps = tiling->y.taps * tiling->x.taps;
    int64_t apart = as_cpu_column_step(tiling);
    for (int64_t top = 0; top < apart; top++) {
        int64_t column_taps = as_ceil_div(taps - top, apart);
        for (int64_t piece = 0; piece < pieces; piece++) {
            int64_t first = column_taps * piece / pieces;
            if (column_taps * (piece + 1) / pieces - first == length) {
                int64_t tap = tiling->y.reversed ? taps - 1 - top - first * apart : top + first * apart;
                room[slide->column_count++] = (as_tap_column){offsets[tap], (int32_t)tap};
            }
        }
    }
}

as_columns as_columns_new(const as_cpu_tiling *tiling, const int32_t *offsets, as_tap_column *room,
                          as_prefetcher *prefetcher) {
    int64_t apart = as_cpu_column_step(tiling);
    as_columns columns = {.folded = tiling->y.taps == 1};
    if (apart == 0) {
        return columns;
    }
    int64_t longest = as_ceil_div(tiling->y.taps * tiling->x.taps, apart);
    int64_t pieces = as_ceil_div(longest, AS_MAX_COLUMN_TAPS);
    as_slide *slide = &columns.slide;
    *slide = (as_slide){.columns = room,
                        .taps = as_ceil_div(longest, pieces),
                        .weight_step = tiling->y.reversed ? -apart : apart,
                        .input_tile_pitch = columns.folded ? tiling->lanes : tiling->x.length,
                        .prefetcher = prefetcher};
    list_columns(slide, room, tiling, offsets, pieces, slide->taps);
    slide->full_columns = slide->column_count;
    list_columns(slide, room, tiling, offsets, pieces, slide->taps - 1);
    return columns;
}

static as_slide sized(const as_columns *columns, const as_cpu_tiling *tiling, const as_region *region) {
    as_slide slide = columns->slide;
    slide.height = columns->folded ? as_pixel_vectors(tiling, region) : region->height;
    slide.width = columns->folded ? tiling->lanes : region->width;
    return slide;
}

bool as_columns_suit(const as_columns *columns, const as_cpu_tiling *tiling, const as_region *region) {
    as_slide slide = sized(columns, tiling, region);
    return slide.column_count > 0 && slide.height >= AS_SLIDE_ROWS && slide.width >= tiling->lanes;
}

void as_columns_run(const as_columns *columns, const as_results *results, const as_region *region,
                    const float *input_tile, const float *weights, int64_t channel) {
    const as_cpu_tiling *t = results->tiling;
    const as_image_view *output = &results->output;
    int64_t offset = region->image * output->image_step + channel * output->channel_step +
                     (region->y - t->y.first) * output->row_step +
                     (region->x - t->x.first) * output->column_step;
    bool stores =
        !columns->folded && output->column_step == 1 && as_cpu_finish_is_plain(results->call->layer);
    as_slide slide = sized(columns, t, region);
    slide.input_tile = input_tile;
    slide.weights = weights;
    slide.results = stores ? as_cpu_element(output->data, AS_F32, offset) : results->sums;
    slide.result_pitch = stores ? output->row_step : slide.width;
    as_simd_best()->slide(&slide);
    if (!stores) {
        as_cpu_edge rows = {region->height, columns->folded ? t->x.length : region->width, output->row_step,
                            0};
        as_cpu_finish_block(results->call, results->sums, offset, channel, rows,
                            (as_cpu_edge){region->width, 1, output->column_step, 0});
    }
}
