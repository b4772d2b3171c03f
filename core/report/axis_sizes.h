/* The exact set of sizes that a network's rules leave to one axis. */
#ifndef AS_REPORT_AXIS_SIZES_H
#define AS_REPORT_AXIS_SIZES_H

#include "core/network/network.h"

enum {
    AS_SMALL_SIZES = 256
};

/* The sizes from `least` to `most` that leave one of the remainders. With least > most there are none. */
typedef struct as_axis_sizes {
    bool is_derived;     /* if not, the rest means nothing */
    int64_t least, most; /* both are in the set; `most` is INT64_MAX if no rule bounds the size */
    int64_t period;
    const bool *remainders;    /* [period] */
    bool also[AS_SMALL_SIZES]; /* sizes below `least` that are in the set besides those */
} as_axis_sizes;

typedef struct as_allowed_sizes {
    as_axis_sizes axes[AS_MAX_AXES];
    const uint32_t *dependences; /* by expression, for as_rule_axes */
    const bool *is_covered;      /* by rule: it holds for all sizes in the sets */
} as_allowed_sizes;

/* A bit for each axis that the rule depends on. */
uint32_t as_rule_axes(const as_allowed_sizes *allowed, const as_rule *rule);

/* Sizes up to 2^42 are in the derived sets exactly if they satisfy the covered rules. */
as_status as_derive_allowed_sizes(as_arena *arena, const as_network *network, as_allowed_sizes *out,
                                  as_error *error);

#endif
