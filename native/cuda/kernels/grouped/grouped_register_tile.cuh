// A register tile is PATCH_H by PATCH_W target pixels of a tile, whose sums, or gradients, are in registers
// together.
#pragma once

#include "grouped_box.cuh"

constexpr int TILE_SOURCES = TILE_GROUPS * GROUP_SOURCES;
constexpr int TILE_TARGETS = TILE_GROUPS * GROUP_TARGETS;
constexpr int REGISTER_TILE_COLUMNS = TILE_W / PATCH_W;
constexpr int REGISTER_TILES = TILE_H / PATCH_H * REGISTER_TILE_COLUMNS;

static_assert(PATCH_H % Rows::UP == 0 && PATCH_W % Columns::UP == 0);
static_assert(BOX_H >= Rows::span(TILE_H, PASS == BACKWARD_FILTER ? TAPS_H : R));
static_assert(BOX_W >= Columns::span(TILE_W, PASS == BACKWARD_FILTER ? TAPS_W : S));

struct RegisterTile {
    int row, column; // in the tile

    DEVICE explicit RegisterTile(u32 index)
        : row(index / REGISTER_TILE_COLUMNS * PATCH_H), column(index % REGISTER_TILE_COLUMNS * PATCH_W) {
    }

    DEVICE bool has_row(const Corner &target, int i = 0) const {
        return target.row + (row + i) * LATTICE_H < target.height;
    }

    DEVICE bool has_column(const Corner &target, int j = 0) const {
        return target.column + (column + j) * LATTICE_W < target.width;
    }

    DEVICE bool exists(const Corner &target) const {
        return has_row(target) && has_column(target);
    }

    // The first of the source pixels that it reads.
    template <typename SourceBox>
    DEVICE const Staged *window(const SourceBox &box, int channel) const {
        return box.items + SourceBox::offset(channel, Rows::advance(row), Columns::advance(column));
    }
};

// Calls visit(i, j, r, s, source) for each pixel (i, j) of a register tile and each of its taps (r, s) among
// the first ROW_TAPS by COLUMN_TAPS. read(sources, row) fetches a row of the window once, however many taps
// meet it.
template <int ROW_TAPS, int COLUMN_TAPS, typename Source, typename Read, typename Visit>
DEVICE void for_each_tap(Read read, Visit visit) {
#pragma unroll
    for (int row = 0; row < Rows::span(PATCH_H, ROW_TAPS); row++) {
        Source sources[Columns::span(PATCH_W, COLUMN_TAPS)];
        read(sources, row);
#pragma unroll
        for (int i = 0; i < PATCH_H; i++) {
            const int r = Rows::tap(i, row);
            if (!inside(r, ROW_TAPS)) {
                continue;
            }
#pragma unroll
            for (int s = 0; s < COLUMN_TAPS; s++) {
#pragma unroll
                for (int j = 0; j < PATCH_W; j++) {
                    if (Columns::has(j, s)) {
                        visit(i, j, r, s, sources[Columns::source(j, s)]);
                    }
                }
            }
        }
    }
}
