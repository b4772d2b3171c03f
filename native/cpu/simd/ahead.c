#include "native/cpu/simd/ahead.h"

static void start_next_run(as_ahead *ahead) {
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

void as_ahead_fetch(as_ahead *ahead) {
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
            start_next_run(ahead);
        }
    }
}
