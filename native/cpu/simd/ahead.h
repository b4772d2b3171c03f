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

static inline void as_ahead_next_run(as_ahead *ahead) {
    if (--ahead->runs_left > 0) {
        ahead->run += ahead->run_step_bytes;
    } else if (--ahead->planes_left > 0) {
        ahead->plane += ahead->plane_step_bytes;
        ahead->run = ahead->plane;
        ahead->runs_left = ahead->runs;
    } else {
        ahead->rate = 0;
        ahead->credit = 0;
    }
    ahead->done_bytes = -(int64_t)((uintptr_t)ahead->run % AS_LINE_BYTES);
}

static inline __attribute__((always_inline)) void as_ahead_advance(as_ahead *ahead, int64_t vectors) {
    ahead->credit += ahead->rate * vectors;
    while (ahead->credit >= AS_AHEAD_UNIT) {
        int64_t done = ahead->done_bytes;
        int64_t credit = ahead->credit;
        do {
            __builtin_prefetch(ahead->run + done, 0, 2);
            done += AS_LINE_BYTES;
            credit -= AS_AHEAD_UNIT;
        } while (credit >= AS_AHEAD_UNIT && done < ahead->run_bytes);
        ahead->done_bytes = done;
        ahead->credit = credit;
        if (done >= ahead->run_bytes) {
            as_ahead_next_run(ahead);
        }
    }
}

#endif
