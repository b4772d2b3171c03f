// How the tiles of the grouped kernels lie along rows and columns. core/families/grouped/tiling.h names the
// parameters.
//
// All passes are seen as a gather: position i of the *target* takes tap t from position (i * down + t * gap -
// before) / up of the *source*, if that is a whole number. The source is x and the target y, except in the
// backward-data pass, where they are dy and dx and the taps run backwards. Since `up` divides every tile and
// register tile, the compiler knows which taps count, and no multiply is spent on the others.
//
// With a lattice above 1, a tile takes every lattice-th position, on which a dilated filter is a dense one.
#pragma once

#include "conv.cuh"

constexpr int THREADS = NUM_WARPS * 32;
constexpr bool TRANSPOSED = PASS == BACKWARD_DATA;

constexpr int SOURCE_CHANNELS = TRANSPOSED ? K : C;
constexpr int TARGET_CHANNELS = TRANSPOSED ? C : K;
constexpr int GROUP_SOURCES = SOURCE_CHANNELS / GROUPS;
constexpr int GROUP_TARGETS = TARGET_CHANNELS / GROUPS;
constexpr int GROUP_TILES = ceil_div(GROUPS, TILE_GROUPS);

template <int FILTER, int STRIDE, int DILATION, int PAD, int TILE_, int LATTICE_>
struct Axis {
    static constexpr int TILE = TILE_;
    static constexpr int LATTICE = LATTICE_;
    static constexpr int DOWN = TRANSPOSED ? 1 : STRIDE;
    static constexpr int UP = TRANSPOSED ? STRIDE : 1;
    static constexpr int GAP = DILATION / LATTICE;
    static constexpr int BEFORE = TRANSPOSED ? (FILTER - 1) * DILATION - PAD : PAD;
    static constexpr int SHIFT = floor_mod(BEFORE, UP);
    static_assert(TILE % UP == 0 && (LATTICE == 1 || (STRIDE == 1 && LATTICE == DILATION)));

    // Where a tile's position i finds tap t in the tile's box, if it has that tap.
    DEVICE static constexpr bool has(int i, int t) {
        return (i * DOWN + t * GAP - SHIFT) % UP == 0;
    }

    DEVICE static constexpr int source(int i, int t) {
        return (i * DOWN + t * GAP - SHIFT) / UP;
    }

    // The tap that leads from position i to `position` of the box; negative if none does.
    DEVICE static constexpr int tap(int i, int position) {
        const int distance = position * UP + SHIFT - i * DOWN;
        return distance % GAP == 0 ? distance / GAP : -1;
    }

    // How much of the box so many neighbouring positions and taps read.
    DEVICE static constexpr int span(int positions, int taps) {
        return source(positions - 1, taps - 1) + 1;
    }

    // How far the source moves with the positions, or with the taps, by a multiple of UP.
    template <typename Count>
    DEVICE static constexpr Count advance(Count positions, int taps = 0) {
        return positions / UP * DOWN + taps / UP * GAP;
    }

    DEVICE static Unsigned tiles(Unsigned length) {
        return length / (TILE * LATTICE) * LATTICE + lesser(length % (TILE * LATTICE), Unsigned{LATTICE});
    }

    DEVICE static Index first_target(Unsigned tile) {
        return tile / LATTICE * (TILE * LATTICE) + tile % LATTICE;
    }

    DEVICE static Index first_source(Index first_target) {
        return advance(first_target) - floor_div(BEFORE, UP);
    }
};

using Rows = Axis<R, STRIDE_H, DILATION_H, PAD_TOP, TILE_H, LATTICE_H>;
using Columns = Axis<S, STRIDE_W, DILATION_W, PAD_LEFT, TILE_W, LATTICE_W>;

// The corner of a tile's box in a tensor, and the size of that tensor's images.
struct Corner {
    i64 image_offset;
    int channel;
    Index row, column, height, width;
};

// Takes the lowest digit, in base `count`, off `index`.
template <typename Number, typename Count>
DEVICE auto take_digit(Number &index, Count count) {
    using Digit = decltype(count + 0u);
    const Number rest = index / static_cast<Digit>(count);
    const Digit digit = static_cast<Digit>(index - rest * count);
    index = rest;
    return digit;
}

struct Tile {
    Unsigned image;
    u32 group_tile;
    Unsigned row_tile, column_tile;
};

struct Tiling {
    Index images, source_h, source_w, target_h, target_w;
    Unsigned row_tiles, column_tiles;

    DEVICE explicit Tiling(const ConvSizes<Index> &sizes)
        : images(sizes.n), source_h(TRANSPOSED ? sizes.p : sizes.h), source_w(TRANSPOSED ? sizes.q : sizes.w),
          target_h(TRANSPOSED ? sizes.h : sizes.p), target_w(TRANSPOSED ? sizes.w : sizes.q),
          row_tiles(Rows::tiles(target_h)), column_tiles(Columns::tiles(target_w)) {
    }

    // No more than the target has pixels.
    DEVICE Unsigned pixel_tiles() const {
        return images * row_tiles * column_tiles;
    }

    DEVICE u64 count() const {
        return static_cast<u64>(pixel_tiles()) * GROUP_TILES;
    }

    DEVICE Tile at(Unsigned pixel_tile, u32 group_tile) const {
        const Unsigned column_tile = take_digit(pixel_tile, column_tiles);
        const Unsigned row_tile = take_digit(pixel_tile, row_tiles);
        return {pixel_tile, group_tile, row_tile, column_tile};
    }

    // Tiles are numbered in the order of memory, so that blocks that run together share halos and DRAM pages.
    // But where groups have many weights, the group runs fastest, so that a persistent block keeps the same
    // groups and does not reload their weights.
    DEVICE Tile at(u64 index) const {
        if constexpr (CHANNELS_LAST || GROUP_SOURCES > 1) {
            const u32 group_tile = take_digit(index, GROUP_TILES);
            return at(static_cast<Unsigned>(index), group_tile);
        } else {
            Unsigned row_tile = take_digit(index, row_tiles * column_tiles);
            const Unsigned column_tile = take_digit(row_tile, column_tiles);
            const u32 group_tile = take_digit(index, GROUP_TILES);
            return {static_cast<Unsigned>(index), group_tile, row_tile, column_tile};
        }
    }

    DEVICE Corner target(const Tile &tile) const {
        return {static_cast<i64>(tile.image) * (TARGET_CHANNELS * target_h * target_w),
                static_cast<int>(tile.group_tile) * TILE_GROUPS * GROUP_TARGETS,
                Rows::first_target(tile.row_tile),
                Columns::first_target(tile.column_tile),
                target_h,
                target_w};
    }

    DEVICE Corner source(const Tile &tile) const {
        return {static_cast<i64>(tile.image) * (SOURCE_CHANNELS * source_h * source_w),
                static_cast<int>(tile.group_tile) * TILE_GROUPS * GROUP_SOURCES,
                Rows::first_source(Rows::first_target(tile.row_tile)),
                Columns::first_source(Columns::first_target(tile.column_tile)),
                source_h,
                source_w};
    }
};
