// The split reduction of the grouped backward-filter kernels. Part p of `split` takes the pixel tiles p,
// p + split and so on, and leaves a whole filter of floats in the workspace. A second launch adds the parts in a
// fixed order.
#pragma once

#include "grouped_axis.cuh"

constexpr int FILTER_ELEMENTS = K * GROUP_C * R * S;

// As in core/families/grouped/tiling.c.
constexpr int SUM_WARPS = 8;

DEVICE void put_partial_sum(const Arguments &arguments, u32 part, int offset, float sum) {
    arguments.workspace<float>()[static_cast<i64>(part) * FILTER_ELEMENTS + offset] = sum;
}

// A block takes 32 elements, and each of its warps every SUM_WARPS-th part.
KERNEL(SUM_WARPS * 32) grouped_sum_parts(const Arguments arguments) {
    __shared__ float warp_sums[SUM_WARPS][32];
    const Epilogue epilogue(arguments);
    const u32 warp = threadIdx.x / 32;
    const u32 lane = threadIdx.x % 32;
    const u32 parts = arguments.split;
    begin_layer();
    for (i64 first = static_cast<i64>(blockIdx.x) * 32; first < FILTER_ELEMENTS; first += static_cast<i64>(gridDim.x) * 32) {
        const i64 offset = lesser(first + lane, FILTER_ELEMENTS - 1);
        const float *partial = arguments.workspace<float>() + offset;
        float sum = 0;
#pragma unroll 8
        for (u32 part = warp; part < parts; part += SUM_WARPS) {
            sum += partial[static_cast<i64>(part) * FILTER_ELEMENTS];
        }
        warp_sums[warp][lane] = sum;
        __syncthreads();
        if (warp == 0 && first + lane < FILTER_ELEMENTS) {
            for (int other = 1; other < SUM_WARPS; other++) {
                sum += warp_sums[other][lane];
            }
            epilogue.finish_one(sum, offset, 0);
        }
        __syncthreads();
    }
}
