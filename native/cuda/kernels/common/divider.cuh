// Division of an Index by a number that is known only at run time. In 32 bits it takes four instructions.
#pragma once

#include "index_type.cuh"

DEVICE u32 high_product(u32 a, u32 b) {
    return __umulhi(a, b);
}

DEVICE u64 high_product(u64 a, u64 b) {
    return __umul64hi(a, b);
}

struct Divider {
    Unsigned divisor, reciprocal;

    DEVICE explicit Divider(Index value) : divisor(greater(value, 1)), reciprocal(~Unsigned{0} / divisor) {
    }

    DEVICE Unsigned quotient(Unsigned value) const {
        const Unsigned estimate = high_product(value, reciprocal);
        return estimate + (value - estimate * divisor >= divisor);
    }

    DEVICE Index divide(Unsigned value, Index &remainder) const {
        const Unsigned estimate = high_product(value, reciprocal);
        const Unsigned rest = value - estimate * divisor;
        const bool low = rest >= divisor;
        remainder = rest - (low ? divisor : 0);
        return estimate + low;
    }
};
