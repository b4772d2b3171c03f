// What the forward and backward-data kernels share: the walks over tiles, weights and taps, and the NHWC
// store.
#pragma once

#include "grouped_register_tile.cuh"

constexpr bool SIDES_BY_CHANNEL = CHANNEL_SIDES == (1 << SIDE_COUNT) - 1;

static_assert((TAPS_H == R || TAPS_H % Rows::UP == 0) && (TAPS_W == S || TAPS_W % Columns::UP == 0));

// Calls put(target in the tile, source in the group, tap, weight) for a tile's weights, in the filter's own
// order, in which the reads are coalesced. Groups past the last one get arbitrary weights, as their results
// are never stored.
template <typename Put>
DEVICE void for_each_weight(const Element *filter, u32 group_tile, Put put) {
    constexpr int GROUP_WEIGHTS = GROUP_K * GROUP_C * R * S;
    constexpr u32 COUNT = TILE_GROUPS * GROUP_WEIGHTS;
    constexpr int ITERATIONS = ceil_div(COUNT, THREADS);
    constexpr int BATCH = ceil_div(ITERATIONS, ceil_div(ITERATIONS, 20));
    const u32 start = group_tile * COUNT;
    const u32 last = (GROUPS % TILE_GROUPS == 0 ? COUNT : lesser(COUNT, GROUPS * GROUP_WEIGHTS - start)) - 1;
#pragma unroll 1
    for (u32 batch = 0; batch < COUNT; batch += BATCH * THREADS) {
        Element weights[BATCH];
#pragma unroll
        for (int i = 0; i < BATCH; i++) {
            weights[i] = filter[start + lesser(batch + i * THREADS + threadIdx.x, last)];
        }
#pragma unroll
        for (int i = 0; i < BATCH; i++) {
            u32 k = batch + i * THREADS + threadIdx.x;
            if (k < COUNT) {
                const u32 minor = take_digit(k, FILTER_LAYOUT == NHWC ? GROUP_C : R * S);
                const u32 major = take_digit(k, FILTER_LAYOUT == NHWC ? R * S : GROUP_C);
                const u32 c = FILTER_LAYOUT == NHWC ? minor : major;
                const u32 tap = FILTER_LAYOUT == NHWC ? major : minor;
                put(TRANSPOSED ? k / GROUP_K * GROUP_C + c : k, TRANSPOSED ? k % GROUP_K : c,
                    TRANSPOSED ? R * S - 1 - tap : tap, weights[i]);
            }
        }
    }
}

template <int ROWS_, int COLUMNS_>
struct TapPart {
    static constexpr int ROWS = ROWS_;
    static constexpr int COLUMNS = COLUMNS_;
    int r, s;

    template <typename SourceBox>
    DEVICE int window_offset() const {
        return SourceBox::offset(0, Rows::advance(0, r), Columns::advance(0, s));
    }
};

template <int ROWS, typename Visit>
DEVICE void for_each_tap_part_of_rows(int r, Visit visit) {
#pragma unroll 1
    for (int part = 0; part < S / TAPS_W; part++) {
        visit(TapPart<ROWS, TAPS_W>{r, part * TAPS_W});
    }
    if constexpr (S % TAPS_W != 0) {
        visit(TapPart<ROWS, S % TAPS_W>{r, S - S % TAPS_W});
    }
}

// A filter too large to unroll is taken TAPS_H by TAPS_W taps at a time. Filling up the last parts with zeros
// would waste time, and spread NaNs.
template <typename Visit>
DEVICE void for_each_tap_part(Visit visit) {
#pragma unroll 1
    for (int part = 0; part < R / TAPS_H; part++) {
        for_each_tap_part_of_rows<TAPS_H>(part * TAPS_H, visit);
    }
    if constexpr (R % TAPS_H != 0) {
        for_each_tap_part_of_rows<R % TAPS_H>(R - R % TAPS_H, visit);
    }
}

// Call it before waiting for the box, so that the two latencies overlap.
template <int COUNT>
DEVICE Sides<COUNT> fetch_channel_sides(const Epilogue &epilogue, int channel) {
    if constexpr (SIDES_BY_CHANNEL) {
        return epilogue.fetch<COUNT, true>(0, lesser(channel, TARGET_CHANNELS - COUNT));
    } else {
        return {};
    }
}

// NHWC: writes COUNT neighbouring channels of a register tile that exists.
template <int COUNT>
DEVICE void store_register_tile(const float (&sums)[PATCH_H][PATCH_W][COUNT], const Epilogue &epilogue,
                                const Sides<COUNT> &channel_sides, const Corner &target,
                                const RegisterTile &register_tile, int channel) {
    constexpr i64 STEP = static_cast<i64>(LATTICE_W) * TARGET_CHANNELS;
#pragma unroll
    for (int i = 0; i < PATCH_H; i++) {
        if (i > 0 && !register_tile.has_row(target, i)) {
            break;
        }
        const Index pixel = (target.row + (register_tile.row + i) * LATTICE_H) * target.width +
                            target.column + register_tile.column * LATTICE_W;
        const i64 start = target.image_offset + (pixel * TARGET_CHANNELS + channel);
        Sides<COUNT> sides[PATCH_W];
#pragma unroll
        for (int j = 0; j < PATCH_W; j++) {
            const i64 offset = register_tile.has_column(target, j) ? start + j * STEP : start;
            sides[j] = SIDES_BY_CHANNEL ? channel_sides : epilogue.fetch<COUNT, true>(offset, channel);
        }
#pragma unroll
        for (int j = 0; j < PATCH_W; j++) {
            if (j == 0 || register_tile.has_column(target, j)) {
                epilogue.store(sums[i][j], sides[j], start + j * STEP);
            }
        }
    }
}

// The body of a kernel. Weights are staged again only when the groups change, which in NHWC they never do if
// the grid is a multiple of GROUP_TILES. finish_tile(stage, epilogue, target) calls finish_filling().
template <typename Stage, typename Put, typename Finish>
DEVICE void gather_tiles(const Arguments &arguments, Stage (&stages)[NUM_STAGES], Put put_weight,
                         Finish finish_tile) {
    const Tiling tiling{ConvSizes<Index>(arguments)};
    const Epilogue epilogue(arguments);
    const Element *source = arguments.a();
    const Element *filter = arguments.b();
    if (arguments.block >= tiling.count()) {
        begin_layer();
        return;
    }
    const Tile first = tiling.at(u64{arguments.block});
    u32 staged_groups = GROUP_TILES;
    if (B_IS_CONSTANT) {
        staged_groups = first.group_tile;
        for_each_weight(filter, staged_groups, put_weight);
    }
    begin_layer();
    for_each_tile<u64>(
        first, arguments.block, tiling.count(), arguments.blocks, [&](u64 index) { return tiling.at(index); },
        [&](const Tile &tile, u32 stage) { stages[stage].source.start_filling(source, tiling.source(tile)); },
        [&](const Tile &tile, u32 stage) {
            if (tile.group_tile != staged_groups) {
                staged_groups = tile.group_tile;
                for_each_weight(filter, staged_groups, put_weight);
            }
            finish_tile(stages[stage], epilogue, tiling.target(tile));
        });
}
