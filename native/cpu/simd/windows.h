/* Pools whose vectors run along channels, and stay in registers for a whole window. */
#include <math.h>

#include "core/base/integer.h"

enum {
    TOTALS = 4 /* neighbouring vectors, which share the loops' work and hide each other's latency */
};

/* A pixel's last vector overlaps the one before it, and spare totals repeat the last pixel's. */
INLINE void fold_windows_as(float *to, operation_function *join, float start, as_windows windows,
                            as_dtype dtype) {
    for (int64_t pixel = 0, next = 0; pixel < windows.pixels.count;) {
        floats totals[TOTALS];
        int64_t sources[TOTALS];
        float *results[TOTALS];
        UNROLLED for (int i = 0; i < TOTALS; i++) {
            int64_t own = as_min(pixel, windows.pixels.count - 1);
            int64_t channel = as_min(next, windows.channels - LANES);
            totals[i] = splat(start);
            sources[i] = own * windows.pixels.step + channel;
            results[i] = to + own * windows.channels + channel;
            next = next + LANES < windows.channels ? next + LANES : 0;
            pixel += next == 0;
        }
        for (int64_t row = 0; row < windows.rows.count; row++) {
            int64_t at = row * windows.rows.step;
            for (int64_t tap = 0; tap < windows.taps.count; tap++, at += windows.taps.step) {
                UNROLLED for (int i = 0; i < TOTALS; i++) {
                    totals[i] = join(read_vector(windows.from, dtype, sources[i] + at), totals[i], 0, 0);
                }
            }
        }
        UNROLLED for (int i = 0; i < TOTALS; i++) {
            store(results[i], totals[i]);
        }
    }
}

INLINE void fold_windows_of(float *to, as_elementwise op, const as_windows *windows, as_dtype dtype) {
    if (op == AS_EW_MAX) {
        fold_windows_as(to, elementwise_max, -INFINITY, *windows, dtype);
    } else {
        fold_windows_as(to, elementwise_add, 0, *windows, dtype);
    }
}

FUNCTION void fold_windows(float *to, as_elementwise op, const as_windows *windows) {
    if (windows->dtype == AS_F32) {
        fold_windows_of(to, op, windows, AS_F32);
    } else {
        fold_windows_of(to, op, windows, windows->dtype);
    }
}
