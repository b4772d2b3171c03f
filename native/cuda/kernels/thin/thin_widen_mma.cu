// From few channels to many, on tensor cores: 16-bit types, at its best in NHWC. Not for transposed strides.
// See thin_widen.cuh.
//
// The rows of A are 16 neighbouring pixels, and its columns all the taps of all source channels, so that 3
// channels by 7 by 7 fill 147 of 160. Lanes gather A from the input tile element by element, through a table
// of the taps' offsets, which costs little beside the CHANNEL_BLOCK channels that each element feeds. The
// columns of B are ordered so that a lane ends with up to 8 neighbouring channels, which it stores straight
// from registers.
//
// Parameters: WARP_ROWS, the rows that a warp sums at once; it divides ROWS.
#include "ptx_mma.cuh"
#include "thin_input_tile.cuh"
#include "thin_widen.cuh"

using Source = InputTile<Element, SOURCE_CHANNELS>;

constexpr int STEPS = ceil_div(Source::TAPS, 16);
constexpr int TILES = CHANNEL_BLOCK / 8;
constexpr int RUN = gcd(CHANNEL_BLOCK / 4, 8); // the neighbouring channels of a lane
constexpr int COLUMN_WARPS = COLUMNS / 16;

static_assert(CHANNEL_BLOCK % 8 == 0 && NUM_WARPS % COLUMN_WARPS == 0 && ROWS % WARP_ROWS == 0,
              "see widen.c");

// The four lanes of a row take neighbouring taps, which mostly share a word of the input tile or lie beside
// it.
DEVICE int tap_of(int step, int lane, int element) {
    return step * 16 + element * 4 + lane % 4;
}

DEVICE int channel_of(int tile, int column) {
    return tile / (RUN / 2) * 4 * RUN + column / 2 * RUN + tile % (RUN / 2) * 2 + column % 2;
}

struct Weights {
    Vector<u32, 2> fragments[HELD_BLOCKS][STEPS][TILES][32];
    Vector<int, 4> offsets[STEPS][4];

    DEVICE void fill(const Element *filter, int slab) {
        const int lane = threadIdx.x % 32;
#pragma unroll 1
        for (int i = threadIdx.x / 32; i < HELD_BLOCKS * STEPS; i += NUM_WARPS) {
            fill_step(fragments[i / STEPS][i % STEPS], filter,
                      slab * SLAB_CHANNELS + i / STEPS * CHANNEL_BLOCK, i % STEPS, lane);
        }
        for (int i = threadIdx.x; i < STEPS * 16; i += THREADS) {
            const Tap tap = Tap::numbered(lesser(tap_of(i / 16, i / 4, i % 4), Source::TAPS - 1));
            offsets[i / 16][i / 4 % 4].items[i % 4] =
                Source::tap_offset(tap.channel, tap.down, tap.across) * static_cast<int>(sizeof(Element));
        }
    }

  private:
    DEVICE static void fill_step(Vector<u32, 2> (&to)[TILES][32], const Element *filter, int first_channel,
                                 int step, int lane) {
        Element values[TILES][4];
#pragma unroll
        for (int i = 0; i < TILES * 4; i++) {
            const int tap = tap_of(step, lane, i % 4);
            const int channel = first_channel + channel_of(i / 4, lane / 4);
            const bool present = tap < Source::TAPS && is_target_channel(channel);
            values[i / 4][i % 4] = read_if(present, filter + Tap::numbered(tap).weight(channel));
        }
#pragma unroll
        for (int tile = 0; tile < TILES; tile++) {
            to[tile][lane] = {
                {pair(values[tile][0], values[tile][1]), pair(values[tile][2], values[tile][3])}};
        }
    }
};

struct Shared {
    Weights weights;
    Source input_tile;
};
static_assert(sizeof(Shared) <= SHARED_BYTES, "see widen.c");

