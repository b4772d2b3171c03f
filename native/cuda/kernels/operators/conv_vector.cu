// A 1x1 convolution of single pixels: the fully connected layers of squeeze-and-excite and of a classifier.
// Its time is all latency, so a warp makes one result, and holds its row of weights, fetched while the launch
// before it still runs, in registers. COUNT divides C, and C is at most 2048.
#include "conv.cuh"

constexpr int RUNS = ceil_div(C, 32 * COUNT);

DEVICE void load_row(float (&to)[RUNS][COUNT], const Element *row) {
#pragma unroll
    for (int run = 0; run < RUNS; run++) {
        load_floats(to[run], row + lesser((run * 32 + threadIdx.x % 32) * COUNT, C - COUNT));
    }
}

KERNEL(32 * NUM_WARPS) conv_vector(const Launch launch) {
    const Arguments arguments(launch);
    constexpr int ACROSS = ceil_div(K, NUM_WARPS);
    const Epilogue epilogue(arguments);
    const Element *x = arguments.a();
    const Element *filter = arguments.b();
    const i64 tiles = arguments.size(SIZE_N) * ACROSS;
    if (!B_IS_CONSTANT || arguments.block >= tiles) {
        wait_for_inputs();
    }
    for (i64 tile = arguments.block; tile < tiles; tile += arguments.blocks) {
        const i64 image = tile / ACROSS;
        const int wanted = static_cast<int>(tile % ACROSS) * NUM_WARPS + threadIdx.x / 32;
        const int k = lesser(wanted, K - 1);
        float weights[RUNS][COUNT], inputs[RUNS][COUNT];
        load_row(weights, filter + i64{k} * C);
        begin_layer();
        load_row(inputs, x + image * SOURCE_PITCH + SOURCE_START);
        const Sides<1> sides = epilogue.fetch<1, false>(image * K + k, k);
        float sum[1] = {0.0f};
#pragma unroll
        for (int run = 0; run < RUNS; run++) {
#pragma unroll
            for (int i = 0; i < COUNT; i++) {
                sum[0] += (run * 32 + threadIdx.x % 32) * COUNT < C ? weights[run][i] * inputs[run][i] : 0.0f;
            }
        }
#pragma unroll
        for (int distance = 16; distance > 0; distance /= 2) {
            sum[0] += __shfl_xor_sync(~0u, sum[0], distance);
        }
        if (threadIdx.x % 32 == 0 && wanted < K) {
            epilogue.store(sum, sides, image * K + k);
        }
    }
}
