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

INLINE __m256i first_lanes(int count) {
    return (__m256i)(lane_numbers() < count);
}

INLINE floats load_part(const float *from, int count) {
    return _mm256_maskload_ps(from, first_lanes(count));
}

INLINE void store_part(float *to, floats value, int count) {
    _mm256_maskstore_ps(to, first_lanes(count), value);
}

INLINE floats larger(floats a, floats b) {
    return _mm256_max_ps(a, b);
}

INLINE floats smaller(floats a, floats b) {
    return _mm256_min_ps(a, b);
}

INLINE bool any(masks condition) {
    return _mm256_movemask_ps((__m256)condition) != 0;
}

INLINE void to_doubles(floats value, doubles wide[2]) {
    wide[0] = _mm256_cvtps_pd(_mm256_castps256_ps128(value));
    wide[1] = _mm256_cvtps_pd(_mm256_extractf128_ps(value, 1));
}

INLINE floats to_floats(doubles low, doubles high) {
    return _mm256_set_m128(_mm256_cvtpd_ps(high), _mm256_cvtpd_ps(low));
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
