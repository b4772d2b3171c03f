// One relaxed atomic operation on one aligned cell, in global or shared memory. native/atomics/lane.h is the
// same for the CPU, and the oracle. The one difference: adding floats in global memory flushes subnormals to
// zero.
#pragma once

#include "element.cuh"
#include "ptx_atomics.cuh"

// As as_atomic_op.
enum {
    ATOMIC_ADD,
    ATOMIC_AND,
    ATOMIC_OR,
    ATOMIC_XOR,
    ATOMIC_FADD,
    ATOMIC_MAX,
    ATOMIC_MIN,
    ATOMIC_UMAX,
    ATOMIC_UMIN,
    ATOMIC_XCHG
};

template <int BYTES>
struct UnsignedOf;
template <>
struct UnsignedOf<1> {
    using Type = u8;
};
template <>
struct UnsignedOf<2> {
    using Type = u16;
};
template <>
struct UnsignedOf<4> {
    using Type = u32;
};
template <>
struct UnsignedOf<8> {
    using Type = u64;
};

template <typename T>
using Bits = typename UnsignedOf<sizeof(T)>::Type;

template <typename To, typename From>
DEVICE To bit_cast(From from) {
    static_assert(sizeof(To) == sizeof(From));
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}

template <typename T>
constexpr bool IS_WIDE_FLOAT = same_type<T, float> || same_type<T, double>;

template <bool GREATEST, typename T>
DEVICE T extreme(T cell, T value) {
    if constexpr (IS_WIDE_FLOAT<T>) {
        if (cell != cell || value != value) {
            return cell != cell ? cell : value;
        }
        // Only the two zeros are equal and differ, and -0 has the greater bits.
        if (value == cell) {
            return (bit_cast<Bits<T>>(value) < bit_cast<Bits<T>>(cell)) == GREATEST ? value : cell;
        }
    }
    return (value > cell) == GREATEST ? value : cell;
}

// What an update leaves in a cell. ADD takes unsigned types, which wrap.
template <int OP, typename T>
DEVICE T combine(T cell, T value) {
    if constexpr (OP == ATOMIC_FADD && sizeof(T) == 2) {
        return from_float<T>(to_float(cell) + to_float(value));
    } else if constexpr (OP == ATOMIC_ADD || OP == ATOMIC_FADD) {
        return cell + value;
    } else if constexpr (OP == ATOMIC_AND) {
        return cell & value;
    } else if constexpr (OP == ATOMIC_OR) {
        return cell | value;
    } else if constexpr (OP == ATOMIC_XOR) {
        return cell ^ value;
    } else {
        constexpr bool GREATEST = OP == ATOMIC_MAX || OP == ATOMIC_UMAX;
        return extreme<GREATEST>(cell, value);
    }
}

// Gives the old bits. A single byte is swapped within its aligned word, whose other bytes keep their values.
template <typename T>
DEVICE T atomic_compare_swap(T *cell, T expected, T desired) {
    if constexpr (sizeof(T) > 1) {
        return atomicCAS(cell, expected, desired);
    } else {
        const u32 byte = reinterpret_cast<u64>(cell) % 4;
        u32 *word = reinterpret_cast<u32 *>(cell - byte);
        u32 found = *const_cast<volatile u32 *>(word);
        while (static_cast<T>(found >> 8 * byte) == expected) {
            const u32 assumed = found;
            found = atomicCAS(word, assumed, assumed ^ static_cast<u32>(expected ^ desired) << 8 * byte);
            if (found == assumed) {
                break;
            }
        }
        return static_cast<T>(found >> 8 * byte);
    }
}

template <int OP, typename T>
DEVICE T update_by_swapping(T *cell, T value) {
    auto *bits = reinterpret_cast<Bits<T> *>(cell);
    Bits<T> found = *const_cast<volatile Bits<T> *>(bits);
    while (true) {
        const Bits<T> assumed = found;
        const auto desired = bit_cast<Bits<T>>(combine<OP>(bit_cast<T>(assumed), value));
        found = atomic_compare_swap(bits, assumed, desired);
        if (found == assumed) {
            return bit_cast<T>(found);
        }
    }
}

// Gives the old value.
template <int OP, typename T>
DEVICE T atomic_update(T *cell, T value) {
    if constexpr (OP == ATOMIC_XCHG) {
        return bit_cast<T>(atomicExch(reinterpret_cast<Bits<T> *>(cell), bit_cast<Bits<T>>(value)));
    } else if constexpr (same_type<T, f16> || (same_type<T, bf16> && __CUDA_ARCH__ >= 900)) {
        return atomic_add(cell, value);
    } else if constexpr (same_type<T, bf16> || (IS_WIDE_FLOAT<T> && OP != ATOMIC_FADD)) {
        return update_by_swapping<OP>(cell, value);
    } else if constexpr (OP == ATOMIC_ADD || OP == ATOMIC_FADD) {
        return atomicAdd(cell, value);
    } else if constexpr (OP == ATOMIC_AND) {
        return atomicAnd(cell, value);
    } else if constexpr (OP == ATOMIC_OR) {
        return atomicOr(cell, value);
    } else if constexpr (OP == ATOMIC_XOR) {
        return atomicXor(cell, value);
    } else if constexpr (OP == ATOMIC_MAX || OP == ATOMIC_UMAX) {
        return atomicMax(cell, value);
    } else {
        return atomicMin(cell, value);
    }
}
