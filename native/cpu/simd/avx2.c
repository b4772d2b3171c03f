#include "native/cpu/simd/simd.h"

#if defined(__x86_64__)
#include <immintrin.h>

#define LANES 8
#define TARGET __attribute__((target("avx2,fma,f16c")))
#define EACH_QUAD(indices) indices(0), indices(4)
#define TABLE as_simd_avx2

#include "native/cpu/simd/vector.h"

INLINE floats splat(float value) {
    return _mm256_set1_ps(value);
}

INLINE floats multiply_add(floats a, floats b, floats c) {
    return _mm256_fmadd_ps(a, b, c);
}

INLINE floats square_root(floats a) {
    return _mm256_sqrt_ps(a);
}

INLINE floats join_quads(const quad *parts) {
    return _mm256_insertf128_ps(_mm256_castps128_ps256(parts[0]), parts[1], 1);
}

INLINE float widen_one_f16(uint16_t bits) {
    return _cvtsh_ss(bits);
}

INLINE floats widen_f16(halves bits) {
    return _mm256_cvtph_ps((__m128i)bits);
}

INLINE halves narrow_f16(floats values) {
    return (halves)_mm256_cvtps_ph(values, _MM_FROUND_TO_NEAREST_INT);
}

#include "native/cpu/simd/table.h"
#endif
