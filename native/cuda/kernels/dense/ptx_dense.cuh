// wgmma with its first factor in registers, which frees that factor from any rule on its layout. sm_90a only.
#pragma once

#include "ptx_hopper.cuh"

#define REGISTER_PRODUCT(width, a_names)                                                                     \
    template <typename T>                                                                                    \
    DEVICE void start_register_product(float(&sums)[width / 2], const u32(&a)[4], u64 b) {                   \
        u64 unused = 0;                                                                                      \
        if constexpr (same_type<T, float>) {                                                                 \
            REGISTER_WGMMA(width, "k8.f32.tf32.tf32", a_names, "");                                          \
        } else if constexpr (same_type<T, f16>) {                                                            \
            REGISTER_WGMMA(width, "k16.f32.f16.f16", a_names, ", 0");                                        \
        } else {                                                                                             \
            REGISTER_WGMMA(width, "k16.f32.bf16.bf16", a_names, ", 0");                                      \
        }                                                                                                    \
    }

// start_register_product: for each warp of a warpgroup, sums (16 by width) += a * b, over 32 bytes of terms.
// a is laid out as for multiply_add, and each four sums as one of its results. b is a descriptor of a matrix
// whose terms are side by side. Neither a nor the sums may be touched before wait_for_products.
REGISTER_PRODUCT(32, "%18, %19, %20, %21")
REGISTER_PRODUCT(64, "%34, %35, %36, %37")
REGISTER_PRODUCT(128, "%66, %67, %68, %69")
REGISTER_PRODUCT(256, "%130, %131, %132, %133")
