#include "native/cpu/simd/simd.h"

#include <pthread.h>
#include <stdlib.h>

static const as_simd *best = &as_simd_portable;

static void choose(void) {
#if defined(__x86_64__)
    const char *limit = getenv("ANYSHAPE_CPU_BITS");
    long bits = limit && *limit ? strtol(limit, NULL, 10) : 512;
    /* Every processor with AVX2 has F16C too. */
    if (bits >= 256 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
        best = bits >= 512 && __builtin_cpu_supports("avx512f") ? &as_simd_avx512 : &as_simd_avx2;
    }
#endif
}

const as_simd *as_simd_best(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, choose);
    return best;
}
