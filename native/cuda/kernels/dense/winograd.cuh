// Winograd's F(2x2, 3x3) in strict f32, fused into one kernel: 16 multiplications in place of 36.
//
// An input tile is 4 by 4 pixels, and gives 2 by 2 outputs. Once transformed, each of its 16 places is a
// matrix product of its own, NARROW by WIDE, which half a warp sums. The transforms only add and halve, so
// sums of small integers stay exact, and an output depends on no input outside its window.
#pragma once

#include "conv.cuh"

constexpr int NARROW = 32;
constexpr int WIDE = 64;
constexpr int DEPTH = 8;
constexpr int PLACES = 16;
// For each narrow line, the results are 2 by 2 pixels or 3 by 3 taps.
constexpr int RESULT_SIDE = PASS == BACKWARD_FILTER ? 3 : 2;
constexpr int TILE_M = NARROW * RESULT_SIDE * RESULT_SIDE;
constexpr int TILE_N = WIDE;

#include "dense_lanes.cuh"
#include "dense_pixels.cuh"
#include "dense_results.cuh"

static_assert(THREADS == NARROW * DEPTH && R == 3 && S == 3);

// Each is a transform of one axis, from FROM values to TO.
struct InputTransform {
    static constexpr int FROM = 4, TO = 4;

    DEVICE static float at(int i, const float (&d)[FROM]) {
        return i == 0 ? d[0] - d[2] : i == 1 ? d[1] + d[2] : i == 2 ? d[2] - d[1] : d[1] - d[3];
    }
};

struct FilterTransform {
    static constexpr int FROM = 3, TO = 4;

    DEVICE static float at(int i, const float (&g)[FROM]) {
        return i == 0 ? g[0] : i == 3 ? g[2] : 0.5f * (g[0] + g[2] + (i == 1 ? g[1] : -g[1]));
    }
};

struct OutputTransform {
    static constexpr int FROM = 4, TO = 2;

    DEVICE static float at(int i, const float (&m)[FROM]) {
        return i == 0 ? m[0] + m[1] + m[2] : m[1] - m[2] - m[3];
    }
};

// The backward-filter pass uses the transposes of those two.
struct OutputAdjoint {
    static constexpr int FROM = 2, TO = 4;

    DEVICE static float at(int i, const float (&y)[FROM]) {
        return i == 0 ? y[0] : i == 1 ? y[0] + y[1] : i == 2 ? y[0] - y[1] : -y[1];
    }
};

struct FilterAdjoint {
    static constexpr int FROM = 4, TO = 3;

    DEVICE static float at(int i, const float (&m)[FROM]) {
        return i == 1 ? 0.5f * (m[1] - m[2]) : 0.5f * (m[1] + m[2]) + (i == 0 ? m[0] : m[3]);
    }
};

// Transforms both axes, and calls take(row, column, value) for each result.
template <typename Transform, typename Take>
DEVICE void transform(const float (&square)[Transform::FROM][Transform::FROM], Take take) {
#pragma unroll
    for (int column = 0; column < Transform::TO; column++) {
        float line[Transform::FROM];
#pragma unroll
        for (int row = 0; row < Transform::FROM; row++) {
            line[row] = Transform::at(column, square[row]);
        }
#pragma unroll
        for (int row = 0; row < Transform::TO; row++) {
            take(row, column, Transform::at(row, line));
        }
    }
}

template <int LENGTH, int PADDING>
struct alignas(16) PlaceFactor {
    float rows[DEPTH][LENGTH + PADDING];

    DEVICE const float *at(int line, int term) const {
        return &rows[term][line];
    }
};

struct Stage {
    PlaceFactor<NARROW, 4> narrow[PLACES];
    PlaceFactor<WIDE, PASS == BACKWARD_FILTER ? 4 : 0> wide[PLACES]; // weights arrive as they are stored
};

using TileResults = Results<CHANNELS_LAST && PASS != BACKWARD_FILTER>;

struct alignas(16) PlaceSums {
    static constexpr bool ALONG_N = TileResults::ALONG_N;
    static constexpr int WIDTH = ALONG_N ? WIDE : NARROW;

    float rows[ALONG_N ? NARROW : WIDE][WIDTH + 4];

    DEVICE float *at(int m, int n) {
        return ALONG_N ? &rows[m][n] : &rows[n][m];
    }
};

union Shared {
    Stage stages[2];
    PlaceSums places[PLACES];
    TileResults results;
};
static_assert(sizeof(Shared) <= SHARED_BYTES);

// A thread's line and term of the narrow factor. Neighbouring threads take neighbours in memory.
constexpr bool LINES_ARE_NEIGHBOURS = CHANNELS_LAST == (PASS == BACKWARD_FILTER);

DEVICE int own_line() {
    return LINES_ARE_NEIGHBOURS ? threadIdx.x % NARROW : threadIdx.x / DEPTH;
}

