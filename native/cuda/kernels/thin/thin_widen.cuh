// What the two kernels from few channels to many share. The target is the large tensor: each of its elements
// is summed in one register and stored once, and the small source is read as often as that takes.
//
// Parameters:
//   CHANNEL_BLOCK  the target channels that are summed at once
//   HELD_BLOCKS    the blocks of a slab: a tile makes one slab, whose weights are in shared memory
//   VECTOR         the channels of one store
#pragma once

#include "thin_geometry.cuh"

constexpr int SLAB_CHANNELS = HELD_BLOCKS * CHANNEL_BLOCK;
constexpr int SLABS = ceil_div(TARGET_CHANNELS, SLAB_CHANNELS);

DEVICE constexpr bool is_target_channel(int channel) {
    return TARGET_CHANNELS % SLAB_CHANNELS == 0 || channel < TARGET_CHANNELS;
}

// Calls begin_layer(), and then work(slab, index) for the block's share of `count` tiles in each slab. The
// slab changes last, so that weights.fill(filter, slab) is rare; for constant weights the first fill overlaps
// the previous launch.
template <typename Weights, typename Work>
DEVICE void for_each_tile(const Arguments &arguments, Weights &weights, const Element *filter, i64 count,
                          Work work) {
    const auto slab_of = [&](i64 tile) {
        return SLABS == 1 ? 0 : static_cast<int>(lesser(tile / greater(count, 1), SLABS - 1));
    };
    int held = slab_of(arguments.block);
    if (!B_IS_CONSTANT) {
        begin_layer();
    }
    weights.fill(filter, held);
    if (B_IS_CONSTANT) {
        begin_layer();
    }
    await_block_copies();
    for (i64 tile = arguments.block; tile < count * SLABS; tile += arguments.blocks) {
        const int slab = slab_of(tile);
        if (slab != held) {
            held = slab;
            __syncthreads();
            weights.fill(filter, slab);
            await_block_copies();
        }
        work(slab, tile - slab * count);
    }
}

// Finishes the first COUNT of `sums`, which are neighbouring channels of one pixel from `channel` on.
template <int COUNT>
DEVICE void finish_channels(const Epilogue &epilogue, const Shape<TARGET_CHANNELS> &shape,
                            const float (&sums)[COUNT], i64 pixel_offset, int channel) {
    const i64 offset = pixel_offset + shape.distance(channel, 0);
#pragma unroll
    for (int first = 0; first < COUNT; first += VECTOR) {
        if (is_target_channel(channel + first)) {
            float some[VECTOR];
#pragma unroll
            for (int i = 0; i < VECTOR; i++) {
                some[i] = sums[first + i];
            }
            epilogue.finish<true>(some, offset + shape.distance(first, 0), channel + first);
        }
    }
}
