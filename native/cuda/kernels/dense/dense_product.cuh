// The pipeline that sums one tile, and the adding up of tiles whose terms were split between blocks.
#pragma once

#include "dense_fma.cuh"
#include "dense_mma.cuh"

// Sums steps `first` to `last` - 1 into memory.results. Factors has start(stage, step), which begins the
// copies of a step, and land(stage); and open(stages, first, count), which may copy constants for the first
// steps before it waits for the inputs. `start` is told whether `open` saw its step.
template <bool B_ROUNDED, bool A_DEEP, bool B_DEEP, typename ResultsType, typename Factors>
DEVICE void sum_tile(TileMemory<Stage<A_DEEP, B_DEEP>, ResultsType> &memory, Factors &factors, int first,
                     int last) {
    constexpr int AHEAD = NUM_STAGES - 1;
    __syncthreads(); // the last tile's results have been read
    factors.open(memory.stages, first, lesser(AHEAD, last - first));
#pragma unroll 1
    for (int i = 0; i < AHEAD; i++) {
        if (first + i < last) {
            factors.start(memory.stages[i], first + i, true);
            factors.land(memory.stages[i]);
        }
        commit_copies();
    }
    auto sums = [] {
        if constexpr (ON_TENSOR_CORES) {
            return MmaSums<A_DEEP, B_DEEP, B_ROUNDED>();
        } else {
            return FmaSums<A_DEEP, B_DEEP>();
        }
    }();
    int reading = 0;
    int writing = AHEAD;
#pragma unroll 1
    for (int step = first; step < last; step++) {
        wait_for_copies<AHEAD - 1>();
        __syncthreads();
        const bool more = step + AHEAD < last;
        sums.add(memory.stages[reading], [&] {
            if (more) {
                factors.start(memory.stages[writing], step + AHEAD, false);
            }
            commit_copies();
        });
        if (more) {
            factors.land(memory.stages[writing]);
        }
        writing = reading;
        reading = reading == AHEAD ? 0 : reading + 1;
    }
    __syncthreads();
    sums.write(memory.results);
    __syncthreads();
}

constexpr int TILE_ELEMENTS = TILE_M * TILE_N;
constexpr int TILE_QUADS = TILE_ELEMENTS / 4;

// Into how many parts each tile's terms are cut: fewer than asked where the workspace would pass 64 MiB.
// It holds a tile of floats for each part of each tile, laid out as Results without the padding.
DEVICE int part_count(const Arguments &arguments, i64 tiles) {
    constexpr int ROOM = (1 << 24) / TILE_ELEMENTS;
    const int fitting = ROOM / static_cast<int>(greater(lesser(tiles, ROOM), 1));
    return lesser(static_cast<int>(arguments.split), fitting);
}

// The first of `steps` that belongs to this part.
DEVICE int part_start(int steps, int part, int parts) {
    return steps / parts * part + lesser(part, steps % parts);
}

template <typename ResultsType>
DEVICE void save_part(const ResultsType &results, float *part, bool add) {
#pragma unroll 4
    for (int i = 4 * threadIdx.x; i < TILE_ELEMENTS; i += 4 * THREADS) {
        float sums[4];
        float earlier[4] = {};
        load_floats(sums, &results.rows[i / ResultsType::WIDTH][i % ResultsType::WIDTH]);
        if (add) {
            load_floats(earlier, part + i);
        }
#pragma unroll
        for (int e = 0; e < 4; e++) {
            sums[e] += earlier[e];
        }
        store_floats(part + i, sums);
    }
}

// Where one sum goes in the output, if it is not padding.
struct Spot {
    i64 offset;
    int channel;
    bool exists;
};

// Applies the chain to BATCH runs of COUNT sums. All their sides are fetched before the first store, which
// might overwrite them for all that the compiler knows.
template <int BATCH, int COUNT>
DEVICE void finish_batch(const Epilogue &epilogue, const float (&sums)[BATCH][COUNT],
                         const Spot (&spots)[BATCH]) {
    Sides<COUNT> sides[BATCH];
#pragma unroll
    for (int i = 0; i < BATCH; i++) {
        if (spots[i].exists) {
            sides[i] = epilogue.fetch<COUNT, true>(spots[i].offset, spots[i].channel);
        }
    }
#pragma unroll
    for (int i = 0; i < BATCH; i++) {
        if (spots[i].exists) {
            epilogue.store(sums[i], sides[i], spots[i].offset);
        }
    }
}

constexpr int JOIN_THREADS = 256;

// Adds the parts in a fixed order and finishes them; locate(tile, m, n) gives a Spot. Where there are many
// parts, up to 32 threads share those of four sums.
template <typename ResultsType, typename Locate>
DEVICE void join_parts(const Arguments &arguments, i64 tiles, int parts, Locate locate) {
    __shared__ Vector<float, 4> shares[JOIN_THREADS];
    const Epilogue epilogue(arguments);
    const int sharers = parts > 128 ? 32 : parts > 32 ? 8 : parts > 8 ? 2 : 1;
    const int width = JOIN_THREADS / sharers;
    const int share = threadIdx.x / width;
    static_assert(TILE_QUADS % JOIN_THREADS == 0);
    begin_layer();
    for (i64 quad = static_cast<i64>(blockIdx.x) * width + threadIdx.x % width; quad < tiles * TILE_QUADS;
         quad += static_cast<i64>(gridDim.x) * width) {
        Vector<float, 4> total = {};
        const auto add = [&](const Vector<float, 4> more) {
#pragma unroll
            for (int e = 0; e < 4; e++) {
                total.items[e] += more.items[e];
            }
        };
#pragma unroll 8
        for (int part = share; part < parts; part += sharers) {
            add(arguments.workspace<const Vector<float, 4>>()[part * tiles * TILE_QUADS + quad]);
        }
        if (sharers > 1) {
            __syncthreads();
            shares[threadIdx.x] = total;
            __syncthreads();
            if (share > 0) {
                continue;
            }
            for (int other = 1; other < sharers; other++) {
                add(shares[threadIdx.x + other * width]);
            }
        }
        const int row = quad % TILE_QUADS * 4 / ResultsType::WIDTH;
        const int column = quad % TILE_QUADS * 4 % ResultsType::WIDTH;
        float sums[4][1];
        Spot spots[4];
#pragma unroll
        for (int e = 0; e < 4; e++) {
            sums[e][0] = total.items[e];
            spots[e] = ResultsType::ALONG_N ? locate(quad / TILE_QUADS, row, column + e)
                                            : locate(quad / TILE_QUADS, column + e, row);
        }
        finish_batch(epilogue, sums, spots);
    }
}
