// What the kernels share whose lanes join floats or integers.
#pragma once

#include "epilogue.cuh"

constexpr int THREADS = 32 * NUM_WARPS;

template <typename Value>
DEVICE Value from_other_lane(Value value, int distance) {
    if constexpr (same_type<Value, Integer>) {
        return __shfl_xor_sync(~0u, value.value, distance);
    } else {
        return __shfl_xor_sync(~0u, value, distance);
    }
}
