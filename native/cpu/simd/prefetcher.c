#include "native/cpu/simd/prefetcher.h"

static void start_next_run(as_prefetcher *prefetcher) {
    if (--prefetcher->runs_left > 0) {
        prefetcher->run += prefetcher->run_step_bytes;
    } else if (--prefetcher->planes_left > 0) {
        prefetcher->plane += prefetcher->plane_step_bytes;
        prefetcher->run = prefetcher->plane;
        prefetcher->runs_left = prefetcher->runs;
    } else {
        prefetcher->rate = 0;
        prefetcher->credit = 0;
    }
    prefetcher->done_bytes = -(int64_t)((uintptr_t)prefetcher->run % AS_LINE_BYTES);
}

void as_prefetcher_fetch(as_prefetcher *prefetcher) {
    while (prefetcher->credit >= AS_LINE_CREDIT) {
        int64_t done = prefetcher->done_bytes;
        int64_t credit = prefetcher->credit;
        do {
            __builtin_prefetch(prefetcher->run + done, 0, 2);
            done += AS_LINE_BYTES;
            credit -= AS_LINE_CREDIT;
        } while (credit >= AS_LINE_CREDIT && done < prefetcher->run_bytes);
        prefetcher->done_bytes = done;
        prefetcher->credit = credit;
        if (done >= prefetcher->run_bytes) {
            start_next_run(prefetcher);
        }
    }
}
