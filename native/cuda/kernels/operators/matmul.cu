// Batched products of two strided matrices of any types, in f32 with no tensor cores. Products with weights
// go to the convolution kernels instead.
#include "matmul.cuh"

struct Sums {
    using Slab = float[DEPTH][TILE + 4];
    struct alignas(16) Shared {
        Slab a, b;
    };
    float values[4][4];

    DEVICE static int row(int i) {
        return threadIdx.x / 16 * 4 + i / 4;
    }

    DEVICE static int column(int i) {
        return threadIdx.x % 16 * 4 + i % 4;
    }

    template <typename Factor>
    DEVICE static void put(Slab &slab, const Factor &factor) {
#pragma unroll
        for (int item = 0; item < ITEMS; item++) {
            slab[Factor::index_along(item)][Factor::index_across(item)] = to_float(factor.held[item]);
        }
    }

    DEVICE void add(const Shared &shared) {
#pragma unroll
        for (int step = 0; step < DEPTH; step++) {
            float a[4], b[4];
            load_floats(a, &shared.a[step][row(0)]);
            load_floats(b, &shared.b[step][column(0)]);
#pragma unroll
            for (int i = 0; i < 16; i++) {
                values[i / 4][i % 4] += a[i / 4] * b[i % 4];
            }
        }
    }
};

KERNEL(THREADS) matmul(const Launch launch) {
    const Arguments arguments(launch);
    __shared__ Sums::Shared shared;
    multiply_tiles<Sums>(arguments, shared);
}
