/*
 * With one output there are no other channels to share a load with. Instead the sums are two stacks of
 * vectors, and each row of the input tile that is loaded serves a whole column of taps.
 */
#include "core/base/integer.h"

typedef floats stacks[2][AS_SLIDE_ROWS];

INLINE void add_tap_column(stacks sums, int taps, const float *const input_tiles[2], int64_t pitch,
                           as_tap_column column, const float *weights, int64_t weight_step) {
    floats held[AS_MAX_COLUMN_TAPS];
    weights += column.first_weight;
    UNROLLED for (int t = 0; t < taps; t++) {
        held[t] = splat(weights[t * weight_step]);
    }
    int64_t at = column.offset;
    UNROLLED for (int y = 0; y < AS_SLIDE_ROWS + taps - 1; y++) {
        UNROLLED for (int side = 0; side < 2; side++) {
            floats passing = load_once(input_tiles[side] + at);
            UNROLLED for (int t = 0; t < taps; t++) {
                if (y - t >= 0 && y - t < AS_SLIDE_ROWS) {
                    sums[side][y - t] = multiply_add(held[t], passing, sums[side][y - t]);
                }
            }
        }
        at += pitch;
        __asm__("" : "+r"(at)); /* or the compiler keeps an address for each row, in memory */
    }
}

INLINE void slide_stacks(const as_slide *job, int taps, const float *const input_tiles[2],
                         float *const results[2]) {
    stacks sums;
    as_prefetcher_advance(job->prefetcher, 2 * AS_SLIDE_ROWS);
    UNROLLED for (int y = 0; y < AS_SLIDE_ROWS; y++) {
        sums[0][y] = sums[1][y] = splat(0);
    }
    for (int64_t i = 0; i < job->full_columns; i++) {
        add_tap_column(sums, taps, input_tiles, job->input_tile_pitch, job->columns[i], job->weights,
                       job->weight_step);
    }
    for (int64_t i = job->full_columns; i < job->column_count; i++) {
        add_tap_column(sums, taps - 1, input_tiles, job->input_tile_pitch, job->columns[i], job->weights,
                       job->weight_step);
    }
    UNROLLED for (int y = 0; y < AS_SLIDE_ROWS; y++) {
        store(results[0] + y * job->result_pitch, sums[0][y]);
        store(results[1] + y * job->result_pitch, sums[1][y]);
    }
}

/* Stacks go in reading order, two at a time. The last along each axis overlaps the one before it. */
INLINE void slide_region(const as_slide *given, int taps) {
    const as_slide job = *given;
    for (int64_t next_y = 0, next_x = 0; next_y < job.height;) {
        const float *input_tiles[2];
        float *results[2];
        UNROLLED for (int side = 0; side < 2; side++) {
            int64_t y = as_min(next_y, job.height - AS_SLIDE_ROWS);
            int64_t x = as_min(next_x, job.width - LANES);
            input_tiles[side] = job.input_tile + y * job.input_tile_pitch + x;
            results[side] = job.results + y * job.result_pitch + x;
            next_x += LANES;
            if (next_x >= job.width) {
                next_x = 0;
                next_y += AS_SLIDE_ROWS;
            }
        }
        slide_stacks(&job, taps, input_tiles, results);
    }
}

#define DEFINE_SLIDE(taps)                                                                                   \
    FUNCTION void slide_##taps(const as_slide *job) {                                                        \
        slide_region(job, taps);                                                                             \
    }
DEFINE_SLIDE(2)
DEFINE_SLIDE(3)
DEFINE_SLIDE(4)
DEFINE_SLIDE(5)
DEFINE_SLIDE(6)
DEFINE_SLIDE(7)

FUNCTION void slide(const as_slide *job) {
    static void (*const by_taps[])(const as_slide *) = {slide_2, slide_3, slide_4, slide_5, slide_6, slide_7};
    by_taps[job->taps - 2](job);
}
