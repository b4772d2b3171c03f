// One view of all three passes: a `source` tensor is read through the filter's window, once for each pixel of
// a `target` tensor. The source is x and the target y, or the other way round if TRANSPOSED.
//
// Every thin family has these parameters:
//   TRANSPOSED  see above
//   STACKED     the layer is 1-D, and its images are taken as the rows of one image
//   ROWS        the height of a strip, in cells
//   COLUMNS     the cells of the strip sequence that a block holds at once
//   RESIDENT    the blocks that must fit on a multiprocessor
#pragma once

#include "conv.cuh"
#include "divider.cuh"
#include "ptx_thin.cuh"

constexpr int THREADS = NUM_WARPS * 32;
constexpr int SOURCE_CHANNELS = TRANSPOSED ? K : C;
constexpr int TARGET_CHANNELS = TRANSPOSED ? C : K;

DEVICE constexpr int weight_offset(int source_channel, int target_channel, int r, int s) {
    return static_cast<int>(TRANSPOSED ? filter_offset(source_channel, target_channel, r, s)
                                       : filter_offset(target_channel, source_channel, r, s));
}

// The 16-bit element in the low half of a word.
DEVICE float half_to_float(u32 word) {
    const u16 bits = static_cast<u16>(word);
    return same_type<Element, f16> ? to_float(f16{bits}) : to_float(bf16{bits});
}

// Brings an element to shared memory as a float. A copy of a float is left for the caller to commit and
// await.
DEVICE void bring_if(bool present, float *to, const Element *from) {
    if constexpr (same_type<Element, float>) {
        copy_async<4>(to, from, present);
    } else {
        *to = to_float(read_if(present, from));
    }
}

DEVICE void await_block_copies() {
    commit_copies();
    wait_for_copies<0>();
    __syncthreads();
}

DEVICE constexpr int inverse_modulo(int value, int modulus) {
    int inverse = 0;
    while (inverse * value % modulus != 1 % modulus) {
        inverse++;
    }
    return inverse;
}

// The taps that reach one phase. Number j of them is filter tap `tap + j * TAP_STEP`, and for cell i it reads
// the source at i * STEP + first + j * GAP.
struct Phase {
    int first, tap, count;
};

// Along an axis the target is cut into cells of PHASES pixels. All cells are alike: only a pixel's phase, its
// place in the cell, decides which taps reach it. So a transposed stride multiplies no zeros.
template <int TAPS, int STRIDE, int DILATION, int PAD>
struct Axis {
    static constexpr int COMMON = gcd(STRIDE, DILATION);
    static constexpr int PHASES = TRANSPOSED ? STRIDE : 1;
    static constexpr int STEP = TRANSPOSED ? 1 : STRIDE;
    static constexpr int GAP = TRANSPOSED ? DILATION / COMMON : DILATION;
    static constexpr int PERIOD = TRANSPOSED ? STRIDE / COMMON : 1;
    static constexpr int TAP_STEP = TRANSPOSED ? -PERIOD : 1;
    static constexpr int MAX_TAPS = ceil_div(TAPS, PERIOD);
    static constexpr int MIN_TAPS = TRANSPOSED && COMMON > 1 ? 0 : TAPS / PERIOD;
    static constexpr int INVERSE = inverse_modulo(GAP % PERIOD, PERIOD);

    // The lowest and the highest source pixel that cell 0 reads, and how many further cells that spans.
    static constexpr int FIRST = TRANSPOSED ? -floor_div((TAPS - 1) * DILATION - PAD, STRIDE) : -PAD;
    static constexpr int LAST = TRANSPOSED ? -floor_div(-PAD, STRIDE) : (TAPS - 1) * DILATION - PAD;
    static constexpr int HALO = (LAST - FIRST) / STEP;

    DEVICE static constexpr Phase phase(int index) {
        if (PHASES == 1) {
            return {FIRST, TRANSPOSED ? TAPS - 1 : 0, TAPS};
        }
        const int lowest = floor_mod((index + PAD) / COMMON, PERIOD) * INVERSE % PERIOD;
        if ((index + PAD) % COMMON != 0 || lowest >= TAPS) {
            return {FIRST, 0, 0};
        }
        const int count = (TAPS - 1 - lowest) / PERIOD + 1;
        const int tap = lowest + (count - 1) * PERIOD;
        return {(index + PAD - tap * DILATION) / STRIDE, tap, count};
    }

    // With j known at compile time, most calls cost nothing.
    DEVICE static bool has_tap(const Phase &phase, int j) {
        return j < MIN_TAPS || j < phase.count;
    }
};

using Down = Axis<R, STACKED ? 1 : STRIDE_H, DILATION_H, PAD_TOP>;
using Across = Axis<S, STRIDE_W, DILATION_W, PAD_LEFT>;

// The source rows that one phase of a strip reads, each in a slot. Where a stride or a dilation leaves many
// rows unread, each pair of a cell and a tap has a slot of its own.
struct Window {
    static constexpr int SPAN = (ROWS - 1) * Down::STEP + (Down::MAX_TAPS - 1) * Down::GAP + 1;
    static constexpr bool DENSE = SPAN <= ROWS * Down::MAX_TAPS;
    static constexpr int SLOTS = DENSE ? SPAN : ROWS * Down::MAX_TAPS;

