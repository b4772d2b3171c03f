/* The sizes that a network accepts near some that it refuses. */
#ifndef AS_NETWORK_NEAREST_H
#define AS_NETWORK_NEAREST_H

#include "core/network/network.h"

typedef struct as_nearest {
    int64_t axes[AS_MAX_AXES]; /* accepted; an axis that need not change has its given size */
    /*
     * For each axis that has changed, its closest accepted sizes on each side of the given one, with the
     * other axes as above. 0 where none was found, and for the axes that have not changed.
     */
    int64_t below[AS_MAX_AXES], above[AS_MAX_AXES];
} as_nearest;

/*
 * False if it finds none within its bound of 2^23 evaluated expressions. It never suggests a size of 0, and
 * does not allocate: `values` is scratch for network->exprs.count of them.
 */
bool as_find_nearest_sizes(const as_network *network, const int64_t *axes, int64_t *values, as_nearest *out);
/* The same among the sizes that any variant takes. `values` is as in variants.h. */
bool as_find_nearest_of_variants(const as_network *first, const int64_t *axes, int64_t *values,
                                 as_nearest *out);

#endif
