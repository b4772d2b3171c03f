// Adds up the parts of a tile whose sum is split over several blocks.
#pragma once

#include "hopper_tiles.cuh"

// Stores this warp's sums in the workspace. The warp that stores the last part of its rows then adds up all
// the parts into `sums`, always in the same order, and returns true.
DEVICE bool join_parts(const Arguments &arguments, int split, const Tile &tile, int warp, Sums &sums) {
    constexpr int FRAGMENTS = TILE_CHANNELS / 8;
    constexpr int WARP_FRAGMENTS = SLABS * FRAGMENTS * 32;
    const int run = tile.first_slab / TILE_SLABS;
    const int owner = ((run * CHANNEL_TILES + tile.channel_tile) * PHASES + tile.phase) * TEAM_WARPS + warp;
    Fragment *parts = arguments.workspace<Fragment>() + owner * split * WARP_FRAGMENTS + lane_index();
#pragma unroll
    for (int i = 0; i < SLABS * FRAGMENTS; i++) {
        parts[tile.part * WARP_FRAGMENTS + i * 32] = fragment_at(&sums[i / FRAGMENTS][i % FRAGMENTS * 4]);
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
    constexpr int IN_FLIGHT = greater(16 / (SLABS * FRAGMENTS), 1);
#pragma unroll IN_FLIGHT
    for (int part = 0; part < split; part++) {
#pragma unroll
        for (int i = 0; i < SLABS * FRAGMENTS; i++) {
            const Fragment fragment = parts[part * WARP_FRAGMENTS + i * 32];
#pragma unroll
            for (int j = 0; j < 4; j++) {
                sums[i / FRAGMENTS][i % FRAGMENTS * 4 + j] += fragment.items[j];
            }
        }
    }
    return true;
}
