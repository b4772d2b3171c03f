// From many channels to few, on tensor cores: 16-bit types, at its best in NHWC. See thin_narrow.cuh.
//
// A warp owns 16 source columns, the rows of its matrix A. The columns of B are the SUMS pairs of a filter
// column and a target channel, so that 3 channels do not leave most of the tensor core idle. The terms of a
// sum may come in any order, so a lane takes 8 neighbouring channels, one 16-byte load, as its share of two
// products, and the source never passes through shared memory.
//
// Parameters:
//   VECTOR       the channels of one load: 8 or 1
//   HELD_PHASES  the row phases whose weights are in shared memory at once: all of them, or 1
#include "ptx_mma.cuh"
#include "thin_narrow.cuh"

constexpr int DEPTH = 32; // the channels of a step
constexpr int STEPS = ceil_div(SOURCE_CHANNELS, DEPTH *SLICES);
constexpr int HELD_STEPS = HELD_CHANNELS / DEPTH;
constexpr int SUM_TILES = ceil_div(SUMS, 8);

static_assert(COLUMNS * SLICES == NUM_WARPS * 16 && HELD_CHANNELS % (DEPTH * SLICES) == 0, "see narrow.c");

using Eight = Vector<u32, 4>; // channels

template <typename Get>
DEVICE Eight gather_eight(Get get) {
    Eight eight;
#pragma unroll
    for (int i = 0; i < 4; i++) {
        eight.items[i] = get(2 * i).bits | static_cast<u32>(get(2 * i + 1).bits) << 16;
    }
    return eight;
}

struct Weights {
    Eight fragments[HELD_PHASES][HELD_STEPS][Down::MAX_TAPS][SUM_TILES][32];

    DEVICE void fill(const NarrowLayer &layer, int first_phase, int first_channel) {
        const int lane = threadIdx.x % 32;
#pragma unroll 2
        for (u32 i = threadIdx.x / 32; i < HELD_PHASES * HELD_STEPS * Down::MAX_TAPS * SUM_TILES;
             i += NUM_WARPS) {
            const int tile = i % SUM_TILES;
            const int j = i / SUM_TILES % Down::MAX_TAPS;
            const int step = i / (SUM_TILES * Down::MAX_TAPS) % HELD_STEPS;
            const int held = i / (SUM_TILES * Down::MAX_TAPS * HELD_STEPS);
            const Phase phase = Down::phase(first_phase + held);
            const int sum = tile * 8 + lane / 4;
            const int channel = first_channel + step * DEPTH + lane % 4 * 8;
            fragments[held][step][j][tile][lane] = gather_eight([&](int next) {
                const bool present =
                    j < phase.count && sum < SUMS &&
                    (SOURCE_CHANNELS % HELD_CHANNELS == 0 || channel + next < SOURCE_CHANNELS);
                return read_if(present, layer.weight(phase, j, channel, sum) + weight_offset(next, 0, 0, 0));
            });
        }
    }
};

struct Shared {
    Weights weights;
    Partials partials;
};
static_assert(sizeof(Shared) <= SHARED_BYTES, "see narrow.c");

DEVICE void load_column(Eight (&to)[Window::SLOTS], const NarrowLayer &layer, SourceColumn column,
                        int channel) {
    const Shape<SOURCE_CHANNELS> &shape = layer.sequence.source;
    column.keep_if(SOURCE_CHANNELS % (DEPTH * SLICES) == 0 || channel < SOURCE_CHANNELS);
    const Element *top = shape.channel(column.top, channel);
#pragma unroll
    for (int slot = 0; slot < Window::SLOTS; slot++) {
        const Element *from = shape.below(top, Window::row(slot));
        if constexpr (VECTOR == 8) {
            // An mma fragment interleaves the words of two loads. Selecting each word puts it in its final
            // register once. After a predicated load, ptxas would instead move it again for every product.
            const Eight loaded = *reinterpret_cast<const Eight *>(column.has(slot) ? from : layer.filter);
#pragma unroll
            for (int i = 0; i < 4; i++) {
                to[slot].items[i] = column.has(slot) ? loaded.items[i] : 0;
            }
        } else {
            to[slot] = gather_eight([&](int next) {
                const bool present =
                    column.has(slot) && (SOURCE_CHANNELS % 8 == 0 || channel + next < SOURCE_CHANNELS);
                return read_if(present, shape.channel(from, next));
            });
        }
    }
}

