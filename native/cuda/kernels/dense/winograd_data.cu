// Forward and backward data for 3 by 3 filters of stride 1 in strict f32, by winograd.cuh. A tile is 32 input
// tiles by 64 output channels, and a step is 8 input channels. Backward data is the forward pass with the
// filter flipped. Any layout, padding and alignment.
//
// Limits: pixels are counted in 32 bits, elements in 64.
#include "winograd.cuh"

constexpr bool BACKWARD = PASS == BACKWARD_DATA;
constexpr int ALL_IN = BACKWARD ? K : C;
constexpr int ALL_OUT = BACKWARD ? C : K;
constexpr int IN_CHANNELS = ALL_IN / GROUPS;
constexpr int OUT_CHANNELS = ALL_OUT / GROUPS;
constexpr int STEPS = ceil_div(IN_CHANNELS, DEPTH);
constexpr int TILES_N = ceil_div(OUT_CHANNELS, WIDE);
// The prepared weights are Stage::wide for each group, tile of channels and step.
constexpr int STEP_WEIGHTS = PLACES * DEPTH * WIDE;

struct Tile {
    int first_input_tile, weights, first_channel, group;

    DEVICE explicit Tile(u64 number)
        : first_input_tile(number / (TILES_N * GROUPS) * NARROW), weights(number % (TILES_N * GROUPS)),
          first_channel(weights % TILES_N * WIDE), group(weights / TILES_N) {
    }
};

struct Problem {
    int in_height, in_width, out_height, out_width;
    PixelGrid input_tiles;
    i64 tiles;
    int parts;

    DEVICE Problem(const Arguments &arguments, const ConvSizes<int> &sizes)
        : in_height(BACKWARD ? sizes.p : sizes.h), in_width(BACKWARD ? sizes.q : sizes.w),
          out_height(BACKWARD ? sizes.h : sizes.p), out_width(BACKWARD ? sizes.w : sizes.q),
          input_tiles(sizes.n, ceil_div(out_height, 2), ceil_div(out_width, 2)),
          tiles(static_cast<i64>(ceil_div(input_tiles.count, NARROW)) * TILES_N * GROUPS),
          parts(part_count(arguments, tiles)) {
    }

    // The upper pixels of all input tiles come first, so that neighbours in a row are neighbours here.
    DEVICE static int m_of(int input_tile, int row, int column) {
        return (row * NARROW + input_tile) * 2 + column;
    }

    DEVICE Destination locate(const Tile &tile, u32 m, int n) const {
        const int input_tile = tile.first_input_tile + m / 2 % NARROW;
        const PixelGrid::Point at = input_tiles.point(input_tile);
        const int row = 2 * at.row + m / (2 * NARROW);
        const int column = 2 * at.column + m % 2;
        const int channel = tile.group * OUT_CHANNELS + tile.first_channel + n;
        const bool exists = (input_tile < input_tiles.count) & (row < out_height) & (column < out_width) &
                            (OUT_CHANNELS % WIDE == 0 || tile.first_channel + n < OUT_CHANNELS);
        return {element_offset<ALL_OUT>(at.image, channel, row * out_width + column, out_height * out_width),
                channel, exists};
    }
};

class Factors {
    Square<4, SOURCE_PITCH> input;
    const float *const weights;
    const int first_channel;
    float input_tile[4][4];

  public:
    DEVICE Factors(const Arguments &arguments, const float *data, const Problem &problem, const Tile &tile)
        : input{data + SOURCE_START, problem.in_height, problem.in_width},
          weights(arguments.prepared<const float>() + static_cast<i64>(tile.weights) * STEPS * STEP_WEIGHTS +
                  4 * threadIdx.x),
          first_channel(tile.group * IN_CHANNELS) {
        const int number = tile.first_input_tile + own_line();
        const PixelGrid::Point at = problem.input_tiles.point(number);
        input.move_to(at.image, 2 * at.row - (BACKWARD ? 2 - PAD_TOP : PAD_TOP),
                      2 * at.column - (BACKWARD ? 2 - PAD_LEFT : PAD_LEFT),
                      number < problem.input_tiles.count);
    }

