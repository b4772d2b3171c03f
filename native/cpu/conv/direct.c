/*
 * The forward and backward-data passes of core/families/cpu/direct.c.
 *
 * A tile copies a block of inputs to its input tile, multiplies it by each panel of packed weights, and goes
 * on to the next block. The copy takes care of the type, the layout, the stride and the padding, so the inner
 * loops have no cases, and every load of theirs hits a near cache. Meanwhile the next block, and the lines
 * that the results will be stored to, are prefetched. A copy that would change nothing is left out. The order
 * of a sum depends on the variant alone.
 */
#include "core/base/error.h"
#include "core/base/integer.h"
#include "native/cpu/conv/columns.h"
#include "native/cpu/conv/ending.h"
#include "native/cpu/conv/panels.h"

as_cpu_kernel as_cpu_conv_direct;

typedef struct tile {
    as_region region;
    int64_t group, groups, output, outputs;
} tile;

typedef struct worker {
    as_cpu_tiling tiling;
    as_input_tile input_tile;
    as_results results;
    const float *weights;
    int64_t padded_outputs;
    int class_count;
    as_phase_class classes[AS_MAX_CLASSES];
    const int32_t *offsets[AS_MAX_CLASSES];
    const int32_t *offsets_in_place;
    int32_t *pixels, *output_pixels;
    as_region listed; /* in those two */
    bool listed_in_place;
    const float *in_place; /* the present region's input, if it is not copied */
    as_conv_ending ending;
    as_columns columns;
    as_prefetcher prefetcher[2];
} worker;

static tile tile_at(const as_cpu_tiling *t, int64_t index) {
    int64_t output = index % t->output_blocks * t->output_block;
    int64_t group = index / t->output_blocks % t->group_blocks * t->group_block;
    return (tile){as_region_at(t, index / t->output_blocks / t->group_blocks), group,
                  as_min(t->group_block, t->groups - group), output,
                  as_min(t->output_block, t->outputs - output)};
}

/* The channels of the input tensor that the input tile holds for the block from `input` on. */
static as_inside input_tile_channels(const as_cpu_tiling *t, const tile *at, int64_t input) {
    if (t->depthwise) {
        return (as_inside){0, at->outputs, at->output};
    }
    return (as_inside){0, at->groups * as_min(t->input_block, t->inputs - input),
                       at->group * t->inputs + input};
}

/*
 * Both of these take a product that is set up for a class of phases, and advance its `panel` past that
 * class's weights.
 */
static void multiply_along_pixels(const worker *self, as_product *product, const as_phase_class *phases,
                                  int64_t outputs, int64_t skipped_terms) {
    const as_cpu_tiling *t = &self->tiling;
    int64_t all_terms = t->inputs * phases->y.taps * phases->x.taps;
    int32_t rows[AS_CPU_MAX_ROWS];
    as_product part = *product;
    part.rows = rows;
    as_row row = as_first_row(phases);
    for (int64_t left = phases->y.count * phases->x.count * outputs; left > 0; left -= t->panel) {
        part.row_count = as_min(left, t->panel);
        for (int64_t i = 0; i < part.row_count; i++) {
            rows[i] = (int32_t)(row.output * self->results.channel_pitch +
                                (row.phase_y * t->x.phases + row.phase_x) * self->results.phase_pitch);
            as_next_row(&row, phases, outputs);
        }
        part.panel = product->panel + skipped_terms * part.row_count;
        self->input_tile.simd->along_pixels(&part);
        product->panel += all_terms * part.row_count;
    }
}

static void multiply_along_channels(const worker *self, as_product *product, const as_phase_class *phases,
                                    int64_t skipped_terms) {
    const as_cpu_tiling *t = &self->tiling;
    int64_t width = product->vectors * t->lanes;
    as_product part = *product;
    as_row row = as_first_row(phases);
    for (int64_t left = phases->y.count * phases->x.count; left > 0; left--) {
        part.results =
            product->results + (row.phase_y * t->x.phases + row.phase_x) * self->results.phase_pitch;
        part.panel = product->panel + skipped_terms * width;
        (t->depthwise ? self->input_tile.simd->depthwise : self->input_tile.simd->along_channels)(&part);
        product->panel += t->inputs * phases->y.taps * phases->x.taps * width;
        as_next_row(&row, phases, 1);
    }
}

/* Multiplies the block of inputs from `input` on for one run of outputs. */
static void multiply_run(const worker *self, as_product product, int64_t input, int64_t outputs) {
    const as_cpu_tiling *t = &self->tiling;
    for (int i = 0; i < self->class_count; i++) {
        const as_phase_class *phases = &self->classes[i];
        int64_t taps = phases->y.taps * phases->x.taps;
        product.offsets = self->in_place ? self->offsets_in_place : self->offsets[i];
        product.depth = as_min(t->input_block, t->inputs - input) * taps;
        if (product.depth == 0 && product.adds) {
            continue;
        }
        if (t->along_pixels) {
            multiply_along_pixels(self, &product, phases, outputs, input * taps);
        } else {
            product.vectors = as_ceil_div(outputs, t->lanes);
            multiply_along_channels(self, &product, phases, input * taps);
        }
    }
}

