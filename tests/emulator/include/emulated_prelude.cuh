// CUDA C++ for a host compiler: it comes before every source. It includes no system header, to be quick.
// __global__, __launch_bounds__, __cluster_dims__ and __maxnreg__ are read and removed by entries.c.
#pragma once

#define __CUDACC__ 1
#define __CUDACC_RTC__ 1
#define __device__
#define __host__
#define __constant__
#define __grid_constant__
#define __forceinline__ inline
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_assume(condition) emulated::require(condition, "a false assumption: " #condition)
// The module's zero-initialised data is the running block's static shared memory.
#define __shared__ static

#include "emulated.cuh"
#include "emulated_atomics.cuh"
#include "emulated_math.cuh"
#include "emulated_warp.cuh"

#define threadIdx (emulated::host().place->thread)
#define blockIdx (emulated::host().place->block)
#define blockDim (emulated::host().block)
#define gridDim (emulated::host().grid)

using size_t = unsigned long;
constexpr int warpSize = 32;

extern "C" int printf(const char *format, ...);
extern "C" void *memcpy(void *to, const void *from, size_t bytes);
extern "C" void *memset(void *to, int byte, size_t bytes);

#define EMULATED_VECTORS(name, T)                                                                            \
    struct alignas(2 * sizeof(T)) name##2 {                                                                  \
        T x, y;                                                                                              \
    };                                                                                                       \
    struct name##3 {                                                                                         \
        T x, y, z;                                                                                           \
    };                                                                                                       \
    struct alignas(sizeof(T) > 4 ? 16 : 4 * sizeof(T)) name##4 {                                             \
        T x, y, z, w;                                                                                        \
    };                                                                                                       \
    inline name##2 make_##name##2(T x, T y) {                                                                \
        return {x, y};                                                                                       \
    }                                                                                                        \
    inline name##4 make_##name##4(T x, T y, T z, T w) {                                                      \
        return {x, y, z, w};                                                                                 \
    }

EMULATED_VECTORS(uchar, unsigned char)
EMULATED_VECTORS(short, short)
EMULATED_VECTORS(ushort, unsigned short)
EMULATED_VECTORS(int, int)
EMULATED_VECTORS(uint, unsigned)
EMULATED_VECTORS(longlong, long long)
EMULATED_VECTORS(ulonglong, unsigned long long)
EMULATED_VECTORS(float, float)
EMULATED_VECTORS(double, double)

#define EMULATED_LOAD(name)                                                                                  \
    template <typename T>                                                                                    \
    T name(const T *from) {                                                                                  \
        return *from;                                                                                        \
    }
#define EMULATED_STORE(name)                                                                                 \
    template <typename T>                                                                                    \
    void name(T *to, emulated::Same<T> value) {                                                              \
        *to = value;                                                                                         \
    }

EMULATED_LOAD(__ldg)
EMULATED_LOAD(__ldca)
EMULATED_LOAD(__ldcg)
EMULATED_LOAD(__ldcs)
EMULATED_LOAD(__ldcv)
EMULATED_LOAD(__ldlu)
EMULATED_STORE(__stcg)
EMULATED_STORE(__stcs)
EMULATED_STORE(__stwb)
EMULATED_STORE(__stwt)

inline size_t __cvta_generic_to_shared(const void *pointer) {
    return emulated::shared_address(pointer);
}

inline void *__cvta_shared_to_generic(size_t address) {
    return emulated::shared_pointer(address, 0);
}

inline size_t __cvta_generic_to_global(const void *pointer) {
    return reinterpret_cast<size_t>(pointer);
}

inline void *__cvta_global_to_generic(size_t address) {
    return reinterpret_cast<void *>(address);
}

inline void __syncthreads() {
    emulated::host().barrier(0);
}

inline int __syncthreads_count(int vote) {
    return emulated::host().barrier(vote != 0);
}

inline int __syncthreads_or(int vote) {
    return __syncthreads_count(vote) != 0;
}

inline int __syncthreads_and(int vote) {
    return __syncthreads_count(!vote) == 0;
}

inline void __nanosleep(unsigned) {
    emulated::yield("__nanosleep");
}

[[noreturn]] inline void __trap() {
    emulated::fail("%s", "__trap");
}

namespace emulated {

template <typename Argument>
Argument argument_of(void (*)(Argument));

template <auto KERNEL>
constexpr emulated_entry describe(emulated_dim bounds, emulated_dim cluster) {
    using Argument = decltype(argument_of(KERNEL));
    return {[](const void *argument) { KERNEL(*static_cast<const Argument *>(argument)); }, sizeof(Argument),
            bounds.x, cluster.x};
}

constexpr emulated_dim dim(unsigned x, unsigned y = 1, unsigned z = 1) {
    return {x, y, z};
}

// How the records of -fsanitize=alignment,bounds begin. The handlers below replace the sanitizer's library.
struct Site {
    const char *file;
    unsigned line, column;
};

} // namespace emulated

extern "C" __attribute__((used)) void __ubsan_handle_type_mismatch_v1_abort(void *record, void *pointer) {
    const auto *site = static_cast<const emulated::Site *>(record);
    emulated::fail("%s:%u: misaligned address %p", site->file, site->line, pointer);
}

extern "C" __attribute__((used)) void __ubsan_handle_out_of_bounds_abort(void *record, void *index) {
    const auto *site = static_cast<const emulated::Site *>(record);
    emulated::fail("%s:%u: index %d is outside its array", site->file, site->line,
                   static_cast<int>(reinterpret_cast<size_t>(index)));
}