// `near` and `far` are the lane's two columns, 8 apart.
DEVICE void multiply_tap(float (&sums)[ROWS][SUM_TILES][4], const Eight (&near)[Window::SLOTS],
                         const Eight (&far)[Window::SLOTS], const Eight (&weights)[SUM_TILES][32], int j) {
#pragma unroll
    for (int tile = 0; tile < SUM_TILES; tile++) {
        const Eight eight = weights[tile][threadIdx.x % 32];
#pragma unroll
        for (int word = 0; word < 4; word += 2) {
            const u32 b[2] = {eight.items[word], eight.items[word + 1]};
#pragma unroll
            for (int i = 0; i < ROWS; i++) {
                const int slot = Window::slot(i, j);
                const u32 a[4] = {near[slot].items[word], far[slot].items[word], near[slot].items[word + 1],
                                  far[slot].items[word + 1]};
                multiply_add(sums[i][tile], a, b, Element{});
            }
        }
    }
}

DEVICE void put_row(float (&partials)[SUMS][JOIN_PITCH], const float (&sums)[SUM_TILES][4], int column) {
#pragma unroll
    for (int i = 0; i < SUM_TILES * 4; i++) {
        const int sum = i / 4 * 8 + threadIdx.x % 4 * 2 + i % 2;
        if (sum < SUMS) {
            partials[sum][column + i % 4 / 2 * 8] = sums[i / 4][i % 4];
        }
    }
}

KERNEL(THREADS, RESIDENT) thin_narrow_mma(const Launch launch) {
    const Arguments arguments(launch);
    Shared &shared = dynamic_shared<Shared>();
    const NarrowLayer layer(arguments);
    const int place = threadIdx.x / 32 * 16 + threadIdx.x % 32 / 4;
    const int column = place % COLUMNS;
    const int slice = SLICES == 1 ? 0 : place / COLUMNS;
    HeldWeights<HELD_PHASES> held(shared.weights, layer, 0);
    for (i64 index = arguments.block; index < layer.tiles(); index += arguments.blocks) {
        const NarrowTile tile = layer.tile(index, HELD_PHASES == Down::PHASES);
        const SourceColumn near_column = layer.source_column(tile, column);
        const SourceColumn far_column = layer.source_column(tile, column + 8);
        float sums[ROWS][SUM_TILES][4] = {};
        held.need(shared.weights, layer, tile.phase_index, 0);
#pragma unroll NUM_STAGES
        for (int iteration = 0; iteration < STEPS; iteration++) {
            const int step = iteration * SLICES + slice;
            Eight near[Window::SLOTS], far[Window::SLOTS];
            load_column(near, layer, near_column, step * DEPTH + threadIdx.x % 4 * 8);
            load_column(far, layer, far_column, step * DEPTH + threadIdx.x % 4 * 8);
            if (CHUNKED) {
                held.need(shared.weights, layer, tile.phase_index, iteration * DEPTH * SLICES);
            }
            const auto &weights = shared.weights.fragments[tile.phase_index % HELD_PHASES][step % HELD_STEPS];
#pragma unroll
            for (int j = 0; j < Down::MAX_TAPS; j++) {
                if (Down::has_tap(tile.phase, j)) {
                    multiply_tap(sums, near, far, weights[j], j);
                }
            }
        }
#pragma unroll
        for (int first_row = 0; first_row < ROWS; first_row += JOIN_ROWS) {
            __syncthreads();
#pragma unroll
            for (int i = 0; i < lesser(JOIN_ROWS, ROWS - first_row); i++) {
                put_row(shared.partials[i], sums[first_row + i], place);
            }
            __syncthreads();
            layer.join(shared.partials, tile, first_row);
        }
    }
}
