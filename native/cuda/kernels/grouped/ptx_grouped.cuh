// Address arithmetic that the compiler must not take apart.
#pragma once

#include "ptx.cuh"

// start + length * count, for a constant count. Written plainly, it is merged with the arithmetic behind
// `start` and takes up to eight instructions, and a long series of such sums keeps NVVM busy for many
// minutes.
template <typename T>
DEVICE T *step_lines(T *start, u32 length, u32 count) {
    u64 address;
    asm("mad.wide.u32 %0, %1, %2, %3;"
        : "=l"(address)
        : "r"(length), "r"(count * u32{sizeof(T)}), "l"(start));
    return global_pointer<T>(address);
}

template <typename T>
DEVICE T *step_lines(T *start, u64 length, u32 count) {
    u64 address;
    asm("mad.lo.u64 %0, %1, %2, %3;" : "=l"(address) : "l"(length), "l"(u64{count} * sizeof(T)), "l"(start));
    return global_pointer<T>(address);
}
