// What the two kernels of the filter gradient share.
//
// The target is the tensor with many channels. It streams through shared memory once, a piece of the strip
// sequence at a time, beside the input tile of the thin source, and the whole gradient (or one slab of it)
// stays in registers. A thread has a role, which says what it sums, and belongs to a team; the teams share
// out the pixels of a piece. A tile is one slab of one part of the split, which takes every split-th piece. A
// second launch adds the parts in a fixed order.
//
// Parameters:
//   SLAB_TARGETS, SLAB_SOURCES  the channels of each tensor in a slab
//   ROLES, TEAMS                their product is at most THREADS
//   SUMS                        of a role
//
// An Engine has the type Stage, a FilterStage; multiply(sums, stage); and place(role, sum), the WeightPlace
// of a sum within its slab.
#pragma once

#include "thin_input_tile.cuh"

constexpr int PIXELS = ROWS * COLUMNS;
constexpr int TARGET_SLABS = ceil_div(TARGET_CHANNELS, SLAB_TARGETS);
constexpr int SLABS = TARGET_SLABS * ceil_div(SOURCE_CHANNELS, SLAB_SOURCES);
constexpr int SLAB_SUMS = ROLES * SUMS;

// After this many pieces the sums move to the workspace, so that rounding errors do not grow with the batch.
constexpr int RUN_PIECES = greater(1, (PRECISION <= PRECISION_TF32 ? 4096 : 32768) * TEAMS / PIXELS);

struct Slab {
    int first_target, first_source;

    DEVICE explicit Slab(int index)
        : first_target(index % TARGET_SLABS * SLAB_TARGETS),
          first_source(index / TARGET_SLABS * SLAB_SOURCES) {
    }
};

struct WeightPlace {
    int target_channel;
    Tap tap;
};

struct FilterLayer {
    HaloSequence sequence;
    const Element *source, *target;

    DEVICE explicit FilterLayer(const Arguments &arguments)
        : sequence(ConvSizes<Index>(arguments)), source(TRANSPOSED ? arguments.b() : arguments.a()),
          target(TRANSPOSED ? arguments.a() : arguments.b()) {
    }

    // Shares a piece of the target among the threads, in runs of WIDTH channels, so that a warp reads
    // neighbours in memory. Calls visit(column, channel, top, rows): the first `rows` rows from `top` on are
    // in the tensor.
    template <int WIDTH, int UNROLL, typename Visit>
    DEVICE void for_target_columns(const Slab &slab, const HaloSequence::Origin &origin, Visit visit) const {
        constexpr int RUNS = lesser(SLAB_TARGETS, TARGET_CHANNELS) / WIDTH;
        constexpr int CHANNEL_LANES = lesser(RUNS, CHANNELS_LAST ? 32 : greater(1, THREADS / COLUMNS));
        constexpr int COLUMN_LANES = lesser(COLUMNS, THREADS / CHANNEL_LANES);
        const int channel_lane = CHANNELS_LAST ? threadIdx.x % CHANNEL_LANES : threadIdx.x / COLUMN_LANES;
        const int column_lane = CHANNELS_LAST ? threadIdx.x / CHANNEL_LANES : threadIdx.x % COLUMN_LANES;
        if (threadIdx.x >= CHANNEL_LANES * COLUMN_LANES) {
            return;
        }
#pragma unroll 1
        for (int column = column_lane; column < COLUMNS; column += COLUMN_LANES) {
            const Cell cell = sequence.cell(origin, column);
            const Index rows =
                cell.real && cell.column < sequence.target.columns ? sequence.target.rows - cell.row : 0;
            const Element *top =
                target + sequence.target.offset(cell.image, slab.first_target, cell.row, cell.column);
#pragma unroll UNROLL
            for (int iteration = 0; iteration < ceil_div(RUNS, CHANNEL_LANES); iteration++) {
                const int channel = (iteration * CHANNEL_LANES + channel_lane) * WIDTH;
                const bool in_slab = RUNS % CHANNEL_LANES == 0 || channel < RUNS * WIDTH;
                if (in_slab &&
                    (TARGET_CHANNELS % SLAB_TARGETS == 0 || slab.first_target + channel < TARGET_CHANNELS)) {
                    visit(column, channel, sequence.target.channel(top, channel), rows);
                }
            }
        }
    }
};

// A piece of the target in shared memory, with a plane for each channel. Channels past the tensor's last hold
// arbitrary values, and their sums are never stored.
template <typename T>
struct Planes {
    static constexpr int PITCH = PIXELS + 16 / static_cast<int>(sizeof(T));

    alignas(16) T values[SLAB_TARGETS][PITCH];

    DEVICE void fill(const FilterLayer &layer, const Slab &slab, const HaloSequence::Origin &origin) {
        const auto visit = [&](int column, int channel, const Element *top, Index rows) {
            StagedCopy<T, ROWS> copy;
#pragma unroll
            for (int i = 0; i < ROWS; i++) {
                copy.fetch(i, &values[channel][i * COLUMNS + column], layer.sequence.target.below(top, i),
                           i < rows);
            }
#pragma unroll
            for (int i = 0; i < ROWS; i++) {
                copy.deliver(i, &values[channel][i * COLUMNS + column]);
            }
        };
        layer.for_target_columns<1, ceil_div(24, ROWS)>(slab, origin, visit);
    }
};

template <typename Target, typename Source>
struct FilterStage {
    Target target;
    Source source;

