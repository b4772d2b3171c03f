// What the backward-filter kernels share: their split reduction. Part p of `split` takes the pixel tiles p,
// p + split and so on, and leaves a whole filter of floats in the workspace. A second launch adds the parts
// in a fixed order.
//
// An ATOMIC variant, which callers must allow, needs no workspace: parts add their sums to one filter of
// floats among the counters as they end, so that the last bits depend on timing.
#pragma once

#include "atomic_cell.cuh"
#include "grouped_register_tile.cuh"

constexpr int FILTER_ELEMENTS = K * GROUP_C * R * S;
constexpr int COLUMN_PARTS = ceil_div(S, TAPS_W);
constexpr int TAP_PARTS = ceil_div(R, TAPS_H) * COLUMN_PARTS;

// As in core/families/grouped/tiling.c.
constexpr int SUM_THREADS = 256;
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
        const auto find = [&](Unsigned index) { return tiling.at(index, group_tile); };
        for_each_tile<Unsigned>(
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

DEVICE float sum_of_parts(const float *partial, u32 first, u32 step, u32 parts) {
    float sum = 0;
#pragma unroll 1
    for (u32 batch = first; batch < parts; batch += SUM_BATCH * step) {
        float terms[SUM_BATCH];
#pragma unroll
        for (int i = 0; i < SUM_BATCH; i++) {
            const u32 part = batch + i * step;
            terms[i] = part < parts ? partial[static_cast<i64>(part) * FILTER_ELEMENTS] : 0.0f;
        }
#pragma unroll
        for (int i = 0; i < SUM_BATCH; i++) {
            sum += terms[i];
        }
    }
    return sum;
}

// With few parts, a thread takes an element. With more, a block takes 32, and its warps share out the parts.
KERNEL(SUM_THREADS, 3) grouped_sum_parts(const Launch launch) {
    const Arguments arguments(launch);
    __shared__ float sums[SUM_THREADS];
    const Epilogue epilogue(arguments);
    const u32 parts = ATOMIC ? 1 : arguments.split;
    const u32 width = parts <= SUM_BATCH ? SUM_THREADS : 32;
    float *partial = ATOMIC ? atomic_totals(arguments) : arguments.workspace<float>();
    begin_layer();
    for (i64 first = i64{arguments.block} * width; first < FILTER_ELEMENTS;
         first += i64{arguments.blocks} * width) {
        const i64 offset = first + threadIdx.x % width;
        const bool exists = offset < FILTER_ELEMENTS;
        sums[threadIdx.x] =
            exists ? sum_of_parts(partial + offset, threadIdx.x / width, SUM_THREADS / width, parts) : 0.0f;
        __syncthreads();
        if (exists && threadIdx.x < width) {
            float sum = 0;
            for (u32 i = threadIdx.x; i < SUM_THREADS; i += width) {
                sum += sums[i];
            }
            epilogue.finish_one(sum, offset, 0);
            if constexpr (ATOMIC) {
                partial[offset] = 0;
            }
        }
        __syncthreads();
    }
}
