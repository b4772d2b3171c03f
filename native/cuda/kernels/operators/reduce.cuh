// What the kernels of a reduction share, in floats or integers. MODE is an as_reduce_mode.
#pragma once

#include "lanes.cuh"

enum {
    MEAN,
    SUM,
    MAX,
    VARIANCE,
    SUM_SQUARES,
    PRODUCT,
    MIN
};
constexpr bool HAS_CENTER = PRESENT_OPERANDS >> OPERAND_B & 1;

// The lowest or highest value that an element of `a` can have.
template <bool HIGHEST, typename Value = TypeValue>
DEVICE Value limit() {
    if constexpr (same_type<Value, float>) {
        return HIGHEST ? -negative_infinity() : negative_infinity();
    } else {
        constexpr bool IS_SIGNED = same_type<TypeA, i8> || same_type<TypeA, i32> || same_type<TypeA, i64>;
        constexpr int BITS = same_type<TypeA, boolean> ? 1 : 8 * sizeof(TypeA) - IS_SIGNED;
        constexpr i64 MOST = (1ull << BITS) - 1;
        return HIGHEST ? MOST : IS_SIGNED ? ~MOST : 0;
    }
}

// The result over no elements.
DEVICE TypeValue nothing() {
    return MODE == MAX || MODE == MIN ? limit<MODE == MIN>() : TypeValue(MODE == PRODUCT);
}

DEVICE TypeValue join(TypeValue a, TypeValue b) {
    if constexpr (MODE == MAX) {
        return elementwise_max<TypeValue>(a, b, 0, 0);
    } else if constexpr (MODE == MIN) {
        return elementwise_min<TypeValue>(a, b, 0, 0);
    } else {
        return MODE == PRODUCT ? a * b : a + b;
    }
}

// What an element adds.
DEVICE TypeValue term_of(TypeValue value, TypeValue center) {
    const TypeValue off = MODE == VARIANCE ? value - center : value;
    return MODE == VARIANCE || MODE == SUM_SQUARES ? off * off : off;
}

template <typename Value>
DEVICE void finish(const Epilogue &epilogue, Value total, i64 length, i64 offset, i64 channel) {
    const Value result = MODE == MEAN || MODE == VARIANCE ? total / to_value<Value>(length * GROUP) : total;
    if constexpr (same_type<Value, Integer>) {
        const Value results[1] = {result};
        store_results(epilogue.out + offset, results);
    } else {
        epilogue.finish_one(result, offset, static_cast<int>(channel));
    }
}
