/*
 * An operand may be some of the channels of a wider tensor, such as its part of a Concat. Its layer numbers
 * the elements as if they were packed, and they lie in runs of `length`, which are `pitch` apart, from
 * `start` on.
 */
#ifndef AS_NETWORK_SLICE_H
#define AS_NETWORK_SLICE_H

#include <stdbool.h>
#include <stdint.h>

#include "core/base/integer.h"

enum {
    AS_MAX_PITCH = 1 << 24,
    AS_SLICE_VECTOR = 8 /* the most elements that a kernel moves at once */
};

/* Zeroed, it is the whole tensor. */
typedef struct as_slice {
    int32_t length, pitch, start;
} as_slice;

/* Where the element of this number is in the tensor. */
static inline int64_t as_slice_place(as_slice slice, int64_t element) {
    return slice.length ? element + element / slice.length * (slice.pitch - slice.length) + slice.start
                        : element;
}

/* The distance between two pixels of an operand with so many channels. */
static inline int64_t as_slice_pitch(as_slice slice, int64_t channels) {
    return slice.length ? slice.pitch : channels;
}

/* The widest vector to which all its pixels are aligned. */
static inline int64_t as_slice_alignment(as_slice slice, int64_t channels) {
    return as_gcd(as_slice_pitch(slice, channels), as_gcd(slice.start, AS_SLICE_VECTOR));
}

/* Whether every vector that is aligned in a packed tensor is aligned in the slice too. Kernels rely on that.
 */
static inline bool as_slice_keeps_alignment(as_slice slice) {
    return as_slice_alignment(slice, AS_SLICE_VECTOR) >= as_gcd(slice.length, AS_SLICE_VECTOR);
}

#endif
