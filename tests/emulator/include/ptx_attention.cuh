// The twin of native/cuda/kernels/attention/ptx_attention.cuh.
#pragma once

#include "ptx.cuh"

DEVICE float fast_exp2(float power) {
    return power < -126 ? 0 : __builtin_exp2f(power);
}
