// Forward and backward data for depthwise layers and small groups, on the float units.
//
// Layout: a block takes TILE_GROUPS groups of a TILE_H by TILE_W tile. It copies the source under the tile and
// the groups' weights to shared memory, and each thread sums one patch in registers. Lanes run along channels
// in NHWC and along columns in NCHW, where results go back through shared memory so that rows of any width
// and alignment are written whole.
// Limits: the tile's box and weights must fit in shared memory.
// Speed: a box is requested all at once and blocks are small, so the resident ones keep memory busy while a
// few of them multiply. A source pixel is read once for all the taps of a patch that meet it.
#include "grouped_patch.cuh"

// A lane is a thread's share of the tile's channels.
constexpr int LANES = TILE_TARGETS / TARGETS;
constexpr int TAP_WEIGHTS = THREAD_SOURCES * TARGETS;
constexpr int SOURCE_STEPS = GROUP_SOURCES / THREAD_SOURCES;
constexpr int LANE_WEIGHTS = SOURCE_STEPS * R * S * TAP_WEIGHTS;
constexpr int WINDOW_ALIGNMENT = gcd(Columns::advance(PATCH_W), TAPS_W < S ? Columns::advance(0, TAPS_W) : 0);
constexpr bool SIDES_BY_CHANNEL = CHANNEL_SIDES == (1 << SIDE_COUNT) - 1;

static_assert(LANES * PATCHES <= THREADS && BOX_H >= Rows::span(TILE_H, R) && BOX_W >= Columns::span(TILE_W, S));
static_assert((TAPS_H == R || TAPS_H % Rows::UP == 0) && (TAPS_W == S || TAPS_W % Columns::UP == 0));

struct Shared {
    // [lane][source step][r][s][source][target], an odd number of vectors to a lane.
    alignas(16) float weights[LANES][round_up(LANE_WEIGHTS, 4) | 4];
    union {
        SourceBox source;
        Box<TARGET_CHANNELS, CHANNELS_LAST ? 1 : TILE_TARGETS, CHANNELS_LAST ? 1 : TILE_H, CHANNELS_LAST ? 1 : TILE_W>
            results;
    };
};
static_assert(sizeof(Shared) <= SHARED_BYTES);

using Sums = float[PATCH_H][PATCH_W][TARGETS];

// A thread's patch within the tile.
struct Patch {
    int lane, row, column;

    DEVICE Patch() {
        const u32 patch = CHANNELS_LAST ? threadIdx.x / LANES : threadIdx.x % PATCHES;
        lane = CHANNELS_LAST ? threadIdx.x % LANES : threadIdx.x / PATCHES;
        row = patch / PATCH_COLUMNS * PATCH_H;
        column = patch % PATCH_COLUMNS * PATCH_W;
    }

    DEVICE bool has_work(const Corner &target) const {
        return (LANES * PATCHES == THREADS || threadIdx.x < LANES * PATCHES) &&
               (GROUPS % TILE_GROUPS == 0 || target.channel + lane * TARGETS < TARGET_CHANNELS) &&
               target.row + row * LATTICE_H < target.height && target.column + column * LATTICE_W < target.width;
    }
};

// Reads the filter in its own order, which is the order in which it is coalesced.
DEVICE void stage_weights(Shared &shared, const Element *filter, u32 group_tile) {
    constexpr int GROUP_WEIGHTS = GROUP_K * GROUP_C * R * S;
    constexpr int COUNT = TILE_GROUPS * GROUP_WEIGHTS;
    constexpr int BATCH = lesser(ceil_div(COUNT, THREADS), 16);
    const u32 start = group_tile * COUNT;
    const u32 count = GROUPS % TILE_GROUPS == 0 ? COUNT : lesser(u32{COUNT}, GROUPS * GROUP_WEIGHTS - start);
#pragma unroll 1
    for (u32 batch = 0; batch < COUNT; batch += BATCH * THREADS) {
        Element values[BATCH];
#pragma unroll
        for (int i = 0; i < BATCH; i++) {
            values[i] = filter[start + lesser(batch + i * THREADS + threadIdx.x, count - 1)];
        }
#pragma unroll
        for (int i = 0; i < BATCH; i++) {
            u32 index = lesser(batch + i * THREADS + threadIdx.x, u32{COUNT});
            const u32 minor = take_digit(index, FILTER_LAYOUT == NHWC ? GROUP_C : R * S);
            const u32 major = take_digit(index, FILTER_LAYOUT == NHWC ? R * S : GROUP_C);
            const u32 c = FILTER_LAYOUT == NHWC ? minor : major;
            const u32 tap = FILTER_LAYOUT == NHWC ? major : minor;
            const u32 target = TRANSPOSED ? index / GROUP_K * GROUP_C + c : index;
            const u32 source = TRANSPOSED ? index % GROUP_K : c;
            const u32 step = source / THREAD_SOURCES * (R * S) + (TRANSPOSED ? R * S - 1 - tap : tap);
            if (index < TILE_GROUPS * GROUP_K) {
                shared.weights[target / TARGETS][step * TAP_WEIGHTS + source % THREAD_SOURCES * TARGETS + target % TARGETS] =
                    to_float(values[i]);
            }
        }
    }
}

