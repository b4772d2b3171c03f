/* The inner loops. Each keeps a block of sums, rows by vectors, in registers while it runs over the terms. */
#include "core/base/integer.h"

#define SUMS AS_CPU_SUMS(LANES)

enum {
    MAX_STRIP = 8 /* vectors */
};

/* Expands `shape` for each number from 1 on. */
#define UP_TO_4(shape, a) shape(a, 1) shape(a, 2) shape(a, 3) shape(a, 4)
#define UP_TO_8(shape, a) UP_TO_4(shape, a) shape(a, 5) shape(a, 6) shape(a, 7) shape(a, 8)
#define FOR_ALL_ROWS(list, shape)                                                                            \
    list(shape, 1) list(shape, 2) list(shape, 3) list(shape, 4) list(shape, 5) list(shape, 6)

typedef floats block[AS_CPU_MAX_ROWS][MAX_STRIP];

INLINE void begin_block(block sums, int rows, int vectors, as_ahead *ahead) {
    as_ahead_advance(&ahead[0], rows * vectors);
    as_ahead_advance(&ahead[1], rows * vectors);
    UNROLLED for (int i = 0; i < rows; i++) {
        UNROLLED for (int j = 0; j < vectors; j++) {
            sums[i][j] = splat(0);
        }
    }
}

/* The smaller side stays in registers, and the other passes through one. */
INLINE void add_outer_product(block sums, int rows, int vectors, const float *const *scalars, int64_t at,
                              const float *line) {
    floats held[MAX_STRIP];
    if (vectors <= rows) {
        UNROLLED for (int j = 0; j < vectors; j++) {
            held[j] = load(line + j * LANES);
        }
        UNROLLED for (int i = 0; i < rows; i++) {
            floats passing = splat(scalars[i][at]);
            UNROLLED for (int j = 0; j < vectors; j++) {
                sums[i][j] = multiply_add(passing, held[j], sums[i][j]);
            }
        }
        return;
    }
    UNROLLED for (int i = 0; i < rows; i++) {
        held[i] = splat(scalars[i][at]);
    }
    UNROLLED for (int j = 0; j < vectors; j++) {
        floats passing = load(line + j * LANES);
        UNROLLED for (int i = 0; i < rows; i++) {
            sums[i][j] = multiply_add(held[i], passing, sums[i][j]);
        }
    }
}

INLINE void store_row(float *to, const floats *sums, int vectors, bool adds) {
    UNROLLED for (int j = 0; j < vectors; j++) {
        store(to + j * LANES, adds ? sums[j] + load(to + j * LANES) : sums[j]);
    }
}

INLINE void pixel_strips(const as_product *product, int rows, int vectors, int64_t first, int64_t end) {
    const as_product p = *product;
    for (int64_t at = first * LANES; at < end * LANES; at += vectors * LANES) {
        block sums;
        begin_block(sums, rows, vectors, p.ahead);
        const float *patch = p.patch + at;
        const float *panel = p.panel;
        _Pragma("GCC unroll 2") for (int64_t d = 0; d < p.depth; d++, panel += rows) {
            const float *scalars[AS_CPU_MAX_ROWS];
            UNROLLED for (int i = 0; i < rows; i++) {
                scalars[i] = panel + i;
            }
            add_outer_product(sums, rows, vectors, scalars, 0, patch + p.offsets[d]);
        }
        UNROLLED for (int i = 0; i < rows; i++) {
            store_row(p.results + p.rows[i] + at, sums[i], vectors, p.adds);
        }
    }
}

INLINE void channel_strips(const as_product *product, int rows, int vectors, int64_t first, int64_t end,
                           bool is_depthwise) {
    const as_product p = *product;
    for (int64_t row = first; row < end; row += rows) {
        block sums;
        begin_block(sums, rows, vectors, p.ahead);
        const float *pixels[AS_CPU_MAX_ROWS];
        UNROLLED for (int i = 0; i < rows; i++) {
            pixels[i] = p.patch + p.rows[row + i];
        }
        const float *panel = p.panel;
        _Pragma("GCC unroll 2") for (int64_t d = 0; d < p.depth; d++, panel += vectors * LANES) {
            int64_t at = p.offsets[d];
            if (!is_depthwise) {
                add_outer_product(sums, rows, vectors, pixels, at, panel);
                continue;
            }
            UNROLLED for (int j = 0; j < vectors; j++) {
                floats weights = load(panel + j * LANES);
                UNROLLED for (int i = 0; i < rows; i++) {
                    sums[i][j] = multiply_add(load(pixels[i] + at + j * LANES), weights, sums[i][j]);
                }
            }
        }
        UNROLLED for (int i = 0; i < rows; i++) {
            store_row(p.results + (row + i) * p.result_pitch, sums[i], vectors, p.adds);
        }
    }
}

