// Backward filter for depthwise layers and small groups, on the FMA units.
//
// Layout: a block takes a Job of grouped_parts.cuh, and copies x and dy to shared memory tile by tile. A
// thread keeps the sums of all the job's taps for a few pairs of channels (its lane) in registers, and the
// threads of a lane (its workers) share out each tile's register tiles. Limits: the two boxes must fit in
// shared memory. The part of a register tile that lies past dy counts as zeros, so an Inf or NaN at the far
// border of x can reach taps of its own group that do not cover it. Speed: x and dy are read once for all
// taps, and threads exchange nothing until their job is done.
#include "grouped_floats.cuh"
#include "grouped_parts.cuh"

constexpr int TAPS = TAPS_H * TAPS_W;
constexpr int SOURCE_LANES = GROUP_SOURCES / THREAD_SOURCES;
constexpr int LANES = TILE_TARGETS / TARGETS * SOURCE_LANES;
constexpr int WORKERS = lesser(THREADS / LANES, REGISTER_TILES);

static_assert(WORKERS > 0);

struct Stage {
    SourceBox x;
    TargetBox dy;
};

union Shared {
    Stage stages[NUM_STAGES];
    float sums[TAPS][THREADS + 1];
};
static_assert(sizeof(Shared) <= SHARED_BYTES);

using Sums = float[PAIRS][TAPS_H][TAPS_W];

// A lane's first channels within the tile.
struct Lane {
    u32 target, group_source;

    DEVICE explicit Lane(u32 lane)
        : target(lane / SOURCE_LANES * TARGETS), group_source(lane % SOURCE_LANES * THREAD_SOURCES) {
    }

    DEVICE int source() const {
        return target / GROUP_TARGETS * GROUP_SOURCES + group_source;
    }
};

DEVICE void add_register_tile(Sums &sums, const Staged *x, const Staged *dy) {
    float gradients[PATCH_H][PATCH_W][TARGETS];
#pragma unroll
    for (int i = 0; i < PATCH_H; i++) {
        read_row<TargetBox, PATCH_W>(gradients[i], dy + TargetBox::offset(0, i, 0));
    }
    for_each_tap<TAPS_H, TAPS_W, Sources>(
        [&](auto &sources, int row) {
            read_row<SourceBox, Columns::advance(PATCH_W)>(sources, x + SourceBox::offset(0, row, 0));
        },
        [&](int i, int j, int r, int s, const Sources &sources) {
#pragma unroll
            for (int pair = 0; pair < PAIRS; pair++) {
                sums[pair][r][s] += sources[source_of_pair(pair)] * gradients[i][j][pair % TARGETS];
            }
        });
}

DEVICE void add_tile(Sums &sums, const Stage &stage, const Corner &target) {
    if (LANES * WORKERS < THREADS && threadIdx.x >= LANES * WORKERS) {
        return;
    }
    const Lane lane(CHANNELS_LAST ? threadIdx.x % LANES : threadIdx.x / WORKERS);
    const u32 worker = CHANNELS_LAST ? threadIdx.x / LANES : threadIdx.x % WORKERS;
#pragma unroll 1
    for (u32 index = worker; index < REGISTER_TILES; index += WORKERS) {
        const RegisterTile register_tile(index);
        if (register_tile.exists(target)) {
            add_register_tile(sums, register_tile.window(stage.x, lane.source()),
                              stage.dy.items +
                                  TargetBox::offset(lane.target, register_tile.row, register_tile.column));
        }
    }
}

// Adds up the workers of each lane, whose sums for one pair of channels are in shared memory.
DEVICE void put_pair(const Shared &shared, const Arguments &arguments, const Job &job, int pair) {
#pragma unroll 1
    for (u32 item = threadIdx.x; item < LANES * TAPS; item += THREADS) {
        const u32 tap = item % TAPS;
        const u32 index = item / TAPS;
        float sum = 0;
#pragma unroll 8
        for (int worker = 0; worker < WORKERS; worker++) {
            sum += shared.sums[tap][CHANNELS_LAST ? worker * LANES + index : index * WORKERS + worker];
        }
        const Lane lane(index);
        job.put(arguments, lane.target + pair % TARGETS, lane.group_source + pair / TARGETS, tap / TAPS_W,
                tap % TAPS_W, sum);
    }
}

KERNEL(THREADS, RESIDENT) grouped_filter(const Launch launch) {
    const Arguments arguments(launch);
    Shared &shared = dynamic_shared<Shared>();
    const Tiling tiling{ConvSizes<Index>(arguments)};
    begin_layer();
    for (u64 index = arguments.block; index < Job::count(arguments); index += arguments.blocks) {
        const Job job(index);
        Sums sums = {};
        job.add_tiles(arguments, tiling, shared.stages,
                      [&](const Stage &stage, const Corner &target) { add_tile(sums, stage, target); });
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