    DEVICE void copy(Stage &stage, int step) const {
        float *to = reinterpret_cast<float *>(stage.wide) + 4 * threadIdx.x;
        const float *from = weights + static_cast<i64>(step) * STEP_WEIGHTS;
#pragma unroll
        for (int i = 0; i < STEP_WEIGHTS; i += 4 * THREADS) {
            copy_async<16>(to + i, from + i);
        }
        commit_copies();
    }

    DEVICE void fetch(int step) {
        const int channel = step * DEPTH + own_term();
        input.fetch(input_tile, first_channel + channel, IN_CHANNELS % DEPTH == 0 || channel < IN_CHANNELS);
    }

    DEVICE void land(Stage &stage) const {
        transform<InputTransform>(input_tile, [&](int row, int column, float value) {
            stage.narrow[4 * row + column].rows[own_term()][own_line()] = value;
        });
    }
};

KERNEL(THREADS) dense_prepare(const Launch launch) {
    const Arguments arguments(launch);
    constexpr int HALVES = DEPTH * WIDE / THREADS;
    const float *weights = arguments.b();
    begin_layer();
    for (u32 i = arguments.block; i < GROUPS * TILES_N * STEPS * HALVES; i += arguments.blocks) {
        const Tile tile(i / (STEPS * HALVES));
        const int item = i % HALVES * THREADS + threadIdx.x;
        const int in = i / HALVES % STEPS * DEPTH + item / WIDE;
        const int out = tile.first_channel + item % WIDE;
        const int k = tile.group * GROUP_K + (BACKWARD ? in : out);
        float filter[3][3];
#pragma unroll
        for (int tap = 0; tap < 9; tap++) {
            const i64 offset = filter_offset(k, BACKWARD ? out : in, 0, BACKWARD ? 8 - tap : tap);
            filter[tap / 3][tap % 3] = in < IN_CHANNELS && out < OUT_CHANNELS ? weights[offset] : 0.0f;
        }
        float *to = arguments.prepared<float>() + static_cast<i64>(i / HALVES) * STEP_WEIGHTS + item;
        transform<FilterTransform>(
            filter, [&](int row, int column, float value) { to[(4 * row + column) * DEPTH * WIDE] = value; });
    }
}

KERNEL(THREADS, 1) winograd_data(const Launch launch) {
    const Arguments arguments(launch);
    Shared &shared = dynamic_shared<Shared>();
    const Problem problem(arguments, ConvSizes<int>(arguments));
    const Epilogue epilogue(arguments);
    const float *input = arguments.a();
    begin_layer();
    for (i64 item = arguments.block; item < problem.tiles * problem.parts; item += arguments.blocks) {
        const int part = problem.parts == 1 ? 0 : static_cast<u32>(item) / static_cast<u32>(problem.tiles);
        const Tile tile(item - part * problem.tiles);
        Factors factors(arguments, input, problem, tile);
        sum_places(shared, factors, part_start(STEPS, part, problem.parts),
                   part_start(STEPS, part + 1, problem.parts));
        transform_sums<OutputTransform>(shared, [](int input_tile, int row, int column) {
            return Problem::m_of(input_tile, row, column);
        });
        if (problem.parts > 1) {
            save_part(shared.results, arguments.workspace<float>() + item * TILE_ELEMENTS, false);
        } else {
            store_tile<OUT_CHANNELS>(shared.results, epilogue,
                                     [&](int m, int n) { return problem.locate(tile, m, n); });
        }
    }
}

KERNEL(JOIN_THREADS) dense_join(const Launch launch) {
    const Arguments arguments(launch);
    const Problem problem(arguments, ConvSizes<int>(arguments));
    join_parts<TileResults>(arguments, problem.parts > 1 ? problem.tiles : 0, problem.parts,
                            [&](i64 tile, int m, int n) { return problem.locate(Tile(tile), m, n); });
}
