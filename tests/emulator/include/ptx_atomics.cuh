// The twin of native/cuda/kernels/atomics/ptx_atomics.cuh.
#pragma once

#include "element.cuh"

DEVICE void fence_acquire_release() {
    __threadfence();
}

template <typename Half>
DEVICE Half atomic_add(Half *cell, Half value) {
    const Half old = *cell;
    *cell = from_float<Half>(to_float(old) + to_float(value));
    return old;
}

template <typename T>
DEVICE T load_once(const T *from) {
    return *from;
}
