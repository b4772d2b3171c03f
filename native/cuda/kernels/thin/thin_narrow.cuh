// What the two kernels from many channels to few share.
//
// The source is the large tensor, so each of its columns is read by one thread (or one row of a fragment) and
// goes straight from global memory into products. For each row of the strip, that thread keeps one sum for
// each filter column and target channel, and so needs nothing from its neighbours while it runs through the
// channels and filter rows. Only then do the sums meet in shared memory, where those of each target pixel are
// joined. A tile is one row phase of COLUMNS cells, of which the last Across::HALO only serve the others.
//
// Parameters:
//   HELD_CHANNELS  the source channels whose weights are in shared memory at once
//   SLICES         a block's warps form so many slices, among which the steps through the channels are
//   interleaved JOIN_ROWS      the rows whose sums are in shared memory at once
#pragma once

#include "thin_geometry.cuh"

static_assert(Across::STEP == 1 && Across::HALO < COLUMNS, "see narrow.c");

constexpr int SUMS = S * TARGET_CHANNELS;
constexpr int USEFUL_COLUMNS = COLUMNS - Across::HALO;
constexpr bool CHUNKED = HELD_CHANNELS < SOURCE_CHANNELS;
constexpr int JOIN_PITCH = SLICES * COLUMNS + 4; // spreads a fragment over all banks

using Partials = float[JOIN_ROWS][SUMS][JOIN_PITCH];

struct NarrowTile {
    StripSequence<Across::HALO>::Origin origin;
    int phase_index;
    Phase phase;
};

struct NarrowLayer {
    StripSequence<Across::HALO> sequence;
    const Element *source, *filter;
    Epilogue epilogue;
    i64 pieces;

    DEVICE explicit NarrowLayer(const Arguments &arguments)
        : sequence(ConvSizes<Index>(arguments)), source(arguments.a()), filter(arguments.b()),
          epilogue(arguments), pieces(ceil_div(sequence.length, USEFUL_COLUMNS)) {
    }

    DEVICE i64 tiles() const {
        return pieces * Down::PHASES;
    }

    // If `together`, the row phases of a piece have neighbouring numbers, and share their source in the L2
    // cache. Otherwise one phase runs after another, and a block keeps its weights for longer.
    DEVICE NarrowTile tile(i64 index, bool together) const {
        const int phase = static_cast<int>(together ? index % Down::PHASES : index / pieces);
        const i64 piece = together ? index / Down::PHASES : index - phase * pieces;
        return {sequence.origin(piece * USEFUL_COLUMNS), phase, Down::phase(phase)};
    }

    DEVICE SourceColumn source_column(const NarrowTile &tile, int column) const {
        const Cell cell = sequence.cell(tile.origin, column);
        return SourceColumn(source, sequence.source, cell, tile.phase.first, cell.column + Across::FIRST);
    }

    // The weight by which row tap j of a phase takes a source channel to a sum.
    DEVICE const Element *weight(const Phase &phase, int j, int channel, int sum) const {
        const int r = phase.tap + j * Down::TAP_STEP;
        return filter + weight_offset(channel, sum % TARGET_CHANNELS, r, sum / TARGET_CHANNELS);
    }

    // Finishes JOIN_ROWS rows of the tile, from row `first_row` of its strips on.
    DEVICE void join(const Partials &partials, const NarrowTile &tile, int first_row) const {
#pragma unroll 1
        for (u32 pixel = threadIdx.x; pixel < USEFUL_COLUMNS * Across::PHASES; pixel += THREADS) {
            const Cell cell = sequence.cell(tile.origin, pixel / Across::PHASES);
            const Index column = cell.column * Across::PHASES + pixel % Across::PHASES;
            if (!cell.real || column >= sequence.target.columns) {
                continue;
            }
            const Phase phase = Across::phase(pixel % Across::PHASES);
            const int position = pixel / Across::PHASES + phase.first - Across::FIRST;
            const Index row = (cell.row + first_row) * Down::PHASES + tile.phase_index;
            const i64 offset = sequence.target.offset(cell.image, 0, row, column);
#pragma unroll(SLICES == 1 ? JOIN_ROWS : 1)
            for (int i = 0; i < JOIN_ROWS; i++) {
                if (first_row + i < ROWS && row + i * Down::PHASES < sequence.target.rows) {
                    join_pixel(partials[i], phase, position,
                               offset + sequence.target.distance(0, i * Down::PHASES));
                }
            }
        }
    }

  private:
    DEVICE static float over_slices(const float *partial) {
        float sum = partial[0];
#pragma unroll
        for (int slice = 1; slice < SLICES; slice++) {
            sum += partial[slice * COLUMNS];
        }
        return sum;
    }

    DEVICE void join_pixel(const float (&partials)[SUMS][JOIN_PITCH], const Phase &phase, int position,
                           i64 offset) const {
#pragma unroll
        for (int channel = 0; channel < TARGET_CHANNELS; channel++) {
            float sum = Across::MIN_TAPS > 0 ? -0.0f : 0.0f; // adding to -0 takes no instruction
#pragma unroll
            for (int j = 0; j < Across::MAX_TAPS; j++) {
                if (Across::has_tap(phase, j)) {
                    const int s = phase.tap + j * Across::TAP_STEP;
                    sum += over_slices(&partials[s * TARGET_CHANNELS + channel][position + j * Across::GAP]);
                }
            }
            epilogue.finish_one(sum, offset + sequence.target.distance(channel, 0), channel);
        }
    }
};

// Knows which weights the block has in shared memory: those of PHASES phases and HELD_CHANNELS channels.
// `Weights` has fill(layer, first_phase, first_channel).
template <int PHASES>
struct HeldWeights {
    int first_phase, first_channel = 0;
    bool awaited = false;

    // Calls begin_layer() itself, so that it can fetch constant weights while the launch before is still
    // running.
    template <typename Weights>
    DEVICE HeldWeights(Weights &weights, const NarrowLayer &layer, int phase)
        : first_phase(phase - phase % PHASES) {
        if (!B_IS_CONSTANT) {
            begin_layer();
        }
        weights.fill(layer, first_phase, 0);
        if (B_IS_CONSTANT) {
            begin_layer();
        }
    }

    // Makes sure that shared memory has the weights of this phase and channel. The whole block calls it,
    // preferably after starting its first loads from the source.
    template <typename Weights>
    DEVICE void need(Weights &weights, const NarrowLayer &layer, int phase, int channel) {
        const int new_phase = phase - phase % PHASES;
        const int new_channel = channel - channel % HELD_CHANNELS;
        if (!awaited) {
            await_block_copies();
            awaited = true;
        }
        if ((PHASES < Down::PHASES && new_phase != first_phase) ||
            (CHUNKED && new_channel != first_channel)) {
            first_phase = new_phase;
            first_channel = new_channel;
            __syncthreads();
            weights.fill(layer, first_phase, first_channel);
            await_block_copies();
        }
    }
};
