// Forward and backward data as an implicit GEMM: pixels (m) by output channels (n), summed over the channels
// of each tap. Any geometry, layout, type and alignment.
//
// Pixels are numbered through the whole batch, so no width wastes part of a tile. Strided backward data is a
// small convolution for each phase, and spends nothing on zeros. A phase that no tap reaches has no tiles:
// those of the other phases finish it. dense_prepare lays the weights out in the
// order of the terms; dense_join adds the parts of a split sum.
#include "dense_product.cuh"
#include "dense_weights.cuh"

constexpr int ALL_IN = BACKWARD ? K : C;
constexpr int ALL_OUT = BACKWARD ? C : K;
constexpr int PHASES = Vertical::PHASES * Horizontal::PHASES;
constexpr int TILES_N = ceil_div(OUT_CHANNELS, TILE_N);
constexpr int REACHED_PHASES = Vertical::FIRST_TAPS * Horizontal::FIRST_TAPS;
constexpr int TILES_PER_PIXELS = TILES_N * REACHED_PHASES * GROUPS;

// A K-major factor costs the FMA units a tenth of their rate in register bank conflicts, so theirs are never
// K-major.
using DataStage = Stage<CHANNELS_LAST && ON_TENSOR_CORES, WEIGHTS_K_MAJOR>;
using DataResults = Results<CHANNELS_LAST>;

struct Shared {
    TileMemory<DataStage, DataResults> tile;
    Barrier weights_landed[NUM_STAGES]; // for wgmma, whose weights come by bulk copies
};
static_assert(sizeof(Shared) <= SHARED_BYTES);

// Tiles that read the same pixels, or write the same lines, have neighbouring numbers, so they run together
// and share those in the L2 cache.
struct Tile {
    Index first_pixel;
    int first_channel, group, first_r, first_s, phase_row, phase_column;

    DEVICE explicit Tile(i64 number) {
        const u32 rest = static_cast<u64>(number) % TILES_PER_PIXELS;
        first_pixel = static_cast<u64>(number) / TILES_PER_PIXELS * TILE_M;
        first_channel = rest % TILES_N * TILE_N;
        first_s = rest / TILES_N % Horizontal::FIRST_TAPS;
        first_r = rest / (TILES_N * Horizontal::FIRST_TAPS) % Vertical::FIRST_TAPS;
        phase_column = Horizontal::phase_of(first_s);
        phase_row = Vertical::phase_of(first_r);
        group = GROUPS == 1 ? 0 : rest / (TILES_N * REACHED_PHASES);
    }
};

struct Problem {
    Source<ALL_IN, SOURCE_PITCH> input;
    Index out_height, out_width;
    PixelGrid grid; // of one phase
    i64 tiles;
    int parts;

    DEVICE Problem(const Arguments &arguments, const ConvSizes<Index> &sizes)
        : input{arguments.a() + SOURCE_START, BACKWARD ? sizes.p : sizes.h, BACKWARD ? sizes.q : sizes.w},
          out_height(BACKWARD ? sizes.h : sizes.p), out_width(BACKWARD ? sizes.w : sizes.q),
          grid(sizes.n, ceil_div(out_height, Vertical::PHASES), ceil_div(out_width, Horizontal::PHASES)),
          tiles(static_cast<i64>(ceil_div(grid.count, TILE_M)) * TILES_PER_PIXELS),
          parts(part_count(arguments, tiles)) {
    }

    DEVICE Destination locate(const Tile &tile, int m, int n) const {
        const Index pixel = tile.first_pixel + m;
        const int channel = tile.group * OUT_CHANNELS + tile.first_channel + n;
        const bool exists =
            (pixel < grid.count) & (OUT_CHANNELS % TILE_N == 0 || tile.first_channel + n < OUT_CHANNELS);
        if constexpr (CHANNELS_LAST && PHASES == 1) {
            return {static_cast<i64>(pixel) * ALL_OUT + channel, channel, exists};
        }
        const PixelGrid::Point at = grid.point(pixel);
        const Index row = at.row * Vertical::PHASES + tile.phase_row;
        const Index column = at.column * Horizontal::PHASES + tile.phase_column;
        return {element_offset<ALL_OUT>(at.image, channel, row * out_width + column, out_height * out_width),
                channel, exists && (PHASES == 1 || (row < out_height && column < out_width))};
    }
};

class Factors {
    Shared &shared;
    u32 &parities; // of each stage's barrier, from tile to tile
    const PhaseWindow window;
    Gather<TILE_M, DEPTH, Source<ALL_IN, SOURCE_PITCH>, PhaseWindow, !ON_TENSOR_CORES> pixels;
    const Element *const weights;
    const int lines;
    const bool is_split;

