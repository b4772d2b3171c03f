// Converting elements, and moving several at once.
#pragma once

#include "ptx.cuh"

template <typename T>
constexpr bool is_float = same_type<T, float> || same_type<T, f16> || same_type<T, bf16>;

DEVICE float to_float(float value) {
    return value;
}

DEVICE float to_float(f16 value) {
    return f16_bits_to_float(value.bits);
}

DEVICE float to_float(bf16 value) {
    return __uint_as_float(static_cast<u32>(value.bits) << 16);
}

DEVICE float to_float(boolean value) {
    return value != boolean{} ? 1.0f : 0.0f;
}

// The integer types.
template <typename T>
DEVICE float to_float(T value) {
    return static_cast<float>(value);
}

// The element at `from`, or 0 without a read. It chooses between bits, since NVRTC 13.0 can loop for ever on
// a choice between two structs of 16 bits.
template <typename T>
DEVICE T read_if(bool present, const T *from) {
    if constexpr (same_type<T, float>) {
        return present ? *from : 0.0f;
    } else {
        return T{static_cast<u16>(present ? from->bits : 0)};
    }
}

DEVICE float negative_infinity() {
    return __uint_as_float(0xFF800000u);
}

// Two 16-bit elements in one word, `low` first in memory.
template <typename T>
DEVICE u32 pack(float low, float high) {
    return same_type<T, f16> ? pack_f16(low, high) : pack_bf16(low, high);
}

template <typename T>
DEVICE T from_float(float value) {
    if constexpr (same_type<T, float>) {
        return value;
    } else if constexpr (same_type<T, boolean>) {
        return static_cast<boolean>(value != 0);
    } else if constexpr (!is_float<T>) {
        return static_cast<T>(static_cast<int>(value));
    } else {
        return T{static_cast<u16>(pack<T>(value, 0.0f))};
    }
}

// COUNT elements, a power of two, that move as one access (or as several of 16 bytes).
template <typename T, int COUNT>
struct alignas(lesser(16, static_cast<int>(sizeof(T)) * COUNT)) Vector {
    T items[COUNT];
};

// Both need an address that is aligned as Vector<T, COUNT>.
template <int COUNT, typename T>
DEVICE void load_floats(float (&to)[COUNT], const T *from) {
    if constexpr (sizeof(T) == 2 && COUNT > 1) {
        const auto pairs = *reinterpret_cast<const Vector<u32, COUNT / 2> *>(from);
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            to[i] = to_float(T{static_cast<u16>(pairs.items[i / 2] >> (i % 2 * 16))});
        }
    } else {
        const auto vector = *reinterpret_cast<const Vector<T, COUNT> *>(from);
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            to[i] = to_float(vector.items[i]);
        }
    }
}

template <int COUNT, typename T>
DEVICE void store_floats(T *to, const float (&from)[COUNT]) {
    if constexpr (sizeof(T) == 2 && COUNT > 1) {
        Vector<u32, COUNT / 2> pairs;
#pragma unroll
        for (int i = 0; i < COUNT / 2; i++) {
            pairs.items[i] = pack<T>(from[2 * i], from[2 * i + 1]);
        }
        *reinterpret_cast<Vector<u32, COUNT / 2> *>(to) = pairs;
    } else {
        Vector<T, COUNT> vector;
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            vector.items[i] = from_float<T>(from[i]);
        }
        *reinterpret_cast<Vector<T, COUNT> *>(to) = vector;
    }
}

// As store_floats, to global memory only, and always in the widest accesses.
template <int COUNT, typename T>
DEVICE void store_results(T *to, const float (&from)[COUNT]) {
    constexpr int IN_WORD = sizeof(T) == 2 ? 2 : 1;
    constexpr int WORDS = lesser(COUNT / IN_WORD, 4);
    if constexpr (WORDS < 2 || !is_float<T>) {
        store_floats(to, from);
    } else {
#pragma unroll
        for (int first = 0; first < COUNT; first += WORDS * IN_WORD) {
            u32 words[WORDS];
#pragma unroll
            for (int i = 0; i < WORDS; i++) {
                const float *own = from + first + i * IN_WORD;
                words[i] = IN_WORD == 1 ? __float_as_uint(own[0]) : pack<T>(own[0], own[IN_WORD - 1]);
            }
            store_words(to + first, words);
        }
    }
}

// Starts a copy to shared memory, or fills it with zeros and reads nothing. See copy_async_part.
template <int BYTES, bool THROUGH_L1 = false>
DEVICE void copy_async(void *shared, const void *global, bool valid = true) {
    copy_async_part<BYTES, THROUGH_L1>(shared, global, valid ? BYTES : 0);
}
