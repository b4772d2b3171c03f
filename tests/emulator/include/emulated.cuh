// What twins are written with. Each CUDA thread is a fiber, which runs until it has to wait for another.
#pragma once

#include "emulated_host.h"

// The loader sets it.
extern "C" {
__attribute__((visibility("default"))) const emulated_host *emulated_module_host = nullptr;
}

namespace emulated {

inline const emulated_host &host() {
    return *emulated_module_host;
}

// The thread's number in its block.
inline unsigned thread() {
    return host().place->index;
}

inline unsigned lane() {
    return thread() % 32;
}

// Ends the launch with an error, which also names the kernel, the block and the thread.
template <typename... Values>
[[noreturn]] void fail(const char *format, Values... values) {
    host().fail(format, values...);
    __builtin_unreachable();
}

inline void require(bool condition, const char *fault) {
    if (!condition) {
        fail("%s", fault);
    }
}

// Lets the other threads run. A deadlock's report quotes the text.
inline void yield(const char *waiting_for) {
    host().yield(waiting_for);
}

template <typename Condition>
void wait_until(const char *waiting_for, Condition condition) {
    while (!condition()) {
        yield(waiting_for);
    }
    host().progress();
}

// A twin's own record for this block, zeroed at first. (A static variable would be shared memory.)
template <typename State>
State &block_state(const char *name) {
    return *static_cast<State *>(host().block_state(name, sizeof(State)));
}

template <typename State>
State &thread_state(const char *name) {
    const unsigned threads = host().block.x * host().block.y * host().block.z;
    return static_cast<State *>(host().block_state(name, sizeof(State) * threads))[thread()];
}

template <typename Slot, void (*ACTION)(Slot *const *)>
void act(void *const *slots) {
    ACTION(reinterpret_cast<Slot *const *>(slots));
}

// Waits for the lanes of `mask` that have not ended. ACTION then runs once, on all 32 lanes' slots, and may
// change them. The slot of a lane that takes no part is null.
template <typename Slot, void (*ACTION)(Slot *const *)>
void meet_warp(Slot &slot, unsigned mask = ~0u) {
    host().meet_warp(mask, &slot, act<Slot, ACTION>);
}

// Likewise for all 128 threads of the warpgroup.
template <typename Slot, void (*ACTION)(Slot *const *)>
void meet_warpgroup(Slot &slot) {
    host().meet_warpgroup(&slot, act<Slot, ACTION>);
}

inline void sync_warpgroup() {
    char slot;
    host().meet_warpgroup(&slot, nullptr);
}

inline unsigned shared_address(const void *pointer) {
    const unsigned address = host().shared_address(pointer);
    require(address != 0, "a pointer that should be to shared memory is not");
    return address;
}

// Fails unless that many bytes lie in the block's shared memory.
template <typename T = unsigned char>
T *shared_pointer(unsigned address, unsigned bytes = sizeof(T)) {
    return static_cast<T *>(host().shared_pointer(address, bytes));
}

// The same place in the dynamic shared memory of the cluster's block of that rank, which must be running.
template <typename T>
T *in_block(int rank, T *own) {
    return static_cast<T *>(host().cluster_pointer(rank, own));
}

// cp.async.wait_all.
inline void finish_all_copies() {
    host().commit_copies();
    host().wait_for_copies(0);
}

// ldmatrix and stmatrix, of 1, 2 or 4 matrices.
inline void load_matrices(unsigned *to, int count, bool transpose, const void *row) {
    host().move_matrices(to, count, transpose, false, row);
}

inline void store_matrices(void *row, const unsigned *from, int count, bool transpose) {
    host().move_matrices(const_cast<unsigned *>(from), count, transpose, true, row);
}

// mma.sync.m16n8 into float, at the depth where b takes 1 or 2 words and a twice as many.
inline void multiply_add(float *sum, const unsigned *a, const unsigned *b, int b_words, emulated_type type) {
    host().multiply_add(sum, a, b, b_words, type);
}

template <typename To, typename From>
To bit_cast(From from) {
    return __builtin_bit_cast(To, from);
}

using Shorts = short __attribute__((vector_size(16)));
using Floats = float __attribute__((vector_size(16)));

inline float from_f16(unsigned short bits) {
    return __builtin_ia32_vcvtph2ps(Shorts{static_cast<short>(bits)})[0];
}

inline float from_bf16(unsigned short bits) {
    return bit_cast<float>(static_cast<unsigned>(bits) << 16);
}

// Both round to nearest even, and give the hardware's one NaN.
inline unsigned short to_f16(float value) {
    return value != value ? 0x7fff : __builtin_ia32_vcvtps2ph(Floats{value}, 0)[0];
}

inline unsigned short to_bf16(float value) {
    const unsigned bits = bit_cast<unsigned>(value);
    return value != value ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

} // namespace emulated
