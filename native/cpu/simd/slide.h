/*
 * With one output there are no other channels to share a load with. Instead a block of sums is a column of
 * vectors, and each row of the patch that is loaded serves a whole column of taps.
 */
#include "core/base/integer.h"

enum {
    MAX_SLIDE_ROWS = AS_MIN_SLIDE_ROWS + 1
};

INLINE void add_tap_column(floats *sums, int rows, int taps, const float *patch, int64_t pitch,
                           const float *weights, int64_t weight_step) {
    floats held[AS_MAX_COLUMN_TAPS];
    UNROLLED for (int t = 0; t < taps; t++) {
        held[t] = splat(weights[t * weight_step]);
    }
    UNROLLED for (int y = 0; y < rows + taps - 1; y++) {
        floats passing = load(patch + y * pitch);
        UNROLLED for (int t = 0; t < taps; t++) {
            if (y - t >= 0 && y - t < rows) {
                sums[y - t] = multiply_add(held[t], passing, sums[y - t]);
            }
        }
    }
}

INLINE void slide_block(const as_slide *job, int rows, const float *patch, float *results) {
    floats sums[MAX_SLIDE_ROWS];
    as_ahead_advance(job->ahead, rows);
    UNROLLED for (int y = 0; y < rows; y++) {
        sums[y] = splat(0);
    }
    for (const as_tap_column *column = job->columns; column < job->columns + job->column_count; column++) {
        UNROLLED for (int taps = 1; taps <= AS_MAX_COLUMN_TAPS; taps++) {
            if (column->taps == taps) {
                add_tap_column(sums, rows, taps, patch + column->offset, job->patch_pitch,
                               job->weights + column->first_weight, job->weight_step);
                break;
            }
        }
    }
    UNROLLED for (int y = 0; y < rows; y++) {
        store(results + y * job->result_pitch, sums[y]);
    }
}

/* The last block along each axis overlaps the one before it. */
INLINE void slide_blocks(const as_slide *job, int rows) {
    for (int64_t next_y = 0; next_y < job->height; next_y += rows) {
        int64_t y = as_min(next_y, job->height - rows);
        for (int64_t next_x = 0; next_x < job->width; next_x += LANES) {
            int64_t x = as_min(next_x, job->width - LANES);
            slide_block(job, rows, job->patch + y * job->patch_pitch + x,
                        job->results + y * job->result_pitch + x);
        }
    }
}

FUNCTION void slide(const as_slide *given) {
    const as_slide job = *given;
    if (as_ceil_div(job.height, MAX_SLIDE_ROWS) < as_ceil_div(job.height, AS_MIN_SLIDE_ROWS)) {
        slide_blocks(&job, MAX_SLIDE_ROWS);
    } else {
        slide_blocks(&job, AS_MIN_SLIDE_ROWS);
    }
}
