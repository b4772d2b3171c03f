// One element of a convolution's result, straight from its definition, with 64-bit indices.
#pragma once

#include "conv.cuh"

constexpr int THREADS = NUM_WARPS * 32;

using Sizes = ConvSizes<i64>;

// An element of a tensor that is outer by channels by rows by columns.
struct Place {
    i64 outer, channel, row, column;

    DEVICE Place(i64 offset, int layout, i64 channels, i64 rows, i64 columns) {
        const i64 pixel = layout == NHWC ? offset / channels : offset;
        outer = offset / (channels * rows * columns);
        channel = (layout == NHWC ? offset : offset / (rows * columns)) % channels;
        row = pixel / columns % rows;
        column = pixel % columns;
    }
};

DEVICE i64 output_elements(const Sizes &sizes) {
    if (PASS == BACKWARD_FILTER) {
        return static_cast<i64>(K) * GROUP_C * R * S;
    }
    return PASS == FORWARD ? sizes.n * K * sizes.p * sizes.q : sizes.n * C * sizes.h * sizes.w;
}

DEVICE Place output_place(const Sizes &sizes, i64 offset) {
    if (PASS == BACKWARD_FILTER) {
        return Place(offset, FILTER_LAYOUT, GROUP_C, R, S);
    }
    return PASS == FORWARD ? Place(offset, LAYOUT, K, sizes.p, sizes.q)
                           : Place(offset, LAYOUT, C, sizes.h, sizes.w);
}

template <typename Real>
DEVICE Real product(Element a, Element b) {
    return static_cast<Real>(to_float(a)) * to_float(b);
}

template <typename Real>
DEVICE Real forward_sum(const Element *x, const Element *w, const Sizes &sizes, const Place &at) {
    const i64 first_channel = at.channel / GROUP_K * GROUP_C;
    Real sum = 0;
    for (i64 r = 0; r < R; r++) {
        const i64 row = at.row * STRIDE_H - PAD_TOP + r * DILATION_H;
#pragma unroll 1
        for (i64 s = 0; s < S && inside(row, sizes.h); s++) {
            const i64 column = source_column(at.column * STRIDE_W - PAD_LEFT + s * DILATION_W, sizes.w);
#pragma unroll 4
            for (i64 c = 0; c < GROUP_C && inside(column, sizes.w); c++) {
                sum += product<Real>(x[sizes.source_offset(at.outer, first_channel + c, row, column)],
                                     w[filter_offset(at.channel, c, r, s)]);
            }
        }
    }
    return sum;
}

template <typename Real>
DEVICE Real backward_data_sum(const Element *dy, const Element *w, const Sizes &sizes, const Place &at) {
    const i64 first_filter = at.channel / GROUP_C * GROUP_K;
    Real sum = 0;
    for (i64 r = 0; r < R; r++) {
        const i64 row = at.row + PAD_TOP - r * DILATION_H;
        const bool row_counts = row % STRIDE_H == 0 && inside(row / STRIDE_H, sizes.p);
#pragma unroll 1
        for (i64 s = 0; s < S && row_counts; s++) {
            const i64 column = at.column + PAD_LEFT - s * DILATION_W;
            const i64 source = source_column(column / STRIDE_W, sizes.q);
            const bool counts = column % STRIDE_W == 0 && inside(source, sizes.q);
#pragma unroll 4
            for (i64 k = first_filter; k < first_filter + GROUP_K && counts; k++) {
                sum += product<Real>(dy[sizes.source_offset(at.outer, k, row / STRIDE_H, source)],
                                     w[filter_offset(k, at.channel % GROUP_C, r, s)]);
            }
        }
    }
    return sum;
}

// The whole block calls it, and thread 0 gets the sum. Sums over all pixels are long, so they are in double.
DEVICE double backward_filter_sum(const Element *x, const Element *dy, const Sizes &sizes, const Place &at) {
    __shared__ double warp_sums[NUM_WARPS];
    const i64 channel = at.outer / GROUP_K * GROUP_C + at.channel;
    double sum = 0;
    for (i64 i = threadIdx.x; i < sizes.n * sizes.p * sizes.q; i += THREADS) {
        const Place pixel(i, NCHW, 1, sizes.p, sizes.q);
        const i64 row = pixel.row * STRIDE_H - PAD_TOP + at.row * DILATION_H;
        const i64 column = pixel.column * STRIDE_W - PAD_LEFT + at.column * DILATION_W;
        if (inside(row, sizes.h) && inside(column, sizes.w)) {
            sum += product<double>(x[sizes.source_offset(pixel.outer, channel, row, column)],
                                   dy[sizes.y_offset(pixel.outer, at.outer, pixel.row, pixel.column)]);
        }
    }
    for (int distance = 16; distance > 0; distance /= 2) {
        sum += __shfl_down_sync(~0u, sum, distance);
    }
    __syncthreads();
    if (threadIdx.x % 32 == 0) {
        warp_sums[threadIdx.x / 32] = sum;
    }
    __syncthreads();
    for (int warp = 1; warp < NUM_WARPS; warp++) {
        sum += warp_sums[warp];
    }
    return sum;
}

// Calls finish(sum, offset, channel) for the elements 0, step, 2 * step and so on.
template <typename Real, typename Finish>
DEVICE void for_each_sum(const Arguments &arguments, i64 step, Finish finish) {
    constexpr int TILE = PASS == BACKWARD_FILTER ? 1 : THREADS;
    const Sizes sizes(arguments);
    const Element *a = arguments.a();
    const Element *b = arguments.b();
    const i64 first = static_cast<i64>(arguments.block) * TILE + threadIdx.x % TILE;
    begin_layer();
    for (i64 offset = first * step; offset < output_elements(sizes);
         offset += step * TILE * arguments.blocks) {
        const Place at = output_place(sizes, offset);
        if constexpr (PASS == FORWARD) {
            finish(forward_sum<Real>(a, b, sizes, at), offset, at.channel);
        } else if constexpr (PASS == BACKWARD_DATA) {
            finish(backward_data_sum<Real>(a, b, sizes, at), offset, at.channel);
        } else {
            const Real sum = backward_filter_sum(a, b, sizes, at);
            if (threadIdx.x == 0) {
                finish(sum, offset, 0);
            }
        }
    }
}
