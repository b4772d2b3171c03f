// CUDA's warp functions: shuffles, votes, matches and reductions.
#pragma once

#include "emulated.cuh"

namespace emulated {

template <typename T>
struct Shuffle {
    T value, result;
    unsigned source;

    // What a lane that takes no part gives is undefined: here it is all ones, a NaN.
    static void run(Shuffle *const *lanes) {
        for (int i = 0; i < 32; i++) {
            if (lanes[i] && lanes[lanes[i]->source]) {
                lanes[i]->result = lanes[lanes[i]->source]->value;
            } else if (lanes[i]) {
                __builtin_memset(&lanes[i]->result, 0xff, sizeof(T));
            }
        }
    }
};

template <typename T>
T shuffle(unsigned mask, T value, unsigned source) {
    Shuffle<T> slot{value, value, source % 32};
    meet_warp<Shuffle<T>, Shuffle<T>::run>(slot, mask);
    return slot.result;
}

// Each lane learns the lanes that brought the same bits.
template <typename T>
struct Match {
    T value;
    unsigned result;

    static void run(Match *const *lanes) {
        for (int i = 0; i < 32; i++) {
            for (int j = 0; j < 32 && lanes[i]; j++) {
                if (lanes[j] && __builtin_memcmp(&lanes[j]->value, &lanes[i]->value, sizeof(T)) == 0) {
                    lanes[i]->result |= 1u << j;
                }
            }
        }
    }
};

template <typename T>
struct Reduction {
    T value;
    T (*combine)(T, T);

    static void run(Reduction *const *lanes) {
        Reduction *first = nullptr;
        for (int i = 0; i < 32; i++) {
            if (lanes[i] && first) {
                first->value = first->combine(first->value, lanes[i]->value);
            } else if (lanes[i]) {
                first = lanes[i];
            }
        }
        for (int i = 0; i < 32; i++) {
            if (lanes[i]) {
                lanes[i]->value = first->value;
            }
        }
    }
};

} // namespace emulated

#define EMULATED_REDUCTION(name, result)                                                                     \
    template <typename T>                                                                                    \
    T name(unsigned mask, T value) {                                                                         \
        using Slot = emulated::Reduction<T>;                                                                 \
        Slot slot{value, [](T a, T b) -> T { return result; }};                                              \
        emulated::meet_warp<Slot, Slot::run>(slot, mask);                                                    \
        return slot.value;                                                                                   \
    }

EMULATED_REDUCTION(__reduce_add_sync, a + b)
EMULATED_REDUCTION(__reduce_min_sync, a < b ? a : b)
EMULATED_REDUCTION(__reduce_max_sync, a > b ? a : b)
EMULATED_REDUCTION(__reduce_and_sync, (a & b))
EMULATED_REDUCTION(__reduce_or_sync, a | b)
EMULATED_REDUCTION(__reduce_xor_sync, a ^ b)

template <typename T>
T __shfl_sync(unsigned mask, T value, int source, int width = 32) {
    return emulated::shuffle(mask, value, (emulated::lane() & -width) + (source & (width - 1)));
}

template <typename T>
T __shfl_up_sync(unsigned mask, T value, unsigned distance, int width = 32) {
    const unsigned lane = emulated::lane();
    return emulated::shuffle(mask, value, lane % width >= distance ? lane - distance : lane);
}

template <typename T>
T __shfl_down_sync(unsigned mask, T value, unsigned distance, int width = 32) {
    const unsigned lane = emulated::lane();
    return emulated::shuffle(mask, value, lane % width + distance < width ? lane + distance : lane);
}

template <typename T>
T __shfl_xor_sync(unsigned mask, T value, int bits, int width = 32) {
    const unsigned lane = emulated::lane();
    return emulated::shuffle(mask, value, (lane ^ bits) / width <= lane / width ? lane ^ bits : lane);
}

inline void __syncwarp(unsigned mask = ~0u) {
    emulated::host().meet_warp(mask, &mask, nullptr);
}

// The lanes that come to this line before any of them can go on.
inline unsigned __activemask(int line = __builtin_LINE()) {
    return emulated::host().active_lanes(line);
}

inline unsigned __ballot_sync(unsigned mask, int vote) {
    return __reduce_or_sync(mask, vote ? 1u << emulated::lane() : 0u);
}

inline int __any_sync(unsigned mask, int vote) {
    return __ballot_sync(mask, vote) != 0;
}

inline int __all_sync(unsigned mask, int vote) {
    return __ballot_sync(mask, !vote) == 0;
}

template <typename T>
unsigned __match_any_sync(unsigned mask, T value) {
    using Slot = emulated::Match<T>;
    Slot slot{value, 0};
    emulated::meet_warp<Slot, Slot::run>(slot, mask);
    return slot.result;
}

template <typename T>
unsigned __match_all_sync(unsigned mask, T value, int *all_same) {
    *all_same = __match_any_sync(mask, value) == __ballot_sync(mask, 1);
    return *all_same ? mask : 0;
}
