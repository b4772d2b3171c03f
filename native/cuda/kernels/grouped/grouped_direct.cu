// Forward and backward data for depthwise layers and small groups, on the FMA units.
//
// Layout: a block takes TILE_GROUPS groups of a TILE_H by TILE_W tile. It copies the source under the tile
// and the groups' weights to shared memory, and each thread sums one register tile. Threads run along
// channels in NHWC and along columns in NCHW, where results go back through shared memory so that rows of any
// width and alignment are written whole. Limits: the tile's box and weights must fit in shared memory. Speed:
// a box is requested all at once and blocks are small, so the resident ones keep memory busy while a few of
// them multiply. A source pixel is read and converted once for all the taps of a register tile that meet it.
#include "grouped_floats.cuh"
#include "grouped_gather.cuh"

// A lane is a thread's share of the tile's channels.
constexpr int LANES = TILE_TARGETS / TARGETS;
constexpr int SOURCE_STEPS = GROUP_SOURCES / THREAD_SOURCES;
constexpr int WINDOW_ALIGNMENT = gcd(Columns::advance(PATCH_W), TAPS_W < S ? Columns::advance(0, TAPS_W) : 0);

static_assert(LANES * REGISTER_TILES <= THREADS);

using Results = Box<TARGET_CHANNELS, CHANNELS_LAST ? 1 : TILE_TARGETS, CHANNELS_LAST ? 1 : TILE_H,
                    CHANNELS_LAST ? 1 : TILE_W>;

union Stage {
    SourceBox source;
    Results results;
};

struct Shared {
    Stage stages[NUM_STAGES];
    // [lane][source step][r][s][pair], an odd number of vectors to a lane.
    alignas(16) float weights[LANES][round_up(SOURCE_STEPS * R * S * PAIRS, 4) | 4];
};
static_assert(sizeof(Shared) <= SHARED_BYTES);

using Sums = float[PATCH_H][PATCH_W][TARGETS];

template <int ROW_TAPS, int COLUMN_TAPS>
DEVICE void add_taps(Sums &sums, const Staged *window, const float *first_weight) {
    float weights[ROW_TAPS][COLUMN_TAPS][PAIRS];
#pragma unroll
    for (int tap = 0; tap < ROW_TAPS * COLUMN_TAPS; tap++) {
        const int r = tap / COLUMN_TAPS;
        const int s = tap % COLUMN_TAPS;
        load_floats(weights[r][s], first_weight + (r * S + s) * PAIRS);
    }
    for_each_tap<ROW_TAPS, COLUMN_TAPS, Sources>(
        [&](auto &sources, int row) {
            read_row<SourceBox, WINDOW_ALIGNMENT>(sources, window + SourceBox::offset(0, row, 0));
        },
        [&](int i, int j, int r, int s, const Sources &sources) {
#pragma unroll
            for (int pair = 0; pair < PAIRS; pair++) {
                sums[i][j][pair % TARGETS] += sources[source_of_pair(pair)] * weights[r][s][pair];
            }
        });
}

DEVICE void sum_register_tile(Sums &sums, const SourceBox &box, const float *weights,
                              const RegisterTile &register_tile, u32 lane) {
    const int first_source = lane * TARGETS / GROUP_TARGETS * GROUP_SOURCES;
#pragma unroll 1
    for (int step = 0; step < SOURCE_STEPS; step++) {
        const Staged *window = register_tile.window(box, first_source + step * THREAD_SOURCES);
        for_each_tap_part([&](auto part) {
            add_taps<part.ROWS, part.COLUMNS>(sums, window + part.template window_offset<SourceBox>(),
                                              weights + ((step * R + part.r) * S + part.s) * PAIRS);
        });
    }
}

