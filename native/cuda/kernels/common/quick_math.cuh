// The costly functions of elementwise.cuh, for a layer whose results are rounded to 16 bits. These are right
// to 14 bits, or within 1e-6 where a wave crosses 0. They use the hardware's approximations and have no
// branch, so the few warps that run an epilogue can overlap the work on neighbouring elements.
#pragma once

#include "elementwise.cuh"

constexpr float LOG2_E = 1.44269504f;
// Below this, a difference from 1 has lost more bits than the first term of a series leaves out.
constexpr float NEAR_ZERO = 0x1p-7f;

DEVICE float quick_exp(float a) {
    return fast_exp2(a * LOG2_E);
}

DEVICE float quick_sigmoid(float a) {
    return fast_reciprocal(1 + quick_exp(-a));
}

// The polynomial is a minimax fit of -log2(erfc(t)) / t, and rises without end.
DEVICE float quick_erf(float a) {
    const float t = fabsf(a);
    const float rate =
        (((0.00256257528f * t - 0.0280760657f) * t + 0.146902606f) * t + 0.919062257f) * t + 1.62787652f;
    return t < NEAR_ZERO ? 1.12837917f * a : copysignf(1 - fast_exp2(-t * rate), a);
}

// Less whole turns, of which there may be 2^30.
DEVICE float least_angle(float a) {
    const float turns = rintf(a * 0.159154943f);
    return fmaf(turns, 1.74845553e-7f, fmaf(turns, -6.28318548f, a));
}

#define QUICK(name)                                                                                          \
    template <>                                                                                              \
    DEVICE float elementwise_##name<float, true>(float a, float, [[maybe_unused]] float x, float)

QUICK(exp) {
    return quick_exp(a);
}
QUICK(sigmoid) {
    return quick_sigmoid(a);
}
QUICK(tanh) {
    return fabsf(a) < NEAR_ZERO ? a : 2 * quick_sigmoid(2 * a) - 1;
}
QUICK(erf) {
    return quick_erf(a);
}
QUICK(gelu) {
    return 0.5f * a * (1 + quick_erf(a * 0.707106781f));
}
QUICK(gelu_tanh) {
    return a * quick_sigmoid(1.59576912f * (a + 0.044715f * a * a * a));
}
QUICK(elu) {
    return a < 0 ? x * (a > -NEAR_ZERO ? a + 0.5f * a * a : quick_exp(a) - 1) : a;
}
QUICK(softplus) {
    const float rest = quick_exp(-fabsf(a));
    return (a < 0 ? 0 : a) + (rest < NEAR_ZERO ? rest - 0.5f * rest * rest : __logf(1 + rest));
}
QUICK(sin) {
    const float angle = least_angle(a);
    return fabsf(angle) < 2 * NEAR_ZERO ? angle : __sinf(angle);
}
QUICK(cos) {
    return __cosf(least_angle(a));
}

#undef QUICK
