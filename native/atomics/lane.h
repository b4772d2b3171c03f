/*
 * One atomic operation on one aligned cell of plain memory. The vector calls are loops over these, and the
 * runtime uses them for its own counters. Given constants for the operation, type and order, each folds to an
 * instruction or a short loop. Cells and values travel as their bits, zero-extended to 64.
 */
#ifndef AS_ATOMICS_LANE_H
#define AS_ATOMICS_LANE_H

#include <math.h>
#include <string.h>

#include "anyshape/atomics.h"
#include "core/base/dtype.h"

#define AS_LANE static inline __attribute__((always_inline))

AS_LANE int as_lane_order(as_memory_order order) {
    return order == AS_ORDER_ACQ_REL   ? __ATOMIC_ACQ_REL
           : order == AS_ORDER_ACQUIRE ? __ATOMIC_ACQUIRE
           : order == AS_ORDER_RELEASE ? __ATOMIC_RELEASE
                                       : __ATOMIC_RELAXED;
}

/* The strongest part of `order` that a load can have. */
AS_LANE int as_lane_load_order(as_memory_order order) {
    return order == AS_ORDER_ACQ_REL || order == AS_ORDER_ACQUIRE ? __ATOMIC_ACQUIRE : __ATOMIC_RELAXED;
}

AS_LANE size_t as_lane_bytes(as_dtype dtype) {
    return dtype == AS_F16 || dtype == AS_BF16                     ? 2
           : dtype == AS_F32 || dtype == AS_I32 || dtype == AS_U32 ? 4
                                                                   : 8;
}

AS_LANE uint64_t as_lane_load(const void *cell, size_t bytes, as_memory_order order) {
    int load = as_lane_load_order(order);
    return bytes == 1   ? __atomic_load_n((const uint8_t *)cell, load)
           : bytes == 2 ? __atomic_load_n((const uint16_t *)cell, load)
           : bytes == 4 ? __atomic_load_n((const uint32_t *)cell, load)
                        : __atomic_load_n((const uint64_t *)cell, load);
}

/* Gives the old bits, which are `expected` if it wrote. */
AS_LANE uint64_t as_lane_compare_swap(void *cell, size_t bytes, uint64_t expected, uint64_t desired,
                                      as_memory_order order) {
#define AS_LANE_SWAP(type)                                                                                   \
    if (bytes == sizeof(type)) {                                                                             \
        type found = (type)expected;                                                                         \
        __atomic_compare_exchange_n((type *)cell, &found, (type)desired, false, as_lane_order(order),        \
                                    as_lane_load_order(order));                                              \
        expected = found;                                                                                    \
    }
    AS_LANE_SWAP(uint8_t)
    AS_LANE_SWAP(uint16_t)
    AS_LANE_SWAP(uint32_t)
    AS_LANE_SWAP(uint64_t)
#undef AS_LANE_SWAP
    return expected;
}

AS_LANE float as_lane_f32(uint64_t bits) {
    uint32_t low = (uint32_t)bits;
    float value;
    memcpy(&value, &low, sizeof value);
    return value;
}

