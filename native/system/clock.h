#ifndef AS_SYSTEM_CLOCK_H
#define AS_SYSTEM_CLOCK_H

#include <time.h>

/* A clock that never goes back, from an arbitrary start. */
static inline double as_clock_us(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

#endif
