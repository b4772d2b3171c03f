/*
 * random: `length` floats that follow from the call's seed, the layer's stream and their own places alone, so
 * no device or grid changes them. It reads no operand, and has no epilogue.
 *
 * Elements 4b to 4b + 3 come from the four words of Philox4x32-10 (Salmon et al., 2011), whose key is the
 * seed and whose counter is b in 64 bits, the stream, and 0. With u(w) = (w >> 8) / 2^24:
 *
 *   uniform   u(w) for each word
 *   normal    r cos t and r sin t for each pair of words (v, w), where r = sqrt(-2 ln(1 - u(v))) and
 *             t = 2 pi (u(w) - 1/2)
 */
#ifndef AS_OPS_RANDOM_H
#define AS_OPS_RANDOM_H

#include "core/ops/kind.h"

extern const as_layer_kind as_random_layer;

enum {
    AS_RANDOM_BLOCK = 4,  /* elements of one counter */
    AS_RANDOM_LENGTH = 0, /* its size */
    AS_RANDOM_STREAM = 1  /* the attribute after the mode, which is an as_distribution */
};

#endif
