// The twin of native/cuda/kernels/common/ptx.cuh.
#pragma once

#include "integer.cuh"

template <typename Shared>
DEVICE Shared &dynamic_shared() {
    return *static_cast<Shared *>(emulated::host().place->dynamic_shared);
}

DEVICE u32 shared_address(const void *pointer) {
    return emulated::shared_address(pointer);
}

template <typename T>
DEVICE T *global_pointer(u64 address) {
    return reinterpret_cast<T *>(address);
}

DEVICE void wait_for_inputs() {
    emulated::host().inputs_awaited();
}

DEVICE void let_next_launch_start() {
}

DEVICE float f16_bits_to_float(u16 bits) {
    return emulated::from_f16(bits);
}

DEVICE u32 pack_f16(float low, float high) {
    return emulated::to_f16(low) | static_cast<u32>(emulated::to_f16(high)) << 16;
}

DEVICE u32 pack_bf16(float low, float high) {
    return emulated::to_bf16(low) | static_cast<u32>(emulated::to_bf16(high)) << 16;
}

DEVICE float fast_exp2(float power) {
    return power < -126 ? 0 : __builtin_exp2f(power);
}

DEVICE float fast_reciprocal(float value) {
    return __builtin_fabsf(value) > 0x1p126f ? 0 : 1 / value;
}

DEVICE u32 round_to_tf32(float value) {
    return value != value ? 0x7fffe000 : (__float_as_uint(value) + 0x1000) & 0xffffe000;
}

template <int COUNT>
DEVICE void store_words(void *global, const u32 (&words)[COUNT]) {
    static_assert(COUNT == 2 || COUNT == 4);
    emulated::require(reinterpret_cast<u64>(global) % sizeof words == 0, "a vector store is misaligned");
    __builtin_memcpy(global, words, sizeof words);
}

template <int BYTES, bool THROUGH_L1 = false>
DEVICE void copy_async_part(void *shared, const void *global, int valid_bytes) {
    static_assert(BYTES == 4 || BYTES == 8 || BYTES == 16);
    emulated::host().copy_async(shared, global, BYTES, valid_bytes);
}

DEVICE void commit_copies() {
    emulated::host().commit_copies();
}

template <int PENDING>
DEVICE void wait_for_copies() {
    emulated::host().wait_for_copies(PENDING);
}

DEVICE void prefetch_to_l2(const void *) {
}
