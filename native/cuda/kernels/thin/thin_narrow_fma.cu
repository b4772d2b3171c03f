// From many channels to few, by FMA: any type and layout, at its best in f32 NCHW. See thin_narrow.cuh.
//
// A thread owns one source column. A warp's loads are whole lines whatever the width, each value feeds up to
// SUMS * Down::MAX_TAPS products, and each weight, broadcast from shared memory, feeds ROWS. Loads run
// NUM_STAGES - 1 steps ahead of the products, and the loop over channels has no barrier.
//
// Parameters: DEPTH, the channels of a step, and VECTOR, those of one load. Both divide the source's.
#include "thin_narrow.cuh"

static_assert(COLUMNS == THREADS && SOURCE_CHANNELS % DEPTH == 0 &&
                      HELD_CHANNELS % (DEPTH * NUM_STAGES) == 0 ||
                  HELD_CHANNELS == SOURCE_CHANNELS,
              "see narrow.c");

constexpr int STEPS = SOURCE_CHANNELS / DEPTH;
constexpr int PADDED_SUMS = round_up(SUMS, 4);

struct Weights {
    alignas(16) float values[HELD_PHASES][HELD_CHANNELS][Down::MAX_TAPS][PADDED_SUMS];

    DEVICE void fill(const NarrowLayer &layer, int first_phase, int first_channel) {
#pragma unroll 8
        for (int i = threadIdx.x; i < HELD_PHASES * HELD_CHANNELS * Down::MAX_TAPS * PADDED_SUMS;
             i += THREADS) {
            const int sum = i % PADDED_SUMS;
            const int j = i / PADDED_SUMS % Down::MAX_TAPS;
            const int channel = i / (PADDED_SUMS * Down::MAX_TAPS) % HELD_CHANNELS;
            const int phase = i / (PADDED_SUMS * Down::MAX_TAPS * HELD_CHANNELS);
            values[phase][channel][j][sum] =
                to_float(layer.weight(first_phase + phase, j, first_channel + channel, sum));
        }
    }
};

// VECTOR channels as they come from memory. Converting them at once would mean waiting for them.
struct Raw {
    static constexpr int BYTES = VECTOR * sizeof(Element);

    Vector<u32, ceil_div(BYTES, 4)> words;

