// Dense forward and backward-data convolutions in f16 and bf16, channels last, by wgmma on sm_90a.
//
// Layout. The pixels of the result are one sequence, with a gap of HALO positions after each line. A tile is
// TILE_PIXELS of them by TILE_CHANNELS channels, of one phase. Its sum runs over patches: a patch is CHUNK
// channels of the TILE_PIXELS + HALO source pixels that up to PATCH_TAPS taps of one filter row read.
// conv_hopper_pack stores the weights of each tap and chunk as the exact image that shared memory needs.
//
// Limits. Both channel counts of a group are multiples of 8, and operands are aligned to 16 bytes.
//
// Why it is fast. Each tap multiplies the same patch from another row on, so sources cross the L2 cache once
// for each filter row, not for each tap. Three warps gather patches and one hands weights to the TMA engine,
// both running ahead into the next tile, while the consumers only issue products. Weights that fit stay in
// shared memory, and constant ones arrive while the launch before is still running.
#include "hopper_gather.cuh"
#include "hopper_results.cuh"

using Matrix = Swizzled<CHUNK>;

constexpr int PATCH_ROWS = TILE_PIXELS + HALO;
constexpr int PATCH_BYTES = round_up(PATCH_ROWS * Matrix::ROW_BYTES, 1024);
constexpr int BLOCK_BYTES = TILE_CHANNELS * Matrix::ROW_BYTES;
constexpr int WEIGHT_BLOCKS = CHANNEL_TILES * R * S * CHUNKS;
constexpr bool WEIGHTS_STAY = CHANNEL_TILES == 1 && WEIGHT_SLOTS == WEIGHT_BLOCKS;
constexpr int PATCH_WARPS = 3;

struct Shared {
    u8 patches[NUM_STAGES][PATCH_BYTES];
    u8 weights[WEIGHT_SLOTS][BLOCK_BYTES];
    Ring<NUM_STAGES> patch_ring;
    Ring<WEIGHT_SLOTS> weight_ring;
};
static_assert(sizeof(Shared) <= SHARED_BYTES);

DEVICE void load_patches(const Arguments &arguments, const Tiling &tiling, Shared &shared, int warp) {
    const Element *source = arguments.a();
    Cursor<NUM_STAGES> cursor;
    for (u64 index = blockIdx.x; index < tiling.count; index += gridDim.x) {
        const Tile tile = tiling.tile(index);
        Gather<PATCH_ROWS, PATCH_WARPS> rows(tiling.sequence, tile.run, warp);
        if (index == blockIdx.x) {
            wait_for_inputs();
        }
        tile.for_each_segment([&](const Segment &segment, int first_chunk, int end_chunk) {
            rows.aim(tiling.source, segment.window(tile.phase));
#pragma unroll 1
            for (int chunk = first_chunk; chunk < end_chunk; chunk++) {
                shared.patch_ring.wait_until_empty(cursor);
                rows.copy<CHUNK, SOURCE_CHANNELS, GROUP_SOURCES>(shared.patches[cursor.slot], source,
                                                                 tile.group(), chunk);
                barrier_arrive_after_copies(&shared.patch_ring.full[cursor.slot]);
                cursor.advance();
            }
        });
    }
    commit_copies();
    wait_for_copies<0>();
}

DEVICE void load_block(Shared &shared, int slot, const u8 *packed, int block) {
    copy_bulk(shared.weights[slot], packed + static_cast<i64>(block) * BLOCK_BYTES, BLOCK_BYTES,
              &shared.weight_ring.full[slot]);
}

DEVICE void load_all_weights(Shared &shared, const u8 *packed) {
#pragma unroll 1
    for (int block = 0; block < WEIGHT_SLOTS; block++) {
        load_block(shared, block, packed, block);
    }
    // A phase or a part reads only some of them, and no copy may outlive the block.
#pragma unroll 1
    for (int block = 0; block < WEIGHT_SLOTS; block++) {
        barrier_wait(&shared.weight_ring.full[block], 0);
    }
}

