/* The compiler's own 128-bit vectors, which any processor can run. */
#include <math.h>

#include "core/base/dtype.h"
#include "native/cpu/simd/simd.h"

#define LANES 4
#define TARGET
#define EACH_QUAD(indices) indices(0)
#define TABLE as_simd_portable

#include "native/cpu/simd/vector.h"

INLINE floats splat(float value) {
    return (floats){value, value, value, value};
}

INLINE floats multiply_add(floats a, floats b, floats c) {
    return a * b + c;
}

INLINE floats square_root(floats a) {
    return (floats){sqrtf(a[0]), sqrtf(a[1]), sqrtf(a[2]), sqrtf(a[3])};
}

INLINE floats join_quads(const quad *parts) {
    return parts[0];
}

INLINE float widen_one_f16(uint16_t bits) {
    return as_f16_to_float(bits);
}

INLINE floats widen_f16(halves bits) {
    return (floats){as_f16_to_float(bits[0]), as_f16_to_float(bits[1]), as_f16_to_float(bits[2]),
                    as_f16_to_float(bits[3])};
}

INLINE halves narrow_f16(floats values) {
    return (halves){as_float_to_f16(values[0]), as_float_to_f16(values[1]), as_float_to_f16(values[2]),
                    as_float_to_f16(values[3])};
}

#include "native/cpu/simd/table.h"
