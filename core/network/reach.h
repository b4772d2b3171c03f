/* Which sizes within a box of ranges a variant takes, by interval arithmetic on the rules. */
#ifndef AS_NETWORK_REACH_H
#define AS_NETWORK_REACH_H

#include "core/network/network.h"

typedef struct as_reach {
    const as_network *variant;
    /* Sizes that a variant from here on accepts are not `variant`'s. Set it to `variant` to ignore those. */
    const as_network *first;
    as_interval *bounds; /* scratch for the expressions of any of them */
    int64_t work;        /* so far, counted as by as_conditions_work */
} as_reach;

/* False only if the variant takes no size in the box. */
bool as_reach_may_take(as_reach *reach, const as_interval *box);

/* Cuts from both ends of each axis what the variant cannot take. False if nothing is left. */
bool as_reach_narrow(as_reach *reach, as_interval *box);

#endif
