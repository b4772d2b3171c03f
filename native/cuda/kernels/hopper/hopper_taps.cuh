// Which filter taps reach which pixels, in the terms of core/families/hopper/taps.h.
#pragma once

#include "conv.cuh"

// One axis. Position i of a phase is the result i * PHASES + result_offset(phase), and a tap adds to it the
// source i * SOURCE_STRIDE + source_offset(tap, phase). Only backward data has more than one phase.
template <int TAPS, int STRIDE, int DILATION, int PAD>
struct Axis {
    static constexpr bool SCATTERS = PASS == BACKWARD_DATA;
    static constexpr int PHASES = SCATTERS ? STRIDE : 1;
    static constexpr int SOURCE_STRIDE = SCATTERS ? 1 : STRIDE;
    // Taps that lie PERIOD apart read the same sources, SHIFT positions apart.
    static constexpr int PERIOD = STRIDE / gcd(STRIDE, DILATION);
    static constexpr int SHIFT = DILATION / gcd(STRIDE, DILATION);

    // Phases are numbered by their first tap; those that no tap reaches come last.
    DEVICE static int first_tap(int phase) {
        return phase < PERIOD ? phase : TAPS;
    }

    DEVICE static int result_offset(int phase) {
        return floor_mod(phase % PERIOD * DILATION - PAD + phase / PERIOD, PHASES);
    }

    DEVICE static int source_offset(int tap, int phase) {
        return SCATTERS ? (result_offset(phase) + PAD - tap * DILATION) / STRIDE : tap * DILATION - PAD;
    }
};

using Down = Axis<R, STRIDE_H, DILATION_H, PAD_TOP>;
using Across = Axis<S, STRIDE_W, DILATION_W, PAD_LEFT>;

constexpr int PHASES = Down::PHASES * Across::PHASES;
constexpr int HALO = (PATCH_TAPS - 1) * Across::SHIFT;

constexpr int ROW_PERIOD = Down::SCATTERS ? Down::PERIOD : 1;
constexpr int COLUMN_CLASSES = Across::SCATTERS ? 1 : lesser(Across::PERIOD, S);
constexpr int ROW_SEGMENTS = COLUMN_CLASSES * ceil_div(ceil_div(S, Across::PERIOD), PATCH_TAPS);
constexpr int SEGMENTS = ceil_div(R, ROW_PERIOD) * ROW_SEGMENTS;

struct Images {
    int count, h, w;
};

// Position (i, j) reads the pixel (i * row_stride + top, j * column_stride + left).
struct Window {
    int row_stride, column_stride, top, left;
};

// Up to PATCH_TAPS taps of one filter row that read the same input tile. It may have none.
struct Segment {
    int r, first_s, taps;

    DEVICE Segment(u32 index, u32 phase) {
        const int in_row = index % ROW_SEGMENTS;
        r = Down::first_tap(phase / Across::PHASES) + index / ROW_SEGMENTS * ROW_PERIOD;
        const int lowest = Across::first_tap(phase % Across::PHASES) + in_row % COLUMN_CLASSES +
                           in_row / COLUMN_CLASSES * PATCH_TAPS * Across::PERIOD;
        taps =
            r < R && lowest < S
                ? lesser(static_cast<int>(ceil_div(static_cast<u32>(S - lowest), Across::PERIOD)), PATCH_TAPS)
                : 0;
        first_s = Across::SCATTERS ? lowest + (taps - 1) * Across::PERIOD : lowest;
    }

    DEVICE Window window(u32 phase) const {
        return {Down::SOURCE_STRIDE, Across::SOURCE_STRIDE, Down::source_offset(r, phase / Across::PHASES),
                Across::source_offset(first_s, phase % Across::PHASES)};
    }

    // The tap that reads the input tile from row step * Across::SHIFT on.
    DEVICE int s(int step) const {
        return first_s + step * (Across::SCATTERS ? -Across::PERIOD : Across::PERIOD);
    }
};
