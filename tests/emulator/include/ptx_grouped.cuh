// The twin of native/cuda/kernels/grouped/ptx_grouped.cuh.
#pragma once

#include "ptx.cuh"

template <typename T>
DEVICE T *step_lines(T *start, u64 length, u32 count) {
    return global_pointer<T>(reinterpret_cast<u64>(start) + length * (count * u32{sizeof(T)}));
}
