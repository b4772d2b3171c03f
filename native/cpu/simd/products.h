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

INLINE void begin_block(block sums, int rows, int vectors, as_prefetcher *prefetcher) {
    as_prefetcher_advance(prefetcher, rows * vectors);
    UNROLLED for (int i = 0; i < rows; i++) {
        UNROLLED for (int j = 0; j < vectors; j++) {
            sums[i][j] = splat(0);
        }
    }
}

/* The factor with fewer values is loaded into registers whole, and the other streams through one register. */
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
        floats passing = rows > 1 ? load_once(line + j * LANES) : load(line + j * LANES);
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
        begin_block(sums, rows, vectors, p.prefetcher);
        const float *input_tile = p.input_tile + at;
        const float *panel = p.panel;
        _Pragma("GCC unroll 2") for (int64_t d = 0; d < p.depth; d++, panel += rows) {
            const float *scalars[AS_CPU_MAX_ROWS];
            UNROLLED for (int i = 0; i < rows; i++) {
                scalars[i] = panel + i;
            }
            add_outer_product(sums, rows, vectors, scalars, 0, input_tile + p.offsets[d]);
        }
        UNROLLED for (int i = 0; i < rows; i++) {
            store_row(p.results + p.rows[i] + at, sums[i], vectors, p.adds);
        }
    }
}

INLINE floats load_lanes(const float *from, int lanes) {
    return lanes == LANES ? load(from) : load_part(from, lanes);
}

INLINE void end_row(const as_product *product, const as_ending *ending, int64_t row, floats *sums,
                    int vectors, const floats *bias) {
    float *results = product->results + row * product->result_pitch;
    int64_t pixel = ending->pixels[row];
    UNROLLED for (int j = 0; j < vectors; j++) {
        sums[j] = (product->adds ? sums[j] + load(results + j * LANES) : sums[j]) + bias[j];
    }
    if (ending->residual.first) {
        const float *residual = ending->residual.first + pixel * ending->residual.pitch;
        UNROLLED for (int j = 0; j < vectors; j++) {
            sums[j] += load_lanes(residual + j * LANES, j == vectors - 1 ? ending->last_lanes : LANES);
        }
    }
    float *to = ending->out.first ? ending->out.first + pixel * ending->out.pitch : results;
    UNROLLED for (int j = 0; j < vectors; j++) {
        floats value = clip(sums[j], ending->low, ending->high);
        if (j < vectors - 1 || ending->last_lanes == LANES) {
            store(to + j * LANES, value);
        } else {
            store_part(to + j * LANES, value, ending->last_lanes);
        }
    }
}

/* With few terms, the tests in end_row would take as long as the sums. Most endings need none of them. */
INLINE bool ends_plainly(const as_product *product) {
    const as_ending *ending = product->ending;
    return ending && ending->bias && ending->out.first && !ending->residual.first &&
           ending->last_lanes == LANES && !product->adds;
}

INLINE void end_plain_block(const as_ending *given, int64_t row, block sums, int rows, int vectors) {
    const as_ending ending = *given;
    UNROLLED for (int i = 0; i < rows; i++) {
        float *to = ending.out.first + ending.pixels[row + i] * ending.out.pitch;
        UNROLLED for (int j = 0; j < vectors; j++) {
            store(to + j * LANES, clip(sums[i][j] + load(ending.bias + j * LANES), ending.low, ending.high));
        }
    }
}

INLINE void end_block(const as_product *product, int64_t row, block sums, int rows, int vectors) {
    const as_ending ending = *product->ending;
    floats bias[AS_CPU_MAX_VECTORS];
    UNROLLED for (int j = 0; j < vectors; j++) {
        bias[j] = ending.bias
                      ? load_lanes(ending.bias + j * LANES, j == vectors - 1 ? ending.last_lanes : LANES)
                      : splat(0);
    }
    UNROLLED for (int i = 0; i < rows; i++) {
        end_row(product, &ending, row + i, sums[i], vectors, bias);
    }
}

INLINE void add_terms(const as_product *product, int64_t row, block sums, int rows, int vectors,
                      bool is_depthwise) {
    const float *pixels[AS_CPU_MAX_ROWS];
    UNROLLED for (int i = 0; i < rows; i++) {
        pixels[i] = product->input_tile + product->rows[row + i];
    }
    const float *panel = product->panel;
    _Pragma("GCC unroll 2") for (int64_t d = 0; d < product->depth; d++, panel += vectors * LANES) {
        int64_t at = product->offsets[d];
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
}

/* Depthwise, for neighbouring pixels: each input is loaded once for a row of taps. The sums keep their order.
 */
INLINE void add_sliding_terms(const as_product *product, int64_t row, block sums, int rows, int vectors,
                              int taps) {
    int64_t pitch = product->offsets[1] - product->offsets[0];
    for (int64_t d = 0; d < product->depth; d += taps) {
        const float *line = product->input_tile + product->rows[row] + product->offsets[d];
        const float *panel = product->panel + d * vectors * LANES;
        UNROLLED for (int j = 0; j < vectors; j++) {
            UNROLLED for (int k = 0; k < rows + taps - 1; k++) {
                floats input = load_once(line + k * pitch + j * LANES);
                UNROLLED for (int i = 0; i < rows; i++) {
                    if (k >= i && k - i < taps) {
                        sums[i][j] =
                            multiply_add(input, load(panel + ((k - i) * vectors + j) * LANES), sums[i][j]);
                    }
                }
            }
        }
    }
}

/* The taps of a row of the filter, if a whole strip can slide along them. Else 0. */
INLINE int64_t sliding_taps(const as_product *product, int64_t row, int rows) {
    if (rows < AS_CPU_MAX_ROWS || product->row_taps < 2) {
        return 0;
    }
    int64_t pitch = product->offsets[1] - product->offsets[0];
    return product->rows[row + rows - 1] - product->rows[row] == (rows - 1) * pitch ? product->row_taps : 0;
}

INLINE void channel_strips(const as_product *product, int rows, int vectors, int64_t first, int64_t end,
                           bool is_depthwise) {
    const as_product p = *product;
    bool is_plain = ends_plainly(&p);
    for (int64_t row = first; row < end; row += rows) {
        block sums;
        begin_block(sums, rows, vectors, p.prefetcher);
        switch (is_depthwise ? sliding_taps(&p, row, rows) : 0) {
        case 3:
            add_sliding_terms(&p, row, sums, rows, vectors, 3);
            break;
        case 5:
            add_sliding_terms(&p, row, sums, rows, vectors, 5);
            break;
        case 7:
            add_sliding_terms(&p, row, sums, rows, vectors, 7);
            break;
        default:
            add_terms(&p, row, sums, rows, vectors, is_depthwise);
        }
        if (is_plain) {
            end_plain_block(p.ending, row, sums, rows, vectors);
            continue;
        }
        if (p.ending) {
            end_block(&p, row, sums, rows, vectors);
            continue;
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
