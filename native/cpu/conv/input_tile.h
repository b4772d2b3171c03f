/*
 * Reading a tile's part of a tensor: into the input tile of core/families/cpu/tiling.h, or as a prefetch into
 * the cache.
 */
#ifndef AS_CPU_CONV_INPUT_TILE_H
#define AS_CPU_CONV_INPUT_TILE_H

#include "native/cpu/finish.h"
#include "native/cpu/simd/simd.h"

/* A tensor of images by channels by rows by columns, with the elements between neighbours along each. */
typedef struct as_image_view {
    const void *data;
    as_dtype dtype;
    bool channels_last;
    int64_t rows, columns;
    int64_t image_step, channel_step, row_step, column_step;
} as_image_view;

as_image_view as_image_view_of(const void *data, as_dtype dtype, as_layout layout, int64_t channels,
                               int64_t rows, int64_t columns);
/* Where an operand really lies, also if it is a slice. */
as_image_view as_operand_image(const as_cpu_call *call, as_operand operand, as_layout layout,
                               int64_t channels, int64_t rows, int64_t columns);

/* The positions of the grid from (y, x) on. */
typedef struct as_region {
    int64_t image, y, x, height, width;
} as_region;

as_region as_region_at(const as_cpu_tiling *tiling, int64_t index);

/* The vectors that cover the region, if they run on from row to row through the input tile's halo. */
int64_t as_pixel_vectors(const as_cpu_tiling *tiling, const as_region *region);

typedef struct as_input_tile {
    const as_cpu_tiling *tiling;
    const as_simd *simd;
    as_image_view input;
    float *floats;
    as_prefetcher *prefetcher; /* two, which may advance during copies */
    bool may_be_skipped;
    int64_t margins[4]; /* the padding that is zeroed now; the first is negative if none is */
} as_input_tile;

as_input_tile as_input_tile_new(const as_cpu_call *call, const as_cpu_tiling *tiling, float *floats,
                                as_prefetcher *prefetcher);
void as_input_tile_fill(as_input_tile *input_tile, const as_region *region, int64_t first_channel,
                        int64_t channels);

/*
 * Where vectors run along the channels of NHWC in f32, the input needs no copy for the positions that read no
 * padding. This is that part of a region. It is empty if there is none.
 */
as_region as_input_inner_part(const as_input_tile *input_tile, const as_region *region);
/* Where the input of such a part starts, and from there the places of its terms and of its positions. */
const float *as_input_in_place(const as_input_tile *input_tile, const as_region *region);
void as_input_list_terms(const as_input_tile *input_tile, int32_t *to);
void as_input_list_pixels(const as_input_tile *input_tile, const as_region *region, int32_t *to);

/* Lists where each of the first taps_y by taps_x taps of each channel is. Returns the end of the list. */
int32_t *as_input_tile_list_terms(const as_cpu_tiling *tiling, int64_t taps_y, int64_t taps_x, int32_t *to);
/* Lists where each of the region's positions is. */
void as_input_tile_list_pixels(const as_cpu_tiling *tiling, const as_region *region, int32_t *to);

/*
 * Both set up a prefetch of a region's input or output, paced to end when that many vectors of sums are
 * finished.
 */
void as_prefetch_input(as_prefetcher *prefetcher, const as_input_tile *input_tile, const as_region *region,
                       int64_t first_channel, int64_t channels, int64_t vectors);
void as_prefetch_output(as_prefetcher *prefetcher, const as_cpu_tiling *tiling, const as_image_view *output,
                        const as_region *region, int64_t first_channel, int64_t channels, int64_t vectors);

#endif
