/* A size as a function of one axis. One that nests too deeply for these is a fault. */
#ifndef AS_SIZES_FUNCTIONS_H
#define AS_SIZES_FUNCTIONS_H

#include "core/sizes/table.h"

enum {
    AS_MAX_PERIOD = 1 << 16
};

/* Any word may be given as the size: one that names no entry depends on nothing. */
bool as_depends_on(as_sizes *sizes, as_size size, as_size axis);
/* The size where the axis is `value`. It is fixed if that is, and if no other axis is left. */
as_size as_substitute(as_sizes *sizes, as_size size, as_size axis, as_size value);
/*
 * A multiple of `period` after which the roundings in the size repeat, for values of the axis from `far` on.
 * It gives up at one above AS_MAX_PERIOD.
 */
int64_t as_period_of(as_sizes *sizes, as_size size, as_size axis, int64_t far, int64_t period);

#endif
