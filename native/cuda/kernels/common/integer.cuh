// The basic types, and integer arithmetic that also works at compile time.
#pragma once

#define DEVICE __device__ __forceinline__

using i8 = signed char;
using u8 = unsigned char;
using u16 = unsigned short;
using i32 = int;
using u32 = unsigned int;
using u64 = unsigned long long;
using i64 = long long;

// A tensor's bool. It is written as 0 or 1, and any other byte reads as 1.
enum class boolean : u8 {
};

// The 16-bit types are storage only: arithmetic is in float or on tensor cores.
struct f16 {
    u16 bits;
};

struct bf16 {
    u16 bits;
};

template <typename A, typename B>
constexpr bool same_type = false;
template <typename A>
constexpr bool same_type<A, A> = true;

template <typename A, typename B>
DEVICE constexpr auto lesser(A a, B b) {
    return a < b ? a : b;
}

template <typename A, typename B>
DEVICE constexpr auto greater(A a, B b) {
    return a > b ? a : b;
}

// For a of at least 0.
template <typename A, typename B>
DEVICE constexpr auto ceil_div(A a, B b) {
    return (a + b - 1) / b;
}

template <typename A, typename B>
DEVICE constexpr auto round_up(A a, B multiple) {
    return ceil_div(a, multiple) * multiple;
}

// For a of either sign, and b above 0.
template <typename A, typename B>
DEVICE constexpr auto floor_div(A a, B b) {
    return a / b - (a % b < 0);
}

template <typename A, typename B>
DEVICE constexpr auto floor_mod(A a, B b) {
    return a - floor_div(a, b) * b;
}

DEVICE constexpr int gcd(int a, int b) {
    return b == 0 ? a : gcd(b, a % b);
}

// 0 <= index < length, in one comparison.
DEVICE constexpr bool inside(int index, int length) {
    return static_cast<u32>(index) < static_cast<u32>(length);
}

DEVICE constexpr bool inside(i64 index, i64 length) {
    return static_cast<u64>(index) < static_cast<u64>(length);
}