    DEVICE static constexpr int slot(int cell, int tap) {
        return DENSE ? cell * Down::STEP + tap * Down::GAP : cell * Down::MAX_TAPS + tap;
    }

    DEVICE static constexpr int row(int slot) {
        return DENSE ? slot : slot / Down::MAX_TAPS * Down::STEP + slot % Down::MAX_TAPS * Down::GAP;
    }
};

// The shape of a tensor.
template <int CHANNELS>
struct Shape {
    Index rows, columns;
    Index row_stride, channel_stride, image_stride;

    DEVICE Shape(Index images, Index height, Index width)
        : rows(STACKED ? images : height), columns(width),
          row_stride(STACKED || CHANNELS_LAST ? width * CHANNELS : width),
          channel_stride(CHANNELS_LAST ? 1 : height * width), image_stride(height * width * CHANNELS) {
    }

    DEVICE i64 offset(Index image, int plane, Index row, Index column) const {
        return static_cast<i64>(STACKED ? 0 : image) * image_stride + static_cast<i64>(row) * row_stride +
               static_cast<i64>(plane) * channel_stride +
               static_cast<i64>(column) * (CHANNELS_LAST ? CHANNELS : 1);
    }

    // How far `row_count` rows and `channel_count` channels lead.
    DEVICE i64 distance(int channel_count, int row_count) const {
        return offset(0, channel_count, row_count, 0);
    }

    // `count` must be known at compile time, once loops are unrolled.
    DEVICE const Element *below(const Element *from, int count) const {
        return count == 0 ? from : step_bytes(from, row_stride, count * static_cast<int>(sizeof(Element)));
    }

    DEVICE const Element *channel(const Element *from, int count) const {
        return CHANNELS_LAST ? from + count
                             : step_bytes(from, channel_stride, count * static_cast<int>(sizeof(Element)));
    }
};

// A column of a strip. Its row and column count cells; `real` is false past the strip sequence's end.
struct Cell {
    Index image, row, column;
    bool real;
};

// The target is cut into strips of ROWS cells, and the strips of all images are laid end to end, HALO spare
// cells after each. Tiles are pieces of this strip sequence, so no width leaves threads idle, and the source
// of the cell at position i is always at the positions from i to i + HALO.
template <int HALO>
struct StripSequence {
    struct Origin {
        Unsigned strip, column;
    };

    Shape<SOURCE_CHANNELS> source;
    Shape<TARGET_CHANNELS> target;
    Index images;
    Divider width, strips;
    i64 length;

    DEVICE explicit StripSequence(const ConvSizes<Index> &sizes)
        : source(sizes.n, TRANSPOSED ? sizes.p : sizes.h, TRANSPOSED ? sizes.q : sizes.w),
          target(sizes.n, TRANSPOSED ? sizes.h : sizes.p, TRANSPOSED ? sizes.w : sizes.q),
          images(STACKED ? 1 : sizes.n), width(ceil_div(target.columns, Across::PHASES) + HALO),
          strips(ceil_div(target.rows, Down::PHASES * ROWS)),
          length(target.rows > 0 && target.columns > 0
                     ? static_cast<i64>(images * strips.divisor) * width.divisor
                     : 0) {
    }

    DEVICE Origin origin(i64 position) const {
        const Unsigned low = static_cast<Unsigned>(position);
        const Unsigned strip = LONG_INDICES || position >> 32 == 0
                                   ? width.quotient(low)
                                   : static_cast<Unsigned>(position / width.divisor);
        return {strip, low - strip * width.divisor};
    }

    DEVICE Cell cell(const Origin &origin, int distance) const {
        const Unsigned column = origin.column + distance;
        const Unsigned wraps = width.quotient(column);
        const Unsigned strip = origin.strip + wraps;
        const Unsigned image = strips.quotient(strip);
        return {static_cast<Index>(image), static_cast<Index>(strip - image * strips.divisor) * ROWS,
                static_cast<Index>(column - wraps * width.divisor), image < static_cast<Unsigned>(images)};
    }
};

// The part of one source column that a strip reads.
struct SourceColumn {
    static_assert(Window::SLOTS <= 64, "a slot needs a bit");

    const Element *top; // channel 0 of slot 0, which may lie outside the tensor
    u64 present;        // a bit for each slot that lies inside

    DEVICE SourceColumn(const Element *data, const Shape<SOURCE_CHANNELS> &shape, const Cell &cell,
                        int first_row, Index column)
        : top(data + shape.offset(cell.image, 0, cell.row * Down::STEP + first_row, column)), present(0) {
        const Index row = cell.row * Down::STEP + first_row;
        if constexpr (Window::DENSE && Window::SLOTS < 64) {
            const Index begin = lesser(greater(-row, 0), Window::SLOTS + 0);
            const Index end = lesser(greater(shape.rows - row, 0), Window::SLOTS + 0);
            present = ((1ull << end) - 1) & ~((1ull << begin) - 1);
        } else {
#pragma unroll
            for (int slot = 0; slot < Window::SLOTS; slot++) {
                present |= static_cast<u64>(inside(row + Window::row(slot), shape.rows)) << slot;
            }
        }
        keep_if(cell.real && inside(column, shape.columns));
    }

    DEVICE void keep_if(bool condition) {
        present = condition ? present : 0;
    }

    DEVICE bool has(int slot) const {
        return (static_cast<u32>(present >> (slot & 32)) & 1u << (slot & 31)) != 0;
    }
};
