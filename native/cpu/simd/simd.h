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

/* Rows of neighbouring floats, which start `pitch` apart. */
typedef struct as_float_rows {
    float *first;
    int64_t pitch;
} as_float_rows;

/*
 * What becomes of complete sums whose vectors run along channels: clip(sum + bias + residual, low, high). Row
 * i of the sums is row pixels[i] of `residual` and `out`. Without `out` they go to the product's results.
 */
typedef struct as_ending {
    const float *bias; /* may be NULL, as may the first of the next two */
    as_float_rows residual, out;
    const int32_t *pixels;
    float low, high;
    int last_lanes; /* the channels in the last vector */
} as_ending;

/*
 * A block of sums over `depth` terms. Term d takes the next row of `panel`, and the input tile at
 * `offsets[d]`. The results and the panel are aligned to a vector.
 */
typedef struct as_product {
    const float *input_tile, *panel;
    const int32_t *offsets;
    int64_t depth;
    int64_t row_taps; /* if not 0, each run of so many terms is as far apart as neighbouring pixels are */
    const int32_t *rows;
    int64_t row_count, vectors;
    float *results;
    int64_t result_pitch;
    bool adds;                 /* to the results, instead of replacing them */
    const as_ending *ending;   /* or NULL */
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

/* How terms join their column's total. The extremes pass NaN on. */
typedef enum as_fold {
    AS_FOLD_SUM,
    AS_FOLD_SQUARES, /* of the distances from the column's center */
    AS_FOLD_MOMENTS, /* those distances, and in `squares` their squares */
    AS_FOLD_PRODUCT,
    AS_FOLD_MAX,
    AS_FOLD_MIN
} as_fold;

typedef struct as_columns_fold {
    as_fold fold;
    as_float_rows from;
    int64_t rows, columns;
    const float *centers;
    double *totals, *squares; /* whole vectors of them are read */
} as_columns_fold;

/* The windows of neighbouring pixels that have the same taps. `channels` is at least a vector. */
typedef struct as_windows {
    const void *from; /* the first tap of the first window */
    as_dtype dtype;
    as_steps pixels, rows, taps;
    int64_t channels;
} as_windows;

/* The row at `offset`, and the weight of another one. */
typedef struct as_pick {
    int64_t offset;
    float fraction;
} as_pick;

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
    /* to[i * columns.count + j] = i * rows.step + j * columns.step. */
    void (*list_places)(int32_t *to, as_steps rows, as_steps columns);
    void (*narrow)(uint16_t *to, as_dtype dtype, const float *from, int64_t count);
    /*
     * Row i of the packed `to` is `count` elements from picks[i].offset on, blended with those `next`
     * further. Where the fraction is 0, those are not read.
     */
    void (*interpolate)(float *to, const void *from, as_dtype dtype, const as_pick *picks, int64_t next,
                        int64_t rows, int64_t count);
    /* One element-wise operation. `to` may be `a` or `b`. */
    void (*apply)(const as_operation *operation, const as_float_rows *to, const as_float_rows *a,
                  const as_float_rows *b, int64_t rows, int64_t count);

    void (*fold_columns)(const as_columns_fold *job);
    /* Packs the windows' sums or largest elements, as `op` is AS_EW_ADD or AS_EW_MAX. */
    void (*fold_windows)(float *to, as_elementwise op, const as_windows *windows);
    /* Adds the sum of the distances from `center` to moments[0], and that of their squares to moments[1]. */
    void (*row_moments)(double moments[2], const float *from, int64_t count, float center);
    /* The largest of `largest` and the elements that are not NaN. */
    float (*row_largest)(const float *from, int64_t count, float largest);
    /* to[i] = exp(from[i] - shift). Returns their sum. */
    double (*row_exponentials)(float *to, const float *from, int64_t count, float shift);
    /* to[i] = (from[i] - center) * scale, rounded once. */
    void (*row_rescale)(float *to, const float *from, int64_t count, double center, double scale);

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

/* One element-wise operation on one row. */
static inline void as_simd_apply_row(const as_simd *simd, as_operation operation, float *to, const float *a,
                                     const float *b, int64_t count) {
    simd->apply(&operation, &(as_float_rows){to, 0}, &(as_float_rows){(float *)a, 0},
                &(as_float_rows){(float *)b, 0}, 1, count);
}

#endif
