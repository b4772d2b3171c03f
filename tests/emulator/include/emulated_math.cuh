// CUDA's mathematical functions and its integer intrinsics. The fast approximations are exact here.
#pragma once

#include "emulated.cuh"

#define EMULATED_FUNCTION(Result, name, parameters, result)                                                  \
    inline Result name parameters {                                                                          \
        return result;                                                                                       \
    }
#define EMULATED_UNARY(name)                                                                                 \
    EMULATED_FUNCTION(float, name##f, (float a), __builtin_##name##f(a))                                     \
    EMULATED_FUNCTION(float, name, (float a), __builtin_##name##f(a))                                        \
    EMULATED_FUNCTION(double, name, (double a), __builtin_##name(a))
#define EMULATED_BINARY(name)                                                                                \
    EMULATED_FUNCTION(float, name##f, (float a, float b), __builtin_##name##f(a, b))                         \
    EMULATED_FUNCTION(float, name, (float a, float b), __builtin_##name##f(a, b))                            \
    EMULATED_FUNCTION(double, name, (double a, double b), __builtin_##name(a, b))

EMULATED_UNARY(acos)
EMULATED_UNARY(acosh)
EMULATED_UNARY(asin)
EMULATED_UNARY(asinh)
EMULATED_UNARY(atan)
EMULATED_UNARY(atanh)
EMULATED_UNARY(ceil)
EMULATED_UNARY(cos)
EMULATED_UNARY(cosh)
EMULATED_UNARY(erf)
EMULATED_UNARY(erfc)
EMULATED_UNARY(exp)
EMULATED_UNARY(exp2)
EMULATED_UNARY(expm1)
EMULATED_UNARY(fabs)
EMULATED_UNARY(floor)
EMULATED_UNARY(log)
EMULATED_UNARY(log1p)
EMULATED_UNARY(log2)
EMULATED_UNARY(nearbyint)
EMULATED_UNARY(rint)
EMULATED_UNARY(round)
EMULATED_UNARY(sin)
EMULATED_UNARY(sinh)
EMULATED_UNARY(sqrt)
EMULATED_UNARY(tan)
EMULATED_UNARY(tanh)
EMULATED_UNARY(trunc)
EMULATED_BINARY(atan2)
EMULATED_BINARY(copysign)
EMULATED_BINARY(fmax)
EMULATED_BINARY(fmin)
EMULATED_BINARY(fmod)
EMULATED_BINARY(hypot)
EMULATED_BINARY(pow)

// These come in both precisions, with a letter in the name for one of them.
#define EMULATED_REAL(T, f, d)                                                                               \
    EMULATED_FUNCTION(T, fma, (T a, T b, T c), __builtin_fma##f(a, b, c))                                    \
    EMULATED_FUNCTION(T, rsqrt, (T a), 1 / sqrt(a))                                                          \
    EMULATED_FUNCTION(T, abs, (T a), fabs(a))                                                                \
    EMULATED_FUNCTION(T, min, (T a, T b), fmin(a, b))                                                        \
    EMULATED_FUNCTION(T, max, (T a, T b), fmax(a, b))                                                        \
    EMULATED_FUNCTION(bool, isnan, (T a), __builtin_isnan(a))                                                \
    EMULATED_FUNCTION(bool, isinf, (T a), __builtin_isinf(a))                                                \
    EMULATED_FUNCTION(bool, isfinite, (T a), __builtin_isfinite(a))                                          \
    EMULATED_FUNCTION(bool, signbit, (T a), __builtin_signbit(a))                                            \
    EMULATED_FUNCTION(void, sincos, (T a, T * sine, T * cosine), __builtin_sincos##f(a, sine, cosine))       \
    EMULATED_FUNCTION(T, __fma##f##_rn, (T a, T b, T c), fma(a, b, c))                                       \
    EMULATED_FUNCTION(T, __##d##add_rn, (T a, T b), a + b)                                                   \
    EMULATED_FUNCTION(T, __##d##sub_rn, (T a, T b), a - b)                                                   \
    EMULATED_FUNCTION(T, __##d##mul_rn, (T a, T b), (a * b))                                                 \
    EMULATED_FUNCTION(T, __##d##div_rn, (T a, T b), a / b)                                                   \
    EMULATED_FUNCTION(T, __##d##rcp_rn, (T a), 1 / a)                                                        \
    EMULATED_FUNCTION(T, __##d##sqrt_rn, (T a), sqrt(a))

EMULATED_REAL(float, f, f)
EMULATED_REAL(double, , d)

EMULATED_FUNCTION(float, fmaf, (float a, float b, float c), fma(a, b, c))
EMULATED_FUNCTION(float, rsqrtf, (float a), rsqrt(a))
EMULATED_FUNCTION(float, __expf, (float a), exp(a))
EMULATED_FUNCTION(float, __logf, (float a), log(a))
EMULATED_FUNCTION(float, __log2f, (float a), log2(a))
EMULATED_FUNCTION(float, __sinf, (float a), sin(a))
EMULATED_FUNCTION(float, __cosf, (float a), cos(a))
EMULATED_FUNCTION(float, __powf, (float a, float b), pow(a, b))
EMULATED_FUNCTION(float, __fdividef, (float a, float b), a / b)
EMULATED_FUNCTION(float, __saturatef, (float a), fminf(fmaxf(a, 0), 1))
EMULATED_FUNCTION(int, __float2int_rn, (float a), static_cast<int>(rint(a)))
EMULATED_FUNCTION(int, __float2int_rd, (float a), static_cast<int>(floor(a)))
EMULATED_FUNCTION(int, __float2int_rz, (float a), static_cast<int>(a))

EMULATED_FUNCTION(float, __uint_as_float, (unsigned a), emulated::bit_cast<float>(a))
EMULATED_FUNCTION(float, __int_as_float, (int a), emulated::bit_cast<float>(a))
EMULATED_FUNCTION(unsigned, __float_as_uint, (float a), emulated::bit_cast<unsigned>(a))
EMULATED_FUNCTION(int, __float_as_int, (float a), emulated::bit_cast<int>(a))
EMULATED_FUNCTION(double, __longlong_as_double, (long long a), emulated::bit_cast<double>(a))
EMULATED_FUNCTION(long long, __double_as_longlong, (double a), emulated::bit_cast<long long>(a))

EMULATED_FUNCTION(int, abs, (int a), a < 0 ? -a : a)
EMULATED_FUNCTION(long long, abs, (long long a), a < 0 ? -a : a)
EMULATED_FUNCTION(int, __popc, (unsigned a), __builtin_popcount(a))
EMULATED_FUNCTION(int, __popcll, (unsigned long long a), __builtin_popcountll(a))
EMULATED_FUNCTION(int, __ffs, (int a), __builtin_ffs(a))
EMULATED_FUNCTION(int, __ffsll, (long long a), __builtin_ffsll(a))
EMULATED_FUNCTION(int, __clz, (int a), a ? __builtin_clz(a) : 32)
EMULATED_FUNCTION(int, __clzll, (long long a), a ? __builtin_clzll(a) : 64)
EMULATED_FUNCTION(int, __mulhi, (int a, int b), 1ll * a * b >> 32)
EMULATED_FUNCTION(unsigned, __umulhi, (unsigned a, unsigned b), 1ull * a * b >> 32)
EMULATED_FUNCTION(unsigned long long, __umul64hi, (unsigned long long a, unsigned long long b),
                  static_cast<unsigned __int128>(a) * b >> 64)
EMULATED_FUNCTION(unsigned, __funnelshift_r, (unsigned low, unsigned high, unsigned shift),
                  (1ull * high << 32 | low) >> shift % 32)
EMULATED_FUNCTION(unsigned, __funnelshift_l, (unsigned low, unsigned high, unsigned shift),
                  (1ull * high << 32 | low) << shift % 32 >> 32)

template <typename A, typename B>
auto min(A a, B b) {
    return a < b ? a : b;
}

template <typename A, typename B>
auto max(A a, B b) {
    return a > b ? a : b;
}

inline void sincospif(float a, float *sine, float *cosine) {
    *sine = static_cast<float>(sin(3.141592653589793 * a));
    *cosine = static_cast<float>(cos(3.141592653589793 * a));
}

inline unsigned __brev(unsigned bits) {
    unsigned result = 0;
    for (int i = 0; i < 32; i++) {
        result = result << 1 | (bits >> i & 1);
    }
    return result;
}

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
    const unsigned long long bytes = 1ull * high << 32 | low;
    unsigned result = 0;
    for (int i = 0; i < 4; i++) {
        result |= (bytes >> (selector >> 4 * i & 7) * 8 & 0xff) << 8 * i;
    }
    return result;
}
