// Dense forward and backward-data convolutions in f16 and bf16, channels last, by wgmma on sm_90a.
//
// Layout. The pixels of the result are one sequence, with a gap of HALO positions after each line. A tile is
// TILE_PIXELS of them by TILE_CHANNELS channels, of one phase. Its sum runs over input tiles: an input tile
// is a chunk of the channels of the TILE_PIXELS + HALO source pixels that up to PATCH_TAPS taps of one filter
// row read.
//
// Limits. Both channel counts of a group are multiples of 8, and operands are aligned to 16 bytes.
//
// Why it is fast. The taps of a filter row multiply the same input tile, each from a different starting row,
// so sources cross the L2 cache once for each filter row, not for each tap. Three warps gather input tiles
// and one loads weights, both running ahead into the next tile, while the consumers only issue products; with
// two TEAMS they run ping-pong, so that one stores a tile while the other multiplies the next. Weights that
// fit stay in shared memory.
//
// A family says how its weights get there, in a class with these members:
//   Weights(arguments)             waits until they may be read
//   load(to, full, tile, block)    called by the first LANES lanes, which each arrive at the barrier
//   descriptor(address, channel)   of a block's 16 source channels from that one on
//   TRANSPOSED                     if a block has a row for each source channel, not for each result channel
#pragma once

#include "hopper_gather.cuh"
#include "hopper_results.cuh"

constexpr int INPUT_TILE_ROWS = TILE_PIXELS + HALO;
constexpr int INPUT_TILE_BYTES = PANELS * Matrix::bytes(INPUT_TILE_ROWS);
constexpr int INPUT_WARPS = PRODUCER_WARPS - 1;

// How far the consumers have got in the rings.
struct Progress {
    Cursor<NUM_STAGES> input_tile;
    Cursor<WEIGHT_SLOTS> weights;
    int held_channel_tile = -1;
};

struct Shared {
    u8 input_tiles[NUM_STAGES][INPUT_TILE_BYTES];
    u8 weights[WEIGHT_SLOTS][BLOCK_BYTES];

    Ring<NUM_STAGES> input_ring;
    Ring<WEIGHT_SLOTS> weight_ring;
    // Ping-pong: a team multiplies only after the other has arrived at its barrier and handed over its place
    // in the rings, so one multiplies while the other stores its results.
    Barrier ping_pong[TEAMS];
    Progress handed[TEAMS];
};
static_assert(sizeof(Shared) <= SHARED_BYTES);

DEVICE void load_input_tiles(const Arguments &arguments, const Tiling &tiling, Shared &shared, int warp) {
    const Element *source = arguments.a();
    const Epilogue epilogue(arguments);
    Cursor<NUM_STAGES> cursor;
    for (u64 index = arguments.block; index < tiling.count; index += arguments.blocks) {
        const Tile tile = tiling.tile(index);
        Gather<INPUT_TILE_ROWS, INPUT_WARPS> rows(tiling.sequence, tile.first_slab, warp);
        if constexpr (TILE_SLABS > 1) {
            rows.keep_rows(tile.slabs * 64 + HALO);
        }
        if (index == arguments.block) {
            wait_for_inputs();
        } else {
            rows.for_each_position<TILE_PIXELS>(
                [&](const Position &at) { prefetch_sides(epilogue, tile, tiling.result_pixel(tile, at)); });
        }
        tile.for_each_segment([&](const Segment &segment, int first_chunk, int end_chunk) {
            rows.set_window(tiling.source, segment.window(tile.phase));
#pragma unroll 1
            for (int chunk = first_chunk; chunk < end_chunk; chunk++) {
                shared.input_ring.wait_until_empty(cursor);
                rows.copy<PANEL_CHANNELS, PANELS, SOURCE_PITCH, GROUP_SOURCES, INPUT_TILE_ROWS,
                          SOURCE_ALIGNMENT>(shared.input_tiles[cursor.slot], source + SOURCE_START,
                                            tile.group(), chunk);
                barrier_arrive_after_copies(&shared.input_ring.full[cursor.slot]);
                cursor.advance();
            }
        });
    }
}

DEVICE void wait_for_all_weights(Shared &shared, u32 parity) {
#pragma unroll 1
    for (int slot = 0; slot < WEIGHT_SLOTS; slot++) {
        barrier_wait(&shared.weight_ring.full[slot], parity);
    }
}

