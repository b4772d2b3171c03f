// Packs conv_hopper's weights by channel tile, tap and chunk, each block as it will lie in shared memory.
#pragma once

#include "hopper_tiles.cuh"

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
    if constexpr (step == 1 && GROUP_SOURCES % VECTOR == 0) {
        weights = *reinterpret_cast<const Vector<Element, VECTOR> *>(first);
    } else {
#pragma unroll
        for (int i = 0; i < VECTOR; i++) {
            weights.items[i] =
                read_if(GROUP_SOURCES % VECTOR == 0 || source + i < GROUP_SOURCES, first + i * step);
        }
    }
    return weights;
}

// A thread packs 16 bytes. Neighbouring threads take whatever lies side by side in the filter.
DEVICE void pack_weights(const Arguments &arguments, const Element *w, u8 *packed) {
    constexpr int PANEL_BYTES = BLOCK_BYTES / PANELS;
    constexpr int PANEL_VECTORS = PANEL_BYTES / 16;
    constexpr int TAP_PANELS = CHUNKS * PANELS;
    constexpr i64 COUNT = i64{CHANNEL_TILES} * R * S * TAP_PANELS * PANEL_VECTORS;
    for (i64 i = static_cast<i64>(arguments.block) * PACK_THREADS + threadIdx.x; i < COUNT;
         i += static_cast<i64>(arguments.blocks) * PACK_THREADS) {
        const int panel = i / PANEL_VECTORS;
        const int inner = i % PANEL_VECTORS;
        const int vector = (PASS == FORWARD ? inner : inner / 16) % Matrix::VECTORS;
        const int channel =
            PASS == FORWARD ? inner / Matrix::VECTORS : inner / (16 * Matrix::VECTORS) * 16 + inner % 16;
        const int channel_tile = panel / (TAP_PANELS * R * S);
        u8 *to = packed + static_cast<i64>(panel) * PANEL_BYTES +
                 Matrix::offset(column_of_channel(channel), vector);
        *reinterpret_cast<Vector<Element, VECTOR> *>(to) = gather_weights(
            w, channel_tile / GROUP_TILES, channel_tile % GROUP_TILES * TILE_CHANNELS + channel,
            panel % TAP_PANELS * PANEL_CHANNELS + vector * VECTOR, panel / TAP_PANELS % (R * S));
    }
}
