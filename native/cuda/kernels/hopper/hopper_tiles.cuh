// How conv_hopper cuts a layer into tiles, and a tile's sum into patches.
#pragma once

#include "hopper_pipeline.cuh"
#include "hopper_taps.cuh"

// The source is x or dy, and the result y or dx.
constexpr int SOURCE_CHANNELS = PASS == FORWARD ? C : K;
constexpr int RESULT_CHANNELS = PASS == FORWARD ? K : C;
constexpr int GROUP_SOURCES = SOURCE_CHANNELS / GROUPS;
constexpr int GROUP_RESULTS = RESULT_CHANNELS / GROUPS;

constexpr int CHUNKS = ceil_div(GROUP_SOURCES, PANELS *PANEL_CHANNELS);
constexpr int PATCHES = SEGMENTS * CHUNKS;
constexpr int GROUP_TILES = ceil_div(GROUP_RESULTS, TILE_CHANNELS);
constexpr int CHANNEL_TILES = GROUPS * GROUP_TILES;

// A team of consumer warpgroups does a tile, each of them SLABS slabs of 64 pixels.
constexpr int TEAM_WARPS = CONSUMER_WARPS / TEAMS;
constexpr int SLABS = TILE_PIXELS / 16 / TEAM_WARPS;
using Sums = float[SLABS][TILE_CHANNELS / 2];

// A batch is what a thread holds of one slab and 32 channels: 8 channels of two pixels.
constexpr int SLAB_BATCHES = TILE_CHANNELS / 32;
constexpr int BATCHES = SLABS * SLAB_BATCHES;
constexpr int BATCH_SUMS = 16;

// The weights of one tap and chunk are a block.
using Matrix = Swizzled<PANEL_CHANNELS>;
constexpr int BLOCK_BYTES = PANELS * Matrix::bytes(TILE_CHANNELS);
constexpr int TILE_BLOCKS = R * S * CHUNKS;

struct Tile {
    u32 run;
    int channel_tile, phase;
    int part, first_patch, end_patch;

    DEVICE int group() const {
        return channel_tile / GROUP_TILES;
    }

    // Calls visit(segment, first_chunk, end_chunk) in the order of the sum.
    template <typename Visit>
    DEVICE void for_each_segment(Visit visit) const {
#pragma unroll 1
        for (int index = first_patch / CHUNKS; index * CHUNKS < end_patch; index++) {
            const Segment segment(index, phase);
            if (segment.taps > 0) {
                visit(segment, greater(first_patch - index * CHUNKS, 0),
                      lesser(end_patch - index * CHUNKS, CHUNKS));
            }
        }
    }

    // Which of the channel tile's blocks of weights a step multiplies by.
    DEVICE int weight_block(const Segment &segment, int step, int chunk) const {
        return (segment.r * S + segment.s(step)) * CHUNKS + chunk;
    }
};

struct Tiling {
    Images source;
    int result_h, result_w;
    Sequence<TILE_PIXELS, HALO> sequence;
    int split;
    u64 count; // of parts of tiles

    DEVICE Tiling(const ConvSizes<int> &sizes, int wanted_split)
        : source{sizes.n, PASS == FORWARD ? sizes.h : sizes.p, PASS == FORWARD ? sizes.w : sizes.q},
          result_h(PASS == FORWARD ? sizes.p : sizes.h), result_w(PASS == FORWARD ? sizes.q : sizes.w),
          sequence(sizes.n, ceil_div(result_h, Down::PHASES), ceil_div(result_w, Across::PHASES)), split(1),
          count(static_cast<u64>(sequence.runs) * (CHANNEL_TILES * PHASES)) {
        if (wanted_split > 1 && count > 0 && count <= MAX_PARTS) {
            split = lesser(lesser(wanted_split, PATCHES), MAX_PARTS / static_cast<int>(count));
            count *= split;
        }
    }

    DEVICE Tile tile(u64 index) const {
        Tile tile = {0, 0, 0, 0, 0, PATCHES};
        u64 rest = index / PHASES;
        if constexpr (PHASES > 1) {
            // Phases differ in cost. Turning them makes each block meet them one after the other.
            const u32 round = static_cast<u32>(rest * PHASES) / gridDim.x;
            tile.phase = (index % PHASES + round % PHASES * (PHASES + 1 - gridDim.x % PHASES)) % PHASES;
        }
        if (split > 1) {
            tile.part = static_cast<u32>(rest) % split;
            tile.first_patch = static_cast<u32>(tile.part * PATCHES) / split;
            tile.end_patch = static_cast<u32>((tile.part + 1) * PATCHES) / split;
            rest = static_cast<u32>(rest) / split;
        }
        tile.channel_tile = rest % CHANNEL_TILES;
        tile.run = rest / CHANNEL_TILES;
        return tile;
    }

    // The pixel of the result at a position of the tile, or -1 in a gap and past the end.
    DEVICE int result_pixel(const Tile &tile, const Position &at) const {
        const int row = at.row * Down::PHASES + Down::result_offset(tile.phase / Across::PHASES);
        const int column = at.column * Across::PHASES + Across::result_offset(tile.phase % Across::PHASES);
        const bool exists = at.image < source.count && row < result_h && column < result_w;
        return exists ? (at.image * result_h + row) * result_w + column : -1;
    }
};
