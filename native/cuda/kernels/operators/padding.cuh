// What lies outside a line. MODE is an as_pad_mode.
#pragma once

#include "layer.cuh"

enum {
    CONSTANT,
    REFLECT,
    EDGE,
    WRAP
};

// The index that stands at `index`, or -1 for the constant.
template <typename Length>
DEVICE Length pad_source(i64 index, Length length) {
    if (inside(index, static_cast<i64>(length))) {
        return static_cast<Length>(index);
    }
    if (MODE == CONSTANT || MODE == EDGE) {
        return MODE == CONSTANT ? -1 : index < 0 ? 0 : length - 1;
    }
    const i64 period = MODE == WRAP ? length : greater(2 * static_cast<i64>(length) - 2, 1);
    const i64 phase = floor_mod(index, period);
    return static_cast<Length>(phase < length ? phase : period - phase);
}