DEVICE void stream_weights(const Tiling &tiling, Shared &shared, const u8 *packed) {
    Cursor<WEIGHT_SLOTS> cursor;
    for (u64 index = blockIdx.x; index < tiling.count; index += gridDim.x) {
        const Tile tile = tiling.tile(index);
        tile.for_each_segment([&](const Segment &segment, int first_chunk, int end_chunk) {
#pragma unroll 1
            for (int chunk = first_chunk; chunk < end_chunk; chunk++) {
#pragma unroll 1
                for (int step = 0; step < segment.taps; step++) {
                    shared.weight_ring.wait_until_empty(cursor);
                    load_block(shared, cursor.slot, packed, tile.weight_block(segment, step, chunk));
                    cursor.advance();
                }
            }
        });
    }
}

// The ring holds only the first weights. The blocks share out the job of bringing the rest to the L2 cache.
DEVICE void prefetch_weights(const u8 *packed) {
    constexpr int MOST = lesser(WEIGHT_BLOCKS, (12 << 20) / BLOCK_BYTES);
    for (u32 block = blockIdx.x + lane_index() * gridDim.x; block < MOST; block += 32 * gridDim.x) {
        prefetch_bulk_to_l2(packed + block * BLOCK_BYTES, BLOCK_BYTES);
    }
}

DEVICE void load_weights(const Arguments &arguments, const Tiling &tiling, Shared &shared) {
    const u8 *packed = arguments.prepared<const u8>();
    if constexpr (!B_IS_CONSTANT) {
        wait_for_inputs();
    } else if constexpr (!WEIGHTS_STAY) {
        prefetch_weights(packed);
    }
    if (lane_index() != 0 || blockIdx.x >= tiling.count) {
        return;
    }
    if constexpr (WEIGHTS_STAY) {
        load_all_weights(shared, packed);
    } else {
        stream_weights(tiling, shared, packed);
    }
}

// A consumer's view of both rings. One step's products run while the next are issued, so a buffer goes back
// to its producer one step late.
class Multiplier {
    Shared &shared;
    u32 own_rows;
    Cursor<NUM_STAGES> patch;
    Cursor<WEIGHT_SLOTS> weights;
    int spent_patch = -1, spent_weights = -1;

    DEVICE void release_spent() {
        shared.patch_ring.release(spent_patch);
        shared.weight_ring.release(spent_weights);
        spent_patch = -1;
        spent_weights = -1;
    }

    DEVICE void run_step(Sums &sums, int step, int block) {
        if constexpr (WEIGHTS_STAY) {
            weights.slot = block;
        }
        const u32 a = own_rows + patch.slot * PATCH_BYTES + step * Across::SHIFT * Matrix::ROW_BYTES;
        const u32 b = shared_address(shared.weights) + weights.slot * BLOCK_BYTES;
        shared.weight_ring.wait_until_full(weights);
        begin_products();
#pragma unroll
        for (int bytes = 0; bytes < Matrix::ROW_BYTES; bytes += 32) {
#pragma unroll
            for (int slab = 0; slab < SLABS; slab++) {
                start_product<Element, false>(sums[slab],
                                              Matrix::descriptor(a, slab * 64 * Matrix::ROW_BYTES + bytes),
                                              Matrix::descriptor(b, bytes));
            }
        }
        commit_products();
        wait_for_products<1>();
        release_spent();
        if constexpr (!WEIGHTS_STAY) {
            spent_weights = weights.slot;
            weights.advance();
        }
    }

  public:
    DEVICE Multiplier(Shared &block_shared, int warp)
        : shared(block_shared),
          own_rows(shared_address(block_shared.patches) + warp / 4 * SLABS * 64 * Matrix::ROW_BYTES) {
    }

    DEVICE void run(const Tile &tile, Sums &sums) {
        tile.for_each_segment([&](const Segment &segment, int first_chunk, int end_chunk) {
#pragma unroll 1
            for (int chunk = first_chunk; chunk < end_chunk; chunk++) {
                shared.patch_ring.wait_until_full(patch);
#pragma unroll 1
                for (int step = 0; step < segment.taps; step++) {
                    run_step(sums, step, tile.weight_block(segment, step, chunk));
                }
                spent_patch = patch.slot;
                patch.advance();
            }
        });
        wait_for_sums(sums);
        release_spent();
    }
};

