// The twin of native/cuda/kernels/common/ptx_mma.cuh.
#pragma once

#include "ptx.cuh"

template <bool TRANSPOSE = false, int COUNT>
DEVICE void load_matrices(u32 (&to)[COUNT], const void *row) {
    emulated::load_matrices(to, COUNT, TRANSPOSE, row);
}

template <typename T>
DEVICE void multiply_add(float (&sum)[4], const u32 (&a)[4], const u32 (&b)[2], T) {
    constexpr emulated_type type = same_type<T, f16>    ? EMULATED_F16
                                   : same_type<T, bf16> ? EMULATED_BF16
                                                        : EMULATED_TF32;
    emulated::multiply_add(sum, a, b, 2, type);
}
