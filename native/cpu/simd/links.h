/* The operations of core/network/epilogue.h on vectors, each within a few units in the last place. */
#include <float.h>
#include <math.h>

#include "core/base/error.h"

#define SIGN_BIT 0x80000000U
/* Adding it rounds a float of moderate size to an integer, which then stands in the low bits. */
#define ROUNDER 0x1.8p23F
#define POLYNOMIAL(x, coefficients) polynomial(x, coefficients, AS_COUNT(coefficients))

/* The highest power comes first. */
INLINE floats polynomial(floats x, const float *coefficients, size_t count) {
    floats sum = splat(coefficients[0]);
    UNROLLED for (size_t i = 1; i < count; i++) {
        sum = multiply_add(sum, x, splat(coefficients[i]));
    }
    return sum;
}

/* NaN passes. */
INLINE floats clip(floats a, float low, float high) {
    floats raised = choose(a < low, splat(low), a);
    return choose(raised > high, splat(high), raised);
}

INLINE floats magnitude(floats a) {
    return (floats)((words)a & ~SIGN_BIT);
}

INLINE floats with_sign_of(floats size, floats a) {
    return (floats)((words)size | ((words)a & SIGN_BIT));
}

INLINE floats power_of_two(masks exponent) {
    return (floats)(((words)exponent + 127) << 23);
}

/*
 * Gives f, where exp(a) = 2^exponent * (1 + f). The first part of ln 2 has so few bits that n times it is
 * exact.
 */
INLINE floats split_exponential(floats a, masks *exponent) {
    static const float taylor[] = {1.F / 5040, 1.F / 720, 1.F / 120, 1.F / 24, 1.F / 6, 1.F / 2, 1};
    floats shifted = multiply_add(a, splat(1.44269504F), splat(ROUNDER));
    floats n = shifted - ROUNDER;
    floats rest = multiply_add(n, splat(-1.42860677e-6F), multiply_add(n, splat(-0x1.62e4p-1F), a));
    *exponent = (masks)((words)shifted - (words)splat(ROUNDER));
    return rest * POLYNOMIAL(rest, taylor);
}

/* Scaling in two steps reaches the subnormal numbers and infinity. */
INLINE floats exponential(floats a) {
    masks exponent;
    floats fraction = split_exponential(clip(a, -104, 89), &exponent);
    masks half = exponent >> 1;
    return (fraction + 1) * power_of_two(half) * power_of_two(exponent - half);
}

/* For a of at most 20. */
INLINE floats exponential_minus_one(floats a) {
    masks exponent;
    floats fraction = split_exponential(clip(a, -20, 20), &exponent);
    floats scale = power_of_two(exponent);
    return multiply_add(fraction, scale, scale - 1);
}

INLINE floats sigmoid(floats a) {
    return 1 / (1 + exponential(-a));
}

INLINE floats hyperbolic_tangent(floats a) {
    floats grown = exponential_minus_one(2 * magnitude(a));
    return with_sign_of(grown / (grown + 2), a);
}

/* erfc for a of at least 0: t * exp(-a^2) times a least-squares fit, which is right to 2e-7. */
INLINE floats error_complement(floats a) {
    static const float fit[] = {-0.0624268051F, 0.049943157F, 0.0960672588F, -0.103336001F, -0.17192466F,
                                0.145760394F,   0.558940864F, 0.687160704F,  0.510791363F};
    floats t = 1 / (1 + 0.5F * a);
    return t * POLYNOMIAL(t - 0.5F, fit) * exponential(-a * a);
}

INLINE floats error_function(floats a) {
    static const float taylor[] = {1.F / 9360, -1.F / 1320, 1.F / 216, -1.F / 42, 1.F / 10, -1.F / 3, 1};
    floats near_zero = 1.12837917F * a * POLYNOMIAL(a * a, taylor);
    return choose(magnitude(a) < 0.6F, near_zero, with_sign_of(1 - error_complement(magnitude(a)), a));
}

INLINE floats gelu(floats a) {
    floats tail = 0.5F * error_complement(magnitude(a) * 0.707106781F);
    return a * choose(a < 0, tail, 1 - tail);
}

/* Subtracts the nearest multiple of pi in three parts. Where that is too coarse, the C library takes over. */
INLINE floats sine(floats a) {
    static const float taylor[] = {
        1.F / 6227020800.F, -1.F / 39916800.F, 1.F / 362880, -1.F / 5040, 1.F / 120, -1.F / 6, 1};
    floats shifted = multiply_add(a, splat(0.318309886F), splat(ROUNDER));
    floats n = shifted - ROUNDER;
    floats rest = multiply_add(n, splat(-3.140625F), a);
    rest = multiply_add(n, splat(-1.50995799e-7F), multiply_add(n, splat(-0x1.fb4p-11F), rest));
    floats result = (floats)((words)(rest * POLYNOMIAL(rest * rest, taylor)) ^ (words)shifted << 31);
    for (int i = 0; i < LANES; i++) {
        if (fabsf(a[i]) > 4096) {
            result[i] = sinf(a[i]);
        }
    }
    return result;
}