/* Whether the next pixel's taps are this one's, moved on by one. */
static bool has_dense_rows(const as_cpu_tiling *t) {
    return t->geometry.pass == AS_FORWARD && t->x.step == 1 && t->x.tap_step == 1 && t->x.planes == 1;
}

static void multiply_block(worker *self, const tile *at, int64_t input) {
    const as_cpu_tiling *t = &self->tiling;
    bool is_last = input + t->input_block >= t->inputs;
    /*
     * In NCHW each run of output channels is stored as soon as it is complete. If there is only one block of
     * inputs, all runs then use the same room for their sums.
     */
    bool finishes_runs = t->along_pixels && !self->results.output.channels_last;
    const float *inputs =
        self->in_place ? self->in_place + input_tile_channels(t, at, input).start : self->input_tile.floats;
    as_product product = {.rows = self->pixels,
                          .row_count = at->region.height * at->region.width,
                          .row_taps = has_dense_rows(t) ? t->x.taps : 0,
                          .vectors = as_pixel_vectors(t, &at->region),
                          .result_pitch = as_round_up(t->output_block, t->lanes),
                          .adds = input > 0,
                          .prefetcher = self->prefetcher};
    for (int64_t group = 0; group < at->groups; group++) {
        for (int64_t done = 0; done < at->outputs; done += t->panel) {
            int64_t outputs = as_min(t->panel, at->outputs - done);
            int64_t slot = finishes_runs && t->input_blocks == 1 ? 0 : group * t->outputs + done;
            int64_t channel = (at->group + group) * t->outputs + at->output + done;
            as_ending ending;
            if (is_last && self->ending.is_used) {
                ending = as_ending_at(&self->ending, self->results.call, t, &at->region, self->output_pixels,
                                      channel, outputs);
                product.ending = &ending;
            }
            product.input_tile = inputs + (t->depthwise ? done : group * t->inputs * t->channel_pitch);
            product.panel =
                self->weights + as_run_offset(t, self->padded_outputs, at->group + group, at->output + done);
            product.results = self->results.sums + slot * self->results.channel_pitch;
            multiply_run(self, product, input, outputs);
            if (is_last && finishes_runs) {
                as_results_finish(&self->results, &at->region, slot, channel, outputs);
            }
        }
    }
    if (is_last && !finishes_runs && !self->ending.stores) {
        as_results_finish(&self->results, &at->region, 0, at->group * t->outputs + at->output,
                          at->groups * at->outputs);
    }
}

static void slide_block(const worker *self, const tile *at) {
    const as_cpu_tiling *t = &self->tiling;
    for (int64_t group = 0; group < at->groups; group++) {
        as_columns_run(&self->columns, &self->results, &at->region,
                       self->input_tile.floats + group * t->channel_pitch,
                       self->weights + as_run_offset(t, 1, at->group + group, 0), at->group + group);
    }
}

/*
 * With one input channel for each output, copying takes as long as multiplying, so prefetching must go on
 * during the copies too.
 */
static bool is_mostly_copies(const as_cpu_tiling *t) {
    return t->along_pixels && t->inputs == 1 && t->outputs == 1;
}

/*
 * A small tensor is in the last cache already. Where the inner loops read or write it themselves, that hides
 * its misses, and a prefetch costs more than it saves.
 */
static bool is_small(const as_cpu_tiling *t, const as_image_view *tensor) {
    const int64_t most_floats = 1 << 20;
    return t->images * tensor->image_step <= most_floats;
}

static void start_prefetches(worker *self, const tile *at, int64_t input, const tile *next) {
    const as_cpu_tiling *t = &self->tiling;
    int64_t vectors = t->along_pixels
                          ? at->outputs * as_pixel_vectors(t, &at->region)
                          : as_ceil_div(at->outputs, t->lanes) * at->region.height * at->region.width;
    vectors *= at->groups * t->y.live * t->x.live;
    if (is_mostly_copies(t)) {
        vectors += vectors * (t->x.pick == 2 ? t->y.planes : 0) + (t->x.phases == 2 ? vectors / 2 : 0);
    }
    bool is_last = input + t->input_block >= t->inputs;
    const tile *owner = is_last ? next : at;
    if (owner && !(self->in_place && is_small(t, &self->input_tile.input))) {
        as_inside channels = input_tile_channels(t, owner, is_last ? 0 : input + t->input_block);
        as_prefetch_input(&self->prefetcher[0], &self->input_tile, &owner->region, channels.start,
                          channels.count, vectors);
    }
    /*
     * A tile that is mostly copies starts storing at once, too soon for a prefetch of its own output. So it
     * prefetches the next tile's.
     */
    owner = is_mostly_copies(t) ? next : at;
    if (is_last && owner) {
        const as_geometry *g = &t->geometry;
        as_image_view output =
            as_operand_image(self->results.call, AS_OPERAND_OUT, g->layout,
                             g->pass == AS_FORWARD ? g->k : g->c, t->y.output, t->x.output);
        if (self->ending.stores && is_small(t, &output)) {
            return;
        }
        as_prefetch_output(&self->prefetcher[1], t, &output, &owner->region,
                           owner->group * t->outputs + owner->output, owner->groups * owner->outputs,
                           vectors);
    }
}

