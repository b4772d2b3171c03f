/*
 * The loops that depend on the instruction set. The other headers here are their one source, which avx512.c,
 * avx2.c and portable.c each compile for their own vectors.
 */
#ifndef AS_CPU_SIMD_SIMD_H
#define AS_CPU_SIMD_SIMD_H

#include "anyshape/types.h"
#include "core/families/cpu/tiling.h"
#include "core/network/epilogue.h"
#include "native/cpu/simd/prefetcher.h"

/* `count` elements that are `step` elements apart. */
typedef struct as_steps {
    int64_t count, step;
} as_steps;

/*
 * A block of sums over `depth` terms. Term d takes the next row of `panel`, and the input tile at
 * `offsets[d]`. The results and the panel are aligned to a vector.
 */
typedef struct as_product {
    const float *input_tile, *panel;
    const int32_t *offsets;
    int64_t depth;
    const int32_t *rows;
    int64_t row_count, vectors;
    float *results;
    int64_t result_pitch;
    bool adds;                 /* to the results, instead of replacing them */
    as_prefetcher *prefetcher; /* two of them, which advance with the work */
} as_product;

enum {
    AS_MAX_COLUMN_TAPS = 7,
    AS_SLIDE_ROWS = 4
};

/* Taps whose places in the input tile lie one below the other. */
typedef struct as_tap_column {
    int32_t offset, first_weight;
} as_tap_column;

/* One channel through one filter. It is at least a vector wide and AS_SLIDE_ROWS high. */
typedef struct as_slide {
    const float *input_tile, *weights;
    const as_tap_column *columns;
    int64_t column_count, full_columns; /* the full ones come first, and the others have one tap fewer */
    int64_t taps, weight_step;
    int64_t height, width, input_tile_pitch, result_pitch;
    float *results;
    as_prefetcher *prefetcher;
} as_slide;

/* Sums over a region's pixels, for each pair of a row of `a` and an offset into `input_tile`. */
typedef struct as_dots {
    const float *a, *input_tile;
    as_steps a_rows;
    const int32_t *offsets;
    int64_t offset_count;
    int64_t height, width, a_pitch, input_tile_pitch;
    float *results; /* a_rows.count by offset_count, which are added to */
    as_prefetcher *prefetcher;
} as_dots;

typedef struct as_simd {
    int lanes;

    /* to[i * pitch + j] = from[i * rows.step + j * columns.step], from f32, f16 or bf16. */
    void (*gather)(float *to, int64_t pitch, const void *from, as_dtype dtype, as_steps rows,
                   as_steps columns);
    /*
     * Both take rows of `count` elements, at least two vectors, which alternate in `mixed`. The pair
     * `prefetcher` advances by one for each two vectors.
     */
    void (*unzip)(float *const to[2], int64_t pitch, const void *mixed, as_dtype dtype, as_steps rows,
                  int64_t count, as_prefetcher *prefetcher);
    void (*zip)(float *mixed, int64_t pitch, const float *const from[2], as_steps rows, int64_t count,
                as_prefetcher *prefetcher);
    void (*narrow)(uint16_t *to, as_dtype dtype, const float *from, int64_t count);
    /* One element-wise operation. `to` may be `a` or `b`. */
    void (*apply)(const as_operation *operation, float *to, const float *a, const float *b, int64_t count);

    /*
     * results[rows[i] + j] = sum of panel[d][i] * input_tile[offsets[d] + j], for at most AS_CPU_MAX_ROWS
     * rows.
     */
    void (*along_pixels)(const as_product *product);
    /*
     * results[i][j] = sum of input_tile[rows[i] + offsets[d]] * panel[d][j], for at most AS_CPU_MAX_VECTORS.
     */
    void (*along_channels)(const as_product *product);
    /* As along_channels, but with input_tile[rows[i] + offsets[d] + j]. */
    void (*depthwise)(const as_product *product);
    void (*slide)(const as_slide *slide);
    void (*dots)(const as_dots *dots);
} as_simd;

extern const as_simd as_simd_avx512, as_simd_avx2, as_simd_portable;

/* The widest that this processor has, and that ANYSHAPE_CPU_BITS (128, 256 or 512) allows. */
const as_simd *as_simd_best(void);

#endif
