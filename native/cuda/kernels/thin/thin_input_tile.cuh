// The source of a piece of the strip sequence, in shared memory, with its padding as zeros. It is in planes
// whatever the tensor's layout, so each tap of the filter is at a fixed distance from the cell that it
// serves.
//
// Parameters: PATCH_PITCH, the elements from one row to the next.
#pragma once

#include "thin_geometry.cuh"

static_assert(Down::PHASES == 1 && Across::PHASES == 1, "an input tile serves targets of one phase");

using HaloSequence = StripSequence<Across::HALO>;

// Brings elements to shared memory as T: by cp.async if both are float, else through registers, where all
// loads come before the first store, so that they wait for memory together.
template <typename T, int COUNT>
struct StagedCopy {
    static constexpr bool ASYNCHRONOUS = same_type<Element, float>;

    u32 bits[COUNT]; // of 16-bit elements, a register each

    DEVICE void fetch(int index, T *to, const Element *from, bool present) {
        if constexpr (ASYNCHRONOUS) {
            copy_async<4>(to, from, present);
        } else {
            bits[index] = present ? *reinterpret_cast<const u16 *>(from) : 0;
        }
    }

    DEVICE void deliver(int index, T *to) const {
        if constexpr (!same_type<T, float>) {
            *to = T{static_cast<u16>(bits[index])};
        } else if constexpr (!ASYNCHRONOUS) {
            *to = half_to_float(bits[index]);
        }
    }
};

template <typename T, int CHANNELS>
struct InputTile {
    static constexpr int WIDTH = (COLUMNS - 1) * Across::STEP + Across::LAST - Across::FIRST + 1;
    static constexpr int TAPS = CHANNELS * R * S;
    static_assert(WIDTH <= PATCH_PITCH, "the host sets the pitch");

    alignas(16) T values[CHANNELS * Window::SLOTS * PATCH_PITCH];

    // Where a cell's window starts, and where its taps are from there. The two add up.
    DEVICE static constexpr int cell_offset(int row, int column) {
        return Window::slot(row, 0) * PATCH_PITCH + column * Across::STEP;
    }

    DEVICE static constexpr int tap_offset(int channel, int down, int across) {
        return (channel * Window::SLOTS + Window::slot(0, down)) * PATCH_PITCH + across * Across::GAP;
    }

    // The whole block calls it. Copies by cp.async are left for the caller to commit and await.
    DEVICE void fill(const Element *source, const HaloSequence &sequence, const HaloSequence::Origin &origin,
                     int first_channel) {
        constexpr int ITERATIONS = ceil_div(ITEMS, THREADS);
        constexpr int MOST = StagedCopy<T, 1>::ASYNCHRONOUS ? 1 : greater(1, 48 / Window::SLOTS);
        constexpr int BATCH = ceil_div(ITERATIONS, ceil_div(ITERATIONS, MOST));
#pragma unroll 1
        for (int first = threadIdx.x; first < ITEMS; first += BATCH * THREADS) {
            StagedCopy<T, Window::SLOTS> copies[BATCH];
#pragma unroll
            for (int i = 0; i < BATCH; i++) {
                fetch(copies[i], first + i * THREADS, source, sequence, origin, first_channel);
            }
#pragma unroll
            for (int i = 0; i < BATCH; i++) {
                deliver(copies[i], first + i * THREADS);
            }
        }
    }

  private:
    // An item is one column of one channel. Neighbouring items are neighbours in the source.
    static constexpr int ITEMS = WIDTH * CHANNELS;

    DEVICE static int channel_of(u32 item) {
        return CHANNELS_LAST ? item % CHANNELS : item / WIDTH;
    }

    DEVICE static u32 column_of(u32 item) {
        return CHANNELS_LAST ? item / CHANNELS : item % WIDTH;
    }

    DEVICE T *top_of(int item) {
        return &values[channel_of(item) * Window::SLOTS * PATCH_PITCH + column_of(item)];
    }

    DEVICE void fetch(StagedCopy<T, Window::SLOTS> &copy, int item, const Element *source,
                      const HaloSequence &sequence, const HaloSequence::Origin &origin, int first_channel) {
        const Cell cell = sequence.cell(origin, column_of(item) / Across::STEP);
        const int channel = first_channel + channel_of(item);
        const int within = column_of(item) % Across::STEP;
        SourceColumn column(source, sequence.source, cell, Down::FIRST,
                            cell.column * Across::STEP + within + Across::FIRST);
        column.keep_if(item < ITEMS && (SOURCE_CHANNELS % CHANNELS == 0 || channel < SOURCE_CHANNELS));
        const Element *from = sequence.source.channel(column.top, channel);
        T *to = top_of(lesser(item, ITEMS - 1));
#pragma unroll
        for (int slot = 0; slot < Window::SLOTS; slot++) {
            copy.fetch(slot, to + slot * PATCH_PITCH, sequence.source.below(from, Window::row(slot)),
                       column.has(slot));
        }
    }

    DEVICE void deliver(const StagedCopy<T, Window::SLOTS> &copy, int item) {
        if (item < ITEMS) {
#pragma unroll
            for (int slot = 0; slot < Window::SLOTS; slot++) {
                copy.deliver(slot, top_of(item) + slot * PATCH_PITCH);
            }
        }
    }
};

// A tap of the window, in the order of an input tile.
struct Tap {
    int channel, down, across;

    DEVICE static constexpr Tap numbered(u32 index) {
        return {static_cast<int>(index / (R * S)), static_cast<int>(index / S % R),
                static_cast<int>(index % S)};
    }

    DEVICE constexpr int weight(int target_channel) const {
        return weight_offset(channel, target_channel, TRANSPOSED ? R - 1 - down : down,
                             TRANSPOSED ? S - 1 - across : across);
    }
};

// Two 16-bit elements as the word of a fragment.
template <typename T>
DEVICE u32 pair(T low, T high) {
    return __byte_perm(low.bits, high.bits, 0x5410);
}