template <int ROW_TAPS, int COLUMN_TAPS>
DEVICE void add_taps(Sums &sums, const Staged *window, const float *lane_weights) {
    float weights[ROW_TAPS][COLUMN_TAPS][THREAD_SOURCES][TARGETS];
#pragma unroll
    for (int tap = 0; tap < ROW_TAPS * COLUMN_TAPS; tap++) {
#pragma unroll
        for (int source = 0; source < THREAD_SOURCES; source++) {
            const int r = tap / COLUMN_TAPS;
            const int s = tap % COLUMN_TAPS;
            load_floats(weights[r][s][source], lane_weights + (r * S + s) * TAP_WEIGHTS + source * TARGETS);
        }
    }
    for_each_tap<ROW_TAPS, COLUMN_TAPS, WINDOW_ALIGNMENT>(
        window, [&](int i, int j, int r, int s, const float(&sources)[SOURCES]) {
#pragma unroll
            for (int e = 0; e < TAP_WEIGHTS; e++) {
                const int source = e / TARGETS;
                const int target = e % TARGETS;
                sums[i][j][target] +=
                    sources[target / THREAD_TARGETS * THREAD_SOURCES + source] * weights[r][s][source][target];
            }
        });
}

// Filters too large to unroll are taken TAPS_H by TAPS_W taps at a time.
template <int ROW_TAPS>
DEVICE void add_filter_rows(Sums &sums, const Staged *window, const float *weights) {
#pragma unroll 1
    for (int part = 0; part < S / TAPS_W; part++) {
        add_taps<ROW_TAPS, TAPS_W>(sums, window, weights);
        window += SourceBox::offset(0, 0, Columns::advance(0, TAPS_W));
        weights += TAPS_W * TAP_WEIGHTS;
    }
    if constexpr (S % TAPS_W != 0) {
        add_taps<ROW_TAPS, S % TAPS_W>(sums, window, weights);
    }
}

DEVICE void add_filter(Sums &sums, const Staged *window, const float *weights) {
#pragma unroll 1
    for (int part = 0; part < R / TAPS_H; part++) {
        add_filter_rows<TAPS_H>(sums, window, weights);
        window += SourceBox::offset(0, Rows::advance(0, TAPS_H), 0);
        weights += TAPS_H * S * TAP_WEIGHTS;
    }
    if constexpr (R % TAPS_H != 0) {
        add_filter_rows<R % TAPS_H>(sums, window, weights);
    }
}

DEVICE void sum_patch(Sums &sums, const Shared &shared, const Patch &patch) {
    const int first_source = THREAD_GROUPS > 1 ? patch.lane * SOURCES : patch.lane / (GROUP_TARGETS / THREAD_TARGETS) * GROUP_SOURCES;
    const Staged *window = shared.source.items +
                           SourceBox::offset(first_source, Rows::advance(patch.row), Columns::advance(patch.column));
#pragma unroll 1
    for (int step = 0; step < SOURCE_STEPS; step++) {
        add_filter(sums, window + SourceBox::offset(step * THREAD_SOURCES, 0, 0),
                   shared.weights[patch.lane] + step * (R * S * TAP_WEIGHTS));
    }
}

