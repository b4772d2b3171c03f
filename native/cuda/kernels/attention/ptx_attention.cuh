#pragma once

#include "ptx.cuh"

// 2 to the power, in one instruction. A result below 2^-126 is 0.
DEVICE float fast_exp2(float power) {
    float result;
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(power));
    return result;
}
