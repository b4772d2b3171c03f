// The twin of native/cuda/kernels/dense/ptx_dense.cuh. A product is done at once, as one mma.sync for each
// 8 columns, so a missing wait goes unnoticed here.
#pragma once

#include "ptx_hopper.cuh"
#include "ptx_mma.cuh"

template <typename T, int COUNT>
DEVICE void start_register_product(float (&sums)[COUNT], const u32 (&a)[4], u64 b) {
    emulated::require(b >> 62 != 0, "only swizzled matrices are emulated");
    const u32 start = (b & 0x3fff) * 16;
    const u32 stride_bytes = (b >> 32 & 0x3fff) * 16;
    const u32 row_bytes = 256 >> (b >> 62);
    for (int block = 0; block < COUNT / 4; block++) {
        u32 words[2];
        for (int half = 0; half < 2; half++) {
            const u32 plain = start + block * stride_bytes + emulated::lane() / 4 * row_bytes + half * 16 +
                              emulated::lane() % 4 * 4;
            words[half] = *emulated::shared_pointer<u32>(plain ^ (plain >> 7 & (row_bytes / 16 - 1)) << 4, 4);
        }
        multiply_add(reinterpret_cast<float(&)[4]>(sums[4 * block]), a, words, T{});
    }
}
