/* One function on vectors for each row of core/network/elementwise.def that takes floats, under the row's
 * name. */
#include "native/cpu/simd/functions.h"

#define UNUSED __attribute__((unused))
#define OPERATION(name)                                                                                      \
    INLINE floats elementwise_##name(UNUSED floats a, UNUSED floats b, UNUSED float x, UNUSED float y)

OPERATION(value) {
    return a;
}
OPERATION(side) {
    return a;
}
OPERATION(constant) {
    return splat(x);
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
    return power(a, b);
}
OPERATION(min) {
    return choose((a < b) | is_nan(a), a, b);
}
OPERATION(max) {
    return choose((a > b) | is_nan(a), a, b);
}
OPERATION(prelu) {
    return choose(a < 0, a * b, a);
}
OPERATION(neg) {
    return -a;
}
OPERATION(sqrt) {
    return square_root(a);
}
OPERATION(exp) {
    return exponential(a);
}
OPERATION(sin) {
    return sine(a);
}
OPERATION(erf) {
    return error_function(a);
}
OPERATION(tanh) {
    return hyperbolic_tangent(a);
}
OPERATION(sigmoid) {
    return sigmoid(a);
}
OPERATION(relu) {
    return larger(splat(0), a);
}
OPERATION(leaky_relu) {
    return choose(a < 0, a * x, a);
}
OPERATION(elu) {
    return choose(a < 0, x * exponential_minus_one(a), a);
}
OPERATION(clip) {
    return clip(a, x, y);
}
OPERATION(hard_sigmoid) {
    return clip(multiply_add(a, splat(x), splat(y)), 0, 1);
}
OPERATION(hard_swish) {
    return a * (clip(a + 3, 0, 6) * (1.F / 6));
}
OPERATION(gelu) {
    return gelu(a);
}
OPERATION(gelu_tanh) {
    return a * sigmoid(1.59576912F * (a + 0.044715F * a * a * a));
}
OPERATION(log) {
    return logarithm(a);
}
OPERATION(softplus) {
    return softplus(a);
}
OPERATION(less) {
    return one_where(a < b);
}
OPERATION(equal) {
    return one_where(a == b);
}
OPERATION(mask) {
    return choose(a != 0, b, splat(0));
}
OPERATION(abs) {
    return magnitude(a);
}
OPERATION(cos) {
    return cosine(a);
}
OPERATION(reciprocal) {
    return 1 / a;
}
OPERATION(floor) {
    return round_down(a);
}
OPERATION(ceil) {
    return -round_down(-a);
}
OPERATION(round) {
    return nearest_integer(a);
}
OPERATION(sign) {
    return choose(is_nan(a), a, one_where(a > 0) - one_where(a < 0));
}
OPERATION(tan) {
    return each_lane(tanf, a);
}
OPERATION(asin) {
    return each_lane(asinf, a);
}
OPERATION(acos) {
    return each_lane(acosf, a);
}
OPERATION(atan) {
    return each_lane(atanf, a);
}
OPERATION(sinh) {
    return each_lane(sinhf, a);
}
OPERATION(cosh) {
    return each_lane(coshf, a);
}
OPERATION(asinh) {
    return each_lane(asinhf, a);
}
OPERATION(acosh) {
    return each_lane(acoshf, a);
}
OPERATION(atanh) {
    return each_lane(atanhf, a);
}
OPERATION(softsign) {
    return a / (1 + magnitude(a));
}
OPERATION(celu) {
    /* A negative x makes the exponent positive, and so possibly too large for exponential_minus_one. */
    floats exponent = a / x;
    return choose(a < 0, x * choose(exponent > 20, exponential(exponent), exponential_minus_one(exponent)),
                  a);
}
OPERATION(thresholded_relu) {
    return choose(a > x, a, splat(0));
}
OPERATION(shrink) {
    return choose(a < -x, a + y, choose(a > x, a - y, splat(0)));
}
OPERATION(fmod) {
    return truncated_remainder(a, b);
}
OPERATION(mod) {
    floats rest = truncated_remainder(a, b);
    return with_sign_of(magnitude(choose((rest != 0) & ((a < 0) ^ (b < 0)), rest + b, rest)), b);
}
OPERATION(is_nan) {
    return one_where(is_nan(a));
}
OPERATION(trunc) {
    return with_sign_of(round_down(magnitude(a)), a);
}

#undef OPERATION
#undef UNUSED

typedef floats operation_function(floats a, floats b, float x, float y);

INLINE void apply_as(operation_function *function, const as_operation *operation, as_float_rows to,
                     as_float_rows a, as_float_rows b, int64_t rows, int64_t count) {
    const float x = operation->x;
    const float y = operation->y;
    if (to.pitch == count && a.pitch == count && b.pitch == count) {
        count *= rows;
        rows = 1;
    }
    int rest = (int)((uint64_t)count % LANES);
    int64_t whole = count - rest;
    for (int64_t row = 0; row < rows; row++) {
        float *results = to.first + row * to.pitch;
        const float *first = a.first + row * a.pitch;
        const float *second = b.first + row * b.pitch;
        for (int64_t i = 0; i < whole; i += LANES) {
            store(results + i, function(load(first + i), load(second + i), x, y));
        }
        if (rest > 0) {
            floats last = function(load_part(first + whole, rest), load_part(second + whole, rest), x, y);
            store_part(results + whole, last, rest);
        }
    }
}

/* Each operation has a loop of its own, in which its function is inlined. */
#define LOOP(name, arity)                                                                                    \
    FUNCTION void apply_##name(const as_operation *operation, const as_float_rows *to,                       \
                               const as_float_rows *a, const as_float_rows *b, int64_t rows,                 \
                               int64_t count) {                                                              \
        apply_as(elementwise_##name, operation, *to, *a, (arity) > 1 ? *b : *a, rows, count);                \
    }
#define FLOAT(definition) LOOP
#define NONE(name, arity)
#define AS_ELEMENTWISE(enumerator, name, arity, on_floats, ...) on_floats(name, arity)
#include "core/network/elementwise.def"
#undef AS_ELEMENTWISE
#undef LOOP

FUNCTION void apply_operation(const as_operation *operation, const as_float_rows *to, const as_float_rows *a,
                              const as_float_rows *b, int64_t rows, int64_t count) {
    switch (operation->op) {
#define LOOP(enumerator, name)                                                                               \
    case enumerator:                                                                                         \
        apply_##name(operation, to, a, b, rows, count);                                                      \
        break;
#define AS_ELEMENTWISE(enumerator, name, arity, on_floats, ...) on_floats(enumerator, name)
#include "core/network/elementwise.def"
#undef AS_ELEMENTWISE
#undef NONE
#undef FLOAT
#undef LOOP
    default:
        break;
    }
}
