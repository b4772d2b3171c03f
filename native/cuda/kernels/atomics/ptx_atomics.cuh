// The atomic instructions that CUDA C++ has no function for without the toolkit's headers.
#pragma once

#include "ptx.cuh"

// Makes the relaxed atomics after it releases, and those before it acquires, for all threads of the device.
DEVICE void fence_acquire_release() {
    asm volatile("fence.acq_rel.gpu;" ::: "memory");
}

// Both give the old value, and keep subnormal numbers.
DEVICE f16 atomic_add(f16 *cell, f16 value) {
    f16 old;
    asm volatile("atom.add.noftz.f16 %0, [%1], %2;" : "=h"(old.bits) : "l"(cell), "h"(value.bits) : "memory");
    return old;
}

#if __CUDA_ARCH__ >= 900
DEVICE bf16 atomic_add(bf16 *cell, bf16 value) {
    bf16 old;
    asm volatile("atom.add.noftz.bf16 %0, [%1], %2;"
                 : "=h"(old.bits)
                 : "l"(cell), "h"(value.bits)
                 : "memory");
    return old;
}
#endif

// For data that is read once, and should not push the cells out of the cache.
template <typename T>
DEVICE T load_once(const T *from) {
    return __ldcs(from);
}
