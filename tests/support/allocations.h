/*
 * Counts the host allocations of a program that links the target anyshape_allocations, and refuses some:
 *
 *     allocation_refusal = (refusal){.after = attempt, .times = 1};
 *     as_status status = call_under_test();
 *     bool failed = allocations_allow() > 0;
 *
 * It sees what is linked statically, and so no shared library. A piece of an as_arena can be refused like any
 * allocation, as it is one whenever the arena's block happens to be full.
 */
#ifndef AS_TESTS_ALLOCATIONS_H
#define AS_TESTS_ALLOCATIONS_H

#include "tests/support/refusal.h"

extern refusal allocation_refusal;

/* Ends the refusals, and gives their number. */
int64_t allocations_allow(void);

/* Allocated and not yet freed. Only the difference between two readings means something. */
typedef struct host_memory {
    int64_t blocks, bytes;
} host_memory;

host_memory allocations_held(void);

#endif
