// An operand that is some of the channels of a wider tensor, as in core/network/slice.h. A layer's slices are
// constants, so one that has none pays nothing.
#pragma once

#include "integer.cuh"

struct Slice {
    int length, pitch, start;

    // Where the element of this number is in the tensor.
    DEVICE constexpr i64 place(i64 element) const {
        return length
                   ? element + static_cast<i64>(static_cast<u64>(element) / length) * (pitch - length) + start
                   : element;
    }

    // The distance between two pixels of an operand with so many channels.
    DEVICE constexpr int pitch_or(int channels) const {
        return length ? pitch : channels;
    }

    // The widest vector, up to 8 elements, to which all those pixels are aligned.
    DEVICE constexpr int alignment(int channels) const {
        return gcd(pitch_or(channels), gcd(start, 8));
    }
};