// Loads all the weights of a channel tile, and again only when the channel tile changes. The consumers
// release all slots at once, through the first slot's barrier.
template <typename Weights>
DEVICE void keep_weights(const Arguments &arguments, const Tiling &tiling, Shared &shared,
                         const Weights &weights) {
    int held = -1;
    Cursor<1> loads;
    for (u64 index = arguments.block; index < tiling.count && (held < 0 || CHANNEL_TILES > 1);
         index += arguments.blocks) {
        const Tile tile = tiling.tile(index);
        if (tile.channel_tile != held) {
            held = tile.channel_tile;
            barrier_wait(&shared.weight_ring.empty[0], loads.parity ^ 1);
#pragma unroll 1
            for (int block = 0; block < TILE_BLOCKS; block++) {
                weights.load(shared.weights[block], &shared.weight_ring.full[block], tile, block);
            }
            // The consumers wait only for the weights that their phase or part reads. The producer waits for
            // them all, since no copy may still be in flight when the block ends.
            wait_for_all_weights(shared, loads.parity);
            loads.advance();
        }
    }
}

template <typename Weights>
DEVICE void stream_weights(const Arguments &arguments, const Tiling &tiling, Shared &shared,
                           const Weights &weights) {
    Cursor<WEIGHT_SLOTS> cursor;
    for (u64 index = arguments.block; index < tiling.count; index += arguments.blocks) {
        const Tile tile = tiling.tile(index);
        tile.for_each_segment([&](const Segment &segment, int first_chunk, int end_chunk) {
#pragma unroll 1
            for (int chunk = first_chunk; chunk < end_chunk; chunk++) {
#pragma unroll 1
                for (int step = 0; step < segment.taps; step++) {
                    shared.weight_ring.wait_until_empty(cursor);
                    weights.load(shared.weights[cursor.slot], &shared.weight_ring.full[cursor.slot], tile,
                                 tile.weight_block(segment, step, chunk));
                    cursor.advance();
                }
            }
        });
    }
}

template <typename Weights>
DEVICE void produce(const Arguments &arguments, const Tiling &tiling, Shared &shared, int warp) {
    if (warp < INPUT_WARPS) {
        load_input_tiles(arguments, tiling, shared, warp);
    } else if (const Weights weights(arguments); lane_index() < Weights::LANES) {
        if constexpr (WEIGHTS_STAY) {
            keep_weights(arguments, tiling, shared, weights);
        } else {
            stream_weights(arguments, tiling, shared, weights);
        }
    }
    commit_copies();
    wait_for_copies<0>();
}

// A consumer's view of both rings. One step's products run while the next are issued, so a buffer is released
// to its producer one step late.
template <typename Weights>
class Multiplier {
    Shared &shared;
    int team, first_slab;
    u32 own_rows;
    Progress at;
    Cursor<1> ping_pong_phase;
    int spent_input = -1, spent_weights = -1;

    DEVICE void release_spent() {
        shared.input_ring.release(spent_input);
        shared.weight_ring.release(spent_weights);
        spent_input = -1;
        spent_weights = -1;
    }

    DEVICE void wait_for_other_team() {
        barrier_wait(&shared.ping_pong[team], ping_pong_phase.parity);
        ping_pong_phase.advance();
        // Only lane 0 reads, as only its arrival in hand_over() orders a read before the next write.
        const Progress handed = lane_index() == 0 ? shared.handed[team] : Progress{};
        at.input_tile.slot = uniform(handed.input_tile.slot);
        at.input_tile.parity = uniform(handed.input_tile.parity);
        at.weights.slot = uniform(handed.weights.slot);
        at.weights.parity = uniform(handed.weights.parity);
        at.held_channel_tile = uniform(handed.held_channel_tile);
    }

    DEVICE void hand_over() {
        if (threadIdx.x % (TEAM_WARPS * 32) == 0) {
            shared.handed[TEAMS - 1 - team] = at;
        }
        if (lane_index() == 0) {
            barrier_arrive(&shared.ping_pong[TEAMS - 1 - team]);
        }
    }

    DEVICE void ask_for_weights(int channel_tile) {
        if (at.held_channel_tile >= 0 && at.held_channel_tile != channel_tile) {
            wait_for_all_weights(shared, at.weights.parity);
            __syncwarp();
            shared.weight_ring.release(0);
            at.weights.parity ^= 1;
        }
        at.held_channel_tile = channel_tile;
    }

    template <int OWN_SLABS>
    DEVICE void run_step(Sums &sums, int step, int block) {
        if constexpr (WEIGHTS_STAY) {
            at.weights.slot = block;
        }
        const u32 a =
            own_rows + at.input_tile.slot * INPUT_TILE_BYTES + step * Across::SHIFT * Matrix::ROW_BYTES;
        const u32 b = shared_address(shared.weights) + at.weights.slot * BLOCK_BYTES;
        shared.weight_ring.wait_until_full(at.weights);
        begin_products();
#pragma unroll
        for (int channel = 0; channel < PANELS * PANEL_CHANNELS; channel += 16) {
#pragma unroll
            for (int slab = 0; slab < OWN_SLABS; slab++) {
                const int offset = panel_offset(channel, INPUT_TILE_BYTES) + slab * 64 * Matrix::ROW_BYTES;
                start_product<Element, false, Weights::TRANSPOSED>(sums[slab], Matrix::descriptor(a, offset),
                                                                   Weights::descriptor(b, channel));
            }
        }
        commit_products();
        wait_for_products<1>();
        release_spent();
        if constexpr (!WEIGHTS_STAY) {
            spent_weights = at.weights.slot;
            at.weights.advance();
        }
    }

