/*
 * Vectors of LANES elements. The file that includes this defines LANES, TARGET (the functions' attribute) and
 * EACH_QUAD, and then the few operations that C cannot express. Of those, load_part and store_part touch only
 * the first `count` elements, and the other lanes read as 0. larger(a, b) is a > b ? a : b, so NaN gives b,
 * as it does in smaller(a, b).
 */
#ifndef AS_CPU_SIMD_VECTOR_H
#define AS_CPU_SIMD_VECTOR_H

#include <stdint.h>
#include <string.h>

#define FUNCTION static TARGET
#ifdef AS_SANITIZED
/* With a check at each access, the unrolled kernels would take minutes to compile. */
#define INLINE static inline TARGET
#define UNROLLED
#else
/* Such a function is specialised by its constant arguments, and its arrays become registers. */
#define INLINE static inline __attribute__((always_inline)) TARGET
#define UNROLLED _Pragma("GCC unroll 16")
#endif

typedef float floats __attribute__((vector_size(LANES * 4)));
typedef int32_t masks __attribute__((vector_size(LANES * 4)));
typedef uint32_t words __attribute__((vector_size(LANES * 4)));
typedef uint16_t halves __attribute__((vector_size(LANES * 2)));
typedef double doubles __attribute__((vector_size(LANES * 4))); /* half as many */
typedef int64_t wide_masks __attribute__((vector_size(LANES * 4)));
typedef float quad __attribute__((vector_size(16)));

#if defined(__clang__)
#define SHUFFLE(a, b, indices) __builtin_shufflevector(a, b, EACH_QUAD(indices))
#else
#define SHUFFLE(a, b, indices) __builtin_shuffle(a, b, (masks){EACH_QUAD(indices)})
#endif

INLINE floats load(const float *from) {
    floats value;
    memcpy(&value, from, sizeof value);
    return value;
}

/* For a vector with several uses, which the compiler would otherwise be free to load again for each. */
INLINE floats load_once(const float *from) {
    floats value = load(from);
#if LANES > 4 && !defined(__clang__)
    __asm__("" : "+v"(value));
#endif
    return value;
}

INLINE void store(float *to, floats value) {
    memcpy(to, &value, sizeof value);
}

INLINE masks lane_numbers(void) {
#define NUMBERS(q) (q), (q) + 1, (q) + 2, (q) + 3
    return (masks){EACH_QUAD(NUMBERS)};
#undef NUMBERS
}

INLINE floats choose(masks condition, floats yes, floats no) {
    return (floats)((condition & (masks)yes) | (~condition & (masks)no));
}

#endif
