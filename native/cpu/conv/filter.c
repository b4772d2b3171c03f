/*
 * The backward-filter pass of core/families/cpu/filter.c.
 *
 * For each of its regions a tile copies x to the input tile and dy beside it, and adds their products to its
 * block of the filter. The sums are very long, so they grow in stages: over one region in registers, over
 * some regions, over the tile's part, and over the parts in float64.
 */
#include <string.h>

#include "core/base/integer.h"
#include "core/families/general/conv_general.h"
#include "native/cpu/conv/input_tile.h"

as_cpu_kernel as_cpu_conv_filter, as_cpu_conv_filter_sum;

enum {
    REGIONS_IN_A_STAGE = 64
};

typedef struct tile {
    int64_t part, group, groups, output, outputs, input, inputs;
} tile;

typedef struct worker {
    as_cpu_tiling tiling;
    as_input_tile input_tile;
    as_image_view dy;
    /* Sums are output by term where vectors run along pixels, else term by output. */
    float *sums, *totals, *dy_copy;
    int32_t *terms, *pixels;
    as_prefetcher prefetcher[2];
} worker;

static tile tile_at(const as_cpu_tiling *t, int64_t index) {
    int64_t input = index % t->input_blocks * t->input_block;
    index /= t->input_blocks;
    int64_t output = index % t->output_blocks * t->output_block;
    index /= t->output_blocks;
    int64_t group = index % t->group_blocks * t->group_block;
    return (tile){index / t->group_blocks,
                  group,
                  as_min(t->group_block, t->groups - group),
                  output,
                  as_min(t->output_block, t->outputs - output),
                  input,
                  as_min(t->input_block, t->inputs - input)};
}

static int64_t count_terms(const as_cpu_tiling *t, const tile *at) {
    return at->inputs * t->y.taps * t->x.taps;
}

static const void *dy_at(const as_image_view *dy, const as_region *region, int64_t channel, int64_t row) {
    return as_cpu_element(dy->data, dy->dtype,
                          region->image * dy->image_step + channel * dy->channel_step +
                              (region->y + row) * dy->row_step + region->x * dy->column_step);
}

static void add_outer_products(worker *self, const tile *at, const as_region *region) {
    const as_cpu_tiling *t = &self->tiling;
    const as_image_view *dy = &self->dy;
    bool whole_rows = region->width == dy->columns;
    as_steps columns = {whole_rows ? region->height * region->width : region->width, dy->column_step};
    as_input_tile_list_pixels(t, region, self->pixels);
    as_product product = {.input_tile = self->input_tile.floats,
                          .panel = self->dy_copy,
                          .offsets = self->pixels,
                          .depth = region->height * region->width,
                          .rows = self->terms,
                          .row_count = count_terms(t, at),
                          .result_pitch = as_round_up(at->outputs, t->lanes),
                          .adds = true,
                          .prefetcher = self->prefetcher};
    for (int64_t done = 0; done < at->outputs; done += t->panel) {
        as_steps outputs = {as_min(t->panel, at->outputs - done), dy->channel_step};
        int64_t width = as_round_up(outputs.count, t->lanes);
        if (width > outputs.count) {
            memset(self->dy_copy, 0, (size_t)(product.depth * width) * sizeof(float));
        }
        for (int64_t row = 0; row < (whole_rows ? 1 : region->height); row++) {
            self->input_tile.simd->gather(self->dy_copy + row * region->width * width, width,
                                          dy_at(dy, region, at->group * t->outputs + at->output + done, row),
                                          dy->dtype, columns, outputs);
        }
        product.vectors = width / t->lanes;
        product.results = self->sums + done;
        self->input_tile.simd->along_channels(&product);
    }
}

static void add_dot_products(worker *self, const tile *at, const as_region *region) {
    const as_cpu_tiling *t = &self->tiling;
    const as_image_view *dy = &self->dy;
    int64_t first = at->group * t->outputs + at->output;
    int64_t pitch = (as_ceil_div(region->height * region->width, AS_CPU_MAX_LANES) | 1) * AS_CPU_MAX_LANES;
    as_steps channels = {at->groups * at->outputs, dy->channel_step};
    as_steps columns = {region->width, dy->column_step};
    for (int64_t row = 0; row < region->height && dy->channels_last; row++) {
        self->input_tile.simd->gather(self->dy_copy + row * region->width, pitch,
                                      dy_at(dy, region, first, row), dy->dtype, channels, columns);
    }
    for (int64_t i = 0; i < channels.count && !dy->channels_last; i++) {
        self->input_tile.simd->gather(self->dy_copy + i * pitch, region->width,
                                      dy_at(dy, region, first + i, 0), dy->dtype,
                                      (as_steps){region->height, dy->row_step}, columns);
    }
    for (int64_t group = 0; group < at->groups; group++) {
        self->input_tile.simd->dots(
            &(as_dots){.a = self->dy_copy + group * at->outputs * pitch,
                       .input_tile = self->input_tile.floats + group * t->inputs * t->channel_pitch,
                       .a_rows = {at->outputs, pitch},
                       .offsets = self->terms,
                       .offset_count = count_terms(t, at),
                       .height = region->height,
                       .width = region->width,
                       .a_pitch = region->width,
                       .input_tile_pitch = t->x.length,
                       .results = self->sums + group * at->outputs * count_terms(t, at),
                       .prefetcher = self->prefetcher});
    }
}

