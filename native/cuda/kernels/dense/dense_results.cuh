// Stores a TILE_M by TILE_N tile of sums. They go through the epilogue to the output or, if their terms were
// split between blocks (split-K), to the workspace for dense_join. core/families/dense/split.c is the host's
// side.
#pragma once

#include "conv.cuh"
#include "parts.cuh"

constexpr int THREADS = NUM_WARPS * 32;
constexpr int CHUNK = 16 / sizeof(Element); // the elements in the widest access

// A finished tile in shared memory, laid out so that neighbours here are neighbours in the output.
template <bool IS_ALONG_N>
struct alignas(16) Results {
    static constexpr bool ALONG_N = IS_ALONG_N;
    static constexpr int ROWS = ALONG_N ? TILE_M : TILE_N;
    static constexpr int WIDTH = ALONG_N ? TILE_N : TILE_M;

    float rows[ROWS][WIDTH + (ALONG_N ? 8 : 4)];

    DEVICE float *at(int m, int n) {
        return ALONG_N ? &rows[m][n] : &rows[n][m];
    }

    template <int COUNT>
    DEVICE void read(float (&to)[COUNT], int row, int column) const {
        load_floats(to, &rows[row][column]);
    }
};

// In place of Results, for a tile that has no terms.
template <typename ResultsType>
struct Zeros {
    static constexpr bool ALONG_N = ResultsType::ALONG_N;
    static constexpr int ROWS = ResultsType::ROWS;
    static constexpr int WIDTH = ResultsType::WIDTH;

    template <int COUNT>
    DEVICE void read(float (&to)[COUNT], int, int) const {
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            to[i] = 0;
        }
    }
};

constexpr int TILE_ELEMENTS = TILE_M * TILE_N;
constexpr int TILE_QUADS = TILE_ELEMENTS / 4;

// Into how many parts each tile's terms are cut: fewer than asked where the workspace would pass 64 MiB.
// It holds a tile of floats for each part of each tile, laid out as Results without the padding.
DEVICE int part_count(const Arguments &arguments, i64 tiles) {
    return count_parts<(1 << 24) / TILE_ELEMENTS>(arguments, tiles);
}

// The first of `steps` that belongs to this part.
template <typename Step>
DEVICE Step part_start(Step steps, int part, int parts) {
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
struct Destination {
    i64 offset;
    int channel;
    bool exists;
};

// Applies the epilogue to BATCH runs of COUNT sums. All their sides are fetched before the first store, since
// the compiler must assume that a store may alias them, and would not move the loads up itself.
template <int BATCH, int COUNT>
DEVICE void finish_batch(const Epilogue &epilogue, const float (&sums)[BATCH][COUNT],
                         const Destination (&destinations)[BATCH]) {
    Sides<COUNT> sides[BATCH];
#pragma unroll
    for (int i = 0; i < BATCH; i++) {
        if (destinations[i].exists) {
            sides[i] = epilogue.fetch<COUNT, true>(destinations[i].offset, destinations[i].channel);
        }
    }
#pragma unroll
    for (int i = 0; i < BATCH; i++) {
        if (destinations[i].exists) {
            epilogue.store(sums[i], sides[i], destinations[i].offset);
        }
    }
}

// Each thread stays in its columns of the results and goes down their rows, MOST_BATCH at a time.
template <int COUNT, int MOST_BATCH, typename ResultsType, typename Locate>
DEVICE void store_runs(const ResultsType &results, const Epilogue &epilogue, Locate locate) {
    constexpr int ACROSS = gcd(ResultsType::WIDTH / COUNT, THREADS);
    constexpr int DOWN = THREADS / ACROSS;
    constexpr int BATCH = gcd(ResultsType::ROWS / DOWN, MOST_BATCH);
    static_assert(ResultsType::ROWS % DOWN == 0);
#pragma unroll 1
    for (int column = threadIdx.x % ACROSS * COUNT; column < ResultsType::WIDTH; column += ACROSS * COUNT) {
#pragma unroll 1
        for (int first = threadIdx.x / ACROSS; first < ResultsType::ROWS; first += BATCH * DOWN) {
            float sums[BATCH][COUNT];
            Destination destinations[BATCH];
#pragma unroll
            for (int i = 0; i < BATCH; i++) {
                const int row = first + i * DOWN;
                results.read(sums[i], row, column);
                destinations[i] = ResultsType::ALONG_N ? locate(row, column) : locate(column, row);
            }
            finish_batch(epilogue, sums, destinations);
        }
    }
}

DEVICE bool is_aligned(const Epilogue &epilogue) {
    const void *const pointers[] = {epilogue.out,   epilogue.out2,  epilogue.side0,
                                    epilogue.side1, epilogue.side2, epilogue.side3};
    u64 bits = 0;
#pragma unroll
    for (int i = 0; i < OPERAND_EXTRA - OPERAND_OUT; i++) {
        bits |= PRESENT_OPERANDS >> (OPERAND_OUT + i) & 1 ? reinterpret_cast<u64>(pointers[i]) : 0;
    }
    return bits % 16 == 0;
}

// Finishes a tile of an image with this many channels in a group; locate(m, n) gives a Destination.
template <int CHANNELS, typename ResultsType, typename Locate>
DEVICE void store_tile(const ResultsType &results, const Epilogue &epilogue, Locate locate) {
    constexpr int VECTOR = ResultsType::ALONG_N ? gcd(CHANNELS, CHUNK) : 1;
    if (VECTOR == 1 || is_aligned(epilogue)) {
        store_runs<VECTOR, VECTOR == 1 ? 8 : 4>(results, epilogue, locate);
    } else {
        store_runs<1, 1>(results, epilogue, locate);
    }
}

constexpr int JOIN_THREADS = 256;

// Adds the parts in a fixed order and finishes them; locate(tile, m, n) gives a Destination. Where there are
// many parts, up to 32 threads share those of four sums.
template <typename ResultsType, typename Locate>
DEVICE void join_parts(const Arguments &arguments, i64 tiles, int parts, Locate locate) {
    __shared__ Vector<float, 4> shares[JOIN_THREADS];
    const Epilogue epilogue(arguments);
    const int sharers = parts > 128 ? 32 : parts > 32 ? 8 : parts > 8 ? 2 : 1;
    const int width = JOIN_THREADS / sharers;
    const int share = threadIdx.x / width;
    static_assert(TILE_QUADS % JOIN_THREADS == 0);
    begin_layer();
    for (i64 quad = static_cast<i64>(arguments.block) * width + threadIdx.x % width;
         quad < tiles * TILE_QUADS; quad += static_cast<i64>(arguments.blocks) * width) {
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
        Destination destinations[4];
#pragma unroll
        for (int e = 0; e < 4; e++) {
            sums[e][0] = total.items[e];
            destinations[e] = ResultsType::ALONG_N ? locate(quad / TILE_QUADS, row, column + e)
                                                   : locate(quad / TILE_QUADS, column + e, row);
        }
        finish_batch(epilogue, sums, destinations);
    }
}