    template <int OWN_SLABS>
    DEVICE void run_steps(const Tile &tile, Sums &sums) {
        static_assert(SLABS <= 2);
        tile.for_each_segment([&](const Segment &segment, int first_chunk, int end_chunk) {
#pragma unroll 1
            for (int chunk = first_chunk; chunk < end_chunk; chunk++) {
                shared.input_ring.wait_until_full(at.input_tile);
#pragma unroll 1
                for (int step = 0; step < segment.taps; step++) {
                    run_step<OWN_SLABS>(sums, step, tile.weight_block(segment, step, chunk));
                }
                spent_input = at.input_tile.slot;
                at.input_tile.advance();
            }
        });
    }

  public:
    DEVICE Multiplier(Shared &block_shared, int own_team, int warp)
        : shared(block_shared), team(own_team), first_slab(warp / 4 * SLABS),
          own_rows(shared_address(block_shared.input_tiles) + first_slab * 64 * Matrix::ROW_BYTES) {
    }

    // If the next tile may replace the weights, it must not start before this one's products have ended.
    DEVICE void run(const Tile &tile, Sums &sums, bool is_first, bool next_may_replace_weights) {
        if (TEAMS > 1 && !is_first) {
            wait_for_other_team();
        }
        if constexpr (WEIGHTS_STAY && CHANNEL_TILES > 1) {
            ask_for_weights(tile.channel_tile);
        }
        if (SLABS > 1 && tile.slabs == first_slab + 1) {
            run_steps<1>(tile, sums);
        } else if (TEAM_WARPS > 4 && tile.slabs <= first_slab) {
            run_steps<0>(tile, sums);
        } else {
            run_steps<SLABS>(tile, sums);
        }
        if (TEAMS > 1 && !next_may_replace_weights) {
            hand_over();
        }
        wait_for_sums(sums);
        release_spent();
        if (TEAMS > 1 && next_may_replace_weights) {
            hand_over();
        }
    }
};

template <typename Weights>
DEVICE void consume(const Arguments &arguments, const Tiling &tiling, Shared &shared, int team, int warp) {
    const Epilogue epilogue(arguments);
    const bool weights_change =
        WEIGHTS_STAY && CHANNEL_TILES > 1 && (tiling.split > 1 || arguments.blocks % RUN_TILES != 0);
    const u64 first = arguments.block + team * arguments.blocks;
    Multiplier<Weights> multiplier(shared, team, warp);
    if (first >= tiling.count) {
        begin_layer();
    }
    for (u64 index = first; index < tiling.count; index += TEAMS * arguments.blocks) {
        const Tile tile = tiling.tile(index);
        Results results(tiling, tile, warp);
        Sums sums;
        clear(sums);
        if (index == first) {
            begin_layer();
        }
        results.fetch_sides(epilogue);
        multiplier.run(tile, sums, index == arguments.block, weights_change);
        if (tiling.split == 1 || join_parts(arguments, tiling.split, tile, warp, sums)) {
            results.store<Weights::TRANSPOSED>(epilogue, sums);
        }
    }
}

template <typename Weights>
DEVICE void convolve(const Arguments &arguments) {
    Shared &shared = dynamic_shared<Shared>();
    const ConvSizes<int> sizes(arguments);
    shared.input_ring.init(0, INPUT_WARPS * 32, TEAM_WARPS);
    shared.weight_ring.init(2, Weights::LANES, TEAM_WARPS);
    if constexpr (TEAMS > 1) {
        init_barriers(shared.ping_pong, 0, TEAM_WARPS);
    }
    const Tiling tiling(sizes, arguments.split, arguments.blocks);
    __syncthreads();
    const int warp = warp_index();
    if (warp < CONSUMER_WARPS) {
        Budget::become_consumer();
        consume<Weights>(arguments, tiling, shared, TEAMS > 1 ? warp / TEAM_WARPS : 0,
                         TEAMS > 1 ? warp % TEAM_WARPS : warp);
    } else {
        Budget::become_producer();
        produce<Weights>(arguments, tiling, shared, warp - CONSUMER_WARPS);
    }
}
