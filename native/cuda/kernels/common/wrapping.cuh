// The numbers of the layers that compute in integers. Integer has float's operators and the functions of it
// that elementwise.cuh calls, so one template serves both. They are defined for all operands, as in
// core/network/elementwise.c: results wrap around in 64 bits, and dividing by 0 gives 0.
#pragma once

#include "element.cuh"

struct Integer {
    i64 value;

    Integer() = default;
    DEVICE constexpr Integer(i64 from) : value(from) {
    }

    DEVICE constexpr u64 bits() const {
        return static_cast<u64>(value);
    }
};

DEVICE Integer operator+(Integer a, Integer b) {
    return static_cast<i64>(a.bits() + b.bits());
}

DEVICE Integer operator-(Integer a, Integer b) {
    return static_cast<i64>(a.bits() - b.bits());
}

DEVICE Integer operator-(Integer a) {
    return 0 - a;
}

DEVICE Integer operator*(Integer a, Integer b) {
    return static_cast<i64>(a.bits() * b.bits());
}

DEVICE bool operator==(Integer a, Integer b) {
    return a.value == b.value;
}

DEVICE bool operator!=(Integer a, Integer b) {
    return a.value != b.value;
}

DEVICE bool operator<(Integer a, Integer b) {
    return a.value < b.value;
}

DEVICE bool operator>(Integer a, Integer b) {
    return a.value > b.value;
}

DEVICE Integer operator/(Integer a, Integer b) {
    return b == 0 || b == -1 ? a * b : a.value / b.value;
}

DEVICE Integer fmod(Integer a, Integer b) {
    return b == 0 || b == -1 ? 0 : a.value % b.value;
}

DEVICE Integer fabs(Integer a) {
    return a < 0 ? -a : a;
}

DEVICE Integer copysign(Integer a, Integer sign) {
    return (a < 0) != (sign < 0) ? -a : a;
}

// A negative exponent gives the truncated reciprocal, which is 0 unless the base is 1 or -1.
DEVICE Integer pow(Integer base, Integer exponent) {
    if (exponent < 0 && fabs(base) != 1) {
        return 0;
    }
    Integer result = 1;
    for (u64 bits = exponent.bits(); bits != 0; bits >>= 1) {
        result = bits & 1 ? result * base : result;
        base = base * base;
    }
    return result;
}

// A float is truncated toward zero and saturated, and NaN gives 0.
template <typename T>
DEVICE Integer to_integer(T element) {
    if constexpr (is_float<T>) {
        const float value = to_float(element);
        if (value > -0x1p63f && value < 0x1p63f) {
            return static_cast<i64>(value);
        }
        return value != value ? 0 : value < 0 ? -0x7FFFFFFFFFFFFFFFll - 1 : 0x7FFFFFFFFFFFFFFFll;
    } else if constexpr (same_type<T, boolean>) {
        return element != boolean{};
    } else {
        return element;
    }
}

template <typename T>
DEVICE T from_integer(Integer number) {
    return static_cast<T>(same_type<T, boolean> ? number != 0 : number.value);
}

// The functions below let a kernel be written once for values that are float and Integer.
template <typename Value, typename T>
DEVICE Value to_value(T element) {
    if constexpr (same_type<Value, Integer>) {
        return to_integer(element);
    } else {
        return to_float(element);
    }
}

template <int COUNT, typename T>
DEVICE void load_values(float (&to)[COUNT], const T *from) {
    load_floats(to, from);
}

template <int COUNT, typename T>
DEVICE void load_values(Integer (&to)[COUNT], const T *from) {
    const auto vector = *reinterpret_cast<const Vector<T, COUNT> *>(from);
#pragma unroll
    for (int i = 0; i < COUNT; i++) {
        to[i] = to_integer(vector.items[i]);
    }
}

template <int COUNT, typename T>
DEVICE void store_results(T *to, const Integer (&from)[COUNT]) {
    Vector<T, COUNT> vector;
#pragma unroll
    for (int i = 0; i < COUNT; i++) {
        vector.items[i] = from_integer<T>(from[i]);
    }
    *reinterpret_cast<Vector<T, COUNT> *>(to) = vector;
}
