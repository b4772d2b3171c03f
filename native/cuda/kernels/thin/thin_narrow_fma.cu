// From many channels to few, by FMA: any type and layout, at its best in f32 NCHW. See thin_narrow.cuh.
//
// A thread owns one source column. A warp's loads are whole lines whatever the width, each value feeds up to
// SUMS * Down::MAX_TAPS products, and each weight, broadcast from shared memory, feeds ROWS. Loads run one
// step ahead of the products, and the loop over channels has no barrier. With NUM_STAGES 2 the registers are
// double-buffered; with 1, a step's values are copied aside before the next step's loads start.
//
// Parameters: DEPTH, the channels of a step, and VECTOR, those of one load. Both divide the source's.
#include "thin_narrow.cuh"

static_assert(COLUMNS * SLICES == THREADS && SOURCE_CHANNELS % (DEPTH * SLICES) == 0, "see narrow.c");
static_assert(!CHUNKED || HELD_CHANNELS % (DEPTH * SLICES * NUM_STAGES) == 0,
              "weights change between iterations of the loop");

constexpr int STEPS = SOURCE_CHANNELS / (DEPTH * SLICES);
static_assert(STEPS % NUM_STAGES == 0, "see narrow.c");
constexpr int PADDED_SUMS = round_up(SUMS, 4);

// The first of the thread's channels in a step.
DEVICE int channel_of(int step) {
    return (step * SLICES + (SLICES == 1 ? 0 : threadIdx.x / COLUMNS)) * DEPTH;
}

// The weights of one phase. A thread keeps its filter tap and runs through the channels, which makes filling
// cheap enough to launch a block for each tile. That balances the multiprocessors' work.
struct Weights {
    alignas(16) float values[HELD_CHANNELS][Down::MAX_TAPS][PADDED_SUMS];

    DEVICE void fill(const NarrowLayer &layer, int phase_index, int first_channel) {
        constexpr int PLACES = Down::MAX_TAPS * SUMS;
        constexpr int LANES = lesser(greater(THREADS / PLACES, 1), HELD_CHANNELS);
        const Phase phase = Down::phase(phase_index);
        const int channels = lesser(SOURCE_CHANNELS - first_channel, HELD_CHANNELS);
#pragma unroll 1
        for (int i = threadIdx.x; i < PLACES * LANES; i += THREADS) {
            const int sum = i % SUMS;
            const int j = i / SUMS % Down::MAX_TAPS;
            const Element *from = layer.weight(phase, j, first_channel, sum);
#pragma unroll 8
            for (int channel = i / PLACES; channel < channels; channel += LANES) {
                bring_if(j < phase.count, &values[channel][j][sum], from + weight_offset(channel, 0, 0, 0));
            }
        }
    }
};

// VECTOR channels as they come from memory. Converting them at once would mean waiting for them.
struct Raw {
    static constexpr int BYTES = VECTOR * sizeof(Element);

    Vector<u32, ceil_div(BYTES, 4)> words;

    DEVICE void read(const Element *from) {
        if constexpr (BYTES == 2) {
            words.items[0] = *reinterpret_cast<const u16 *>(from);
        } else {
            words = *reinterpret_cast<const decltype(words) *>(from);
        }
    }

    DEVICE float value(int index) const {
        if constexpr (same_type<Element, float>) {
            return __uint_as_float(words.items[index]);
        } else {
            return half_to_float(words.items[index / 2] >> index % 2 * 16);
        }
    }
};

struct Shared {
    Weights weights;
    Partials partials;
};
static_assert(sizeof(Shared) <= SHARED_BYTES, "see narrow.c");

struct Step {
    Raw values[Window::SLOTS][DEPTH / VECTOR] = {}; // slots outside the source stay 0

    DEVICE void load(const SourceColumn &column, const Shape<SOURCE_CHANNELS> &shape, int step) {
#pragma unroll
        for (int i = 0; i < DEPTH / VECTOR; i++) {
            const Element *top = shape.channel(column.top, channel_of(step) + i * VECTOR);
#pragma unroll
            for (int slot = 0; slot < Window::SLOTS; slot++) {
                const Element *from = shape.below(top, Window::row(slot));
                if (column.has(slot)) {
                    values[slot][i].read(from);
                }
            }
        }
    }

    DEVICE void multiply(float (&sums)[ROWS][SUMS], const Weights &weights, const NarrowTile &tile,
                         int step) const {
        const int first = CHUNKED ? channel_of(step) % HELD_CHANNELS : channel_of(step);
#pragma unroll
        for (int j = 0; j < Down::MAX_TAPS; j++) {
            if (Down::has_tap(tile.phase, j)) {
#pragma unroll
                for (int channel = 0; channel < DEPTH; channel++) {
                    multiply_tap(sums, weights.values[first + channel][j], j, channel);
                }
            }
        }
    }

  private:
    DEVICE void multiply_tap(float (&sums)[ROWS][SUMS], const float *weights, int j, int channel) const {
#pragma unroll
        for (int first = 0; first < SUMS; first += 4) {
            float four[4];
            load_floats(four, weights + first);
#pragma unroll
            for (int i = 0; i < ROWS; i++) {
                const float value = values[Window::slot(i, j)][channel / VECTOR].value(channel % VECTOR);
#pragma unroll
                for (int sum = first; sum < lesser(first + 4, SUMS); sum++) {
                    sums[i][sum] += value * four[sum - first];
                }
            }
        }
    }
};

// The last step is loaded twice rather than guarded by a branch, behind which the compiler would delay the
// loads until their use.
DEVICE void sum_column(float (&sums)[ROWS][SUMS], Weights &weights, HeldWeights<1> &held,
                       const NarrowLayer &layer, const NarrowTile &tile) {
    const Shape<SOURCE_CHANNELS> &shape = layer.sequence.source;
    const SourceColumn column = layer.source_column(tile, threadIdx.x % COLUMNS);
    Step steps[NUM_STAGES];
    steps[0].load(column, shape, 0);
    held.need(weights, layer, tile.phase_index, 0);
#pragma unroll 1
    for (int first = 0; first < STEPS; first += NUM_STAGES) {
        if (CHUNKED) {
            held.need(weights, layer, tile.phase_index, first * DEPTH * SLICES);
        }
#pragma unroll
        for (int stage = 0; stage < NUM_STAGES; stage++) {
            const Step now = steps[stage];
            if (STEPS > 1) {
                steps[(stage + 1) % NUM_STAGES].load(column, shape, lesser(first + stage + 1, STEPS - 1));
            }
            now.multiply(sums, weights, tile, first + stage);
        }
    }
}

KERNEL(THREADS, RESIDENT) thin_narrow_fma(const Launch launch) {
    const Arguments arguments(launch);
    Shared &shared = dynamic_shared<Shared>();
    const NarrowLayer layer(arguments);
    HeldWeights<1> held(shared.weights, layer, arguments.block % Down::PHASES);
    for (i64 index = arguments.block; index < layer.tiles(); index += arguments.blocks) {
        const NarrowTile tile = layer.tile(index, true);
        float sums[ROWS][SUMS] = {};
        sum_column(sums, shared.weights, held, layer, tile);
#pragma unroll
        for (int first_row = 0; first_row < ROWS; first_row += JOIN_ROWS) {
            __syncthreads();
#pragma unroll
            for (int i = 0; i < lesser(JOIN_ROWS, ROWS - first_row) * SUMS; i++) {
                shared.partials[i / SUMS][i % SUMS][threadIdx.x] = sums[first_row + i / SUMS][i % SUMS];
            }
            __syncthreads();
            layer.join(shared.partials, tile, first_row);
        }
    }
}
