// CUDA's atomic functions and fences. Only one thread runs at a time, so plain accesses do.
#pragma once

#include "emulated.cuh"

namespace emulated {

template <typename T>
struct Identity {
    using Type = T;
};

// T, where it must not take part in deduction.
template <typename T>
using Same = typename Identity<T>::Type;

// An atomic that changes nothing may be part of a polling loop, so it yields to the other threads.
template <typename T>
T replace(T *at, T value) {
    const T old = *at;
    *at = value;
    if (__builtin_memcmp(&old, &value, sizeof(T)) == 0) {
        yield("an atomic operation to find another value");
    } else {
        host().progress();
    }
    return old;
}

// Global float atomics flush subnormal numbers to zero; shared ones do not.
inline float flushed(const void *at, float value) {
    const bool flushes = __builtin_fabsf(value) < __FLT_MIN__ && host().shared_address(at) == 0;
    return flushes ? __builtin_copysignf(0, value) : value;
}

} // namespace emulated

#define EMULATED_ATOMIC(name, result)                                                                        \
    template <typename T>                                                                                    \
    T name(T *at, emulated::Same<T> value) {                                                                 \
        return emulated::replace<T>(at, result);                                                             \
    }

EMULATED_ATOMIC(atomicAdd, *at + value)
EMULATED_ATOMIC(atomicSub, *at - value)
EMULATED_ATOMIC(atomicExch, value)
EMULATED_ATOMIC(atomicMin, value < *at ? value : *at)
EMULATED_ATOMIC(atomicMax, value > *at ? value : *at)
EMULATED_ATOMIC(atomicAnd, value &*at)
EMULATED_ATOMIC(atomicOr, value | *at)
EMULATED_ATOMIC(atomicXor, value ^ *at)
EMULATED_ATOMIC(atomicInc, *at >= value ? 0 : *at + 1)
EMULATED_ATOMIC(atomicDec, *at == 0 || *at > value ? value : *at - 1)

inline float atomicAdd(float *at, float value) {
    using emulated::flushed;
    return emulated::replace(at, flushed(at, flushed(at, *at) + flushed(at, value)));
}

template <typename T>
T atomicCAS(T *at, emulated::Same<T> expected, emulated::Same<T> value) {
    return emulated::replace<T>(at, *at == expected ? value : *at);
}

inline void __threadfence() {
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

inline void __threadfence_block() {
    __threadfence();
}

inline void __threadfence_system() {
    __threadfence();
}
