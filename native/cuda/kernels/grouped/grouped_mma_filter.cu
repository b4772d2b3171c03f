// Backward filter for small groups and depthwise layers of 16-bit NHWC tensors, on tensor cores.
//
// Layout: a block takes a Job of grouped_parts.cuh, and copies x and dy to shared memory tile by tile. A warp
// keeps, for each tap, the 16 by 16 sums of a slab's channels of dy against 16 of its channels of x. At the
// end it keeps those whose two channels are in one group. Limits: the channels of dy and x are multiples
// of 8. As in grouped_filter.cu, an Inf or NaN at the far border of x can reach taps of its own group that do
// not cover it. Speed: the tensor cores add across pixels, so nothing is converted and no warp needs
// another's sums.
#include "grouped_parts.cuh"
#include "grouped_slab.cuh"

static_assert(NUM_WARPS == SLABS * SOURCE_STEPS);

struct Stage {
    SourceBox x;
    TargetBox dy;
};

struct Shared {
    Stage stages[NUM_STAGES];
};
static_assert(sizeof(Shared) <= SHARED_BYTES);

using Sums = float[TAPS_H][TAPS_W][2][4];

DEVICE void add_set(Sums &sums, const Stage &stage, u32 set, u32 first_target, u32 first_source) {
    // Transposed, the matrices of dy must come as the first and last 8 channels of 8 register tiles, twice.
    const u32 lane = threadIdx.x % 32;
    const RegisterTile register_tile(set * 16 + lane / 16 * 8 + lane % 8);
    const Element *dy = stage.dy.items + TargetBox::offset(first_target + lane / 8 % 2 * 8, register_tile.row,
                                                           register_tile.column);
    Fragment gradients[PATCH_H][PATCH_W];
#pragma unroll
    for (int i = 0; i < PATCH_H; i++) {
        read_fragments<true, TargetBox>(gradients[i], dy + TargetBox::offset(0, i, 0));
    }
    const Element *x = register_tile_to_load(set).window(stage.x, first_source + channel_to_load());
    for_each_tap<TAPS_H, TAPS_W, Fragment>(
        [&](auto &pixels, int row) {
            read_fragments<true, SourceBox>(pixels, x + SourceBox::offset(0, row, 0));
        },
        [&](int i, int j, int r, int s, const Fragment &pixels) {
            multiply_add_both(sums[r][s], gradients[i][j], pixels);
        });
}

DEVICE void put_sums(const Sums &sums, const Arguments &arguments, const Job &job, u32 first_target,
                     u32 first_source) {
#pragma unroll
    for (int e = 0; e < 8; e++) {
        const u32 target = first_target + e / 2 % 2 * 8 + threadIdx.x % 32 / 4;
        const u32 source = first_source + e / 4 * 8 + threadIdx.x % 4 * 2 + e % 2;
        if (target / GROUP_TARGETS == source / GROUP_SOURCES) {
#pragma unroll
            for (int tap = 0; tap < TAPS_H * TAPS_W; tap++) {
                const int r = tap / TAPS_W;
                const int s = tap % TAPS_W;
                job.put(arguments, target, source % GROUP_SOURCES, r, s, sums[r][s][e / 4][e % 4]);
            }
        }
    }
}

KERNEL(THREADS, RESIDENT) grouped_mma_filter(const Launch launch) {
    const Arguments arguments(launch);
    Shared &shared = dynamic_shared<Shared>();
    const Tiling tiling{ConvSizes<Index>(arguments)};
    const u32 slab = threadIdx.x / 32 / SOURCE_STEPS;
    const u32 first_source = first_source_of_slab(slab) + threadIdx.x / 32 % SOURCE_STEPS * 16;
    begin_layer();
    for (u64 index = arguments.block; index < Job::count(arguments); index += arguments.blocks) {
        const Job job(index);
        Sums sums = {};
        job.add_tiles(arguments, tiling, shared.stages, [&](const Stage &stage, const Corner &target) {
#pragma unroll 1
            for (u32 set = 0; set < SETS && RegisterTile(set * 16).has_row(target); set++) {
                add_set(sums, stage, set, slab * 16, first_source);
            }
        });
        put_sums(sums, arguments, job, slab * 16, first_source);
    }
}
