// What the kernels on tensor cores share. A warp takes a *slab*: 16 target channels, against the
// THREAD_SOURCES source channels that hold all their groups, as if those were one dense group. It works on a
// *set* of 16 register tiles at once; the 16 pixels of a matrix are the same pixel of each register tile.
#pragma once

#include "grouped_register_tile.cuh"
#include "ptx_mma.cuh"

constexpr int SLABS = TILE_TARGETS / 16;
constexpr int SOURCE_STEPS = THREAD_SOURCES / 16;
constexpr int SETS = REGISTER_TILES / 16;

static_assert(CHANNELS_LAST && sizeof(Element) == 2);
static_assert(TILE_TARGETS % 16 == 0 && TILE_SOURCES % 16 == 0 && THREAD_SOURCES <= TILE_SOURCES &&
              REGISTER_TILES % 16 == 0);

// An odd number of vectors to a pixel puts neighbouring pixels in different banks.
using SourceBox = Box<SOURCE_CHANNELS, TILE_SOURCES, BOX_H, BOX_W, 8>;
using TargetBox = Box<TARGET_CHANNELS, TILE_TARGETS, TILE_H, TILE_W, 8>;
using Fragment = u32[4];

DEVICE constexpr u32 first_source_of_slab(u32 slab) {
    return lesser(slab * 16 / GROUP_TARGETS * GROUP_SOURCES / 8 * 8, u32{TILE_SOURCES - THREAD_SOURCES});
}

// For load_matrices: the matrices are the first and last 8 register tiles in the first 8 channels, then in
// the last.
DEVICE RegisterTile register_tile_to_load(u32 set) {
    return RegisterTile(set * 16 + threadIdx.x % 16);
}

DEVICE u32 channel_to_load() {
    return threadIdx.x % 32 / 16 * 8;
}

template <bool TRANSPOSE, typename From, int COUNT>
DEVICE void read_fragments(Fragment (&to)[COUNT], const Element *from) {
#pragma unroll
    for (int j = 0; j < COUNT; j++) {
        load_matrices<TRANSPOSE>(to[j], from + From::offset(0, 0, j));
    }
}

// Two products of 16 by 8, with the first and the second half of b.
DEVICE void multiply_add_both(float (&sums)[2][4], const Fragment &a, const Fragment &b) {
    const u32 halves[2][2] = {{b[0], b[1]}, {b[2], b[3]}};
    multiply_add(sums[0], a, halves[0], Element{});
    multiply_add(sums[1], a, halves[1], Element{});
}
