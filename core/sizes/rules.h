/*
 * Rules: what a model needs of its sizes. A call that breaks one is refused before anything runs, so later
 * proofs may rely on each. One that is proved already is left out, and one that is disproved is a fault.
 */
#ifndef AS_SIZES_RULES_H
#define AS_SIZES_RULES_H

#include "core/sizes/table.h"

enum {
    AS_MAX_SIZE_RULES = 1 << 16
};

/* The rule's strings must last as long as the table. */
void as_sizes_require(as_sizes *sizes, as_size_rule rule);
/* Makes each call compute the size, so that it is refused if that passes 64 bits. */
void as_sizes_require_no_overflow(as_sizes *sizes, const char *owner, as_size size);

#endif