DEVICE void consume(const Arguments &arguments, const Tiling &tiling, Shared &shared, int warp) {
    const Epilogue epilogue(arguments);
    Multiplier multiplier(shared, warp);
    if (blockIdx.x >= tiling.count) {
        begin_layer();
    }
    for (u64 index = blockIdx.x; index < tiling.count; index += gridDim.x) {
        const Tile tile = tiling.tile(index);
        Results results(tiling, tile, warp);
        Sums sums;
        clear(sums);
        if (index == blockIdx.x) {
            begin_layer();
        }
        results.fetch_sides(epilogue);
        multiplier.run(tile, sums);
        if (tiling.split == 1 || join_parts(arguments, tiling.split, tile, warp, sums)) {
            results.store(epilogue, sums);
        }
    }
}

KERNEL(THREADS, BLOCKS_PER_UNIT) conv_hopper(const Arguments arguments) {
    Shared &shared = dynamic_shared<Shared>();
    const ConvSizes<int> sizes(arguments);
    shared.patch_ring.init(PATCH_WARPS * 32);
    shared.weight_ring.init(1);
    __syncthreads();
    const Tiling tiling(sizes, arguments.split);
    const int warp = warp_index();
    if (warp < CONSUMER_WARPS) {
        Budget::become_consumer();
        consume(arguments, tiling, shared, warp);
    } else {
        Budget::become_producer();
        if (warp < CONSUMER_WARPS + PATCH_WARPS) {
            load_patches(arguments, tiling, shared, warp - CONSUMER_WARPS);
        } else {
            load_weights(arguments, tiling, shared);
        }
    }
}

constexpr int PACK_THREADS = 256;

// The weights that multiply 8 source channels for one result channel. Both count from their group's first.
DEVICE Vector<Element, VECTOR> gather_weights(const Element *w, int group, int result, int source, int tap) {
    Vector<Element, VECTOR> weights = {};
    if (result >= GROUP_RESULTS || source >= GROUP_SOURCES) {
        return weights;
    }
    const int k = group * GROUP_K + (PASS == FORWARD ? result : source);
    const Element *first = w + filter_offset(k, PASS == FORWARD ? source : result, tap / S, tap % S);
    constexpr i64 step = PASS == FORWARD ? filter_offset(0, 1, 0, 0) : filter_offset(1, 0, 0, 0);
    if constexpr (step == 1) {
        weights = *reinterpret_cast<const Vector<Element, VECTOR> *>(first);
    } else {
#pragma unroll
        for (int i = 0; i < VECTOR; i++) {
            weights.items[i] = first[i * step];
        }
    }
    return weights;
}

// A thread packs 16 bytes. Neighbouring threads take whatever lies side by side in the filter.
KERNEL(PACK_THREADS) conv_hopper_pack(const Arguments arguments) {
    constexpr int BLOCK_VECTORS = BLOCK_BYTES / 16;
    const Element *w = arguments.b();
    u8 *packed = arguments.prepared<u8>();
    begin_layer();
    for (i64 i = static_cast<i64>(blockIdx.x) * PACK_THREADS + threadIdx.x;
         i < i64{WEIGHT_BLOCKS} * BLOCK_VECTORS; i += static_cast<i64>(gridDim.x) * PACK_THREADS) {
        const int block = i / BLOCK_VECTORS;
        const int inner = i % BLOCK_VECTORS;
        const int vector = (PASS == FORWARD ? inner : inner / 16) % Matrix::VECTORS;
        const int channel =
            PASS == FORWARD ? inner / Matrix::VECTORS : inner / (16 * Matrix::VECTORS) * 16 + inner % 16;
        const int channel_tile = block / (CHUNKS * R * S);
        u8 *to = packed + static_cast<i64>(block) * BLOCK_BYTES +
                 Matrix::offset(column_of_channel(channel), vector);
        *reinterpret_cast<Vector<Element, VECTOR> *>(to) = gather_weights(
            w, channel_tile / GROUP_TILES, channel_tile % GROUP_TILES * TILE_CHANNELS + channel,
            block % CHUNKS * CHUNK + vector * VECTOR, block / CHUNKS % (R * S));
    }
}
