// One function for each row of core/network/elementwise.def, under the row's name. Real is float, double in
// a reference kernel, or Integer. An epilogue's inputs, `value` and `side`, need none: the generated source
// reads them. With IS_QUICK, quick_math.cuh replaces some.
#pragma once

#include "wrapping.cuh"

#define OPERATION(name)                                                                                      \
    template <typename Real, bool IS_QUICK = false>                                                          \
    DEVICE Real elementwise_##name([[maybe_unused]] Real a, [[maybe_unused]] Real b,                         \
                                   [[maybe_unused]] Real x, [[maybe_unused]] Real y)

OPERATION(constant) {
    return x;
}
OPERATION(add) {
    return a + b;
}
OPERATION(sub) {
    return a - b;
}
OPERATION(mul) {
    return a * b;
}
OPERATION(div) {
    return a / b;
}
OPERATION(pow) {
    return pow(a, b);
}
OPERATION(min) {
    return a < b || a != a ? a : b;
}
OPERATION(max) {
    return a > b || a != a ? a : b;
}
OPERATION(prelu) {
    return a < 0 ? a * b : a;
}
OPERATION(neg) {
    return -a;
}
OPERATION(sqrt) {
    return sqrt(a);
}
OPERATION(exp) {
    return exp(a);
}
OPERATION(sin) {
    return sin(a);
}
OPERATION(erf) {
    return erf(a);
}
OPERATION(tanh) {
    return tanh(a);
}
OPERATION(sigmoid) {
    return 1 / (1 + exp(-a));
}
OPERATION(relu) {
    return a < 0 ? 0 : a;
}
OPERATION(leaky_relu) {
    return a < 0 ? a * x : a;
}
OPERATION(elu) {
    return a < 0 ? x * expm1(a) : a;
}
OPERATION(clip) {
    const Real raised = a < x ? x : a;
    return raised > y ? y : raised;
}
OPERATION(hard_sigmoid) {
    return elementwise_clip<Real>(x * a + y, 0, 0, 1);
}
OPERATION(hard_swish) {
    return a * elementwise_hard_sigmoid<Real>(a, 0, Real(1.0 / 6), Real(0.5));
}
OPERATION(gelu) {
    return Real(0.5) * a * (1 + erf(a * Real(0.7071067811865476)));
}
OPERATION(gelu_tanh) {
    return Real(0.5) * a * (1 + tanh(Real(0.7978845608028654) * (a + Real(0.044715) * a * a * a)));
}
OPERATION(log) {
    return log(a);
}
OPERATION(softplus) {
    return (a < 0 ? 0 : a) + log1p(exp(a < 0 ? a : -a));
}
OPERATION(less) {
    return a < b ? 1 : 0;
}
OPERATION(equal) {
    return a == b ? 1 : 0;
}
OPERATION(mask) {
    return a != 0 ? b : 0;
}
OPERATION(abs) {
    return fabs(a);
}
OPERATION(cos) {
    return cos(a);
}
OPERATION(reciprocal) {
    return 1 / a;
}
OPERATION(floor) {
    return floor(a);
}
OPERATION(ceil) {
    return ceil(a);
}
OPERATION(round) {
    return rint(a);
}
OPERATION(sign) {
    return a != a ? a : Real((a > 0) - (a < 0));
}
OPERATION(tan) {
    return tan(a);
}
OPERATION(asin) {
    return asin(a);
}
OPERATION(acos) {
    return acos(a);
}
OPERATION(atan) {
    return atan(a);
}
OPERATION(sinh) {
    return sinh(a);
}
OPERATION(cosh) {
    return cosh(a);
}
OPERATION(asinh) {
    return asinh(a);
}
OPERATION(acosh) {
    return acosh(a);
}
OPERATION(atanh) {
    return atanh(a);
}
OPERATION(softsign) {
    return a / (1 + fabs(a));
}
OPERATION(celu) {
    return a < 0 ? x * expm1(a / x) : a;
}
OPERATION(thresholded_relu) {
    return a > x ? a : 0;
}
OPERATION(shrink) {
    return a < -x ? a + y : a > x ? a - y : 0;
}
OPERATION(fmod) {
    return fmod(a, b);
}
OPERATION(mod) {
    const Real rest = fmod(a, b);
    return copysign(rest != 0 && (a < 0) != (b < 0) ? rest + b : rest, b);
}
OPERATION(is_nan) {
    return a != a ? 1 : 0;
}
OPERATION(trunc) {
    return trunc(a);
}
OPERATION(wrap) {
    if (x < 1 || x > 63) {
        return a;
    }
    const u64 top = 1ull << (x.value - 1);
    const u64 low = a.bits() & (2 * top - 1);
    return static_cast<i64>(y == 1 ? (low ^ top) - top : low);
}
OPERATION(bit_and) {
    return a.value & b.value;
}
OPERATION(bit_or) {
    return a.value | b.value;
}
OPERATION(bit_xor) {
    return a.value ^ b.value;
}
OPERATION(bit_not) {
    return ~a.value;
}

#undef OPERATION
