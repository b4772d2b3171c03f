// The convolution of hopper_data.cuh, on packed weights.
//
// conv_hopper_pack stores the weights of each tap and chunk as the exact image that shared memory needs, so
// one thread hands them to the TMA engine. Constant ones arrive while the launch before is still running.
#include "hopper_data.cuh"
#include "hopper_pack.cuh"

class PackedWeights {
    const u8 *packed;

    // The ring buffer holds only the first weights, so the blocks together prefetch the rest into the L2
    // cache.
    DEVICE void prefetch(const Arguments &arguments) const {
        constexpr int MOST = lesser(CHANNEL_TILES * TILE_BLOCKS, (12 << 20) / BLOCK_BYTES);
        for (u64 block = arguments.block + u64{arguments.blocks} * lane_index(); block < MOST;
             block += u64{arguments.blocks} * 32) {
            prefetch_bulk_to_l2(packed + block * BLOCK_BYTES, BLOCK_BYTES);
        }
    }

  public:
    static constexpr int LANES = 1;
    static constexpr bool TRANSPOSED = false;

    DEVICE explicit PackedWeights(const Arguments &arguments) : packed(arguments.prepared<const u8>()) {
        fence_async_proxy(); // for the new barriers
        if constexpr (!B_IS_CONSTANT) {
            wait_for_inputs();
        } else if constexpr (!WEIGHTS_STAY) {
            prefetch(arguments);
        }
    }

    DEVICE void load(u8 *to, Barrier *full, const Tile &tile, int block) const {
        const i64 offset = static_cast<i64>(tile.channel_tile * TILE_BLOCKS + block) * BLOCK_BYTES;
        copy_bulk(to, packed + offset, BLOCK_BYTES, full);
    }

    DEVICE static u64 descriptor(u32 address, int channel) {
        return Matrix::descriptor(address, panel_offset(channel, BLOCK_BYTES));
    }
};

KERNEL(THREADS, BLOCKS_PER_UNIT) conv_hopper(const Launch launch) {
    const Arguments arguments(launch);
    convolve<PackedWeights>(arguments);
}

KERNEL(PACK_THREADS) conv_hopper_pack(const Launch launch) {
    const Arguments arguments(launch);
    const Element *w = arguments.b();
    begin_layer();
    pack_weights(arguments, w, arguments.prepared<u8>());
}
