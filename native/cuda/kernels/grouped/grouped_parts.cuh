// What the backward-filter kernels share: their split reduction. Part p of `split` takes the pixel tiles p,
// p + split and so on, and leaves a whole filter of floats in the workspace. A second launch adds the parts
// in a fixed order.
//
// An ATOMIC variant, which callers must allow, needs no workspace: parts add their sums to one filter of
// floats among the counters as they end, so that the last bits depend on timing.
#pragma once

#include "atomic_cell.cuh"
#include "grouped_patch.cuh"

constexpr int FILTER_ELEMENTS = K * GROUP_C * R * S;
constexpr int COLUMN_PARTS = ceil_div(S, TAPS_W);
constexpr int TAP_PARTS = ceil_div(R, TAPS_H) * COLUMN_PARTS;

// As in core/families/grouped/tiling.c.
constexpr int SUM_WARPS = 8;
constexpr int SUM_BATCH = 32; // loads in flight, since the time of this launch is all latency

DEVICE float *atomic_totals(const Arguments &arguments) {
    return reinterpret_cast<float *>(arguments.counters());
}

// What a block sums: TILE_GROUPS groups, TAPS_H by TAPS_W taps from (r, s) on, and a part of the pixels.
struct Job {
    u32 group_tile, r, s, part;

    DEVICE explicit Job(u64 index) {
        const u32 taps = take_digit(index, TAP_PARTS);
        r = taps / COLUMN_PARTS * TAPS_H;
        s = taps % COLUMN_PARTS * TAPS_W;
        group_tile = take_digit(index, GROUP_TILES);
        part = static_cast<u32>(index);
    }

    DEVICE static u64 count(const Arguments &arguments) {
        return static_cast<u64>(arguments.split) * GROUP_TILES * TAP_PARTS;
    }

    // Calls add(stage, corner of dy) when a tile's stage.x and stage.dy are full.
    template <typename Stage, typename Add>
    DEVICE void add_tiles(const Arguments &arguments, const Tiling &tiling, Stage (&stages)[NUM_STAGES],
                          Add add) const {
        const Element *x = arguments.a();
        const Element *dy = arguments.b();
        if (part >= tiling.pixel_tiles()) {
            return;
        }
        const auto find = [&](u32 index) { return tiling.at(index, group_tile); };
        for_each_tile<u32>(
            find(part), part, tiling.pixel_tiles(), arguments.split, find,
            [&](const Tile &tile, u32 stage) {
                Corner source = tiling.source(tile);
                source.row += r * DILATION_H;
                source.column += s * DILATION_W;
                stages[stage].x.start_filling(x, source);
                stages[stage].dy.start_filling(dy, tiling.target(tile));
            },
            [&](const Tile &tile, u32 stage) {
                finish_filling();
                add(stages[stage], tiling.target(tile));
            });
    }

    // `target` and the taps count from the job's first. Sums past the end of the filter are dropped.
    DEVICE void put(const Arguments &arguments, u32 target, u32 group_source, u32 row_tap, u32 column_tap,
                    float sum) const {
        const u32 k = group_tile * TILE_TARGETS + target;
        if (k < K && r + row_tap < R && s + column_tap < S) {
            const i64 offset = filter_offset(k, group_source, r + row_tap, s + column_tap);
            if constexpr (ATOMIC) {
                atomic_update<ATOMIC_FADD>(atomic_totals(arguments) + offset, sum);
            } else {
                arguments.workspace<float>()[static_cast<i64>(part) * FILTER_ELEMENTS + offset] = sum;
            }
        }
    }
};

// A block takes 32 elements, and each of its warps every SUM_WARPS-th part.
KERNEL(SUM_WARPS * 32, 3) grouped_sum_parts(const Arguments arguments) {
    __shared__ float warp_sums[SUM_WARPS][32];
    const Epilogue epilogue(arguments);
    const u32 warp = threadIdx.x / 32;
    const u32 lane = threadIdx.x % 32;
    const u32 parts = ATOMIC ? 1 : arguments.split;
    begin_layer();
    for (i64 first = i64{blockIdx.x} * 32; first < FILTER_ELEMENTS; first += i64{gridDim.x} * 32) {
        const i64 offset = lesser(first + lane, FILTER_ELEMENTS - 1);
        float *partial = (ATOMIC ? atomic_totals(arguments) : arguments.workspace<float>()) + offset;
        float sum = 0;
#pragma unroll 1
        for (u32 batch = warp; batch < parts; batch += SUM_BATCH * SUM_WARPS) {
            float terms[SUM_BATCH];
#pragma unroll
            for (int i = 0; i < SUM_BATCH; i++) {
                const u32 part = batch + i * SUM_WARPS;
                terms[i] = part < parts ? partial[static_cast<i64>(part) * FILTER_ELEMENTS] : 0.0f;
            }
#pragma unroll
            for (int i = 0; i < SUM_BATCH; i++) {
                sum += terms[i];
            }
        }
        warp_sums[warp][lane] = sum;
        __syncthreads();
        if (warp == 0 && first + lane < FILTER_ELEMENTS) {
            for (int other = 1; other < SUM_WARPS; other++) {
                sum += warp_sums[other][lane];
            }
            epilogue.finish_one(sum, offset, 0);
            if constexpr (ATOMIC) {
                *partial = 0;
            }
        }
        __syncthreads();
    }
}
