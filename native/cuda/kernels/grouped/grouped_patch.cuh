// What one thread of the direct grouped kernels works on: a patch of PATCH_H by PATCH_W target pixels, in
// THREAD_TARGETS channels of each of THREAD_GROUPS groups, against THREAD_SOURCES source channels of each.
#pragma once

#include "grouped_box.cuh"

constexpr int TARGETS = THREAD_GROUPS * THREAD_TARGETS;
constexpr int SOURCES = THREAD_GROUPS * THREAD_SOURCES;
constexpr int TILE_TARGETS = TILE_GROUPS * GROUP_TARGETS;
constexpr int PATCH_COLUMNS = TILE_W / PATCH_W;
constexpr int PATCHES = TILE_H / PATCH_H * PATCH_COLUMNS;

// A thread's channels are neighbours on both sides.
static_assert(THREAD_GROUPS == 1 || (THREAD_TARGETS == GROUP_TARGETS && THREAD_SOURCES == GROUP_SOURCES));
static_assert(GROUPS % THREAD_GROUPS == 0 && TILE_GROUPS % THREAD_GROUPS == 0);
static_assert(PATCH_H % Rows::UP == 0 && PATCH_W % Columns::UP == 0);

using SourceBox = Box<SOURCE_CHANNELS, TILE_GROUPS * GROUP_SOURCES, BOX_H, BOX_W>;
using TargetBox = Box<TARGET_CHANNELS, TILE_TARGETS, TILE_H, TILE_W>;

// Reads COUNT neighbouring pixels in CHANNELS channels. In NCHW, `from` is aligned to ALIGNMENT columns.
template <typename From, int ALIGNMENT, int COUNT, int CHANNELS>
DEVICE void read_row(float (&to)[COUNT][CHANNELS], const Staged *from) {
    if constexpr (CHANNELS_LAST) {
#pragma unroll
        for (int j = 0; j < COUNT; j++) {
            load_floats(to[j], from + From::offset(0, 0, j));
        }
    } else {
        constexpr int WIDTH = gcd(ALIGNMENT, 4);
#pragma unroll
        for (int channel = 0; channel < CHANNELS; channel++) {
#pragma unroll
            for (int j = 0; j < COUNT; j += WIDTH) {
                float vector[WIDTH];
                load_floats(vector, from + From::offset(channel, 0, j));
#pragma unroll
                for (int i = 0; i < lesser(WIDTH, COUNT - j); i++) {
                    to[j + i][channel] = vector[i];
                }
            }
        }
    }
}

// Calls visit(i, j, r, s, sources) for each pixel (i, j) of a patch and each of its taps (r, s) among the first
// ROW_TAPS by COLUMN_TAPS. Each source pixel is read and converted once, however many taps meet it.
template <int ROW_TAPS, int COLUMN_TAPS, int ALIGNMENT, typename Visit>
DEVICE void for_each_tap(const Staged *window, Visit visit) {
#pragma unroll
    for (int row = 0; row < Rows::span(PATCH_H, ROW_TAPS); row++) {
        float sources[Columns::span(PATCH_W, COLUMN_TAPS)][SOURCES];
        read_row<SourceBox, ALIGNMENT>(sources, window + SourceBox::offset(0, row, 0));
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
