/* What a fuzz target defines, and how it fails. */
#ifndef AS_TESTS_FUZZ_H
#define AS_TESTS_FUZZ_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes);

/* Aborts, because libFuzzer keeps an input only if it crashes. */
static inline void fuzz_require(int holds, const char *file, int line, const char *text) {
    if (!holds) {
        fprintf(stderr, "%s:%d: %s is false\n", file, line, text);
        abort();
    }
}

#define REQUIRE(condition) fuzz_require(!!(condition), __FILE__, __LINE__, #condition)

#endif
