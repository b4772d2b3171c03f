// Two ways to add up the parts of a tile whose sum is split over several blocks.
#pragma once

#include "hopper_tiles.cuh"

using Four = Vector<float, 4>;

// Leaves this warp's sums in the workspace. The warp that brings the last part of its rows adds up all parts,
// always in their order, and gets true.
DEVICE bool join_parts(const Arguments &arguments, int split, const Tile &tile, int warp, Sums &sums) {
    constexpr int FOURS = TILE_CHANNELS / 8;
    constexpr int WARP_FOURS = SLABS * FOURS * 32;
    const int owner =
        ((tile.run * CHANNEL_TILES + tile.channel_tile) * PHASES + tile.phase) * CONSUMER_WARPS + warp;
    Four *parts = arguments.workspace<Four>() + owner * split * WARP_FOURS + lane_index();
#pragma unroll
    for (int i = 0; i < SLABS * FOURS; i++) {
        const float *own = &sums[i / FOURS][i % FOURS * 4];
        parts[tile.part * WARP_FOURS + i * 32] = Four{{own[0], own[1], own[2], own[3]}};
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

// In a cluster, the blocks take turns to finish the batches of a tile.
DEVICE int finisher(int warp, int batch) {
    return (warp * BATCHES + batch) % CLUSTER;
}

// Where a block gets the other blocks' parts of the batches that it finishes. Each warp deals only with the
// warps of the same number.
template <int PEERS>
struct Inbox {
    Four parts[ceil_div(CONSUMER_WARPS * BATCHES, CLUSTER)][PEERS][BATCH_SUMS / 4][32];
    Barrier filled[CONSUMER_WARPS];
    Barrier peers_have_read[CONSUMER_WARPS];

    DEVICE void init() {
        if (threadIdx.x < CONSUMER_WARPS) {
            barrier_init(&filled[threadIdx.x], 1);
            barrier_init(&peers_have_read[threadIdx.x], PEERS);
        }
    }

    // Completes the sums of this block's batches. `parity` is that of the count of earlier calls.
    DEVICE void exchange(Sums &sums, int warp, u32 parity, bool is_last) {
        barrier_wait(&peers_have_read[warp], parity ^ 1);
        int own_batches = 0;
#pragma unroll
        for (int batch = 0; batch < BATCHES; batch++) {
            if (finisher(warp, batch) == cluster_rank()) {
                own_batches++;
            } else {
                send(sums, warp, batch);
            }
        }
        if (lane_index() == 0) {
            barrier_expect(&filled[warp], own_batches * sizeof parts[0]);
        }
        barrier_wait(&filled[warp], parity);
#pragma unroll
        for (int batch = 0; batch < BATCHES; batch++) {
            if (finisher(warp, batch) == cluster_rank()) {
                add(sums, warp, batch);
            }
        }
        __syncwarp();
        // After the last tile a peer may have ended.
        if (!is_last && lane_index() < CLUSTER && lane_index() != cluster_rank()) {
            barrier_arrive_in_block(lane_index(), &peers_have_read[warp]);
        }
    }

  private:
    DEVICE void send(const Sums &sums, int warp, int batch) {
        const int rank = finisher(warp, batch);
        auto &part = parts[(warp * BATCHES + batch) / CLUSTER][cluster_rank() - (cluster_rank() > rank)];
#pragma unroll
        for (int i = 0; i < BATCH_SUMS / 4; i++) {
            send_to_block(rank, &part[i][lane_index()],
                          &sums[batch / SLAB_BATCHES][batch % SLAB_BATCHES * BATCH_SUMS + i * 4],
                          &filled[warp]);
        }
    }

    DEVICE void add(Sums &sums, int warp, int batch) const {
#pragma unroll
        for (int i = 0; i < PEERS * BATCH_SUMS / 4; i++) {
            const Four four = parts[(warp * BATCHES + batch) / CLUSTER][i / 4][i % 4][lane_index()];
#pragma unroll
            for (int j = 0; j < 4; j++) {
                sums[batch / SLAB_BATCHES][batch % SLAB_BATCHES * BATCH_SUMS + i % 4 * 4 + j] +=
                    four.items[j];
            }
        }
    }
};

template <>
struct Inbox<0> {
    DEVICE void init() {
    }

    DEVICE void exchange(Sums &, int, u32, bool) {
    }
};
