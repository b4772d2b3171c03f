// Division by a number that is known only at run time, in four instructions.
#pragma once

#include "integer.cuh"

struct Divider {
    u32 divisor, reciprocal;

    DEVICE explicit Divider(int value) : divisor(greater(value, 1)), reciprocal(~0u / divisor) {
    }

    DEVICE u32 quotient(u32 value) const {
        const u32 estimate = __umulhi(value, reciprocal);
        return estimate + (value - estimate * divisor >= divisor);
    }

    DEVICE int divide(u32 value, int &remainder) const {
        const u32 estimate = __umulhi(value, reciprocal);
        const u32 rest = value - estimate * divisor;
        const bool low = rest >= divisor;
        remainder = rest - (low ? divisor : 0);
        return estimate + low;
    }
};
