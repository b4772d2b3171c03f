// The geometry of a convolution layer, as in core/ops/conv.h.
//
// Its attributes are PASS, LAYOUT, FILTER_LAYOUT, C, K, GROUPS, R, S, STRIDE_H, STRIDE_W, DILATION_H,
// DILATION_W, PAD_TOP, PAD_LEFT and PAD_MODE.
#pragma once

#include "epilogue.cuh"
#include "index_type.cuh"

enum {
    FORWARD,
    BACKWARD_DATA,
    BACKWARD_FILTER
};
enum {
    NCHW,
    NHWC
};

enum {
    PAD_ZEROS,
    PAD_REFLECT,
    PAD_EDGE
};

using Element = TypeA;

constexpr bool CHANNELS_LAST = LAYOUT == NHWC;
constexpr int GROUP_C = C / GROUPS;
constexpr int GROUP_K = K / GROUPS;

// In the forward and backward-data passes of one group, x or dy may be a slice.
constexpr int SOURCE_PITCH = slice_of(OPERAND_A).pitch_or(PASS == BACKWARD_DATA ? K : C);
constexpr int SOURCE_START = slice_of(OPERAND_A).start;

// The column of x or dy that stands at `column`. It is outside only if the padding is zeros.
template <typename Index>
DEVICE Index source_column(Index column, Index width) {
    if constexpr (PAD_MODE == PAD_REFLECT) {
        column = lesser(greater(column, -column), width - 1 - (column - (width - 1)));
    }
    return PAD_MODE == PAD_ZEROS ? column : greater(lesser(column, width - 1), 0);
}

// Where w[k][c][r][s] is, for c within the group.
DEVICE constexpr i64 filter_offset(i64 k, i64 c, i64 r, i64 s) {
    return FILTER_LAYOUT == NHWC ? ((k * R + r) * S + s) * GROUP_C + c : ((k * GROUP_C + c) * R + r) * S + s;
}

// x is n by C by h by w, and y is n by K by p by q. Index is int or i64, as the variant's needs allow.
template <typename Index>
struct ConvSizes {
    Index n, h, w, p, q;

    DEVICE explicit ConvSizes(const Arguments &arguments)
        : n(arguments.size(SIZE_N)), h(arguments.size(SIZE_H)), w(arguments.size(SIZE_W)),
          p(arguments.size(SIZE_P)), q(arguments.size(SIZE_Q)) {
    }

    // In `a`, which is x or dy.
    DEVICE i64 source_offset(i64 image, Index channel, Index row, Index column) const {
        const Index rows = PASS == BACKWARD_DATA ? p : h;
        const Index columns = PASS == BACKWARD_DATA ? q : w;
        return image * (SOURCE_PITCH * rows * columns) + SOURCE_START +
               (CHANNELS_LAST ? (row * columns + column) * SOURCE_PITCH + channel
                              : (channel * rows + row) * columns + column);
    }

    DEVICE i64 y_offset(i64 image, Index channel, Index row, Index column) const {
        return image * (K * p * q) +
               (CHANNELS_LAST ? (row * q + column) * K + channel : (channel * p + row) * q + column);
    }
};
