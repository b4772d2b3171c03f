/*
 * The three convolution operators, and their geometry.
 *
 *   operator               a    b    out
 *   conv_forward           x    w    y
 *   conv_backward_data     dy   w    dx
 *   conv_backward_filter   x    dy   dw
 *
 * x is n by c by h by w, and y is n by k by p by q. Output row i reads the input rows
 * i * stride_h - pad_top + r * dilation_h; rows outside x count as 0. So p and q stand for the padding on the
 * far side, and kernels must not assume any relation between them and h and w. Padding may be negative.
 * a, b and out have the precision's type. In the backward-filter pass sides are AS_SIDE_FULL.
 *
 * With a `pad_mode` of reflect or edge, the columns outside x or dy are those that as_conv_source_column
 * gives, and not 0. Only forward and backward-data layers of a network have one, with r = 1 and no thin side.
 */
#ifndef AS_OPS_CONV_H
#define AS_OPS_CONV_H

#include "core/ops/pad.h"

extern const as_layer_kind as_conv_forward, as_conv_backward_data, as_conv_backward_filter;
/* For the row of a family that serves all three. */
#define AS_CONV_KINDS &as_conv_forward, &as_conv_backward_data, &as_conv_backward_filter

enum {
    AS_CONV_N,
    AS_CONV_H,
    AS_CONV_W,
    AS_CONV_P,
    AS_CONV_Q,
    AS_CONV_SIZE_COUNT
};

/* Limits on channels, and on each of filter, stride, dilation and padding. */
enum {
    AS_MAX_CHANNELS = 1 << 24,
    AS_MAX_WINDOW = 1 << 15,
    AS_THIN_CHANNELS = 12 /* the most that the thin side of a convolution has */
};

/* A convolution layer's attributes by name. */
typedef struct as_geometry {
    as_pass pass;
    as_layout layout, filter_layout;
    int64_t c, k, groups; /* c and k count all groups */
    int64_t r, s;
    int64_t stride_h, stride_w, dilation_h, dilation_w, pad_top, pad_left;
    as_pad_mode pad_mode;
} as_geometry;

/* Whether it has one group and no thin side. Only such a convolution may read a slice as `a`. */
static inline bool as_conv_is_wide(const as_geometry *geometry) {
    return geometry->groups == 1 && as_min(geometry->c, geometry->k) > AS_THIN_CHANNELS;
}

/* The column that stands at `column`. It is reflected only once, and what is still outside takes the edge. */
static inline int64_t as_conv_source_column(as_pad_mode mode, int64_t column, int64_t width) {
    int64_t mirrored = as_min(as_max(column, -column), 2 * width - 2 - column);
    return mode == AS_PAD_CONSTANT ? column
                                   : as_clamp(mode == AS_PAD_REFLECT ? mirrored : column, 0, width - 1);
}

/* The widest vector to which the pixels of `a` or `out` are aligned, in the forward or backward-data pass. */
int64_t as_conv_alignment(const as_layer *layer, as_operand operand);

bool as_layer_is_conv(const as_layer *layer);
as_geometry as_layer_geometry(const as_layer *layer);
/* A blank layer with this geometry. */
as_layer as_conv_layer(const as_geometry *geometry, as_precision precision);

/* floor((input + padding - dilation * (filter - 1) - 1) / stride) + 1, with the padding of both sides. */
as_expr as_conv_output_size(as_exprs *exprs, as_expr input, int64_t filter, int64_t stride, int64_t dilation,
                            int64_t padding);

/* Any of `stride` paddings on the far side gives this output. This is the nearest to that on the near side.
 */
int64_t as_conv_padding_after(int64_t input, int64_t output, int64_t filter, int64_t stride, int64_t dilation,
                              int64_t before);

/* The finished network of one convolution. */
as_status as_conv_network(const as_conv *conv, as_network **out, as_error *error);

#endif
