/*
 * Prefetches a box of memory a few lines at a time, in step with the arithmetic. Kernels copy data in and out
 * between stretches of arithmetic, so without this memory would idle during the arithmetic, and the
 * multipliers during the copies.
 */
#ifndef AS_CPU_SIMD_PREFETCHER_H
#define AS_CPU_SIMD_PREFETCHER_H

#include <stdint.h>

enum {
    AS_LINE_BYTES = 64,
    AS_LINE_CREDIT = 1 << 12 /* the credit that one line costs */
};

/* The box is planes of runs of bytes. Zeroed, it does nothing. */
typedef struct as_prefetcher {
    int64_t rate, credit; /* the rate is the credit for one vector of finished sums */
    const char *run, *plane;
    int64_t done_bytes, run_bytes;
    int64_t runs_left, runs, run_step_bytes;
    int64_t planes_left, plane_step_bytes;
} as_prefetcher;

/* Prefetches as many cache lines as the credit pays for. */
void as_prefetcher_fetch(as_prefetcher *prefetcher);

/*
 * Credits two prefetchers for `vectors` finished sums. Lines are fetched a few at a time, which spreads the
 * cost of the call.
 */
static inline __attribute__((always_inline)) void as_prefetcher_advance(as_prefetcher prefetcher[2],
                                                                        int64_t vectors) {
    for (int i = 0; i < 2; i++) {
        prefetcher[i].credit += prefetcher[i].rate * vectors;
        if (prefetcher[i].credit >= 4 * AS_LINE_CREDIT) {
            as_prefetcher_fetch(&prefetcher[i]);
        }
    }
}

#endif