// In the last step, taps past the filter's are zeros on both sides, since 0 times infinity is not 0.
template <bool LAST>
DEVICE void multiply_step(float (&sums)[WARP_ROWS][TILES][4], const Weights &weights, const Element *window,
                          int block, int step) {
    const int lane = threadIdx.x % 32;
    const Vector<int, 4> offsets = weights.offsets[step][lane % 4];
    const auto at = [&](int element, int row, int column) {
        const u8 *tap = reinterpret_cast<const u8 *>(window) + offsets.items[element];
        const bool present = !LAST || tap_of(STEPS - 1, lane, element) < Source::TAPS;
        return read_if(present, reinterpret_cast<const Element *>(tap) + Source::cell_offset(row, column));
    };
    u32 a[WARP_ROWS][4];
#pragma unroll
    for (int i = 0; i < WARP_ROWS * 4; i++) {
        const int element = i % 4 / 2 * 2;
        a[i / 4][i % 4] = pair(at(element, i / 4, i % 2 * 8), at(element + 1, i / 4, i % 2 * 8));
    }
#pragma unroll
    for (int tile = 0; tile < TILES; tile++) {
        const Vector<u32, 2> b = weights.fragments[block][step][tile][lane];
#pragma unroll
        for (int i = 0; i < WARP_ROWS; i++) {
            multiply_add(sums[i][tile], a[i], b.items, Element{});
        }
    }
}

// `half` picks the lane's first pixel or its second.
DEVICE void finish_pixel(const Epilogue &epilogue, const Shape<TARGET_CHANNELS> &shape,
                         const float (&sums)[TILES][4], int half, const Cell &cell, int row,
                         int first_channel) {
    if (!cell.real || cell.column >= shape.columns || cell.row + row >= shape.rows) {
        return;
    }
    const i64 offset = shape.offset(cell.image, 0, cell.row + row, cell.column);
#pragma unroll
    for (int first = 0; first < TILES; first += RUN / 2) {
        float run[RUN];
#pragma unroll
        for (int i = 0; i < RUN; i++) {
            run[i] = sums[first + i / 2][half * 2 + i % 2];
        }
        finish_channels(epilogue, shape, run, offset, first_channel + channel_of(first, threadIdx.x % 4 * 2));
    }
}

KERNEL(THREADS, RESIDENT) thin_widen_mma(const Launch launch) {
    const Arguments arguments(launch);
    Shared &shared = dynamic_shared<Shared>();
    const HaloSequence sequence((ConvSizes<Index>(arguments)));
    const Epilogue epilogue(arguments);
    const Element *source = arguments.a();
    const int warp = threadIdx.x / 32;
    const int column = warp % COLUMN_WARPS * 16 + threadIdx.x % 32 / 4;
    for_each_tile(
        arguments, shared.weights, arguments.b(), ceil_div(sequence.length, COLUMNS),
        [&](int slab, i64 piece) {
            const HaloSequence::Origin origin = sequence.origin(piece * COLUMNS);
            shared.input_tile.fill(source, sequence, origin, 0);
            __syncthreads();
            const Cell cells[2] = {sequence.cell(origin, column), sequence.cell(origin, column + 8)};
#pragma unroll 1
            for (int job = warp / COLUMN_WARPS; job < ROWS / WARP_ROWS * HELD_BLOCKS;
                 job += NUM_WARPS / COLUMN_WARPS) {
                const int block = job % HELD_BLOCKS;
                const int row = job / HELD_BLOCKS * WARP_ROWS;
                const Element *window = &shared.input_tile.values[Source::cell_offset(row, column)];
                float sums[WARP_ROWS][TILES][4] = {};
#pragma unroll 2
                for (int step = 0; step < STEPS - 1; step++) {
                    multiply_step<false>(sums, shared.weights, window, block, step);
                }
                multiply_step<true>(sums, shared.weights, window, block, STEPS - 1);
#pragma unroll
                for (int i = 0; i < WARP_ROWS * 2; i++) {
                    finish_pixel(epilogue, sequence.target, sums[i / 2], i % 2, cells[i % 2], row + i / 2,
                                 slab * SLAB_CHANNELS + block * CHANNEL_BLOCK);
                }
            }
            __syncthreads();
        });
}
