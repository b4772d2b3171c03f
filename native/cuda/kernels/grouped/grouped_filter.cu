// Backward filter for depthwise layers and small groups, on the float units.
//
// Layout: a block takes TILE_GROUPS groups, TAPS_H by TAPS_W of their taps, and one part of the pixel tiles. For
// each tile it copies x and dy to shared memory. A thread keeps the sums of all those taps for a few pairs of
// channels (its lane) in registers, and the threads of a lane (its workers) share out the tile's patches.
// Limits: the two boxes must fit in shared memory. The part of a patch that lies past dy counts as zeros, so an
// Inf or NaN at the far border of x can reach taps of its own group that do not cover it.
// Speed: x and dy are read once for all taps, and threads exchange nothing until their part is done.
#include "grouped_parts.cuh"
#include "grouped_patch.cuh"

constexpr int PAIRS = TARGETS * THREAD_SOURCES;
constexpr int TAPS = TAPS_H * TAPS_W;
constexpr int SOURCE_LANES = GROUP_SOURCES / THREAD_SOURCES;
constexpr int LANES = TILE_TARGETS / TARGETS * SOURCE_LANES;
constexpr int WORKERS = lesser(THREADS / LANES, PATCHES);
constexpr int COLUMN_PARTS = ceil_div(S, TAPS_W);
constexpr int TAP_PARTS = ceil_div(R, TAPS_H) * COLUMN_PARTS;

static_assert(WORKERS > 0 && BOX_H >= Rows::span(TILE_H, TAPS_H) && BOX_W >= Columns::span(TILE_W, TAPS_W));

union Shared {
    struct {
        SourceBox x;
        TargetBox dy;
    } boxes;
    float sums[TAPS][THREADS + 1];
};
static_assert(sizeof(Shared) <= SHARED_BYTES);

using Sums = float[PAIRS][TAPS_H][TAPS_W];

// A lane's first channels within the tile.
struct Lane {
    int target, group_source;

    DEVICE explicit Lane(u32 lane)
        : target(lane / SOURCE_LANES * TARGETS), group_source(lane % SOURCE_LANES * THREAD_SOURCES) {
    }

    DEVICE int source() const {
        return static_cast<u32>(target) / GROUP_TARGETS * GROUP_SOURCES + group_source;
    }
};

DEVICE void add_patch(Sums &sums, const Staged *x, const Staged *dy) {
    float gradients[PATCH_H][PATCH_W][TARGETS];
#pragma unroll
    for (int i = 0; i < PATCH_H; i++) {
        read_row<TargetBox, PATCH_W>(gradients[i], dy + TargetBox::offset(0, i, 0));
    }
    for_each_tap<TAPS_H, TAPS_W, Columns::advance(PATCH_W)>(
        x, [&](int i, int j, int r, int s, const float(&sources)[SOURCES]) {
#pragma unroll
            for (int pair = 0; pair < PAIRS; pair++) {
                const int target = pair % TARGETS;
                sums[pair][r][s] +=
                    sources[target / THREAD_TARGETS * THREAD_SOURCES + pair / TARGETS] * gradients[i][j][target];
            }
        });
}

DEVICE void add_tile(Sums &sums, const Shared &shared, const Corner &target) {
    const Lane lane(CHANNELS_LAST ? threadIdx.x % LANES : threadIdx.x / WORKERS);
    const u32 worker = CHANNELS_LAST ? threadIdx.x / LANES : threadIdx.x % WORKERS;
    if (LANES * WORKERS < THREADS && threadIdx.x >= LANES * WORKERS) {
        return;
    }
#pragma unroll 1
    for (u32 patch = worker; patch < PATCHES; patch += WORKERS) {
        const int row = patch / PATCH_COLUMNS * PATCH_H;
        const int column = patch % PATCH_COLUMNS * PATCH_W;
        if (target.row + row * LATTICE_H < target.height && target.column + column * LATTICE_W < target.width) {
            add_patch(sums,
                      shared.boxes.x.items + SourceBox::offset(lane.source(), Rows::advance(row), Columns::advance(column)),
                      shared.boxes.dy.items + TargetBox::offset(lane.target, row, column));
        }
    }
}

// What a block sums: its groups, the first of its taps, and its part of the pixels.
struct Job {
    u32 group_tile, r, s, part;

    DEVICE explicit Job(u64 index) {
        const u32 taps = take_digit(index, TAP_PARTS);
        r = taps / COLUMN_PARTS * TAPS_H;
        s = taps % COLUMN_PARTS * TAPS_W;
        group_tile = take_digit(index, GROUP_TILES);
        part = static_cast<u32>(index);
    }
};

// Adds up the workers of each lane, whose sums for one pair of channels are in shared memory.
DEVICE void put_pair(const Shared &shared, const Arguments &arguments, const Job &job, int pair) {
#pragma unroll 1
    for (u32 item = threadIdx.x; item < LANES * TAPS; item += THREADS) {
        const u32 tap = item % TAPS;
        const u32 lane_index = item / TAPS;
        float sum = 0;
#pragma unroll 8
        for (int worker = 0; worker < WORKERS; worker++) {
            sum += shared.sums[tap][CHANNELS_LAST ? worker * LANES + lane_index : lane_index * WORKERS + worker];
        }
        const Lane lane(lane_index);
        const int k = job.group_tile * TILE_TARGETS + lane.target + pair % TARGETS;
        const int r = job.r + tap / TAPS_W;
        const int s = job.s + tap % TAPS_W;
        if (k < K && r < R && s < S) {
            put_partial_sum(arguments, job.part, weight_offset(k, lane.group_source + pair / TARGETS, r, s), sum);
        }
    }
}

KERNEL(THREADS, RESIDENT) grouped_filter(const Arguments arguments) {
    Shared &shared = dynamic_shared<Shared>();
    const Tiling tiling{ConvSizes<int>(arguments)};
    const Element *x = arguments.a();
    const Element *dy = arguments.b();
    const u32 parts = arguments.split;
    begin_layer();
    for (u64 index = blockIdx.x; index < static_cast<u64>(parts) * GROUP_TILES * TAP_PARTS; index += gridDim.x) {
        const Job job(index);
        Sums sums = {};
        for (u32 pixel_tile = job.part; pixel_tile < tiling.pixel_tiles(); pixel_tile += parts) {
            const Tile tile = tiling.at(pixel_tile, job.group_tile);
            const Corner target = tiling.target(tile);
            Corner source = tiling.source(tile);
            source.row += job.r * DILATION_H;
            source.column += job.s * DILATION_W;
            shared.boxes.x.start_filling(x, source);
            shared.boxes.dy.start_filling(dy, target);
            finish_filling();
            add_tile(sums, shared, target);
            __syncthreads();
        }
#pragma unroll
        for (int pair = 0; pair < PAIRS; pair++) {
#pragma unroll
            for (int tap = 0; tap < TAPS; tap++) {
                shared.sums[tap][threadIdx.x] = sums[pair][tap / TAPS_W][tap % TAPS_W];
            }
            __syncthreads();
            put_pair(shared, arguments, job, pair);
            __syncthreads();
        }
    }
}
