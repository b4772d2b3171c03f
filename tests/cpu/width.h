#ifndef AS_TESTS_CPU_WIDTH_H
#define AS_TESTS_CPU_WIDTH_H

#include <stdlib.h>

#include "native/cpu/simd/simd.h"
#include "tests/support/check.h"

static inline void skip_unless_width_is_there(void) {
    const char *text = getenv("ANYSHAPE_CPU_BITS");
    long bits = text ? strtol(text, NULL, 10) : as_simd_best()->lanes * 32;
    CHECK(as_simd_best()->lanes * 32 <= bits);
    if (as_simd_best()->lanes * 32 < bits) {
        check_skip("this processor lacks vectors of that width");
    }
}

#endif