AS_LANE double as_lane_f64(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

AS_LANE uint64_t as_lane_f32_bits(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

AS_LANE uint64_t as_lane_f64_bits(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* A float has bits enough that adding two 16-bit numbers in it and rounding again rounds correctly. */
AS_LANE uint64_t as_lane_float_sum(as_dtype dtype, uint64_t a, uint64_t b) {
    if (dtype == AS_F16) {
        return as_float_to_f16(as_f16_to_float((uint16_t)a) + as_f16_to_float((uint16_t)b));
    }
    if (dtype == AS_BF16) {
        return as_float_to_bf16(as_bf16_to_float((uint16_t)a) + as_bf16_to_float((uint16_t)b));
    }
    return dtype == AS_F32 ? as_lane_f32_bits(as_lane_f32(a) + as_lane_f32(b))
                           : as_lane_f64_bits(as_lane_f64(a) + as_lane_f64(b));
}

AS_LANE bool as_lane_is_nan(as_dtype dtype, uint64_t bits) {
    return (dtype == AS_F32 && isnan(as_lane_f32(bits))) || (dtype == AS_F64 && isnan(as_lane_f64(bits)));
}

/* Ranks compare, as unsigned numbers, in the order of the values, with -0 below +0. */
AS_LANE uint64_t as_lane_rank(as_dtype dtype, uint64_t bits) {
    uint64_t sign = (uint64_t)1 << (8 * as_lane_bytes(dtype) - 1);
    if (dtype == AS_U32 || dtype == AS_U64) {
        return bits;
    }
    bool negative_float = (dtype == AS_F32 || dtype == AS_F64) && (bits & sign) != 0;
    return bits ^ (negative_float ? sign | (sign - 1) : sign);
}

AS_LANE uint64_t as_lane_extreme(bool greatest, as_dtype dtype, uint64_t cell, uint64_t value) {
    if (as_lane_is_nan(dtype, cell) || as_lane_is_nan(dtype, value)) {
        return as_lane_is_nan(dtype, cell) ? cell : value;
    }
    return (as_lane_rank(dtype, value) > as_lane_rank(dtype, cell)) == greatest ? value : cell;
}

/* What an update leaves in a cell. It touches no memory. */
AS_LANE uint64_t as_lane_combine(as_atomic_op op, as_dtype dtype, uint64_t cell, uint64_t value) {
    switch (op) {
    case AS_ATOMIC_ADD:
        return as_lane_bytes(dtype) == 4 ? (uint32_t)(cell + value) : cell + value;
    case AS_ATOMIC_AND:
        return cell & value;
    case AS_ATOMIC_OR:
        return cell | value;
    case AS_ATOMIC_XOR:
        return cell ^ value;
    case AS_ATOMIC_FADD:
        return as_lane_float_sum(dtype, cell, value);
    case AS_ATOMIC_XCHG:
        return value;
    default:
        return as_lane_extreme(op == AS_ATOMIC_MAX || op == AS_ATOMIC_UMAX, dtype, cell, value);
    }
}

/* Gives the old bits. The pair of operation and type must be one that anyshape/atomics.h lists. */
AS_LANE uint64_t as_lane_update(void *cell, as_atomic_op op, as_dtype dtype, uint64_t value,
                                as_memory_order order) {
    size_t bytes = as_lane_bytes(dtype);
#define AS_LANE_NATIVE(name, builtin)                                                                        \
    if (op == (name)) {                                                                                      \
        return bytes == 4 ? builtin((uint32_t *)cell, (uint32_t)value, as_lane_order(order))                 \
                          : builtin((uint64_t *)cell, value, as_lane_order(order));                          \
    }
    AS_LANE_NATIVE(AS_ATOMIC_ADD, __atomic_fetch_add)
    AS_LANE_NATIVE(AS_ATOMIC_AND, __atomic_fetch_and)
    AS_LANE_NATIVE(AS_ATOMIC_OR, __atomic_fetch_or)
    AS_LANE_NATIVE(AS_ATOMIC_XOR, __atomic_fetch_xor)
    AS_LANE_NATIVE(AS_ATOMIC_XCHG, __atomic_exchange_n)
#undef AS_LANE_NATIVE
    /* It writes even an unchanged cell, or a release would order nothing. */
    uint64_t found = as_lane_load(cell, bytes, order);
    uint64_t expected;
    do {
        expected = found;
        found =
            as_lane_compare_swap(cell, bytes, expected, as_lane_combine(op, dtype, expected, value), order);
    } while (found != expected);
    return found;
}

/* For counters and tickets. Gives the old value. */
AS_LANE int64_t as_lane_add(int64_t *counter, int64_t amount, as_memory_order order) {
    return (int64_t)as_lane_update(counter, AS_ATOMIC_ADD, AS_I64, (uint64_t)amount, order);
}

#endif
