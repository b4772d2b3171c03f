// What the kernels on the FMA units share. A thread takes THREAD_TARGETS channels of each of THREAD_GROUPS
// groups, against THREAD_SOURCES source channels of each.
#pragma once

#include "grouped_register_tile.cuh"

constexpr int TARGETS = THREAD_GROUPS * THREAD_TARGETS;
constexpr int SOURCES = THREAD_GROUPS * THREAD_SOURCES;
constexpr int PAIRS = TARGETS * THREAD_SOURCES; // [source][target]

// A thread's channels are neighbours on both sides.
static_assert(THREAD_GROUPS == 1 || (THREAD_TARGETS == GROUP_TARGETS && THREAD_SOURCES == GROUP_SOURCES));
static_assert(GROUPS % THREAD_GROUPS == 0 && TILE_GROUPS % THREAD_GROUPS == 0);

using SourceBox = Box<SOURCE_CHANNELS, TILE_SOURCES, BOX_H, BOX_W>;
using TargetBox = Box<TARGET_CHANNELS, TILE_TARGETS, TILE_H, TILE_W>;
using Sources = float[SOURCES];

DEVICE constexpr int source_of_pair(int pair) {
    return pair % TARGETS / THREAD_TARGETS * THREAD_SOURCES + pair / TARGETS;
}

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
                for (int i = 0; i < WIDTH; i++) {
                    if (j + i < COUNT) {
                        to[j + i][channel] = vector[i];
                    }
                }
            }
        }
    }
}