INLINE floats power(floats a, floats b) {
    floats result = a * a;
    for (int i = 0; i < LANES; i++) {
        if (b[i] != 2) {
            result[i] = powf(a[i], b[i]);
        }
    }
    return result;
}

INLINE masks is_nan(floats a) {
    return (masks)magnitude(a) > 0x7f800000;
}

/* log((1 + s) / (1 - s)), for s of at most 1/3 either way. */
INLINE floats logarithm_of_ratio(floats s) {
    static const float taylor[] = {2.F / 13, 2.F / 11, 2.F / 9, 2.F / 7, 2.F / 5, 2.F / 3, 2};
    return s * POLYNOMIAL(s * s, taylor);
}

/* Splits a into a power of two and a factor from 0.75 to 1.5. The C library takes all but normal numbers. */
INLINE floats logarithm(floats a) {
    masks exponent = (masks)((words)a - (words)splat(0.75F)) >> 23;
    floats factor = (floats)((words)a - ((words)exponent << 23));
    floats n = (floats)((words)splat(ROUNDER) + (words)exponent) - ROUNDER;
    floats result = multiply_add(n, splat(0.693147181F), logarithm_of_ratio((factor - 1) / (factor + 1)));
    for (int i = 0; i < LANES; i++) {
        if (!(a[i] >= FLT_MIN && a[i] <= FLT_MAX)) {
            result[i] = logf(a[i]);
        }
    }
    return result;
}

INLINE floats softplus(floats a) {
    floats small = exponential(-magnitude(a));
    return choose(a < 0, splat(0), a) + logarithm_of_ratio(small / (2 + small));
}

#define EACH(result)                                                                                         \
    for (int64_t i = 0; i < count; i += LANES) {                                                             \
        floats a = load(first + i);                                                                          \
        __attribute__((unused)) floats b = load(second + i);                                                 \
        store(to + i, result);                                                                               \
    }                                                                                                        \
    break

/* `count` is a multiple of LANES. */
FUNCTION void apply_to_vectors(const as_operation *link, float *to, const float *first, const float *second,
                               int64_t count) {
    const float x = link->x;
    const float y = link->y;
    switch (link->op) {
    case AS_EW_ADD:
        EACH(a + b);
    case AS_EW_SUB:
        EACH(a - b);
    case AS_EW_MUL:
        EACH(a * b);
    case AS_EW_DIV:
        EACH(a / b);
    case AS_EW_POW:
        EACH(power(a, b));
    case AS_EW_MIN:
        EACH(choose((a < b) | is_nan(a), a, b));
    case AS_EW_MAX:
        EACH(choose((a > b) | is_nan(a), a, b));
    case AS_EW_PRELU:
        EACH(choose(a < 0, a * b, a));
    case AS_EW_NEG:
        EACH(-a);
    case AS_EW_SQRT:
        EACH(square_root(a));
    case AS_EW_EXP:
        EACH(exponential(a));
    case AS_EW_SIN:
        EACH(sine(a));
    case AS_EW_ERF:
        EACH(error_function(a));
    case AS_EW_TANH:
        EACH(hyperbolic_tangent(a));
    case AS_EW_SIGMOID:
        EACH(sigmoid(a));
    case AS_EW_RELU:
        EACH(choose(a < 0, splat(0), a));
    case AS_EW_LEAKY_RELU:
        EACH(choose(a < 0, a * x, a));
    case AS_EW_ELU:
        EACH(choose(a < 0, x * exponential_minus_one(a), a));
    case AS_EW_CLIP:
        EACH(clip(a, x, y));
    case AS_EW_HARD_SIGMOID:
        EACH(clip(multiply_add(a, splat(x), splat(y)), 0, 1));
    case AS_EW_HARD_SWISH:
        EACH(a * (clip(a + 3, 0, 6) * (1.F / 6)));
    case AS_EW_GELU:
        EACH(gelu(a));
    case AS_EW_GELU_TANH:
        EACH(a * sigmoid(1.59576912F * (a + 0.044715F * a * a * a)));
    case AS_EW_LOG:
        EACH(logarithm(a));
    case AS_EW_SOFTPLUS:
        EACH(softplus(a));
    case AS_EW_LESS:
        EACH(choose(a < b, splat(1), splat(0)));
    case AS_EW_EQUAL:
        EACH(choose(a == b, splat(1), splat(0)));
    case AS_EW_MASK:
        EACH(choose(a != 0, b, splat(0)));
    default:
        break;
    }
}

FUNCTION void apply_link(const as_operation *link, float *to, const float *a, const float *b, int64_t count) {
    int64_t whole = count / LANES * LANES;
    apply_to_vectors(link, to, a, b, whole);
    if (whole < count) {
        size_t bytes = (size_t)(count - whole) * sizeof *to;
        float rest[2][LANES] = {{0}};
        memcpy(rest[0], a + whole, bytes);
        memcpy(rest[1], b + whole, bytes);
        apply_to_vectors(link, rest[0], rest[0], rest[1], LANES);
        memcpy(to + whole, rest[0], bytes);
    }
}
