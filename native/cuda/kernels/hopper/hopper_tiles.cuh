// How conv_hopper cuts a layer into tiles, and a tile's sum into input tiles.
#pragma once

#include "hopper_sequence.cuh"
#include "hopper_taps.cuh"

// The source is x or dy, and the result y or dx.
constexpr int SOURCE_CHANNELS = PASS == FORWARD ? C : K;
constexpr int RESULT_CHANNELS = PASS == FORWARD ? K : C;
constexpr int GROUP_SOURCES = SOURCE_CHANNELS / GROUPS;
constexpr int GROUP_RESULTS = RESULT_CHANNELS / GROUPS;
constexpr int SOURCE_ALIGNMENT = slice_of(OPERAND_A).alignment(SOURCE_CHANNELS);

constexpr int CHUNKS = ceil_div(GROUP_SOURCES, PANELS *PANEL_CHANNELS);
constexpr int INPUT_TILES = SEGMENTS * CHUNKS;
constexpr int GROUP_TILES = ceil_div(GROUP_RESULTS, TILE_CHANNELS);
constexpr int CHANNEL_TILES = GROUPS * GROUP_TILES;
constexpr int RUN_TILES = CHANNEL_TILES * PHASES;

// A team of consumer warpgroups does a tile, each of them SLABS slabs of 64 pixels.
constexpr int TEAM_WARPS = CONSUMER_WARPS / TEAMS;
constexpr int TILE_SLABS = TILE_PIXELS / 64;
constexpr int SLABS = TILE_SLABS * 4 / TEAM_WARPS;
using Sums = float[SLABS][TILE_CHANNELS / 2];

// Where the 16 source channels from `channel` on begin in an input tile or block of PANELS matrices.
DEVICE constexpr int panel_offset(int channel, int all_bytes) {
    return channel / PANEL_CHANNELS * (all_bytes / PANELS) + channel % PANEL_CHANNELS * 2;
}

// A batch is what a thread holds of one slab and 32 channels: 8 channels of two pixels.
constexpr int SLAB_BATCHES = TILE_CHANNELS / 32;
constexpr int BATCHES = SLABS * SLAB_BATCHES;
constexpr int BATCH_SUMS = 16;

// The weights of one tap and chunk are a block.
using Matrix = Swizzled<PANEL_CHANNELS>;
constexpr int BLOCK_BYTES = PANELS * Matrix::bytes(TILE_CHANNELS);
constexpr int TILE_BLOCKS = R * S * CHUNKS;
// Whether the weights stay in shared memory. If so, each block of weights has its own slot, and is loaded
// again only for another channel tile.
constexpr bool WEIGHTS_STAY = WEIGHT_SLOTS == TILE_BLOCKS;

// Of each 32 columns of a product, a thread gets four pairs, 8 apart. If the weights lie in this order,
// those pairs are 8 neighbouring channels: 16 bytes to store, with no trip through shared memory.
DEVICE constexpr u32 column_of_channel(u32 channel) {
    return channel / 32 * 32 + channel % 8 / 2 * 8 + channel % 32 / 8 * 2 + channel % 2;
}

struct Tile {
    u32 first_slab;
    int slabs;
    int channel_tile, phase;
    int part, first_input_tile, end_input_tile;

    DEVICE bool has_slab(int slab) const {
        return slab == 0 || slab < slabs;
    }

    DEVICE int group() const {
        return channel_tile / GROUP_TILES;
    }

    // Calls visit(segment, first_chunk, end_chunk) in the order of the sum.
    template <typename Visit>
    DEVICE void for_each_segment(Visit visit) const {
#pragma unroll 1
        for (int index = first_input_tile / CHUNKS; index * CHUNKS < end_input_tile; index++) {
            const Segment segment(index, phase);
            if (segment.taps > 0) {
                visit(segment, greater(first_input_tile - index * CHUNKS, 0),
                      lesser(end_input_tile - index * CHUNKS, CHUNKS));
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
    Sequence<64, HALO> sequence; // of slabs
    int split = 1;
    u32 whole_runs; // of TILE_SLABS slabs; each later run has last_slabs
    int last_slabs = TILE_SLABS;
    u64 count;  // of parts of tiles
    u32 blocks; // that share them

    DEVICE Tiling(const ConvSizes<int> &sizes, int wanted_split, u32 block_count)
        : source{sizes.n, PASS == FORWARD ? sizes.h : sizes.p, PASS == FORWARD ? sizes.w : sizes.q},
          result_h(PASS == FORWARD ? sizes.p : sizes.h), result_w(PASS == FORWARD ? sizes.q : sizes.w),
          sequence(sizes.n, ceil_div(result_h, Down::PHASES), ceil_div(result_w, Across::PHASES)),
          whole_runs(ceil_div(sequence.runs, TILE_SLABS)), count(static_cast<u64>(whole_runs) * RUN_TILES),
          blocks(block_count) {
        if (wanted_split > 1 && count > 0 && count <= MAX_PARTS) {
            split = lesser(lesser(wanted_split, INPUT_TILES), MAX_PARTS / static_cast<int>(count));
            count *= split;
        }

        if (TILE_SLABS > 1 && split == 1 && count > blocks && count < 1 << 24) {
            spread_last_wave();
        }
    }

    // If the last wave would leave blocks idle, this cuts its pixels into more and shorter tiles. No sum
    // changes its order, so the bits do not depend on the grid.
    DEVICE void spread_last_wave() {
        const u32 earlier = (static_cast<u32>(count) - 1) / blocks * blocks;
        const u32 earlier_runs = ceil_div(earlier, RUN_TILES);
        if (earlier_runs < whole_runs) {
            const u32 slabs_left = sequence.runs - earlier_runs * TILE_SLABS;
            const u32 room = (earlier + blocks) / RUN_TILES - earlier_runs;
#pragma unroll
            for (int slabs = TILE_SLABS - 1; slabs > 0; slabs--) {
                if (slabs_left <= slabs * room) {
                    whole_runs = earlier_runs;
                    last_slabs = slabs;
                    count = (earlier_runs + ceil_div(slabs_left, slabs)) * RUN_TILES;
                }
            }
        }
    }

    DEVICE Tile tile(u64 index) const {
        Tile tile = {0, 0, 0, 0, 0, 0, INPUT_TILES};
        u64 rest = index / PHASES;
        if constexpr (PHASES > 1) {
            // Stride phases differ in cost, so rotate them with each wave: every block then gets cheap and
            // costly ones alike.
            const u32 wave = static_cast<u32>(rest * PHASES) / blocks;
            tile.phase = (index % PHASES + wave % PHASES * (PHASES + 1 - blocks % PHASES)) % PHASES;
        }
        if (split > 1) {
            tile.part = static_cast<u32>(rest) % split;
            tile.first_input_tile = static_cast<u32>(tile.part * INPUT_TILES) / split;
            tile.end_input_tile = static_cast<u32>((tile.part + 1) * INPUT_TILES) / split;
            rest = static_cast<u32>(rest) / split;
        }
        tile.channel_tile = rest % CHANNEL_TILES;
        const u32 run = rest / CHANNEL_TILES;
        tile.slabs = run < whole_runs ? TILE_SLABS : last_slabs;
        tile.first_slab = run * TILE_SLABS - (run - whole_runs) * (TILE_SLABS - tile.slabs);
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
