// From few channels to many, by FMA: any type, layout, stride and dilation, at its best in f32 NCHW.
// See thin_widen.cuh.
//
// A thread owns one target column of a strip, so a warp's stores are whole lines whatever the width. For each
// source channel and filter column it reads a column of the source through L1; each value feeds up to
// CHANNEL_BLOCK * Down::MAX_TAPS products, and each weight, broadcast from shared memory, feeds ROWS.
// There are no barriers between tiles. A tile is one phase of one slab of COLUMNS cells.
//
// Parameters: UNROLL, of the loop over filter columns.
#include "thin_widen.cuh"

static_assert(COLUMNS == THREADS, "see widen.c");

constexpr int WEIGHT_RUN = gcd(CHANNEL_BLOCK, 4);
// With so few products for each value, bounds checks are much of the work, so a warp that meets no border
// skips them.
constexpr bool READS_DOMINATE = CHANNEL_BLOCK <= 4;

using BlockWeights = float[SOURCE_CHANNELS][S][R][CHANNEL_BLOCK];

struct Weights {
    alignas(16) BlockWeights blocks[HELD_BLOCKS];

    DEVICE void fill(const Element *filter, int slab) {
        constexpr int TAPS = SOURCE_CHANNELS * R * S;
        // A warp takes four channels by eight taps, a compromise between coalesced reads of the filter and
        // conflict-free writes to shared memory.
#pragma unroll 1
        for (int i = threadIdx.x; i < WEIGHT_RUN * TAPS; i += THREADS) {
            const int tap = i / WEIGHT_RUN;
            const int source = tap / (R * S);
            const int r = tap / S % R;
            const int s = tap % S;
            const int first = slab * SLAB_CHANNELS + i % WEIGHT_RUN;
            const Element *from = filter + weight_offset(source, first, r, s);
#pragma unroll 8
            for (int held = 0; held < SLAB_CHANNELS; held += WEIGHT_RUN) {
                bring_if(is_target_channel(first + held),
                         &blocks[held / CHANNEL_BLOCK][source][s][r][held % CHANNEL_BLOCK + i % WEIGHT_RUN],
                         from + weight_offset(0, held, 0, 0));
            }
        }
    }
};
static_assert(sizeof(Weights) <= SHARED_BYTES, "see widen.c");

DEVICE void multiply_column(float (&sums)[ROWS][CHANNEL_BLOCK], const float (&values)[Window::SLOTS],
                            const float (&weights)[R][CHANNEL_BLOCK], const Phase &down) {
#pragma unroll
    for (int j = 0; j < Down::MAX_TAPS; j++) {
        if (!Down::has_tap(down, j)) {
            continue;
        }
#pragma unroll
        for (int first = 0; first < CHANNEL_BLOCK; first += WEIGHT_RUN) {
            float run[WEIGHT_RUN];
            load_floats(run, &weights[down.tap + j * Down::TAP_STEP][first]);
#pragma unroll
            for (int i = 0; i < ROWS * WEIGHT_RUN; i++) {
                sums[i / WEIGHT_RUN][first + i % WEIGHT_RUN] +=
                    values[Window::slot(i / WEIGHT_RUN, j)] * run[i % WEIGHT_RUN];
            }
        }
    }
}

// One thread's part of a tile.
struct Work {
    Cell cell;
    Phase down, across;

    DEVICE bool is_interior(const Shape<SOURCE_CHANNELS> &shape) const {
        const Index top = cell.row * Down::STEP + down.first;
        const Index left = cell.column * Across::STEP + across.first;
        return cell.real && top >= 0 && top + Window::row(Window::SLOTS - 1) < shape.rows && left >= 0 &&
               left + (across.count - 1) * Across::GAP < shape.columns;
    }

    template <bool INTERIOR>
    DEVICE void sum(float (&sums)[ROWS][CHANNEL_BLOCK], const Element *source,
                    const Shape<SOURCE_CHANNELS> &shape, const BlockWeights &weights) const {
        const Index first_column = cell.column * Across::STEP + across.first;
        SourceColumn rows(source, shape, cell, down.first, 0);
        rows.top += shape.offset(0, 0, 0, first_column);
#pragma unroll 1
        for (int channel = 0; channel < SOURCE_CHANNELS; channel++) {
#pragma unroll UNROLL
            for (int j = 0; j < across.count; j++) {
                SourceColumn column = rows;
                column.keep_if(inside(first_column + j * Across::GAP, shape.columns));
                const Element *top =
                    shape.channel(column.top, channel) + shape.offset(0, 0, 0, j * Across::GAP);
                float values[Window::SLOTS];
#pragma unroll
                for (int slot = 0; slot < Window::SLOTS; slot++) {
                    values[slot] =
                        to_float(read_if(INTERIOR || column.has(slot), shape.below(top, Window::row(slot))));
                }
                multiply_column(sums, values, weights[channel][across.tap + j * Across::TAP_STEP], down);
            }
        }
    }
};

KERNEL(THREADS, RESIDENT) thin_widen_fma(const Launch launch) {
    const Arguments arguments(launch);
    constexpr int PHASES = Down::PHASES * Across::PHASES;
    Weights &weights = dynamic_shared<Weights>();
    const StripSequence<0> sequence((ConvSizes<Index>(arguments)));
    const Epilogue epilogue(arguments);
    const Element *source = arguments.a();
    for_each_tile(
        arguments, weights, arguments.b(), ceil_div(sequence.length, COLUMNS) * PHASES,
        [&](int slab, i64 index) {
            const int row_phase = static_cast<int>(index % PHASES) / Across::PHASES;
            const int column_phase = static_cast<int>(index % PHASES) % Across::PHASES;
            const Cell cell = sequence.cell(sequence.origin(index / PHASES * COLUMNS), threadIdx.x);
            const Work work = {cell, Down::phase(row_phase), Across::phase(column_phase)};
            const Index row = cell.row * Down::PHASES + row_phase;
            const Index column = cell.column * Across::PHASES + column_phase;
            const bool interior = READS_DOMINATE && __all_sync(~0u, work.is_interior(sequence.source));
            if (!cell.real || column >= sequence.target.columns) {
                return;
            }
#pragma unroll 1
            for (int block = 0; block < HELD_BLOCKS; block++) {
                float sums[ROWS][CHANNEL_BLOCK] = {};
                if (interior) {
                    work.sum<true>(sums, source, sequence.source, weights.blocks[block]);
                } else {
                    work.sum<false>(sums, source, sequence.source, weights.blocks[block]);
                }
#pragma unroll
                for (int i = 0; i < ROWS; i++) {
                    if (row + i * Down::PHASES < sequence.target.rows) {
                        finish_channels(epilogue, sequence.target, sums[i],
                                        sequence.target.offset(cell.image, 0, row + i * Down::PHASES, column),
                                        slab * SLAB_CHANNELS + block * CHANNEL_BLOCK);
                    }
                }
            }
        });
}
