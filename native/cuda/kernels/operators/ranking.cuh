// Unsigned keys that are in the order of the elements of `a`. -0 equals 0, and NaN is above all numbers.
#pragma once

#include "layer.cuh"
#include "wrapping.cuh"

constexpr int KEY_BITS = 8 * sizeof(TypeA);
constexpr u64 HIGHEST_KEY = ~0ull >> (64 - KEY_BITS);

DEVICE u32 bits_of(float element) {
    return __float_as_uint(element);
}

template <typename T>
DEVICE u32 bits_of(T element) {
    return element.bits;
}

template <typename T>
DEVICE u64 key_of(T element) {
    if constexpr (is_float<T>) {
        const float value = to_float(element);
        const u64 bits = bits_of(element);
        return value != value ? HIGHEST_KEY : value < 0 ? HIGHEST_KEY - bits : bits | (HIGHEST_KEY / 2 + 1);
    } else {
        const u64 bias =
            same_type<T, u32> || same_type<T, u8> || same_type<T, boolean> ? 0 : HIGHEST_KEY / 2 + 1;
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
