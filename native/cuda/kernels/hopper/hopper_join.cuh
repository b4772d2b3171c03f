// Adds up the parts of a tile whose sum is split over several blocks.
#pragma once

#include "hopper_tiles.cuh"

// Leaves this warp's sums in the workspace. The warp that brings the last part of its rows adds up all parts,
// always in their order, and gets true.
DEVICE bool join_parts(const Arguments &arguments, int split, const Tile &tile, int warp, Sums &sums) {
    constexpr int FOURS = TILE_CHANNELS / 8;
    constexpr int WARP_FOURS = SLABS * FOURS * 32;
    const int run = tile.first_slab / TILE_SLABS;
    const int owner = ((run * CHANNEL_TILES + tile.channel_tile) * PHASES + tile.phase) * TEAM_WARPS + warp;
    Four *parts = arguments.workspace<Four>() + owner * split * WARP_FOURS + lane_index();
#pragma unroll
    for (int i = 0; i < SLABS * FOURS; i++) {
        parts[tile.part * WARP_FOURS + i * 32] = four_at(&sums[i / FOURS][i % FOURS * 4]);
    }
    __syncwarp();
    u32 *counter = arguments.counters() + owner;
    const int earlier = __shfl_sync(~0u, lane_index() == 0 ? count_arrival(counter) : 0, 0);
    if (earlier != split - 1) {
        return false;
    }
    __syncwarp();
    if (lane_index() == 0) {
        *counter = 0;
    }
    clear(sums);
    constexpr int IN_FLIGHT = greater(16 / (SLABS * FOURS), 1);
#pragma unroll IN_FLIGHT
    for (int part = 0; part < split; part++) {
#pragma unroll
        for (int i = 0; i < SLABS * FOURS; i++) {
            const Four four = parts[part * WARP_FOURS + i * 32];
#pragma unroll
            for (int j = 0; j < 4; j++) {
                sums[i / FOURS][i % FOURS * 4 + j] += four.items[j];
            }
        }
    }
    return true;
}
