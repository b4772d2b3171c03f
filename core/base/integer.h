/* Exact 64-bit arithmetic. The checked forms return false on overflow. */
#ifndef AS_BASE_INTEGER_H
#define AS_BASE_INTEGER_H

#include <stdbool.h>
#include <stdint.h>

static inline bool as_checked_add(int64_t a, int64_t b, int64_t *out) {
    return !__builtin_add_overflow(a, b, out);
}

static inline bool as_checked_sub(int64_t a, int64_t b, int64_t *out) {
    return !__builtin_sub_overflow(a, b, out);
}

static inline bool as_checked_mul(int64_t a, int64_t b, int64_t *out) {
    return !__builtin_mul_overflow(a, b, out);
}

static inline int64_t as_min(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t as_max(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static inline int64_t as_clamp(int64_t value, int64_t low, int64_t high) {
    return as_min(as_max(value, low), high);
}

/* Both round as named for either sign of a; b is above 0. */
static inline int64_t as_floor_div(int64_t a, int64_t b) {
    return a / b - (a % b < 0);
}

static inline int64_t as_ceil_div(int64_t a, int64_t b) {
    return a / b + (a % b > 0);
}

static inline int64_t as_round_up(int64_t value, int64_t multiple) {
    return as_ceil_div(value, multiple) * multiple;
}

/* Neither is negative. */
static inline int64_t as_gcd(int64_t a, int64_t b) {
    while (b != 0) {
        int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

static inline int32_t as_power_of_two_over(int64_t value, int32_t most) {
    int32_t power = 1;
    while (power < value && power < most) {
        power *= 2;
    }
    return power;
}

#endif
