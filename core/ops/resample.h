/*
 * resample: as resize, through a filter. Output row i is a weighted mean of the input rows around
 * (i * step + start) / unit, and columns alike. The filter is stretched by wide / narrow if that is above 1,
 * which is antialiasing. Rows outside the input repeat its edge, or with `exclude_outside` have no weight.
 */
#ifndef AS_OPS_RESAMPLE_H
#define AS_OPS_RESAMPLE_H

#include "core/ops/resize.h"

extern const as_layer_kind as_resample_layer;

/* Sizes for the rows, after those of resize. The same two for the columns follow. */
enum {
    AS_RESAMPLE_WIDE = AS_RESIZE_STEP + 2 * AS_RESIZE_AXIS_SIZES,
    AS_RESAMPLE_NARROW,
    AS_RESAMPLE_AXIS_SIZES = 2
};

enum {
    AS_RESAMPLE_EXCLUDE_OUTSIDE = 1,
    AS_RESAMPLE_CUBIC_A /* a float: the slope of Keys' cubic filter at a distance of 1 */
};

/* Each is also how far the filter reaches to either side. */
typedef enum as_filter_mode {
    AS_FILTER_NEAREST,
    AS_FILTER_LINEAR,
    AS_FILTER_CUBIC
} as_filter_mode;

#endif
