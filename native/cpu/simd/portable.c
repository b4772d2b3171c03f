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

INLINE floats load_part(const float *from, int count) {
    return (floats){from[0], count > 1 ? from[1] : 0, count > 2 ? from[2] : 0, count > 3 ? from[3] : 0};
}

INLINE void store_part(float *to, floats value, int count) {
    for (int i = 0; i < count; i++) {
        to[i] = value[i];
    }
}

INLINE floats larger(floats a, floats b) {
    return choose(a > b, a, b);
}

INLINE floats smaller(floats a, floats b) {
    return choose(a < b, a, b);
}

INLINE bool any(masks condition) {
    return (condition[0] | condition[1] | condition[2] | condition[3]) != 0;
}

INLINE void to_doubles(floats value, doubles wide[2]) {
    wide[0] = (doubles){value[0], value[1]};
    wide[1] = (doubles){value[2], value[3]};
}

INLINE floats to_floats(doubles low, doubles high) {
    return (floats){(float)low[0], (float)low[1], (float)high[0], (float)high[1]};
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
