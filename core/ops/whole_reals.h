/*
 * Models send lengths through floats, as in ceil((n - 1) / 1 + 1), which hides that two lengths are equal.
 * Such arithmetic on whole numbers is exact up to 2^53 in f64 and 2^24 in f32. Where that cannot be proved,
 * the first variant of a network requires it, and a later one rounds as IEEE does.
 */
#ifndef AS_OPS_WHOLE_REALS_H
#define AS_OPS_WHOLE_REALS_H

#include "core/ir/ir.h"

/* Finds the integer that a real is equal to, if it is made of whole numbers alone. */
bool as_find_whole(as_ir *ir, as_size real, as_size *out);

/* Whether it is a rule that keeps such floats small enough to be exact. */
bool as_is_exactness_rule(const as_size_rule *given);

#endif