/* The lists depend on a region's shape alone, which is mostly that of the region before. */
static void list_pixels(worker *self, const as_region *region, bool in_place) {
    const as_cpu_tiling *t = &self->tiling;
    if (self->listed.height == region->height && self->listed.width == region->width &&
        self->listed_in_place == in_place) {
        return;
    }
    self->listed = *region;
    self->listed_in_place = in_place;
    if (in_place) {
        as_input_list_pixels(&self->input_tile, region, self->pixels);
    } else if (!t->along_pixels) {
        as_input_tile_list_pixels(t, region, self->pixels);
    }
    if (self->ending.is_used) {
        self->input_tile.simd->list_places(self->output_pixels, (as_steps){region->height, t->x.output},
                                           (as_steps){region->width, 1});
    }
}

/* A part of a tile's region. Only one part starts the prefetches, which are for the whole tile. */
static void run_part(worker *self, const tile *whole, as_region region, bool in_place, const tile *next,
                     bool prefetches) {
    const as_cpu_tiling *t = &self->tiling;
    tile at = *whole;
    at.region = region;
    self->in_place = in_place ? as_input_in_place(&self->input_tile, &region) : NULL;
    list_pixels(self, &region, in_place);
    for (int64_t input = 0; input < t->inputs; input += t->input_block) {
        as_inside channels = input_tile_channels(t, &at, input);
        if (prefetches) {
            start_prefetches(self, whole, input, next);
        }
        if (!in_place) {
            as_input_tile_fill(&self->input_tile, &region, channels.start, channels.count);
        }
        if (as_columns_suit(&self->columns, t, &region)) {
            slide_block(self, &at);
        } else {
            multiply_block(self, &at, input);
        }
    }
}

/* With few inputs for each output, a tile's copy takes about as long as its sums, so only a thin frame is
 * copied. */
static void run_tile(worker *self, const tile *at, const tile *next) {
    const as_region *all = &at->region;
    as_region inner = as_input_inner_part(&self->input_tile, all);
    int64_t framing = all->height * all->width - inner.height * inner.width;
    if (framing > (self->tiling.inputs < 4 ? all->height * all->width / 4 : 0)) {
        run_part(self, at, *all, false, next, true);
        return;
    }
    int64_t bottom = inner.y + inner.height;
    int64_t right = inner.x + inner.width;
    const as_region frame[] = {
        {all->image, all->y, all->x, inner.y - all->y, all->width},
        {all->image, bottom, all->x, all->y + all->height - bottom, all->width},
        {all->image, inner.y, all->x, inner.height, inner.x - all->x},
        {all->image, inner.y, right, inner.height, all->x + all->width - right},
    };
    run_part(self, at, inner, true, next, true);
    for (size_t i = 0; i < AS_COUNT(frame); i++) {
        if (frame[i].height > 0 && frame[i].width > 0) {
            run_part(self, at, frame[i], false, next, false);
        }
    }
}

void as_cpu_conv_direct(const as_cpu_call *call, int64_t first, int64_t end, void *scratch) {
    worker self = {.tiling = as_cpu_tiling_of(call->layer, call->variant, call->sizes)};
    const as_cpu_tiling *t = &self.tiling;
    as_cpu_scratch parts = as_cpu_scratch_of(t, call->variant);
    float *floats = scratch;
    as_prefetcher idle[2] = {{0}};
    as_prefetcher *during_copies = is_mostly_copies(t) ? self.prefetcher : idle;
    self.input_tile = as_input_tile_new(call, t, floats + parts.input_tile, during_copies);
    self.ending = as_conv_ending_of(call->layer, t);
    as_cpu_call remainder = *call;
    remainder.applied = self.ending.last_operation;
    self.results = as_results_new(&remainder, t, floats + parts.results, floats + parts.spare, during_copies);
    self.weights = call->prepared;
    self.padded_outputs = as_cpu_padded_outputs(t);
    self.pixels = (int32_t *)scratch + parts.rows;
    self.output_pixels = self.pixels + call->variant->values[AS_CPU_PIXELS];
    self.class_count = as_list_classes(t, self.classes);
    int32_t *offsets = (int32_t *)scratch + parts.offsets;
    for (int i = 0; i < self.class_count; i++) {
        self.offsets[i] = offsets;
        offsets = as_input_tile_list_terms(t, self.classes[i].y.taps, self.classes[i].x.taps, offsets);
    }
    self.columns = as_columns_new(t, self.offsets[0], (as_tap_column *)offsets, self.prefetcher);
    as_input_list_terms(&self.input_tile, offsets); /* only vectors along pixels have columns there */
    self.offsets_in_place = offsets;

    tile next = tile_at(t, first);
    for (int64_t index = first; index < end; index++) {
        tile at = next;
        next = tile_at(t, index + 1);
        run_tile(&self, &at, index + 1 < end ? &next : NULL);
    }
}
