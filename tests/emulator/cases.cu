// The kernels of test_emulator.c. Each checks itself and traps, or has the one fault that its name says.
#include "element.cuh"
#include "ptx_mma.cuh"

struct Arguments {
    int *data;
    int value;
};

#define KERNEL(name) extern "C" __global__ void __launch_bounds__(256) name(const Arguments arguments)
#define EXPECT(condition) emulated::require(condition, #condition)

KERNEL(add) {
    atomicAdd(arguments.data, arguments.value);
}

KERNEL(multiply) {
    wait_for_inputs();
    *arguments.data *= arguments.value;
}

KERNEL(warp_functions) {
    const int lane = threadIdx.x % 32;
    EXPECT(__shfl_sync(~0u, lane, 3, 8) == lane / 8 * 8 + 3);
    EXPECT(__shfl_up_sync(~0u, lane, 2, 16) == (lane % 16 < 2 ? lane : lane - 2));
    EXPECT(__shfl_down_sync(~0u, 1.0 * lane, 5) == (lane > 26 ? lane : lane + 5));
    EXPECT(__shfl_xor_sync(~0u, lane, 9) == (lane ^ 9));
    EXPECT(__ballot_sync(~0u, lane % 4 == 1) == 0x22222222);
    EXPECT(__match_any_sync(~0u, lane / 4) == 0xfu << lane / 4 * 4);
    if (lane % 2) {
        EXPECT(__activemask() == 0xaaaaaaaa);
        EXPECT(__reduce_add_sync(0xaaaaaaaa, lane) == 256);
    } else {
        EXPECT(__reduce_max_sync(0x55555555, lane) == 30);
    }
    __syncwarp();
    if (lane >= 8) {
        EXPECT(__all_sync(~0u, lane >= 8));
    }
}

KERNEL(barriers) {
    __shared__ float values[128];
    EXPECT(isnan(values[threadIdx.x]) && isnan(dynamic_shared<float>()));
    values[threadIdx.x] = threadIdx.x;
    EXPECT(__syncthreads_count(threadIdx.x % 4 == 0) == 32);
    EXPECT(values[127 - threadIdx.x] == 127 - threadIdx.x);
    __syncthreads();
    values[threadIdx.x] = -1;
    if (threadIdx.x < 64) {
        __syncthreads();
        EXPECT(values[63 - threadIdx.x] == -1);
    }
}

KERNEL(copies) {
    auto &tile = dynamic_shared<int[8]>();
    for (int i = 0; i < 4; i++) {
        arguments.data[i] = i + 1;
    }
    copy_async<16>(tile, arguments.data);
    commit_copies();
    copy_async_part<16>(tile + 4, arguments.data, 8);
    commit_copies();
    EXPECT(tile[3] == -1);
    wait_for_copies<1>();
    EXPECT(tile[3] == 4 && tile[5] == -1);
    wait_for_copies<0>();
    EXPECT(tile[5] == 2 && tile[6] == 0);
}

DEVICE float left(int row, int k) {
    return (row * 3 + k * 5) % 7 - 3;
}

DEVICE float right(int k, int column) {
    return (k * 7 + column * 2) % 11 - 5;
}

DEVICE void expect_product(const float (&sum)[4], int depth) {
    for (int i = 0; i < 4; i++) {
        float wanted = 1;
        for (int k = 0; k < depth; k++) {
            wanted += left(threadIdx.x / 4 + i / 2 * 8, k) * right(k, threadIdx.x % 4 * 2 + i % 2);
        }
        EXPECT(sum[i] == wanted);
    }
}

template <typename T>
DEVICE void multiply_matrices() {
    __shared__ __align__(16) T a_tile[16][16], b_tile[16][8];
    for (int i = threadIdx.x; i < 256; i += 32) {
        a_tile[i / 16][i % 16] = from_float<T>(left(i / 16, i % 16));
        b_tile[i / 16][i % 8] = from_float<T>(right(i / 16, i % 8));
    }
    __syncwarp();
    u32 a[4], b[2];
    load_matrices(a, &a_tile[threadIdx.x % 16][threadIdx.x / 16 * 8]);
    load_matrices<true>(b, b_tile[threadIdx.x % 16]);
    float sum[4] = {1, 1, 1, 1};
    multiply_add(sum, a, b, T());
    expect_product(sum, 16);
}

KERNEL(matrices) {
    multiply_matrices<f16>();
    multiply_matrices<bf16>();
    const int row = threadIdx.x / 4, k = threadIdx.x % 4;
    const u32 a[4] = {round_to_tf32(left(row, k)), round_to_tf32(left(row + 8, k)),
                      round_to_tf32(left(row, k + 4)), round_to_tf32(left(row + 8, k + 4))};
    const u32 b[2] = {round_to_tf32(right(k, row)), round_to_tf32(right(k + 4, row))};
    float sum[4] = {1, 1, 1, 1};
    multiply_add(sum, a, b, 0.0f);
    expect_product(sum, 8);
}

DEVICE void reverse_slots(int *const *slots) {
    for (int i = 0; i < 64; i++) {
        const int first = *slots[i];
        *slots[i] = *slots[127 - i];
        *slots[127 - i] = first;
    }
}

KERNEL(warpgroups) {
    int value = threadIdx.x;
    EXPECT(emulated::thread_state<int>("turns")++ == 0);
    emulated::meet_warpgroup<int, reverse_slots>(value);
    EXPECT(value == (threadIdx.x ^ 127) && emulated::thread_state<int>("turns") == 1);
}

KERNEL(missing_barrier) {
    __shared__ int values[64];
    values[threadIdx.x] = 1;
    EXPECT(values[63 - threadIdx.x] == 1);
}

KERNEL(deadlock) {
    if (threadIdx.x == 0) {
        __syncthreads();
    } else {
        __syncwarp();
    }
}

KERNEL(endless_polling) {
    emulated::wait_until("a flag", [&] { return *arguments.data == 7; });
}

KERNEL(misaligned_load) {
    float values[4];
    load_floats(values, reinterpret_cast<float *>(arguments.data) + arguments.value);
    *arguments.data = values[1];
}

KERNEL(global_overrun) {
    arguments.data[0] = arguments.data[64];
}

KERNEL(static_overrun) {
    __shared__ int values[32];
    values[threadIdx.x] = 1;
    *arguments.data = values[0];
}

KERNEL(dynamic_overrun) {
    (&dynamic_shared<int>())[threadIdx.x] = 1;
}
