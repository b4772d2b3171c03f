#include "native/cpu/conv/results.h"

#include "core/base/integer.h"

static int64_t pixel_pitch(const as_cpu_tiling *tiling) {
    return tiling->along_pixels ? 1 : as_round_up(tiling->output_block, tiling->lanes);
}

as_results as_results_new(const as_cpu_call *call, const as_cpu_tiling *tiling, float *sums, float *spare,
                          as_prefetcher *prefetcher) {
    const as_geometry *g = &tiling->geometry;
    const as_cpu_axis *y = &tiling->y;
    const as_cpu_axis *x = &tiling->x;
    as_image_view output =
        as_image_view_of(call->operands[AS_OPERAND_OUT], call->layer->dtypes[AS_OPERAND_OUT], g->layout,
                         g->pass == AS_FORWARD ? g->k : g->c, y->output, x->output);
    as_results results = {call,  tiling,     output, sums,
                          spare, prefetcher, 1,      y->extent * x->extent * pixel_pitch(tiling)};
    if (tiling->along_pixels) {
        results.phase_pitch = (as_ceil_div(y->extent * x->length, AS_CPU_MAX_LANES) | 1) * AS_CPU_MAX_LANES;
        results.channel_pitch = y->phases * x->phases * results.phase_pitch;
    }
    return results;
}

static as_inside phase_outputs(const as_cpu_axis *axis, int64_t position, int64_t count, int64_t phase) {
    int64_t shift = phase == 0 ? 0 : phase % axis->live * axis->dilation + phase / axis->live;
    return as_clip(position * axis->phases + shift - axis->pad, axis->phases, count, axis->output);
}

/* Cuts a box into the rectangles whose rows are longest in the output's memory. */
static void finish_box(const as_results *results, const float *sums, int64_t offset, int64_t channel,
                       as_cpu_edge channels, as_cpu_edge rows, as_cpu_edge columns) {
    if (rows.value_step == columns.count * columns.value_step &&
        rows.offset_step == columns.count * columns.offset_step) {
        columns.count *= rows.count;
        rows.count = 1;
    }
    bool channels_last = results->output.channels_last && channels.count > 1;
    bool by_channel = !channels_last && columns.value_step == 1 && rows.count > 1;
    as_cpu_edge outer = by_channel ? channels : rows;
    as_cpu_edge middle = by_channel ? rows : channels_last ? columns : channels;
    for (int64_t i = 0; i < outer.count; i++) {
        as_cpu_finish_block(results->call, sums + i * outer.value_step, offset + i * outer.offset_step,
                            channel + i * outer.channel_step, middle, channels_last ? channels : columns);
    }
}

/* The phases of a row are neighbours in the output, so they are interleaved first and stored as one. */
static void finish_interleaved(const as_results *results, const as_region *region, const float *sums,
                               int64_t offset, int64_t channel, as_cpu_edge rows) {
    const as_cpu_axis *x = &results->tiling->x;
    as_inside columns = as_clip(region->x * x->phases - x->pad, 1, region->width * x->phases, x->output);
    const as_simd *simd = as_simd_best();
    as_cpu_edge across = {columns.count, 1, 1, 0};
    offset += columns.start;
    if (x->phases != 2 || columns.count < 2 * simd->lanes) {
        simd->gather(results->spare, x->phases, sums, AS_F32,
                     (as_steps){(rows.count - 1) * x->length + region->width, 1},
                     (as_steps){x->phases, results->phase_pitch});
        rows.value_step *= x->phases;
        as_cpu_finish_block(results->call, results->spare + columns.skip, offset, channel, rows, across);
        return;
    }
    const float *phases[2];
    for (int i = 0; i < 2; i++) {
        phases[i] = sums + (columns.skip + i) % 2 * results->phase_pitch + (columns.skip + i) / 2;
    }
    as_steps down = {rows.count, rows.value_step};
    if (as_cpu_finish_is_plain(results->call->layer)) {
        simd->zip(as_cpu_element(results->output.data, AS_F32, offset), rows.offset_step, phases, down,
                  columns.count, results->prefetcher);
    } else {
        simd->zip(results->spare, columns.count, phases, down, columns.count, results->prefetcher);
        rows.value_step = columns.count;
        as_cpu_finish_block(results->call, results->spare, offset, channel, rows, across);
    }
}

void as_results_finish(const as_results *results, const as_region *region, int64_t slot,
                       int64_t first_channel, int64_t channels) {
    const as_cpu_tiling *t = results->tiling;
    const as_image_view *output = &results->output;
    int64_t column_pitch = pixel_pitch(t);
    int64_t row_pitch = t->along_pixels ? t->x.length : region->width * column_pitch;
    bool interleaves = t->along_pixels && t->x.phases > 1 && t->x.dilation == 1 && output->column_step == 1;
    for (int64_t a = 0; a < t->y.phases; a++) {
        as_inside down = phase_outputs(&t->y, region->y, region->height, a);
        if (down.count <= 0) {
            continue;
        }
        as_cpu_edge rows = {down.count, row_pitch, t->y.phases * output->row_step, 0};
        const float *sums = results->sums + slot * results->channel_pitch +
                            a * t->x.phases * results->phase_pitch + down.skip * row_pitch;
        int64_t offset = region->image * output->image_step + first_channel * output->channel_step +
                         down.start * output->row_step;
        for (int64_t i = 0; i < channels && interleaves; i++) {
            finish_interleaved(results, region, sums + i * results->channel_pitch,
                               offset + i * output->channel_step, first_channel + i, rows);
        }
        for (int64_t b = 0; b < t->x.phases && !interleaves; b++) {
            as_inside across = phase_outputs(&t->x, region->x, region->width, b);
            if (across.count > 0) {
                finish_box(results, sums + b * results->phase_pitch + across.skip * column_pitch,
                           offset + across.start * output->column_step, first_channel,
                           (as_cpu_edge){channels, results->channel_pitch, output->channel_step, 1}, rows,
                           (as_cpu_edge){across.count, column_pitch, t->x.phases * output->column_step, 0});
            }
        }
    }
}
