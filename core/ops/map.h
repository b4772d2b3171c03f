/*
 * map: out[i] = a[i] for each index i of six dimensions, where a, out and each side have their own offset and
 * strides, and out2 those of out. Without `a`, the value is the number of the element that would be read.
 * It computes in f32. `a` and the sides may have any type. A result is a float, a
 * bool (value != 0), or an i8 or u8, for which the epilogue must give a whole number in range.
 *
 * integer_map: the same, with the epilogue and the element's number in 64-bit two's-complement integers. A
 * float operand is truncated toward zero and saturated, and NaN gives 0. A result is a bool (value != 0) or
 * an integer, which wraps.
 */
#ifndef AS_OPS_MAP_H
#define AS_OPS_MAP_H

#include "core/ops/kind.h"

extern const as_layer_kind as_map_layer, as_integer_map_layer;

typedef enum as_map_slot {
    AS_MAP_A,
    AS_MAP_OUT,
    AS_MAP_SIDE,
    AS_MAP_SLOT_COUNT = AS_MAP_SIDE + AS_MAX_SIDES
} as_map_slot;

/* The lengths come first. This is the index of a slot's offset, which its strides follow. */
static inline int as_map_offset_at(int slot) {
    return AS_MAX_RANK + slot * AS_STRIDED_SIZES;
}

enum {
    AS_MAP_VECTOR, /* 1, 2, 4 or 8: it always divides the last length */
    AS_MAP_PACKED  /* a bit for each slot in which so many neighbours are neighbours in memory, and aligned */
};

#endif
