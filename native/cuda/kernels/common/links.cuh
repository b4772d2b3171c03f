// The operations of core/network/epilogue.h, under their names there. Real is float, or double in a
// reference.
#pragma once

#include "integer.cuh"

#define LINK(name)                                                                                           \
    template <typename Real>                                                                                 \
    DEVICE Real link_##name([[maybe_unused]] Real a, [[maybe_unused]] Real b, [[maybe_unused]] Real x,       \
                            [[maybe_unused]] Real y)

LINK(constant) {
    return x;
}
LINK(add) {
    return a + b;
}
LINK(sub) {
    return a - b;
}
LINK(mul) {
    return a * b;
}
LINK(div) {
    return a / b;
}
LINK(pow) {
    return pow(a, b);
}
LINK(min) {
    return a < b || a != a ? a : b;
}
LINK(max) {
    return a > b || a != a ? a : b;
}
LINK(prelu) {
    return a < 0 ? a * b : a;
}
LINK(neg) {
    return -a;
}
LINK(sqrt) {
    return sqrt(a);
}
LINK(exp) {
    return exp(a);
}
LINK(sin) {
    return sin(a);
}
LINK(erf) {
    return erf(a);
}
LINK(tanh) {
    return tanh(a);
}
LINK(sigmoid) {
    return 1 / (1 + exp(-a));
}
LINK(relu) {
    return a < 0 ? 0 : a;
}
LINK(leaky_relu) {
    return a < 0 ? a * x : a;
}
LINK(elu) {
    return a < 0 ? x * expm1(a) : a;
}
LINK(clip) {
    const Real raised = a < x ? x : a;
    return raised > y ? y : raised;
}
LINK(hard_sigmoid) {
    return link_clip<Real>(x * a + y, 0, 0, 1);
}
LINK(hard_swish) {
    return a * link_hard_sigmoid<Real>(a, 0, Real(1.0 / 6), Real(0.5));
}
LINK(gelu) {
    return Real(0.5) * a * (1 + erf(a * Real(0.7071067811865476)));
}
LINK(gelu_tanh) {
    return Real(0.5) * a * (1 + tanh(Real(0.7978845608028654) * (a + Real(0.044715) * a * a * a)));
}
LINK(log) {
    return log(a);
}
LINK(softplus) {
    return (a < 0 ? 0 : a) + log1p(exp(a < 0 ? a : -a));
}
LINK(less) {
    return a < b ? 1 : 0;
}
LINK(equal) {
    return a == b ? 1 : 0;
}
LINK(mask) {
    return a != 0 ? b : 0;
}

#undef LINK
