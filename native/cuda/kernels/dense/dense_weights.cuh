// The phases of a strided backward-data pass, and the weights as the second factor of dense_data.cu.
#pragma once

#include "dense_gather.cuh"

constexpr bool BACKWARD = PASS == BACKWARD_DATA;
constexpr int IN_CHANNELS = BACKWARD ? GROUP_K : GROUP_C;
constexpr int OUT_CHANNELS = BACKWARD ? GROUP_C : GROUP_K;

// One axis. Backward, the outputs whose index leaves the remainder `phase` by the stride form a convolution
// of stride 1 with every SPACING-th tap from one of the FIRST_TAPS on. Forward there is one phase.
template <int SIZE, int STRIDE, int DILATION, int PAD>
struct Axis {
    static constexpr int PHASES = BACKWARD ? STRIDE : 1;
    static constexpr int SPACING = BACKWARD ? STRIDE / gcd(STRIDE, DILATION) : 1;
    static constexpr int FIRST_TAPS = lesser(SPACING, SIZE);
    static constexpr int MOST_TAPS = ceil_div(SIZE, SPACING);

    using ReachType = Reach<BACKWARD ? 1 : STRIDE, BACKWARD ? -DILATION / gcd(STRIDE, DILATION) : DILATION,
                            MOST_TAPS, SIZE % SPACING != 0>;

    DEVICE static int phase_of(int first) {
        return PHASES == 1 ? 0 : (first * DILATION + (STRIDE - PAD % STRIDE)) % STRIDE;
    }

    DEVICE static bool is_reached(int phase) {
        int first = 0;
        while (first < FIRST_TAPS && phase_of(first) != phase) {
            first++;
        }
        return first < FIRST_TAPS;
    }

    DEVICE static ReachType reach(int phase, int first) {
        return {BACKWARD ? (phase + PAD - first * DILATION) / STRIDE : -PAD, ceil_div(SIZE - first, SPACING)};
    }
};

using Vertical = Axis<R, STRIDE_H, DILATION_H, PAD_TOP>;
using Horizontal = Axis<S, STRIDE_W, DILATION_W, PAD_LEFT>;
using PhaseWindow = Window<Vertical::ReachType, Horizontal::ReachType>;

// The prepared weights are a matrix for each group and pair of first taps: output channels by the window's
// columns, K-major for tensor cores. Padding channels hold zeros; nothing else past the edges is read. For
// wgmma a matrix is cut into steps, each as it will lie in shared memory, and zeros fill the last.
constexpr bool WEIGHTS_K_MAJOR = ON_TENSOR_CORES;
constexpr int MATRIX_LINES = round_up(OUT_CHANNELS, 8);
constexpr int MATRIX_TERMS = round_up(Vertical::MOST_TAPS * Horizontal::MOST_TAPS * PADDED_C, 8 * CHUNK);

DEVICE i64 weight_offset(int group, int first_r, int first_s, int line, int term) {
    const i64 matrix =
        (static_cast<i64>(group) * Vertical::FIRST_TAPS + first_r) * Horizontal::FIRST_TAPS + first_s;
    if constexpr (WARPGROUPS) {
        return (matrix * MATRIX_TERMS + term / DEPTH * DEPTH) * MATRIX_LINES + line * DEPTH +
               FactorB<true>::place_in_row(line, term % DEPTH);
    }
    return matrix * MATRIX_LINES * MATRIX_TERMS + (WEIGHTS_K_MAJOR
                                                       ? static_cast<i64>(line) * MATRIX_TERMS + term
                                                       : static_cast<i64>(term) * MATRIX_LINES + line);
}

// Starts the copy of the part whose first element is `corner`, with this many lines and terms from there on.
DEVICE void copy_weights(FactorB<WEIGHTS_K_MAJOR> &part, const Element *corner, int lines, int terms) {
    using Part = FactorB<WEIGHTS_K_MAJOR>;
    constexpr int ACROSS = Part::WIDTH / CHUNK;
    constexpr int DOWN = THREADS / ACROSS;
    constexpr i64 PITCH = WEIGHTS_K_MAJOR ? MATRIX_TERMS : MATRIX_LINES;
    const int first_row = threadIdx.x / ACROSS;
    const int column = threadIdx.x % ACROSS * CHUNK;
    const Element *from = corner + (first_row * PITCH + column);
    static_assert(THREADS % ACROSS == 0);
#pragma unroll
    for (int i = 0; i < ceil_div(Part::ROWS, DOWN); i++) {
        const int row = first_row + i * DOWN;
        const bool exists = (MATRIX_LINES % TILE_N == 0 || (WEIGHTS_K_MAJOR ? row : column) < lines) &
                            (PADDED_C % DEPTH == 0 || (WEIGHTS_K_MAJOR ? column : row) < terms);
        if (Part::ROWS % DOWN == 0 || row < Part::ROWS) {
            copy_async<16>(part.cell(row, column), from + i * DOWN * PITCH, exists);
        }
    }
}