DEVICE int own_term() {
    return LINES_ARE_NEIGHBOURS ? threadIdx.x / NARROW : threadIdx.x % DEPTH;
}

// SIDE by SIDE pixels of one channel of a tensor with room for ALL_CHANNELS, with zeros outside the image.
template <int SIDE, int ALL_CHANNELS>
struct Square {
    static constexpr int PIXEL = CHANNELS_LAST ? ALL_CHANNELS : 1;

    const float *data;
    int height, width;
    const float *corner; // in channel 0
    int first_row, first_column;

    DEVICE void move_to(int image, int row, int column, bool exists) {
        corner = data + static_cast<i64>(image) * (height * width) * ALL_CHANNELS +
                 (static_cast<i64>(row) * width + column) * PIXEL;
        first_row = exists ? row : -SIDE;
        first_column = column;
    }

    DEVICE void fetch(float (&to)[SIDE][SIDE], int channel, bool exists) const {
        const float *from = corner + static_cast<i64>(channel) * (CHANNELS_LAST ? 1 : height * width);
#pragma unroll
        for (int row = 0; row < SIDE; row++) {
            const bool row_exists = exists & inside(first_row + row, height);
#pragma unroll
            for (int column = 0; column < SIDE; column++) {
                to[row][column] =
                    row_exists & inside(first_column + column, width) ? from[column * PIXEL] : 0.0f;
            }
            from += static_cast<i64>(width) * PIXEL;
        }
    }
};

// Transforms the places' sums into memory.results; m_of(line, row, column) says where each result goes.
template <typename Transform, typename MOf>
DEVICE void transform_sums(Shared &memory, MOf m_of) {
    constexpr int OWN = NARROW * WIDE / THREADS;
    const auto line_of = [](int i, bool wide) {
        const int item = threadIdx.x + i * THREADS;
        return wide == PlaceSums::ALONG_N ? item % PlaceSums::WIDTH : item / PlaceSums::WIDTH;
    };
    float finished[OWN][RESULT_SIDE][RESULT_SIDE];
#pragma unroll
    for (int i = 0; i < OWN; i++) {
        float square[4][4];
#pragma unroll
        for (int place = 0; place < PLACES; place++) {
            square[place / 4][place % 4] = *memory.places[place].at(line_of(i, false), line_of(i, true));
        }
        transform<Transform>(square,
                             [&](int row, int column, float value) { finished[i][row][column] = value; });
    }
    __syncthreads();
#pragma unroll
    for (int i = 0; i < OWN; i++) {
#pragma unroll
        for (int j = 0; j < RESULT_SIDE * RESULT_SIDE; j++) {
            const int m = m_of(line_of(i, false), j / RESULT_SIDE, j % RESULT_SIDE);
            *memory.results.at(m, line_of(i, true)) = finished[i][j / RESULT_SIDE][j % RESULT_SIDE];
        }
    }
    __syncthreads();
}

// Sums steps `first` to `last` - 1 into memory.places. Factors has copy(stage, step), which starts what needs
// no transform; fetch(step), which reads the rest into registers; and land(stage), which transforms that. All
// may be given any step from 0 on.
//
// A fetch has a whole step's time to arrive. The two warps of a scheduler land and fetch in different halves
// of the step, so that one of them is always multiplying.
template <typename Factors>
DEVICE void sum_places(Shared &memory, Factors &factors, int first, int last) {
    using NarrowLines = LaneLines<NARROW / 4, 4, false>;
    using WideLines = LaneLines<WIDE / 4, 4, false>;
    const int place = threadIdx.x / 16;
    __syncthreads(); // the last tile's results have been read
    const auto within = [&](int step) { return greater(lesser(step, last - 1), 0); };
    factors.copy(memory.stages[0], within(first));
    factors.fetch(within(first));
    factors.land(memory.stages[0]);
    factors.fetch(within(first + 1));
    LaneSums<NarrowLines, WideLines> sums(NarrowLines(0, (threadIdx.x & 1) | (threadIdx.x >> 1 & 2)),
                                          WideLines(0, (threadIdx.x >> 1 & 1) | (threadIdx.x >> 2 & 2)));
#pragma unroll 1
    for (int step = first; step < last; step++) {
        const Stage &now = memory.stages[(step - first) & 1];
        Stage &next = memory.stages[~(step - first) & 1];
        wait_for_copies<0>();
        __syncthreads();
        factors.copy(next, within(step + 1));
#pragma unroll 1
        for (int term = 0; term < DEPTH; term += 4) {
            if (term == threadIdx.x / (THREADS / 2) * 4) {
                factors.land(next);
                factors.fetch(within(step + 2));
            }
            sums.add_four_terms(now.narrow[place], now.wide[place], term);
        }
    }
    wait_for_copies<0>();
    __syncthreads();
    sums.write(memory.places[place]);
    __syncthreads();
}
