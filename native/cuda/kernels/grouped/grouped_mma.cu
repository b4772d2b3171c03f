// Forward and backward data for small groups of 16-bit NHWC tensors, on tensor cores.
//
// Layout: as in grouped_direct.cu, but a warp multiplies a set of register tiles by a slab's weights, which
// are a block-diagonal matrix for each tap, kept in shared memory in the order of the fragments. Its columns
// are permuted so that a thread ends with four neighbouring channels, and four threads write a whole sector.
// Limits: the channels of y and x are multiples of 8. The zeros between the blocks are multiplied too, so an
// Inf or NaN reaches the same pixels in the other groups of its slab. Speed: even with most of their products
// wasted, the tensor cores are fast enough that memory is the limit.
#include "grouped_gather.cuh"
#include "grouped_slab.cuh"

constexpr int WORKERS = NUM_WARPS / SLABS;

static_assert(NUM_WARPS % SLABS == 0 && TARGET_CHANNELS % 4 == 0);

struct Stage {
    SourceBox source;
};

using Weights = Vector<Element, 8>[R * S][32];

struct Shared {
    Stage stages[NUM_STAGES];
    Weights weights[SLABS][SOURCE_STEPS];
};
static_assert(sizeof(Shared) <= SHARED_BYTES);

using Sums = float[PATCH_H][PATCH_W][2][4];

DEVICE void put_weight(Shared &shared, u32 target, u32 group_source, u32 tap, Element weight) {
    const u32 slab = target / 16;
    const u32 source = target / GROUP_TARGETS * GROUP_SOURCES + group_source - first_source_of_slab(slab);
    const u32 half = target / 2 % 2;
    const u32 column = target % 16 / 4 * 2 + target % 2;
    const u32 lane = column * 4 + source % 8 / 2;
    shared.weights[slab][source / 16][tap][lane].items[half * 4 + source % 16 / 8 * 2 + source % 2] = weight;
}

template <int ROW_TAPS, int COLUMN_TAPS>
DEVICE void add_taps(Sums &sums, const Element *window, const Vector<Element, 8> *first_weights) {
    Vector<u32, 4> weights[ROW_TAPS][COLUMN_TAPS];
#pragma unroll
    for (int tap = 0; tap < ROW_TAPS * COLUMN_TAPS; tap++) {
        const int r = tap / COLUMN_TAPS;
        const int s = tap % COLUMN_TAPS;
        weights[r][s] = *reinterpret_cast<const Vector<u32, 4> *>(first_weights + (r * S + s) * 32);
    }
    for_each_tap<ROW_TAPS, COLUMN_TAPS, Fragment>(
        [&](auto &pixels, int row) {
            read_fragments<false, SourceBox>(pixels, window + SourceBox::offset(0, row, 0));
        },
        [&](int i, int j, int r, int s, const Fragment &pixels) {
            multiply_add_both(sums[i][j], pixels, weights[r][s].items);
        });
}

DEVICE void sum_set(Sums &sums, const Shared &shared, const SourceBox &box, u32 slab, u32 set) {
#pragma unroll 1
    for (int step = 0; step < SOURCE_STEPS; step++) {
        const Element *window = register_tile_to_load(set).window(box, first_source_of_slab(slab) +
                                                                           step * 16 + channel_to_load());
        for_each_tap_part([&](auto part) {
            add_taps<part.ROWS, part.COLUMNS>(
                sums, window + part.template window_offset<SourceBox>(),
                &shared.weights[slab][step][part.r * S + part.s][threadIdx.x % 32]);
        });
    }
}

// A thread has sums of two of the set's register tiles.
DEVICE void store_set(const Sums &sums, const Epilogue &epilogue, const Sides<4> &channel_sides,
                      const Corner &target, u32 set, int channel) {
#pragma unroll
    for (int which = 0; which < 2; which++) {
        float own_sums[PATCH_H][PATCH_W][4];
#pragma unroll
        for (int e = 0; e < PATCH_H * PATCH_W * 4; e++) {
            const int i = e / 4 / PATCH_W;
            const int j = e / 4 % PATCH_W;
            own_sums[i][j][e % 4] = sums[i][j][e % 4 / 2][which * 2 + e % 2];
        }
        const RegisterTile register_tile(set * 16 + which * 8 + threadIdx.x % 32 / 4);
        if (channel < TARGET_CHANNELS && register_tile.exists(target)) {
            store_register_tile(own_sums, epilogue, channel_sides, target, register_tile, channel);
        }
    }
}

DEVICE void finish_tile(const Shared &shared, const Stage &stage, const Epilogue &epilogue,
                        const Corner &target) {
    const u32 warp = threadIdx.x / 32;
    const u32 slab = warp % SLABS;
    const int channel = target.channel + slab * 16 + threadIdx.x % 4 * 4;
    const Sides<4> channel_sides = fetch_channel_sides<4>(epilogue, channel);
    finish_filling();
#pragma unroll 1
    for (u32 set = warp / SLABS; set < SETS && RegisterTile(set * 16).has_row(target); set += WORKERS) {
        Sums sums = {};
        sum_set(sums, shared, stage.source, slab, set);
        store_set(sums, epilogue, channel_sides, target, set, channel);
    }
}

KERNEL(THREADS, RESIDENT) grouped_mma(const Launch launch) {
    const Arguments arguments(launch);
    Shared &shared = dynamic_shared<Shared>();
    auto *vectors = reinterpret_cast<Vector<u32, 4> *>(shared.weights);
    for (u32 i = threadIdx.x; i < sizeof shared.weights / sizeof *vectors; i += THREADS) {
        vectors[i] = {};
    }
    __syncthreads();
    gather_tiles(
        arguments, shared.stages,
        [&](u32 target, u32 source, u32 tap, Element weight) {
            put_weight(shared, target, source, tap, weight);
        },
        [&](Stage &stage, const Epilogue &epilogue, const Corner &target) {
            finish_tile(shared, stage, epilogue, target);
        });
}
