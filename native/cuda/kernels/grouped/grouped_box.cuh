// A box of a tensor in shared memory, with zeros where it reaches past the tensor, so that the arithmetic
// needs no bounds and its addresses are constants. It keeps the tensor's order: NHWC in the tensor's type,
// moved up to 16 bytes at a time, and NCHW as floats, moved one at a time since rows may start anywhere.
#pragma once

#include "grouped_axis.cuh"
#include "ptx_grouped.cuh"

template <bool LAST>
struct Staging {
    using Type = Element;
};

template <>
struct Staging<false> {
    using Type = float;
};

using Staged = Staging<CHANNELS_LAST>::Type;

// Chooses into how many interleaved bands to cut each strip: enough to give all threads work, but few, since
// each band needs its addresses set up.
DEVICE constexpr int best_bands(int strips, int length) {
    int best = 1;
    int best_cost = 1 << 30;
    for (int bands = 1; bands <= lesser(length, THREADS); bands++) {
        // Setting up a band costs as much as ten steps. The cost counts both the work of all warps and that
        // of the busiest.
        const int warp_iterations =
            2 * ceil_div(strips * bands, 32) + NUM_WARPS * ceil_div(strips * bands, THREADS);
        const int cost = warp_iterations * (ceil_div(length, bands) + 10);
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
    // The pitch is an odd number of 16-byte vectors, which puts neighbouring channels in different banks.
    static constexpr int CHANNEL_PITCH = CHANNELS_LAST ? 1 : (ROWS * ROW_PITCH) | 4;

    Staged items[CHANNELS_LAST ? ROWS * ROW_PITCH : CHANNELS * CHANNEL_PITCH];

    DEVICE static constexpr int offset(int channel, int row, int column) {
        return channel * CHANNEL_PITCH + row * ROW_PITCH + column * COLUMN_PITCH;
    }

    // Threads move strips of WIDTH channels, down a column or along the only row, in steps of BANDS pixels.
    static constexpr int WIDTH =
        CHANNELS_LAST ? gcd(gcd(TENSOR_CHANNELS, CHANNELS), 16 / sizeof(Element)) : 1;
    static constexpr bool DOWNWARDS = ROWS > 1;
    static constexpr int LENGTH = DOWNWARDS ? ROWS : COLUMNS;
    static constexpr int STRIPS = CHANNELS / WIDTH * (DOWNWARDS ? COLUMNS : 1);
    static constexpr int BANDS = DOWNWARDS || CHANNELS_LAST ? best_bands(STRIPS, LENGTH)
                                                            : lesser(greater(THREADS / CHANNELS, 16), LENGTH);
    static constexpr int STEPS = ceil_div(LENGTH, BANDS);

    // A step costs an address, an addition and a comparison. A strip that is read follows the PAD_MODE.
    template <bool IS_READ>
    struct AnyStrip {
        static constexpr bool EXTENDS = IS_READ && !DOWNWARDS && PAD_MODE != PAD_ZEROS;
        static constexpr int STEP = BANDS * (DOWNWARDS ? LATTICE_H : LATTICE_W);
        int band, box_offset, channel;
        Index position, limit;
        i64 tensor_offset;
        Unsigned line_elements; // from one position to the next, in the tensor

        DEVICE AnyStrip(const Corner &corner, u32 index) {
            constexpr int LINE = DOWNWARDS ? COLUMNS : BANDS;
            const int minor = take_digit(index, CHANNELS_LAST ? CHANNELS / WIDTH : LINE);
            const int major = DOWNWARDS ? take_digit(index, CHANNELS_LAST ? LINE : CHANNELS) : index;
            const int box_channel = CHANNELS_LAST ? minor * WIDTH : major;
            const int box_column = CHANNELS_LAST ? major : minor;
            const int box_row = DOWNWARDS && BANDS > 1 ? index : 0;
            band = DOWNWARDS ? box_row : box_column;
            box_offset = offset(box_channel, box_row, box_column);
            channel = corner.channel + box_channel;

            const Index row = corner.row + box_row * LATTICE_H;
            const Index own_column = corner.column + box_column * LATTICE_W;
            const Index column = DOWNWARDS && IS_READ ? source_column(own_column, corner.width) : own_column;
            const bool exists = (TENSOR_CHANNELS % CHANNELS == 0 || channel < TENSOR_CHANNELS) &&
                                (DOWNWARDS ? inside(column, corner.width) : inside(row, corner.height));
            position = DOWNWARDS ? row : column;
            limit = !exists ? 0 : DOWNWARDS ? corner.height : corner.width;

            constexpr int PIXEL = CHANNELS_LAST ? TENSOR_CHANNELS : 1;
            const Index line = CHANNELS_LAST ? row : channel * corner.height + row;
            const i64 pixel = static_cast<i64>(line) * corner.width + column;
            tensor_offset = corner.image_offset + pixel * PIXEL + (CHANNELS_LAST ? channel : 0);
            line_elements = (DOWNWARDS ? corner.width : 1) * PIXEL;
        }

        DEVICE bool in_box(int i) const {
            return (i + 1) * BANDS <= LENGTH || band + i * BANDS < LENGTH;
        }

        DEVICE bool in_tensor(int i) const {
            return EXTENDS ? limit > 0 : inside(position + i * STEP, limit);
        }

        template <typename T>
        DEVICE T *tensor_at(T *tensor, int i, T *step_before) const {
            if (DOWNWARDS && i > 0) {
                return step_lines(step_before, line_elements, STEP);
            }
            const Index distance = EXTENDS ? source_column(position + i * STEP, limit) - position : i * STEP;
            return tensor + tensor_offset + static_cast<i64>(line_elements) * distance;
        }

        DEVICE int box_at(int i) const {
            return box_offset + i * (BANDS * (DOWNWARDS ? ROW_PITCH : COLUMN_PITCH));
        }
    };

    using Strip = AnyStrip<false>;

    template <bool IS_READ = false, typename Visit>
    DEVICE static void for_each_strip(const Corner &corner, Visit visit) {
        constexpr int PASSES = ceil_div(STRIPS * BANDS, THREADS);
        constexpr int UNROLLED = PASSES * STEPS <= 16 ? PASSES : greater(1, 4 / STEPS);
#pragma unroll UNROLLED
        for (int pass = 0; pass < PASSES; pass++) {
            const u32 index = pass * THREADS + threadIdx.x;
            if ((pass + 1) * THREADS <= STRIPS * BANDS || index < STRIPS * BANDS) {
                visit(AnyStrip<IS_READ>(corner, index));
            }
        }
    }

    // The box is full after finish_filling().
    DEVICE void start_filling(const Element *tensor, const Corner &corner) {
        for_each_strip<true>(corner, [&](const AnyStrip<true> &strip) {
            if constexpr (WIDTH * sizeof(Element) >= 4) {
                copy_strip(tensor, strip);
            } else {
                load_strip(tensor, strip);
            }
        });
    }

  private:
    DEVICE void copy_strip(const Element *tensor, const AnyStrip<true> &strip) {
        const Element *from = nullptr;
#pragma unroll
        for (int i = 0; i < STEPS; i++) {
            from = strip.tensor_at(tensor, i, from);
            if (strip.in_box(i)) {
                copy_async<WIDTH * sizeof(Element)>(items + strip.box_at(i), from, strip.in_tensor(i));
            }
        }
    }

    // For single 16-bit elements, which no asynchronous copy can move.
    template <typename Half>
    DEVICE void load_strip(const Half *tensor, const AnyStrip<true> &strip) {
        u16 bits[STEPS];
        const Half *from = nullptr;
#pragma unroll
        for (int i = 0; i < STEPS; i++) {
            from = strip.tensor_at(tensor, i, from);
            bits[i] = strip.in_box(i) && strip.in_tensor(i) ? from->bits : 0;
        }
#pragma unroll
        for (int i = 0; i < STEPS; i++) {
            if (!strip.in_box(i)) {
                break;
            }
            if constexpr (CHANNELS_LAST) {
                items[strip.box_at(i)] = Half{bits[i]};
            } else {
                items[strip.box_at(i)] = to_float(Half{bits[i]});
            }
        }
    }
};

// Waits for the boxes of the tile that is in use.
DEVICE void finish_filling() {
    wait_for_copies<NUM_STAGES - 1>();
    __syncthreads();
}

// Walks from `tile`, which is number `index`, in steps up to `end`. fill(tile, stage) starts filling a tile's
// boxes, and use(tile, stage) calls finish_filling() and works. With two stages, filling is a tile ahead.
template <typename Number, typename Find, typename Fill, typename Use>
DEVICE void for_each_tile(Tile tile, Number index, Number end, Number step, Find find, Fill fill, Use use) {
    static_assert(NUM_STAGES == 1 || NUM_STAGES == 2);
    Tile filled = tile;
    bool has_filled = false;
    for (u32 stage = 0; index < end || has_filled; stage ^= NUM_STAGES - 1) {
        if (NUM_STAGES == 1 || index < end) {
            fill(tile, stage);
        }
        commit_copies();
        if (NUM_STAGES == 1 || has_filled) {
            use(NUM_STAGES == 1 ? tile : filled, stage ^ (NUM_STAGES - 1));
            __syncthreads();
        }
        filled = tile;
        has_filled = NUM_STAGES == 2 && index < end;
        index += step;
        if (index < end) {
            tile = find(index);
        }
    }
}