DEVICE void write_to_shared(Results &results, const Sums &sums, const RegisterTile &register_tile, u32 lane) {
    constexpr int WIDTH = gcd(PATCH_W, 4);
    Staged *corner = results.items + Results::offset(lane * TARGETS, register_tile.row, register_tile.column);
#pragma unroll
    for (int line = 0; line < TARGETS * PATCH_H; line++) {
#pragma unroll
        for (int j = 0; j < PATCH_W; j += WIDTH) {
            float vector[WIDTH];
#pragma unroll
            for (int e = 0; e < WIDTH; e++) {
                vector[e] = sums[line % PATCH_H][j + e][line / PATCH_H];
            }
            store_floats(corner + Results::offset(line / PATCH_H, line % PATCH_H, j), vector);
        }
    }
}

// Issues all loads before the first store. The compiler cannot reorder them itself, as it must assume that
// they may alias.
DEVICE void store_strip(const Results &results, const Results::Strip &strip, const Epilogue &epilogue) {
    const Index room = strip.limit - strip.position;
    const auto exists = [&](int i) { return strip.in_box(i) && i * strip.STEP < room; };
    float sums[Results::STEPS][1];
    Sides<1> sides[Results::STEPS];
#pragma unroll
    for (int i = 0; i < Results::STEPS; i++) {
        const Unsigned distance = exists(i) ? strip.line_elements * (i * strip.STEP) : 0;
        sides[i] = epilogue.fetch<1, false>(strip.tensor_offset + distance, strip.channel);
        sums[i][0] = to_float(results.items[strip.box_at(strip.in_box(i) ? i : 0)]);
    }

    Epilogue at = epilogue;
#pragma unroll
    for (int i = 0; i < Results::STEPS; i++) {
        at.out = strip.tensor_at(epilogue.out, i, at.out);
        at.out2 = HAS_OUT2 ? strip.tensor_at(epilogue.out2, i, at.out2) : nullptr;
        if (exists(i)) {
            at.store(sums[i], sides[i], 0);
        }
    }
}

DEVICE void finish_tile(const Shared &shared, Stage &stage, const Epilogue &epilogue, const Corner &target) {
    const u32 lane = CHANNELS_LAST ? threadIdx.x % LANES : threadIdx.x / REGISTER_TILES;
    const RegisterTile register_tile(CHANNELS_LAST ? threadIdx.x / LANES : threadIdx.x % REGISTER_TILES);
    const int channel = target.channel + lane * TARGETS;
    const bool has_work = (LANES * REGISTER_TILES == THREADS || threadIdx.x < LANES * REGISTER_TILES) &&
                          (GROUPS % TILE_GROUPS == 0 || channel < TARGET_CHANNELS) &&
                          register_tile.exists(target);
    Sums sums = {};
    if constexpr (CHANNELS_LAST) {
        const Sides<TARGETS> channel_sides = fetch_channel_sides<TARGETS>(epilogue, channel);
        finish_filling();
        if (has_work) {
            sum_register_tile(sums, stage.source, shared.weights[lane], register_tile, lane);
            store_register_tile(sums, epilogue, channel_sides, target, register_tile, channel);
        }
    } else {
        finish_filling();
        if (has_work) {
            sum_register_tile(sums, stage.source, shared.weights[lane], register_tile, lane);
        }
        __syncthreads();
        if (has_work) {
            write_to_shared(stage.results, sums, register_tile, lane);
        }
        __syncthreads();
        Results::for_each_strip(target, [&](const Results::Strip &strip) {
            if (strip.in_tensor(0)) {
                store_strip(stage.results, strip, epilogue);
            }
        });
    }
}

KERNEL(THREADS, RESIDENT) grouped_direct(const Launch launch) {
    const Arguments arguments(launch);
    Shared &shared = dynamic_shared<Shared>();
    gather_tiles(
        arguments, shared.stages,
        [&](u32 target, u32 source, u32 tap, Element weight) {
            const u32 pair = source % THREAD_SOURCES * TARGETS + target % TARGETS;
            shared.weights[target / TARGETS][(source / THREAD_SOURCES * (R * S) + tap) * PAIRS + pair] =
                to_float(weight);
        },
        [&](Stage &stage, const Epilogue &epilogue, const Corner &target) {
            finish_tile(shared, stage, epilogue, target);
        });
}