/* Each shape is a function of its own, so that its registers are allocated for it alone. */
typedef void strips(const as_product *product, int64_t first, int64_t end);

#define FITS(rows, vectors) ((rows) * (vectors) <= SUMS)
#define DEFINE_PIXELS(rows, vectors)                                                                         \
    FUNCTION void pixels_##rows##_##vectors(const as_product *product, int64_t first, int64_t end) {         \
        if (FITS(rows, vectors)) {                                                                           \
            pixel_strips(product, rows, vectors, first, end);                                                \
        }                                                                                                    \
    }
#define DEFINE_CHANNELS(rows, vectors)                                                                       \
    FUNCTION void channels_##rows##_##vectors(const as_product *product, int64_t first, int64_t end) {       \
        if (FITS(rows, vectors)) {                                                                           \
            channel_strips(product, rows, vectors, first, end, false);                                       \
        }                                                                                                    \
    }                                                                                                        \
    FUNCTION void depthwise_##rows##_##vectors(const as_product *product, int64_t first, int64_t end) {      \
        if (FITS(rows, vectors)) {                                                                           \
            channel_strips(product, rows, vectors, first, end, true);                                        \
        }                                                                                                    \
    }
#define NAME_PIXELS(rows, vectors) pixels_##rows##_##vectors,
#define NAME_CHANNELS(rows, vectors) channels_##rows##_##vectors,
#define NAME_DEPTHWISE(rows, vectors) depthwise_##rows##_##vectors,

FOR_ALL_ROWS(UP_TO_8, DEFINE_PIXELS)
FOR_ALL_ROWS(UP_TO_4, DEFINE_CHANNELS)

FUNCTION void along_pixels(const as_product *product) {
    static strips *const shapes[] = {FOR_ALL_ROWS(UP_TO_8, NAME_PIXELS)};
    strips *const *by_vectors = &shapes[(product->row_count - 1) * MAX_STRIP];
    int vectors = (int)as_min(SUMS / (int)product->row_count, MAX_STRIP);
    int rest = (int)product->vectors % vectors;
    by_vectors[vectors - 1](product, 0, product->vectors - rest);
    if (rest > 0) {
        by_vectors[rest - 1](product, product->vectors - rest, product->vectors);
    }
}

INLINE void run_rows(const as_product *product, strips *const *shapes) {
    strips *const *by_rows = &shapes[product->vectors - 1];
    int rows = (int)as_min(SUMS / (int)product->vectors, AS_CPU_MAX_ROWS);
    int rest = (int)product->row_count % rows;
    by_rows[(rows - 1) * AS_CPU_MAX_VECTORS](product, 0, product->row_count - rest);
    if (rest > 0) {
        by_rows[(rest - 1) * AS_CPU_MAX_VECTORS](product, product->row_count - rest, product->row_count);
    }
}

FUNCTION void along_channels(const as_product *product) {
    static strips *const shapes[] = {FOR_ALL_ROWS(UP_TO_4, NAME_CHANNELS)};
    run_rows(product, shapes);
}

FUNCTION void depthwise(const as_product *product) {
    static strips *const shapes[] = {FOR_ALL_ROWS(UP_TO_4, NAME_DEPTHWISE)};
    run_rows(product, shapes);
}

enum {
    MAX_TAPS = 9
};

#define COUNT_UP(q) (q), (q) + 1, (q) + 2, (q) + 3

/* Lanes outside `wanted` count as 0 on both sides, whatever they hold. */
INLINE void add_dots(floats sums[][MAX_TAPS], int rows, int taps, const float *a, int64_t a_step,
                     const float *patch, const int64_t *offsets, masks wanted) {
    floats held[3];
    UNROLLED for (int i = 0; i < rows; i++) {
        held[i] = (floats)((masks)load(a + i * a_step) & wanted);
    }
    UNROLLED for (int t = 0; t < taps; t++) {
        floats passing = (floats)((masks)load(patch + offsets[t]) & wanted);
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
        const float *patch = job->patch + y * job->patch_pitch;
        as_ahead_advance(&job->ahead[0], rows * taps);
        as_ahead_advance(&job->ahead[1], rows * taps);
        for (int64_t x = 0; x < whole; x += LANES) {
            add_dots(sums, rows, taps, a + x, job->a_rows.step, patch + x, offsets, ~(masks){0});
        }
        if (whole < job->width) {
            add_dots(sums, rows, taps, a + whole, job->a_rows.step, patch + whole, offsets, in_tail);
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
