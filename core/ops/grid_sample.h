/*
 * grid_sample: `grid` is outer by p by q by 2, and gives each output pixel's column and row in its image,
 * from -1 to 1. The mode is an as_filter_mode. A coordinate that is NaN counts as -1, as in PyTorch.
 * Both operands are reached by strides. The channels of a pixel are packed, and start at a multiple of the
 * largest power of two up to 8 that divides their number.
 */
#ifndef AS_OPS_GRID_SAMPLE_H
#define AS_OPS_GRID_SAMPLE_H

#include "core/ops/resample.h"

extern const as_layer_kind as_grid_sample_layer;

/* Sizes: an offset, and then the strides of the image, the row and the column. The grid's have a fourth. */
enum {
    AS_GRID_IMAGES = AS_PLANE_SIZE_COUNT,
    AS_GRID_PLACES = AS_GRID_IMAGES + 4,
    AS_GRID_COORDINATE_STRIDE = AS_GRID_PLACES + 4
};

enum {
    AS_GRID_PADDING = 1,
    AS_GRID_ALIGN_CORNERS /* -1 and 1 are the centers of the outermost pixels, and not their outer edges */
};

typedef enum as_grid_padding {
    AS_GRID_ZEROS,
    AS_GRID_BORDER,
    AS_GRID_REFLECTION
} as_grid_padding;

#endif
