/*
 * Prefetches a box of memory a few lines at a time, in step with the arithmetic. Kernels copy data in and out
 * between stretches of arithmetic, so without this the memory and the multipliers would take turns to idle.
 */
#ifndef AS_CPU_SIMD_AHEAD_H
#define AS_CPU_SIMD_AHEAD_H

#include <stdint.h>

enum {
    AS_LINE_BYTES = 64,
    AS_AHEAD_UNIT = 1 << 12 /* the credit that one line costs */
};

/* The box is planes of runs of bytes. Zeroed, it does nothing. */
typedef struct as_ahead {
    int64_t rate, credit; /* the rate is the credit for one vector of finished sums */
    const char *run, *plane;
    int64_t done_bytes, run_bytes;
    int64_t runs_left, runs, run_step_bytes;
    int64_t planes_left, plane_step_bytes;
} as_ahead;

/* Spends the credit. */
void as_ahead_fetch(as_ahead *ahead);

/* Advances a pair of them. Lines are fetched a few at a time, which spreads the cost of the call. */
static inline __attribute__((always_inline)) void as_ahead_advance(as_ahead ahead[2], int64_t vectors) {
    for (int i = 0; i < 2; i++) {
        ahead[i].credit += ahead[i].rate * vectors;
        if (ahead[i].credit >= 4 * AS_AHEAD_UNIT) {
            as_ahead_fetch(&ahead[i]);
        }
    }
}

#endif
