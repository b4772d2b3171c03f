// The twin of native/cuda/kernels/thin/ptx_thin.cuh.
#pragma once

#include "ptx.cuh"

template <typename T>
DEVICE T *step_bytes(T *from, i64 stride, int count) {
    return reinterpret_cast<T *>(reinterpret_cast<u64>(from) + stride * count);
}
