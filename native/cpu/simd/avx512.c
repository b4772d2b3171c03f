#include "native/cpu/simd/simd.h"

#if defined(__x86_64__)
#include <immintrin.h>

#define LANES 16
#define TARGET __attribute__((target("avx512f,avx2,fma,f16c")))
#define EACH_QUAD(indices) indices(0), indices(4), indices(8), indices(12)
#define TABLE as_simd_avx512

#include "native/cpu/simd/vector.h"

INLINE floats splat(float value) {
    return _mm512_set1_ps(value);
}

INLINE floats multiply_add(floats a, floats b, floats c) {
    return _mm512_fmadd_ps(a, b, c);
}

INLINE floats load_part(const float *from, int count) {
    return _mm512_maskz_loadu_ps((__mmask16)((1U << count) - 1), from);
}

INLINE void store_part(float *to, floats value, int count) {
    _mm512_mask_storeu_ps(to, (__mmask16)((1U << count) - 1), value);
}

INLINE floats larger(floats a, floats b) {
    return _mm512_max_ps(a, b);
}

INLINE floats smaller(floats a, floats b) {
    return _mm512_min_ps(a, b);
}

INLINE bool any(masks condition) {
    return _mm512_test_epi32_mask((__m512i)condition, (__m512i)condition) != 0;
}

INLINE void to_doubles(floats value, doubles wide[2]) {
    wide[0] = _mm512_cvtps_pd(_mm512_castps512_ps256(value));
    wide[1] = _mm512_cvtps_pd((__m256)_mm512_extractf64x4_pd((__m512d)value, 1));
}

INLINE floats to_floats(doubles low, doubles high) {
    __m512d first = _mm512_castpd256_pd512((__m256d)_mm512_cvtpd_ps(low));
    return (floats)_mm512_insertf64x4(first, (__m256d)_mm512_cvtpd_ps(high), 1);
}

INLINE floats square_root(floats a) {
    return _mm512_sqrt_ps(a);
}

INLINE floats join_quads(const quad *parts) {
    __m512 low = _mm512_insertf32x4(_mm512_castps128_ps512(parts[0]), parts[1], 1);
    return _mm512_insertf32x4(_mm512_insertf32x4(low, parts[2], 2), parts[3], 3);
}

INLINE float widen_one_f16(uint16_t bits) {
    return _cvtsh_ss(bits);
}

INLINE floats widen_f16(halves bits) {
    return _mm512_cvtph_ps((__m256i)bits);
}

INLINE halves narrow_f16(floats values) {
    return (halves)_mm512_cvtps_ph(values, _MM_FROUND_TO_NEAREST_INT);
}

#include "native/cpu/simd/table.h"
#endif
