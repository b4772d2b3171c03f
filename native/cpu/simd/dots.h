/* Dot products over the pixels of a region, several rows by several taps at a time. */
#include "core/base/integer.h"

enum {
    MAX_TAPS = 9
};

#define COUNT_UP(q) (q), (q) + 1, (q) + 2, (q) + 3

/* Lanes outside `wanted` count as 0 on both sides, whatever they hold. */
INLINE void add_dots(floats sums[][MAX_TAPS], int rows, int taps, const float *a, int64_t a_step,
                     const float *input_tile, const int64_t *offsets, masks wanted) {
    floats held[3];
    UNROLLED for (int i = 0; i < rows; i++) {
        held[i] = (floats)((masks)load(a + i * a_step) & wanted);
    }
    UNROLLED for (int t = 0; t < taps; t++) {
        floats passing =
            (floats)((masks)(rows > 1 ? load_once(input_tile + offsets[t]) : load(input_tile + offsets[t])) &
                     wanted);
        UNROLLED for (int i = 0; i < rows; i++) {
            sums[i][t] = multiply_add(held[i], passing, sums[i][t]);
        }
    }
}

INLINE float sum_of_lanes(floats values) {
    quad parts[LANES / 4];
    memcpy(parts, &values, sizeof parts);
    UNROLLED for (int i = 1; i < LANES / 4; i++) {
        parts[0] += parts[i];
    }
    return (parts[0][0] + parts[0][2]) + (parts[0][1] + parts[0][3]);
}

/* A last block that is short of offsets repeats one, and drops those sums. */
INLINE void dot_block(const as_dots *job, int rows, int taps, int64_t first_row, int64_t first_tap) {
    floats sums[3][MAX_TAPS];
    int64_t offsets[MAX_TAPS];
    UNROLLED for (int t = 0; t < taps; t++) {
        offsets[t] = job->offsets[as_min(first_tap + t, job->offset_count - 1)];
        UNROLLED for (int i = 0; i < rows; i++) {
            sums[i][t] = splat(0);
        }
    }
    int64_t whole = job->width / LANES * LANES;
    masks in_tail = (masks){EACH_QUAD(COUNT_UP)} < (int32_t)(job->width - whole);
    for (int64_t y = 0; y < job->height; y++) {
        const float *a = job->a + first_row * job->a_rows.step + y * job->a_pitch;
        const float *input_tile = job->input_tile + y * job->input_tile_pitch;
        as_prefetcher_advance(job->prefetcher, rows * taps);
        for (int64_t x = 0; x < whole; x += LANES) {
            add_dots(sums, rows, taps, a + x, job->a_rows.step, input_tile + x, offsets, ~(masks){0});
        }
        if (whole < job->width) {
            add_dots(sums, rows, taps, a + whole, job->a_rows.step, input_tile + whole, offsets, in_tail);
        }
    }
    UNROLLED for (int t = 0; t < taps; t++) {
        UNROLLED for (int i = 0; i < rows; i++) {
            if (first_tap + t < job->offset_count) {
                job->results[(first_row + i) * job->offset_count + first_tap + t] += sum_of_lanes(sums[i][t]);
            }
        }
    }
}

FUNCTION void dots(const as_dots *job) {
    for (int64_t row = 0; row < job->a_rows.count;) {
        int64_t left = job->a_rows.count - row;
        int rows = left == 4 ? 2 : (int)as_min(left, 3);
        for (int64_t tap = 0; tap < job->offset_count; tap += MAX_TAPS / rows + (rows == 2)) {
            if (rows == 1) {
                dot_block(job, 1, MAX_TAPS, row, tap);
            } else if (rows == 2) {
                dot_block(job, 2, MAX_TAPS / 2 + 1, row, tap);
            } else {
                dot_block(job, 3, MAX_TAPS / 3, row, tap);
            }
        }
        row += rows;
    }
}
