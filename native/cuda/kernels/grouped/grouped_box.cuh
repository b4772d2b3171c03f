// A box of a tensor in shared memory, with zeros where it reaches past the tensor, so that the arithmetic needs
// no bounds and its addresses are constants. It keeps the tensor's order: NHWC in the tensor's type, moved up
// to 16 bytes at a time, and NCHW as floats, moved one at a time since rows may start anywhere.
#pragma once

#include "grouped_axis.cuh"

template <bool LAST>
struct Staging {
    using Type = Element;
};

template <>
struct Staging<false> {
    using Type = float;
};

using Staged = Staging<CHANNELS_LAST>::Type;

// Into how many interleaved bands to cut the rows, so that all threads have work but set up few strips.
DEVICE constexpr int best_bands(int strips, int rows) {
    int best = 1;
    int best_cost = 1 << 30;
    for (int bands = 1; bands <= lesser(rows, 32); bands++) {
        // Setting up costs as much as ten rows. Both the work of all warps and that of the busiest count.
        const int warp_turns = 2 * ceil_div(strips * bands, 32) + NUM_WARPS * ceil_div(strips * bands, THREADS);
        const int cost = warp_turns * (ceil_div(rows, bands) + 10);
        if (cost < best_cost) {
            best = bands;
            best_cost = cost;
        }
    }
    return best;
}

// In NHWC, PIXEL_PADDING elements follow each pixel's channels.
template <int TENSOR_CHANNELS, int CHANNELS, int ROWS, int COLUMNS, int PIXEL_PADDING = 0>
struct alignas(16) Box {
    static constexpr int COLUMN_PITCH = CHANNELS_LAST ? CHANNELS + PIXEL_PADDING : 1;
    static constexpr int ROW_PITCH = CHANNELS_LAST ? COLUMNS * COLUMN_PITCH : round_up(COLUMNS, 4);
    // An odd number of vectors, which puts neighbouring channels in different banks.
    static constexpr int CHANNEL_PITCH = CHANNELS_LAST ? 1 : (ROWS * ROW_PITCH) | 4;

    static constexpr int WIDTH = CHANNELS_LAST ? gcd(gcd(TENSOR_CHANNELS, CHANNELS), 16 / sizeof(Element)) : 1;
    static constexpr int STRIPS = CHANNELS / WIDTH * COLUMNS;
    static constexpr int BANDS = best_bands(STRIPS, ROWS);
    static constexpr int STRIP_ROWS = ceil_div(ROWS, BANDS);

    Staged items[CHANNELS_LAST ? ROWS * ROW_PITCH : CHANNELS * CHANNEL_PITCH];

    DEVICE static constexpr int offset(int channel, int row, int column) {
        return channel * CHANNEL_PITCH + row * ROW_PITCH + column * COLUMN_PITCH;
    }

    // WIDTH channels of one column, in every BANDS-th row. Going down one costs an addition and a comparison.
    struct Strip {
        int box_row, box_offset, channel, row, height;
        i64 tensor_offset, tensor_step;

        DEVICE Strip(const Corner &corner, u32 index) {
            const int minor = take_digit(index, CHANNELS_LAST ? CHANNELS / WIDTH : COLUMNS);
            const int major = take_digit(index, CHANNELS_LAST ? COLUMNS : CHANNELS);
            const int box_channel = CHANNELS_LAST ? minor * WIDTH : major;
            const int box_column = CHANNELS_LAST ? major : minor;
            const int column = corner.column + box_column * LATTICE_W;
            box_row = BANDS == 1 ? 0 : index;
            box_offset = offset(box_channel, box_row, box_column);
            channel = corner.channel + box_channel;
            row = corner.row + box_row * LATTICE_H;
            const bool has_channel = TENSOR_CHANNELS % CHANNELS == 0 || channel < TENSOR_CHANNELS;
            height = has_channel && inside(column, corner.width) ? corner.height : 0;
            const i64 line = CHANNELS_LAST ? row : channel * corner.height + row;
            const i64 pixel = line * corner.width + column;
            tensor_offset = corner.image_offset + (CHANNELS_LAST ? pixel * TENSOR_CHANNELS + channel : pixel);
            tensor_step = static_cast<i64>(corner.width) * (BANDS * LATTICE_H) * (CHANNELS_LAST ? TENSOR_CHANNELS : 1);
        }

        DEVICE bool in_box(int i) const {
            return (i + 1) * BANDS <= ROWS || box_row + i * BANDS < ROWS;
        }

        DEVICE bool in_tensor(int i) const {
            return inside(row + i * (BANDS * LATTICE_H), height);
        }

        DEVICE int box_at(int i) const {
            return box_offset + i * (BANDS * ROW_PITCH);
        }
    };

    template <typename Visit>
    DEVICE static void for_each_strip(const Corner &corner, Visit visit) {
        constexpr int PASSES = ceil_div(STRIPS * BANDS, THREADS);
        constexpr int UNROLLED = PASSES * STRIP_ROWS <= 16 ? PASSES : greater(1, 4 / STRIP_ROWS);
#pragma unroll UNROLLED
        for (int pass = 0; pass < PASSES; pass++) {
            const u32 index = pass * THREADS + threadIdx.x;
            if ((pass + 1) * THREADS <= STRIPS * BANDS || index < STRIPS * BANDS) {
                visit(Strip(corner, index));
            }
        }
    }

    // The box is full after wait_for_copies() and a barrier.
    DEVICE void start_filling(const Element *tensor, const Corner &corner) {
        for_each_strip(corner, [&](const Strip &strip) {
            if constexpr (WIDTH * sizeof(Element) >= 4) {
                copy_strip(tensor + strip.tensor_offset, strip);
            } else {
                load_strip(tensor + strip.tensor_offset, strip);
            }
        });
    }

  private:
    // Stepping the pointer instead of indexing it makes NVVM's time to compile exponential in the rows.
    DEVICE void copy_strip(const Element *from, const Strip &strip) {
#pragma unroll
        for (int i = 0; i < STRIP_ROWS; i++) {
            if (strip.in_box(i)) {
                copy_async<WIDTH * sizeof(Element)>(items + strip.box_at(i), from + i * strip.tensor_step, strip.in_tensor(i));
            }
        }
    }

    // For single 16-bit elements, which no asynchronous copy can move.
    DEVICE void load_strip(const Element *from, const Strip &strip) {
        Element values[STRIP_ROWS];
#pragma unroll
        for (int i = 0; i < STRIP_ROWS; i++) {
            values[i] = strip.in_box(i) && strip.in_tensor(i) ? from[i * strip.tensor_step] : Element{};
        }
#pragma unroll
        for (int i = 0; i < STRIP_ROWS; i++) {
            if (strip.in_box(i)) {
                put(items[strip.box_at(i)], values[i]);
            }
        }
    }

    template <typename T>
    DEVICE static void put(T &to, Element value) {
        if constexpr (same_type<T, Element>) {
            to = value;
        } else {
            to = to_float(value);
        }
    }
};

DEVICE void finish_filling() {
    commit_copies();
    wait_for_copies<0>();
    __syncthreads();
}
