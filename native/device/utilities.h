/*
 * The runtime's own small kernels, which every device has: in native/cpu/utilities.c and in
 * native/cuda/kernels/runtime/. Each struct is the argument of the kernel that it is named after.
 */
#ifndef AS_DEVICE_UTILITIES_H
#define AS_DEVICE_UTILITIES_H

#include <stdint.h>

#include "core/network/slice.h"

#define AS_UTILITIES "utilities.cu"
#define AS_TABLE_WRITER "write_table.cu" /* its config gives WORDS, the length of the argument's array */

enum {
    AS_UTILITY_THREADS = 256,
    AS_UTILITY_BLOCKS = 1024
};

/* Followed by the words, which so travel with the launch and cannot race with calls that are still queued. */
typedef struct as_write_table {
    uint64_t *table;
    int64_t count;
} as_write_table;

/* Element i depends on the seed and on i alone. */
typedef struct as_fill_random {
    void *data;
    int64_t count;
    uint64_t seed;
    int32_t dtype;
    float scale; /* floats are uniform within plus and minus this; if 0, the integers from -2 to 2 */
    int64_t low,
        high; /* integers and bools are uniform from one to the other, which must not span all 2^64 */
} as_fill_random;

/* What one block found. Elements that are NaN on both sides, or equal, do not differ. */
typedef struct as_difference {
    double squares, reference_squares;
    double largest, largest_reference; /* magnitudes; a NaN on one side only is an infinite difference */
    int64_t largest_at;
    int64_t inexact;   /* elements that are not the reference rounded to their type */
    int64_t unwritten; /* floats, sampled or not, whose bits are all ones */
} as_difference;

/* Compares the elements 0, step, 2 * step and so on with a reference, and writes a result for each block.
 * Integers and bools are compared by their bytes with a reference of their own type, and differ by 1 or 0. */
typedef struct as_compare {
    const void *data;
    const void *reference;
    as_difference *results;
    int64_t count, step;
    int64_t reference_step; /* between the reference's elements */
    int32_t dtype, reference_dtype;
    as_slice slice; /* of floats in `data`, of which `count` are compared */
} as_compare;

/* Reads the buffer, which pushes all else out of the caches and leaves nothing in them to write back. */
typedef struct as_read_all {
    uint64_t *data; /* zeros */
    int64_t bytes;  /* a multiple of 64 */
} as_read_all;

#endif