    DEVICE void start_weights(int stage, int step) const {
        FactorB<WEIGHTS_K_MAJOR> &part = shared.tile.stages[stage].b;
        const Element *corner = weights + weight_offset(0, 0, 0, 0, step * DEPTH);
        if constexpr (!WARPGROUPS) {
            copy_weights(part, corner, lines, window.columns() - step * DEPTH);
        } else if (threadIdx.x == 0) {
            copy_bulk(&part, corner, lesser(lines, TILE_N) * sizeof part.rows[0],
                      &shared.weights_landed[stage]);
        }
    }

  public:
    DEVICE Factors(Shared &memory, u32 &barrier_parities, const Arguments &arguments, const Problem &problem,
                   const Tile &tile)
        : shared(memory),
          parities(barrier_parities), window{Vertical::reach(tile.phase_row, tile.first_r),
                                             Horizontal::reach(tile.phase_column, tile.first_s)},
          pixels(problem.input, window, tile.group),
          weights(arguments.prepared<const Element>() +
                  weight_offset(tile.group, tile.first_r, tile.first_s, tile.first_channel, 0)),
          lines(MATRIX_LINES - tile.first_channel), is_split(problem.parts > 1) {
        pixels.move_to_pixels(problem.grid, tile.first_pixel);
    }

    DEVICE int steps() const {
        return ceil_div(window.columns(), DEPTH);
    }

    DEVICE void open(int first, int count) const {
#pragma unroll 1
        for (int i = 0; B_IS_CONSTANT && i < count; i++) {
            start_weights(i, first + i);
        }
        wait_for_inputs();
        // If the next launch starts early, its blocks go wherever this one left room, and are spread
        // unevenly. After a long sum on the FMA units, that costs more than the launch latency that it hides.
        if (ON_TENSOR_CORES || is_split || steps() <= 8) {
            let_next_launch_start();
        }
    }

    DEVICE void start(int stage, int step, bool opened) {
        if (!(B_IS_CONSTANT && opened)) {
            start_weights(stage, step);
        }
        pixels.move_to_columns(step * DEPTH);
        pixels.start(shared.tile.stages[stage].a);
    }

    DEVICE void await(int stage) const {
        if constexpr (WARPGROUPS) {
            barrier_wait(&shared.weights_landed[stage], parities >> stage & 1);
            parities ^= 1 << stage;
        }
    }

    DEVICE void land(int stage) {
        pixels.land(shared.tile.stages[stage].a);
    }
};

// Phases that no tap reaches have sums of zero, but still need their epilogue and stores. They are shared out
// among the parts of all tiles with the same pixels and channels.
DEVICE void finish_unreached_phases(const Problem &problem, const Epilogue &epilogue, Tile tile, int part) {
    const int own = part * REACHED_PHASES + tile.first_r * Horizontal::FIRST_TAPS + tile.first_s;
#pragma unroll 1
    for (int phase = own; phase < PHASES; phase += problem.parts * REACHED_PHASES) {
        tile.phase_row = phase / Horizontal::PHASES;
        tile.phase_column = phase % Horizontal::PHASES;
        if (!Vertical::is_reached(tile.phase_row) || !Horizontal::is_reached(tile.phase_column)) {
            store_tile<OUT_CHANNELS>(Zeros<DataResults>(), epilogue,
                                     [&](int m, int n) { return problem.locate(tile, m, n); });
        }
    }
}

KERNEL(THREADS, RESIDENT) dense_data(const Launch launch) {
    const Arguments arguments(launch);
    Shared &shared = dynamic_shared<Shared>();
    const Problem problem(arguments, ConvSizes<Index>(arguments));
    const Epilogue epilogue(arguments);
    u32 parities = 0;
    if constexpr (WARPGROUPS) {
        if (threadIdx.x < NUM_STAGES) {
            barrier_init(&shared.weights_landed[threadIdx.x], 1);
        }
    }
    for (i64 item = arguments.block; item < problem.tiles * problem.parts; item += arguments.blocks) {
        const int part = problem.parts == 1 ? 0 : static_cast<u32>(item) / static_cast<u32>(problem.tiles);
        const Tile tile(item - part * problem.tiles);
        Factors factors(shared, parities, arguments, problem, tile);
        sum_tile<true>(shared.tile, factors, part_start(factors.steps(), part, problem.parts),
                       part_start(factors.steps(), part + 1, problem.parts));
        if (problem.parts > 1) {
            save_part(shared.tile.results, arguments.workspace<float>() + item * TILE_ELEMENTS, false);
        } else {
            store_tile<OUT_CHANNELS>(shared.tile.results, epilogue,
                                     [&](int m, int n) { return problem.locate(tile, m, n); });
        }
        if constexpr (REACHED_PHASES < PHASES) {
            finish_unreached_phases(problem, epilogue, tile, part);
        }
    }
    wait_for_inputs();
}

KERNEL(JOIN_THREADS) dense_join(const Launch launch) {
    const Arguments arguments(launch);
    const Problem problem(arguments, ConvSizes<Index>(arguments));
    join_parts<DataResults>(arguments, problem.parts > 1 ? problem.tiles : 0, problem.parts,
                            [&](i64 tile, int m, int n) { return problem.locate(Tile(tile), m, n); });
}