    DEVICE void read_if(bool present, const Element *from) {
        if constexpr (BYTES == 2) {
            words.items[0] = present ? *reinterpret_cast<const u16 *>(from) : 0;
        } else {
            words = {};
            if (present) {
                words = *reinterpret_cast<const decltype(words) *>(from);
            }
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
    union {
        Partials partials;
        alignas(
            16) Raw ring[RING ? NUM_STAGES : 1][RING ? Window::SLOTS : 1][DEPTH / VECTOR][RING ? THREADS : 1];
    };
};
static_assert(sizeof(Shared) <= SHARED_BYTES, "see narrow.c");

struct Step {
    Raw values[Window::SLOTS][DEPTH / VECTOR];

    DEVICE void load(const SourceColumn &column, const Shape<SOURCE_CHANNELS> &shape, int step) {
        const Element *top = shape.channel(column.top, step * DEPTH);
#pragma unroll
        for (int slot = 0; slot < Window::SLOTS; slot++) {
#pragma unroll
            for (int i = 0; i < DEPTH / VECTOR; i++) {
                values[slot][i].read_if(
                    column.has(slot),
                    shape.below(i == 0 ? top : shape.channel(top, i * VECTOR), Window::row(slot)));
            }
        }
    }

    DEVICE void multiply(float (&sums)[ROWS][SUMS], const Weights &weights, const NarrowTile &tile,
                         int step) const {
        const int first = HELD_CHANNELS >= SOURCE_CHANNELS ? step * DEPTH : step * DEPTH % HELD_CHANNELS;
#pragma unroll
        for (int j = 0; j < Down::MAX_TAPS; j++) {
            if (Down::has_tap(tile.phase, j)) {
#pragma unroll
                for (int channel = 0; channel < DEPTH; channel++) {
                    multiply_tap(sums, weights.values[tile.phase_index % HELD_PHASES][first + channel][j], j,
                                 channel);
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

DEVICE void sum_column(float (&sums)[ROWS][SUMS], Shared &shared, HeldWeights &held, const NarrowLayer &layer,
                       const NarrowTile &tile) {
    const SourceColumn column = layer.source_column(tile, threadIdx.x);
    if constexpr (RING) {
        const auto &shape = layer.ribbon.source;
        const auto start = [&](int step, int stage) {
            if (step < STEPS) {
                const Element *top = shape.channel(column.top, step * DEPTH);
#pragma unroll
                for (int slot = 0; slot < Window::SLOTS; slot++) {
#pragma unroll
                    for (int i = 0; i < DEPTH / VECTOR; i++) {
                        copy_async<greater(4, VECTOR * (int)sizeof(Element)), true>(
                            &shared.ring[stage][slot][i][threadIdx.x],
                            shape.below(i == 0 ? top : shape.channel(top, i * VECTOR), Window::row(slot)),
                            column.has(slot));
                    }
                }
            }
            commit_copies();
        };
        __syncthreads();
#pragma unroll 1
        for (int step = 0; step < NUM_STAGES - 1; step++) {
            start(step, step);
        }
        int stage = 0, before = NUM_STAGES - 1;
#pragma unroll 1
        for (int step = 0; step < STEPS; step++) {
            start(step + NUM_STAGES - 1, before);
            held.need(shared.weights, layer, tile.phase_index, step * DEPTH);
            wait_for_copies<NUM_STAGES - 1>();
            Step now;
#pragma unroll
            for (int slot = 0; slot < Window::SLOTS; slot++) {
#pragma unroll
                for (int i = 0; i < DEPTH / VECTOR; i++) {
                    now.values[slot][i] = shared.ring[stage][slot][i][threadIdx.x];
                }
            }
            now.multiply(sums, shared.weights, tile, step);
            before = stage;
            stage = stage == NUM_STAGES - 1 ? 0 : stage + 1;
        }
        return;
    }
    Step steps[NUM_STAGES];
#pragma unroll
    for (int step = 0; step < lesser(NUM_STAGES - 1, STEPS); step++) {
        steps[step].load(column, layer.ribbon.source, step);
    }
#pragma unroll 1
    for (int first = 0; first < STEPS; first += NUM_STAGES) {
        held.need(shared.weights, layer, tile.phase_index, first * DEPTH);
#pragma unroll
        for (int stage = 0; stage < NUM_STAGES; stage++) {
            const int ahead = first + stage + NUM_STAGES - 1;
            if (ahead < STEPS) {
                steps[(stage + NUM_STAGES - 1) % NUM_STAGES].load(column, layer.ribbon.source, ahead);
            }
            if (STEPS % NUM_STAGES == 0 || first + stage < STEPS) {
                steps[stage].multiply(sums, shared.weights, tile, first + stage);
            }
        }
    }
}

KERNEL(THREADS, RESIDENT) thin_narrow_fma(const Arguments arguments) {
    Shared &shared = dynamic_shared<Shared>();
    const NarrowLayer layer(arguments);
    HeldWeights held(shared.weights, layer);
    for (i64 index = blockIdx.x; index < layer.tiles(); index += gridDim.x) {
        const NarrowTile tile = layer.tile(index);
        float sums[ROWS][SUMS] = {};
        sum_column(sums, shared, held, layer, tile);
#pragma unroll
        for (int first_row = 0; first_row < ROWS; first_row += JOIN_ROWS) {
            __syncthreads();
#pragma unroll
            for (int i = 0; i < JOIN_ROWS * SUMS; i++) {
                shared.partials[i / SUMS][i % SUMS][threadIdx.x] = sums[first_row + i / SUMS][i % SUMS];
            }
            __syncthreads();
            layer.join(shared.partials, tile, first_row);
        }
    }
}
