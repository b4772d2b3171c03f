// The instructions that kernels reach through inline PTX, each behind a plain function.
//
// Inline PTX lives only in files named ptx*.cuh, which hold nothing else: tests/emulator has a twin of each,
// so that kernels also run on a CPU. Kernels include no toolkit header, which keeps compilation short.
#pragma once

#include "integer.cuh"

// The block's dynamic shared memory, aligned to 1024 bytes if the kernel has no static shared memory.
template <typename Shared>
DEVICE Shared &dynamic_shared() {
    extern __shared__ __align__(1024) unsigned char dynamic_shared_bytes[];
    return *reinterpret_cast<Shared *>(dynamic_shared_bytes);
}

DEVICE u32 shared_address(const void *pointer) {
    return static_cast<u32>(__cvta_generic_to_shared(pointer));
}

// Tells the compiler that an address passed as an integer is in global memory.
// __cvta_global_to_generic says the same, but can send NVRTC 13.0 into an endless loop.
template <typename T>
DEVICE T *global_pointer(u64 address) {
    T *pointer = reinterpret_cast<T *>(address);
    __builtin_assume(__isGlobal(pointer));
    return pointer;
}

// A launch may start before the one before it has ended. Every block of a layer's kernel must call this
// before it ends, and before it touches any memory but constants and the table of sizes.
DEVICE void wait_for_inputs() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

// Lets the next launch start, up to its own wait_for_inputs(), once every block has called this or ended.
DEVICE void let_next_launch_start() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}

DEVICE float f16_bits_to_float(u16 bits) {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
}

// Two floats, rounded to nearest, `low` in the lower half.
DEVICE u32 pack_f16(float low, float high) {
    u32 bits;
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(bits) : "f"(high), "f"(low));
    return bits;
}

DEVICE u32 pack_bf16(float low, float high) {
    u32 bits;
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(bits) : "f"(high), "f"(low));
    return bits;
}

// 2 to the power, in one instruction. A result below 2^-126 is 0.
DEVICE float fast_exp2(float power) {
    float result;
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(power));
    return result;
}

// Likewise, and off by at most a unit in the last place.
DEVICE float fast_reciprocal(float value) {
    float result;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(value));
    return result;
}

// Tensor cores truncate a float to tf32. Rounding it first halves the error and removes its bias.
DEVICE u32 round_to_tf32(float value) {
    u32 bits;
    asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(value));
    return bits;
}

// One store of 8 or 16 aligned bytes to global memory. Given a struct to store, the compiler may lose track
// of its alignment and store each word alone, which takes four times as long.
DEVICE void store_words(void *global, const u32 (&words)[2]) {
    asm volatile("st.global.v2.b32 [%0], {%1, %2};" ::"l"(global), "r"(words[0]), "r"(words[1]));
}

DEVICE void store_words(void *global, const u32 (&words)[4]) {
    asm volatile("st.global.v4.b32 [%0], {%1, %2, %3, %4};" ::"l"(global), "r"(words[0]), "r"(words[1]),
                 "r"(words[2]), "r"(words[3]));
}

// Starts a copy of 4, 8 or 16 aligned bytes to shared memory, of which the first `valid_bytes` are read and
// the rest are zeros. With 0 nothing is read. 16-byte copies go around the L1 cache unless THROUGH_L1.
template <int BYTES, bool THROUGH_L1 = false>
DEVICE void copy_async_part(void *shared, const void *global, int valid_bytes) {
    if constexpr (BYTES == 16 && !THROUGH_L1) {
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared_address(shared)),
                     "l"(global), "r"(valid_bytes)
                     : "memory");
    } else {
        asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"(shared_address(shared)),
                     "l"(global), "n"(BYTES), "r"(valid_bytes)
                     : "memory");
    }
}

DEVICE void commit_copies() {
    asm volatile("cp.async.commit_group;" ::: "memory");
}

// Waits until at most PENDING of this thread's committed groups are unfinished.
template <int PENDING>
DEVICE void wait_for_copies() {
    asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
}

DEVICE void prefetch_to_l2(const void *global) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(global));
}