    DEVICE void fill(const FilterLayer &layer, const Slab &slab, const HaloSequence::Origin &origin) {
        target.fill(layer, slab, origin);
        source.fill(layer.source, layer.sequence, origin, slab.first_source);
    }
};

constexpr int GATHERED_SUMS = lesser(SUMS, 16);

template <typename Engine>
union FilterShared {
    typename Engine::Stage stages[NUM_STAGES];
    float gathered[GATHERED_SUMS][THREADS];
};

// Sums `count` pieces, `stride` apart from `first` on.
template <typename Engine>
DEVICE void sum_run(float (&sums)[SUMS], FilterShared<Engine> &shared, const FilterLayer &layer,
                    const Slab &slab, i64 first, i64 stride, int count) {
    const Engine engine;
#pragma unroll 1
    for (int ahead = 0; ahead < count + NUM_STAGES - 1; ahead++) {
        if (ahead < count) {
            shared.stages[ahead % NUM_STAGES].fill(layer, slab,
                                                   layer.sequence.origin((first + ahead * stride) * COLUMNS));
        }
        commit_copies();
        if (ahead >= NUM_STAGES - 1) {
            wait_for_copies<NUM_STAGES - 1>();
            __syncthreads();
            engine.multiply(sums, shared.stages[(ahead + 1) % NUM_STAGES]);
            __syncthreads();
        }
    }
}

// Adds up the teams' sums, and stores them in `totals` or adds them to it.
DEVICE void save_run(float *totals, bool add, const float (&sums)[SUMS],
                     float (&gathered)[GATHERED_SUMS][THREADS]) {
#pragma unroll
    for (int first = 0; first < SUMS; first += GATHERED_SUMS) {
        const int count = lesser(GATHERED_SUMS, SUMS - first);
#pragma unroll
        for (int i = 0; i < count; i++) {
            gathered[i][threadIdx.x] = sums[first + i];
        }
        __syncthreads();
#pragma unroll 1
        for (u32 i = threadIdx.x; i < static_cast<u32>(count) * ROLES; i += THREADS) {
            float total = 0;
#pragma unroll 8
            for (int team = 0; team < TEAMS; team++) {
                total += gathered[i / ROLES][team * ROLES + i % ROLES];
            }
            totals[first * ROLES + i] = add ? totals[first * ROLES + i] + total : total;
        }
        __syncthreads();
    }
}

// The workspace holds [part][slab][sum][role].
template <typename Engine>
DEVICE void sum_parts(const Arguments &arguments) {
    static_assert(sizeof(FilterShared<Engine>) <= SHARED_BYTES && ROLES * TEAMS <= THREADS, "see filter.c");
    FilterShared<Engine> &shared = dynamic_shared<FilterShared<Engine>>();
    const FilterLayer layer(arguments);
    const i64 pieces = ceil_div(layer.sequence.length, COLUMNS);
    const i64 split = arguments.split;
    begin_layer();
    for (i64 tile = arguments.block; tile < split * SLABS; tile += arguments.blocks) {
        const Slab slab(static_cast<int>(tile % SLABS));
        const i64 part = tile / SLABS;
        const i64 count = ceil_div(greater(pieces - part, 0), split);
        for (i64 done = 0; done == 0 || done < count; done += RUN_PIECES) {
            float sums[SUMS] = {};
            sum_run(sums, shared, layer, slab, part + done * split, split,
                    static_cast<int>(lesser(count - done, RUN_PIECES)));
            save_run(arguments.workspace<float>() + tile * SLAB_SUMS, done > 0, sums, shared.gathered);
        }
    }
}

// A tile of the second launch is 32 sums, and each of its warps adds some of their parts.
constexpr int ADDING_WARPS = 16;

template <typename Engine>
DEVICE void add_parts(const Arguments &arguments) {
    constexpr i64 ALL_SUMS = static_cast<i64>(SLABS) * SLAB_SUMS;
    auto &totals = dynamic_shared<float[ADDING_WARPS][32]>();
    const Epilogue epilogue(arguments);
    const float *parts = arguments.workspace<float>();
    const int split = static_cast<int>(arguments.split);
    const int warp = threadIdx.x / 32;
    const int lane = threadIdx.x % 32;
    begin_layer();
    for (i64 tile = arguments.block; tile < ceil_div(ALL_SUMS, 32); tile += arguments.blocks) {
        const i64 index = lesser(tile * 32 + lane, ALL_SUMS - 1);
        float total = 0;
#pragma unroll 16
        for (int part = warp; part < split; part += ADDING_WARPS) {
            total += parts[part * ALL_SUMS + index];
        }
        totals[warp][lane] = total;
        __syncthreads();
        const Slab slab(static_cast<int>(index / SLAB_SUMS));
        WeightPlace place = Engine::place(index % ROLES, index % SLAB_SUMS / ROLES);
        const bool in_slab = place.tap.channel < SLAB_SOURCES && place.tap.across < S;
        place.target_channel += slab.first_target;
        place.tap.channel += slab.first_source;
        if (warp == 0 && tile * 32 + lane < ALL_SUMS && in_slab && place.target_channel < TARGET_CHANNELS &&
            place.tap.channel < SOURCE_CHANNELS) {
            for (int other = 1; other < ADDING_WARPS; other++) {
                total += totals[other][lane];
            }
            epilogue.finish_one(total, place.tap.weight(place.target_channel), 0);
        }
        __syncthreads();
    }
}
