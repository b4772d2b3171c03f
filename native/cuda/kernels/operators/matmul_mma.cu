// Batched products of two strided matrices of one 16-bit type, on tensor cores. A warp makes 16 by 32 of the
// tile.
#include "matmul.cuh"
#include "matmul_slab.cuh"

struct Sums {
    struct Shared {
        Slab<FactorA, TILE> a;
        Slab<FactorB, TILE> b;
    };
    float values[4][4];

    DEVICE static int row(int i) {
        return threadIdx.x / 64 * 16 + i % 4 / 2 * 8 + threadIdx.x % 32 / 4;
    }

    DEVICE static int column(int i) {
        return threadIdx.x / 32 % 2 * 32 + i / 4 * 8 + threadIdx.x % 4 * 2 + i % 2;
    }

    template <typename Factor>
    DEVICE static void put(Slab<Factor, TILE> &slab, const Factor &factor) {
#pragma unroll
        for (int item = 0; item < ITEMS; item++) {
            const int across = Factor::index_across(item);
            const int along = Factor::index_along(item);
            slab.values[Factor::PACKED_ALONG ? across : along][Factor::PACKED_ALONG ? along : across] =
                factor.held[item];
        }
    }

    DEVICE void add(const Shared &shared) {
        const int odd = threadIdx.x / 8 % 2 * 8;
        const int late = threadIdx.x / 16 % 2 * 8;
#pragma unroll
        for (int step = 0; step < DEPTH; step += 16) {
            u32 a[4];
            shared.a.load(a, threadIdx.x / 64 * 16 + odd, step + late);
#pragma unroll
            for (int pair = 0; pair < 2; pair++) {
                u32 b[4];
                shared.b.load(b, threadIdx.x / 32 % 2 * 32 + pair * 16 + late, step + odd);
                multiply_add(values[2 * pair], a, {b[0], b[1]}, TypeA{});
                multiply_add(values[2 * pair + 1], a, {b[2], b[3]}, TypeA{});
            }
        }
    }
};

KERNEL(THREADS) matmul_mma(const Launch launch) {
    const Arguments arguments(launch);
    __shared__ Sums::Shared shared;
    multiply_tiles<Sums>(arguments, shared);
}
