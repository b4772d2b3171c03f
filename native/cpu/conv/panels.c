#include "native/cpu/conv/panels.h"

#include <string.h>

#include "core/base/integer.h"
#include "native/cpu/conv/input_tile.h"

as_cpu_kernel as_cpu_conv_pack;

static int list_ranges(const as_cpu_axis *axis, as_phase_range ranges[3]) {
    int64_t with_taps = axis->taps > 1 ? axis->live : axis->full;
    const as_phase_range all[3] = {{0, axis->full, axis->taps},
                                   {axis->full, with_taps - axis->full, axis->taps - 1},
                                   {with_taps, axis->phases - with_taps, 0}};
    int count = 0;
    for (int i = 0; i < 3; i++) {
        if (all[i].count > 0) {
            ranges[count++] = all[i];
        }
    }
    return count;
}

int as_list_classes(const as_cpu_tiling *tiling, as_phase_class classes[AS_MAX_CLASSES]) {
    as_phase_range down[3];
    as_phase_range across[3];
    int down_count = list_ranges(&tiling->y, down);
    int across_count = list_ranges(&tiling->x, across);
    for (int i = 0; i < down_count * across_count; i++) {
        classes[i] = (as_phase_class){down[i / across_count], across[i % across_count]};
    }
    return down_count * across_count;
}

typedef struct packer {
    as_cpu_tiling tiling;
    const as_simd *simd;
    as_image_view filter; /* its images are k */
    int64_t output_step, input_step;
    int64_t first_input, end_input; /* the part of each panel that is being filled */
    float *to;
} packer;

/*
 * Fills `count` neighbouring rows of a panel, which are outputs of one phase from the filter's `element` on.
 */
static void pack_rows(const packer *self, const as_phase_class *phases, float *to, int64_t width,
                      int64_t element, int64_t count) {
    const as_image_view *filter = &self->filter;
    as_steps loops[3] = {{self->end_input - self->first_input, self->input_step},
                         {phases->y.taps, self->tiling.y.live * filter->row_step},
                         {phases->x.taps, self->tiling.x.live * filter->column_step}};
    int64_t taps = loops[1].count * loops[2].count;
    as_steps outputs = {count, self->output_step};
    element += self->first_input * self->input_step;
    if (loops[0].step == taps && loops[1].step == loops[2].count && loops[2].step == 1) {
        self->simd->gather(to, width, as_cpu_element(filter->data, filter->dtype, element), filter->dtype,
                           (as_steps){loops[0].count * taps, 1}, outputs);
        return;
    }
    for (int64_t tap = 0; tap < taps; tap++) {
        int64_t at = element + tap / loops[2].count * loops[1].step + tap % loops[2].count * loops[2].step;
        self->simd->gather(to + tap * width, taps * width, as_cpu_element(filter->data, filter->dtype, at),
                           filter->dtype, loops[0], outputs);
    }
}

static void pack_class(packer *self, const as_phase_class *phases, int64_t first_element, int64_t outputs) {
    const as_cpu_tiling *t = &self->tiling;
    int64_t taps = phases->y.taps * phases->x.taps;
    int64_t most = t->along_pixels ? t->panel : outputs;
    as_row row = as_first_row(phases);
    for (int64_t left = phases->y.count * phases->x.count * outputs; left > 0 && taps > 0; left -= most) {
        int64_t used = as_min(left, most);
        int64_t width = t->along_pixels ? used : as_round_up(used, t->lanes);
        float *to = self->to + self->first_input * taps * width;
        if (width > used) {
            memset(to, 0, (size_t)((self->end_input - self->first_input) * taps * width) * sizeof *to);
        }
        for (int64_t done = 0, count; done < used; done += count) {
            count = as_min(used - done, outputs - row.output);
            pack_rows(self, phases, to + done, width,
                      first_element + row.output * self->output_step + row.phase_y * self->filter.row_step +
                          row.phase_x * self->filter.column_step,
                      count);
            row.output += count - 1;
            as_next_row(&row, phases, outputs);
        }
        self->to += t->inputs * taps * width;
    }
}

/* A few inputs at a time, so that the phases find their parts of the filter in the cache. */
static void pack_run(packer *self, float *to, int64_t first_element, int64_t outputs) {
    const int64_t inputs_at_once = 32;
    as_phase_class classes[AS_MAX_CLASSES];
    int class_count = as_list_classes(&self->tiling, classes);
    for (int64_t input = 0; input < self->tiling.inputs; input += inputs_at_once) {
        self->first_input = input;
        self->end_input = as_min(input + inputs_at_once, self->tiling.inputs);
        self->to = to;
        for (int i = 0; i < class_count; i++) {
            pack_class(self, &classes[i], first_element, outputs);
        }
    }
}

void as_cpu_conv_pack(const as_cpu_call *call, int64_t first, int64_t end, void *scratch) {
    (void)scratch;
    static const int64_t no_sizes[AS_CONV_SIZE_COUNT] = {0};
    packer self = {.tiling = as_cpu_tiling_of(call->layer, call->variant, no_sizes), .simd = as_simd_best()};
    const as_cpu_tiling *t = &self.tiling;
    const as_geometry *g = &t->geometry;
    self.filter = as_image_view_of(call->operands[AS_OPERAND_B], call->layer->dtypes[AS_OPERAND_B],
                                   g->filter_layout, g->c / g->groups, g->r, g->s);
    bool outputs_are_k = g->pass == AS_FORWARD || t->depthwise;
    self.output_step = outputs_are_k ? self.filter.image_step : self.filter.channel_step;
    self.input_step = outputs_are_k ? self.filter.channel_step : self.filter.image_step;

    int64_t runs = as_ceil_div(t->outputs, t->panel);
    for (int64_t tile = first; tile < end; tile++) {
        int64_t group = tile / runs;
        int64_t output = tile % runs * t->panel;
        int64_t first_element =
            group * (g->k / g->groups) * self.filter.image_step + output * self.output_step;
        pack_run(&self, (float *)call->prepared + as_run_offset(t, as_cpu_padded_outputs(t), group, output),
                 first_element, as_min(t->panel, t->outputs - output));
    }
}
