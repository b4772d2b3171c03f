// Inline PTX of the thin families.
#pragma once

#include "ptx.cuh"

// The global address `count` times `stride` bytes after `from`, in one instruction. Left to itself, the
// compiler works each address out anew from the start of the tensor, in five.
template <typename T>
DEVICE T *step_bytes(T *from, int stride, int count) {
    u64 address;
    asm("mad.wide.s32 %0, %1, %2, %3;"
        : "=l"(address)
        : "r"(stride), "r"(count), "l"(__cvta_generic_to_global(from)));
    return static_cast<T *>(__cvta_global_to_generic(address));
}

template <typename T>
DEVICE T *step_bytes(T *from, i64 stride, int count) {
    u64 address;
    asm("mad.lo.s64 %0, %1, %2, %3;"
        : "=l"(address)
        : "l"(stride), "l"(i64{count}), "l"(__cvta_generic_to_global(from)));
    return static_cast<T *>(__cvta_global_to_generic(address));
}
