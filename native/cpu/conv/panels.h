/*
 * The packed weights of the forward and backward-data passes.
 *
 * Phases with the same taps form a class, and act as further outputs of one product. For each group, each run
 * of PANEL outputs and each class, the rows (phase by phase, output by output) are cut into panels, and a
 * panel holds its rows' weights side by side for each input and tap in turn. Where vectors run along
 * channels, the run is padded with zeros to whole vectors, and a panel is one phase.
 */
#ifndef AS_CPU_CONV_PANELS_H
#define AS_CPU_CONV_PANELS_H

#include "core/families/cpu/tiling.h"

enum {
    AS_MAX_CLASSES = 9
};

typedef struct as_phase_range {
    int64_t first, count, taps;
} as_phase_range;

typedef struct as_phase_class {
    as_phase_range y, x;
} as_phase_class;

/* Returns how many there are. */
int as_list_classes(const as_cpu_tiling *tiling, as_phase_class classes[AS_MAX_CLASSES]);

/* Walks over the rows of a class. */
typedef struct as_row {
    int64_t output, phase_y, phase_x;
} as_row;

static inline as_row as_first_row(const as_phase_class *phases) {
    return (as_row){0, phases->y.first, phases->x.first};
}

static inline void as_next_row(as_row *row, const as_phase_class *phases, int64_t outputs) {
    if (++row->output == outputs) {
        row->output = 0;
        if (++row->phase_x == phases->x.first + phases->x.count) {
            row->phase_x = phases->x.first;
            row->phase_y++;
        }
    }
}

/* Where the run that starts at `output` is, in floats. */
static inline int64_t as_run_offset(const as_cpu_tiling *tiling, int64_t padded_outputs, int64_t group,
                                    int64_t output) {
    return (group * padded_outputs + output) * tiling->inputs * tiling->geometry.r * tiling->geometry.s;
}

#endif
