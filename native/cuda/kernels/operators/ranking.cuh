// Unsigned keys that are in the order of the elements of `a`. -0 equals 0, and NaN is above all numbers.
#pragma once

#include "layer.cuh"
#include "wrapping.cuh"

constexpr int KEY_BITS = sizeof(TypeA) == 8 ? 64 : 32;
constexpr u64 HIGHEST_KEY = ~0ull >> (64 - KEY_BITS);

template <typename T>
DEVICE u64 key_of(T element) {
    if constexpr (is_float<T>) {
        const float value = to_float(element);
        const u32 bits = __float_as_uint(value);
        return value != value ? ~0u : value < 0 ? ~bits : bits | 0x80000000u;
    } else {
        const u64 bias = same_type<T, u32> ? 0 : HIGHEST_KEY / 2 + 1;
        return to_integer(element).bits() + bias;
    }
}

// The wanted elements have the highest scores.
DEVICE u64 score_of(u64 key) {
    return LARGEST ? key : HIGHEST_KEY - key;
}

struct Ranked {
    u64 score;
    i64 index;
};