// A block transposes a box of filters by channels by taps in shared memory, so that both its reads and its
// writes are coalesced.
constexpr int PREPARE_THREADS = 256;
constexpr int BOX_TAPS = lesser(R * S, 16);
constexpr int BOX_SIDE = BOX_TAPS <= 2 ? 32 : 16;
constexpr int BOX_ELEMENTS = BOX_SIDE * BOX_SIDE * BOX_TAPS;

struct WeightBox {
    float values[BOX_TAPS][BOX_SIDE * (BOX_SIDE + 1) + 1];

    DEVICE float &at(int tap, int line, int channel) {
        return values[tap][line * (BOX_SIDE + 1) + channel];
    }
};

struct BoxCorner {
    int group, tap, line, channel;
};

DEVICE void read_box(WeightBox &box, const Element *weights, const BoxCorner &corner) {
#pragma unroll
    for (int pass = 0; pass < BOX_ELEMENTS / PREPARE_THREADS; pass++) {
        const int i = pass * PREPARE_THREADS + threadIdx.x;
        const int box_k = i / (BOX_SIDE * BOX_TAPS);
        const int box_c = FILTER_LAYOUT == NHWC ? i % BOX_SIDE : i / BOX_TAPS % BOX_SIDE;
        const int box_tap = FILTER_LAYOUT == NHWC ? i / BOX_SIDE % BOX_TAPS : i % BOX_TAPS;
        const int k = box_k + (BACKWARD ? corner.channel : corner.line);
        const int c = box_c + (BACKWARD ? corner.line : corner.channel);
        const int tap = box_tap + corner.tap;
        const bool exists = k < GROUP_K && c < GROUP_C && tap < R * S;
        box.at(box_tap, BACKWARD ? box_c : box_k, BACKWARD ? box_k : box_c) =
            exists ? to_float(weights[filter_offset(corner.group * GROUP_K + k, c, 0, tap)]) : 0.0f;
    }
}

DEVICE void write_box(WeightBox &box, Element *prepared, const BoxCorner &corner) {
    constexpr int ACROSS = BOX_SIDE / 4;
    for (int i = threadIdx.x; i < BOX_ELEMENTS / 4; i += PREPARE_THREADS) {
        const int box_tap = i / (ACROSS * BOX_SIDE);
        const int box_line = WEIGHTS_K_MAJOR ? i / ACROSS % BOX_SIDE : i % ACROSS * 4;
        const int box_channel = WEIGHTS_K_MAJOR ? i % ACROSS * 4 : i / ACROSS % BOX_SIDE;
        const int r = (corner.tap + box_tap) / S;
        const int s = (corner.tap + box_tap) % S;
        const int line = corner.line + box_line;
        const int channel = corner.channel + box_channel;
        if (r >= R || line >= MATRIX_LINES || channel >= PADDED_C) {
            continue;
        }
        float four[4];
#pragma unroll
        for (int e = 0; e < 4; e++) {
            const float value =
                box.at(box_tap, box_line + e * !WEIGHTS_K_MAJOR, box_channel + e * WEIGHTS_K_MAJOR);
            four[e] = PRECISION == PRECISION_TF32 ? __uint_as_float(round_to_tf32(value)) : value;
        }
        const int first_r = r % Vertical::SPACING;
        const int first_s = s % Horizontal::SPACING;
        const PhaseWindow window = {Vertical::reach(0, first_r), Horizontal::reach(0, first_s)};
        const int term = window.column_of({r / Vertical::SPACING, s / Horizontal::SPACING, channel});
        store_floats(prepared + weight_offset(corner.group, first_r, first_s, line, term), four);
        for (int past = term + 4; WARPGROUPS && past >= window.columns() && past % DEPTH != 0; past += 4) {
            store_floats(prepared + weight_offset(corner.group, first_r, first_s, line, past),
                         {0.0f, 0.0f, 0.0f, 0.0f});
        }
    }
}

KERNEL(PREPARE_THREADS) dense_prepare(const Launch launch) {
    const Arguments arguments(launch);
    constexpr u32 TAP_BOXES = ceil_div(R * S, BOX_TAPS);
    constexpr u32 CHANNEL_BOXES = ceil_div(PADDED_C, BOX_SIDE);
    constexpr u32 LINE_BOXES = ceil_div(MATRIX_LINES, BOX_SIDE);
    __shared__ WeightBox box;
    const Element *weights = arguments.b();
    begin_layer();
    for (u32 i = arguments.block; i < GROUPS * LINE_BOXES * CHANNEL_BOXES * TAP_BOXES;
         i += arguments.blocks) {
        const u32 rest = i / TAP_BOXES / CHANNEL_BOXES;
        const BoxCorner corner = {static_cast<int>(rest / LINE_BOXES),
                                  static_cast<int>(i % TAP_BOXES * BOX_TAPS),
                                  static_cast<int>(rest % LINE_BOXES * BOX_SIDE),
                                  static_cast<int>(i / TAP_BOXES % CHANNEL_BOXES * BOX_SIDE)};
        read_box(box, weights, corner);
        __syncthreads();
        write_box(box, arguments.prepared<Element>(), corner);
        __syncthreads();
    }
}