// NHWC: the lanes of a pixel write neighbouring channels straight from their registers.
DEVICE void store_patch(const Sums &sums, const Epilogue &epilogue, const Sides<TARGETS> &channel_sides,
                        const Corner &target, const Patch &patch) {
    const int channel = target.channel + patch.lane * TARGETS;
    const int row = target.row + patch.row * LATTICE_H;
    const int column = target.column + patch.column * LATTICE_W;
#pragma unroll
    for (int i = 0; i < PATCH_H; i++) {
        if (i > 0 && row + i * LATTICE_H >= target.height) {
            break;
        }
        const i64 start =
            target.image_offset + (((row + i * LATTICE_H) * target.width + column) * TARGET_CHANNELS + channel);
        constexpr i64 STEP = static_cast<i64>(LATTICE_W) * TARGET_CHANNELS;
        Sides<TARGETS> sides[PATCH_W];
#pragma unroll
        for (int j = 0; j < PATCH_W; j++) {
            const i64 offset = column + j * LATTICE_W < target.width ? start + j * STEP : start;
            sides[j] = SIDES_BY_CHANNEL ? channel_sides : epilogue.fetch<TARGETS, true>(offset, channel);
        }
#pragma unroll
        for (int j = 0; j < PATCH_W; j++) {
            if (j == 0 || column + j * LATTICE_W < target.width) {
                epilogue.store(sums[i][j], sides[j], start + j * STEP);
            }
        }
    }
}

// NCHW: patches go to shared memory, from where the block writes rows.
template <typename Results>
DEVICE void park_patch(Results &results, const Sums &sums, const Patch &patch) {
    constexpr int WIDTH = gcd(PATCH_W, 4);
    Staged *corner = results.items + Results::offset(patch.lane * TARGETS, patch.row, patch.column);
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

template <typename Results>
DEVICE void store_results(const Results &results, const Epilogue &epilogue, const Corner &target) {
    Results::for_each_strip(target, [&](const typename Results::Strip &strip) {
        if (!strip.in_tensor(0)) {
            return;
        }
        Sides<1> sides[Results::STRIP_ROWS];
#pragma unroll
        for (int i = 0; i < Results::STRIP_ROWS; i++) {
            const i64 offset = strip.tensor_offset + (strip.in_box(i) && strip.in_tensor(i) ? i * strip.tensor_step : 0);
            sides[i] = epilogue.fetch<1, false>(offset, strip.channel);
        }
#pragma unroll
        for (int i = 0; i < Results::STRIP_ROWS; i++) {
            const float sum[1] = {to_float(results.items[strip.box_at(strip.in_box(i) ? i : 0)])};
            if (strip.in_box(i) && strip.in_tensor(i)) {
                epilogue.store(sum, sides[i], strip.tensor_offset + i * strip.tensor_step);
            }
        }
    });
}

DEVICE void finish_tile(Shared &shared, const Epilogue &epilogue, const Corner &target) {
    const Patch patch;
    const bool has_work = patch.has_work(target);
    Sums sums = {};
    if constexpr (CHANNELS_LAST) {
        Sides<TARGETS> channel_sides = {};
        if (SIDES_BY_CHANNEL && has_work) {
            channel_sides = epilogue.fetch<TARGETS, true>(0, target.channel + patch.lane * TARGETS);
        }
        finish_filling();
        if (has_work) {
            sum_patch(sums, shared, patch);
            store_patch(sums, epilogue, channel_sides, target, patch);
        }
    } else {
        finish_filling();
        if (has_work) {
            sum_patch(sums, shared, patch);
        }
        __syncthreads();
        if (has_work) {
            park_patch(shared.results, sums, patch);
        }
        __syncthreads();
        store_results(shared.results, epilogue, target);
    }
}

KERNEL(THREADS, RESIDENT) grouped_direct(const Arguments arguments) {
    Shared &shared = dynamic_shared<Shared>();
    const Tiling tiling{ConvSizes<int>(arguments)};
    const Epilogue epilogue(arguments);
    const Element *source = arguments.a();
    const Element *filter = arguments.b();
    u32 staged_groups = GROUP_TILES;
    u64 index = blockIdx.x;
    if (index >= tiling.count()) {
        begin_layer();
        return;
    }
    Tile tile = tiling.at(index);
    if (B_IS_CONSTANT) {
        staged_groups = tile.group_tile;
        stage_weights(shared, filter, staged_groups);
    }
    begin_layer();
    while (true) {
        shared.source.start_filling(source, tiling.source(tile));
        if (tile.group_tile != staged_groups) {
            staged_groups = tile.group_tile;
            stage_weights(shared, filter, staged_groups);
        }
        finish_tile(shared, epilogue, tiling.target(tile));
        index += gridDim.x;
        if (index >= tiling.count()) {
            return;
        }
        tile = tiling.at(index);
        __syncthreads();
    }
}