static int64_t count_sums(const as_cpu_tiling *t, const tile *at) {
    return count_terms(t, at) *
           (t->along_pixels ? at->groups * at->outputs : as_round_up(at->outputs, t->lanes));
}

static void add_regions(worker *self, const tile *at, int64_t first, int64_t end) {
    const as_cpu_tiling *t = &self->tiling;
    int64_t first_input = at->group * t->inputs + at->input;
    int64_t vectors = t->along_pixels ? count_sums(t, at) * t->y.extent : count_sums(t, at) / t->lanes;
    memset(self->sums, 0, (size_t)count_sums(t, at) * sizeof(float));
    for (int64_t index = first; index < end; index++) {
        as_region region = as_region_at(t, index);
        as_input_tile_fill(&self->input_tile, &region, first_input, at->groups * at->inputs);
        if (index + 1 < end) {
            as_region next = as_region_at(t, index + 1);
            as_prefetch_input(&self->prefetcher[0], &self->input_tile, &next, first_input,
                              at->groups * at->inputs, vectors);
            as_prefetch_output(&self->prefetcher[1], t, &self->dy, &next, at->group * t->outputs + at->output,
                               at->groups * at->outputs, vectors);
        }
        (t->along_pixels ? add_dot_products : add_outer_products)(self, at, &region);
    }
}

/* Gives the sums over the tile's part of the regions. */
static const float *add_part(worker *self, const tile *at, int64_t split) {
    const as_cpu_tiling *t = &self->tiling;
    int64_t regions = t->images * t->y.regions * t->x.regions;
    int64_t first = regions * at->part / split;
    int64_t end = regions * (at->part + 1) / split;
    if (end - first <= REGIONS_IN_A_STAGE) {
        add_regions(self, at, first, end);
        return self->sums;
    }
    memset(self->totals, 0, (size_t)count_sums(t, at) * sizeof(float));
    for (; first < end; first += REGIONS_IN_A_STAGE) {
        add_regions(self, at, first, as_min(first + REGIONS_IN_A_STAGE, end));
        as_simd_apply_row(self->input_tile.simd, (as_operation){.op = AS_EW_ADD}, self->totals, self->totals,
                          self->sums, count_sums(t, at));
    }
    return self->totals;
}

/* Writes the block into a filter of floats. */
static void store_part(const worker *self, const tile *at, const float *sums, float *filter) {
    const as_cpu_tiling *t = &self->tiling;
    int64_t taps = t->y.taps * t->x.taps;
    int64_t term_step = t->along_pixels ? 1 : as_round_up(at->outputs, t->lanes);
    as_steps outputs = {at->groups * at->outputs, t->along_pixels ? count_terms(t, at) : 1};
    int64_t pitch = t->inputs * taps;
    filter += (at->group * t->outputs + at->output) * pitch;
    if (t->geometry.filter_layout == AS_NCHW) {
        self->input_tile.simd->gather(filter + at->input * taps, pitch, sums, AS_F32, outputs,
                                      (as_steps){count_terms(t, at), term_step});
        return;
    }
    for (int64_t tap = 0; tap < taps; tap++) {
        self->input_tile.simd->gather(filter + tap * t->inputs + at->input, pitch, sums + tap * term_step,
                                      AS_F32, outputs, (as_steps){at->inputs, taps * term_step});
    }
}

void as_cpu_conv_filter(const as_cpu_call *call, int64_t first, int64_t end, void *scratch) {
    worker self = {.tiling = as_cpu_tiling_of(call->layer, call->variant, call->sizes)};
    const as_cpu_tiling *t = &self.tiling;
    as_cpu_scratch parts = as_cpu_scratch_of(t, call->variant);
    float *floats = scratch;
    self.input_tile = as_input_tile_new(call, t, floats + parts.input_tile, self.prefetcher);
    self.dy = as_image_view_of(call->operands[AS_OPERAND_B], call->layer->dtypes[AS_OPERAND_B],
                               t->geometry.layout, t->geometry.k, t->y.output, t->x.output);
    self.sums = floats + parts.results;
    self.totals = floats + parts.totals;
    self.dy_copy = floats + parts.spare;
    self.terms = (int32_t *)scratch + parts.offsets;
    self.pixels = (int32_t *)scratch + parts.rows;
    as_input_tile_list_terms(t, t->y.taps, t->x.taps, self.terms);

    int64_t elements = as_conv_output_elements(call->layer, call->sizes);
    for (int64_t index = first; index < end; index++) {
        tile at = tile_at(t, index);
        store_part(&self, &at, add_part(&self, &at, call->split),
                   (float *)call->workspace + at.part * elements);
    }
}

void as_cpu_conv_filter_sum(const as_cpu_call *call, int64_t first, int64_t end, void *scratch) {
    (void)scratch;
    int64_t elements = as_conv_output_elements(call->layer, call->sizes);
    for (int64_t at = first * AS_CPU_FILTER_TILE; at < end * AS_CPU_FILTER_TILE; at += AS_CPU_FILTER_TILE) {
        int64_t count = as_min(AS_CPU_FILTER_TILE, elements - at);
        float *parts = (float *)call->workspace + at;
        if (call->split > 1) {
            double sums[AS_CPU_FILTER_TILE] = {0};
            for (int64_t part = 0; part < call->split; part++) {
                for (int64_t i = 0; i < count; i++) {
                    sums[i] += parts[part * elements + i];
                }
            }
            for (int64_t i = 0; i < count; i++) {
                parts[i] = (float)sums[i];
            }
        }
        as_cpu_finish(call, parts, count, at, 1, 0, 0);
    }
}
