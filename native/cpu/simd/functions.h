/* Mathematical functions on vectors, each within a few units in the last place. */
#include <float.h>
#include <math.h>

#include "core/base/error.h"

#define SIGN_BIT 0x80000000U
/* Adding it rounds a float of moderate size to an integer, which then stands in the low bits. */
#define ROUNDER 0x1.8p23F
/* Past it, subtract_pi_times is too coarse, and the C library takes over. */
#define LARGEST_REDUCED_ANGLE 4096
#define POLYNOMIAL(x, coefficients) polynomial(x, coefficients, AS_COUNT(coefficients))

/* The highest power comes first. */
INLINE floats polynomial(floats x, const float *coefficients, size_t count) {
    floats sum = splat(coefficients[0]);
    UNROLLED for (size_t i = 1; i < count; i++) {
        sum = multiply_add(sum, x, splat(coefficients[i]));
    }
    return sum;
}

/* It passes NaN on. */
INLINE floats clip(floats a, float low, float high) {
    return smaller(splat(high), larger(splat(low), a));
}

INLINE floats magnitude(floats a) {
    return (floats)((words)a & ~SIGN_BIT);
}

INLINE floats with_sign_of(floats size, floats a) {
    return (floats)((words)size | ((words)a & SIGN_BIT));
}

/* For functions and arguments that networks use too seldom to deserve a vector form. */
FUNCTION floats each_lane(float (*function)(float), floats a) {
    for (int i = 0; i < LANES; i++) {
        a[i] = function(a[i]);
    }
    return a;
}

/* `result`, but the C library's in the lanes where `condition` holds. */
INLINE floats except(masks condition, float (*function)(float), floats a, floats result) {
    return any(condition) ? choose(condition, each_lane(function, a), result) : result;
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

/* a - n * pi, with pi in three parts. The first two have so few bits that their products with n are exact. */
INLINE floats subtract_pi_times(floats a, floats n) {
    floats rest = multiply_add(n, splat(-3.140625F), a);
    return multiply_add(n, splat(-1.50995799e-7F), multiply_add(n, splat(-0x1.fb4p-11F), rest));
}

/* Subtracts the nearest multiple of pi, and flips the sign if that multiple is odd. */
INLINE floats sine(floats a) {
    static const float taylor[] = {
        1.F / 6227020800.F, -1.F / 39916800.F, 1.F / 362880, -1.F / 5040, 1.F / 120, -1.F / 6, 1};
    floats shifted = multiply_add(a, splat(0.318309886F), splat(ROUNDER));
    floats rest = subtract_pi_times(a, shifted - ROUNDER);
    floats result = (floats)((words)(rest * POLYNOMIAL(rest * rest, taylor)) ^ (words)shifted << 31);
    return except(magnitude(a) > LARGEST_REDUCED_ANGLE, sinf, a, result);
}

/* Subtracts the nearest multiple of pi / 2, which leaves a sine or a cosine of at most pi / 4. */
INLINE floats cosine(floats a) {
    static const float odd[] = {1.F / 362880, -1.F / 5040, 1.F / 120, -1.F / 6, 1};
    static const float even[] = {-1.F / 3628800, 1.F / 40320, -1.F / 720, 1.F / 24, -1.F / 2, 1};
    floats shifted = multiply_add(a, splat(0.636619772F), splat(ROUNDER));
    floats rest = subtract_pi_times(a, 0.5F * (shifted - ROUNDER));
    words quadrant = (words)shifted;
    floats result =
        choose((quadrant & 1) != 0, rest * POLYNOMIAL(rest * rest, odd), POLYNOMIAL(rest * rest, even));
    result = (floats)((words)result ^ ((quadrant + 1) << 30 & SIGN_BIT));
    return except(magnitude(a) > LARGEST_REDUCED_ANGLE, cosf, a, result);
}

INLINE floats power(floats a, floats b) {
    floats result = a * a;
    if (!any(b != 2)) {
        return result;
    }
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
    return except(~((a >= FLT_MIN) & (a <= FLT_MAX)), logf, a, result);
}

INLINE floats softplus(floats a) {
    floats small = exponential(-magnitude(a));
    return choose(a < 0, splat(0), a) + logarithm_of_ratio(small / (2 + small));
}

/* The nearest integer, and of two the even one. Floats from 2^23 on have no bits for a fraction. */
INLINE floats nearest_integer(floats a) {
    floats size = magnitude(a);
    return choose(size < 0x1p23F, with_sign_of(size + 0x1p23F - 0x1p23F, a), a);
}

INLINE floats round_down(floats a) {
    floats nearest = nearest_integer(a);
    return choose(nearest > a, nearest - 1, nearest);
}

INLINE floats one_where(masks condition) {
    return choose(condition, splat(1), splat(0));
}

INLINE floats truncated_remainder(floats a, floats b) {
    for (int i = 0; i < LANES; i++) {
        a[i] = fmodf(a[i], b[i]);
    }
    return a;
}
